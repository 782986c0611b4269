"""kl-UCB+, the default on finite arms."""

from dataclasses import dataclass

from regretless.policies.log_free import LogFreePolicy, LogFreeRule
from regretless.policies.setting import Setting
from regretless.theory.optimism import exploration, kl_upper


class KLUCBRule(LogFreeRule):
    def score(self, count: float, total: float, level: float) -> float:
        return kl_upper(total / count, exploration(level / count, self.phi) / count)


@dataclass(frozen=True, repr=False)
class KLUCB(LogFreePolicy):
    """Play the arm with the largest q such that count·kl(mean, q) ≤ ln₊(s/count).

    s is t/K, or T/K with `anytime=False`. `phi` gives kl-UCB++, with ln₊(x(1 + ln₊² x)) in place
    of ln₊ x. Open trials spread the next choices:

    >>> agent = KLUCB().start(arms=3)
    >>> [agent.choose() for _ in range(6)]
    [0, 1, 2, 0, 1, 2]
    """

    def variant(self) -> str:
        return "kl-ucb++" if self.phi else "kl-ucb+"

    def rule(self, setting: Setting) -> KLUCBRule:
        return KLUCBRule(*self.rule_fields(setting))
