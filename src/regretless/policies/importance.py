"""What Exp3 and Tsallis-INF share: random arms, and losses weighted by their chance."""

from typing import Any, NamedTuple

import numpy as np

from regretless._arrays import FloatCells, IntCells

ROUNDS, WEIGHED = range(2)


class ImportanceState(NamedTuple):
    rule: Any  # `weigh(losses, t)` turns losses above the least into weights, in place
    losses: FloatCells  # (arms,)
    chances: FloatCells  # (arms,)
    waiting: FloatCells  # (arms,) open trials
    open_weights: FloatCells  # (arms,) the sum of 1/chance over them
    clock: IntCells  # completed ROUNDS, and whether the chances are WEIGHED for the next

    def choose(self, rng: np.random.Generator) -> int:
        _weigh(self)
        left, chosen = rng.random(), 0
        for arm in range(len(self.chances)):
            if left >= 0.0 and self.chances[arm]:
                left, chosen = left - self.chances[arm], arm
        return chosen

    def issue(self, arm: int) -> None:
        _weigh(self)
        self.waiting[arm] += 1.0
        self.open_weights[arm] += 1.0 / max(self.chances[arm], 1e-100)
        self.clock[ROUNDS] += 1
        self.clock[WEIGHED] = 0

    def update(self, arm: int, reward: float, rng: np.random.Generator) -> None:
        if not self.waiting[arm]:
            self.issue(arm)
        # A reward names its arm, not its round, so an arm's open trials share their weights.
        weight = self.open_weights[arm] / self.waiting[arm]
        self.open_weights[arm] -= weight
        self.waiting[arm] -= 1.0
        self.losses[arm] += (1.0 - reward) * weight
        self.clock[WEIGHED] = 0


def _weigh(state: ImportanceState) -> None:
    if state.clock[WEIGHED]:
        return
    least, total = state.losses[0], 0.0
    for loss in state.losses:
        least = min(least, loss)
    for arm in range(len(state.losses)):
        state.chances[arm] = state.losses[arm] - least
    state.rule.weigh(state.chances, state.clock[ROUNDS] + 1)
    for chance in state.chances:
        total += chance
    for arm in range(len(state.chances)):
        state.chances[arm] /= total
    state.clock[WEIGHED] = 1


def new_importance_state(rule: Any, arms: int) -> ImportanceState:
    losses, chances, waiting, open_weights = (np.zeros(arms) for _ in range(4))
    return ImportanceState(rule, losses, chances, waiting, open_weights, np.zeros(2, np.int64))
