"""A trained hybrid, through `Model`."""

from functools import cache

import numpy as np
import pyarrow.parquet as pq
import pytest

import itemtune
from examples.make_sessions import generate_sessions
from itemtune_trainer.errors import InputError
from itemtune_trainer.models.model import Model
from itemtune_trainer.models.recipe import ModelRecipe
from tests.trainer.support.clustered_corpora import build_corpus_with_sides

SESSIONS = list(generate_sessions())
TRAINING_SESSIONS, NEW_SESSIONS = SESSIONS[:-200], SESSIONS[-200:]
QUERIES = [session[:-1] for session in NEW_SESSIONS[:40] if len(session) > 1]
EMBEDDING = {"epochs": 10, "scoring": "symmetric", "popularity_weight": 0.5}
VARIANTS = {
    "session": {"query": "session"},
    "item": {"exclude": "none"},
    "basket": {"query": "session", "exclude": "session", "ties": "unordered"},
    "counts": {"query": "session", "params": {"embedding": "none", "reranker_cases": 2000}},
}


@cache
def train_variant(name):
    sides = {id: str(len(id) + int(id[-1])) for session in SESSIONS[:500] for id in session}
    values = {"params": EMBEDDING | {"reranker_cases": 2000}} | VARIANTS[name]
    manifest = ModelRecipe(family="hybrid", seed=3, **values).build_manifest({})
    return Model.from_training(build_corpus_with_sides(TRAINING_SESSIONS, sides), manifest)


@pytest.fixture(params=VARIANTS)
def model(request):
    return train_variant(request.param)


def list_ids(recommendations):
    return [recommendation.id for recommendation in recommendations]


def test_a_saved_model_and_a_batch_give_the_same_lists(model, tmp_path):
    model.save(tmp_path / "model.parquet")
    expected = [model.recommend(query) for query in QUERIES]
    assert itemtune.load(tmp_path).recommend_batch(QUERIES) == expected
    schema = pq.read_schema(tmp_path / "model.parquet")
    assert "binary" not in str(schema.types)  # no column can hold a pickle


def test_candidates_are_all_reranked_with_the_scores_of_the_free_list(model):
    for query in QUERIES[:5]:
        best = model.recommend(query, 5)
        rare_ids = [id for id in model.items[-20:] if id not in query and id not in list_ids(best)]
        reranked = model.recommend(query, 100, candidates=[*rare_ids, *list_ids(best), "unknown"])
        assert sorted(list_ids(reranked)) == sorted([*rare_ids, *list_ids(best)])
        assert [each for each in reranked if each in best] == best


def test_excluding_items_only_removes_them(model):
    for query in QUERIES[:5]:
        results = model.recommend(query, 12)
        assert model.recommend(query, 10, exclude=list_ids(results[:4:2])) == [
            results[1],
            *results[3:],
        ]


def test_a_long_list_is_filled_with_every_allowed_item(model):
    query = QUERIES[0]
    results = model.recommend(query, 100_000)
    excluded = {"query": query[-1:], "session": query, "none": []}[model.manifest.exclude]
    assert sorted(list_ids(results)) == sorted(set(model.items) - set(excluded))
    assert results[:10] == model.recommend(query)
    assert (np.diff([result.score for result in results]) <= 0).all()


def test_its_vectors_and_its_filling_are_those_of_the_plain_embedding():
    hybrid = train_variant("session")
    plain = itemtune.fit(TRAINING_SESSIONS, seed=3, **EMBEDDING)
    assert hybrid.items == plain.items
    assert np.array_equal(hybrid.get_index_vectors(), plain.get_index_vectors())
    assert "rank as the row best does" in hybrid.manifest.notes[0]
    filled_ids = list_ids(hybrid.recommend(QUERIES[0], 500))[350:]
    plain_ids = list_ids(plain.recommend(QUERIES[0], 500))
    assert filled_ids == [id for id in plain_ids if id in filled_ids]


def test_without_an_embedding_it_has_no_vectors():
    model = train_variant("counts")
    assert not model.manifest.has_vectors
    with pytest.raises(InputError, match="no vectors"):
        model.get_index_vectors()


def test_the_order_within_a_basket_has_no_effect():
    model = train_variant("basket")
    for query in QUERIES[:10]:
        assert list_ids(model.recommend(query[::-1])) == list_ids(model.recommend(query))


def test_it_beats_its_own_embedding_on_new_sessions():
    cases = [(s[:end], s[end]) for s in NEW_SESSIONS for end in range(1, len(s))]

    def count_hits(model):
        lists = model.recommend_batch([query for query, _ in cases])
        return sum(target in list_ids(each) for each, (_, target) in zip(lists, cases, strict=True))

    plain = itemtune.fit(TRAINING_SESSIONS, seed=3, **EMBEDDING)
    assert count_hits(train_variant("session")) > count_hits(plain)
