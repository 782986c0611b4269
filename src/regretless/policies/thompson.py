"""Thompson sampling."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from regretless._arrays import FloatCells
from regretless.policies.base import Policy
from regretless.policies.setting import Setting


class ThompsonState(NamedTuple):
    a: FloatCells  # (arms,) the posterior is Beta(a, b)
    b: FloatCells

    def choose(self, rng: np.random.Generator) -> int:
        best, top = 0, -1.0
        for arm in range(len(self.a)):
            draw = rng.beta(self.a[arm], self.b[arm])
            if draw > top:
                best, top = arm, draw
        return best

    def update(self, arm: int, reward: float, rng: np.random.Generator) -> None:
        if 0.0 < reward < 1.0:
            reward = 1.0 if rng.random() < reward else 0.0
        self.a[arm] += reward
        self.b[arm] += 1.0 - reward


@dataclass(frozen=True, repr=False)
class Thompson(Policy):
    """Draw a mean for each arm from its Beta posterior, and play the largest.

    A reward between 0 and 1 counts as a coin toss with that chance, after Agrawal and Goyal.

    >>> agent = Thompson().start(arms=2, seed=0)
    >>> agent.update(1, 1.0)
    >>> agent.state.a
    array([1., 2.])
    """

    def init(self, setting: Setting) -> ThompsonState:
        return ThompsonState(np.ones(setting.arms), np.ones(setting.arms))
