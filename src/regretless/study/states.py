"""Any policy's state as a flat list of arrays and back, with nothing pickled."""

import inspect
from collections.abc import Iterator
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np

from regretless.policies import Policy
from regretless.policies.agent import is_state


def outline(state: Any) -> list[bool]:
    """Which of the state's leaves are data."""
    return list(map(_is_data, _leaves(state)))


def flattened(state: Any, fresh_outline: list[bool]) -> list[Any] | None:
    """The state's data, or None if `refilled` could not restore the state from it."""
    leaves = list(_leaves(state))
    plain = all(_is_data(leaf) or _is_constant(leaf) for leaf in leaves)
    return list(filter(_is_data, leaves)) if plain and outline(state) == fresh_outline else None


def _leaves(state: Any) -> Iterator[Any]:
    for value in state:
        yield from _leaves(value) if isinstance(value, tuple) else [value]


def _is_data(leaf: Any) -> bool:
    numeric = isinstance(leaf, np.ndarray | np.generic | int | float)
    return numeric and not np.asarray(leaf).dtype.hasobject


def _is_constant(leaf: Any) -> bool:
    return leaf is None or isinstance(leaf, str) or inspect.isfunction(leaf)


def refilled(value: Any, arrays: Iterator[Any]) -> Any:
    """A fresh state with its data replaced, from what `flattened` gave."""
    if isinstance(value, tuple):
        parts = [refilled(part, arrays) for part in value]
        return value._make(parts) if is_state(value) else tuple(parts)  # type: ignore[attr-defined]
    if not _is_data(value):
        return value
    saved = next(arrays)
    if not isinstance(value, np.ndarray):
        return saved[()] if isinstance(value, np.generic) else saved.item()
    if value.shape != saved.shape or not value.flags.writeable:
        return saved
    value[...] = saved  # in place, so that fields which share memory still do
    return value


def layout(value: Any) -> str:
    if isinstance(value, tuple):
        return f"{getattr(value, '_fields', '')}({', '.join(map(layout, value))})"
    return f"{value.dtype}{value.shape}" if isinstance(value, np.ndarray) else type(value).__name__


def code(*values: Any) -> Iterator[Any]:
    """The classes and functions that these policies and states are made of."""
    for value in values:
        if inspect.isfunction(value):
            yield value
        elif isinstance(value, Policy) or is_state(value):
            yield type(value)
            named = [getattr(value, f.name) for f in fields(value)] if is_dataclass(value) else []
            yield from code(*(value if is_state(value) else named))
