"""The commands spell options as flags, and print the parameters of any model family."""

import signal

import pytest
from click.testing import CliRunner

from itemtune import Client
from itemtune.cli import main
from itemtune.cli.output.flags import render_with_flags
from itemtune_trainer.option_references import reference_option
from tests.api.client.mock_service import MOCK_URL, build_problem_response, mock_responses

TEMPLATE = f"Set {reference_option('date_order', 'day-first')}."
FAILED_STUDY = {
    "id": "s",
    "name": "first",
    "owner": "admin",
    "state": "failed",
    "error": "Rendered for REST.",
    "error_template": TEMPLATE,
    "waiting_for": None,
    "estimate": None,
    "cpu_seconds": 0,
    "progress": {
        "stage": "done",
        "completed": 0,
        "share": 0,
        "best_score": None,
        "seconds_left": None,
    },
}


@pytest.fixture
def run_mocked_command(monkeypatch):
    """Return a function that runs a command in this process, against mock responses."""
    monkeypatch.setattr(signal, "signal", lambda *args: None)  # Keep pytest's signal handlers.

    def invoke_command(command, responses):
        mock_responses(monkeypatch, responses)
        return CliRunner().invoke(main, f"{command} --url {MOCK_URL} --token token")

    return invoke_command


@pytest.mark.parametrize(
    ("name", "value", "expected"),
    [
        ("date_order", None, "--date-order"),
        ("format", "sessions", "--format sessions"),
        ("separator", ";", "--separator ';'"),
        ("separator", "\t", "--separator tab"),
        ("item", "Stock Code", "--item 'Stock Code'"),
        ("item", "True", "--item True"),
        ("skip_bad_rows", True, "--skip-bad-rows"),
        ("skip_bad_rows", False, "--no-skip-bad-rows"),
    ],
)
def test_an_option_reference_is_rendered_as_a_flag(name, value, expected):
    assert render_with_flags(reference_option(name, value)) == expected


def test_a_rejected_request_is_printed_with_flags(run_mocked_command):
    problem = build_problem_response(422, detail="Rendered for REST.", detail_template=TEMPLATE)
    result = run_mocked_command("studies show s", {"/studies/s": problem})
    assert (result.exit_code, result.stderr) == (2, "Error: Set --date-order day-first.\n")


def test_a_failure_while_waiting_is_printed_with_flags(run_mocked_command):
    responses = {"/studies/s/resume": FAILED_STUDY, "/studies/s": FAILED_STUDY}
    result = run_mocked_command("studies resume s --wait", responses)
    assert (result.exit_code, result.stderr) == (1, "Error: Set --date-order day-first.\n")


def test_a_failed_study_is_shown_with_flags(run_mocked_command):
    result = run_mocked_command("studies show s", {"/studies/s": FAILED_STUDY})
    assert "Set --date-order day-first." in result.stdout


def test_unknown_parameters_are_printed(run_mocked_command):
    params = {"smoothing": 0.5, "window": 5, "min_count": 1}
    trial = {"number": 0, "state": "queued", "metrics": None, "cpu_seconds": 0, "params": params}
    responses = {"/studies/s/trials": {"items": [trial], "next": None}}
    result = run_mocked_command("studies trials s", responses)
    assert "smoothing=0.5, window=5" in result.stdout
    assert "min_count" not in result.stdout


def test_the_resume_command_after_an_interrupt_names_the_service(run_mocked_command, monkeypatch):
    def raise_interrupt(*args):
        raise KeyboardInterrupt

    monkeypatch.setattr(Client, "wait", raise_interrupt)
    study = FAILED_STUDY | {"state": "running", "finished_at": None}
    responses = {f"/studies/s{action}": study for action in ("", "/resume", "/pause")}
    result = run_mocked_command("studies resume s --wait", responses)
    assert f"itemtune studies resume s --wait --url {MOCK_URL}\n" in result.stderr
