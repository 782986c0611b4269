"""a·ln(a/b) − a + b: the term that every divergence here adds up.

Over two laws the −a + b add up to 0. With them no term is negative, so that a sum never cancels.
"""

import math
from typing import Any

import numpy as np

from regretless._arrays import Floats

BLOCK = 2**13  # terms at a time, so that intermediate arrays stay in the processor's cache
NEAR = 0.05  # |b − a|/(a + b), below which the logarithm cancels against b − a
FAR = 700.0  # |ln(a/b)|, above which the ratio overflows or loses digits


def terms(a: Floats, b: Floats, rise: Floats) -> Floats:
    """For flat arrays of a, b ≥ 0. `rise` is b − a, which callers often know to more digits."""
    with np.errstate(all="ignore"):
        logs = np.log(a / b)
        far = np.flatnonzero(~(np.abs(logs) < FAR))
        logs[far] = np.where(a[far] > 0, np.log(a[far]) - np.log(b[far]), 0)
        values = a * logs + rise
        near = np.flatnonzero(np.abs(logs) < 2 * NEAR)
        near = near[a[near] > 0]
        values[near] = _series(a[near], b[near], rise[near])
    return values


def term(a: float, b: float, rise: float) -> float:
    """One of `terms`, without the cost of arrays."""
    if a == 0 or b == 0:
        return math.inf if a else rise
    if abs(rise) < NEAR * (a + b):
        return float(_series(a, b, rise))
    apart = math.log(a) - math.log(b)
    return a * (math.log(a / b) if abs(apart) < FAR else apart) + rise


def _series(a: Any, b: Any, rise: Any) -> Any:
    """From ln(b/a) = 2·artanh v."""
    v = rise / (a + b)
    s = v * v
    return v * (rise - 2 * a * s * (1 / 3 + s * (1 / 5 + s * (1 / 7 + s * (1 / 9 + s / 11)))))
