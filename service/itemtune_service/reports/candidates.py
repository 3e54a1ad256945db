"""The retrained finalists and their ranking, which uses validation alone."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean

import numpy as np

from itemtune_service.database.repositories.trials import build_trial_spec
from itemtune_service.database.transaction import Transaction
from itemtune_service.schemas.study_spec import StudySpec
from itemtune_trainer.evaluation.intervals import PairScores, SessionIndices
from itemtune_trainer.evaluation.metrics import compute_pair_scores
from itemtune_trainer.evaluation.results import RANK_DTYPE, EvaluationResult, select_best
from itemtune_trainer.models.parameters import Parameters
from itemtune_trainer.models.registry import get_family
from itemtune_workers.messages import SESSION_DTYPE, SplitSummary


@dataclass(frozen=True)
class RowCandidate:
    """A point with its result under each retraining seed, or a baseline with its one result."""

    parameters: Parameters | None
    seeds: list[int]
    results: list[EvaluationResult]
    has_vectors: bool = False

    @cached_property
    def metrics(self) -> dict[str, float]:
        """The mean of each validation metric over the seeds."""
        names = self.results[0].metrics
        return {name: fmean(result.metrics[name] for result in self.results) for name in names}

    def compute_test_scores(self, metric: str) -> PairScores:
        ranks = [np.frombuffer(result.test_ranks or b"", RANK_DTYPE) for result in self.results]
        return compute_pair_scores(np.stack(ranks), metric)

    def get_coverage_metric(self, name: str) -> float:
        return fmean(result.exposure[name] for result in self.results if result.exposure)


def get_test_sessions(summary: SplitSummary) -> SessionIndices:
    """Return None for a study of 0.1.0, which did not record the sessions."""
    return np.frombuffer(summary.test_sessions, SESSION_DTYPE) if summary.test_sessions else None


def rank_finalists(
    db: Transaction, spec: StudySpec, finalists: Sequence[Sequence[int]]
) -> list[RowCandidate]:
    """Return each finalist under its best scoring, best first.

    A finalist is a list of trial ids. One that failed under some seed ranks after all that did
    not, and one that failed under all is omitted.
    """
    objective = spec.protocol.objective
    ranking = []
    for trial_ids in finalists:
        if candidates := _load_candidates(db, spec, trial_ids):
            best = candidates[select_best(candidates, objective)]
            is_complete = len(best.seeds) == len(trial_ids)
            ranking.append(((is_complete, best.metrics[objective]), best))
    return [candidate for _, candidate in sorted(ranking, key=lambda entry: entry[0], reverse=True)]


def _load_candidates(
    db: Transaction, spec: StudySpec, trial_ids: Sequence[int]
) -> dict[Parameters, RowCandidate]:
    """Return a candidate for each scoring that was the best under some seed."""
    results_by_point: dict[Parameters, dict[int, EvaluationResult]] = defaultdict(dict)
    for trial_id in trial_ids:
        trial = build_trial_spec(db.trials.get_trial(trial_id), spec.model_family.parameters_type)
        family = get_family(trial.family or spec.family)
        for scoring, result in db.evaluations.list_evaluations(trial_id, trial).items():
            results_by_point[trial.parameters.with_scoring(scoring)][trial.seed] = result
    return {
        point: RowCandidate(point, list(results), list(results.values()), family.has_vectors(point))
        for point, results in results_by_point.items()
        if any(result.exposure for result in results.values())  # only the best scoring has it
    }
