"""The query's own items, since people return to what they have seen."""

from typing import override

import numpy as np
from numpy.typing import NDArray

from itemtune_trainer.data.arrays import get_list_indices
from itemtune_trainer.data.pairs import NO_ITEM
from itemtune_trainer.models.hybrid.sources.base import (
    Features,
    Source,
    SourceQueries,
    repeat_for_candidates,
    to_log_scale,
)
from itemtune_trainer.ranking.neighbour_table import NeighbourTable
from itemtune_trainer.ranking.ranker import TopK


class QuerySource(Source):
    def __init__(self, row_count: int) -> None:
        self._identity = NeighbourTable.create_identity(row_count)

    @override
    def find_candidates(self, queries: SourceQueries) -> TopK:
        """Return the latest item first."""
        batch = queries.batch
        owners = get_list_indices(batch.offsets)
        top_k = TopK.create_empty(len(batch), int(batch.lengths.max()))
        top_k.items[owners, batch.offsets[owners + 1] - 1 - np.arange(len(owners))] = batch.items
        return top_k

    @override
    def compute_features(
        self, queries: SourceQueries, proposed: TopK, candidates: NDArray[np.uint32]
    ) -> list[Features]:
        batch, weighted = queries.batch, queries.weighted
        unweighted = weighted._replace(weights=np.ones((len(batch.items), 1)))
        occurrence_counts = self._identity.sum_scores(unweighted, candidates)
        items = np.sort(proposed.items)
        distinct_counts = 1 + ((items[:, 1:] != items[:, :-1]) & (items[:, 1:] != NO_ITEM)).sum(
            axis=1
        )
        last_basket_sizes = np.add.reduceat(batch.ages == 0, batch.offsets[:-1], dtype=np.int64)
        return [
            to_log_scale(self._identity.sum_scores(weighted, candidates)),
            np.log(occurrence_counts + np.float32(1)),
            np.sign(occurrence_counts),
            repeat_for_candidates(np.log(batch.lengths), candidates),
            repeat_for_candidates(distinct_counts / batch.lengths, candidates),
            repeat_for_candidates(np.log(last_basket_sizes), candidates),
        ]
