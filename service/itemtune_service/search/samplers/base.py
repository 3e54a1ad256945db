"""The extension point for a search method."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from itemtune_service.budget.remaining import RemainingBudget
from itemtune_trainer.models.parameters import Parameters
from itemtune_workers.messages import TrialSpec


@dataclass(frozen=True)
class TrialRecord:
    """A stored trial. Once it has a score, its parameters hold the best of its scorings."""

    trial: TrialSpec
    is_finished: bool
    score: float | None = None
    """The objective on validation; None if the trial is unfinished or has failed."""


class Sampler(ABC):
    """Chooses a study's trials, by ask and tell.

    A sampler lives in memory only. After a restart, a new one is restored from the stored trials.
    """

    is_slow = False
    """Whether `ask_trials` must run on a thread, so as not to block the scheduler's loop."""

    @abstractmethod
    def ask_trials(self, budget: RemainingBudget) -> list[TrialSpec]:
        """Return the next trials, which must share one training and fit `budget`.

        An empty list means that the sampler waits for results or, if no trial is running, that the
        search is over. The scheduler skips a trial that the study already has.
        """

    @abstractmethod
    def tell_result(self, record: TrialRecord) -> None:
        """Record a trial's result, which may be one that a user enqueued."""

    def restore_history(self, history: Iterable[TrialRecord]) -> None:
        """Replay the study's stored trials, in the order of their numbers."""
        for record in history:
            self.tell_result(record)

    def select_finalists(
        self, best_points: Sequence[Parameters], budget: RemainingBudget
    ) -> list[TrialSpec]:
        """Return the trials to retrain for the report, most promising first.

        Args:
            best_points: The best distinct models on validation, best first.
            budget: The search's remaining budget.
        """
        return [TrialSpec.from_parameters(point, seed=0) for point in best_points]
