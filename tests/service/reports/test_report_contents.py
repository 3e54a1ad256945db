"""What a report states, and that it can be reproduced and compared."""

from datetime import datetime

import optuna
import pytest
from optuna.storages.journal import JournalFileBackend, JournalStorage
from sqlalchemy import update

import itemtune
from itemtune_service.database.tables import Trial
from tests.service.resources.test_model_evaluations import upload_log

pytestmark = pytest.mark.filterwarnings("ignore::itemtune.DataWarning")


def get_report(harness, id):
    return harness.viewer.get(f"/studies/{id}/report").raise_for_status().json()


@pytest.mark.parametrize(
    "protocol",
    [
        {"preset": "paper"},
        {"split": "sessions", "query": "session", "exclude": "session", "ties": "unordered"},
        {"validation_start": "2024-02-19", "query": "session", "exclude": "none"},
    ],
)
def test_fit_and_evaluate_reproduce_every_row_with_its_interval(harness, log_file, protocol):
    spec = {"seed": 4, "protocol": protocol | {"retrainings": 1}, "reranker": "query" in protocol}
    report = get_report(
        harness, harness.complete_study(dataset=upload_log(harness, log_file), points=1, **spec)
    )
    split = itemtune.split(log_file, seed=4, **protocol)
    for name, row in report["rows"].items():
        options = {"family": "cooccurrence", "rule": name}
        if row["seeds"]:
            options = {"family": "hybrid" if "hybrid" in name else "sgns", "seed": row["seeds"][0]}
        model = itemtune.fit(split.train, **options, **row["params"])
        assert itemtune.evaluate(model, split.test)["metrics"] == row["test"], name


def test_a_report_states_its_dates_its_space_and_its_budget(harness, log_file):
    spec = {
        "protocol": {"split": "time", "objective": "ndcg@5", "retrainings": 1},
        "search": {"method": "grid", "trials": 1},
        "space": {"epochs": 1, "ns_exponent": [0, 0.75, 1]},
    }
    id = harness.complete_study(dataset=upload_log(harness, log_file), **spec)
    report = get_report(harness, id)
    protocol = report["protocol"]
    assert "2024-02-25" < protocol["validation_start"] < "2024-02-27"
    assert "2024-03-03" < protocol["test_start"] < "2024-03-05"
    assert report["search"]["space"] == spec["space"]
    assert report["search"]["budget"] == {"trials": 1, "cpu_seconds": None, "wall_seconds": None}
    assert report["rows"]["fully_optimised"]["title"] == "Optimised, any α"
    assert "The budget ended the grid after 1 trial of 3." in report["warnings"]
    assert harness.get_study(id)["objective"] == "ndcg@5"
    page = harness.viewer.get(f"/studies/{id}/report.html").text
    assert all(
        text in page for text in (protocol["test_start"], "<dt>Trials</dt><dd>1</dd>", "0, 0.75, 1")
    )

    harness.owner.patch(f"/studies/{id}", json={"search": {"trials": 3}})
    harness.run_until_idle()
    assert get_report(harness, id)["rows"]["fully_optimised"]["title"] == "Fully optimised"


def test_a_report_states_the_highest_coverage_that_its_queries_allow(harness):
    report = get_report(harness, harness.complete_study(points=1, protocol={"test_size": 20}))
    assert 0.08 < report["max_coverage"] < 0.11
    assert 0.5 < report["rows"]["item_knn"]["coverage"] / report["max_coverage"] <= 1


def test_studies_are_paired_only_where_they_share_their_test_pairs(harness):
    first = harness.complete_study(points=1)
    protocol = {"query": "session", "retrainings": 1}
    ids = [
        first,
        harness.complete_study(points=1, protocol=protocol),
        harness.complete_study(points=1, seed=2),
    ]

    def compare(**params):
        return harness.viewer.get("/study-comparison", params={"study": ids} | params)

    base, paired, unpaired = compare(row="item_knn").json()
    gain = paired["test"]["hr@10"]["mean"] - base["test"]["hr@10"]["mean"]
    assert paired["difference"]["hr@10"]["mean"] == pytest.approx(gain)
    assert paired["difference"]["hr@10"]["interval"][0] > 0
    assert (base["difference"], unpaired["difference"]) == (None, None)
    assert unpaired["unpaired_reason"].endswith("by seed.")
    assert [each["row"] for each in compare().json()] == [
        get_report(harness, id)["winner"] for id in ids
    ]
    assert compare(row="fixed_alpha").json()[0]["params"]["ns_exponent"] == 0.75
    assert compare(row="hybrid").status_code == 422
    assert compare(study=[first, harness.create_study()]).status_code == 409


def test_the_optuna_journal_has_the_times_of_the_trials(harness, tmp_path):
    id = harness.complete_study(points=2)
    (path := tmp_path / "optuna.log").write_bytes(
        harness.viewer.get(f"/studies/{id}/files/optuna.log").content
    )
    study = optuna.load_study(
        study_name=None, storage=JournalStorage(JournalFileBackend(str(path)))
    )
    for trial in study.trials:
        [attempt] = harness.viewer.get(f"/studies/{id}/trials/{trial.number}").json()["attempts"]
        assert trial.datetime_start.astimezone() == datetime.fromisoformat(attempt["started_at"])
        assert trial.datetime_complete.astimezone() == datetime.fromisoformat(
            attempt["finished_at"]
        )


def test_trials_that_all_trained_on_samples_have_effects_and_a_best_score(harness):
    id = harness.complete_study(points=3)
    with harness.service.database.begin_write() as db:
        db.session.execute(update(Trial).filter_by(final=False).values(sample=0.5))
        db.session.execute(
            update(Trial).filter_by(final=False, number=0).values(sample=0.1, score=1)
        )
    harness.owner.patch(f"/studies/{id}", json={"search": {"trials": 3}})
    harness.run_until_idle()
    levels = harness.viewer.get(f"/studies/{id}/effects").json()["parameters"]["window"]["levels"]
    assert len(levels) == 2
    assert harness.get_study(id)["progress"]["best_score"] == max(level["best"] for level in levels)


def test_successive_halving_gives_its_trials_their_threads(harness):
    harness.cluster.max_node_cores = 2
    harness.start_study(space=None, search={"trials": 1}, threads=2, reranker=False)
    while not harness.cluster.running_tasks:
        harness.run_round()
    [task] = harness.cluster.running_tasks
    assert (task.job.trial.resume_from, task.job.threads) == (0, 2)
