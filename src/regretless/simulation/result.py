"""What a simulation returns."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from regretless._arrays import Floats, Ints

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, repr=False, eq=False)
class Result:
    """Pseudo-regret: the sum, over the rounds, of the best mean less the mean of the action.

    For `Binned` the action is the bin, whose mean is the average of f over it.
    """

    policy: str
    problem: str
    engine: str
    seed: int
    times: Ints  # (checkpoints,), ending at the horizon
    regret: Floats  # (repetitions, checkpoints), cumulative
    pulls: Floats  # (repetitions, arms); on a continuum, cells with the last axis changing fastest
    bins: int  # on a continuum the cells along each axis, and 0 on finite arms
    bound: Floats | None  # (checkpoints,), proven, on the expected regret
    approximation: Floats | None  # (checkpoints,), for Binned: what the best bin loses

    @property
    def horizon(self) -> int:
        return int(self.times[-1])

    @property
    def mean(self) -> Floats:
        """(checkpoints,) the average over the repetitions."""
        return np.asarray(self.regret.mean(axis=0))

    @property
    def interval(self) -> tuple[Floats, Floats]:
        """Student's 95% interval for the expected regret. One repetition gives 0 to t."""
        from scipy.special import stdtrit

        count = len(self.regret)
        radius = np.inf
        if count > 1:
            radius = stdtrit(count - 1, 0.975) * self.regret.std(axis=0, ddof=1) / count**0.5
        return np.maximum(self.mean - radius, 0), np.minimum(self.mean + radius, self.times)

    @property
    def auxiliary_regret(self) -> Floats | None:
        """For Binned, like `regret` but against the best bin."""
        if self.approximation is None:
            return None
        return np.maximum(self.regret - self.approximation, 0)

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the mean regret under its bound, on `ax` or on a new pyplot figure."""
        from regretless.simulation.plot import draw_result

        return draw_result(self, ax)

    def __repr__(self) -> str:
        low, high = (end[-1] for end in self.interval)
        lines = [
            f"{self.policy} on {self.problem}: {self.horizon:,} rounds, "
            f"{len(self.regret):,} repetitions, engine {self.engine}",
            f"  regret {self.mean[-1]:,.1f} (95% interval {low:,.1f} to {high:,.1f})",
        ]
        if self.approximation is not None:
            error = self.approximation[-1]
            lines.append(f"    approximation {error:,.1f} + auxiliary {self.mean[-1] - error:,.1f}")
        proven = "none proven" if self.bound is None else f"{self.bound[-1]:,.1f}"
        return "\n".join([*lines, f"  bound  {proven}"])
