"""MOSS, whose bound has no √ln T."""

import math
from dataclasses import dataclass

from regretless.policies.log_free import LogFreePolicy, LogFreeRule
from regretless.policies.setting import Setting
from regretless.theory.optimism import exploration


class MOSSRule(LogFreeRule):
    def score(self, count: float, total: float, level: float) -> float:
        bonus = math.sqrt(exploration(level / count, self.phi) / (2.0 * count))
        return min(1.0, total / count + bonus)


@dataclass(frozen=True, repr=False)
class MOSS(LogFreePolicy):
    """Play the arm with the largest mean + √(ln₊(s/count) / (2·count)), capped at 1.

    s is T/K, or t/K with `anytime`, which needs no horizon. `phi` replaces ln₊ x by
    ln₊(x(1 + ln₊² x)). After Audibert and Bubeck.

    >>> MOSS(anytime=True).start(arms=3).choose()
    0
    """

    anytime: bool = False

    def variant(self) -> str:
        return "moss-phi" if self.phi else "moss"

    def rule(self, setting: Setting) -> MOSSRule:
        return MOSSRule(*self.rule_fields(setting))
