"""Experiment files: policies × problems × horizons, saved as they finish."""

from regretless.experiments.results import Results, load_results
from regretless.experiments.run import run_experiment

__all__ = ["Results", "load_results", "run_experiment"]
