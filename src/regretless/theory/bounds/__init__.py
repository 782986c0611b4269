"""Bounds on expected regret, as plain functions that broadcast over the horizon.

They are the formulas as proven, and may exceed the horizon. `Policy.bound` picks the tightest one
that applies and caps it at the worst possible regret.
"""

from regretless.theory.bounds.binning import (
    approximation,
    doubling_closed_form,
    doubling_sum,
    master,
    master_known_horizon,
)
from regretless.theory.bounds.finite import (
    explore_then_commit,
    log_free,
    tsallis_inf,
    ucb_gap_dependent,
    ucb_gap_free,
    ucb_loose_product,
    ucb_loose_split,
    ucb_pulls,
)
from regretless.theory.bounds.lower import lai_robbins, minimax_finite, minimax_lipschitz
from regretless.theory.bounds.nested import nested

__all__ = [
    "approximation",
    "doubling_closed_form",
    "doubling_sum",
    "explore_then_commit",
    "lai_robbins",
    "log_free",
    "master",
    "master_known_horizon",
    "minimax_finite",
    "minimax_lipschitz",
    "nested",
    "tsallis_inf",
    "ucb_gap_dependent",
    "ucb_gap_free",
    "ucb_loose_product",
    "ucb_loose_split",
    "ucb_pulls",
]
