"""The trial log and its labels."""
