import subprocess
import sys

import numpy as np
import pytest

from itemtune_trainer.data.corpus_summary import Histogram, summarize_corpus
from itemtune_trainer.data.sessions import build_corpus
from itemtune_trainer.models.sgns import cost_model
from itemtune_trainer.models.sgns.parameters import SgnsParameters
from itemtune_trainer.models.sgns.training import training_run
from itemtune_trainer.models.sgns.training.batch_builder import PADDING_TILE
from itemtune_trainer.models.sgns.training.training_run import TrainingRun
from tests.trainer.support.clustered_corpora import build_corpus_with_sides

RNG = np.random.default_rng(0)
SESSIONS = [RNG.zipf(1.2, length) % 3000 for length in RNG.geometric(0.08, 4000)]
CORPUS = build_corpus_with_sides(
    SESSIONS, {str(item): str(item % 400) for item in range(0, 3000, 3)}
)
SUMMARY = summarize_corpus(CORPUS)


@pytest.mark.parametrize(
    "overrides",
    [
        {},
        {"window": 1, "subsample": 0},
        {"window": 15, "negatives": 20},
        {"window": "all"},
        {"subsample": 1e-5},
        {"context": "next", "min_count": 5},
        {"negatives_per": "pair"},
        {"negatives_per": "position"},
        {"negatives_per": "position", "window": 15, "negatives": 20},
        {"model": "meta_interleaved"},
        {"model": "meta_original"},
    ],
    ids=str,
)
def test_the_estimated_step_count_matches_the_batches(overrides, monkeypatch):
    monkeypatch.setattr(training_run, "REGISTER_COUNT", 16)  # as on the cost model's CPU
    parameters = SgnsParameters(**overrides)
    run = TrainingRun(CORPUS, parameters, seed=1)
    batches = run.iter_batches(range(run.job_count), lambda _: 1.0)
    steps = sum(np.count_nonzero(batch.tiles != PADDING_TILE) for batch in batches)
    assert cost_model.estimate_operation_counts(SUMMARY, parameters)["step"] == pytest.approx(
        steps, rel=0.2
    )


@pytest.mark.parametrize(
    "overrides", [{"window": 9}, {"epochs": 6}, {"subsample": 0}, {"dim": 99}, {"negatives": 9}]
)
def test_a_larger_setting_raises_the_estimated_time(overrides):
    base = cost_model.estimate_training_seconds(SUMMARY, SgnsParameters())
    assert cost_model.estimate_training_seconds(SUMMARY, SgnsParameters(**overrides)) > base > 0


def test_memory_covers_the_matrices_and_stays_within_its_bound():
    item_count = 5_000_000
    summary = SUMMARY.model_copy(update={"item_counts": Histogram(means=[2], sizes=[item_count])})
    for dim in (17, 50, 300):
        matrix_bytes = 2 * 4 * item_count * dim
        estimate = cost_model.estimate_memory_bytes(summary, SgnsParameters(dim=dim))
        assert matrix_bytes < estimate < 1.2 * matrix_bytes + 200e6


@pytest.mark.parametrize("sessions", [[], [["a"]], [["a", "b"]]])
@pytest.mark.parametrize("overrides", [{}, {"min_count": 9}, {"model": "meta_original"}], ids=str)
def test_data_without_pairs_has_a_small_estimate(sessions, overrides):
    summary = summarize_corpus(build_corpus(sessions))
    assert 0 < cost_model.estimate_training_seconds(summary, SgnsParameters(**overrides)) < 0.1
    assert 0 < cost_model.estimate_memory_bytes(summary, SgnsParameters(**overrides)) < 100e6


def test_estimating_from_a_stored_summary_does_not_import_numba():
    script = """
import sys
from itemtune_trainer.data.corpus_summary import CorpusSummary
from itemtune_trainer.models.sgns.cost_model import estimate_training_seconds
from itemtune_trainer.models.sgns.parameters import SgnsParameters

print(estimate_training_seconds(CorpusSummary.model_validate_json(input()), SgnsParameters()))
assert "numba" not in sys.modules
"""
    output = subprocess.check_output(
        [sys.executable, "-c", script], input=SUMMARY.model_dump_json(), text=True
    )
    assert float(output) == cost_model.estimate_training_seconds(SUMMARY, SgnsParameters())
