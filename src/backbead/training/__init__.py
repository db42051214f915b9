"""Datasets, fitting, cross-validation and tuning."""
