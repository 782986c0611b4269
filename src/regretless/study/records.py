"""What a study's methods return. Rewards and parameters are in the user's units."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal, TypeAlias

Params: TypeAlias = dict[str, Any]


@dataclass(frozen=True)
class Trial:
    """A setting to try. Keep its `id` until the reward is known."""

    id: int
    params: Params


@dataclass(frozen=True)
class Record:
    """A stored trial, or a row of an imported log, which has no id and no times.

    A "held" trial is told, and waits for an earlier one before it counts.
    """

    id: int | None
    state: Literal["open", "held", "told", "expired", "imported"]
    params: Params
    reward: float | None
    asked_at: datetime | None = None
    told_at: datetime | None = None


@dataclass(frozen=True)
class Best:
    """The recommended setting. With no reward counted it is false, and only `interval` is set."""

    params: Params | None
    mean: float | None  # of the `count` rewards
    interval: tuple[float, float]
    count: int
    region: dict[str, tuple[Any, Any]] | None = None  # where they were earned, if not at `params`

    def __bool__(self) -> bool:
        return self.count > 0

    @property
    def setting(self) -> str:
        """`params` in words."""
        pairs = (self.params or {}).items()
        return ", ".join(f"{name} = {readable(value, 7)}" for name, value in pairs)

    @property
    def basis(self) -> str:
        """`count` and `region` in words."""
        spans = (
            f"{name} {readable(low)}" + f" to {readable(high)}" * (high != low)
            for name, (low, high) in (self.region or {}).items()
        )
        where = f" at {', '.join(spans)}" if self.region else ""
        return f"{self.count:,} reward{'s' * (self.count != 1)}{where}"

    def __str__(self) -> str:
        if not self:
            return "No reward counts yet, so there is no recommendation."
        mean, low, high = (readable(value, 4) for value in (self.mean, *self.interval))
        return f"{self.setting}: mean reward {mean} ({low} to {high}), from {self.basis}"


@dataclass(frozen=True)
class Status:
    """How far a study has come."""

    asked: int
    told: int  # imported rewards included
    open: int
    expired: int
    held: int  # told, and waiting for an earlier trial to be told or to expire
    imported: int
    reward_sum: float  # of the told and the expired
    best: Best
    settled: bool | None  # whether one option is proven the best; None for ranges
    shortfall: float | None  # the most by which another option's mean reward may be better

    def __str__(self) -> str:
        return "\n".join(self.lines())

    def lines(self) -> list[str]:
        counts = [f"{self.asked:,} asked", f"{self.told:,} told", f"{self.open:,} open"]
        counts += [f"{n:,} {k}" for k in ("expired", "held", "imported") if (n := getattr(self, k))]
        total = round(self.reward_sum, 2 if abs(self.reward_sum) >= 100 else 6)
        lines = [f"{', '.join(counts)}. Total reward {total:,.15g}."]
        lines.append(f"Best: {self.best}." if self.best else str(self.best))
        if self.best and self.settled:
            lines.append("The winner is settled.")
        elif self.best and self.settled is not None:
            margin = readable(self.shortfall, 3)
            lines.append(f"The winner is not settled: another option may be up to {margin} better.")
        return lines


@dataclass(frozen=True)
class Imported:
    """What became of a log's rows."""

    added: int
    repeated: int  # already imported
    skipped: int  # bad
    unfinished: int  # open or held trials of an export
    faults: tuple[str, ...]  # the first few bad rows, each with its line

    def __str__(self) -> str:
        others = {
            "already imported": self.repeated,
            "skipped": self.skipped,
            "left out as unfinished": self.unfinished,
        }
        counts = [f"{self.added:,} row{'s' * (self.added != 1)} imported"]
        counts += [f"{count:,} {fate}" for fate, count in others.items() if count]
        return "\n".join([", ".join(counts) + ".", *self.faults])


def readable(value: object, digits: int = 6) -> str:
    """A number to so many digits, without an exponent for thousands; anything else as it is."""
    if not isinstance(value, float):
        return str(value)
    return f"{value:.0f}" if 10**digits - 1 <= abs(value) < 1e15 else f"{value:.{digits}g}"
