"""The family `hybrid`, which is the last stage of the default search."""

from collections.abc import Sequence
from dataclasses import replace
from types import MappingProxyType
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
    RerankingSupport,
    SpaceSpec,
    TrainingSettings,
)
from itemtune_trainer.models.hybrid import cost_model
from itemtune_trainer.models.hybrid.parameters import HybridParameters
from itemtune_trainer.models.manifest import GensimCall
from itemtune_trainer.models.parameters import Parameters
from itemtune_trainer.models.sgns import KERNEL_VERSION
from itemtune_trainer.models.sgns.family import SgnsFamily
from itemtune_trainer.ranking.ranker import Ranker, Scoring

_CASE_COUNTS = (2_000, 5_000, 10_000, 20_000, 40_000)
_EMBEDDING_FAMILY = SgnsFamily()
_SLOWEST_PROTOCOL = Protocol(query="session")


class HybridRerankingSupport(RerankingSupport[HybridParameters]):
    base_family = _EMBEDDING_FAMILY.name
    row_titles = MappingProxyType(
        {"hybrid": "Hybrid", "hybrid_without_embeddings": "Hybrid without embeddings"}
    )
    base_training_count = 2  # without the reranker's cases, and with them
    default_plan_index = _CASE_COUNTS.index(HybridParameters().reranker_cases)

    @override
    def list_plans(self, base_parameters: Parameters) -> list[dict[str, HybridParameters]]:
        hybrid = HybridParameters.from_dict(base_parameters.to_dict())
        rows = hybrid, HybridParameters(embedding="none", min_count=hybrid.min_count)
        return [
            {
                name: replace(parameters, reranker_cases=case_count)
                for name, parameters in zip(self.row_titles, rows, strict=True)
            }
            for case_count in _CASE_COUNTS
        ]

    @override
    def estimate_own_seconds(
        self,
        summary: CorpusSummary,
        parameters: HybridParameters,
        protocol: Protocol,
        query_count: int,
    ) -> float:
        query_seconds = cost_model.estimate_query_seconds(summary, parameters, protocol)
        training_seconds = cost_model.estimate_training_seconds(summary, parameters, protocol)
        return training_seconds + query_count * query_seconds

    @override
    def get_base_parameters(self, parameters: HybridParameters) -> Parameters | None:
        return parameters.get_embedding_parameters()


class HybridFamily(ModelFamily[HybridParameters]):
    name = "hybrid"
    title = "the hybrid"
    version = 100 + KERNEL_VERSION  # the hundreds count the changes outside the embedding
    parameters_type = HybridParameters
    reranking: HybridRerankingSupport = HybridRerankingSupport()
    memory_advice = _EMBEDDING_FAMILY.memory_advice

    @override
    def fit_model(
        self, corpus: Corpus, parameters: HybridParameters, settings: TrainingSettings
    ) -> Ranker:
        from itemtune_trainer.models.hybrid.training import train_hybrid

        return train_hybrid(corpus, parameters, settings)

    @override
    def load_ranker(
        self, counts: NDArray[np.int64], columns: pa.Table, parameters: HybridParameters
    ) -> Ranker:
        from itemtune_trainer.models.hybrid.ranker import HybridRanker

        return HybridRanker.from_columns(counts, columns, parameters.get_scoring())

    @override
    def warm_up(self, parameters: HybridParameters) -> None:
        from itemtune_trainer.models.hybrid.training import warm_up_hybrid

        warm_up_hybrid()
        if embedding := parameters.get_embedding_parameters():
            _EMBEDDING_FAMILY.warm_up(embedding)

    @override
    def get_default_space(self, method: str, protocol: Protocol) -> SpaceSpec:
        return {"embedding": list(HybridParameters.get_declaration("embedding").choices)}

    @override
    def estimate_training_seconds(
        self, summary: CorpusSummary, parameters: HybridParameters
    ) -> float:
        seconds = cost_model.estimate_training_seconds(summary, parameters, _SLOWEST_PROTOCOL)
        if embedding := parameters.get_embedding_parameters():
            embedding_seconds = _EMBEDDING_FAMILY.estimate_training_seconds(summary, embedding)
            seconds += self.reranking.base_training_count * embedding_seconds
        return seconds

    @override
    def estimate_ranking_seconds(
        self,
        summary: CorpusSummary,
        parameters: HybridParameters,
        scorings: Sequence[Scoring],
        work: RankingWork,
    ) -> float:
        return work.count_queries(len(scorings)) * cost_model.estimate_query_seconds(
            summary, parameters, _SLOWEST_PROTOCOL
        )

    @override
    def estimate_memory_bytes(self, summary: CorpusSummary, parameters: HybridParameters) -> int:
        memory_bytes = cost_model.estimate_memory_bytes(summary, parameters)
        if embedding := parameters.get_embedding_parameters():
            memory_bytes += 2 * _EMBEDDING_FAMILY.estimate_memory_bytes(summary, embedding)
        return memory_bytes

    @override
    def has_vectors(self, parameters: HybridParameters) -> bool:
        return parameters.embedding != "none"

    @override
    def list_manifest_notes(self, parameters: HybridParameters) -> list[str]:
        if not self.has_vectors(parameters):
            return []
        return [
            "The vector files hold the hybrid's embedding alone, and rank as the row best does. "
            "model.parquet and the top-K table rank as the hybrid.",
            *_EMBEDDING_FAMILY.list_manifest_notes(parameters),
        ]

    @override
    def get_gensim_call(self, parameters: HybridParameters, seed: int) -> GensimCall:
        return GensimCall(call=None, differences=["gensim has no counts and no reranker."])
