"""Where samples and frames come from."""
