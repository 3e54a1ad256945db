import numpy as np

from itemtune_trainer.simd.compiler import jit_kernel
from itemtune_trainer.simd.memory import (
    allocate_aligned_zeros,
    get_pointer,
    load_vector,
    make_opaque,
    store_vector,
)
from itemtune_trainer.simd.target import LANES
from itemtune_trainer.simd.tiles import create_tile, sum_tile_vectors
from itemtune_trainer.simd.vector import (
    count_true_lanes,
    create_empty_sum,
    fma,
    get_lane_indices,
    select_lanes,
    select_maximum,
    sum_lanes,
    to_bitmask,
)


@jit_kernel
def apply_operations(matrix, results):
    a, b = load_vector(matrix, (0, 1)), load_vector(matrix, (1, 1))
    store_vector(results, (0, 0), fma(a, 2, b) - abs(a) / 4.0 * b)
    store_vector(results, (1, 0), select_lanes((get_lane_indices() >= 3) & (a < b), a, 9))
    store_vector(results, (2, 0), select_maximum(a, b))
    store_vector(get_pointer(results, (3, 0)), 0, load_vector(get_pointer(matrix, (2, 0)), 1))
    tile = create_tile(create_empty_sum())
    tile[1], tile[LANES] = a, b
    store_vector(results, (4, 0), sum_tile_vectors(tile, 1))
    store_vector(results, (make_opaque(5), 0), sum_lanes(a))
    return count_true_lanes(a > 0), to_bitmask(a > 0)


def test_vector_operations_match_numpy():
    matrix = np.random.default_rng(0).integers(-9, 9, (3, LANES + 1)).astype(np.float32)
    results = np.empty((6, LANES), np.float32)
    a, b, c = matrix[:, 1:]

    assert apply_operations(matrix, results) == (sum(a > 0), (a > 0) @ 2 ** np.arange(LANES))
    expected = [
        a * 2 + b - abs(a) / 4 * b,
        np.where((np.arange(LANES) >= 3) & (a < b), a, 9),
        np.maximum(a, b),
        c,
        [a.sum(), *[0] * (LANES - 2), b.sum()],
        [a.sum()] * LANES,
    ]
    np.testing.assert_array_equal(results, expected)


def test_aligned_zeros_start_on_a_cache_line():
    zeros = allocate_aligned_zeros(3, 5)
    assert (zeros.shape, zeros.any(), zeros.ctypes.data % 64) == ((3, 5), False, 0)
