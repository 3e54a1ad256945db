"""The first stage: the candidates of all sources, and their features."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from itemtune_trainer.data.arrays import attachment_to_arrow, attachment_to_numpy, iter_slices
from itemtune_trainer.data.index_cache import IndexCache
from itemtune_trainer.data.pairs import NO_ITEM
from itemtune_trainer.models.hybrid.sources.base import Features, Source, SourceQueries
from itemtune_trainer.models.hybrid.sources.counts import CountSource
from itemtune_trainer.models.hybrid.sources.embedding import EmbeddingSource
from itemtune_trainer.models.hybrid.sources.popularity import PopularitySource
from itemtune_trainer.models.hybrid.sources.query import QuerySource
from itemtune_trainer.models.hybrid.sources.side import SideSource
from itemtune_trainer.ranking.queries import QueryBatch
from itemtune_trainer.ranking.ranker import Scoring, TopK
from itemtune_trainer.simd.compiler import jit_kernel

_MAX_BATCH_SIZE = 1024


@dataclass(frozen=True, eq=False)
class SourceSet:
    """A hybrid's sources. Iteration yields them in the order of their features."""

    decays: tuple[float, ...]
    counts: CountSource
    popularity: PopularitySource
    side: SideSource | None
    embedding: EmbeddingSource | None
    _indexes: IndexCache = field(default_factory=IndexCache, init=False)

    @classmethod
    def from_columns(cls, counts: NDArray[np.int64], columns: pa.Table, scoring: Scoring) -> Self:
        """Invert `to_columns`."""
        has_side, has_embedding = (name in columns.column_names for name in ("side_value", "axes"))
        return cls(
            tuple(attachment_to_numpy(columns["decays"]).tolist()),
            CountSource.from_columns(counts, columns),
            PopularitySource.from_columns(columns),
            SideSource.from_columns(counts, columns) if has_side else None,
            EmbeddingSource.from_columns(counts, columns, scoring) if has_embedding else None,
        )

    def to_columns(self) -> dict[str, pa.Array]:
        columns = {"decays": attachment_to_arrow(np.array(self.decays), self.row_count)}
        for source in self:
            columns |= source.to_columns()
        return columns

    def __iter__(self) -> Iterator[Source]:
        query = self._indexes.get_or_build(QuerySource, lambda: QuerySource(self.row_count))
        return filter(None, (self.counts, query, self.popularity, self.side, self.embedding))

    @property
    def row_count(self) -> int:
        return len(self.counts.event_counts)

    def iter_retrievals(
        self, queries: QueryBatch, max_batch_size: int = _MAX_BATCH_SIZE
    ) -> Iterator[tuple[slice, Retrieval]]:
        """Yield each batch of `queries`, whose items are rows, with the proposals for it."""
        for batch in iter_slices(len(queries), min(max_batch_size, _MAX_BATCH_SIZE)):
            source_queries = SourceQueries(queries[batch], self.decays)
            proposals = [source.find_candidates(source_queries) for source in self]
            yield batch, Retrieval(self, source_queries, proposals)


@dataclass(frozen=True, eq=False)
class Retrieval:
    """What each of `sources` proposes for `queries`."""

    sources: SourceSet
    queries: SourceQueries
    proposals: list[TopK]

    def merge_candidates(self) -> NDArray[np.uint32]:
        """Return each query's distinct allowed candidates, padded with `NO_ITEM`.

        They are ordered by their best rank in any source, so likely ones come first.
        """
        ranks = np.concatenate([np.arange(each.items.shape[1]) for each in self.proposals])
        rows = np.hstack([each.items for each in self.proposals])
        rows = rows.take(np.argsort(ranks, kind="stable"), axis=1)
        batch = self.queries.batch
        last_queries = np.full(self.sources.row_count, -1, np.int32)
        width = _compact_rows(rows, batch.excluded_offsets, batch.excluded_items, last_queries)
        return np.ascontiguousarray(rows[:, : max(width, 1)])

    def compute_features(self, candidates: NDArray[np.uint32]) -> Features:
        """Return the features of `candidates`. Those of their padding are arbitrary."""
        rows = np.where(candidates == NO_ITEM, 0, candidates)
        parts = [
            features
            for source, proposed in zip(self.sources, self.proposals, strict=True)
            for features in source.compute_features(self.queries, proposed, rows)
        ]
        shape = len(rows), sum(part.shape[1] for part in parts), rows.shape[1]
        return np.concatenate(parts, axis=1, out=np.empty(shape, np.float32))


@jit_kernel
def _compact_rows(
    rows: NDArray[np.uint32],
    excluded_offsets: NDArray[np.int64],
    excluded_rows: NDArray[np.uint32],
    last_queries: NDArray[np.int32],
) -> int:
    """Move each query's distinct allowed rows to the front, and return their largest number."""
    max_count = 0
    for query, query_rows in enumerate(rows):
        for row in excluded_rows[excluded_offsets[query] : excluded_offsets[query + 1]]:
            last_queries[row] = query
        count = 0
        for index, row in enumerate(query_rows):
            query_rows[index] = NO_ITEM
            if row != NO_ITEM and last_queries[row] != query:
                last_queries[row] = query
                query_rows[count] = row
                count += 1
        max_count = max(max_count, count)
    return max_count
