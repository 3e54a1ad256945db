"""Evaluating a ranker on a split. Trials and baselines share this code."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from itemtune_trainer.evaluation.cases import Cases
from itemtune_trainer.evaluation.coverage_metrics import compute_coverage_metrics
from itemtune_trainer.evaluation.metrics import compute_mean_metrics
from itemtune_trainer.evaluation.protocol import Protocol
from itemtune_trainer.evaluation.results import (
    COVERAGE_LIST_LENGTH,
    COVERAGE_QUERY_COUNT,
    RANK_DTYPE,
    EvaluationResult,
)
from itemtune_trainer.evaluation.splits import Split
from itemtune_trainer.ranking.ranker import Ranker, Scoring


@dataclass(frozen=True)
class Evaluator:
    ranker: Ranker
    split: Split
    coverage_query_count: int = COVERAGE_QUERY_COUNT

    def evaluate_validation(self, scorings: Sequence[Scoring]) -> dict[Scoring, EvaluationResult]:
        """Return the validation metrics under each of `scorings`."""
        ranks = rank_cases(self.ranker, self.split.validation, scorings, self.split.protocol)
        cutoffs = self.split.protocol.reported_cutoffs
        return {
            scoring: EvaluationResult(compute_mean_metrics(row, cutoffs))
            for scoring, row in zip(scorings, ranks, strict=True)
        }

    def add_test_results(
        self, results: Mapping[Scoring, EvaluationResult], coverage_scorings: Iterable[Scoring]
    ) -> dict[Scoring, EvaluationResult]:
        """Return `results` with their test ranks and, for `coverage_scorings`, coverage metrics."""
        ranks = rank_cases(self.ranker, self.split.test, list(results), self.split.protocol)
        coverage = {scoring: self._compute_coverage(scoring) for scoring in coverage_scorings}
        return {
            scoring: replace(
                result, test_ranks=row.astype(RANK_DTYPE).tobytes(), exposure=coverage.get(scoring)
            )
            for (scoring, result), row in zip(results.items(), ranks, strict=True)
        }

    def _compute_coverage(self, scoring: Scoring) -> dict[str, float]:
        # The test cases are in random order, so the first ones are a random sample.
        queries = self.split.test.queries[: self.coverage_query_count]
        top_k = self.ranker.get_top_k(queries, scoring, COVERAGE_LIST_LENGTH)
        return compute_coverage_metrics(top_k.items, self.split.train)


def rank_cases(
    ranker: Ranker, cases: Cases, scorings: Sequence[Scoring], protocol: Protocol
) -> NDArray[np.uint16]:
    """Return the ranks of the targets under each of `scorings`, up to the largest cutoff."""
    ranks = ranker.rank_targets(
        cases.queries, cases.targets, scorings, max(protocol.reported_cutoffs)
    )
    if protocol.preset == "paper" and protocol.exclude != "none":
        ranks[:, cases.pairs.is_repeat & ranker.is_known(cases.targets)] = 1
    return ranks
