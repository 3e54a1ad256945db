"""Loading and storing vectors.

An index is an integer, or a tuple with an integer for each axis. The last axis must be contiguous.
A pointer acts as a flat array. There are no bounds checks: the caller must pad the array for a
whole vector.
"""

import math
import mmap
from contextlib import suppress
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import NDArray

from itemtune_trainer.simd.vector import INT32, VectorType, call_llvm, emit_as_vector

type Pointer = Any
"""The annotation of a result of `get_pointer`."""

CACHE_LINE_FLOATS = 16

_HUGE_PAGE_BYTES = 2 << 20


def allocate_aligned_zeros(*shape: int) -> NDArray[np.float32]:
    """Return zeros of `shape`, aligned to a cache line and followed by a vector of padding.

    The memory is on huge pages if the operating system allows it.
    """
    size = math.prod(shape)
    pages = mmap.mmap(-1, 4 * size + 2 * _HUGE_PAGE_BYTES, access=mmap.ACCESS_COPY)
    with suppress(AttributeError, OSError):
        pages.madvise(mmap.MADV_HUGEPAGE)
    floats = np.frombuffer(pages, np.float32)
    start = -floats.ctypes.data % _HUGE_PAGE_BYTES // 4
    return floats[start : start + size].reshape(shape)


def _emit_address(context: Any, builder: Any, value_types: Any, values: Any) -> Any:
    """Emit the address of `array[index]`. These two are the first of `value_types` and `values`."""
    if isinstance(value_types[0], types.CPointer):
        return builder.gep(values[0], [values[1]])
    array = context.make_array(value_types[0])(context, builder, values[0])
    if isinstance(value_types[1], types.BaseTuple):
        axes = zip(cgutils.unpack_tuple(builder, values[1]), value_types[1], strict=True)
    else:
        axes = zip(values[1:2], value_types[1:2], strict=True)
    index = [context.cast(builder, value, value_type, types.intp) for value, value_type in axes]
    return cgutils.get_item_pointer(context, builder, value_types[0], array, index)


@intrinsic
def load_vector(_: Any, array: Any, index: Any) -> Any:
    """Return the vector that starts at `array[index]`."""

    def emit_ir(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pointer = _emit_address(context, builder, signature.args, values)
        vector = context.get_value_type(signature.return_type)
        return builder.load(builder.bitcast(pointer, vector.as_pointer()), align=4, typ=vector)

    return VectorType(array.dtype)(array, index), emit_ir


@intrinsic
def store_vector(_: Any, array: Any, index: Any, value: Any) -> Any:
    """Write `value`, a vector or a scalar to broadcast, starting at `array[index]`."""
    if isinstance(array, types.Array) and not array.mutable:
        return None

    def emit_ir(context: Any, builder: Any, signature: Any, values: Any) -> None:
        vector = emit_as_vector(context, builder, values[2], value, VectorType(array.dtype))
        pointer = _emit_address(context, builder, signature.args, values)
        builder.store(vector, builder.bitcast(pointer, vector.type.as_pointer()), align=4)

    return types.none(array, index, value), emit_ir


@intrinsic
def prefetch_cache_line(_: Any, array: Any, index: Any) -> Any:
    """Prefetch the cache line of `array[index]`. An index out of range is safe."""

    def emit_ir(context: Any, builder: Any, signature: Any, values: Any) -> None:
        pointer = _emit_address(context, builder, signature.args, values)
        byte_pointer = builder.bitcast(pointer, cgutils.voidptr_t)
        read_access, max_locality, data_cache = INT32(0), INT32(3), INT32(1)
        call_llvm(
            builder,
            "llvm.prefetch.p0",
            ir.VoidType(),
            byte_pointer,
            read_access,
            max_locality,
            data_cache,
        )

    return types.none(array, index), emit_ir


@intrinsic
def assume_true(_: Any, condition: Any) -> Any:
    """Let the compiler assume `condition`. A known shape makes address offsets constant."""

    def emit_ir(context: Any, builder: Any, signature: Any, values: Any) -> None:
        call_llvm(builder, "llvm.assume", ir.VoidType(), *values)

    return types.none(types.boolean), emit_ir


@intrinsic
def make_opaque(_: Any, value: Any) -> Any:
    """Return the integer `value` through an optimization barrier.

    On a loop counter, it prevents unrolling, which adds branches and spills to a short loop.
    """

    def emit_ir(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _emit_opaque(builder, values[0])

    return types.intp(types.intp), emit_ir


@intrinsic
def get_pointer(_: Any, array: Any, index: Any) -> Any:
    """Return the address of `array[index]`. It takes one register, and is never recomputed."""

    def emit_ir(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _emit_opaque(builder, _emit_address(context, builder, signature.args, values))

    return types.CPointer(array.dtype)(array, index), emit_ir


def _emit_opaque(builder: Any, value: Any) -> Any:
    """Emit an empty instruction that returns `value`."""
    function_type = ir.FunctionType(value.type, [value.type])
    return builder.asm(function_type, "", "=r,0", [value], side_effect=False)


@intrinsic
def finish_computing(_: Any, first: Any, second: Any) -> Any:
    """Make the compiler finish two vectors before any later load. It emits no code.

    Otherwise it hoists the loads of many rows, or delays their uses, and spills registers.
    """

    def emit_ir(context: Any, builder: Any, signature: Any, values: Any) -> None:
        use_type = ir.FunctionType(ir.VoidType(), [], var_arg=True)
        for value in values:
            builder.call(
                cgutils.get_or_insert_function(builder.module, use_type, "llvm.fake.use"), [value]
            )
        builder.asm(ir.FunctionType(ir.VoidType(), []), "", "~{memory}", [], side_effect=True)

    return types.none(first, second), emit_ir
