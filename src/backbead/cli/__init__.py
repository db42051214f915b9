"""Parse options, call a task, print."""
