"""The parameters to tune, and their map to and from the unit cube on which policies play.

An axis with n values is cut into n equal slices, one for each.
"""

import math
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np

from regretless._arrays import Floats, Ints
from regretless._checks import MAX_DIMENSION, number, one_of, refusal
from regretless.study.records import Params
from regretless.tables import as_cell, column_key

MAX_OPTIONS = 10_000
MAX_STEPS = 10**9
MAX_TEXT = 10_000  # characters of an option or a name
MAX_MAGNITUDE = 1e100  # of a range's ends, so that sums and spans stay finite
RESERVED = ("trial_id", "trial_state", "reward", "asked_at", "told_at", "study_key")

_NOT_TEXT = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff]")


@dataclass(frozen=True)
class Range:
    """The numbers from `low` to `high`: all of them, those a `step` apart, or on a `log` scale.

    Values are integers when `low` and `step` are.

    >>> [Range(0.1, 0.7, step=0.1).value(x) for x in (0, 0.3, 1)]
    [0.1, 0.3, 0.7]
    """

    low: float
    high: float
    step: float | None = None
    log: bool = False

    def __post_init__(self) -> None:
        for name in ("low", "high", "step"):
            if (value := getattr(self, name)) is not None or name != "step":
                object.__setattr__(self, name, amount(name, value))
        object.__setattr__(self, "log", bool(one_of("log", self.log, (True, False))))
        if float(self.high) <= float(self.low):
            raise refusal("high", f"above low, which is {self.low}", self.high)
        if self.log and self.low <= 0:
            raise refusal("low", "above 0 on a log scale", self.low)
        if self.log and self.step is not None:
            raise ValueError("a Range takes a step or a log scale, not both")
        span = self.high - self.low
        finest = max(span / MAX_STEPS, 1e-12 * max(abs(self.low), abs(self.high)))
        if self.step is not None and not finest <= self.step <= span * (1 + 1e-9):
            raise refusal("step", f"a number from {finest:g} to {span:g}", self.step)

    @cached_property
    def size(self) -> int:
        """The number of values; 0 without a step."""
        if self.step is None:
            return 0
        low, step = self._exact
        return int((Decimal(str(self.high)) - low) / step + Decimal("1e-9")) + 1

    @cached_property
    def _exact(self) -> tuple[Any, Any]:
        if isinstance(self.low, int) and isinstance(self.step, int):
            return self.low, self.step
        return Decimal(str(self.low)), Decimal(str(self.step))

    def value(self, x: float) -> float:
        """The value at a position in [0, 1]."""
        if self.size:
            low, step = self._exact
            value = low + min(int(x * self.size), self.size - 1) * step
            return value if isinstance(value, int) else float(min(float(value), self.high))
        if self.log:
            value = self.low ** (1 - x) * self.high**x
        else:
            value = self.low + x * (self.high - self.low)
        return float(min(max(value, self.low), self.high))

    def positions(self, values: Floats) -> Floats:
        if self.step is not None:
            return (np.round((values - self.low) / self.step) + 0.5) / self.size
        if self.log:
            start, end = math.log(self.low), math.log(self.high)
            return np.asarray(np.clip((np.log(values) - start) / (end - start), 0, 1))
        return (values - self.low) / (self.high - self.low)

    def __repr__(self) -> str:
        scale = f", step={self.step}" if self.step else ", log=True" * self.log
        return f"Range({self.low}, {self.high}{scale})"


@dataclass(frozen=True)
class Choice:
    """One of some options, each a string or a number."""

    options: Sequence[str | float]

    def __post_init__(self) -> None:
        given: Any = self.options
        # A set is refused because its order differs between processes.
        ordered = hasattr(given, "__len__") and not isinstance(given, str | bytes | Set)
        if not ordered or not 1 <= len(given) <= MAX_OPTIONS:
            raise refusal("options", f"a list of 1 to {MAX_OPTIONS:,} strings or numbers", given)
        object.__setattr__(self, "options", tuple(map(_option, given)))
        spellings: dict[object, int] = {}
        for index, option in enumerate(self.options):
            for key in (option, *option_keys(option)):
                if spellings.setdefault(key, index) != index:
                    twin = self.options[spellings[key]]
                    raise ValueError(f"options must differ in a file, got {twin!r} and {option!r}")

    @property
    def size(self) -> int:
        return len(self.options)

    def value(self, x: float) -> str | float:
        return self.options[min(int(x * len(self.options)), len(self.options) - 1)]

    def positions(self, indices: Floats) -> Floats:
        return (indices + 0.5) / self.size

    def __repr__(self) -> str:
        return f"Choice({list(self.options)})"


class Space:
    """Named axes: one or more ranges, or one choice."""

    def __init__(self, axes: Mapping[str, Range | Choice]) -> None:
        if not isinstance(axes, Mapping) or not 1 <= len(axes) <= MAX_DIMENSION:
            allowed = (
                f"a dict of 1 to {MAX_DIMENSION} parameters, such as {{'price': Range(5, 50)}}"
            )
            raise refusal("space", allowed, axes)
        self.axes = {text("a parameter's name", name): axis for name, axis in axes.items()}
        taken = {column_key(name): name for name in RESERVED}
        for name, axis in self.axes.items():
            if not isinstance(axis, Range | Choice):
                raise refusal(f"parameter {name!r}", "a Range or a Choice", axis)
            if isinstance(axis, Choice) and len(axes) > 1:
                raise ValueError(
                    f"a Choice must be the only parameter: list the combinations in {name!r}"
                )
            if (key := column_key(name)) in taken or not key:
                raise ValueError(
                    f"rename the parameter {name!r}: an export could not tell its column from "
                    f"{taken.get(key, '')!r}"
                )
            taken[key] = name
        self.sizes = tuple(axis.size for axis in self.axes.values())
        self.count = math.prod(self.sizes)  # of settings; 0 if an axis is continuous
        self.is_choice = isinstance(axis, Choice)

    def __len__(self) -> int:
        return len(self.axes)

    def params(self, point: Iterable[float]) -> Params:
        pairs = zip(self.axes.items(), point, strict=True)
        return {name: axis.value(x) for (name, axis), x in pairs}

    def points(self, values: Floats) -> Floats:
        """The (n, d) points of a log's values, in which an option is its index."""
        pairs = zip(self.axes.values(), values.T, strict=True)
        return np.column_stack([axis.positions(column) for axis, column in pairs])

    def centred(self, points: Floats) -> Floats:
        """Each point moved to the middle of its slice, along the axes that have slices."""
        sizes = np.array(self.sizes)
        middles = (np.minimum(np.floor(points * sizes), sizes - 1) + 0.5) / np.maximum(sizes, 1)
        return np.where(sizes > 0, middles, points)

    # A finite space's settings are numbered as arms, the last axis changing fastest.

    def point_of(self, arm: int) -> list[float]:
        point = []
        for size in reversed(self.sizes):
            arm, index = divmod(arm, size)
            point.append((index + 0.5) / size)
        return point[::-1]

    def arms_of(self, points: Floats) -> Ints:
        slices = (points * self.sizes).astype(np.int64)
        return np.asarray(np.ravel_multi_index(tuple(slices.T), self.sizes, mode="clip"))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Space) and self.axes == other.axes

    def __repr__(self) -> str:
        return repr(self.axes)


def amount(name: str, value: Any) -> float:
    """A plain int or float, from any kind of number."""
    checked = number(name, as_written(value))
    if abs(checked) > MAX_MAGNITUDE:
        raise refusal(name, f"at most {MAX_MAGNITUDE:g} in size", value)
    return int(value) if isinstance(value, Integral) else checked


def as_written(value: Any) -> Any:
    """A Decimal or a NumPy float as the float that it prints as, so that a float32 0.1 is 0.1."""
    return float(str(value)) if isinstance(value, Decimal | np.floating) else value


def text(name: str, value: object) -> str:
    if not isinstance(value, str) or not value.strip() or len(value) > MAX_TEXT:
        raise refusal(name, f"text of 1 to {MAX_TEXT:,} characters", value)
    if _NOT_TEXT.search(value):
        raise refusal(name, "text without control characters", value)
    return str.__str__(value)


def cell_key(cell: str) -> str:
    """What a trip through a file leaves of a text."""
    return " ".join(unicodedata.normalize("NFC", cell).split())


def option_keys(option: str | float) -> set[str]:
    """The cells that name an option: as it is, and as an export writes it."""
    return {cell_key(str(option)), cell_key(str(as_cell(option)))}


def _option(value: Any) -> str | float:
    if isinstance(value, bool | np.bool_):
        return bool(value)
    return text("an option", value) if isinstance(value, str) else amount("an option", value)
