"""The terms of a model's loss over a chunk of sessions."""

from collections.abc import Iterator

import numpy as np

from itemtune_trainer.data.corpus_statistics import SessionChunk
from itemtune_trainer.models.sgns.parameters import SgnsParameters
from itemtune_trainer.models.sgns.training.batch_builder import LossTerm
from itemtune_trainer.models.sgns.training.negative_sampler import AliasTable
from itemtune_trainer.models.sgns.training.vocabulary import ROW_PADDING, Vocabulary
from itemtune_trainer.models.sgns.training.windows import Windows

_MIN_ROUNDS_PER_EPOCH = 16
"""How often the terms alternate. With fewer rounds, the last term would dominate on small data."""


class Objective:
    """Plain SGNS and the interleaved Meta-Prod2vec have one term; the original has four more."""

    def __init__(self, vocabulary: Vocabulary, parameters: SgnsParameters) -> None:
        self._vocabulary = vocabulary
        self._parameters = parameters
        counts, exponent = vocabulary.counts, parameters.ns_exponent
        # The original form contrasts an item with items and a side value with side values, so
        # that a side weight of zero leaves plain SGNS.
        boundary_row = vocabulary.item_count if parameters.is_active("side_weight") else len(counts)
        self._alias_table = AliasTable.from_counts(counts[:boundary_row], exponent)
        self._side_alias_table = None
        if boundary_row < len(counts) and parameters.has_side_terms:
            self._side_alias_table = AliasTable.from_counts(
                counts[boundary_row:], exponent, first_row=boundary_row
            )

    def iter_terms(self, chunk: SessionChunk, key: np.uint64) -> Iterator[LossTerm]:
        """Yield the terms over the events of `chunk` that subsampling with `key` keeps."""
        min_length = 2 if self._side_alias_table is None else 1
        rows, offsets = self._vocabulary.subsample_chunk(chunk, key, min_length)
        radius = 0 if self._parameters.window == "all" else self._parameters.window
        windows = Windows(offsets, radius, self._parameters.context == "both")
        item_term = LossTerm(rows, rows, windows, self._alias_table)
        if self._side_alias_table is None:
            yield item_term
            return

        side_rows = self._vocabulary.side_rows[rows]
        # To predict an item from its own side value, each event becomes a session of those two.
        side_item_rows = np.column_stack([side_rows, rows]).ravel()[:-ROW_PADDING]
        event_count = int(self._vocabulary.counts[: self._vocabulary.item_count].sum())
        estimated_session_count = len(offsets) * event_count // chunk.event_count
        sessions_per_round = 1 + estimated_session_count // _MIN_ROUNDS_PER_EPOCH
        for first_session in range(0, len(offsets) - 1, sessions_per_round):
            round_offsets = offsets[first_session : first_session + sessions_per_round + 1]
            round_term = item_term._replace(windows=windows._replace(offsets=round_offsets))
            side_term = round_term._replace(
                weight=self._parameters.side_weight, has_missing_rows=True
            )
            yield round_term
            yield side_term._replace(
                inputs=side_rows, outputs=side_rows, alias_table=self._side_alias_table
            )
            yield side_term._replace(outputs=side_rows, alias_table=self._side_alias_table)
            yield side_term._replace(inputs=side_rows)
            pair_offsets = 2 * np.arange(round_offsets[0], round_offsets[-1] + 1)
            yield side_term._replace(
                inputs=side_item_rows,
                outputs=side_item_rows,
                windows=Windows(pair_offsets, radius, is_bidirectional=False),
            )
