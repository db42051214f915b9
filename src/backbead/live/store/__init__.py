"""The history on disk: results, labels and recordings."""
