"""A trained model of any family, addressed by item ids."""

import os
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from itertools import chain
from numbers import Integral
from pathlib import Path
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from numpy.typing import NDArray

from itemtune_trainer.atomic_files import write_atomically
from itemtune_trainer.data.arrays import iter_slices, to_arrow, to_numpy
from itemtune_trainer.data.corpus import Corpus
from itemtune_trainer.data.id_index import IdIndex
from itemtune_trainer.data.index_cache import IndexCache
from itemtune_trainer.data.pairs import NO_ITEM
from itemtune_trainer.data.sessions import require_ordered
from itemtune_trainer.data.ties import apply_tie_rule
from itemtune_trainer.errors import InputError, UnknownItemError
from itemtune_trainer.evaluation.protocol import Protocol
from itemtune_trainer.importer.time_units import convert_to_datetime
from itemtune_trainer.models.family import TrainingSettings
from itemtune_trainer.models.item_matching import search_catalogue
from itemtune_trainer.models.manifest import FORMAT_VERSION, Manifest, ModelProtocol
from itemtune_trainer.models.recipe import ModelRecipe
from itemtune_trainer.models.recommendations import (
    RecommendationList,
    build_recommendation_lists,
)
from itemtune_trainer.ranking.id_queries import (
    ItemId,
    Query,
    QueryEncoder,
    is_collection,
    split_exclusions,
)
from itemtune_trainer.ranking.queries import MAX_QUERY_LENGTH, QueryBatch
from itemtune_trainer.ranking.ranker import MAX_BATCH_CELLS, Ranker, TopK

MANIFEST_KEY = b"itemtune"
"""The key of the manifest in the metadata of a Parquet file."""


class Model:
    """A recommender, from `itemtune.fit` or `itemtune.load`.

    Attributes:
        catalogue: An Arrow table of `id`, `label` and `count`, most frequent item first.
        manifest: The model's provenance.
        parameters: The parameters that it was trained with, and ranks by.
        ranker: The trained model, which works with item indices.
        scoring: The values of the scoring parameters.
    """

    def __init__(self, catalogue: pa.Table, manifest: Manifest, ranker: Ranker) -> None:
        self.catalogue = catalogue
        self.manifest = manifest
        _, self.parameters = ModelRecipe.model_validate(manifest).resolve_family()
        self.ranker = ranker
        self.scoring = self.parameters.get_scoring()
        self._indexes = IndexCache()

    @classmethod
    def from_training(
        cls, corpus: Corpus, manifest: Manifest, threads: int = 1, *, is_split: bool = False
    ) -> Self:
        """Train on `corpus` the model that `manifest` describes.

        If `is_split`, the corpus is the training part of a split, whose ties are already ordered.
        """
        family, parameters = ModelRecipe.model_validate(manifest).resolve_family()
        seed = manifest.seed or 0
        protocol = Protocol(**manifest.model_dump(include=set(ModelProtocol.model_fields)))
        if not is_split:
            corpus = apply_tie_rule(corpus, protocol.ties, seed)
        # Any other split holds out events from within the period of its training part.
        if corpus.has_dates and (not is_split or protocol.split == "time"):
            period = tuple(map(convert_to_datetime, corpus.find_period()))
            manifest = manifest.model_copy(update={"training_period": period})
        ranker = family.fit_model(corpus, parameters, TrainingSettings(seed, threads, protocol))
        items = corpus.items.take(to_arrow(ranker.items))
        has_labels = "label" in items.column_names
        columns = {
            "id": items["id"],
            "label": items["label"] if has_labels else pa.nulls(len(items), pa.string()),
            "count": to_arrow(ranker.counts),
        }
        return cls(pa.Table.from_pydict(columns), manifest, ranker)

    def __repr__(self) -> str:
        return f"<itemtune.Model of {len(self.catalogue):,} items, {self.parameters}>"

    @cached_property
    def items(self) -> list[str]:
        """The ids of the items that the model knows, most frequent first."""
        return list(self.catalogue["id"].to_pylist())

    @cached_property
    def vectors(self) -> NDArray[np.float32]:
        """The input vectors, one row for each of `items`, as gensim's `wv.vectors`."""
        return self.ranker.get_input_vectors()

    def get_index_vectors(self) -> tuple[NDArray[np.float32], ...]:
        """Return the query vectors and the item vectors whose inner product is the score."""
        return self.ranker.get_index_vectors(self.scoring, slice(None))

    def recommend(
        self,
        item: Query,
        count: int = 10,
        candidates: Iterable[ItemId] | None = None,
        exclude: Iterable[ItemId] | None = None,
    ) -> RecommendationList:
        """Return the items that are most likely to come next, best first.

        Unknown ids are passed over. What the manifest's `exclude` names is never a result.

        Args:
            item: The query: one id, or the ids so far, oldest first. An inner list is a basket.
            count: The maximum number of results.
            candidates: The only ids that may be recommended.
            exclude: Further ids that must not be recommended.

        Raises:
            UnknownItemError: The model knows no item of the query.
        """
        exclusions = [() if exclude is None else exclude]
        [recommendations] = self._recommend_lists([item], count, candidates, exclusions)
        if recommendations.is_fallback:
            raise UnknownItemError(
                f"The model has no item of {item!r:.80}: none was in the training data."
                if is_collection(item)
                else f"The model has no item {item!r:.80}: it was not in the training data."
            )
        return recommendations

    def recommend_batch(
        self,
        queries: Iterable[Query],
        count: int = 10,
        candidates: Iterable[ItemId] | None = None,
        exclude: Iterable[ItemId] | Iterable[Iterable[ItemId]] | None = None,
    ) -> list[RecommendationList]:
        """Return what `recommend` does for each of `queries`, at a fraction of the time.

        A query without a known item gets the most frequent items, marked `is_fallback`. `exclude`
        is one list of ids for all queries, or a list for each.
        """
        queries = list(require_ordered(queries, "queries"))
        return self._recommend_lists(
            queries, count, candidates, split_exclusions(exclude, len(queries))
        )

    def get_top_k(self, query_rows: NDArray[np.uint32], k: int) -> TopK:
        """Return the lists of one-item queries. All items are row indices of `catalogue`."""
        queries = QueryBatch.from_items(self.ranker.items[query_rows], self.manifest.exclude)
        return self._rank_queries(queries, k, None)

    def find_items(self, text: str, count: int) -> pa.Table:
        """Return the item whose id is `text`, then the most frequent that have all of its words."""
        return search_catalogue(self.catalogue, text, count)

    def look_up_items(self, ids: Sequence[ItemId]) -> pa.Table:
        """Return the rows of `catalogue` for the known `ids`, in their order."""
        rows = self._get_id_index().find_rows(ids)
        return self.catalogue.take(to_arrow(rows[rows != NO_ITEM]))

    def find_item_indices(self, ids: pa.ChunkedArray) -> NDArray[np.uint32]:
        """Return the item of `ranker` for each of `ids`, or `NO_ITEM`."""
        own_ids = self.catalogue["id"].combine_chunks()
        rows = pc.index_in(ids.cast(own_ids.type), own_ids)
        no_row = to_arrow(np.array([-1], np.int32))[0]  # `pa.scalar` would import pandas
        items = np.append(self.ranker.items, np.uint32(NO_ITEM))
        return np.asarray(items[to_numpy(pc.coalesce(rows, no_row).combine_chunks())])

    def save(self, path: str | os.PathLike[str], *, min_depth: int = 0) -> None:
        """Write one Parquet file, which `itemtune.load` reads.

        Args:
            path: The file to write or replace.
            min_depth: For a model that is saved as lists, their minimum length.
        """
        columns = {name: self.catalogue[name] for name in self.catalogue.column_names}
        columns |= self.ranker.to_columns(self.scoring, min_depth)
        self.write_parquet([columns], Path(path))

    def write_parquet(self, batches: Iterable[Mapping[str, pa.Array]], path: Path) -> None:
        """Write `batches` of columns atomically, with the manifest in the file's metadata."""
        manifest = self.manifest.model_copy(update={"format_version": FORMAT_VERSION})
        metadata = {MANIFEST_KEY: manifest.model_dump_json()}
        tables = (pa.table(dict(columns), metadata=metadata) for columns in batches)
        first_table = next(tables)
        with (
            write_atomically(path) as temporary_path,
            pq.ParquetWriter(temporary_path, first_table.schema, use_dictionary=False) as writer,
        ):
            for table in chain([first_table], tables):
                writer.write_table(table)

    def _recommend_lists(
        self,
        queries: Sequence[Query],
        count: int,
        candidates: Iterable[ItemId] | None,
        exclusions: Sequence[Iterable[ItemId]],
    ) -> list[RecommendationList]:
        """`exclusions` has a list for each query, or one for all."""
        if isinstance(count, bool) or not isinstance(count, Integral) or count < 1:
            raise InputError(f"count must be a whole number of at least 1, not {count!r:.60}.")
        encoder, count = self._create_encoder(), min(count, len(self.catalogue))
        allowed = None if candidates is None else encoder.encode_ids(candidates, "candidates")
        excluded = [encoder.encode_ids(ids, "exclude") for ids in exclusions]
        excluded *= len(queries) // len(excluded)
        results = []
        cells_per_query = count + MAX_QUERY_LENGTH + max(map(len, excluded), default=0)
        for batch in iter_slices(len(queries), MAX_BATCH_CELLS // cells_per_query):
            encoded = encoder.encode_queries(queries[batch], excluded[batch])
            lists = self._rank_queries(encoded, count, allowed)
            is_fallback = encoded.last_items == NO_ITEM
            for index in np.flatnonzero(is_fallback):
                rows = self._list_popular(count, allowed, excluded[batch.start + index])
                lists.items[index, : len(rows)], lists.scores[index] = rows, 0
            results += build_recommendation_lists(self.catalogue, lists, is_fallback)
        return results

    def _rank_queries(
        self, queries: QueryBatch, k: int, candidates: NDArray[np.uint32] | None
    ) -> TopK:
        """Return lists of row indices of `catalogue`."""
        top_k = self.ranker.get_top_k(
            queries, self.scoring, min(k, len(self.catalogue)), candidates
        )
        return TopK(self.ranker.find_rows(top_k.items), top_k.scores)

    def _list_popular(
        self, count: int, candidates: NDArray[np.uint32] | None, excluded: NDArray[np.uint32]
    ) -> NDArray[np.uint32]:
        items = self.ranker.items[: count + len(excluded)] if candidates is None else candidates
        return np.setdiff1d(self.ranker.find_rows(items), self.ranker.find_rows(excluded))[:count]

    def _get_id_index(self) -> IdIndex:
        return self._indexes.get_or_build(IdIndex, lambda: IdIndex(self.catalogue["id"]))

    def _create_encoder(self) -> QueryEncoder:
        manifest, is_unordered = self.manifest, self.manifest.ties == "unordered"
        return QueryEncoder(
            self._get_id_index(), self.ranker.items, manifest.query, manifest.exclude, is_unordered
        )
