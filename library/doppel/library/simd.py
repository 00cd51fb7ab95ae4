"""A vector of floats that numba adds, multiplies and divides as one value.

numba cannot keep running sums in vector registers across a loop by itself, which makes the SSIM kernel
slower. LLVM fits these vectors to whatever the processor has: AVX-512, AVX2 or NEON.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir  # type: ignore[import-untyped]
from numba import extending, types
from numba.extending import models, register_model, type_callable

VECTOR_WIDTH = 32
STRIDE = 64
"""Bytes that ``interleave`` takes from each source at once."""

# numba's annotations give an intrinsic the signature of its typing function, which callers never see.
intrinsic: Callable[[Callable[..., Any]], Callable[..., Any]] = extending.intrinsic
lower_builtin: Callable[..., Callable[[Callable[..., Any]], Any]] = extending.lower_builtin

_FLOATS = ir.VectorType(ir.FloatType(), VECTOR_WIDTH)
_BYTES = ir.VectorType(ir.IntType(8), VECTOR_WIDTH)
_WORDS = ir.VectorType(ir.IntType(32), VECTOR_WIDTH)


class VectorType(types.Type):
    def __init__(self) -> None:
        super().__init__("Vector")


@register_model(VectorType)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _FLOATS)  # type: ignore[no-untyped-call]


_VECTOR = VectorType()


def _define(operation: Callable[..., Any], instruction: str) -> None:
    @type_callable(operation)
    def result(_context: Any) -> Any:
        return lambda a, b: _VECTOR if a == b == _VECTOR else None

    @lower_builtin(operation, VectorType, VectorType)
    def generate(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return getattr(builder, instruction)(*args, flags=["contract"])


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")


def _repeat(builder: Any, value: Any, vector: Any) -> Any:
    first = builder.insert_element(vector(None), value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, _WORDS(None))


def _address(context: Any, builder: Any, signature: Any, args: Any, vector: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, args[0]).data
    return builder.gep(builder.bitcast(data, vector.as_pointer()), [args[1]])


@intrinsic
def repeat(_typing: Any, value: Any) -> Any:
    """A number in every slot."""
    return _VECTOR(types.float32), lambda _context, builder, _signature, args: _repeat(builder, args[0], _FLOATS)


@intrinsic
def load(_typing: Any, array: Any, row: Any) -> Any:
    """A row of a contiguous ``(rows, VECTOR_WIDTH)`` float32 array. Like those below, it checks no bounds."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, signature, args, _FLOATS), align=4)

    return _VECTOR(array, types.intp), generate


@intrinsic
def store(_typing: Any, array: Any, row: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        builder.store(args[2], _address(context, builder, signature, args, _FLOATS), align=4)
        return context.get_dummy_value()

    return types.none(array, types.intp, _VECTOR), generate


@intrinsic
def load_bytes(_typing: Any, array: Any, row: Any) -> Any:
    """A row of a contiguous ``(rows, VECTOR_WIDTH)`` uint8 array."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        row = builder.load(_address(context, builder, signature, args, _BYTES), align=1)
        return builder.sitofp(builder.zext(row, _WORDS), _FLOATS)

    return _VECTOR(array, types.intp), generate


@intrinsic
def interleave(_typing: Any, source: Any, starts: Any, first: Any, target: Any) -> Any:
    """Fill ``STRIDE`` rows of ``target`` from ``first`` on: byte i of row r is ``source[starts[i] + r]``."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        data, offsets, out = (context.make_array(signature.args[i])(context, builder, args[i]).data for i in (0, 1, 3))
        index, piece, half = args[2].type, ir.VectorType(ir.IntType(8), STRIDE), VECTOR_WIDTH // 2
        rows = []
        for slot in range(VECTOR_WIDTH):
            start = builder.add(builder.load(builder.gep(offsets, [index(slot)])), args[2])
            rows.append(builder.load(builder.bitcast(builder.gep(data, [start]), piece.as_pointer()), align=1))
        order = ir.VectorType(ir.IntType(32), STRIDE)
        zips = [order([start + i // 2 + i % 2 * STRIDE for i in range(STRIDE)]) for start in (0, STRIDE // 2)]
        for _ in range(half.bit_length()):  # a perfect shuffle, log2(VECTOR_WIDTH) times over, transposes
            rows = [builder.shuffle_vector(rows[i], rows[i + half], mask) for i in range(half) for mask in zips]
        place = builder.bitcast(builder.gep(out, [builder.mul(args[2], index(VECTOR_WIDTH))]), piece.as_pointer())
        for number, row in enumerate(rows):
            builder.store(row, builder.gep(place, [index(number)]), align=1)
        return context.get_dummy_value()

    return types.none(source, starts, types.intp, target), generate
