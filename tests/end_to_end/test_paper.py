import csv
import json
import subprocess
import sys
from itertools import islice

import numpy as np
import pytest

from itemtune_service.schemas.study_spec import StudySpec
from itemtune_service.search.space.grid import Grid
from itemtune_service.search.space.search_space import SearchSpace
from itemtune_trainer.data.sessions import build_corpus
from itemtune_trainer.evaluation.protocol import Protocol
from itemtune_trainer.evaluation.splits import make_split
from itemtune_trainer.models.sgns.spaces import NAMED_SPACES
from tests.support.service_process import extract_results, run_study, wait_until

GRID = {"method": "grid"}


def test_the_authors_split_gives_the_papers_scores(
    service_process, shared_directory, tmp_path, pytestconfig
):
    examples = pytestconfig.rootpath / "examples"
    sessions = shared_directory / "data" / "ecommerce.txt"
    subprocess.run([sys.executable, examples / "authors_pairs.py", sessions, tmp_path], check=True)
    process = service_process.run_command(
        *("tune", sessions, "--study", examples / "ecommerce_optimised.yaml", "--json"),
        *("--validation", tmp_path / "validation.txt", "--test", tmp_path / "test.txt"),
    )
    assert process.returncode == 0, process.stderr
    report = json.loads(process.stdout)
    assert (report["pairs"]["validation"], report["pairs"]["test"]) == (1000, 1000)
    for name, published in {"defaults": 0.2221, "best": 0.2634}.items():
        assert len(report["rows"][name]["seeds"]) == 10
        assert report["rows"][name]["test"]["hr@10"]["mean"] == pytest.approx(published, abs=0.01)


def test_paper_writes_tables_and_figures_and_resumes_when_run_again(
    service_process, client, sessions_file, tmp_path
):
    items = sorted(set(sessions_file.read_text().split()))
    side_path = tmp_path / "shelves.csv"
    side_path.write_text(
        "item,shelf\n" + "".join(f"{item},{item.partition('-')[0]}\n" for item in items[5:])
    )
    study_path = tmp_path / "quick.yaml"
    study_path.write_text("name: twice\nprotocol: {retrainings: 2, cutoffs: [5]}\n")
    output_directory = tmp_path / "paper"
    options = ("--side", side_path, "--study", study_path, "--to", output_directory)
    command = ("paper", sessions_file, *options)

    first_process = service_process.run_command(*command, "--trials", 6)
    assert first_process.returncode == 0, first_process.stderr
    assert "12,800 points" in first_process.stderr
    assert "covered 6 of the grid's 12,800 points" in first_process.stdout
    [created_study] = client.studies(name="twice")
    earlier_trials = list(client.trials(created_study["id"]))

    second_process = service_process.run_command(*command, "--trials", 20)
    assert second_process.returncode == 0, second_process.stderr
    assert "covered 20 of" in second_process.stdout
    assert [study["id"] for study in client.studies(name="twice")] == [created_study["id"]]
    assert list(client.trials(created_study["id"]))[:6] == earlier_trials

    with (output_directory / "table1.csv").open(encoding="utf-8-sig") as file:
        table = {row["Model"]: row for row in csv.DictReader(file)}
    rows = client.report(created_study["id"])["rows"]
    for name in ("defaults", "fixed_alpha", "fully_optimised", "meta_published", "meta_optimised"):
        table_score = float(table[rows[name]["title"]]["HR@5 (%)"])
        assert table_score == pytest.approx(100 * rows[name]["test"]["hr@5"]["mean"], abs=0.005)
    assert rows["fixed_alpha"]["params"]["ns_exponent"] == 0.75
    assert rows["fully_optimised"]["params"]["model"] == "sgns"
    assert rows["meta_optimised"]["params"]["model"] == "meta_interleaved"
    assert "pair count below 3" in (output_directory / "table2.md").read_text()
    assert r"HR@10 (\%)" in (output_directory / "table1.tex").read_text()
    for figure in ("figure1", "figure2"):
        assert (output_directory / f"{figure}.png").read_bytes().startswith(b"\x89PNG")
        assert "<svg" in (output_directory / f"{figure}.svg").read_text()


def test_a_row_outside_the_space_is_reported_as_unavailable(client, dataset):
    _, _, report = run_study(client, dataset, search=GRID, space={"ns_exponent": [0, 1]})
    assert "fixed_alpha" not in report["rows"]
    assert "0.75" in report["unavailable"]["fixed_alpha"]


def test_effects_are_the_best_trial_at_each_value(client, dataset):
    space = {"epochs": [5, 40], "context": ["both", "next"], "window": [1, 2, 3]}
    study_id, trials, _ = run_study(client, dataset, search=GRID, space=space)

    def get_best_score(**fixed_parameters):
        return max(
            trial["metrics"]["hr@10"]
            for trial in trials
            if fixed_parameters.items() <= trial["params"].items()
        )

    effects = client.effects(study_id)["parameters"]
    for name, values in space.items():
        scores_by_value = {level["value"]: level["best"] for level in effects[name]["levels"]}
        assert scores_by_value == {value: get_best_score(**{name: value}) for value in values}
    assert effects["epochs"]["loss_at_default"] == pytest.approx(
        get_best_score() - get_best_score(epochs=5)
    )
    assert effects["window"]["loss_at_default"] is None
    assert sum(effect["importance"] for effect in effects.values()) == pytest.approx(1)
    heat_map = client.call(
        "GET", f"/studies/{study_id}/heat-map", params={"x": "window", "y": "epochs"}
    )
    assert heat_map["best"] == [
        [get_best_score(window=x, epochs=y) for x in (1, 2, 3)] for y in (5, 40)
    ]


@pytest.mark.parametrize("method", ["grid", "auto"])
def test_test_targets_do_not_influence_the_trials_or_the_winner(client, sessions_file, method):
    sessions = [line.split() for line in sessions_file.read_text().splitlines()]
    marked_corpus = build_corpus(
        [[*session[:-1], f"#{number}"] for number, session in enumerate(sessions)]
    )
    targets = marked_corpus.items["id"].take(
        make_split(marked_corpus, Protocol(), seed=1).test.targets
    )
    test_session_numbers = {int(marker.removeprefix("#")) for marker in targets.to_pylist()}
    changed_sessions = [
        [*session[:-1], f"0{number % 50}"] if number in test_session_numbers else session
        for number, session in enumerate(sessions)
    ]
    spec = {
        "search": {"method": method, "trials": 8},
        "max_cores": 1,
        "protocol": {"retrainings": 1},
    }
    if method == "grid":
        spec["space"] = {"window": [1, 3], "epochs": [5, 20], "ns_exponent": [0, 1]}

    (_, trials, report), (_, other_trials, other_report) = (
        run_study(client, client.upload(data)["id"], **spec)
        for data in (sessions, changed_sessions)
    )
    assert extract_results(trials) == extract_results(other_trials)
    for field in ("params", "validation"):
        assert report["rows"]["best"][field] == other_report["rows"]["best"][field]
    assert report["rows"]["best"]["test"]["hr@10"]["mean"] > 0.2
    assert other_report["rows"]["best"]["test"]["hr@10"]["mean"] == 0


def test_a_paused_and_resumed_grid_neither_repeats_nor_skips_points(client):
    sessions = np.random.default_rng(0).integers(30, size=(40, 4)).tolist()
    spec = {"dataset": client.upload(sessions)["id"], "space": "paper_full", "search": GRID}
    study = client.create_study(spec)
    assert study["estimate"]["points"] == 288_000
    study_id = study["id"]

    def count_finished_trials():
        progress = client.study(study_id)["progress"]
        return progress["completed"] + progress["failed"]

    for target_count in (10, 30, 50):
        client.resume(study_id)
        wait_until(lambda target_count=target_count: count_finished_trials() >= target_count)
        client.pause(study_id)
    wait_until(lambda: not client.study(study_id)["progress"]["running"])
    trial_parameters = [trial["params"] for trial in client.trials(study_id)]
    client.cancel(study_id)

    space = SearchSpace.from_spec(NAMED_SPACES["paper_full"], StudySpec(**spec).defaults)
    grid = Grid(space, seed=1)
    assert trial_parameters == [point.to_dict() for point in islice(grid, len(trial_parameters))]
