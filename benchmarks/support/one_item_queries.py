"""Ranking by bare vectors, such as gensim's, for one-item queries under the paper's rules."""

import numpy as np

from itemtune_trainer.ranking.embedding_ranker import EmbeddingRanker
from itemtune_trainer.ranking.queries import QueryBatch


def rank_pairs(embeddings, pairs, scoring, popularity_weights, max_rank):
    """Return the ranks of the targets under each weight. A repeat of the query has rank 1."""
    ranker, queries = EmbeddingRanker(embeddings), QueryBatch.from_items(pairs.queries)
    scorings = [(scoring, weight, 1) for weight in popularity_weights]
    ranks = ranker.rank_targets(queries, pairs.targets, scorings, max_rank)
    ranks[:, pairs.is_repeat & ranker.is_known(pairs.targets)] = 1
    return ranks


def find_top_items(embeddings, queries, scoring, popularity_weight, k, candidates=None):
    batch = QueryBatch.from_items(np.asarray(queries))
    scoring = scoring, popularity_weight, 1
    return EmbeddingRanker(embeddings).get_top_k(batch, scoring, k, candidates)
