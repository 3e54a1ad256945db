"""Tiles: small arrays of vectors or pointers that stay in registers.

A tile is indexed like a list. It needs no memory if all loops over it are unrolled, so their bounds
must be constants. It is allocated on the stack, so it cannot be returned.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from itemtune_trainer.simd.target import LANES, REGISTER_COUNT
from itemtune_trainer.simd.vector import FLOAT_VECTOR, emit_shuffle

type Tile = Any
"""The annotation of a tile, which exists in compiled code only."""


@intrinsic
def create_tile(_: Any, initial: Any) -> Any:
    """Return a tile with `initial` for each register. Elements that are not used cost nothing."""

    def emit_ir(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        element_type = values[0].type
        array = cgutils.alloca_once(builder, ir.ArrayType(element_type, REGISTER_COUNT))
        tile = builder.bitcast(array, element_type.as_pointer())
        for index in range(REGISTER_COUNT):
            builder.store(values[0], cgutils.gep(builder, tile, index))
        return tile

    return types.CPointer(initial)(initial), emit_ir


@intrinsic
def sum_tile_vectors(_: Any, tile: Any, start: Any) -> Any:
    """Return a vector whose lane `i` is the horizontal sum of `tile[start + i]`.

    Each round reduces two vectors to one, so a sum costs three instructions at any width.
    """

    def emit_ir(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        first = builder.gep(values[0], [values[1]])
        vectors = [builder.load(cgutils.gep(builder, first, lane)) for lane in range(LANES)]
        distance = 1  # adjacent vectors first, so that the unused ones of a tile drop out early
        while len(vectors) > 1:
            own_lanes = [lane + LANES if lane & distance else lane for lane in range(LANES)]
            opposite_lanes = [lane ^ distance for lane in own_lanes]
            vectors = [
                builder.fadd(
                    emit_shuffle(builder, left, right, own_lanes),
                    emit_shuffle(builder, left, right, opposite_lanes),
                )
                for left, right in zip(vectors[::2], vectors[1::2], strict=True)
            ]
            distance *= 2
        return vectors[0]

    return FLOAT_VECTOR(tile, types.intp), emit_ir
