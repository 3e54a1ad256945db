"""Asynchronous successive halving: which candidates are promoted to more training."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from itemtune_service.budget.rungs import REDUCTION_FACTOR, RUNG_COUNT, Fidelity, Rungs
from itemtune_trainer.models.parameters import Parameters
from itemtune_trainer.ranking.ranker import Scoring

UNTRAINED = Fidelity(sample=0, resource=0)
SUFFICIENT_SCORE_RATIO = 0.985


@dataclass
class Candidate:
    """A configuration, which is a point without its resource and its scoring, and its trials."""

    configuration: Parameters
    scores: dict[Fidelity, float] = field(default_factory=dict)
    best_scorings: dict[Fidelity, Scoring] = field(default_factory=dict)
    """The scoring that gave each of `scores`."""
    running_fidelities: set[Fidelity] = field(default_factory=set)
    has_failed: bool = False

    @property
    def max_fidelity(self) -> Fidelity:
        return max(self.scores, default=UNTRAINED)

    @property
    def is_promotable(self) -> bool:
        """False once more training has lowered its score, which is early stopping."""
        if self.has_failed or self.running_fidelities or not self.scores:
            return False
        return self.scores[self.max_fidelity] == max(self.scores.values())

    def find_sufficient_resource(self) -> int | None:
        """Return the least resource that scored nearly as well as any, on the largest sample."""
        scores = {
            fidelity.resource: score
            for fidelity, score in self.scores.items()
            if fidelity.sample == self.max_fidelity.sample
        }
        threshold = SUFFICIENT_SCORE_RATIO * max(scores.values(), default=0)
        return min((resource for resource in scores if scores[resource] >= threshold), default=None)

    def get_best_score(self, max_fidelity: Fidelity) -> float:
        """Return the best score up to `max_fidelity`, or else the score of the lowest fidelity."""
        scores = [score for fidelity, score in self.scores.items() if fidelity <= max_fidelity]
        return max(scores, default=self.scores[min(self.scores)])


class SuccessiveHalving:
    """Holds only the results of trials, so restoring it from them gives the same state."""

    def __init__(self) -> None:
        self.candidates: dict[Parameters, Candidate] = {}
        self._fidelities: dict[Parameters, list[Fidelity]] = {}

    def get_candidate(self, configuration: Parameters) -> Candidate:
        """Return the candidate of `configuration`, adding it if it is new."""
        return self.candidates.setdefault(configuration, Candidate(configuration))

    def find_incumbent(self) -> Candidate | None:
        scored = [candidate for candidate in self.candidates.values() if candidate.scores]
        return max(scored, key=lambda candidate: max(candidate.scores.values()), default=None)

    def iter_promotions(self, rungs: Rungs, min_count: int) -> Iterator[tuple[Candidate, Fidelity]]:
        """Yield the candidates to promote with their next fidelity, from the highest rung down.

        Each rung promotes its best 1 / `REDUCTION_FACTOR`, and at least its best `min_count`.
        """
        for configuration in self.candidates.keys() - self._fidelities.keys():
            # Level 0 holds the candidates that a smaller budget left below the current first rung.
            self._fidelities[configuration] = [UNTRAINED, *rungs.get_fidelities(configuration)]
        for level in reversed(range(RUNG_COUNT)):
            rung_candidates = self._rank_candidates(level)
            for candidate in rung_candidates[
                : max(min_count, len(rung_candidates) // REDUCTION_FACTOR)
            ]:
                next_fidelity = self._fidelities[candidate.configuration][level + 1]
                if candidate.is_promotable and next_fidelity > candidate.max_fidelity:
                    yield candidate, next_fidelity

    def _rank_candidates(self, level: int) -> list[Candidate]:
        """Return the candidates that have reached `level`, best first by their score there."""

        def get_fidelity(candidate: Candidate) -> Fidelity:
            return self._fidelities[candidate.configuration][level]

        rung_candidates = [
            candidate
            for candidate in self.candidates.values()
            if candidate.scores and candidate.max_fidelity >= get_fidelity(candidate)
        ]
        return sorted(rung_candidates, key=lambda each: -each.get_best_score(get_fidelity(each)))
