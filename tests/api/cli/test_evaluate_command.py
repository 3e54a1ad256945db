"""`evaluate`, `models`, `studies compare`, and `recommend` with several items."""

import json

import pytest

import itemtune
from tests.api.cli.command_harness import run_command
from tests.support.service_process import run_itemtune

pytestmark = pytest.mark.filterwarnings("ignore::itemtune.DataWarning")

NINTH_WEEK = "2024-02-26"


@pytest.fixture(scope="module")
def model_paths(log_file, tmp_path_factory):
    directory, paths = tmp_path_factory.mktemp("models"), {}
    for name, epochs, seed in (("good", 60, 1), ("equal", 60, 2), ("bad", 2, 1)):
        options = {"until": NINTH_WEEK, "collapse_repeats": True}
        paths[name] = directory / f"{name}.parquet"
        itemtune.fit(log_file, import_options=options, epochs=epochs, seed=seed).save(paths[name])
    return paths


@pytest.mark.parametrize(("name", "exit_code"), [("equal", 0), ("bad", 5)])
def test_the_gate_passes_an_equal_model_and_stops_a_worse_one(
    model_paths, log_file, name, exit_code
):
    flags = "--since", NINTH_WEEK, "--against", model_paths["good"], "--fail-if-worse", "--json"
    process = run_itemtune("evaluate", model_paths[name], log_file, *flags)
    assert process.returncode == exit_code, process.stderr
    assert "Import options from the model: --collapse-repeats" in process.stderr
    result = json.loads(process.stdout)
    assert {"mean", "interval"} <= result["metrics"]["hr@10"].keys()
    assert (result["difference"]["hr@10"]["interval"][1] < 0) == bool(exit_code)


def test_overlapping_data_and_a_missing_model_are_invalid_input(model_paths, log_file, tmp_path):
    process = run_itemtune("evaluate", model_paths["good"], log_file)
    assert process.returncode == 2
    assert "Train with --until a date, and evaluate with --since that date." in process.stderr
    process = run_itemtune("evaluate", "modle", log_file, "--home", tmp_path / "home")
    assert (process.returncode, "'modle' does not exist" in process.stderr) == (2, True)
    assert not (tmp_path / "home").exists()


def test_a_name_stands_for_a_stored_model_in_commands(harness, sessions_file):
    studies = [harness.complete_study(points=1, seed=seed) for seed in (1, 2)]
    model = harness.owner.post("/models", json={"study": studies[0], "row": "item_knn"}).json()[
        "id"
    ]
    harness.run_until_idle()
    assert model in run_command(harness, "models", "name", "production", model).stdout
    output = run_command(
        harness, "evaluate", "production", sessions_file, "--against", model
    ).stdout
    assert "shows no clear difference from the other" in output
    assert "shelf3" in run_command(harness, "recommend", "production", "shelf3-item1").stdout
    assert (
        "differ from the first study's by seed"
        in run_command(harness, "studies", "compare", *studies).stdout
    )


def test_recommend_takes_a_cart_exclusions_and_a_file_of_queries(model_paths, tmp_path):
    model, cart = itemtune.load(model_paths["good"]), ["shelf0-item1", "shelf2-item2"]
    excluded_id = model.recommend(cart)[0].id
    expected = [result.id for result in model.recommend(cart, exclude=[excluded_id])]
    arguments = "recommend", model_paths["good"], "--exclude", excluded_id, "--json"
    process = run_itemtune(*arguments, cart[0], "absent", cart[1])
    assert [result["id"] for result in json.loads(process.stdout)] == expected
    assert "no item 'absent'" in process.stderr

    (path := tmp_path / "queries.txt").write_text("\r\n" + " ".join(cart) + "\r\n", "utf-16")
    fallback, results = json.loads(run_itemtune(*arguments, "--batch", path).stdout)
    assert [result["id"] for result in results] == expected
    assert fallback[0]["is_fallback"]
