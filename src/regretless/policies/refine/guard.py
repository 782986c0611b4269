"""The guard: it lets any proposal through for as long as the regret bound can afford it.

One level of the tree is the *grid*, whose cells have kl-UCB+ indices. A round's *slack* is how far
the index of its cell lies below the largest, and the total slack stays within a budget. The grid
and the indices follow the rewards received. docs/bounds.md has the proof.
"""

import math
from typing import NamedTuple

import numpy as np

from regretless._arrays import FloatCells, IntCells
from regretless.policies.halving import FINEST, better_half
from regretless.policies.refine.census import Census
from regretless.theory.bounds.nested import level_start
from regretless.theory.optimism import exploration, kl_upper

EPOCH = 16  # the indices' clock runs ahead by up to t/EPOCH, so they seldom all change
EPOCH_END, GRID = range(2)


class Guard(NamedTuple):
    allowance: float  # the budget at round t, with K cells, is allowance·√(Kt)
    starts: FloatCells  # the first round of each level
    clock: IntCells  # the last round of the epoch, and the depth of the GRID
    spent: FloatCells  # (1,)
    top: FloatCells  # (nodes,) down to the grid: the largest index of a cell in the node, less 1


def patience(dimension: int) -> float:
    """The grid has M cells along each axis from round patience·M^(d+2α)."""
    return 4.0 * dimension


def new_guard(allowance: float, dimension: int, exponent: float, capacity: int) -> Guard:
    degree = dimension + 2 * exponent
    starts = [level_start(level, degree, patience(dimension)) for level in range(FINEST + 1)]
    clock = np.array([1, 0], np.int64)
    return Guard(allowance, np.array([*starts, np.inf]), clock, np.zeros(1), np.zeros(capacity))


def level_at(guard: Guard, t: float) -> int:
    level = 0
    while guard.starts[level + 1] <= t:
        level += 1
    return level


def open_epoch(guard: Guard, census: Census) -> None:
    """Start an epoch at the next round, and compute every index afresh."""
    tree, first = census.tree, census.pulls[0] + 1.0
    level = level_at(guard, first)
    grid = guard.clock[GRID] = level * tree.dimension
    guard.clock[EPOCH_END] = int(min(first + first // EPOCH, guard.starts[level + 1] - 1.0))
    for node in range(tree.size[0] - 1, -1, -1):
        if tree.depth[node] <= grid:
            guard.top[node] = _top(guard, census, node)


def follow(guard: Guard, census: Census, leaf: int) -> None:
    """Bring the indices up to date after one reward, which fell in this leaf."""
    if census.pulls[0] >= guard.clock[EPOCH_END]:
        open_epoch(guard, census)
        return
    node = _cell(guard, census, leaf)
    for _ in range(guard.clock[GRID] + 1):
        top = _top(guard, census, node)
        if top == guard.top[node]:
            return
        guard.top[node], node = top, census.tree.parent[node]


def _top(guard: Guard, census: Census, node: int) -> float:
    """A cell with no reward has index 1, as have all the cells under a leaf above the grid."""
    count, lower, grid = census.pulls[node], census.tree.lower[node], guard.clock[GRID]
    if census.tree.depth[node] < grid:
        return float(max(guard.top[lower], guard.top[lower + 1])) if lower else 0.0
    if not count:
        return 0.0
    share = guard.clock[EPOCH_END] / (1 << grid) / count
    return kl_upper(census.sums[node] / count, exploration(share, False) / count) - 1.0


def _cell(guard: Guard, census: Census, leaf: int) -> int:
    parent = census.tree.parent
    for _ in range(census.tree.depth[leaf] - guard.clock[GRID]):
        leaf = parent[leaf]
    return leaf


def slack(guard: Guard, census: Census, leaf: int) -> float:
    return float(guard.top[0] - guard.top[_cell(guard, census, leaf)])


def allows(guard: Guard, census: Census, leaf: int) -> bool:
    """Whether the budget can pay for a point of this leaf in the next round."""
    t = census.pulls[0] + census.waiting[0] + 1.0
    budget = guard.allowance * math.sqrt((1 << guard.clock[GRID]) * t)
    cost = slack(guard, census, leaf)
    return bool(cost == 0.0 or guard.spent[0] + cost <= budget)


def leader(guard: Guard, census: Census, rng: np.random.Generator) -> int:
    """A cell of largest index, or a leaf above the grid."""
    tree, node = census.tree, 0
    while tree.lower[node] and tree.depth[node] < guard.clock[GRID]:
        node = better_half(tree, node, guard.top, rng)
    return node
