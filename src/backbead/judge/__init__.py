"""The model file and the streaming engine. Needs no torch."""
