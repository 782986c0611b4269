"""An index policy from a user's function."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from regretless._checks import one_of, refusal
from regretless.policies.index import IndexPolicy
from regretless.policies.setting import Setting


@dataclass(frozen=True, repr=False)
class Index(IndexPolicy):
    """Play each arm once, then the arm with the largest `function(count, total, t)`.

    `count` and `total` are the number and the sum of the arm's rewards, and `t` the completed
    rounds. Declare `monotone` if the index never falls as `t` or `total` grows, and never rises
    as `count` alone grows. The simulator can then leap.

    >>> def optimism(count, total, t):
    ...     return total / count + (0.1 * t**0.25 / count) ** 0.5
    >>> Index(optimism, monotone=True)
    Index(optimism, monotone=True)
    """

    function: Callable[[float, float, float], float]
    monotone: bool = False

    def __post_init__(self) -> None:
        if not callable(self.function):
            raise refusal("function", "a function of (count, total, t)", self.function)
        one_of("monotone", self.monotone, (True, False))

    @cached_property
    def _rule(self) -> Any:
        function = self.function

        class CustomRule(NamedTuple):
            def level(self, t: int) -> float:
                return float(t)

            def score(self, count: float, total: float, level: float) -> float:
                return float(function(count, total, level))

        return CustomRule()

    def rule(self, setting: Setting) -> Any:
        return self._rule

    def is_monotone(self) -> bool:
        return bool(self.monotone)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.function, self.monotone)

    def __repr__(self) -> str:
        name = getattr(self.function, "__name__", "function")
        return f"Index({name}{', monotone=True' if self.monotone else ''})"
