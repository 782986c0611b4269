"""Sources of rewards, in plain Python that the engines compile.

`draw(action, rng)` gives one reward. Where the sum of many can be drawn exactly and at once,
`draw_sum(arm, count, rng)` does that.
"""

from typing import Any, NamedTuple

import numpy as np

from regretless._arrays import Floats, Ints
from regretless.environments.continuum import ROUNDING
from regretless.policies.binned import draw_in_bin
from regretless.simulation.binomial import binomial
from regretless.simulation.pointers import call


class UserFunctionError(Exception):
    """A user's function raised, or gave a value that is not allowed."""


class BernoulliSource(NamedTuple):
    means: Floats

    def draw(self, arm: int, rng: np.random.Generator) -> float:
        return 1.0 if rng.random() < self.means[arm] else 0.0

    def draw_sum(self, arm: int, count: int, rng: np.random.Generator) -> float:
        return float(binomial(count, self.means[arm], rng))


class DiscreteSource(NamedTuple):
    values: Floats  # (arms, atoms)
    hazards: Floats  # (arms, atoms) the chance of an atom, given that no earlier one was drawn

    def draw(self, arm: int, rng: np.random.Generator) -> float:
        atom = 0
        while self.hazards[arm, atom] < 1.0 and rng.random() >= self.hazards[arm, atom]:
            atom += 1
        return float(self.values[arm, atom])

    def draw_sum(self, arm: int, count: int, rng: np.random.Generator) -> float:
        total, atom = 0.0, 0
        while count:
            hits = binomial(count, self.hazards[arm, atom], rng)
            total += hits * self.values[arm, atom]
            count -= hits
            atom += 1
        return total


class LawSource(NamedTuple):
    """Bernoulli and Beta arms are drawn here. SciPy draws the others in batches, into a pool."""

    means: Floats  # (arms,) NaN unless Bernoulli
    betas: Floats  # (arms, 4) a, b, low, width; zeros unless Beta
    pool: Floats  # (arms, batch)
    left: Ints  # (arms,) unused draws in the pool
    refill: int  # the address of a function of the arm, which returns how many it drew
    argument: Floats

    def draw(self, arm: int, rng: np.random.Generator) -> float:
        if self.means[arm] >= 0.0:
            return 1.0 if rng.random() < self.means[arm] else 0.0
        if self.betas[arm, 0] > 0.0:
            unit = rng.beta(self.betas[arm, 0], self.betas[arm, 1])
            return float(self.betas[arm, 2] + self.betas[arm, 3] * unit)
        if self.left[arm] == 0:
            self.argument[0] = arm
            drawn = call(self.refill, self.argument, rng)
            if not drawn > 0.0:
                raise UserFunctionError
            self.left[arm] = int(drawn)
        self.left[arm] -= 1
        return float(self.pool[arm, self.left[arm]])


class CurveSource(NamedTuple):
    """Rewards at the points of a continuum."""

    f: int  # an address
    noise: int  # an address, or 0
    concentration: float  # of Beta noise, or 0
    ceiling: float  # f may not pass it
    point: Floats  # (dimension,) the latest
    latest: Floats  # its mean and its reward

    def draw(self, point: Floats, rng: np.random.Generator) -> float:
        for axis in range(len(self.point)):
            self.point[axis] = point[axis]
        mean = self.latest[0] = call(self.f, self.point, rng)
        if not -ROUNDING <= mean <= self.ceiling:
            raise UserFunctionError
        mean = self.latest[0] = min(max(mean, 0.0), 1.0)
        if self.noise:
            reward = self.latest[1] = call(self.noise, self.latest, rng)
            if not 0.0 <= reward <= 1.0:
                raise UserFunctionError
            return reward
        if self.concentration and 0.0 < mean < 1.0:
            return rng.beta(self.concentration * mean, self.concentration * (1.0 - mean))
        return 1.0 if rng.random() < mean else 0.0


class BinSource(NamedTuple):
    """A bin as an arm: the reward of a uniform point in it."""

    curve: Any
    bins: int
    point: Floats

    def draw(self, arm: int, rng: np.random.Generator) -> float:
        draw_in_bin(arm, self.bins, self.point, rng)
        reward: float = self.curve.draw(self.point, rng)
        return reward
