"""A family from another package is tuned, reported, exported and served."""

import json
import subprocess
import sys
import tomllib
from pathlib import Path

import httpx
import pyarrow.parquet as pq
import pytest

import itemtune
from examples.make_sessions import generate_sessions
from tests.support.service_process import ServiceProcess, build_environment

PACKAGE_DIRECTORY = Path(__file__).with_name("toy_family")
SESSIONS = list(generate_sessions(1500))
TEST_PAIRS = [session[-2:] for session in SESSIONS[:200] if session[-2] != session[-1]]
SPACE = {
    "horizon": [1, 4],
    "direction": ["forward", "symmetric"],
    "backward_weight": [0.5, 1],
    "smoothing": [0, 50],
}
RECOMMEND = """
import itemtune, json, sys
print(json.dumps([each.id for each in itemtune.load(sys.argv[1]).recommend(sys.argv[2])]))
"""


@pytest.fixture(scope="module")
def python_path(tmp_path_factory):
    """A `PYTHONPATH` with the package and the metadata that installing it would write."""
    project = tomllib.loads((PACKAGE_DIRECTORY / "pyproject.toml").read_text())["project"]
    metadata_directory = tmp_path_factory.mktemp("site") / "toy_family-1.0.dist-info"
    metadata_directory.mkdir()
    (metadata_directory / "METADATA").write_text(f"Name: {project['name']}\nVersion: 1.0\n")
    with (metadata_directory / "entry_points.txt").open("w") as file:
        for group, entry_points in project["entry-points"].items():
            file.write(f"[{group}]\n")
            file.writelines(f"{name} = {target}\n" for name, target in entry_points.items())
    return f"{PACKAGE_DIRECTORY}:{metadata_directory.parent}"


@pytest.fixture(scope="module")
def toy_service(python_path, tmp_path_factory):
    process = ServiceProcess(tmp_path_factory.mktemp("home"))
    process.variables["PYTHONPATH"] = python_path
    with process:
        yield process


@pytest.fixture(scope="module")
def study_id(toy_service):
    spec = {
        "dataset": toy_service.client.upload(SESSIONS)["id"],
        "family": "markov",
        "search": {"method": "grid"},
        "space": SPACE,
        "protocol": {"retrainings": 1, "test": TEST_PAIRS},
    }
    id = toy_service.client.create_study(spec)["id"]
    toy_service.client.wait(id)
    return id


def test_a_grid_tries_each_point_once_and_respects_the_condition(toy_service, study_id):
    trials = list(toy_service.client.trials(study_id, order="horizon"))
    points = {tuple(trial["params"].values()) for trial in trials}
    assert len(trials) == len(points) == 2 * (1 + 2) * 2
    assert {trial["state"] for trial in trials} == {"completed"}
    assert [trial["params"]["horizon"] for trial in trials] == [1] * 6 + [4] * 6
    [evaluation] = toy_service.client.call("GET", f"/studies/{study_id}/trials/0")["evaluations"]
    assert evaluation.keys() == {"metrics", "smoothing"}


def test_the_report_compares_it_with_its_defaults_and_the_baselines(toy_service, study_id):
    report = toy_service.client.report(study_id)
    best, defaults = report["rows"]["best"], report["rows"]["defaults"]
    assert (best["params"]["horizon"], best["params"]["direction"]) == (4, "symmetric")
    assert defaults["behind_best"]["hr@10"]["interval"][0] > 0
    assert (report["rows"]["next_item"]["params"], report["gensim"]["call"]) == ({}, None)
    assert toy_service.client.effects(study_id)["parameters"].keys() == SPACE.keys()
    assert toy_service.client.trial_table(study_id)["backward_weight"].null_count == 0


def test_its_pages_files_and_commands_show_its_parameters(toy_service, study_id):
    with httpx.Client(base_url=toy_service.url, trust_env=False, timeout=60) as browser:
        browser.post("/sign-in", data={"token": toy_service.token})
        for name in ("report.html", "files/trials.csv", "files/optuna.log"):
            assert "backward_weight" in browser.get(f"/v1/studies/{study_id}/{name}").text
        assert "backward_weight" in browser.get(f"/studies/{study_id}").text
    assert "horizon=4" in toy_service.run_command("studies", "report", study_id).stdout


def test_the_export_serves_the_same_lists_as_rest(toy_service, study_id, python_path, tmp_path):
    client, query = toy_service.client, "shelf0-item3"
    model = client.train(study_id, top_k=10)
    expected = [each["id"] for each in client.recommend(model["id"], query)]
    assert all(id.startswith(("shelf0-", "best-seller-")) for id in expected)
    assert (len(expected), model["manifest"]["family"]) == (10, "markov")

    paths = client.export(model["id"], tmp_path)
    assert {path.name for path in paths} == {"manifest.json", "model.parquet", "top_k.parquet"}
    table = pq.read_table(tmp_path / "top_k.parquet", filters=[("query", "=", query)])
    assert table["item"].to_pylist() == expected
    command = [sys.executable, "-c", RECOMMEND, tmp_path, query]
    output = subprocess.check_output(command, env=build_environment(PYTHONPATH=python_path))
    assert json.loads(output) == expected
    with pytest.raises(itemtune.InputError, match="family 'markov' is not installed"):
        itemtune.load(tmp_path)


def test_the_default_search_needs_no_checkpoints(toy_service, study_id):
    client = toy_service.client
    spec = {"dataset": client.study(study_id)["dataset"], "family": "markov"}
    id = client.create_study(spec | {"search": {"trials": 3}})["id"]
    assert client.wait(id)["search"]["completed"] == 3
    assert next(client.trials(id))["params"]["horizon"] == 1  # the initial point


@pytest.mark.parametrize(
    ("spec", "field"),
    [
        ({"family": "markov", "space": {"window": 3}}, "space.window"),
        ({"family": "markov", "space": "paper"}, "space"),
        ({"space": {"horizon": 3}}, "space.horizon"),
        ({"family": "missing", "space": {"horizon": 3}}, "family"),
    ],
)
def test_a_parameter_of_another_family_is_rejected(toy_service, spec, field):
    response = toy_service.http.post("/v1/studies", json={"dataset": "any"} | spec)
    assert [error["field"] for error in response.json()["errors"]] == [field]
