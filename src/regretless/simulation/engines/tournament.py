"""A tournament tree over the arms' ceilings.

Node i holds the larger of nodes 2i and 2i + 1. The leaves are the array's second half, and
node 0 holds −∞.
"""

import math

import numpy as np

from regretless._arrays import Floats


def _larger(a: float, b: float) -> float:
    return a if a > b else b  # one instruction, where `max` must also handle NaN


def new_tournament(arms: int) -> Floats:
    return np.full(2 << (arms - 1).bit_length(), -math.inf)


def rebuild(tree: Floats) -> None:
    for node in range(len(tree) // 2 - 1, 0, -1):
        tree[np.uint64(node)] = _larger(tree[np.uint64(2 * node)], tree[np.uint64(2 * node + 1)])


def set_leaf(tree: Floats, arm: int, value: float) -> None:
    node = len(tree) // 2 + arm
    while node:
        tree[np.uint64(node)] = value
        value = _larger(value, tree[np.uint64(node ^ 1)])
        node >>= 1


def highest(tree: Floats) -> int:
    """The first arm with the largest value."""
    node, leaves = 1, len(tree) // 2
    while node < leaves:
        node = 2 * node + (tree[np.uint64(2 * node)] < tree[1])
    return node - leaves


def rivals(tree: Floats, arm: int) -> tuple[float, float]:
    """The largest value among the arms before this one, and among all the others."""
    node, before, others = len(tree) // 2 + arm, -math.inf, -math.inf
    while node > 1:
        others = _larger(others, tree[np.uint64(node ^ 1)])
        before = _larger(before, tree[np.uint64((node & 1) * (node - 1))])  # with no branch
        node >>= 1
    return before, others


def next_above(tree: Floats, arm: int, bar: float) -> int:
    """The first arm after `arm` (which may be -1) whose value is at least `bar`, or -1."""
    leaves = len(tree) // 2
    node = leaves + arm + 1
    if node == len(tree):
        return -1
    while tree[np.uint64(node)] < bar:
        node += 1
        while not node & 1:
            node >>= 1
        if node == 1:
            return -1
    while node < leaves:
        node = 2 * node + (tree[np.uint64(2 * node)] < bar)
    return node - leaves
