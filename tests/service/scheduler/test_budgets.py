"""Whole studies under a CPU budget, with simulated trainings, so that no clock is involved."""

import re
import time

import pytest

from itemtune_trainer.evaluation.results import EvaluationResult
from itemtune_trainer.models.registry import get_family
from itemtune_trainer.models.sgns.parameters import DEFAULTS
from itemtune_workers.messages import Success, TrialResult
from itemtune_workers.tasks.dispatch import execute_job


def score_by_epochs(trial):
    return trial.parameters.epochs / (trial.parameters.epochs + 400)


def simulate_trial(trial, test_pair_count, seconds, score):
    evaluation = EvaluationResult(
        dict.fromkeys(("hr@10", "ndcg@10", "mrr@10"), score),
        test_ranks=bytes(2 * test_pair_count),
        exposure={"coverage": 1, "popular_share": 0},
    )
    evaluations = dict.fromkeys(trial.scorings, evaluation)
    return Success(TrialResult(evaluations, get_family().version, 0.8 * seconds), seconds)


def simulate_study(harness, get_seconds, get_score=score_by_epochs, **spec):
    """Return the report of a study whose trials take `get_seconds(trial, predicted_seconds)`."""
    id = harness.create_study(protocol={}, **spec)
    harness.run_round()
    summary = execute_job(harness.cluster.running_tasks[0].job).result
    harness.finish_task(outcome=Success(summary))
    return finish_study(harness, id, summary.pairs.test, get_seconds, get_score)


def finish_study(harness, id, test_pair_count, get_seconds, get_score=score_by_epochs):
    while harness.get_study(id)["state"] in ("queued", "running"):
        harness.run_round()
        for task in list(harness.cluster.running_tasks):
            seconds = get_seconds(task.job.trial, task.predicted_seconds)
            score = get_score(task.job.trial)
            harness.finish_task(
                task, simulate_trial(task.job.trial, test_pair_count, seconds, score)
            )
    return harness.viewer.get(f"/studies/{id}/report").raise_for_status().json()


@pytest.mark.parametrize(("final_seconds", "seed_count"), [(100, 3), (200, 2), (330, 1)])
def test_further_seeds_depend_on_the_measured_cost_of_the_first(harness, final_seconds, seed_count):
    def get_seconds(trial, _):
        return final_seconds if trial.is_final else 0

    search = {"method": "grid", "cpu_seconds": 900}
    report = simulate_study(harness, get_seconds, points=1, search=search)
    assert [len(report["rows"][row]["seeds"]) for row in ("best", "defaults")] == [seed_count] * 2
    assert report["cpu_seconds"] <= 900


@pytest.mark.parametrize("budget", [3, 4, 4.5, 5, 5.5, 10])
def test_a_budget_holds_when_a_scaled_model_costs_far_more_than_predicted(
    harness, monkeypatch, budget
):
    monkeypatch.setattr("time.thread_time", lambda: 0)  # so that the sampler is charged nothing
    harness.restart_scheduler(cores=1)
    seen_shapes, underestimated_trials = set(), []

    def get_seconds(trial, predicted_seconds):
        shape = trial.parameters.dim, trial.parameters.negatives, trial.parameters.window
        is_new_shape = shape not in seen_shapes
        seen_shapes.add(shape)
        if trial.is_final and is_new_shape and trial.parameters.dim > 50:
            underestimated_trials.append(trial)
            return 1.45 * predicted_seconds
        return predicted_seconds

    report = simulate_study(
        harness, get_seconds, space=None, reranker=False, search={"cpu_seconds": budget}
    )
    assert underestimated_trials
    assert report["cpu_seconds"] <= 1.1 * budget


@pytest.mark.parametrize("budget", [6, 7, 9, 20])
@pytest.mark.parametrize("error_factor", [1, 1.25])
def test_a_budget_that_reserves_time_for_the_hybrid_gets_it(
    harness, monkeypatch, budget, error_factor
):
    monkeypatch.setattr("time.thread_time", lambda: 0)
    harness.restart_scheduler(cores=1)

    def get_seconds(trial, predicted_seconds):
        return predicted_seconds * (error_factor if trial.is_final and not trial.family else 1)

    report = simulate_study(harness, get_seconds, space=None, search={"cpu_seconds": budget})
    assert "hybrid" in report["rows"]
    assert report["cpu_seconds"] <= 1.1 * budget


def test_a_budget_that_is_too_small_for_the_hybrid_says_so_and_goes_to_the_search(harness):
    report = simulate_study(
        harness, take_predicted_seconds, space=None, search={"cpu_seconds": 0.7}
    )
    assert report["unavailable"]["hybrid"] == "The budget is too small for the reranker. Raise it."
    assert report["cpu_seconds"] > 0.5


def take_predicted_seconds(_, predicted_seconds):
    return predicted_seconds


@pytest.mark.parametrize("method", ["auto", "tpe"])
def test_a_budget_is_rejected_at_once_or_else_kept(harness, monkeypatch, method):
    monkeypatch.setattr("time.thread_time", lambda: 0)
    spec = {"dataset": harness.dataset, "search": {"method": method, "cpu_seconds": 0.001}}
    response = harness.owner.post("/studies", json=spec)
    assert response.status_code == 422
    budget = float(re.search(r"cpu_seconds: .* budget of at least ([\d.]+),", response.text)[1])
    assert not harness.viewer.get("/studies").json()["items"]

    search = {"method": method, "cpu_seconds": budget * (1 if method == "auto" else 3)}
    report = simulate_study(harness, take_predicted_seconds, space=None, search=search)
    assert report["cpu_seconds"] <= 1.1 * search["cpu_seconds"]


def test_expensive_defaults_run_first_so_that_a_slow_worker_keeps_the_budget(harness, monkeypatch):
    monkeypatch.setattr("time.thread_time", lambda: 0)
    harness.restart_scheduler(cores=1)
    trials = []

    def get_seconds(trial, predicted_seconds):
        trials.append(trial)
        return 0.13 if trial.parameters == DEFAULTS else predicted_seconds

    report = simulate_study(harness, get_seconds, space=None, search={"cpu_seconds": 0.2})
    assert (trials[0].parameters, trials[0].is_final) == (DEFAULTS, True)
    assert report["cpu_seconds"] <= 1.1 * 0.2


@pytest.mark.parametrize(
    ("space", "is_finalist"),
    [(None, True), ({"window": [1, 2, 3, 4, 5]}, True), ({"window": [1, 2]}, False)],
)
def test_the_defaults_are_a_finalist_unless_the_space_lacks_them(harness, space, is_finalist):
    def get_score(trial):
        return (
            0.1
            + trial.is_final * (trial.parameters == DEFAULTS)
            - (trial.parameters.window > 4) / 20
        )

    search = {"trials": 5}
    report = simulate_study(
        harness, lambda *_: 0, get_score, space=space, reranker=False, search=search
    )
    assert (report["rows"]["best"]["params"] == DEFAULTS.to_dict()) == is_finalist


@pytest.mark.parametrize(("budget", "reranker"), [(0.6, False), (4, False), (7, True), (20, True)])
def test_a_budget_raised_by_half_adds_trials_and_loses_no_row(
    harness, monkeypatch, budget, reranker
):
    monkeypatch.setattr("time.thread_time", lambda: 0)
    harness.restart_scheduler(cores=1)
    spec = {"space": None, "reranker": reranker, "search": {"cpu_seconds": budget}}
    before = simulate_study(harness, take_predicted_seconds, **spec)
    [study] = harness.viewer.get("/studies").json()["items"]

    change = {"search": {"cpu_seconds": 1.5 * budget}}
    harness.owner.patch(f"/studies/{study['id']}", json=change).raise_for_status()
    after = finish_study(harness, study["id"], before["pairs"]["test"], take_predicted_seconds)

    assert after["search"]["completed"] > before["search"]["completed"]
    assert after["cpu_seconds"] <= 1.1 * 1.5 * budget
    assert ("hybrid" in before["rows"]) == reranker
    for name, row in before["rows"].items():
        assert after["rows"][name]["validation"]["hr@10"] >= row["validation"]["hr@10"]


def test_compiling_is_not_charged_to_a_study(harness, monkeypatch):
    def compile_slowly(*_):
        deadline = time.process_time() + 1
        while time.process_time() < deadline:
            pass

    harness.start_study(points=1)
    monkeypatch.setattr(get_family(), "warm_up", compile_slowly)
    [task] = harness.cluster.running_tasks
    start_seconds = time.process_time()
    charged_seconds = execute_job(task.job).cpu_seconds
    assert 0 < charged_seconds <= time.process_time() - start_seconds - 1
