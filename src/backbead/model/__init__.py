"""A trained model, its card, its file and its streams."""
