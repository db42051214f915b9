"""One reader a signal format. Each gives the channels as stored."""
