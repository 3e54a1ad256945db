"""`itemtune.evaluate` and `itemtune.split`."""

import math
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

import itemtune
from itemtune_trainer.model_evaluation import case_sets
from tests.trainer.support.clustered_corpora import generate_clustered_sessions

pytestmark = pytest.mark.filterwarnings("ignore::itemtune.DataWarning")

SESSIONS = generate_clustered_sessions(400, cluster_count=3, cluster_size=6)
IDS = sorted({id for session in SESSIONS for id in session})
NINTH_WEEK = "2024-02-26"


@pytest.fixture(scope="module")
def models():
    """Return a model of each family for each value of `exclude`."""
    families = {
        "sgns": {"dim": 8, "subsample": 0},
        "cooccurrence": {"rule": "item_knn"},
        "hybrid": {"dim": 8, "subsample": 0},
    }
    return {
        (family, exclude): itemtune.fit(
            SESSIONS, family=family, query="session", exclude=exclude, **parameters
        )
        for family, parameters in families.items()
        for exclude in ("query", "session", "none")
    }


def rank_by_loop(model, sessions, query, k):
    """Return each case's rank, from `recommend`."""
    ranks = []
    for session in sessions:
        for end, target in enumerate(session[1:], 1):
            items = session[:end]
            excluded = {"query": items[-1:], "session": items, "none": []}[model.manifest.exclude]
            if target in excluded:
                continue
            try:
                if query == "session":
                    results = model.recommend(items, k)
                else:
                    results = model.recommend(items[-1], k, exclude=excluded)
            except itemtune.UnknownItemError:
                results = []
            ids = [result.id for result in results]
            ranks.append(ids.index(target) + 1 if target in ids else 0)
    return ranks


@pytest.mark.parametrize("family", ["sgns", "cooccurrence", "hybrid"])
@given(
    sessions=st.lists(st.lists(st.sampled_from([*IDS, "new", "other"]), max_size=6), max_size=6),
    query=st.sampled_from(["item", "session"]),
    exclude=st.sampled_from(["query", "session", "none"]),
    max_batch_items=st.sampled_from([40, 1 << 22]),
)
def test_evaluate_equals_a_loop(models, family, sessions, query, exclude, max_batch_items):
    model, sessions = models[family, exclude], [IDS[:2], *sessions]
    expected = rank_by_loop(model, sessions, query, 12)
    assume(expected)
    with patch.object(case_sets, "_MAX_BATCH_ITEMS", max_batch_items):
        result = itemtune.evaluate(model, sessions, query=query, cutoffs=[3, 12])
    assert result.ranks.tolist() == expected
    assert result["cases"] == len(list(result.cases)) == len(expected)
    gains = {
        "hr@3": lambda _: 1,
        "mrr@12": lambda r: 1 / r,
        "ndcg@10": lambda r: 1 / math.log2(r + 1),
    }
    for name, compute_gain in gains.items():
        hits = [rank for rank in expected if 0 < rank <= int(name.partition("@")[2])]
        expected_mean = sum(map(compute_gain, hits)) / len(expected)
        assert result["metrics"][name]["mean"] == pytest.approx(expected_mean)


def test_the_first_models_protocol_applies_to_both(models):
    model, other = models["sgns", "session"], models["cooccurrence", "none"]
    result = itemtune.evaluate(model, SESSIONS[:50], against=other)
    alone = itemtune.evaluate(other, SESSIONS[:50], exclude="session")
    assert (result["protocol"]["query"], result["protocol"]["exclude"]) == ("session", "session")
    assert result["against_metrics"] == alone["metrics"]
    assert np.array_equal(result.against_ranks, alone.ranks)
    difference = result["metrics"]["mrr@10"]["mean"] - alone["metrics"]["mrr@10"]["mean"]
    assert result["difference"]["mrr@10"]["mean"] == pytest.approx(difference)


def test_a_sample_has_the_requested_size_and_depends_on_its_seed(models):
    def list_cases(seed):
        return list(
            itemtune.evaluate(models["sgns", "query"], SESSIONS, sample_size=70, seed=seed).cases
        )

    assert len(list_cases(1)) == 70
    assert list_cases(1) == list_cases(1) != list_cases(2)


def test_data_from_a_training_period_is_rejected_with_the_remedy(log_file):
    model = itemtune.fit(log_file, import_options={"until": NINTH_WEEK})
    assert f"{model.manifest.training_period[1]:%F}" == "2024-02-25"
    since = {"since": NINTH_WEEK}
    assert itemtune.evaluate(model, log_file, import_options=since)["cases"] > 1000
    with pytest.raises(itemtune.InputError, match=r"The model was trained .*until.*since"):
        itemtune.evaluate(model, log_file)
    with pytest.raises(itemtune.InputError, match="The other model was trained on events from"):
        itemtune.evaluate(model, log_file, against=itemtune.fit(log_file), import_options=since)
    with pytest.raises(itemtune.InputError, match="The model was trained"):
        itemtune.evaluate(itemtune.fit(log_file), itemtune.split(log_file).test)


def test_new_data_is_read_with_the_models_import_options():
    log = pd.DataFrame(
        [(index // 4, index, id) for index, session in enumerate(SESSIONS) for id in session],
        columns=["session_id", "order", "item"],
    )
    model = itemtune.fit(log, import_options={"session": "order", "sample": 0.5})
    assert itemtune.evaluate(model, log)["sessions"] == len(SESSIONS)
    assert itemtune.evaluate(model, log, inherit=False)["sessions"] == len(SESSIONS) // 4


def test_a_split_by_dates_has_the_events_of_each_period(log_file):
    dates = {"validation_start": "2024-02-19", "test_start": NINTH_WEEK}
    split = itemtune.split(log_file, exclude="none", **dates)
    log = pd.read_csv(log_file)
    periods = np.searchsorted(list(dates.values()), log["time"], side="right")
    assert [id for session in split.train for id in session] == log["item"][periods == 0].tolist()
    is_step = log["session"].duplicated()
    for period, cases in enumerate((split.validation, split.test), 1):
        expected = log["item"][is_step & (periods == period)]
        assert sorted(target for _, target in cases) == sorted(expected)
    model = itemtune.fit(split.train)
    from_log = itemtune.evaluate(model, log_file, **dates)
    assert from_log == itemtune.evaluate(model, split.test)


@pytest.mark.parametrize(
    ("dates", "expected"),
    [
        ({"validation_start": "2024-01-29"}, ("2024-01-29", "2024-02-1")),
        ({"test_start": "2024-02-05T12:00+01:00"}, ("2024-01-29", "2024-02-05T12:00+01:00")),
    ],
)
def test_a_missing_date_is_derived_from_the_other(log_file, dates, expected):
    protocol = itemtune.split(log_file, **dates).test.protocol
    assert protocol.validation_start.startswith(expected[0])
    assert protocol.test_start.startswith(expected[1])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"objective": "recall@10"}, "write hr@10, its equivalent"),
        ({"objective": "HR@10"}, "write hr@10$"),
        ({"objective": "NDCG at 20"}, "write ndcg@20$"),
        ({"objective": "auc"}, "write one of hr, ndcg, mrr"),
        ({"test_start": "03/04/2024"}, "test_start: must be a date like 2024-03-25"),
        ({"test_start": "2030-01-01"}, "the data's are from 2024-01-01"),
        ({"validation_start": "2023-01-01"}, "must leave pairs of events for training"),
        ({"test_start": "2024-02-01", "split": "sessions"}, 'need split "time"'),
        ({"validation_start": "2024-02-01", "test_start": "2024-02-01"}, "must be earlier"),
        ({"qery": "item"}, "qery: there is no such field"),
    ],
)
def test_an_invalid_protocol_is_rejected_with_what_to_write(log_file, options, message):
    with pytest.raises(itemtune.InputError, match=message):
        itemtune.split(log_file, **options)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda model: itemtune.evaluate(model, [["x", "y"]]), "knows none of the data's items"),
        (lambda model: itemtune.evaluate(model, [IDS[:1]]), "no session of two events"),
        (lambda model: itemtune.evaluate(model, [IDS[:1] * 2]), "target repeats its query"),
        (lambda _: itemtune.evaluate({}, SESSIONS), "save_word2vec_format"),
        (lambda _: itemtune.fit(SESSIONS, vector_size=8), "write dim for gensim's vector_size"),
        (lambda _: itemtune.fit(SESSIONS, sg=1), "omit it: training is skip-gram"),
        (
            lambda model: itemtune.evaluate(model, itemtune.split(SESSIONS).test, query="item"),
            "Pass query to split instead",
        ),
    ],
)
def test_a_likely_mistake_is_rejected_with_the_cause(models, call, message):
    with pytest.raises(itemtune.InputError, match=message):
        call(models["sgns", "query"])
