import random

import pytest

import itemtune
from tests.support.api_harness import FAST_SPEC
from tests.support.service_process import extract_results, run_study


@pytest.fixture(scope="module")
def tuned_study(client, dataset):
    return run_study(client, dataset, search={"cpu_seconds": 8}, current={"epochs": 10})


def test_successive_halving_resumes_checkpoints_and_counts_all_cpu_time(
    service_process, tuned_study
):
    study_id, trials, report = tuned_study
    first_rung = [trial for trial in trials if trial["trunk_from"] == 0]
    resumed = [trial for trial in trials if trial["trunk_from"]]
    assert len(first_rung) > len(resumed) > 0
    assert len({trial["params"]["context"] for trial in trials}) == 2
    assert sum(trial["cpu_seconds"] for trial in trials) < report["cpu_seconds"]
    evaluations = service_process.client.call("GET", f"/studies/{study_id}/trials/0")["evaluations"]
    scorings = {evaluation["scoring"] for evaluation in evaluations}
    assert scorings == {"symmetric", "input_output", "sum_cosine"}


def test_the_report_compares_the_best_row_with_the_baselines(tuned_study):
    rows = tuned_study[2]["rows"]
    assert {"popularity", "next_item", "sequential_rules", "sequential_rules_both_ways"} < set(rows)
    assert rows["current"]["params"]["epochs"] == 10
    best = rows["best"]["test"]["hr@10"]["mean"]
    for name in ("defaults", "current", "popularity"):
        difference = rows[name]["behind_best"]["hr@10"]
        assert difference["mean"] == pytest.approx(best - rows[name]["test"]["hr@10"]["mean"])
        assert difference["interval"][0] > 0
    assert rows["popularity"]["popular_share"] == 1
    assert rows["popularity"]["coverage"] < 0.01 < rows["best"]["coverage"]


def test_reopening_with_no_budget_left_keeps_the_winner(client, tuned_study):
    study_id, _, previous_report = tuned_study
    client.change(study_id, search={"cpu_seconds": 1})
    new_best, best = client.wait(study_id)["rows"]["best"], previous_report["rows"]["best"]
    assert new_best["validation"]["hr@10"] >= best["validation"]["hr@10"]


def test_fit_reproduces_the_best_row_from_its_parameters_and_seed(client, dataset, sessions_file):
    sessions = [line.split() for line in sessions_file.read_text().splitlines()]
    pairs = [session[-2:] for session in sessions[:300] if session[-2] != session[-1]]
    protocol = {"test": pairs, "retrainings": 1}
    best = run_study(client, dataset, search={"trials": 9}, protocol=protocol)[2]["rows"]["best"]

    model = itemtune.fit(
        [session[:-1] for session in sessions], seed=best["seeds"][0], **best["params"]
    )
    hits = [
        (query, target)
        for query, target in pairs
        if query in model.items and target in [item.id for item in model.recommend(query)]
    ]
    assert len(hits) / len(pairs) == pytest.approx(best["test"]["hr@10"]["mean"])


def test_a_single_core_search_with_a_trial_budget_is_deterministic(client, dataset):
    spec = {"search": {"trials": 16}, "max_cores": 1, "seed": 7}
    (_, first_trials, report), (_, second_trials, second_report) = (
        run_study(client, dataset, **spec) for _ in range(2)
    )
    assert len(first_trials) == 16
    assert extract_results(first_trials) == extract_results(second_trials)
    assert report["rows"] == second_report["rows"]


def test_start_from_tries_the_earlier_studys_best_point_first(client, dataset):
    space = {"window": 9, "dim": 96, "negatives": 3, "subsample": 0.004}
    earlier_study_id, _, _ = run_study(client, dataset, **FAST_SPEC, space=space)
    search = {"trials": 1, "start_from": earlier_study_id}
    _, trials, _ = run_study(client, dataset, search=search, protocol={"retrainings": 1})
    assert space.items() <= trials[0]["params"].items()


def test_the_paper_preset_fixes_the_scoring_and_the_context(client, dataset):
    protocol = {"preset": "paper", "retrainings": 1}
    _, trials, _ = run_study(client, dataset, search={"trials": 8}, protocol=protocol)
    fixed_parameters = {"scoring": "euclidean", "popularity_weight": 0, "context": "both"}
    assert all(fixed_parameters.items() <= trial["params"].items() for trial in trials)


def test_shuffled_items_give_no_claim_of_a_gain_over_popularity(client, sessions_file):
    sessions = [line.split() for line in sessions_file.read_text().splitlines()]
    events = [item for session in sessions for item in session]
    random.Random(0).shuffle(events)
    shuffled = [[events.pop() for _ in session] for session in sessions]
    spec = {"search": {"trials": 20}, "max_cores": 1}
    _, _, report = run_study(client, client.upload(shuffled)["id"], **spec)
    assert report["rows"]["popularity"]["behind_best"]["hr@10"]["interval"][0] <= 0
    assert not any("beats popularity" in line for line in report["verdict"])


def test_an_insufficient_budget_fails_with_a_clear_error(client, dataset):
    with pytest.raises(itemtune.ServiceError, match=r"cpu_seconds: .* budget of at least \d"):
        run_study(client, dataset, search={"cpu_seconds": 1e-6})
    with pytest.raises(itemtune.FailedError, match="budget is too small"):
        run_study(client, dataset, search={"wall_seconds": 1e-6})


@pytest.mark.parametrize("split", ["time", "sessions"])
def test_other_splits_and_objectives(client, sessions_file, tmp_path, split):
    rows = (
        f"{session},{item},{1_700_000_000 + 60 * session + step}\n"
        for session, line in enumerate(sessions_file.read_text().splitlines())
        for step, item in enumerate(line.split())
    )
    (log_path := tmp_path / "log.csv").write_text("session,item,timestamp\n" + "".join(rows))
    protocol = {"split": split, "objective": "mrr@20"}
    study_id, trials, report = run_study(
        client, client.upload(log_path)["id"], search={"trials": 4}, protocol=protocol
    )
    assert client.study(study_id)["progress"]["best_score"] == max(
        trial["metrics"]["mrr@20"] for trial in trials
    )
    assert report["rows"]["defaults"]["behind_best"]["mrr@20"]["mean"] > 0
    assert "MRR@20" in " ".join(report["verdict"])
