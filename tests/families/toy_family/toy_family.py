"""A toy model family: a Markov chain over items, smoothed by popularity."""

from dataclasses import dataclass

import numpy as np

from itemtune_trainer.models.family import ModelFamily
from itemtune_trainer.models.parameters import Parameters, declare_parameter
from itemtune_trainer.ranking.ranker import Ranker, TopK


@dataclass(frozen=True, kw_only=True)
class MarkovParameters(Parameters):
    horizon: int = declare_parameter(
        1, "The number of following events that count.", number_type=int, low=1, high=10
    )
    direction: str = declare_parameter(
        "forward", "Whether preceding events count too.", choices=("forward", "symmetric")
    )
    backward_weight: float = declare_parameter(
        1.0,
        "The weight of a preceding event.",
        number_type=float,
        high=1,
        active_when=("direction", "symmetric"),
    )
    smoothing: float = declare_parameter(
        0.0, "The weight of an item's frequency.", number_type=float, high=100, needs_training=False
    )


class MarkovRanker(Ranker):
    def __init__(self, items, counts, transitions):
        super().__init__(items, counts)
        self._transitions = transitions

    def find_top_items(self, queries, scoring, k, candidates):
        (smoothing,) = scoring
        columns = self.items if candidates is None else candidates
        frequencies = self.counts[self.find_rows(columns)] / self.counts.sum()
        top_k = TopK.create_empty(len(queries), k)
        for index, last_item in enumerate(queries.last_items):
            scores = self._transitions[last_item, columns] + smoothing * frequencies
            best = np.argsort(-scores, kind="stable")[:k]
            top_k.items[index, : len(best)] = columns[best]
            top_k.scores[index, : len(best)] = scores[best]
        return top_k


class MarkovFamily(ModelFamily[MarkovParameters]):
    name = "markov"
    title = "a Markov chain"
    version = 1
    parameters_type = MarkovParameters

    def fit_model(self, corpus, parameters, settings):
        counts = np.zeros(len(corpus.items), np.int64)
        transitions = np.zeros((len(counts), len(counts)))
        for shard in corpus.shards:
            for start, end in zip(shard.starts, shard.ends, strict=True):
                session = shard.events[start:end]
                np.add.at(counts, session, 1)
                for distance in range(1, parameters.horizon + 1):
                    np.add.at(transitions, (session[:-distance], session[distance:]), 1)
        if parameters.is_active("backward_weight"):
            transitions += parameters.backward_weight * transitions.T
        items = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)].astype(np.uint32)
        return MarkovRanker(items, counts[items], transitions)

    def get_default_space(self, method, protocol):
        return {"horizon": {"low": 1, "high": 5}, "smoothing": [0, 1]}

    def estimate_training_seconds(self, summary, parameters):
        return 1e-6 * summary.event_count * parameters.horizon
