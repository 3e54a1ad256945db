import json
import math
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from itemtune_workers.messages import Failure


def list_trial_states(harness, id):
    return [trial["state"] for trial in harness.list_trials(id)]


def test_a_repeated_idempotency_key_makes_one_study(harness):
    def post_study(spec):
        return harness.owner.post("/studies", json=spec, headers={"Idempotency-Key": "once"})

    with ThreadPoolExecutor(8) as pool:
        responses = list(pool.map(post_study, [{"dataset": harness.dataset}] * 8))
    assert len({response.json()["id"] for response in responses}) == 1
    assert post_study({"dataset": harness.dataset, "seed": 2}).status_code == 409
    assert len(harness.viewer.get("/studies").json()["items"]) == 1


def test_studies_are_filtered_and_paged(harness):
    sale = harness.create_study(name="50% Sale", tags=["shop"])
    others = [
        harness.create_study(client=harness.other, name=f"500 {number}") for number in range(3)
    ]
    harness.other.post(f"/studies/{others[0]}/pause")
    harness.other.patch(f"/studies/{others[1]}", json={"tags": ["shop", "new"]})

    def list_ids(**query):
        return [
            study["id"] for study in harness.viewer.get("/studies", params=query).json()["items"]
        ]

    assert list_ids(name="0% sA") == list_ids(name="50%") == list_ids(owner="owner") == [sale]
    assert list_ids(tag="shop") == [others[1], sale]
    assert list_ids(state="paused") == [others[0]]
    cursor = harness.viewer.get("/studies", params={"limit": 3}).json()["next"]
    assert list_ids(limit=3) + list_ids(cursor=cursor) == [*others[::-1], sale]


def test_a_pause_lets_running_trials_end_and_starts_none(harness):
    id = harness.start_study()
    harness.owner.post(f"/studies/{id}/pause")
    harness.run_until_idle()
    assert (harness.get_study(id)["state"], list_trial_states(harness, id)) == (
        "paused",
        ["completed"] * 2,
    )
    harness.owner.post(f"/studies/{id}/resume")
    harness.run_until_idle()
    assert (harness.get_study(id)["state"], list_trial_states(harness, id)) == (
        "completed",
        ["completed"] * 4,
    )


def test_a_cancel_stops_trials_and_keeps_results(harness):
    id = harness.start_study()
    harness.finish_task()
    harness.owner.post(f"/studies/{id}/cancel")
    harness.run_round()
    assert (len(harness.cluster.cancelled_tasks), harness.cluster.running_tasks) == (2, [])
    assert list_trial_states(harness, id) == ["completed", "cancelled", "cancelled"]
    assert harness.owner.post(f"/studies/{id}/resume").status_code == 409


def test_a_result_that_comes_after_its_study_was_deleted_is_dropped(harness):
    id = harness.start_study()
    assert harness.owner.delete(f"/studies/{id}").status_code == 204
    harness.finish_task()
    assert harness.cluster.running_tasks == []
    assert harness.owner.get(f"/studies/{id}/trials").status_code == 404


def test_a_higher_budget_extends_a_running_or_finished_study(harness):
    id = harness.start_study(points=6, search={"method": "grid", "trials": 2})
    for trials in (3, 5):
        harness.owner.patch(f"/studies/{id}", json={"search": {"trials": trials}})
        harness.run_until_idle()
        assert (harness.get_study(id)["state"], list_trial_states(harness, id)) == (
            "completed",
            ["completed"] * trials,
        )
    assert len({trial["params"]["window"] for trial in harness.list_trials(id)}) == 5


def test_a_reopened_study_keeps_its_report_in_every_state(harness):
    id = harness.complete_study(search={"method": "grid", "trials": 2})
    report = harness.viewer.get(f"/studies/{id}/report").json()
    harness.owner.patch(f"/studies/{id}", json={"search": {"trials": 4}})
    browser = httpx.Client(base_url=harness.url, trust_env=False)
    browser.post("/sign-in", data={"token": harness.service.settings.admin_token_file.read_text()})
    for action in ("pause", "resume", "cancel"):
        harness.owner.post(f"/studies/{id}/{action}").raise_for_status()
        assert harness.viewer.get(f"/studies/{id}/report").json() == report
        for path in (f"/v1/studies/{id}/report.html", f"/studies/{id}"):
            assert report["verdict"][0] in browser.get(path).raise_for_status().text


def test_an_invalid_enqueued_point_names_its_field(harness):
    id = harness.create_study()
    response = harness.owner.post(f"/studies/{id}/trials", json={"params": {"window": 0}})
    assert [error["field"] for error in response.json()["errors"]] == ["params.window"]


def test_a_warm_start_needs_a_study_of_the_same_family(harness):
    search = {"start_from": harness.create_study()}
    spec = {"dataset": harness.dataset, "family": "cooccurrence", "search": search}
    assert "family is sgns" in harness.owner.post("/studies", json=spec).json()["detail"]


def test_an_enqueued_point_runs_once_even_if_the_grid_has_it(harness):
    id = harness.create_study()
    for window in (9, 3, 3):
        harness.owner.post(f"/studies/{id}/trials", json={"params": {"window": window}})
    harness.run_until_idle()
    assert sorted(trial["params"]["window"] for trial in harness.list_trials(id)) == [1, 2, 3, 4, 9]
    assert set(list_trial_states(harness, id)) == {"completed"}


def test_failed_trials_can_be_retried(harness):
    id = harness.start_study(points=2)
    for _ in range(2):
        harness.finish_task(outcome=Failure("It diverged."))
    harness.run_until_idle()
    assert harness.get_study(id)["error"] == "All of its 2 trials failed. The first: It diverged."
    assert harness.get_study(id)["progress"]["failed"] == 2
    harness.owner.post(f"/studies/{id}/retry")
    harness.run_until_idle()
    assert (harness.get_study(id)["state"], harness.list_attempt_states(id, 0)) == (
        "completed",
        ["failed", "completed"],
    )


def test_a_clone_is_the_callers_and_repeats_the_results(harness):
    id = harness.complete_study(tags=["first"])
    clone = harness.other.post(f"/studies/{id}/clone", json={"name": "again"}).json()
    harness.run_until_idle()
    assert (clone["owner"], clone["name"], clone["tags"]) == ("other", "again", ["first"])
    assert [t["metrics"] for t in harness.list_trials(clone["id"])] == [
        t["metrics"] for t in harness.list_trials(id)
    ]


def test_events_follow_a_study_to_its_end(harness):
    id = harness.start_study()
    with harness.viewer.stream("GET", f"/studies/{id}/events") as response:
        events = (
            json.loads(line[5:]) for line in response.iter_lines() if line.startswith("data:")
        )
        assert next(events)["progress"]["running"] == 2
        harness.finish_task()
        progress = next(events)["progress"]
        assert progress["completed"] == 1
        assert progress["seconds_left"] > 0
        harness.run_until_idle()
        assert list(events)[-1]["state"] == "completed"


def test_a_waiting_study_says_what_for(harness):
    harness.restart_scheduler(cores=0)
    first = harness.create_study()
    assert harness.get_study(first)["waiting_for"] == "a worker to join the cluster"
    harness.restart_scheduler(cores=1)
    second = harness.create_study()
    harness.run_round()
    assert [harness.get_study(id)["waiting_for"] for id in (first, second)] == [None, "a free core"]


def test_a_dataset_in_use_stays_and_a_deleted_one_leaves_its_reports(harness, sessions_file):
    dataset = harness.upload_dataset(sessions_file.read_bytes() + b"one more\n")
    [shards] = (harness.service.settings.home / "store/datasets").glob(f"{dataset}-*")
    id = harness.create_study(dataset=dataset)
    assert harness.owner.delete(f"/datasets/{dataset}").status_code == 409
    harness.run_until_idle()
    harness.owner.post("/models", json={"study": id}).raise_for_status()
    assert harness.owner.delete(f"/datasets/{dataset}").status_code == 409
    harness.run_until_idle()
    assert harness.owner.delete(f"/datasets/{dataset}").status_code == 204
    assert not shards.exists()
    assert harness.viewer.get(f"/studies/{id}/report").json()["rows"]["best"]
    assert harness.owner.post(f"/studies/{id}/clone").status_code == 422


def test_metrics_count_the_work_and_name_nobody(harness):
    harness.start_study(name="secret plan")
    harness.finish_task()
    metrics = harness.anonymous.get("/metrics").text
    assert 'itemtune_trials{state="completed"} 1.0' in metrics
    assert 'itemtune_studies{state="running"} 1.0' in metrics
    assert 'itemtune_request_seconds_count{route="create_study",status="201"}' in metrics
    assert "secret" not in metrics
    assert "owner" not in metrics


@pytest.mark.parametrize("reverse", [False, True])
@pytest.mark.parametrize("order", ["number", "score", "cpu_seconds", "window", "context"])
def test_trials_are_paged_in_the_order_of_any_column(harness, order, reverse):
    id = harness.complete_study(
        space={"window": [2, 10, "all"], "context": ["both", "next"], "epochs": 1}
    )
    query, trials = {"order": order, "reverse": reverse, "limit": 2, "cursor": ""}, []
    while query["cursor"] is not None:
        page = harness.viewer.get(f"/studies/{id}/trials", params=query).json()
        trials, query["cursor"] = trials + page["items"], page["next"]

    def get_sort_value(trial):
        value = (trial | trial["params"] | {"score": -trial["metrics"]["hr@10"]})[order]
        return math.inf if value == "all" else value

    assert sorted(trial["number"] for trial in trials) == list(range(6))
    assert list(map(get_sort_value, trials)) == sorted(map(get_sort_value, trials), reverse=reverse)


def test_a_tasks_name_has_its_study_its_kind_and_its_trials_number(harness):
    id = harness.create_study(points=2, name="spring")
    names = []
    while harness.get_study(id)["state"] != "completed":
        harness.run_round()
        if harness.cluster.running_tasks:
            names.append(harness.cluster.running_tasks[0].name)
            harness.finish_task()
    kinds = ("split", "trial 0", "trial 1", "final trial 0")
    assert names[:4] == [f"spring (study {id}): {kind}" for kind in kinds]
