from itertools import product

import httpx
import pytest

import itemtune
from itemtune.errors import FailedError
from tests.support.service_process import run_study, wait_until

GRID = {"method": "grid"}


def test_a_grid_runs_on_real_data_over_plain_http(service_process, shared_directory):
    http = service_process.http
    with (shared_directory / "data" / "ecommerce.txt").open("rb") as file:
        dataset = http.post("/v1/datasets", files={"file": file}).json()
    assert dataset["state"] in ("importing", "ready")
    spec = {
        "dataset": dataset["id"],
        "search": GRID,
        "space": {"window": 3, "epochs": [2, 30], "ns_exponent": {"low": 0, "high": 1, "step": 1}},
        "protocol": {"preset": "paper", "retrainings": 2},
    }
    study_path = f"/v1/studies/{http.post('/v1/studies', json=spec).json()['id']}"
    wait_until(lambda: http.get(study_path).json()["state"] == "completed")

    profile = http.get(f"/v1/datasets/{dataset['id']}").json()["profile"]
    assert (profile["sessions"], profile["events"], profile["items"]) == (4234, 406_632, 3684)
    assert len(http.get(f"{study_path}/trials").json()["items"]) == 4
    report = http.get(f"{study_path}/report").json()
    best, defaults = report["rows"]["best"], report["rows"]["defaults"]
    assert (best["params"]["epochs"], best["params"]["scoring"]) == (30, "euclidean")
    assert 0.22 < defaults["test"]["hr@10"]["mean"] < best["test"]["hr@10"]["mean"] < 0.31
    assert report["cpu_seconds"] > 0


def test_a_grid_runs_every_point_once_and_stops(client, dataset):
    space = {"window": [2, 2.0, "all"], "ns_exponent": [1, 1.0, -0.5]}
    space["scoring"] = ["cosine", "euclidean"]
    study_id, trials, _ = run_study(client, dataset, search=GRID, space=space)

    points = [tuple(trial["params"][name] for name in space) for trial in trials]
    assert len(points) == 8
    assert set(points) == set(product([2, "all"], [1, -0.5], ["cosine", "euclidean"]))
    assert [trial["number"] for trial in trials] == list(range(8))
    assert all(trial["state"] == "completed" and trial["metrics"]["hr@10"] > 0 for trial in trials)
    assert client.study(study_id)["progress"]["share"] == 1


@pytest.mark.parametrize("method", ["random", "tpe", "auto"])
def test_a_sampler_never_repeats_a_point_and_stops_when_none_is_left(client, dataset, method):
    space = {"window": [1, 2, 3, 4], "negatives": {"low": 1, "high": 4}}
    _, trials, _ = run_study(client, dataset, search={"method": method, "trials": 40}, space=space)
    points = [(trial["params"]["window"], trial["params"]["negatives"]) for trial in trials]
    assert sorted(points) == list(product([1, 2, 3, 4], repeat=2))


def test_a_trials_score_equals_that_of_fit_on_the_same_pairs(client, dataset, sessions_file):
    sessions = [line.split() for line in sessions_file.read_text().splitlines()]
    pairs = [session[-2:] for session in sessions[:500] if session[-2] != session[-1]]
    _, [trial], _ = run_study(
        client, dataset, search=GRID, space={"epochs": 20}, protocol={"validation": pairs}
    )

    model = itemtune.fit(
        [session[:-1] for session in sessions], seed=trial["seed"], **trial["params"]
    )
    unit_vectors = model.vectors / ((model.vectors**2).sum(axis=1, keepdims=True) ** 0.5)
    index_by_item = {item: number for number, item in enumerate(model.items)}
    hits = [
        (query, target)
        for query, target in pairs
        if query in index_by_item
        and target in index_by_item
        and index_by_item[target]
        in (-unit_vectors @ unit_vectors[index_by_item[query]]).argsort()[1:11]
    ]
    assert trial["metrics"]["hr@10"] == pytest.approx(len(hits) / len(pairs), abs=1.5 / len(pairs))


def test_a_diverged_trial_fails_without_failing_the_study(client, dataset):
    space = {"learning_rate": [0.025, 1000]}
    _, trials, report = run_study(client, dataset, search=GRID, space=space)
    completed, diverged = sorted(trials, key=lambda trial: trial["params"]["learning_rate"])
    assert (completed["state"], diverged["state"]) == ("completed", "failed")
    assert diverged["metrics"] is None
    assert "diverged" in diverged["error"]
    assert report["rows"]["best"]["params"]["learning_rate"] == 0.025


def test_a_study_whose_trials_all_fail_reports_the_cause(client, dataset):
    with pytest.raises(FailedError, match=r"All of its 2 trials failed.*min_count"):
        run_study(client, dataset, search=GRID, space={"min_count": [10**6, 10**7]})


def test_rows_that_differ_only_in_scoring_are_both_reported(client, dataset):
    spec = {"space": {"scoring": "symmetric"}, "protocol": {"retrainings": 1}}
    rows = run_study(client, dataset, search=GRID, **spec)[2]["rows"]
    assert [rows[name]["params"]["scoring"] for name in ("best", "defaults")] == [
        "symmetric",
        "cosine",
    ]


def test_an_enqueued_point_from_outside_the_space_can_win(client, dataset):
    space = {"subsample": {"low": 1e-5, "high": 1e-4, "log": True}}
    study_id, _, _ = run_study(
        client, dataset, search={"method": "random", "trials": 1}, space=space
    )
    client.enqueue(study_id, subsample=0, epochs=60)
    assert client.wait(study_id)["rows"]["best"]["params"]["subsample"] == 0


def test_one_item_sessions_fail_the_study_clearly(client, tmp_path):
    (file := tmp_path / "single_items.jsonl").write_text('["a"]\n["b"]\n["c"]\n')
    with pytest.raises(FailedError, match="two or more"):
        run_study(client, client.upload(file)["id"])


def test_the_dashboard_needs_rays_token_and_shows_trials_by_study(service_process, client, dataset):
    id, *_ = run_study(client, dataset, name="spring sale", search=GRID, space={"window": [1, 2]})
    tasks_url = f"{client.call('GET', '/status')['dashboard_url']}/api/v0/tasks"
    assert httpx.get(tasks_url).status_code == 401

    headers = {"Authorization": f"Bearer {(service_process.home / 'ray.token').read_text()}"}

    def is_listed(kind):
        name = f"spring sale (study {id}): {kind}"
        name_filter = {"filter_keys": "name", "filter_predicates": "=", "filter_values": name}
        response = httpx.get(tasks_url, headers=headers, params=name_filter, timeout=60).json()
        return bool(response["data"]["result"]["result"])

    kinds = ("trial 0", "trial 1", "final trial 0")
    assert wait_until(lambda: all(map(is_listed, kinds)), timeout=60)
