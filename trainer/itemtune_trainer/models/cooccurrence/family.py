"""The family `cooccurrence`."""

from collections.abc import Sequence
from dataclasses import dataclass
from types import MappingProxyType
from typing import override

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from itemtune_trainer.data.corpus import Corpus
from itemtune_trainer.data.corpus_summary import CorpusSummary
from itemtune_trainer.evaluation.protocol import Protocol
from itemtune_trainer.models.cooccurrence.rules import RULES
from itemtune_trainer.models.family import (
    Baseline,
    ModelFamily,
    RankingWork,
    SpaceSpec,
    TrainingSettings,
)
from itemtune_trainer.models.parameters import DECAYS, Parameters, declare_decay, declare_parameter
from itemtune_trainer.ranking.ranker import Ranker, Scoring

_INDEXING_SECONDS_PER_EVENT = 5e-8
_COUNTING_SECONDS_PER_EVENT = 1e-7
_BYTES_PER_EVENT = 64


@dataclass(frozen=True, kw_only=True)
class CooccurrenceParameters(Parameters):
    rule: str = declare_parameter(
        "sequential_rules",
        "Which neighbours of the query are counted.",
        choices=tuple(RULES),
        needs_training=False,
    )
    decay: float = declare_decay()


def _build_baseline(rule: str, title: str, **attributes: bool) -> tuple[str, Baseline]:
    has_neighbours = RULES[rule].max_distance_after > 0
    choices = tuple({"decay": decay} for decay in DECAYS) if has_neighbours else ({},)
    parameters = CooccurrenceParameters(rule=rule)
    return rule, Baseline(title, parameters, session_choices=choices, **attributes)


class CooccurrenceFamily(ModelFamily[CooccurrenceParameters]):
    name = "cooccurrence"
    title = "counting"
    version = 3  # as the manifests of 0.1.0 record
    parameters_type = CooccurrenceParameters
    baselines = MappingProxyType(
        dict(
            [
                _build_baseline("popularity", "Popularity", is_always_in_verdict=True),
                _build_baseline("recent_popularity", "Recent popularity", is_in_paper_preset=False),
                _build_baseline("next_item", "Next-item counts"),
                _build_baseline("sequential_rules", "Sequential rules"),
                _build_baseline("sequential_rules_both_ways", "Sequential rules, both ways"),
                _build_baseline("item_knn", "Item kNN", is_in_paper_preset=False),
            ]
        )
    )
    memory_advice = "Import a sample of the sessions."

    @override
    def fit_model(
        self, corpus: Corpus, parameters: CooccurrenceParameters, settings: TrainingSettings
    ) -> Ranker:
        from itemtune_trainer.models.cooccurrence.ranker import CountingRanker

        return CountingRanker(corpus)

    @override
    def load_ranker(
        self, counts: NDArray[np.int64], columns: pa.Table, parameters: CooccurrenceParameters
    ) -> Ranker:
        from itemtune_trainer.models.cooccurrence.ranker import SavedNeighbourRanker

        return SavedNeighbourRanker.from_columns(counts, columns)

    @override
    def get_default_space(self, method: str, protocol: Protocol) -> SpaceSpec:
        space: SpaceSpec = {"rule": list(RULES)}
        return space | {"decay": list(DECAYS)} if protocol.query == "session" else space

    @override
    def estimate_training_seconds(
        self, summary: CorpusSummary, parameters: CooccurrenceParameters
    ) -> float:
        return _INDEXING_SECONDS_PER_EVENT * summary.event_count

    @override
    def estimate_ranking_seconds(
        self,
        summary: CorpusSummary,
        parameters: CooccurrenceParameters,
        scorings: Sequence[Scoring],
        work: RankingWork,
    ) -> float:
        """Each scoring reads the neighbours of each event at most once."""
        return _COUNTING_SECONDS_PER_EVENT * summary.event_count * len(scorings)

    @override
    def estimate_memory_bytes(
        self, summary: CorpusSummary, parameters: CooccurrenceParameters
    ) -> int:
        return int(_BYTES_PER_EVENT * summary.event_count)

    @override
    def warm_up(self, parameters: CooccurrenceParameters) -> None:
        from itemtune_trainer.models.cooccurrence.ranker import warm_up_counting

        warm_up_counting()
