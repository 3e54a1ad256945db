"""Ranking by counting: a target's rank is 1 plus the number of items with at least its score."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from itemtune_trainer.ranking.kernels.block_scan import ItemBlock, QueryState
from itemtune_trainer.ranking.kernels.matmul import (
    QUERY_GROUP_SIZE,
    find_lane_maxima,
    multiply_group,
)
from itemtune_trainer.ranking.matrices import Matrix
from itemtune_trainer.simd.compiler import jit_inline, jit_kernel
from itemtune_trainer.simd.memory import load_vector
from itemtune_trainer.simd.target import LANES
from itemtune_trainer.simd.vector import Vector, count_true_lanes, to_bitmask


class TargetState(NamedTuple):
    offsets: NDArray[np.intp]
    """Query `q` has the targets from `offsets[q]` up to `offsets[q + 1]`."""
    rows: NDArray[np.int32]
    scores: Matrix
    """For each weight and target, its score. It is set to infinity once the target is a miss."""
    outranking_counts: NDArray[np.int32]
    """For each weight and target, the number of items so far that score at least as high.

    It starts at minus the number of excluded items that do, so the scan needs no filter.
    """
    max_rank: int


@jit_kernel
def count_outranking_items(
    queries: QueryState, active_queries: NDArray[np.intp], block: ItemBlock, targets: TargetState
) -> None:
    """Add the items of `block` to the counts of the targets of `active_queries`."""
    for start in range(0, len(active_queries), QUERY_GROUP_SIZE):
        group = active_queries[start : start + QUERY_GROUP_SIZE]
        multiply_group(queries.vectors, group, block.panel, block.products)
        for group_index, query in enumerate(group):
            products = block.products[group_index]
            lane_maxima = find_lane_maxima(products, len(block.rows))
            for weight_index, max_bias in enumerate(block.max_biases):
                upper_bounds = lane_maxima + max_bias
                if to_bitmask(upper_bounds >= queries.thresholds[weight_index, query]):
                    _count_for_query(
                        queries, query, weight_index, products, upper_bounds, block, targets
                    )


@jit_inline
def _count_for_query(
    queries: QueryState,
    query: int,
    weight_index: int,
    products: Matrix,
    upper_bounds: Vector,
    block: ItemBlock,
    targets: TargetState,
) -> None:
    """Update the counts of one query's targets, and raise its threshold past the misses."""
    target_scores = targets.scores[weight_index]
    outranking_counts = targets.outranking_counts[weight_index]
    threshold = np.float32(np.inf)
    for target in range(targets.offsets[query], targets.offsets[query + 1]):
        if to_bitmask(upper_bounds >= target_scores[target]):
            target_score = target_scores[target]
            target_row = targets.rows[target]
            outranking_count = 0
            for column in range(0, len(block.rows), LANES):
                biases = load_vector(block.biases, (weight_index, column))
                scores = load_vector(products, column) + biases
                is_candidate = load_vector(block.rows, column) != target_row
                outranking_count += count_true_lanes((scores >= target_score) & is_candidate)
            outranking_counts[target] += outranking_count
            if outranking_counts[target] >= targets.max_rank:
                target_scores[target] = np.inf
        threshold = min(threshold, target_scores[target])
    queries.thresholds[weight_index, query] = threshold
