"""The engines, which all give the same law of results, and the choice among them."""

from collections.abc import Callable
from functools import partial

from regretless.policies.index import IndexPolicy
from regretless.simulation.engines import lanes, leaps, rounds
from regretless.simulation.engines.task import Task
from regretless.simulation.phases import Phase
from regretless.simulation.sources import BernoulliSource

ENGINES: dict[str, Callable[[Task], None]] = {
    "lanes": lanes.run,
    "leaps": leaps.run,
    "ceilings": partial(leaps.run, at_once=False),
    "rounds": rounds.run,
    "plain": partial(rounds.run, compiled=False),
}


def ranked(phase: Phase, source: object, delayed: bool) -> list[str]:
    """The engines that can play a phase, fastest first.

    The number of repetitions has no say, so that adding some never changes the others.
    """
    policy, arms = phase.policy, phase.setting.arms
    names = []
    if isinstance(policy, IndexPolicy) and not delayed:
        if policy.is_monotone():
            names = ["leaps", "ceilings"] if hasattr(source, "draw_sum") else ["ceilings"]
        if isinstance(source, BernoulliSource):
            short = policy.is_affine() and arms <= 48 and phase.length <= 5000 * arms
            names.insert(0 if short else len(names), "lanes")
    return [*names, "rounds", "plain"]
