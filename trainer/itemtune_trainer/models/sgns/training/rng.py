"""A counter-based random number generator (wyrand), with random access in four instructions."""

import hashlib
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from itemtune_trainer.simd.compiler import jit_inline

_INCREMENT = np.uint64(0xA0761D6478BD642F)
_XOR_MASK = np.uint64(0xE7037ED1A0B428DB)


def derive_key(*names: int | str) -> np.uint64:
    """Return the key of the random stream that `names` identify, equal in all processes."""
    digest = hashlib.blake2b(" ".join(map(str, names)).encode(), digest_size=8).digest()
    return np.uint64(int.from_bytes(digest))


@intrinsic
def multiply_wide(_: Any, left: Any, right: Any) -> Any:
    """Return the high and the low 64 bits of `left * right`.

    For random bits times n, the high half is uniform below n, and the low half is nearly
    independent of it.
    """
    halves = types.UniTuple(types.uint64, 2)

    def emit_ir(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        wide, narrow = ir.IntType(128), ir.IntType(64)
        product = builder.mul(*(builder.zext(value, wide) for value in values))
        parts = builder.lshr(product, wide(64)), product
        return context.make_tuple(builder, halves, [builder.trunc(part, narrow) for part in parts])

    return halves(types.uint64, types.uint64), emit_ir


@jit_inline
def generate_random_bits(key: np.uint64, counter: int) -> Any:
    """Return the 64 bits at index `counter` of the random stream `key`."""
    state = key + np.uint64(counter) * _INCREMENT
    high, low = multiply_wide(state, state ^ _XOR_MASK)
    return high ^ low


@intrinsic
def select_branchless(_: Any, condition: Any, if_true: Any, if_false: Any) -> Any:
    """Return `if_true if condition else if_false` without a branch, for a random `condition`."""

    def emit_ir(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        choice = builder.select(*values)
        choice.set_metadata("unpredictable", builder.module.add_metadata([]))
        return choice

    return if_true(types.boolean, if_true, if_true), emit_ir
