"""Rounds: the choose, draw, update loop, for every policy and problem."""

from typing import Any, NamedTuple

import numpy as np

from regretless._arrays import Floats, Ints
from regretless.policies.agent import with_views
from regretless.policies.binned import bin_of
from regretless.simulation.compiler import Adopter, borrow, kernel
from regretless.simulation.delays import PromptMail, empty_mail, is_full, next_block
from regretless.simulation.engines.task import PLAYED, STOP, Task, regret_of
from regretless.simulation.streams import move_to


class ArmsWorld(NamedTuple):
    source: Any
    gaps: Floats
    pulls: Floats

    def pull(self, arm: int, rng: np.random.Generator) -> Any:
        if not 0 <= arm < len(self.gaps):
            raise ValueError("the policy chose an arm that does not exist")
        self.pulls[arm] += 1.0
        return self.source.draw(arm, rng)

    def regret(self) -> float:
        return regret_of(self.pulls, self.gaps)


class ContinuumWorld(NamedTuple):
    source: Any
    maximum: float
    cells: int
    lost: Floats  # (1,)
    pulls: Floats

    def pull(self, point: Floats, rng: np.random.Generator) -> Any:
        inside = len(point) == len(self.source.point)
        for axis in range(len(point)):
            inside &= 0.0 <= point[axis] <= 1.0
        if not inside:
            raise ValueError("the policy chose a point outside [0, 1]^d")
        self.pulls[bin_of(point, self.cells)] += 1.0
        reward = self.source.draw(point, rng)
        self.lost[0] += max(0.0, self.maximum - self.source.latest[0])
        return reward

    def regret(self) -> float:
        return float(self.lost[0])


def play(
    state: Any,
    world: Any,
    mail: Any,
    rng: np.random.Generator,
    t: int,
    end: int,
    times: Ints,
    regret: Floats,
    meter: Ints,
) -> int:
    """Play from round t to `end`, or until the state must grow. Returns the round reached."""
    checkpoint = np.searchsorted(times, t + 1)
    while t < end and mail.deliver(state, t, rng) and not (is_full(state) or meter[STOP]):
        action = state.choose(rng)
        reward = world.pull(action, rng)
        if hasattr(state, "issue"):
            state.issue(action)
        mail.post(state, action, reward, t, rng)
        t += 1
        meter[PLAYED] += 1
        if t == times[checkpoint]:
            regret[checkpoint] = world.regret()
            checkpoint += 1
    return t


def _play_borrowed(parts: Any, rng: Any, t: int, end: int, arrays: Any) -> int:
    (state, world, mail), (times, regret, meter) = borrow(parts), borrow(arrays)
    return play(state, world, mail, borrow(rng), t, end, times, regret, meter)


def _play_plain(parts: Any, rng: Any, t: int, end: int, arrays: Any) -> int:
    state, world, mail = parts
    times, regret, meter = arrays
    return play(with_views(state), world, mail, rng, t, end, times, regret, meter)


def run(task: Task, compiled: bool = True) -> None:
    adopt, horizon, rng = Adopter(), int(task.times[-1]), task.rng
    loop = None if compiled else _play_plain
    for stream, regret, pulls in zip(task.streams, task.regret, task.pulls, strict=True):
        move_to(rng, stream)
        task.supply.restart()
        state, world = task.policy.init(task.setting), _world(task, pulls)
        late, t, end = empty_mail(task.setting.dimension), 0, 0 if task.delay else horizon
        while t < horizon:
            if task.meter[STOP]:
                return
            if t == end:
                late, end = next_block(late, task.delay, t, horizon, rng)
            while is_full(state):
                state = task.policy.grow(state, task.setting)
            parts = adopt(state) if compiled else state, world, late if task.delay else PromptMail()
            arguments = parts, rng, t, end, (task.times, regret, task.meter)
            loop = loop or kernel(_play_borrowed, *arguments)
            t = loop(*arguments)


def _world(task: Task, pulls: Floats) -> ArmsWorld | ContinuumWorld:
    if task.setting.arms:
        return ArmsWorld(task.supply.source, task.gaps, pulls)
    return ContinuumWorld(task.supply.source, task.maximum, task.cells, np.zeros(1), pulls)
