"""The integer arithmetic of the master strategies: numbers of bins, and doubling regimes."""

import math
from collections.abc import Iterator


def ceil_root(value: int, degree: float) -> int:
    """The least integer r with r^degree ≥ value; exact when the degree is whole.

    >>> ceil_root(27, 3), ceil_root(77399**3 + 1, 3)
    (3, 77400)
    """
    power = int(degree) if degree == int(degree) else degree
    root = max(1, math.floor(value ** (1 / degree)) - 1)
    while root**power < value:
        root += 1
    return root


def regime_length(completed: int) -> int:
    """The length of the regime that starts after `completed` rounds: 2, 2, 4, 8, …"""
    return max(2, completed)


def regimes(horizon: int) -> Iterator[tuple[int, int]]:
    """For each regime begun by `horizon`, the rounds before it and its full length.

    >>> list(regimes(9))
    [(0, 2), (2, 2), (4, 4), (8, 8)]
    """
    completed = 0
    while completed < horizon:
        yield completed, regime_length(completed)
        completed += regime_length(completed)
