"""The commands' output and exit codes, against a running service."""

import json

from tests.support.service_process import run_itemtune


def test_tune_prints_the_report_as_json(service_process, sessions_file, tmp_path):
    study_file = tmp_path / "study.yaml"
    study_file.write_text(
        "search: {method: grid}\nspace:\n  subsample: [1e-3, 1e-4]\n  epochs: 40\n"
    )
    process = service_process.run_command("tune", sessions_file, "--study", study_file, "--json")
    assert process.returncode == 0, process.stderr
    assert "2 points" in process.stderr
    rows = json.loads(process.stdout)["rows"]
    assert rows["best"]["params"]["subsample"] in (1e-3, 1e-4)
    assert rows["best"]["test"]["hr@10"]["mean"] > rows["defaults"]["test"]["hr@10"]["mean"]


def test_tune_prints_the_report_as_a_table(service_process, sessions_file):
    process = service_process.run_command("tune", sessions_file, "--trials", 3)
    for expected in ("HR@10", "Tuned", "Out of the box", "Popularity", "window="):
        assert expected in process.stdout


def test_an_invalid_study_file_is_rejected_before_the_service_starts(sessions_file, tmp_path):
    study_file = tmp_path / "study.json"
    study_file.write_text('{"space": {"window": 0}}')
    process = run_itemtune(
        "tune", sessions_file, "--study", study_file, "--home", tmp_path / "home"
    )
    assert process.returncode == 2
    assert process.stderr.startswith("Error: space.window: must be a whole number from 1")
    assert not (tmp_path / "home").exists()


def test_an_invalid_token_exits_with_code_4(service_process, sessions_file):
    process = service_process.run_command("tune", sessions_file, "--token", "wrong")
    assert process.returncode == 4
    assert "token" in process.stderr


def test_datasets_import_rejects_a_path_outside_the_import_prefixes(service_process, sessions_file):
    process = service_process.run_command("datasets", "import", sessions_file, "--item", "sku")
    assert process.returncode == 2
    assert "allowed prefix" in process.stderr
