"""A ranker that serves saved lists."""

from typing import override

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from itemtune_trainer.data.arrays import matrix_to_arrow, matrix_to_numpy
from itemtune_trainer.data.pairs import NO_ITEM
from itemtune_trainer.ranking.queries import QueryBatch
from itemtune_trainer.ranking.ranker import Ranker, Scoring, TopK


class PrecomputedRanker(Ranker):
    """Answers a query with the saved list of its last item. Candidates only filter that list.

    Args:
        counts: The number of training events of each item.
        columns: The result of the default `Ranker.to_columns`.
    """

    def __init__(self, counts: NDArray[np.int64], columns: pa.Table) -> None:
        super().__init__(np.arange(len(counts), dtype=np.uint32), counts)
        self._lists = TopK(*(matrix_to_numpy(columns[name]) for name in ("followers", "scores")))

    @override
    def find_top_items(
        self, queries: QueryBatch, scoring: Scoring, k: int, candidates: NDArray[np.uint32] | None
    ) -> TopK:
        rows = queries.last_items
        lists = TopK(self._lists.items[rows], self._lists.scores[rows])
        is_allowed = lists.items != NO_ITEM
        if candidates is not None:
            is_allowed &= np.isin(lists.items, candidates)
        return lists.select_first(k, is_allowed)

    @override
    def to_columns(self, scoring: Scoring, min_depth: int) -> dict[str, pa.Array]:
        return dict(zip(("followers", "scores"), map(matrix_to_arrow, self._lists), strict=True))
