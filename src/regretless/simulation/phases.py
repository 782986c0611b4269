"""Taking the master strategies apart, as their proofs do.

Doubling is a sequence of fresh starts, and Binned is its auxiliary playing the bins as arms. What
is left of a simulation is a list of phases, each a plain policy on a plain problem.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from regretless.policies import Binned, Doubling, Policy
from regretless.policies.setting import Setting
from regretless.theory.grids import regimes


@dataclass(frozen=True)
class Phase:
    policy: Policy
    setting: Setting
    before: int  # the rounds played earlier
    length: int
    bins: int = 0  # along each axis, where the arms are bins


def unfold(phase: Phase, delayed: bool) -> Iterator[Phase]:
    """Late rewards cross from one regime to the next, so with them Doubling stays whole."""
    policy, setting = phase.policy, phase.setting
    if type(policy) is Doubling and not delayed:
        for before, length in regimes(phase.length):
            played = min(length, phase.length - before)
            inner = replace(setting, horizon=length)
            yield from unfold(
                Phase(policy.policy, inner, phase.before + before, played, phase.bins), delayed
            )
    elif type(policy) is Binned:
        inner, bins = policy.auxiliary_setting(setting), policy.bins_for(setting)
        yield from unfold(
            replace(phase, policy=policy.auxiliary, setting=inner, bins=bins), delayed
        )
    else:
        yield phase
