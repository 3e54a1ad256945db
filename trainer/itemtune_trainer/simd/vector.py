"""The vector type and its arithmetic, for use inside compiled functions.

Vectors of float32 support `+ - * /` and `abs`, and vectors of 32-bit integers support `+ - *`. A
comparison returns a mask, and masks support `& |`. A scalar operand is broadcast to all lanes.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from itemtune_trainer.simd.compiler import jit_inline
from itemtune_trainer.simd.target import LANES

type Vector = Any
"""The annotation of a vector, which exists in compiled code only."""

INT32 = ir.IntType(32)


class VectorType(types.Type):  # type: ignore[misc]
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"Vector({dtype})")


@register_model(VectorType)
class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, vector: VectorType) -> None:
        lane = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(lane, LANES))


FLOAT_VECTOR = VectorType(types.float32)
MASK_VECTOR = VectorType(types.boolean)


def emit_shuffle(builder: Any, first: Any, second: Any, lanes: list[int]) -> Any:
    """Emit a vector of `lanes`, which index the concatenation of `first` and `second`."""
    return builder.shuffle_vector(first, second, ir.VectorType(INT32, len(lanes))(lanes))


def call_llvm(builder: Any, name: str, result_type: Any, *arguments: Any) -> Any:
    """Emit a call of the LLVM intrinsic `name`, which returns `result_type`."""
    function_type = ir.FunctionType(result_type, [argument.type for argument in arguments])
    return builder.call(
        cgutils.get_or_insert_function(builder.module, function_type, name), arguments
    )


def emit_as_vector(
    context: Any, builder: Any, value: Any, value_type: Any, vector: VectorType
) -> Any:
    """Emit `value`, of `value_type`, as the type `vector`. A scalar is broadcast."""
    if isinstance(value_type, VectorType):
        return value
    lane = context.cast(builder, value, value_type, vector.dtype)
    empty = context.get_value_type(vector)(ir.Undefined)
    return emit_shuffle(builder, builder.insert_element(empty, lane, INT32(0)), empty, [0] * LANES)


def _find_vector_type(*value_types: Any) -> VectorType | None:
    """Return the only vector type of `value_types` if all others are scalars, else None."""
    vectors = {value_type for value_type in value_types if not isinstance(value_type, types.Number)}
    vector = vectors.pop() if len(vectors) == 1 else None
    return vector if isinstance(vector, VectorType) else None


def _emit_operands(context: Any, builder: Any, value_types: Any, values: Any) -> list[Any]:
    vector = _find_vector_type(*value_types)
    assert vector is not None
    return [
        emit_as_vector(context, builder, *pair, vector)
        for pair in zip(values, value_types, strict=True)
    ]


def _register_operator(
    function: Any, emit_ir: Callable[..., Any], result_type: VectorType | None = None
) -> None:
    """Register the binary operator `function` as `emit_ir(builder, dtype, left, right)`."""

    @type_callable(function)
    def infer_type(_: Any) -> Any:
        def get_result_type(left: Any, right: Any) -> VectorType | None:
            vector_type = _find_vector_type(left, right)
            return None if vector_type is None else result_type or vector_type

        return get_result_type

    @lower_builtin(function, VectorType, VectorType)
    @lower_builtin(function, VectorType, types.Number)
    @lower_builtin(function, types.Number, VectorType)
    def lower_operator(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        dtype = next(
            value_type.dtype for value_type in signature.args if isinstance(value_type, VectorType)
        )
        return emit_ir(builder, dtype, *_emit_operands(context, builder, signature.args, values))


def _build_arithmetic_emitter(instruction: str) -> Callable[..., Any]:
    def emit_ir(builder: Any, dtype: Any, left: Any, right: Any) -> Any:
        prefix = "f" if dtype == types.float32 else ""
        return getattr(builder, prefix + instruction)(left, right)

    return emit_ir


def _build_comparison_emitter(symbol: str) -> Callable[..., Any]:
    def emit_ir(builder: Any, dtype: Any, left: Any, right: Any) -> Any:
        if dtype == types.float32:  # as in Python, only != holds for a NaN
            compare = builder.fcmp_unordered if symbol == "!=" else builder.fcmp_ordered
        else:
            compare = builder.icmp_signed if dtype.signed else builder.icmp_unsigned
        return compare(symbol, left, right)

    return emit_ir


for _operator, _inplace_operator, _instruction in [
    (operator.add, operator.iadd, "add"),
    (operator.sub, operator.isub, "sub"),
    (operator.mul, operator.imul, "mul"),
    (operator.truediv, operator.itruediv, "div"),
    (operator.and_, operator.iand, "and_"),
    (operator.or_, operator.ior, "or_"),
]:
    _register_operator(_operator, _build_arithmetic_emitter(_instruction))
    _register_operator(_inplace_operator, _build_arithmetic_emitter(_instruction))
for _name, _symbol in {
    "lt": "<",
    "le": "<=",
    "gt": ">",
    "ge": ">=",
    "eq": "==",
    "ne": "!=",
}.items():
    _register_operator(getattr(operator, _name), _build_comparison_emitter(_symbol), MASK_VECTOR)


@type_callable(abs)
def _infer_abs(_: Any) -> Any:
    return lambda vector: FLOAT_VECTOR if vector == FLOAT_VECTOR else None


@lower_builtin(abs, VectorType)
def _lower_abs(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return call_llvm(builder, f"llvm.fabs.v{LANES}f32", values[0].type, *values)


@intrinsic
def broadcast_scalar(_: Any, value: Any) -> Any:
    """Return `value` in every lane: as a float32 if it is a float, else as an int32."""
    vector = FLOAT_VECTOR if isinstance(value, types.Float) else VectorType(types.int32)

    def emit_ir(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return emit_as_vector(context, builder, values[0], value, vector)

    return vector(value), emit_ir


@jit_inline
def create_empty_sum() -> Vector:
    """Return −0 in every lane. Unlike +0 it changes no float, so the first addition is omitted."""
    return broadcast_scalar(-0.0)


@intrinsic
def get_lane_indices(_: Any) -> Any:
    """Return the int32 vector 0, 1, ..., `LANES` - 1."""
    return VectorType(types.int32)(), lambda *_: ir.VectorType(INT32, LANES)(list(range(LANES)))


@intrinsic
def fma(_: Any, left: Any, right: Any, addend: Any) -> Any:
    """Return `left * right + addend`, as a fused multiply-add if the CPU has one."""
    if _find_vector_type(left, right, addend) != FLOAT_VECTOR:
        return None

    def emit_ir(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        operands = _emit_operands(context, builder, signature.args, values)
        return call_llvm(builder, f"llvm.fmuladd.v{LANES}f32", operands[0].type, *operands)

    return FLOAT_VECTOR(left, right, addend), emit_ir


@intrinsic
def select_lanes(_: Any, mask: Any, if_true: Any, if_false: Any) -> Any:
    """Return `if_true` in the lanes where `mask` is true, and `if_false` in the others."""
    vector = _find_vector_type(if_true, if_false)
    if mask != MASK_VECTOR or vector is None:
        return None

    def emit_ir(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        operands = _emit_operands(context, builder, signature.args[1:], values[1:])
        return builder.select(values[0], *operands)

    return vector(mask, if_true, if_false), emit_ir


@intrinsic
def to_bitmask(_: Any, mask: Any) -> Any:
    """Return `mask` as an integer, with lane 0 in its lowest bit."""

    def emit_ir(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.zext(builder.bitcast(values[0], ir.IntType(LANES)), ir.IntType(64))

    return types.int64(MASK_VECTOR), emit_ir


@intrinsic
def count_true_lanes(_: Any, mask: Any) -> Any:
    """Return the number of lanes in which `mask` is true."""

    def emit_ir(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.zext(
            builder.ctpop(builder.bitcast(values[0], ir.IntType(LANES))), ir.IntType(64)
        )

    return types.int64(MASK_VECTOR), emit_ir


@jit_inline
def select_maximum(left: Vector, right: Vector) -> Vector:
    """Return the maximum in each lane, or `right` where either operand is NaN."""
    return select_lanes(left > right, left, right)


@intrinsic
def sum_lanes(_: Any, vector: Any) -> Any:
    """Return, in each lane, the horizontal sum of `vector`."""

    def emit_ir(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        sums, distance = values[0], LANES
        while distance := distance // 2:
            opposite_lanes = [lane ^ distance for lane in range(LANES)]
            sums = builder.fadd(sums, emit_shuffle(builder, sums, sums, opposite_lanes))
        return sums

    return FLOAT_VECTOR(FLOAT_VECTOR), emit_ir
