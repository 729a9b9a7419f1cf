"""How the operations of `rows` compile: to LLVM vectors, for processors and GPUs alike."""

import operator
from collections.abc import Callable
from functools import reduce
from typing import Any, TypeVar

import numpy as np
from llvmlite import ir
from numba import from_dtype, types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable
from numba.np.arrayobj import populate_array

Function = TypeVar("Function", bound=Callable[..., Any])

VECTOR = 8  # three vectors of 8 run far faster than one of 24
CACHE_LINE = 64
_DOUBLE, _INT32, _INT64 = ir.DoubleType(), ir.IntType(32), ir.IntType(64)
add = ir.IRBuilder.fadd


class RowType(types.Type):
    def __init__(self, bins: int, lanes: int) -> None:
        self.bins, self.lanes = bins, lanes
        self.width = lanes if lanes > 1 else min(bins, VECTOR)
        self.count = bins * lanes // self.width
        self.vector = ir.VectorType(_DOUBLE, self.width)
        super().__init__(f"Row({bins}, {lanes})")

    @property
    def reduced(self) -> types.Type:
        return RowType(1, self.lanes) if self.lanes > 1 else types.float64

    def __reduce__(self) -> tuple:
        return RowType, (self.bins, self.lanes)


@register_model(RowType)
class _RowModel(models.PrimitiveModel):
    def __init__(self, manager: Any, row: RowType) -> None:
        super().__init__(manager, row, ir.ArrayType(row.vector, row.count))


def get_row_type(rows: types.Array, *_: types.Type) -> RowType:
    return RowType(*rows.dtype.typeof("cells").shape)


def find_widest(*kinds: types.Type) -> RowType | None:
    return max((kind for kind in kinds if isinstance(kind, RowType)), key=lambda row: row.bins, default=None)


def primitive(result: Callable[..., Any], emit: Callable[..., Any]) -> Callable[[Function], Function]:
    """Compile calls of the decorated function with `emit`. `result` maps argument types to its type."""

    def register(function: Function) -> Function:
        type_callable(function)(lambda context: result)
        lower_builtin(function, types.VarArg(types.Any))(emit)
        return function

    return register


def _splat(builder: ir.IRBuilder, value: ir.Value, width: int) -> ir.Value:
    single = builder.insert_element(ir.VectorType(value.type, width)(ir.Undefined), value, _INT32(0))
    return builder.shuffle_vector(single, single, ir.VectorType(_INT32, width)(None))


def _split_vectors(
    context: Any, builder: ir.IRBuilder, value: ir.Value, kind: types.Type, row: RowType
) -> list:
    """The vectors of `value`, broadcast to the shape of `row`."""
    if isinstance(kind, RowType):
        return [builder.extract_value(value, part % kind.count) for part in range(row.count)]
    return [_splat(builder, context.cast(builder, value, kind, types.float64), row.width)] * row.count


def _broadcast_operands(context: Any, builder: ir.IRBuilder, signature: Any, values: list) -> list[list]:
    row = find_widest(*signature.args)
    assert row is not None
    return [_split_vectors(context, builder, *pair, row) for pair in zip(values, signature.args, strict=True)]


def map_cells(emit: Callable[..., ir.Value]) -> Callable[..., ir.Value]:
    def lower(context: Any, builder: ir.IRBuilder, signature: Any, values: list) -> ir.Value:
        parts = zip(*_broadcast_operands(context, builder, signature, values), strict=True)
        return cgutils.pack_array(builder, [emit(builder, *vectors) for vectors in parts])

    return lower


def _declare_intrinsic(name: str) -> Callable[..., ir.Value]:
    def emit(builder: ir.IRBuilder, *vectors: ir.Value) -> ir.Value:
        kind = vectors[0].type
        declared = ir.FunctionType(kind, [kind] * len(vectors))
        function = cgutils.get_or_insert_function(builder.module, declared, f"llvm.{name}.v{kind.count}f64")
        return builder.call(function, vectors)

    return emit


def _fill_like(like: ir.Value, value: float) -> ir.Constant:
    return like.type([value] * like.type.count)


def emit_maximum(builder: ir.IRBuilder, first: ir.Value, second: ir.Value) -> ir.Value:
    if _is_gpu(builder):
        return builder.select(builder.fcmp_ordered(">", second, first), second, first)
    result = _declare_intrinsic("maxnum")(builder, first, second)
    # One instruction instead of four. A NaN has been reported before it gets here.
    result.fastmath.add("nnan")
    result.fastmath.add("nsz")
    return result


def emit_minimum(builder: ir.IRBuilder, first: ir.Value, second: ir.Value) -> ir.Value:
    return builder.select(builder.fcmp_ordered("<", first, second), first, second)


def emit_greater(builder: ir.IRBuilder, first: ir.Value, second: ir.Value) -> ir.Value:
    return builder.select(
        builder.fcmp_ordered(">", first, second), _fill_like(first, 1.0), _fill_like(first, 0.0)
    )


def _emit_abs(builder: ir.IRBuilder, value: ir.Value) -> ir.Value:
    bits = builder.bitcast(value, ir.VectorType(_INT64, value.type.count))
    return builder.bitcast(builder.and_(bits, _fill_like(bits, 2**63 - 1)), value.type)


def emit_fma(builder: ir.IRBuilder, *vectors: ir.Value) -> ir.Value:
    return _declare_intrinsic("fma" if _is_gpu(builder) else "fmuladd")(builder, *vectors)


for _name in ("add", "sub", "mul", "truediv"):
    _operator = getattr(operator, _name)
    _lowering = map_cells(getattr(ir.IRBuilder, "f" + _name.removeprefix("true")))
    type_callable(_operator)(lambda context: lambda left, right: find_widest(left, right))
    for _pair in [(RowType, RowType), (RowType, types.Number), (types.Number, RowType)]:
        lower_builtin(_operator, *_pair)(_lowering)
type_callable(abs)(lambda context: lambda row: find_widest(row))
lower_builtin(abs, RowType)(map_cells(_emit_abs))


def emit_power(builder: ir.IRBuilder, exponent: ir.Value) -> ir.Value:
    # Adding 2^52 leaves the whole number in the low bits, from where it is shifted into the exponent field.
    biased = builder.fadd(
        emit_maximum(builder, exponent, _fill_like(exponent, -1023.0)), _fill_like(exponent, 2.0**52 + 1023)
    )
    bits = builder.bitcast(biased, ir.VectorType(_INT64, exponent.type.count))
    return builder.bitcast(builder.shl(bits, _fill_like(bits, 52)), exponent.type)


def emit_exponent(builder: ir.IRBuilder, value: ir.Value) -> ir.Value:
    bits = builder.bitcast(value, ir.VectorType(_INT64, value.type.count))
    field = builder.or_(
        builder.lshr(bits, _fill_like(bits, 52)), builder.bitcast(_fill_like(value, 2.0**52), bits.type)
    )
    return builder.fsub(builder.bitcast(field, value.type), _fill_like(value, 2.0**52 + 1023))


def _split_halves(builder: ir.IRBuilder, vector: ir.Value) -> list[ir.Value]:
    half = vector.type.count // 2
    picks = [ir.VectorType(_INT32, half)(list(range(start, start + half))) for start in (0, half)]
    return [builder.shuffle_vector(vector, vector, pick) for pick in picks]


def _fold_bins(builder: ir.IRBuilder, row: RowType, vectors: list, join: Callable[..., ir.Value]) -> ir.Value:
    """Join the bins: whole vectors in turn, then one half with the other until one bin is left."""
    if row.lanes == 1:
        vector = reduce(lambda so_far, part: join(builder, so_far, part), vectors)
        while vector.type.count > 1:
            vector = join(builder, *_split_halves(builder, vector))
        return builder.extract_element(vector, _INT32(0))
    while len(vectors) > 1:
        half = 1 << (len(vectors) - 1).bit_length() - 1
        joined = [join(builder, *pair) for pair in zip(vectors, vectors[half:], strict=False)]
        vectors = joined + vectors[len(joined) : half]
    return cgutils.pack_array(builder, vectors)


def reduce_bins(join: Callable[..., ir.Value]) -> Callable[..., ir.Value]:
    def lower(context: Any, builder: ir.IRBuilder, signature: Any, values: list) -> ir.Value:
        return _fold_bins(
            builder, signature.args[0], _broadcast_operands(context, builder, signature, values)[0], join
        )

    return lower


def emit_dot(context: Any, builder: ir.IRBuilder, signature: Any, values: list) -> ir.Value:
    row = signature.args[0]
    pairs = list(zip(*_broadcast_operands(context, builder, signature, values), strict=True))
    if row.lanes == 1:
        terms = [
            reduce(lambda so_far, pair: emit_fma(builder, *pair, so_far), pairs[1:], builder.fmul(*pairs[0]))
        ]
    else:
        terms = [builder.fmul(*pair) for pair in pairs]
    return _fold_bins(builder, row, terms, add)


def emit_lanes_below(context: Any, builder: ir.IRBuilder, signature: Any, values: list) -> ir.Value:
    row = find_widest(*signature.args)
    if row is None:
        return builder.zext(builder.fcmp_ordered("<", *values), _INT64)
    pairs = zip(*_broadcast_operands(context, builder, signature, values), strict=True)
    below = reduce(builder.and_, [builder.fcmp_ordered("<", *pair) for pair in pairs])
    bits = builder.zext(builder.bitcast(below, ir.IntType(row.width)), _INT64)
    if row.lanes > 1:
        return bits
    return builder.zext(builder.icmp_unsigned("==", bits, _INT64(2**row.width - 1)), _INT64)


def _get_addresses(context: Any, builder: ir.IRBuilder, signature: Any, values: list) -> list[ir.Value]:
    """A pointer to each vector of the row that the first two arguments name."""
    kind, row = signature.args[0], get_row_type(signature.args[0])
    rows = context.make_array(kind)(context, builder, values[0])
    stride = _INT64(kind.dtype.size) if kind.layout == "C" else builder.extract_value(rows.strides, 0)
    offset = builder.mul(context.cast(builder, values[1], signature.args[1], types.intp), stride)
    first = builder.gep(builder.bitcast(rows.data, cgutils.voidptr_t), [offset], inbounds=True)
    first = builder.bitcast(first, row.vector.as_pointer())
    return [builder.gep(first, [_INT32(part)], inbounds=True) for part in range(row.count)]


def _get_alignment(signature: Any) -> int:
    return min(signature.args[0].dtype.size, 16)


def _get_strip_address(context: Any, builder: ir.IRBuilder, signature: Any, values: list) -> ir.Value:
    data = context.make_array(signature.args[0])(context, builder, values[0]).data
    start = context.cast(builder, values[1], signature.args[1], types.intp)
    return builder.bitcast(builder.gep(data, [start]), ir.VectorType(_DOUBLE, VECTOR).as_pointer())


def emit_load_strip(context: Any, builder: ir.IRBuilder, signature: Any, values: list) -> ir.Value:
    return cgutils.pack_array(
        builder, [builder.load(_get_strip_address(context, builder, signature, values), align=8)]
    )


def emit_store_strip(context: Any, builder: ir.IRBuilder, signature: Any, values: list) -> ir.Value:
    builder.store(
        builder.extract_value(values[2], 0), _get_strip_address(context, builder, signature, values), align=8
    )
    return context.get_dummy_value()


def emit_bin_count(context: Any, builder: ir.IRBuilder, signature: Any, values: list) -> ir.Value:
    return _INT64(get_row_type(*signature.args).bins)


def emit_load(context: Any, builder: ir.IRBuilder, signature: Any, values: list) -> ir.Value:
    addresses = _get_addresses(context, builder, signature, values)
    return cgutils.pack_array(
        builder, [builder.load(address, align=_get_alignment(signature)) for address in addresses]
    )


def emit_store(context: Any, builder: ir.IRBuilder, signature: Any, values: list) -> ir.Value:
    vectors = _split_vectors(context, builder, values[2], signature.args[2], get_row_type(signature.args[0]))
    for address, vector in zip(_get_addresses(context, builder, signature, values), vectors, strict=True):
        builder.store(vector, address, align=_get_alignment(signature))
    return context.get_dummy_value()


def _is_gpu(builder: ir.IRBuilder) -> bool:
    return "nvptx" in builder.module.triple


def emit_prefetch(context: Any, builder: ir.IRBuilder, signature: Any, values: list) -> ir.Value:
    if not _is_gpu(builder):  # a GPU hides the wait behind other threads instead
        declared = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, _INT32, _INT32, _INT32])
        hint = cgutils.get_or_insert_function(builder.module, declared, "llvm.prefetch.p0")
        first = builder.bitcast(_get_addresses(context, builder, signature, values)[0], cgutils.voidptr_t)
        # The processor follows the rest of a long row by itself.
        for offset in range(0, min(signature.args[0].dtype.size, 4 * CACHE_LINE), CACHE_LINE):
            builder.call(hint, [builder.gep(first, [_INT32(offset)]), _INT32(0), _INT32(3), _INT32(1)])
    return context.get_dummy_value()


def emit_zero(context: Any, builder: ir.IRBuilder, signature: Any, values: list) -> ir.Value:
    return context.get_value_type(signature.return_type)(None)


def emit_opaque_increment(context: Any, builder: ir.IRBuilder, signature: Any, values: list) -> ir.Value:
    index = builder.add(context.cast(builder, values[0], signature.args[0], types.uint64), _INT64(1))
    if _is_gpu(builder):
        return index
    return builder.asm(ir.FunctionType(_INT64, [_INT64]), "", "=r,0", [index], side_effect=False)


def get_strip_dtype(row_bytes: int) -> np.dtype:
    return np.dtype([("cells", np.float64, (min(row_bytes // 8, VECTOR), 1))])


def emit_strip(context: Any, builder: ir.IRBuilder, signature: Any, values: list) -> ir.Value:
    kind, size = signature.return_type, _INT64(signature.return_type.dtype.size)
    rows = context.make_array(signature.args[0])(context, builder, values[0])
    view = context.make_array(kind)(context, builder)
    data = builder.gep(builder.bitcast(rows.data, cgutils.voidptr_t), [builder.mul(values[1], size)])
    populate_array(view, builder.bitcast(data, view.data.type), rows.shape, rows.strides, size, meminfo=None)
    return view._getvalue()


def emit_strip_count(context: Any, builder: ir.IRBuilder, signature: Any, values: list) -> ir.Value:
    size = signature.args[0].dtype.size
    return _INT64(size // get_strip_dtype(size).itemsize)


def emit_lane_count(context: Any, builder: ir.IRBuilder, signature: Any, values: list) -> ir.Value:
    return _INT64(get_row_type(*signature.args).lanes)


def get_strip_type(rows: types.Array, column: types.Type) -> types.Array:
    return types.Array(from_dtype(get_strip_dtype(rows.dtype.size)), 1, "A")
