"""The monitor: sources, the life cycle of a weld, outputs, the store and the page."""
