"""One pass over the catalogue, most frequent items first, in blocks that fit the CPU cache."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from itemtune_trainer.ranking.kernels.matmul import (
    QUERY_GROUP_SIZE,
    STRIP_SIZE,
    allocate_panel,
    find_lane_maxima,
    multiply_group,
    pack_panel,
)
from itemtune_trainer.ranking.kernels.score_bounds import BoundProjector
from itemtune_trainer.ranking.matrices import Matrix, sanitize_vectors
from itemtune_trainer.ranking.scoring import Scorer
from itemtune_trainer.simd.compiler import jit_kernel
from itemtune_trainer.simd.vector import to_bitmask

_MAX_BLOCK_FLOATS = 1 << 17  # so that a block stays in the L2 cache for all queries
_MAX_BLOCK_ITEMS = 512  # finished queries are dropped only between blocks
_SAMPLE_SIZE = 512
_MAX_QUERIES_WITHOUT_AXES = 256


class QueryState(NamedTuple):
    vectors: Matrix
    thresholds: Matrix
    """For each weight and query, the lowest score that affects the result. Kernels raise it."""


class ItemBlock(NamedTuple):
    rows: NDArray[np.int32]
    """The items' rows, padded to whole strips with -1, whose bias is minus infinity."""
    panel: Matrix
    biases: Matrix
    """For each weight and item, the term that is added to a product to give the score."""
    max_biases: Matrix
    products: Matrix
    """The output buffer for one group of queries."""


def scan_blocks(
    scorer: Scorer,
    queries: QueryState,
    weights: Sequence[float],
    invalid_score: float,
    rows: NDArray[np.int32] | None = None,
) -> Iterator[tuple[ItemBlock, NDArray[np.intp]]]:
    """Yield each block of items, with the indices of the queries whose threshold it may reach.

    Each block overwrites the buffers of the previous one.

    Args:
        scorer: The source of the item vectors and biases.
        queries: The queries. The caller raises their thresholds between blocks.
        weights: The popularity weights.
        invalid_score: The score of an item with an invalid vector, for every query.
        rows: The rows to scan, or None for all.
    """
    projector = _build_projector(scorer, queries)
    query_projections = projector.project_vectors(queries.vectors)
    max_strip_count = max(_MAX_BLOCK_FLOATS // scorer.width // STRIP_SIZE, 1)
    block_size = min(max_strip_count * STRIP_SIZE, _MAX_BLOCK_ITEMS)
    panel_buffer = allocate_panel(block_size, scorer.width)
    projection_buffer = allocate_panel(block_size, query_projections.shape[1])
    products = np.empty((QUERY_GROUP_SIZE, block_size), np.float32)
    item_count = len(scorer.embeddings.items if rows is None else rows)

    for start in range(0, item_count, block_size):
        active_queries = np.flatnonzero(queries.thresholds.min(axis=0) < np.inf)
        if not len(active_queries):
            return
        end = min(start + block_size, item_count)
        selection = slice(start, end) if rows is None else rows[start:end]
        vectors, is_invalid = sanitize_vectors(scorer.get_item_vectors(selection))
        strip_count = math.ceil(len(vectors) / STRIP_SIZE)

        block_rows = np.full(strip_count * STRIP_SIZE, -1, np.int32)
        block_rows[: end - start] = np.arange(start, end) if rows is None else rows[start:end]
        biases = np.full((len(weights), len(block_rows)), -np.inf, np.float32)
        item_biases = scorer.compute_biases(selection, weights)
        biases[:, : end - start] = np.where(is_invalid, invalid_score, item_biases)
        panel, projection_panel = panel_buffer[:strip_count], projection_buffer[:strip_count]
        block = ItemBlock(block_rows, panel, biases, biases.max(axis=1), products)

        pack_panel(projector.project_vectors(vectors), projection_panel)
        kept_count = _prune_queries(
            query_projections, queries.thresholds, active_queries, projection_panel, block
        )
        if kept_count:
            pack_panel(vectors, panel)
            yield block, active_queries[:kept_count]


def _build_projector(scorer: Scorer, queries: QueryState) -> BoundProjector:
    """Return a projector, without axes if there are few queries.

    Projecting an item costs as much as scoring it for dozens of queries.
    """
    rows = np.random.default_rng(0).integers(len(scorer.embeddings.items), size=_SAMPLE_SIZE)
    sample, _ = sanitize_vectors(scorer.get_item_vectors(rows))
    has_axes = len(queries.vectors) > _MAX_QUERIES_WITHOUT_AXES
    return BoundProjector(sample, min(scorer.width // 8, 64) if has_axes else 0)


@jit_kernel
def _prune_queries(
    query_projections: Matrix,
    thresholds: Matrix,
    active_queries: NDArray[np.intp],
    panel: Matrix,
    block: ItemBlock,
) -> int:
    """Keep the `active_queries` whose score bounds reach their threshold, and return their count.

    The kept queries are moved to the front of the array.
    """
    kept_count = 0
    for start in range(0, len(active_queries), QUERY_GROUP_SIZE):
        group = active_queries[start : start + QUERY_GROUP_SIZE]
        multiply_group(query_projections, group, panel, block.products)
        for group_index, query in enumerate(group):
            lane_maxima = find_lane_maxima(block.products[group_index], len(block.rows))
            lanes_at_threshold = 0
            for weight_index, max_bias in enumerate(block.max_biases):
                threshold = thresholds[weight_index, query]
                lanes_at_threshold |= to_bitmask(lane_maxima + max_bias >= threshold)
            active_queries[kept_count] = query
            kept_count += int(lanes_at_threshold != 0)  # avoids an unpredictable branch
    return kept_count
