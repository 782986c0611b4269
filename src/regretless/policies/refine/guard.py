"""The guard: it lets any proposal through for as long as the regret bound can afford it.

One level of the tree is the *grid*, whose cells have kl-UCB+ indices. A round's *slack* is how far
the index of its cell lies below the largest, and the total slack stays within a budget.
"""

import math
from typing import NamedTuple

import numpy as np

from regretless._arrays import FloatCells, Floats, IntCells
from regretless.policies.halving import FINEST, HalvingTree, better_half
from regretless.theory.bounds.nested import level_start
from regretless.theory.optimism import exploration, kl_upper

EPOCH = 16  # the indices' clock moves in steps of t/EPOCH
ROUND, EPOCH_END, GRID = range(3)


class Guard(NamedTuple):
    allowance: float  # the budget at round t, with K cells, is allowance·√(Kt)
    starts: Floats  # the first round of each level
    clock: IntCells  # the next ROUND, the last of its epoch, and the depth of the GRID
    spent: FloatCells  # (1,)
    top: FloatCells  # (nodes,) down to the grid: the largest index of a cell in the node


def new_guard(allowance: float, dimension: int, exponent: float, capacity: int) -> Guard:
    levels = range(min(FINEST, 60 // dimension) + 1)
    starts = [level_start(level, dimension + 2 * exponent, dimension) for level in levels]
    clock = np.array([1, 1, 0], np.int64)
    return Guard(allowance, np.array([*starts, np.inf]), clock, np.zeros(1), np.ones(capacity))


def grid_depth(guard: Guard, dimension: int, t: int) -> int:
    level = 0
    while guard.starts[level + 1] <= t:
        level += 1
    return level * dimension


def open_epoch(guard: Guard, tree: HalvingTree, count: FloatCells, total: FloatCells) -> None:
    """Move the clock on to the epoch of the next round, and compute every index afresh."""
    clock = guard.clock
    while clock[EPOCH_END] < clock[ROUND]:
        first = clock[EPOCH_END] + 1
        clock[GRID] = grid_depth(guard, tree.dimension, first)
        level_end = guard.starts[clock[GRID] // tree.dimension + 1] - 1
        clock[EPOCH_END] = int(min(first + first // EPOCH, level_end))
    for node in range(tree.size[0] - 1, -1, -1):
        if tree.depth[node] <= clock[GRID]:
            reindex(guard, tree, node, count[node], total[node])


def reindex(guard: Guard, tree: HalvingTree, node: int, count: float, total: float) -> None:
    lower, grid = tree.lower[node], guard.clock[GRID]
    if tree.depth[node] == grid and count:
        share = guard.clock[EPOCH_END] / (1 << grid) / count
        guard.top[node] = kl_upper(total / count, exploration(share, False) / count)
    elif tree.depth[node] < grid and lower:
        guard.top[node] = max(guard.top[lower], guard.top[lower + 1])
    else:
        guard.top[node] = 1.0


def slack(guard: Guard, tree: HalvingTree, node: int) -> float:
    """The slack of a point in this node, which is a leaf or lies no higher than the grid."""
    while tree.depth[node] > guard.clock[GRID]:
        node = tree.parent[node]
    return float(guard.top[0] - guard.top[node])


def left(guard: Guard) -> float:
    """What remains of the budget in the next round."""
    cells_by_rounds = float(1 << guard.clock[GRID]) * guard.clock[ROUND]
    return float(guard.allowance * math.sqrt(cells_by_rounds) - guard.spent[0])


def leader(guard: Guard, tree: HalvingTree, rng: np.random.Generator) -> int:
    """A cell of largest index, or a leaf above the grid, whose cells all have index 1."""
    node = 0
    while tree.lower[node] and tree.depth[node] < guard.clock[GRID]:
        node = better_half(tree, node, guard.top, rng)
    return node
