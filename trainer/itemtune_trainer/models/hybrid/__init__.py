"""A two-stage recommender: candidates from several sources, and a reranker over their features."""
