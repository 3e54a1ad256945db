"""Exact ranks and top-K lists over the whole catalogue, on one thread and in bounded memory."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from itemtune_trainer.data.arrays import concatenate_ranges, iter_slices
from itemtune_trainer.ranking.kernels.block_scan import QueryState, scan_blocks
from itemtune_trainer.ranking.kernels.heaps import create_heaps, sort_heaps
from itemtune_trainer.ranking.kernels.matmul import multiply_pairs
from itemtune_trainer.ranking.kernels.rank_kernel import TargetState, count_outranking_items
from itemtune_trainer.ranking.kernels.top_k_kernel import update_top_k
from itemtune_trainer.ranking.matrices import Matrix, sanitize_vectors
from itemtune_trainer.ranking.query_vectors import WeightedQueries
from itemtune_trainer.ranking.ranker import TopK
from itemtune_trainer.ranking.scoring import Scorer

_MAX_BATCH_FLOATS = 8_000_000
"""The size of a batch, which bounds the memory in use and the duration of a native call.

A query needs memory for its vector, its projection, its results and their temporary arrays.
"""


class Targets(NamedTuple):
    """Target `t` excludes the distinct rows from `excluded_offsets[t]`, and never its own."""

    rows: NDArray[np.uint32]
    excluded_offsets: NDArray[np.int64]
    excluded_rows: NDArray[np.uint32]


def rank_target_rows(
    scorer: Scorer,
    queries: WeightedQueries,
    targets: Targets,
    popularity_weights: Sequence[float],
    max_rank: int,
) -> NDArray[np.uint16]:
    """Return the rank of each query's target, with a row for each popularity weight.

    Tied items and invalid vectors rank above the target.

    Args:
        scorer: The model under one scoring.
        queries: The queries.
        targets: A target for each query.
        popularity_weights: The weights to rank under. They share one pass over the catalogue.
        max_rank: The largest rank to compute. A larger one is a miss, which is returned as 0.
    """
    distinct_queries, query_indices = queries.remove_duplicates()
    order = np.argsort(query_indices)
    ranks = np.zeros((len(popularity_weights), len(order)), np.uint16)
    floats_per_query = scorer.width + 128 + 16 * len(popularity_weights)
    for selection in iter_slices(len(order), _MAX_BATCH_FLOATS // floats_per_query):
        batch = order[selection]
        first, last = query_indices[batch[[0, -1]]]
        batch_queries = distinct_queries.take_queries(slice(first, last + 1))
        vectors, is_invalid = sanitize_vectors(batch_queries.sum_vectors(scorer.get_query_vectors))
        pair_scorer = _PairScorer(scorer, vectors, query_indices[batch] - first, popularity_weights)
        target_scores = pair_scorer.score_items(np.arange(len(batch)), targets.rows[batch])
        target_scores[:, is_invalid[pair_scorer.query_indices]] = np.inf

        offsets = np.searchsorted(pair_scorer.query_indices, np.arange(len(vectors) + 1))
        thresholds = np.minimum.reduceat(target_scores, offsets[:-1], axis=1)
        counts = -_count_outranking_exclusions(pair_scorer, targets, batch, target_scores)
        target_rows = targets.rows[batch].astype(np.int32)
        query_state = QueryState(vectors, thresholds)
        target_state = TargetState(offsets, target_rows, target_scores, counts, int(max_rank))
        for block, active_queries in scan_blocks(scorer, query_state, popularity_weights, np.inf):
            count_outranking_items(query_state, active_queries, block, target_state)
        ranks[:, batch] = np.where(target_scores < np.inf, counts + 1, 0)
    return ranks


def find_top_rows(
    scorer: Scorer,
    queries: WeightedQueries,
    popularity_weight: float,
    k: int,
    candidate_rows: NDArray[np.uint32] | None = None,
) -> TopK:
    """Return the `k` best rows of each query, and their scores.

    Ties go to the more frequent item. An invalid vector is never listed.

    Args:
        scorer: The model under one scoring.
        queries: The queries.
        popularity_weight: The weight of an item's log count in its score.
        k: The length of each list.
        candidate_rows: The only rows that may be listed, or None for all. They must be distinct.
    """
    distinct_queries, query_indices = queries.remove_duplicates()
    rows = None if candidate_rows is None else np.sort(candidate_rows).astype(np.int32)
    items, scores = TopK.create_empty(distinct_queries.query_count, k)
    for batch in iter_slices(len(items), _MAX_BATCH_FLOATS // (scorer.width + 512 + 8 * k)):
        batch_queries = distinct_queries.take_queries(batch)
        vectors, is_invalid = sanitize_vectors(batch_queries.sum_vectors(scorer.get_query_vectors))
        thresholds = np.where(is_invalid, np.inf, -np.inf).astype(np.float32)
        state = QueryState(vectors, thresholds[None])
        heaps = create_heaps(len(vectors), k, np.float32)
        for block, active_queries in scan_blocks(scorer, state, [popularity_weight], -np.inf, rows):
            update_top_k(state, active_queries, block, heaps)
        items[batch], scores[batch] = sort_heaps(heaps)
    return TopK(items[query_indices], scores[query_indices])


class _PairScorer(NamedTuple):
    """Scores single items for the targets of a batch, bit for bit as the scan does."""

    scorer: Scorer
    query_vectors: Matrix
    query_indices: NDArray[np.intp]
    """The row of `query_vectors` of each target."""
    popularity_weights: Sequence[float]

    def score_items(self, target_indices: NDArray[np.int64], rows: NDArray[np.uint32]) -> Matrix:
        """Return the score of each of `rows` for the query of a target, under each weight."""
        vectors, is_invalid = sanitize_vectors(self.scorer.get_item_vectors(rows))
        products = multiply_pairs(self.query_vectors, self.query_indices[target_indices], vectors)
        scores = products + self.scorer.compute_biases(rows, self.popularity_weights)
        scores[:, is_invalid] = np.inf
        return scores


def _count_outranking_exclusions(
    pair_scorer: _PairScorer, targets: Targets, batch: NDArray[np.intp], target_scores: Matrix
) -> NDArray[np.int32]:
    """Return how many of each target's excluded items have at least its score, for each weight."""
    starts, ends = targets.excluded_offsets[batch], targets.excluded_offsets[batch + 1]
    rows = targets.excluded_rows[concatenate_ranges(starts, ends)]
    owners = np.repeat(np.arange(len(batch)), ends - starts)
    counts = np.zeros(target_scores.shape, np.int32)
    for chunk in iter_slices(len(rows), len(batch) + 1024):
        scores = pair_scorer.score_items(owners[chunk], rows[chunk])
        weight_indices, positions = np.nonzero(scores >= target_scores[:, owners[chunk]])
        np.add.at(counts, (weight_indices, owners[chunk][positions]), np.int32(1))
    return counts
