"""The stage `reranking`, and the rows, exports and recommendations that follow from it."""

import random

import pytest

from itemtune_trainer.data.sessions import build_corpus
from itemtune_trainer.evaluation.protocol import Protocol
from itemtune_trainer.evaluation.splits import make_split
from itemtune_workers.messages import Failure

DEFAULT_SEARCH = {"space": None, "search": {"trials": 2}, "max_cores": 1}
RERANKED_ROWS = ["hybrid", "hybrid_without_embeddings"]


@pytest.fixture
def sessions(sessions_file):
    return [line.split() for line in sessions_file.read_text().splitlines()[:1200]]


def upload_sessions(harness, sessions):
    return harness.upload_dataset("".join(" ".join(each) + "\n" for each in sessions).encode())


def get_report(harness, id):
    return harness.viewer.get(f"/studies/{id}/report").raise_for_status().json()


def run_until_reranking(harness, **spec):
    id = harness.start_study(points=1, reranker=True, **spec)
    while not harness.cluster.running_tasks[0].job.trial.family:
        harness.finish_task()
        harness.run_round()
    return id


def train_model(harness, study_id, row):
    id = harness.owner.post("/models", json={"study": study_id, "row": row}).json()["id"]
    harness.run_until_idle()
    return harness.owner.get(f"/models/{id}").json()


@pytest.mark.parametrize("split", ["last_item", "last_sessions"])
def test_changing_every_test_target_changes_no_choice(harness, sessions, split):
    protocol = {"query": "session", "exclude": "none", "split": split, "retrainings": 1}
    test = make_split(build_corpus(sessions), Protocol(**protocol), 1).test
    events = [id for session in sessions for id in session]
    for position in test.pairs.positions:
        events[position] = events[position * 7 % 1000] if position % 2 else f"new{position}"
    remaining_events = iter(events)
    changed_sessions = [[next(remaining_events) for _ in session] for session in sessions]

    choices, scores = [], []
    for data in (sessions, changed_sessions):
        dataset = upload_sessions(harness, data)
        id = harness.complete_study(dataset=dataset, protocol=protocol, **DEFAULT_SEARCH)
        report = get_report(harness, id)
        rows = {name: (row["params"], row["validation"]) for name, row in report["rows"].items()}
        choices.append((report["winner"], report["default_export"], rows))
        scores.append(report["rows"]["hybrid"]["test"]["hr@10"]["mean"])
    assert choices[0] == choices[1]
    assert scores[0] > 3 * scores[1]
    assert list(rows)[:3] == [*RERANKED_ROWS, "best"]
    assert rows["best"][0].items() <= rows["hybrid"][0].items()
    assert "decay" in rows["item_knn"][0]


def test_shuffled_events_give_no_claim_of_a_gain(harness, sessions):
    events = [id for session in sessions for id in session]
    random.Random(0).shuffle(events)
    dataset = upload_sessions(harness, [[events.pop() for _ in session] for session in sessions])
    report = get_report(harness, harness.complete_study(dataset=dataset, **DEFAULT_SEARCH))
    assert "hybrid" in report["rows"]
    assert not [line for line in report["verdict"] if "beats" in line and "popularity" in line]


@pytest.mark.parametrize(
    "spec",
    [
        {"reranker": False},
        {"space": {"epochs": [1, 2]}},
        {"protocol": {"preset": "paper", "retrainings": 1}},
        {"search": {"method": "random", "trials": 1}, "space": {"epochs": [1, 2]}},
    ],
)
def test_only_the_default_search_has_the_stage_by_default(harness, sessions, spec):
    dataset = upload_sessions(harness, sessions[:300])
    report = get_report(harness, harness.complete_study(dataset=dataset, **DEFAULT_SEARCH | spec))
    assert not report["rows"].keys() & RERANKED_ROWS
    assert not report["unavailable"].keys() & RERANKED_ROWS
    assert report["default_export"] == "best"
    assert ("item_knn" in report["rows"]) == ("protocol" not in spec)


def test_a_family_without_a_reranker_rejects_it(harness):
    spec = {"dataset": harness.dataset, "family": "cooccurrence", "reranker": True}
    assert "reranker: no installed family" in harness.owner.post("/studies", json=spec).text


def test_the_stage_survives_a_restart_and_a_failed_row(harness):
    id = run_until_reranking(harness)
    assert harness.get_study(id)["progress"]["stage"] == "reranking"
    harness.restart_scheduler(cores=1)
    harness.run_round()
    harness.finish_task(outcome=Failure("No memory."))
    harness.run_until_idle()
    report = get_report(harness, id)
    assert report["unavailable"]["hybrid"] == "Its training failed: No memory."
    assert (report["winner"], report["default_export"]) == (RERANKED_ROWS[1], "best")

    harness.owner.post(f"/studies/{id}/retry").raise_for_status()
    harness.run_until_idle()
    assert get_report(harness, id)["default_export"] == "hybrid"


def test_a_stored_model_keeps_the_protocol_and_serves_carts_and_batches(harness, sessions):
    protocol = {"query": "session", "exclude": "session", "retrainings": 1}
    dataset = upload_sessions(harness, sessions)
    study_id = harness.complete_study(dataset=dataset, points=1, reranker=True, protocol=protocol)
    cart = max(sessions, key=len)
    for row in ("hybrid", "best", "item_knn"):
        model = train_model(harness, study_id, row)
        assert (model["manifest"]["query"], model["manifest"]["exclude"]) == ("session", "session")
        assert model["manifest"]["params"] == get_report(harness, study_id)["rows"][row]["params"]
        path = f"/models/{model['id']}/recommendations"
        results = harness.viewer.post(path, json={"item": cart, "count": 5}).json()
        assert not {result["id"] for result in results} & set(cart)

        body = {"queries": [cart, [7]], "count": 4, "exclude": [results[0]["id"], 8]}
        known, fallback = harness.viewer.post(f"{path}/batch", json=body).json()
        assert known == results[1:]
        assert [result["is_fallback"] for result in (known[0], *fallback)] == [False] + [True] * 4

    problem = harness.viewer.post(path, json={"item": [7, "new"]}).json()
    assert (problem["status"], problem["type"]) == (422, "urn:itemtune:unknown-item")
    body = {"queries": ["a"] * 300, "count": 1000}
    assert "allow 200 in one request" in harness.viewer.post(f"{path}/batch", json=body).text


def test_tied_times_govern_the_search_the_report_and_the_model(harness, sessions):
    rows = (f"{order},{id},{order}\n" for order, ids in enumerate(sessions[:300]) for id in ids)
    dataset = harness.upload_dataset(("order,item,time\n" + "".join(rows)).encode())
    id = harness.complete_study(dataset=dataset, reranker=False, **DEFAULT_SEARCH)
    report = get_report(harness, id)
    assert report["protocol"]["ties"] == "unordered"
    assert "count as unordered" in report["verdict"][-1]
    assert min(trial["params"]["window"] for trial in harness.list_trials(id)) >= 10
    assert train_model(harness, id, "best")["manifest"]["ties"] == "unordered"
