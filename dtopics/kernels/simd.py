"""A vector of 16 float32 lanes for Numba, emitted as LLVM vector operations.

LLVM lowers them for any CPU: to one AVX-512 register, two of AVX2 or four of NEON. The width is
fixed and nothing is reordered or fused behind the caller's back, so the arithmetic is the same on
all of them. `+ - * /` work lane by lane. Memory arguments are contiguous arrays or `pointer`s,
indexed by element, and nothing is checked.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import (
    intrinsic,
    lower_builtin,
    models,
    register_jitable,
    register_model,
    type_callable,
)

LANES = 16

_INT = ir.IntType(32)
_FLOATS = ir.VectorType(ir.FloatType(), LANES)
_INTS = ir.VectorType(_INT, LANES)
_MANTISSA_BITS = 23
_EXPONENT_BIAS = 127


class VectorType(types.Type):
    def __init__(self) -> None:
        super().__init__(name="float32x16")


vector = VectorType()


@register_model(VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _FLOATS)


def _define_operator(function: Callable[..., Any], instruction: str) -> None:
    type_callable(function)(lambda _: lambda a, b: vector if a == b == vector else None)
    lower_builtin(function, VectorType, VectorType)(
        lambda context, builder, signature, args: getattr(builder, instruction)(*args)
    )


for _name, _instruction in [("add", "fadd"), ("sub", "fsub"), ("mul", "fmul"), ("truediv", "fdiv")]:
    _define_operator(getattr(operator, _name), _instruction)
    _define_operator(getattr(operator, f"i{_name}"), _instruction)


def _emitted(result: Any, arguments: tuple[Any, ...], emit: Callable[..., Any]) -> Any:
    """What `@intrinsic` wants: `emit` gets the builder and values, with arrays as addresses."""

    def codegen(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        values = [
            context.make_array(kind)(context, builder, value).data
            if isinstance(kind, types.Array)
            else value
            for kind, value in zip(signature.args, args, strict=True)
        ]
        value = emit(builder, *values)
        return context.get_dummy_value() if result == types.none else value

    return result(*arguments), codegen


def _call(builder: Any, name: str, result: Any, *args: Any) -> Any:
    kind = ir.FunctionType(result, [arg.type for arg in args])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), args)


def _at(builder: Any, memory: Any, index: Any, kind: Any) -> Any:
    return builder.bitcast(builder.gep(memory, [index]), kind.as_pointer())


def _shuffle(builder: Any, value: Any, lanes: list[int]) -> Any:
    return builder.shuffle_vector(value, value, _INTS(lanes))


def _spread(builder: Any, value: Any, kind: Any) -> Any:
    return _shuffle(
        builder, builder.insert_element(kind(ir.Undefined), value, _INT(0)), [0] * LANES
    )


def _fold(builder: Any, value: Any, combine: Callable[[Any, Any], Any]) -> Any:
    for step in (8, 4, 2, 1):
        value = combine(value, _shuffle(builder, value, [lane ^ step for lane in range(LANES)]))
    return builder.extract_element(value, _INT(0))


def _larger(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


def _bits(builder: Any, flags: Any) -> Any:
    return builder.zext(builder.bitcast(flags, ir.IntType(LANES)), ir.IntType(64))


@intrinsic
def pointer(_: Any, array: Any) -> Any:
    """An array's address, which indexes with no test for negative numbers and no reference count.

    It does not keep the array alive, so take it only from an argument.
    """
    return _emitted(types.CPointer(array.dtype), (array,), lambda builder, data: data)


@intrinsic
def pointer_at(_: Any, memory: Any, start: Any) -> Any:
    """A `pointer` to one of the elements."""
    kinds = types.CPointer(memory.dtype), (memory, types.int64)
    return _emitted(*kinds, lambda builder, data, at: builder.gep(data, [at]))


@intrinsic
def load(_: Any, memory: Any, index: Any) -> Any:
    """Sixteen float32 or int32 elements, as floats."""

    def emit(builder: Any, data: Any, at: Any) -> Any:
        if memory.dtype == types.float32:
            return builder.load(_at(builder, data, at, _FLOATS), align=4)
        return builder.sitofp(builder.load(_at(builder, data, at, _INTS), align=4), _FLOATS)

    if memory.dtype not in (types.float32, types.int32):
        return None
    return _emitted(vector, (memory, types.int64), emit)


@intrinsic
def store(_: Any, memory: Any, index: Any, value: Any) -> Any:
    def emit(builder: Any, data: Any, at: Any, lanes: Any) -> None:
        builder.store(lanes, _at(builder, data, at, _FLOATS), align=4)

    if memory.dtype != types.float32:
        return None
    return _emitted(types.none, (memory, types.int64, vector), emit)


@intrinsic
def prefetch(_: Any, memory: Any, index: Any) -> Any:
    """Ask for an element's cache line. Any index is safe."""

    def emit(builder: Any, data: Any, at: Any) -> None:
        address = _at(builder, data, at, ir.IntType(8))
        _call(builder, "llvm.prefetch.p0", ir.VoidType(), address, _INT(0), _INT(3), _INT(1))

    return _emitted(types.none, (memory, types.int64), emit)


@intrinsic
def splat(_: Any, number: Any) -> Any:
    """A number in every lane."""
    return _emitted(vector, (types.float32,), lambda builder, one: _spread(builder, one, _FLOATS))


@intrinsic
def fma(_: Any, a: Any, b: Any, c: Any) -> Any:
    """a·b + c, fused where the CPU can, so its last bit may differ between CPU types."""
    return _emitted(
        vector,
        (vector, vector, vector),
        lambda builder, *args: _call(builder, "llvm.fmuladd.v16f32", _FLOATS, *args),
    )


@intrinsic
def maximum(_: Any, a: Any, b: Any) -> Any:
    return _emitted(vector, (vector, vector), _larger)


@intrinsic
def total(_: Any, value: Any) -> Any:
    """The sum of the lanes."""
    return _emitted(
        types.float32, (vector,), lambda builder, lanes: _fold(builder, lanes, builder.fadd)
    )


@intrinsic
def largest(_: Any, value: Any) -> Any:
    """The largest lane."""

    def emit(builder: Any, lanes: Any) -> Any:
        return _fold(builder, lanes, lambda a, b: _larger(builder, a, b))

    return _emitted(types.float32, (vector,), emit)


@intrinsic
def where_at_most(_: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    """`then` in the lanes where a ≤ b, and `otherwise` in the rest."""

    def emit(builder: Any, left: Any, right: Any, *choices: Any) -> Any:
        return builder.select(builder.fcmp_ordered("<=", left, right), *choices)

    return _emitted(vector, (vector,) * 4, emit)


@intrinsic
def where_equal(_: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    def emit(builder: Any, left: Any, right: Any, *choices: Any) -> Any:
        return builder.select(builder.fcmp_ordered("==", left, right), *choices)

    return _emitted(vector, (vector,) * 4, emit)


@intrinsic
def lane_numbers(_: Any) -> Any:
    return _emitted(vector, (), lambda builder: _FLOATS([float(lane) for lane in range(LANES)]))


@intrinsic
def gather(_: Any, memory: Any, rows: Any, width: Any, columns: Any) -> Any:
    """Sixteen float32 or int32 elements of a table with under 2³¹ cells, as floats."""

    def emit(builder: Any, data: Any, down: Any, step: Any, across: Any) -> Any:
        cells = builder.mul(builder.fptosi(down, _INTS), _spread(builder, step, _INTS))
        cells = builder.add(cells, builder.fptosi(across, _INTS))
        addresses = builder.gep(
            data, [_INT(0)]
        )  # llvmlite refuses a vector here, and LLVM takes it
        addresses.indices, addresses.type = [cells], ir.VectorType(data.type, LANES)
        kind, name = (_FLOATS, "f32") if memory.dtype == types.float32 else (_INTS, "i32")
        every = ir.VectorType(ir.IntType(1), LANES)([1] * LANES)
        name = f"llvm.masked.gather.v16{name}.v16p0"
        found = _call(builder, name, kind, addresses, _INT(4), every, kind(ir.Undefined))
        return found if kind is _FLOATS else builder.sitofp(found, _FLOATS)

    if memory.dtype not in (types.float32, types.int32):
        return None
    return _emitted(vector, (memory, vector, types.int32, vector), emit)


@intrinsic
def load_bits(_: Any, memory: Any, index: Any, size: Any, lowest: Any, count: Any) -> Any:
    """`count` bits of each of `size` unsigned elements, from the `lowest`. Other lanes are 0."""

    def emit(builder: Any, data: Any, at: Any, lanes: Any, shift: Any, bits: Any) -> Any:
        width = memory.dtype.bitwidth
        kind = ir.VectorType(ir.IntType(width), LANES)
        wanted = builder.icmp_signed("<", _INTS(list(range(LANES))), _spread(builder, lanes, _INTS))
        name, address = f"llvm.masked.load.v16i{width}.p0", _at(builder, data, at, kind)
        found = _call(builder, name, kind, address, _INT(1), wanted, kind([0] * LANES))
        found = builder.zext(found, _INTS) if width < 32 else found
        found = builder.lshr(found, _spread(builder, shift, _INTS))
        mask = builder.sub(builder.shl(_INT(1), bits), _INT(1))
        return builder.sitofp(builder.and_(found, _spread(builder, mask, _INTS)), _FLOATS)

    return _emitted(vector, (memory, types.int64, *[types.int32] * 3), emit)


@intrinsic
def mixed_bits(_: Any, state: Any, step: Any) -> Any:
    """splitmix64's top and bottom 24 bits for the states `step`, 2·`step`, ... after `state`."""

    def emit(builder: Any, first: Any, stride: Any) -> Any:
        longs = ir.VectorType(ir.IntType(64), LANES)
        bits = builder.mul(_spread(builder, stride, longs), longs(list(range(1, LANES + 1))))
        bits = builder.add(bits, _spread(builder, first, longs))
        for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1)):
            bits = builder.xor(bits, builder.lshr(bits, longs([shift] * LANES)))
            bits = builder.mul(bits, longs([factor] * LANES))
        parts = (
            builder.lshr(bits, longs([40] * LANES)),
            builder.and_(bits, longs([2**24 - 1] * LANES)),
        )
        floats = [builder.sitofp(builder.trunc(part, _INTS), _FLOATS) for part in parts]
        return cgutils.pack_array(builder, floats)

    return _emitted(types.UniTuple(vector, 2), (types.uint64, types.uint64), emit)


@intrinsic
def store_whole(_: Any, memory: Any, index: Any, value: Any) -> Any:
    """Store lanes that hold whole numbers as int32."""

    def emit(builder: Any, data: Any, at: Any, lanes: Any) -> None:
        builder.store(builder.fptosi(lanes, _INTS), _at(builder, data, at, _INTS), align=4)

    if memory.dtype != types.int32:
        return None
    return _emitted(types.none, (memory, types.int64, vector), emit)


@intrinsic
def store_multiples(_: Any, memory: Any, index: Any, value: Any, factor: Any) -> Any:
    """As `store_whole`, times a whole number, which floats could not hold exactly."""

    def emit(builder: Any, data: Any, at: Any, lanes: Any, by: Any) -> None:
        products = builder.mul(builder.fptosi(lanes, _INTS), _spread(builder, by, _INTS))
        builder.store(products, _at(builder, data, at, _INTS), align=4)

    return _emitted(types.none, (memory, types.int64, vector, types.int32), emit)


@intrinsic
def opaque(_: Any, number: Any) -> Any:
    """The number, hidden from the compiler, which then neither unrolls nor branches on it."""

    def emit(builder: Any, value: Any) -> Any:
        kind = ir.FunctionType(value.type, [value.type])
        return builder.asm(kind, "", "=r,0", [value], side_effect=False)

    return _emitted(types.int64, (types.int64,), emit)


@intrinsic
def pick_lanes(_: Any, memory: Any, start: Any, stride: Any, chances: Any, extra: Any) -> Any:
    """Draw a lane from each of sixteen vectors of weights, which lie `stride` apart.

    Draw i has lane i of `extra` as one more weight, before the others. The three results hold, for
    each draw: its lane; how far into that lane's weight it fell, or below 0 if it fell in the extra
    one; and the sum of its weights.
    """

    def emit(builder: Any, data: Any, first: Any, step: Any, shares: Any, more: Any) -> Any:
        places = (builder.add(first, builder.mul(step, step.type(i))) for i in range(LANES))
        rows = [builder.load(_at(builder, data, at, _FLOATS), align=4) for at in places]
        for bit in (8, 4, 2, 1):  # transposes them
            low = _INTS([LANES + j - bit if j & bit else j for j in range(LANES)])
            high = _INTS([LANES + j if j & bit else j + bit for j in range(LANES)])
            rows = [
                builder.shuffle_vector(rows[i & ~bit], rows[i | bit], high if i & bit else low)
                for i in range(LANES)
            ]
        tree = [rows]
        while len(tree[0]) > 1:
            tree.insert(0, list(map(builder.fadd, tree[0][::2], tree[0][1::2])))
        wholes = builder.fadd(tree[0][0], more)
        rest, lanes = builder.fsub(builder.fmul(shares, wholes), more), _FLOATS([0.0] * LANES)
        turns: list[Any] = []
        for level in tree[1:]:
            left = level[::2]
            for is_right in turns:
                half = len(left) // 2
                left = [builder.select(is_right, left[half + i], left[i]) for i in range(half)]
            turns.append(builder.fcmp_ordered("<=", left[0], rest))
            further = builder.fadd(lanes, _FLOATS([LANES / len(level)] * LANES))
            lanes = builder.select(turns[-1], further, lanes)
            rest = builder.select(turns[-1], builder.fsub(rest, left[0]), rest)
        return cgutils.pack_array(builder, [lanes, rest, wholes])

    kinds = memory, types.int64, types.int64, vector, vector
    return _emitted(types.UniTuple(vector, 3), kinds, emit)


@intrinsic
def nonzero_bits(_: Any, value: Any) -> Any:
    """A bit for each lane that is not zero."""

    def emit(builder: Any, lanes: Any) -> Any:
        return _bits(builder, builder.fcmp_ordered("!=", lanes, _FLOATS([0.0] * LANES)))

    return _emitted(types.int64, (vector,), emit)


@intrinsic
def at_most_bits(_: Any, a: Any, b: Any) -> Any:
    """A bit for each lane where a ≤ b."""

    def emit(builder: Any, left: Any, right: Any) -> Any:
        return _bits(builder, builder.fcmp_ordered("<=", left, right))

    return _emitted(types.int64, (vector, vector), emit)


@intrinsic
def equal_bits(_: Any, a: Any, b: Any) -> Any:
    def emit(builder: Any, left: Any, right: Any) -> Any:
        return _bits(builder, builder.fcmp_ordered("==", left, right))

    return _emitted(types.int64, (vector, vector), emit)


@intrinsic
def lowest_bit(_: Any, bits: Any) -> Any:
    """The position of the lowest set bit of a number that is not zero."""
    return _emitted(
        types.int64, (types.int64,), lambda builder, value: builder.cttz(value, ir.IntType(1)(1))
    )


@intrinsic
def mantissa(_: Any, value: Any) -> Any:
    """m in value = m·2ᵉ with 1 ≤ m < 2, for positive normal lanes."""

    def emit(builder: Any, lanes: Any) -> Any:
        bits = builder.and_(builder.bitcast(lanes, _INTS), _INTS((1 << _MANTISSA_BITS) - 1))
        return builder.bitcast(builder.or_(bits, _INTS(_EXPONENT_BIAS << _MANTISSA_BITS)), _FLOATS)

    return _emitted(vector, (vector,), emit)


@intrinsic
def exponent(_: Any, value: Any) -> Any:
    """e in value = m·2ᵉ with 1 ≤ m < 2, for positive normal lanes."""

    def emit(builder: Any, lanes: Any) -> Any:
        bits = builder.lshr(builder.bitcast(lanes, _INTS), _INTS(_MANTISSA_BITS))
        return builder.sitofp(builder.sub(bits, _INTS(_EXPONENT_BIAS)), _FLOATS)

    return _emitted(vector, (vector,), emit)


@intrinsic
def power_of_two(_: Any, value: Any) -> Any:
    """2ᵉ for whole e from −126 to 127."""

    def emit(builder: Any, lanes: Any) -> Any:
        bits = builder.add(builder.fptosi(lanes, _INTS), _INTS(_EXPONENT_BIAS))
        return builder.bitcast(builder.shl(bits, _INTS(_MANTISSA_BITS)), _FLOATS)

    return _emitted(vector, (vector,), emit)


def padded(size: int) -> int:
    """`size` rounded up to whole vectors."""
    return -(-size // LANES) * LANES


@register_jitable
def aligned_empty(size: int, dtype: Any) -> np.ndarray:
    """Four-byte elements that start on a cache line, so that no vector straddles two."""
    room = np.empty(size + LANES, dtype)
    skip = -np.int64(room.ctypes.data) % 64 // 4
    return room[skip : skip + size]


@register_jitable
def aligned_zeros(size: int, dtype: Any) -> np.ndarray:
    zeros = aligned_empty(size, dtype)
    zeros.fill(0)
    return zeros
