"""Provided validation and test pairs must be held out."""

import pickle
import random
from itertools import pairwise

import pytest

from examples.make_sessions import generate_sessions

SESSIONS = list(generate_sessions())
NEW_PAIRS = [pair for session in generate_sessions(500, seed=1) for pair in pairwise(session)]
TRAINING_PAIRS = [session[:2] for session in SESSIONS[:1000]]
LAST_PAIRS = [session[-2:] for session in SESSIONS[:1000]]


@pytest.mark.parametrize(
    "test_pairs",
    [NEW_PAIRS, random.Random(0).sample(NEW_PAIRS, len(NEW_PAIRS)), NEW_PAIRS[:200]],
    ids=["same", "shuffled", "subset"],
)
def test_pairs_in_both_validation_and_test_are_rejected(harness, test_pairs):
    spec = {"dataset": harness.dataset, "protocol": {"validation": NEW_PAIRS, "test": test_pairs}}
    response = harness.owner.post("/studies", json=spec)
    assert response.status_code == 422
    assert "in both validation and test" in response.json()["detail"]


@pytest.mark.parametrize(
    "protocol",
    [
        {"test": TRAINING_PAIRS},
        {"validation": TRAINING_PAIRS},
        {"test": LAST_PAIRS, "split": "sessions"},
    ],
    ids=["test", "validation", "other split"],
)
def test_pairs_from_the_training_events_are_rejected_with_the_remedy(harness, protocol):
    study_id = harness.start_study(protocol=protocol)
    assert "remove their events from the data" in harness.get_study(study_id)["error"]
    assert harness.list_trials(study_id) == []


@pytest.mark.parametrize("pairs", [NEW_PAIRS, LAST_PAIRS], ids=["new sessions", "held out"])
def test_held_out_pairs_are_accepted(harness, pairs):
    study_id = harness.start_study(protocol={"validation": pairs[:500], "test": pairs[500:]})
    assert harness.get_study(study_id)["progress"]["stage"] == "search"


def test_pairs_are_stored_once_and_sent_with_no_trial(harness):
    study_id = harness.start_study(protocol={"test": NEW_PAIRS, "retrainings": 1})
    job_sizes = [len(pickle.dumps(task.job)) for task in harness.cluster.running_tasks]
    assert max(job_sizes) < len(pickle.dumps(NEW_PAIRS)) / 10
    harness.run_until_idle()
    report = harness.viewer.get(f"/studies/{study_id}/report").json()
    assert report["pairs"]["test"] == len([pair for pair in NEW_PAIRS if pair[0] != pair[1]])

    pairs_directory = harness.service.settings.home / "store/pairs" / study_id
    assert pairs_directory.exists()
    harness.owner.delete(f"/studies/{study_id}")
    assert not pairs_directory.exists()
