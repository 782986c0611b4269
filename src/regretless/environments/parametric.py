"""Families of mean rewards that differ only in some numbers."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from regretless._arrays import Floats


@dataclass(frozen=True, eq=False)
class Parametric:
    """The function `shape(point, parameters)` of a point. A simulation compiles `shape` once."""

    shape: Callable[[Any, Floats], Any]  # its point is a sequence, even in one dimension
    parameters: Floats
    dimension: int

    def __call__(self, x: Any) -> Any:
        return self.shape((x,) if self.dimension == 1 else x, self.parameters)
