"""Evaluations: a trial's results under each of its scorings."""

import json
from collections.abc import Mapping

from sqlalchemy import insert, select

from itemtune_service.database.repositories.base import Repository
from itemtune_service.database.tables import Evaluation
from itemtune_service.search.space.axes import get_sort_key
from itemtune_trainer.evaluation.results import EvaluationResult
from itemtune_trainer.ranking.ranker import Scoring
from itemtune_workers.messages import TrialSpec

_INSERT_EVALUATION = insert(Evaluation)


class EvaluationRepository(Repository):
    def insert_evaluations(
        self, trial_id: int, spec: TrialSpec, results: Mapping[Scoring, EvaluationResult]
    ) -> None:
        rows = [
            {"trial": trial_id, "key_text": text, "key_number": number, **vars(results[scoring])}
            for (text, number), scoring in _index_scorings(spec).items()
        ]
        self._execute_directly(_INSERT_EVALUATION, rows)

    def list_evaluations(self, trial_id: int, spec: TrialSpec) -> dict[Scoring, EvaluationResult]:
        """Return a trial's results, sorted by scoring. They are empty unless it is completed."""
        scorings = _index_scorings(spec)
        results = {
            scorings[row.key_text, row.key_number]: EvaluationResult(
                row.metrics, row.test_ranks, row.exposure
            )
            for row in self._session.scalars(select(Evaluation).filter_by(trial=trial_id))
        }
        return dict(sorted(results.items(), key=lambda entry: list(map(get_sort_key, entry[0]))))


def _index_scorings(spec: TrialSpec) -> dict[tuple[str, float], Scoring]:
    return dict(zip(map(_to_primary_key, spec.scoring_keys), spec.scorings, strict=True))


def _to_primary_key(scoring_key: Scoring) -> tuple[str, float]:
    """The key is a text and a number. A scoring of any other shape goes into the text as JSON."""
    match scoring_key:
        case (str(text), float(number)):
            return text, number
    return json.dumps(scoring_key), 0.0
