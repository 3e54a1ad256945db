"""`train --from` imports new data with the study's import options, and prints them."""

import json

import pytest

import itemtune
from itemtune import Client
from tests.api.cli.command_harness import run_command
from tests.api.client.client_harness import call_client


@pytest.fixture(scope="module")
def log_file(tmp_path_factory):
    """Write a log of 20 customers and 200 invoices. Each invoice has one repeated item."""
    rows = (
        f"{invoice % 20},{invoice},{(invoice + step) % 30},brand{(invoice + step) % 3}\n"
        for invoice in range(200)
        for step in (0, 1, 1, 2)
    )
    path = tmp_path_factory.mktemp("log") / "orders.csv"
    path.write_text("customer,invoice,item,brand\n" + "".join(rows) + "1,1,,brand0\n")
    return path


@pytest.fixture(scope="module")
def study_id(harness, log_file):
    options = {"session": "invoice", "collapse_repeats": True, "sample": 0.9}
    dataset_id = call_client(harness, Client.upload, log_file, **options)["id"]
    study_id = harness.complete_study(dataset=dataset_id, points=1)
    call_client(harness, Client.delete_dataset, dataset_id)
    return study_id


@pytest.mark.parametrize(
    ("flags", "expected_size", "expected_options"),
    [
        ([], "200 sessions, 600 events", {"session": "invoice", "collapse_repeats": True}),
        (["--no-collapse-repeats"], "200 sessions, 800 events", {"session": "invoice"}),
        (["--session", "1"], "20 sessions", {"session": "1", "collapse_repeats": True}),
        (["--no-inherit"], "20 sessions, 800 events", {}),
    ],
)
def test_import_options_are_inherited_unless_overridden(
    harness, log_file, study_id, tmp_path, flags, expected_size, expected_options
):
    process = run_command(harness, "train", log_file, "--from", study_id, "--to", tmp_path, *flags)
    assert expected_size in process.stderr
    assert ("--session invoice" in process.stderr) == ("invoice" in expected_options.values())
    manifest = json.loads((tmp_path / "manifest.json").read_text())
    assert manifest["import_options"] == expected_options
    assert itemtune.load(tmp_path).manifest.import_options == expected_options


def test_a_missing_side_file_is_an_error_only_if_the_model_needs_it(harness, log_file, tmp_path):
    side_file = tmp_path / "side.csv"
    side_file.write_text("".join(f"{item},shelf{item % 4}\n" for item in range(30)))
    options = {"session": "invoice", "side_column": 2}
    dataset_id = call_client(harness, Client.upload, log_file, side=side_file, **options)["id"]
    study_id = harness.complete_study(
        dataset=dataset_id, space={"model": "meta_interleaved", "epochs": 1}
    )
    command = ("train", log_file, "--from", study_id, "--to", tmp_path / "model")
    process = run_command(harness, *command)
    assert (process.returncode, "--side FILE" in process.stderr) == (2, True)
    assert run_command(harness, *command, "--side", side_file).returncode == 0
    process = run_command(harness, *command, "--row", "next_item")
    assert (process.returncode, "Side column" in process.stderr) == (0, False)


def test_a_side_column_of_the_log_is_inherited(harness, log_file, tmp_path):
    options = {"session": "invoice", "side_column": "brand"}
    dataset_id = call_client(harness, Client.upload, log_file, **options)["id"]
    study_id = harness.complete_study(
        dataset=dataset_id, space={"model": "meta_interleaved", "epochs": 1}
    )
    process = run_command(harness, "train", log_file, "--from", study_id, "--to", tmp_path)
    assert (process.returncode, "Side column: brand" in process.stderr) == (0, True)


def test_tune_prints_the_columns_the_dropped_rows_and_the_notes(harness, log_file):
    process = run_command(harness, "tune", log_file, "--detach")
    call_client(harness, Client.cancel, process.stdout.strip())
    for expected in ("Session column: customer", "Dropped: ", "Note: No time column"):
        assert expected in process.stderr
