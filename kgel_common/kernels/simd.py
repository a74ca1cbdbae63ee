"""A vector of eight floats for numba, which LLVM maps to the processor's own registers.

The compiler vectorises a plain loop, but does not keep a tile of sums in registers across one,
and that is where these kernels get their speed. Nothing here checks bounds: callers pad.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

from kgel_common.arrays import LANES
from kgel_common.kernels.jit import inline

Lanes = Any
"""Eight float32 values. They exist only inside compiled code."""

_FLOATS = ir.VectorType(ir.FloatType(), LANES)
_INTS = ir.VectorType(ir.IntType(32), LANES)
_I32 = ir.IntType(32)


class _LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__(name="Lanes")


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _FLOATS)


_V = _LanesType()


def _call(builder: Any, name: str, result: Any, *args: Any, **flags: Any) -> Any:
    kind = ir.FunctionType(result, [arg.type for arg in args])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), args, **flags)


def _address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    """The address of `matrix[row, column]`, the first three arguments."""
    matrix = context.make_array(signature.args[0])(context, builder, args[0])
    width = builder.extract_value(matrix.shape, 1)
    cell = builder.gep(matrix.data, [builder.add(builder.mul(args[1], width), args[2])])
    return builder.bitcast(cell, _FLOATS.as_pointer())


def _cell(matrix: Any) -> tuple[Any, ...]:
    if (matrix.dtype, matrix.ndim, matrix.layout) != (types.float32, 2, "C"):
        raise TypeError(f"expected a C-ordered float32 matrix, not {matrix}")
    return matrix, types.intp, types.intp


@intrinsic
def load(_: Any, matrix: Any, row: Any, column: Any) -> Any:
    """`matrix[row, column : column + 8]`"""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, signature, args), align=4)

    return _V(*_cell(matrix)), emit


@intrinsic
def store(_: Any, matrix: Any, row: Any, column: Any, value: Any) -> Any:
    """`matrix[row, column : column + 8] = value`"""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[3], _address(context, builder, signature, args), align=4)

    return types.void(*_cell(matrix), _V), emit


@intrinsic
def prefetch(_: Any, matrix: Any, row: Any, column: Any) -> Any:
    """Start to bring `matrix[row, column]` into the cache."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        place = builder.bitcast(_address(context, builder, signature, args), cgutils.voidptr_t)
        _call(builder, "llvm.prefetch.p0", ir.VoidType(), place, _I32(0), _I32(3), _I32(1))

    return types.void(*_cell(matrix)), emit


def _broadcast(builder: Any, value: Any) -> Any:
    first = builder.insert_element(_FLOATS(ir.Undefined), value, _I32(0))
    return builder.shuffle_vector(first, first, _INTS([0] * LANES))


@intrinsic
def spread(_: Any, matrix: Any, row: Any, column: Any) -> Any:
    """`matrix[row, column]` in every lane."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        place = _address(context, builder, signature, args)
        value = builder.load(builder.bitcast(place, ir.FloatType().as_pointer()))
        return _broadcast(builder, value)

    return _V(*_cell(matrix)), emit


@intrinsic
def splat(_: Any, number: Any) -> Any:
    """A number in every lane."""
    return _V(types.float32), lambda _c, builder, _s, args: _broadcast(builder, args[0])


def _unary(emit: Callable[..., Any], result: Any = _V) -> Any:
    return intrinsic(lambda _, a: (result(_V), lambda _c, builder, _s, args: emit(builder, *args)))


def _binary(emit: Callable[..., Any]) -> Any:
    return intrinsic(
        lambda _, a, b: (_V(_V, _V), lambda _c, builder, _s, args: emit(builder, *args))
    )


def _ternary(emit: Callable[..., Any]) -> Any:
    return intrinsic(
        lambda _, a, b, c: (_V(_V, _V, _V), lambda _c, builder, _s, args: emit(builder, *args))
    )


def _larger(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


def _fold(builder: Any, value: Any, combine: Callable[..., Any]) -> Any:
    """Reduce the lanes to one by halving, in an order that no compiler flag can change."""
    width = LANES
    while width > 1:
        width //= 2
        half = ir.VectorType(_I32, width)
        low = builder.shuffle_vector(value, value, half(list(range(width))))
        high = builder.shuffle_vector(value, value, half(list(range(width, 2 * width))))
        value = combine(builder, low, high)
    return builder.extract_element(value, _I32(0))


def _power_of_two(builder: Any, whole: Any) -> Any:
    exponent = builder.add(builder.fptosi(whole, _INTS), _INTS([127] * LANES))
    return builder.bitcast(builder.shl(exponent, _INTS([23] * LANES)), _FLOATS)


def _exponent(builder: Any, value: Any) -> Any:
    biased = builder.lshr(builder.bitcast(value, _INTS), _INTS([23] * LANES))
    return builder.sitofp(builder.sub(biased, _INTS([127] * LANES)), _FLOATS)


def _llvm(name: str) -> Callable[..., Any]:
    return lambda builder, *args: _call(builder, f"llvm.{name}.v{LANES}f32", _FLOATS, *args)


maximum = _binary(_larger)
absolute = _unary(_llvm("fabs"))
sqrt = _unary(_llvm("sqrt"))
fma = _ternary(_llvm("fmuladd"))
total = _unary(lambda builder, a: _fold(builder, a, ir.IRBuilder.fadd), types.float32)
largest = _unary(lambda builder, a: _fold(builder, a, _larger), types.float32)
if_greater = _ternary(
    lambda builder, a, b, value: builder.select(
        builder.fcmp_ordered(">", a, b), value, _FLOATS([0.0] * LANES)
    )
)
"""`value` in the lanes where a > b, and 0 in the others."""
_round = _unary(_llvm("rint"))
_exp2_whole = _unary(_power_of_two)
_log2_whole = _unary(_exponent)


def _define(symbol: Callable[..., Any], emit: Callable[..., Any]) -> None:
    operation = _binary(emit)
    overload(symbol)(lambda a, b: (lambda a, b: operation(a, b)) if a == b == _V else None)


_define(operator.add, ir.IRBuilder.fadd)
_define(operator.sub, ir.IRBuilder.fsub)
_define(operator.mul, ir.IRBuilder.fmul)
_define(operator.truediv, ir.IRBuilder.fdiv)


@inline
def exp(x: Lanes) -> Lanes:
    """e to the x, for x <= 0. It stops at e^-30, so products of two never turn subnormal."""
    x = maximum(splat(-30), x)
    whole = _round(x * splat(1 / np.log(2)))
    rest = fma(whole, splat(-np.log(2)), x)
    series = splat(1 / 720)
    for coefficient in (1 / 120, 1 / 24, 1 / 6, 1 / 2, 1.0, 1.0):
        series = fma(series, rest, splat(coefficient))
    return series * _exp2_whole(whole)


@inline
def log1p(x: Lanes) -> Lanes:
    """log(1 + x), for x from 0 to 1, as the series of 2 artanh(x / (2 + x))."""
    z = x / (splat(2) + x)
    series = splat(2 / 11)
    for coefficient in (2 / 9, 2 / 7, 2 / 5, 2 / 3, 2.0):
        series = fma(series, z * z, splat(coefficient))
    return series * z


@inline
def log(x: Lanes) -> Lanes:
    """The logarithm of positive, normal numbers."""
    whole = _log2_whole(x)
    return fma(whole, splat(np.log(2)), log1p(fma(x, _exp2_whole(splat(0) - whole), splat(-1))))
