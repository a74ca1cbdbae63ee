"""A vector of floats for numba, which LLVM maps to the processor's own registers.

The compiler vectorises a plain loop, but does not keep a tile of sums in registers across one,
and that is where these kernels get their speed. Nothing here checks bounds: callers pad.
"""

import operator
from collections.abc import Callable
from itertools import zip_longest
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

from kgel_common.arrays import FLOAT_BYTES, FLOATS_PER_CACHE_LINE, Floats
from kgel_common.kernels.jit import inline
from kgel_common.kernels.lanes import LANES

Lanes = Any
"""LANES float32 values. They exist only inside compiled code."""

_FLOATS = ir.VectorType(ir.FloatType(), LANES)
_INTS = ir.VectorType(ir.IntType(32), LANES)
_I32 = ir.IntType(32)

# The layout of a float32.
_MANTISSA_BITS = 23
_EXPONENT_BIAS = 127

MIN_EXP_ARGUMENT = -30
"""`exp` stops here, so that the product of two of its results is never subnormal, which is slow."""


class _LanesType(types.Type):
    """numba's type for `Lanes`."""

    def __init__(self) -> None:
        super().__init__(name="Lanes")


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    """Tells numba that `Lanes` are an LLVM vector."""

    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _FLOATS)


_LANES = _LanesType()


def _call(builder: Any, name: str, result: Any, *args: Any) -> Any:
    """Emit a call of one of LLVM's intrinsic functions."""
    function_type = ir.FunctionType(result, [arg.type for arg in args])
    return builder.call(cgutils.get_or_insert_function(builder.module, function_type, name), args)


def _address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    """Emit the address of `matrix[row, column]`, the first three arguments."""
    matrix = context.make_array(signature.args[0])(context, builder, args[0])
    width = builder.extract_value(matrix.shape, 1)
    cell = builder.gep(matrix.data, [builder.add(builder.mul(args[1], width), args[2])])
    return builder.bitcast(cell, _FLOATS.as_pointer())


def _cell_types(matrix: Any) -> tuple[Any, ...]:
    """Return numba's types for the arguments `matrix, row, column`."""
    if (matrix.dtype, matrix.ndim, matrix.layout) != (types.float32, 2, "C"):
        raise TypeError(f"expected a C-ordered float32 matrix, not {matrix}")
    return matrix, types.intp, types.intp


@intrinsic
def load(_: Any, matrix: Any, row: Any, column: Any) -> Any:
    """Return `matrix[row, column : column + LANES]`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, signature, args), align=FLOAT_BYTES)

    return _LANES(*_cell_types(matrix)), emit


@intrinsic
def store(_: Any, matrix: Any, row: Any, column: Any, value: Any) -> Any:
    """Set `matrix[row, column : column + LANES]` to `value`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[3], _address(context, builder, signature, args), align=FLOAT_BYTES)

    return types.void(*_cell_types(matrix), _LANES), emit


@intrinsic
def _prefetch(_: Any, matrix: Any, row: Any, column: Any) -> Any:
    """Start to bring `matrix[row, column]` into the cache."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        address = builder.bitcast(_address(context, builder, signature, args), cgutils.voidptr_t)
        # LLVM's flags: for reading (0), into every level of cache (3), as data (1).
        _call(builder, "llvm.prefetch.p0", ir.VoidType(), address, _I32(0), _I32(3), _I32(1))

    return types.void(*_cell_types(matrix)), emit


@inline
def prefetch_row(matrix: Floats, row: int) -> None:
    """Start to bring a whole row into the cache."""
    for column in range(0, matrix.shape[1], FLOATS_PER_CACHE_LINE):
        _prefetch(matrix, row, column)


def _broadcast(builder: Any, value: Any) -> Any:
    """Emit a vector with `value` in every lane."""
    first = builder.insert_element(_FLOATS(ir.Undefined), value, _I32(0))
    return builder.shuffle_vector(first, first, _INTS([0] * LANES))


@intrinsic
def spread(_: Any, matrix: Any, row: Any, column: Any) -> Any:
    """Return `matrix[row, column]` in every lane."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = _address(context, builder, signature, args)
        value = builder.load(builder.bitcast(address, ir.FloatType().as_pointer()))
        return _broadcast(builder, value)

    return _LANES(*_cell_types(matrix)), emit


@intrinsic
def splat(_: Any, number: Any) -> Any:
    """Return a number in every lane."""
    return _LANES(types.float32), _codegen(_broadcast)


def _codegen(emit: Callable[..., Any]) -> Callable[..., Any]:
    """Adapt `emit(builder, *operands)` to the form in which numba calls a code generator."""
    return lambda context, builder, signature, args: emit(builder, *args)


def _unary(emit: Callable[..., Any], result: Any = _LANES) -> Any:
    """Return an intrinsic of one vector. numba needs each number of operands spelt out."""
    return intrinsic(lambda _, a: (result(_LANES), _codegen(emit)))


def _binary(emit: Callable[..., Any]) -> Any:
    return intrinsic(lambda _, a, b: (_LANES(_LANES, _LANES), _codegen(emit)))


def _ternary(emit: Callable[..., Any]) -> Any:
    return intrinsic(lambda _, a, b, c: (_LANES(_LANES, _LANES, _LANES), _codegen(emit)))


def _larger(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


def _where_greater(builder: Any, a: Any, b: Any, value: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), value, _FLOATS([0.0] * LANES))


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


def _merged_halves(builder: Any, first: Any, second: Any, group: int) -> Any:
    """Emit one vector from two, in which each group of lanes has had its halves added."""
    half = group // 2
    lower = [lane for lane in range(2 * LANES) if lane % group < half]
    upper = [lane + half for lane in lower]
    return builder.fadd(
        builder.shuffle_vector(first, second, _INTS(lower)),
        builder.shuffle_vector(first, second, _INTS(upper)),
    )


@intrinsic
def totals(_: Any, vectors: Any) -> Any:
    """Return the `total` of each of a tuple of vectors, in a third of the instructions."""
    result = types.UniTuple(types.float32, len(vectors))

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        merged = cgutils.unpack_tuple(builder, args[0])
        group = LANES
        while group > 1:
            pairs = zip_longest(merged[::2], merged[1::2], fillvalue=merged[-1])
            merged = [_merged_halves(builder, *pair, group) for pair in pairs]
            group //= 2
        sums = [
            builder.extract_element(merged[index // LANES], _I32(index % LANES))
            for index in range(len(vectors))
        ]
        return context.make_tuple(builder, result, sums)

    return result(vectors), emit


def _power_of_two(builder: Any, whole: Any) -> Any:
    """Emit 2 to the power of whole numbers, by writing them into a float's exponent."""
    exponent = builder.add(builder.fptosi(whole, _INTS), _INTS([_EXPONENT_BIAS] * LANES))
    return builder.bitcast(builder.shl(exponent, _INTS([_MANTISSA_BITS] * LANES)), _FLOATS)


def _exponent(builder: Any, value: Any) -> Any:
    """Emit the floor of the base-2 logarithm, by reading a float's exponent."""
    biased = builder.lshr(builder.bitcast(value, _INTS), _INTS([_MANTISSA_BITS] * LANES))
    return builder.sitofp(builder.sub(biased, _INTS([_EXPONENT_BIAS] * LANES)), _FLOATS)


def _llvm(name: str) -> Callable[..., Any]:
    """Return an emitter of one of LLVM's functions on vectors."""
    return lambda builder, *args: _call(builder, f"llvm.{name}.v{LANES}f32", _FLOATS, *args)


maximum = _binary(_larger)
absolute = _unary(_llvm("fabs"))
sqrt = _unary(_llvm("sqrt"))
fma = _ternary(_llvm("fmuladd"))
"""`fma(a, b, c)` is a * b + c, in one instruction where the processor has it."""
total = _unary(lambda builder, a: _fold(builder, a, ir.IRBuilder.fadd), types.float32)
"""The sum of the lanes, as one number."""
largest = _unary(lambda builder, a: _fold(builder, a, _larger), types.float32)
"""The largest of the lanes, as one number."""
if_greater = _ternary(_where_greater)
"""`if_greater(a, b, value)` is `value` in the lanes where a > b, and 0 in the others."""
_round = _unary(_llvm("rint"))
_exp2_whole = _unary(_power_of_two)
_log2_whole = _unary(_exponent)


def _define_operator(symbol: Callable[..., Any], emit: Callable[..., Any]) -> None:
    """Make one of Python's binary operators work on two vectors."""
    operation = _binary(emit)

    def implementation(a: Any, b: Any) -> Any:
        return operation(a, b)

    @overload(symbol)
    def implementation_for(a: Any, b: Any) -> Any:
        return implementation if a == b == _LANES else None


_define_operator(operator.add, ir.IRBuilder.fadd)
_define_operator(operator.sub, ir.IRBuilder.fsub)
_define_operator(operator.mul, ir.IRBuilder.fmul)
_define_operator(operator.truediv, ir.IRBuilder.fdiv)


@inline
def exp(x: Lanes) -> Lanes:
    """Return e^x for x <= 0, as a power of two times the Taylor series of the rest."""
    x = maximum(splat(MIN_EXP_ARGUMENT), x)
    whole = _round(x * splat(1 / np.log(2)))
    rest = fma(whole, splat(-np.log(2)), x)
    series = splat(1 / 720)
    for coefficient in (1 / 120, 1 / 24, 1 / 6, 1 / 2, 1.0, 1.0):
        series = fma(series, rest, splat(coefficient))
    return series * _exp2_whole(whole)


@inline
def log1p(x: Lanes) -> Lanes:
    """Return log(1 + x) for x from 0 to 1, as the series of 2 artanh(x / (2 + x))."""
    z = x / (splat(2) + x)
    series = splat(2 / 11)
    for coefficient in (2 / 9, 2 / 7, 2 / 5, 2 / 3, 2.0):
        series = fma(series, z * z, splat(coefficient))
    return series * z


@inline
def log(x: Lanes) -> Lanes:
    """Return the logarithm of positive, normal numbers, from their exponent and mantissa."""
    whole = _log2_whole(x)
    fraction = fma(x, _exp2_whole(splat(0) - whole), splat(-1))
    return fma(whole, splat(np.log(2)), log1p(fraction))
