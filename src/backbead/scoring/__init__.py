"""Splits, and metrics from predictions."""
