"""`Model.recommend` and `recommend_batch`, and that they serve the lists that are evaluated."""

import pickle
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import itemtune
from itemtune_trainer.data.sessions import build_corpus
from itemtune_trainer.evaluation.protocol import Protocol
from itemtune_trainer.evaluation.splits import make_split
from itemtune_trainer.models.family import TrainingSettings
from itemtune_trainer.models.model import Model
from itemtune_trainer.models.recipe import ModelRecipe
from itemtune_trainer.ranking.shortlists import Shortlister
from tests.trainer.support.clustered_corpora import generate_clustered_sessions

SESSIONS = [[int(id.replace("-", "")) for id in each] for each in generate_clustered_sessions(300)]
PARAMS = {"epochs": 10, "dim": 16, "subsample": 0, "decay": 0.5}
RECIPES = {
    "sgns": {"params": PARAMS},
    "item_knn": {"baseline": "item_knn", "params": {"decay": 0.3}},
    "recent_popularity": {"baseline": "recent_popularity"},
    "hybrid": {"family": "hybrid", "params": PARAMS},
}


@pytest.fixture(scope="module")
def model():
    return itemtune.fit(SESSIONS, **PARAMS)


def list_ids(recommendations):
    return [recommendation.id for recommendation in recommendations]


@pytest.mark.parametrize("name", RECIPES)
@pytest.mark.parametrize("query", ["item", "session"])
@pytest.mark.parametrize("exclude", ["query", "session", "none"])
def test_the_served_lists_are_the_evaluated_ones(name, query, exclude, tmp_path):
    sessions = [[*each[:2], f"new{index}", *each[2:]] for index, each in enumerate(SESSIONS[-60:])]
    sessions = [[*each, each[0]] for each in SESSIONS[:-60]] + sessions
    rules = {"query": query, "exclude": exclude, "split": "last_sessions"}
    split = make_split(build_corpus(sessions), Protocol(**rules), 1)
    recipe = ModelRecipe(seed=1, **rules, **RECIPES[name])
    family, parameters = recipe.resolve_family()
    ranker = family.fit_model(split.train, parameters, TrainingSettings(1, 1, split.protocol))
    cases = split.test
    [ranks] = ranker.rank_targets(cases.queries, cases.targets, [parameters.get_scoring()], 5)

    Model.from_training(split.train, recipe.build_manifest({})).save(tmp_path / "model.parquet")
    model, served_ranks = itemtune.load(tmp_path), []
    for position in cases.pairs.positions:
        *items, target = sessions[position // 9][: position % 9 + 1]
        if query == "item":
            earlier_ids, items = items if exclude == "session" else [], items[-1:]
            [results] = model.recommend_batch([items], 5, exclude=earlier_ids)
        else:
            [results] = model.recommend_batch([items], 5)
        is_hit = str(target) in list_ids(results) and not results.is_fallback
        served_ranks.append(list_ids(results).index(str(target)) + 1 if is_hit else 0)
    assert served_ranks == ranks.tolist()
    assert 0 < np.mean(ranks > 0) < 1


def test_a_cart_is_the_weighted_sum_of_its_vectors_in_an_inner_product_index(model):
    query_vectors, item_vectors = model.get_index_vectors()
    rows = [model.items.index(id) for id in ("10", "21", "32")]
    scores = item_vectors @ np.average(query_vectors[rows], axis=0, weights=[0.25, 0.5, 1])
    expected = [model.items[row] for row in np.argsort(-scores) if row != rows[-1]]
    assert list_ids(model.recommend(["10", "21", "32"])) == expected[:10]
    basket_scores = item_vectors @ np.average(query_vectors[rows], axis=0, weights=[0.5, 1, 1])
    [best] = model.recommend(["10", ["21", "32"]], 1, candidates=["11"])
    assert best.score == pytest.approx(basket_scores[model.items.index("11")], abs=1e-5)


def test_concurrent_first_calls_build_one_index_and_the_model_stays_picklable(monkeypatch):
    model, built_indexes = itemtune.fit(SESSIONS, **PARAMS), []
    initialize = Shortlister.__init__

    def initialize_slowly(index, *arguments):
        built_indexes.append(index)
        time.sleep(0.05)
        initialize(index, *arguments)

    monkeypatch.setattr(Shortlister, "__init__", initialize_slowly)
    with ThreadPoolExecutor(8) as executor:
        lists = list(executor.map(model.recommend, SESSIONS[:8]))
    assert len(built_indexes) == 1
    assert pickle.loads(pickle.dumps(model)).recommend_batch(SESSIONS[:8]) == lists


def test_ids_may_be_integers_and_unknown_ones_are_passed_over(model):
    expected = model.recommend(["10", "21"], candidates=["11", "12", "22"], exclude=["12"])
    assert sorted(list_ids(expected)) == ["11", "22"]
    for query in ([10, 21], np.array([10, 21]), ("new", 10, "other", 21, "last"), iter([10, 21])):
        assert model.recommend(query, 10, {11, 12, 22, 999}, np.array([12, 998])) == expected


@pytest.mark.parametrize("query", ["new", ["new", 999], []])
def test_a_query_without_a_known_item_is_an_error_alone_and_a_fallback_in_a_batch(model, query):
    with pytest.raises(itemtune.UnknownItemError, match="The model has no item"):
        model.recommend(query)
    known, fallback = model.recommend_batch([10, query], 3, exclude=model.items[:1])
    assert list_ids(fallback) == model.items[1:4]
    assert [each.is_fallback for each in (known, *known)] == [False] * 4
    assert [each.is_fallback for each in (fallback, *fallback)] == [True] * 4
    assert pickle.loads(pickle.dumps(fallback))[0].is_fallback
    [restricted] = model.recommend_batch([query], candidates=model.items[:2:-1], count=2)
    assert list_ids(restricted) == model.items[3:5]


def test_each_query_of_a_batch_can_have_its_own_exclusions(model):
    ids = list_ids(model.recommend(10, 3))
    lists = model.recommend_batch([10, 10, 10], 1, exclude=[[], ids[:1], ids[:2]])
    assert [each[0].id for each in lists] == ids
    assert model.recommend_batch([]) == []


def test_under_one_item_queries_an_excluded_session_has_no_other_effect():
    model = itemtune.fit(SESSIONS, exclude="session", **PARAMS)
    assert model.recommend([11, 30, 10]) == model.recommend(10, exclude=[11, 30])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda model: model.recommend({"10", "11"}), "a query must be a list"),
        (lambda model: model.recommend([10.5]), "text or whole numbers"),
        (lambda model: model.recommend([[["10"]]]), "text or whole numbers"),
        (lambda model: model.recommend("10", 0), "count must be"),
        (lambda model: model.recommend("10", exclude="11"), "exclude must be a list of ids"),
        (lambda model: model.recommend("10", candidates="11"), "candidates must be a list of ids"),
        (lambda model: model.recommend_batch("10"), "queries must be a list"),
        (lambda model: model.recommend_batch([10, 11], exclude=[[10]]), "each of the 2 queries"),
        (lambda _: itemtune.fit(SESSIONS, exclude="all"), "should be 'query', 'session' or 'none'"),
    ],
)
def test_invalid_arguments_are_rejected_with_the_cause(model, call, message):
    with pytest.raises(itemtune.InputError, match=message):
        call(model)
