"""Calling users' functions from the engines, through C function pointers.

A pointer is only a number, so the engines are compiled once for every function. The function
behind it is compiled where Numba can do that, and is otherwise called back in Python.
"""

import ctypes
import math
import warnings
from collections.abc import Callable, Hashable
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic, overload

from regretless._arrays import Floats
from regretless.environments.parametric import Parametric
from regretless.simulation.compiler import jitted
from regretless.simulation.reach import fingerprint

_PROTOTYPE = ctypes.CFUNCTYPE(ctypes.c_double, ctypes.POINTER(ctypes.c_double), ctypes.c_void_p)
_GENERATOR = numba.typeof(np.random.default_rng(0))
_compiled: dict[Hashable, Any] = {}


def call(address: int, arguments: Floats, rng: np.random.Generator) -> float:
    """The value of the function at `address`; NaN if it raised."""
    pointer = arguments.ctypes.data_as(ctypes.POINTER(ctypes.c_double))
    return float(_PROTOTYPE(address)(pointer, None))


call.has_overload = True  # type: ignore[attr-defined]


@overload(call, jit_options={"forceinline": True}, strict=False)  # type: ignore[untyped-decorator]
def _compiled_call(address: Any, arguments: Any, rng: Any) -> Any:
    return lambda address, arguments, rng: _jump(address, arguments, rng)


@intrinsic  # type: ignore[untyped-decorator]
def _jump(typing: Any, address: Any, arguments: Any, rng: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        data = context.make_array(arguments)(context, builder, values[1]).data
        stream = builder.bitcast(cgutils.alloca_once_value(builder, values[2]), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.DoubleType(), [data.type, cgutils.voidptr_t])
        return builder.call(builder.inttoptr(values[0], kind.as_pointer()), [data, stream])

    return numba.float64(address, arguments, rng), generate


@intrinsic  # type: ignore[untyped-decorator]
def _generator_at(typing: Any, pointer: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind = context.get_value_type(_GENERATOR).as_pointer()
        rng = builder.load(builder.bitcast(values[0], kind))
        context.nrt.incref(builder, _GENERATOR, rng)
        return rng

    return _GENERATOR(pointer), generate


class Callback:
    """A Python function behind a pointer. An exception is kept in `error`."""

    def __init__(self, function: Callable[[Any], Any]) -> None:
        self.error: Exception | None = None

        def guarded(arguments: Any, rng: Any) -> float:
            try:
                return float(function(arguments))
            except Exception as error:
                self.error = error
                return math.nan

        self._pointer = _PROTOTYPE(guarded)
        self.address: int = ctypes.cast(self._pointer, ctypes.c_void_p).value or 0


def argument_for(f: Any, point: Floats) -> Floats:
    """A copy of the point, followed in memory by the parameters of a `Parametric` f."""
    return np.append(point, f.parameters if isinstance(f, Parametric) else ())[: len(point)]


def compile_mean(f: Any, dimension: int) -> int | None:
    """The address of a compiled f, or None if Numba cannot compile it."""
    parametric = isinstance(f, Parametric)
    inner = jitted(f.shape if parametric else f)
    size = dimension + (len(f.parameters) if parametric else 0)

    def with_parameters(arguments: Any, stream: Any) -> Any:
        both = numba.carray(arguments, size)
        return inner(both[:dimension], both[dimension:])

    def on_a_line(arguments: Any, stream: Any) -> Any:
        return inner(arguments[0])

    def in_a_box(arguments: Any, stream: Any) -> Any:
        return inner(numba.carray(arguments, dimension))

    return _address(with_parameters if parametric else on_a_line if dimension == 1 else in_a_box)


def compile_noise(noise: Any) -> int | None:
    """The address of a compiled noise(mean, rng), or None if Numba cannot compile it."""
    inner = jitted(noise)
    return _address(lambda arguments, stream: inner(arguments[0], _generator_at(stream)))


def _address(function: Any) -> int | None:
    key = fingerprint(function)
    if key not in _compiled:
        body = jitted(function)

        def guarded(arguments: Any, stream: Any) -> float:
            try:
                return float(body(arguments, stream))
            except Exception:
                return math.nan

        signature = numba.float64(numba.types.CPointer(numba.float64), numba.types.voidptr)
        try:
            with warnings.catch_warnings(action="ignore"):
                _compiled[key] = numba.cfunc(signature)(guarded)
        except Exception:  # unsupported code raises many kinds, not only NumbaError
            _compiled[key] = None
    return _compiled[key] and int(_compiled[key].address)
