"""What a Python function reads from outside itself, which Numba freezes when it compiles."""

import sys
from collections.abc import Hashable, Iterator
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

_LIBRARIES = {"numba", "numpy", "scipy", *sys.stdlib_module_names}


def is_library(value: FunctionType | ModuleType) -> bool:
    """Whether Numba is left to know this function or module by itself."""
    module = value.__name__ if isinstance(value, ModuleType) else value.__module__ or ""
    return module.partition(".")[0] in _LIBRARIES or hasattr(value, "has_overload")


def names(code: CodeType) -> Iterator[str]:
    """The globals and attributes that the code names, in nested functions too."""
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from names(constant)


def globals_read(function: FunctionType) -> dict[str, Any]:
    scope = function.__globals__
    return {name: scope[name] for name in names(function.__code__) if name in scope}


def fingerprint(value: Any, named: tuple[str, ...] = (), path: tuple[int, ...] = ()) -> Hashable:
    """Equal for two functions only if their code and all that it reads are equal."""
    if id(value) in path:
        return path.index(id(value))
    if isinstance(value, FunctionType) and not is_library(value):
        cells = [cell.cell_contents for cell in value.__closure__ or ()]
        read = (value.__defaults__, *cells, *globals_read(value).values())
        return value.__code__, fingerprint(read, tuple(names(value.__code__)), (*path, id(value)))
    if isinstance(value, ModuleType) and not is_library(value):
        read = tuple(vars(value).get(name) for name in named)
        return value, fingerprint(read, named, (*path, id(value)))
    if isinstance(value, tuple):
        return type(value), *(fingerprint(item, named, path) for item in value)
    if isinstance(value, np.ndarray):
        return value.dtype.str, value.shape, value.tobytes()
    kind: Any = type(value)
    try:
        hash(value)
    except TypeError:
        return (kind,)  # a list or the like, which Numba refuses to freeze
    return kind, value
