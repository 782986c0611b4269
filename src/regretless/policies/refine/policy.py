"""Refine, the default on a continuum."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from regretless._arrays import FloatCells, Floats
from regretless._checks import number
from regretless.policies.base import Policy
from regretless.policies.halving import (
    HalvingTree,
    can_split,
    doubled,
    draw_in,
    enlarged,
    half_with,
    new_tree,
    split,
)
from regretless.policies.refine.guard import (
    EPOCH,
    EPOCH_END,
    GRID,
    ROUND,
    Guard,
    leader,
    left,
    new_guard,
    open_epoch,
    reindex,
    slack,
)
from regretless.policies.setting import Facts, Setting
from regretless.theory import bounds


class RefineState(NamedTuple):
    tree: HalvingTree
    guard: Guard
    pulls: FloatCells
    sums: FloatCells
    waiting: FloatCells
    point: Floats

    def choose(self, rng: np.random.Generator) -> Floats:
        node = _descend(self, 0, rng)
        if slack(self.guard, self.tree, node) > left(self.guard):
            node = _descend(self, leader(self.guard, self.tree, rng), rng)
        draw_in(self.tree, node, self.point, rng)
        return self.point

    def issue(self, point: Floats) -> None:
        node = 0
        self.waiting[0] += 1.0
        while self.tree.lower[node]:
            node = half_with(self.tree, node, point)
            self.waiting[node] += 1.0
        self.guard.spent[0] += slack(self.guard, self.tree, node)
        _tick(self)

    def update(self, point: Floats, reward: float, rng: np.random.Generator) -> None:
        tree, node, grid = self.tree, 0, self.guard.clock[GRID]
        if not self.waiting[0]:
            _tick(self)
        while True:
            self.pulls[node] += 1.0
            self.sums[node] += reward
            self.waiting[node] = max(0.0, self.waiting[node] - 1.0)
            if not tree.lower[node]:
                depth = tree.depth[node]
                if not can_split(tree, node) or (depth >= grid and self.pulls[node] < 2.0**depth):
                    break
                split(tree, node)
                self.guard.top[tree.lower[node]] = self.guard.top[tree.lower[node] + 1] = 1.0
            node = half_with(tree, node, point)
        for _ in range(tree.depth[node] + 1):
            if tree.depth[node] <= self.guard.clock[GRID]:
                reindex(self.guard, tree, node, self.pulls[node], self.sums[node])
            node = tree.parent[node]

    def full(self) -> bool:
        return bool(self.tree.size[0] + 2 * self.guard.clock[GRID] + 8 > len(self.pulls))


def _tick(state: RefineState) -> None:
    state.guard.clock[ROUND] += 1
    if state.guard.clock[ROUND] > state.guard.clock[EPOCH_END]:
        open_epoch(state.guard, state.tree, state.pulls, state.sums)


def _score(state: RefineState, node: int, rounds: float) -> float:
    count = state.pulls[node] + state.waiting[node] + 0.5
    mean = (state.sums[node] + 0.25) / (state.pulls[node] + 0.5)
    return math.asin(math.sqrt(mean)) + math.sqrt(math.log(1 + rounds / count) / (2 * count))


def _descend(state: RefineState, node: int, rng: np.random.Generator) -> int:
    while state.tree.lower[node]:
        lower, rounds = state.tree.lower[node], (state.pulls[node] + state.waiting[node]) / 2
        lead = _score(state, lower + 1, rounds) - _score(state, lower, rounds)
        node = lower + (lead > 0 if lead else rng.random() < 0.5)
    return node


@dataclass(frozen=True, repr=False)
class Refine(Policy):
    """Zoom in on the best points, with neither L nor T."""

    guard: float = 1.0

    space = "continuum"

    def __post_init__(self) -> None:
        number("guard", self.guard, 0)

    def init(self, setting: Setting) -> RefineState:
        d, size = setting.dimension, 64
        guard = new_guard(float(self.guard), d, setting.exponent, size)
        return RefineState(
            new_tree(d, size), guard, np.zeros(size), np.zeros(size), np.zeros(size), np.zeros(d)
        )

    def grow(self, state: RefineState, setting: Setting) -> RefineState:
        larger = doubled(state, "pulls", "sums", "waiting")
        return larger._replace(guard=enlarged(state.guard, "top"))

    def guarantee(self, facts: Facts, times: Floats) -> Floats | None:
        setting = facts.setting
        if setting.lipschitz is None:
            return None
        return bounds.nested(
            times + times // EPOCH,
            setting.lipschitz,
            setting.dimension,
            setting.exponent,
            patience=setting.dimension,
            guard=self.guard,
            missing=facts.missing,
        )
