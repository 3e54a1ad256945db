"""The family `sgns`: word2vec's skip-gram with negative sampling, and Meta-Prod2vec."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import override

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from itemtune_trainer.data.corpus import Corpus
from itemtune_trainer.data.corpus_summary import CorpusSummary
from itemtune_trainer.evaluation.protocol import Protocol
from itemtune_trainer.models.family import (
    ModelFamily,
    RankingWork,
    RowSpec,
    SpaceSpec,
    SpaceView,
    TrainingSettings,
)
from itemtune_trainer.models.manifest import GensimCall
from itemtune_trainer.models.sgns import KERNEL_VERSION, cost_model, spaces
from itemtune_trainer.models.sgns.gensim_call import build_gensim_call
from itemtune_trainer.models.sgns.halving import SgnsHalvingSupport
from itemtune_trainer.models.sgns.initial_points import build_initial_points
from itemtune_trainer.models.sgns.parameters import DEFAULTS, SgnsParameters
from itemtune_trainer.models.sgns.report_rows import build_paper_rows
from itemtune_trainer.ranking.ranker import Ranker, Scoring


class SgnsFamily(ModelFamily[SgnsParameters]):
    name = "sgns"
    title = "word2vec"
    version = KERNEL_VERSION
    parameters_type = SgnsParameters
    named_spaces = spaces.NAMED_SPACES
    halving = SgnsHalvingSupport()
    memory_advice = "Lower dim or raise min_count."

    @override
    def fit_model(
        self, corpus: Corpus, parameters: SgnsParameters, settings: TrainingSettings
    ) -> Ranker:
        from itemtune_trainer.models.sgns.training.linear_decay import train_embeddings
        from itemtune_trainer.ranking.embedding_ranker import EmbeddingRanker

        seed, threads, _ = settings
        return EmbeddingRanker(train_embeddings(corpus, parameters, seed=seed, threads=threads))

    @override
    def load_ranker(
        self, counts: NDArray[np.int64], columns: pa.Table, parameters: SgnsParameters
    ) -> Ranker:
        from itemtune_trainer.ranking.embedding_ranker import EmbeddingRanker

        return EmbeddingRanker.from_columns(counts, columns)

    @override
    def has_vectors(self, parameters: SgnsParameters) -> bool:
        return True

    @override
    def list_manifest_notes(self, parameters: SgnsParameters) -> list[str]:
        if "cosine" in parameters.scoring and not parameters.popularity_weight:
            return []
        return [
            "The vectors need inner products: multiply a query's query vector by the item vectors. "
            "Cosine similarity, as in gensim's most_similar, ranks them differently."
        ]

    @override
    def warm_up(self, parameters: SgnsParameters) -> None:
        from itemtune_trainer.models.sgns.training import linear_decay
        from itemtune_trainer.ranking import embedding_ranker

        linear_decay.warm_up_training(parameters)
        embedding_ranker.warm_up_ranking()

    @override
    def get_defaults(self, preset: str) -> SgnsParameters:
        return replace(DEFAULTS, scoring="euclidean") if preset == "paper" else DEFAULTS

    @override
    def get_default_space(self, method: str, protocol: Protocol) -> SpaceSpec:
        return spaces.get_default_space(method, protocol)

    @override
    def get_initial_points(
        self,
        summary: CorpusSummary,
        space: SpaceView,
        protocol: Protocol,
        baseline_scores: Mapping[str, float],
    ) -> list[SgnsParameters]:
        return build_initial_points(summary, space, protocol, baseline_scores)

    @override
    def estimate_training_seconds(
        self, summary: CorpusSummary, parameters: SgnsParameters
    ) -> float:
        return cost_model.estimate_training_seconds(summary, parameters)

    @override
    def estimate_ranking_seconds(
        self,
        summary: CorpusSummary,
        parameters: SgnsParameters,
        scorings: Sequence[Scoring],
        work: RankingWork,
    ) -> float:
        return cost_model.estimate_ranking_seconds(summary, parameters.dim, scorings, work)

    @override
    def estimate_memory_bytes(self, summary: CorpusSummary, parameters: SgnsParameters) -> int:
        return cost_model.estimate_memory_bytes(summary, parameters)

    @override
    def get_report_rows(
        self, space: SpaceView, defaults: SgnsParameters, has_side: bool
    ) -> dict[str, RowSpec]:
        return build_paper_rows(space, defaults, has_side)

    @override
    def get_gensim_call(self, parameters: SgnsParameters, seed: int) -> GensimCall:
        return build_gensim_call(parameters, seed)
