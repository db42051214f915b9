"""One reader a format, and the step from a file's channels to a signal."""
