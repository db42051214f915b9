"""Results in, pages and plots out."""
