"""Experiment files: policies × problems × horizons, saved as they finish."""
