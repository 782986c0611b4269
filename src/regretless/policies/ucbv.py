"""UCB-V, which narrows its bonus on arms of low variance."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from regretless._arrays import FloatCells
from regretless._checks import number
from regretless.policies.base import Policy
from regretless.policies.setting import Setting
from regretless.policies.tally import Tally, new_tally


class UCBVState(NamedTuple):
    tally: Tally
    squares: FloatCells  # (arms,)
    zeta: float

    def choose(self, rng: np.random.Generator) -> int:
        best, top = self.tally.untried(), -1.0
        if best >= 0:
            return best
        level = self.zeta * math.log(self.tally.rounds())
        for arm in range(len(self.squares)):
            inverse = 1.0 / self.tally.pulls[arm]
            mean = self.tally.sums[arm] * inverse
            variance = max(0.0, self.squares[arm] * inverse - mean * mean)
            index = mean + math.sqrt(2.0 * variance * level * inverse) + 3.0 * level * inverse
            if index > top:
                best, top = arm, index
        return best

    def issue(self, arm: int) -> None:
        self.tally.issue()

    def update(self, arm: int, reward: float, rng: np.random.Generator) -> None:
        self.tally.add(arm, reward)
        self.squares[arm] += reward * reward


@dataclass(frozen=True, repr=False)
class UCBV(Policy):
    """Play the largest mean + √(2·variance·ζ ln t / count) + 3ζ ln t / count.

    After Audibert, Munos and Szepesvári.
    """

    zeta: float = 1.2

    def __post_init__(self) -> None:
        number("zeta", self.zeta, 0, above=True)

    def init(self, setting: Setting) -> UCBVState:
        return UCBVState(new_tally(setting.arms), np.zeros(setting.arms), float(self.zeta))
