import numpy as np
import pyarrow as pa
import pytest

from itemtune_trainer.models.model import Model
from itemtune_trainer.models.recipe import ModelRecipe
from itemtune_trainer.ranking.embedding_ranker import EmbeddingRanker
from tests.trainer.support.embeddings import SCORINGS, build_random_embeddings


@pytest.mark.parametrize("k", [1, 10, 300])
@pytest.mark.parametrize("scoring", SCORINGS)
def test_a_single_query_gets_the_same_list_as_in_a_batch(scoring, k):
    embeddings = build_random_embeddings(300, 20)
    for matrix in (embeddings.inputs, embeddings.outputs):
        matrix[200:230], matrix[7] = matrix[3], np.nan  # ties, and an invalid row
    catalogue = pa.table({"id": list(map(str, range(300))), "count": embeddings.counts})
    recipe = ModelRecipe(params={"scoring": scoring, "popularity_weight": 0.1})
    model = Model(catalogue, recipe.build_manifest({}), EmbeddingRanker(embeddings))

    queries = np.arange(20, dtype=np.uint32)
    single_results = [model.get_top_k(queries[[query]], k) for query in queries]
    for batch_result, parts in zip(
        model.get_top_k(queries, k), zip(*single_results, strict=True), strict=True
    ):
        np.testing.assert_array_equal(batch_result, np.concatenate(parts))
