import numpy as np
import pytest

from itemtune_service.reports.candidates import RowCandidate
from itemtune_service.reports.verdict import Comparison, build_verdict
from itemtune_service.schemas.study_spec import StudySpec
from itemtune_trainer.evaluation.results import RANK_DTYPE, EvaluationResult

TITLES = {
    "best": "Tuned",
    "hybrid": "Hybrid",
    "hybrid_without_embeddings": "Hybrid without embeddings",
    "next_item": "Next-item counts",
    "other_family": "ALS factors",
}


def create_verdict(best_baseline, winner, **hit_counts):
    """Return the verdict for rows that each hit the first of 1,000 test pairs."""
    candidates = {}
    for name, hit_count in hit_counts.items():
        ranks = (np.arange(1000) < hit_count).astype(RANK_DTYPE)
        seeds = [] if name == best_baseline else [1]
        candidates[name] = RowCandidate(None, seeds, [EvaluationResult({}, ranks.tobytes())])
    comparison = Comparison(candidates, TITLES, "hr@10", None)
    return build_verdict(comparison, best_baseline, winner, StudySpec(dataset="any"))


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("next_item", "Counting wins: on this data, use next-item counts "),
        ("other_family", "A baseline wins: on this data, use ALS factors "),
    ],
)
def test_the_verdict_names_the_family_of_the_winning_baseline(name, expected):
    assert create_verdict(name, name, best=200, **{name: 300})[0].startswith(expected)


def test_a_winning_hybrid_leads_and_the_worth_of_its_embedding_is_stated():
    hit_counts = {"best": 200, "next_item": 300, "hybrid": 350, "hybrid_without_embeddings": 349}
    verdict = create_verdict("next_item", "hybrid", **hit_counts)
    assert verdict[0] == "The hybrid scores 35.0% in HR@10."
    assert verdict[1].startswith("It beats next-item counts (30.0%): +5.0 points")
    assert verdict[3].startswith("It shows no clear difference from the hybrid without embeddings")
    assert verdict[5].startswith("It is behind next-item counts")


def test_counting_wins_clearly_only_if_it_also_clearly_beats_the_hybrid():
    verdict = create_verdict("next_item", "next_item", best=200, next_item=300, hybrid=299)
    assert verdict[0] == "Counting wins on validation, though not clearly: next-item counts."
