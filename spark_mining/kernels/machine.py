"""Machine operations that Numba lacks: bit counts and bare pointers.

A Numba array is seven words and checks every index for a negative value. A pointer is one word and
does not, which halves both the compile time and the cost of a small node. With NUMBA_DISABLE_JIT=1 a
pointer is a NumPy view, so the kernels can be debugged with bounds checks.
"""

from collections.abc import Callable
from typing import Any, TypeAlias

import numba
import numpy as np
from numba import types
from numba.extending import intrinsic

Pointer: TypeAlias = np.ndarray
Record: TypeAlias = Any

int64: Any = np.int64
"""Widens an integer read from a narrow array. In a kernel, `int` would keep its width."""

_ALL_BITS = (1 << 64) - 1


def _compiled_as(lowering: Callable[..., Any]) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    return lambda plain: plain if numba.config.DISABLE_JIT else intrinsic(lowering)  # type: ignore[attr-defined]


def _ctpop(typing_context: Any, word: Any) -> Any:
    return types.int64(types.int64), lambda context, builder, _, values: builder.ctpop(values[0])


@_compiled_as(_ctpop)
def popcount(word: int) -> int:
    return (int(word) & _ALL_BITS).bit_count()


def _cttz(typing_context: Any, word: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.cttz(values[0], context.get_constant(types.boolean, True))

    return types.int64(types.int64), emit


@_compiled_as(_cttz)
def lowest_bit(word: int) -> int:
    """The position of the lowest set bit, which must exist."""
    return (int(word) & -int(word)).bit_length() - 1


def _advance(typing_context: Any, pointer: Any, offset: Any) -> Any:
    return pointer(pointer, types.int64), lambda context, builder, _, values: builder.gep(
        values[0], values[1:]
    )


@_compiled_as(_advance)
def at(pointer: Pointer, offset: int) -> Pointer:
    """The pointer `offset` elements further on."""
    return pointer[offset:]


def _is_named_tuple(kind: Any) -> bool:
    return isinstance(kind, types.BaseNamedTuple)


def _is_plain_array(kind: Any) -> bool:
    return isinstance(kind, types.Array) and not isinstance(kind.dtype, types.Record)


def _bare_type(kind: Any) -> Any:
    if _is_named_tuple(kind):
        return types.BaseTuple.from_types([_bare_type(member) for member in kind], kind.instance_class)
    return types.CPointer(kind.dtype) if _is_plain_array(kind) else kind


def _bare_value(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    if _is_named_tuple(kind):
        members = [
            _bare_value(context, builder, each, builder.extract_value(value, i))
            for i, each in enumerate(kind)
        ]
        return context.make_tuple(builder, _bare_type(kind), members)
    return context.make_array(kind)(context, builder, value).data if _is_plain_array(kind) else value


def _strip(typing_context: Any, arrays: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        bare = _bare_value(context, builder, arrays, values[0])
        if context.enable_nrt:
            context.nrt.incref(builder, signature.return_type, bare)
        return bare

    return _bare_type(arrays)(arrays), emit


class _Fields:
    """A record's fields as attributes, as compiled code has them."""

    def __init__(self, record: np.void) -> None:
        self.__dict__["record"] = record

    def __getattr__(self, name: str) -> Any:
        return self.record[name]

    def __setattr__(self, name: str, value: Any) -> None:
        self.record[name] = value


@_compiled_as(_strip)
def pointers(arrays: Any) -> Any:
    """An array, or a named tuple of them, as pointers. Use it on arguments only, which outlive the call."""
    if isinstance(arrays, tuple):
        return type(arrays)(*map(pointers, arrays))
    if not isinstance(arrays, np.ndarray):
        return arrays
    return list(map(_Fields, arrays)) if arrays.dtype.names else arrays.reshape(-1)
