"""Parse options, call a command, print."""
