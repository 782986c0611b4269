"""Adaptive Clenshaw–Curtis quadrature of several integrands, on all panels at once.

Its nodes include the ends of each panel, so that no jump can hide beyond the outermost one.
"""

from collections.abc import Callable
from functools import cache

import numpy as np

from regretless._arrays import Floats, Ints

ORDER = 32
TOLERANCE = 1e-11  # of one panel, relative to the whole
NOISE = 1e-16
MAX_HALVINGS = 40
MAX_PANELS = 2**13  # in one round; an integrand rougher than this is left with its error

Integrand = Callable[[Ints, Floats], Floats]  # (panels,) and (panels, nodes) to (k, panels, nodes)


def integrate(integrand: Integrand, owners: Ints, starts: Floats, widths: Floats) -> Floats:
    """(2, k): the integrals and their errors. `owners` are labels that halves of a panel inherit.

    Panels are halved until the first two integrands have settled.
    """
    nodes, rules = _rule()
    totals, size = np.array(0.0), np.zeros((2, 1))
    for halvings in range(MAX_HALVINGS + 1):
        values = integrand(owners, starts[:, None] + widths[:, None] * nodes)
        sums, errors = np.moveaxis(values @ rules, -1, 0) * np.abs(widths)
        errors = np.abs(errors)
        whole = size + np.abs(sums[:2]).sum(axis=1, keepdims=True)
        rough = (errors[:2] > TOLERANCE * whole + NOISE).any(axis=0)
        rough &= halvings < MAX_HALVINGS and 2 * rough.sum() <= MAX_PANELS
        totals = totals + np.stack([sums, errors])[..., ~rough].sum(axis=-1)
        size += np.abs(sums[:2, ~rough]).sum(axis=1, keepdims=True)
        if not rough.any():
            break
        owners, widths = np.tile(owners[rough], 2), np.tile(widths[rough] / 2, 2)
        starts = np.r_[starts[rough], starts[rough] + widths[: rough.sum()]]
    return totals


@cache
def _rule() -> tuple[Floats, Floats]:
    """The nodes in [0, 1]; their weights, and how these differ from those of half the order."""

    def weights(order: int) -> Floats:
        degrees = np.arange(order + 1)
        moments = np.zeros(order + 1)
        moments[::2] = 1 / (1 - degrees[::2] ** 2)
        chebyshev = np.cos(np.outer(degrees, degrees) * np.pi / order)
        return np.linalg.solve(chebyshev, moments).astype(float)

    rules = np.stack([weights(ORDER)] * 2, axis=1)
    rules[::2, 1] -= weights(ORDER // 2)
    return np.asarray(np.sin(np.linspace(0, np.pi / 2, ORDER + 1)) ** 2, dtype=float), rules
