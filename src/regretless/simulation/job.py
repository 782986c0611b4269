"""A checked simulation, and playing some of its repetitions on one thread."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from regretless._arrays import Floats, Ints
from regretless.environments import Arms, Continuum
from regretless.simulation.compiler import CompileError
from regretless.simulation.engines import ENGINES
from regretless.simulation.engines.task import Task
from regretless.simulation.phases import Phase
from regretless.simulation.sources import UserFunctionError
from regretless.simulation.streams import new_generator, stream_states
from regretless.simulation.supply import supply


@dataclass(frozen=True)
class Job:
    problem: Arms | Continuum
    phases: tuple[Phase, ...]
    engines: tuple[str, ...]  # one for each phase
    times: Ints
    seed: int
    delay: Any

    @property
    def bins(self) -> int:
        """The cells along each axis in which pulls are counted; 0 on finite arms."""
        if isinstance(self.problem, Arms):
            return 0
        return self.phases[-1].bins or {1: 100, 2: 32, 3: 10, 4: 5}.get(
            self.problem.dimension, 2 if self.problem.dimension <= 10 else 1
        )

    @property
    def cells(self) -> int:
        if isinstance(self.problem, Arms):
            return len(self.problem.means)
        return int(self.bins**self.problem.dimension)

    def best_and_gaps(self, phase: Phase) -> tuple[float, Floats]:
        """The best mean of the whole problem, and what each arm of the phase loses to it."""
        if isinstance(self.problem, Arms):
            best, means = float(self.problem.means.max()), self.problem.means
        else:
            best = self.problem.maximum
            means = self.problem.bin_means(phase.bins) if phase.bins else np.zeros(0)
        return best, best - means

    def play(self, repetitions: range, meter: Ints) -> tuple[Floats, Floats]:
        """The regret and the pulls of these repetitions."""
        regret = np.zeros((len(repetitions), len(self.times)))
        pulls = np.zeros((len(repetitions), self.cells))
        rng = new_generator()
        for number, (phase, engine) in enumerate(zip(self.phases, self.engines, strict=True)):
            played = np.clip(self.times - phase.before, 0, phase.length)
            times = np.unique(played[played > 0])
            best, gaps = self.best_and_gaps(phase)
            task = Task(
                phase.policy,
                phase.setting,
                supply(self.problem, phase.bins, rng, compiled=engine != "plain"),
                gaps,
                best,
                self.bins,
                self.delay,
                times,
                stream_states(self.seed, number, repetitions),
                rng,
                meter,
                np.zeros((len(repetitions), len(times))),
                np.zeros((len(repetitions), len(gaps) or self.cells)),
            )
            _run(engine, task)
            regret += (played > 0) * task.regret[:, np.searchsorted(times, played)]
            pulls += self._on_last_grid(task.pulls, phase.bins)
        return regret, pulls

    def _on_last_grid(self, pulls: Floats, bins: int) -> Floats:
        """Share an earlier regime's pulls among the last regime's bins, by their overlap."""
        if bins in (0, self.bins):
            return pulls
        assert isinstance(self.problem, Continuum)
        grid = pulls.reshape(-1, *[bins] * self.problem.dimension)
        edges = np.arange(self.bins + 1) * bins / self.bins
        cut = np.minimum(edges.astype(int), bins - 1)
        for _ in range(self.problem.dimension):
            below = np.cumsum(grid, axis=-1)[..., cut] - grid[..., cut] * (cut + 1 - edges)
            grid = np.moveaxis(np.diff(below).clip(min=0), -1, 1)
        return grid.reshape(len(pulls), -1)


def _run(engine: str, task: Task) -> None:
    try:
        ENGINES[engine](task)
    except UserFunctionError:
        raise task.supply.explain() from None
    except CompileError as error:
        # A plain mistake is better told by Python, so try some rounds there first.
        ENGINES["plain"](replace(task, times=np.minimum(task.times[-1:], 20)))
        raise ValueError(
            f"Numba cannot compile {task.policy!r}: {error}. Keep to numbers and arrays, "
            'or run it uncompiled with engine="plain"'
        ) from error
