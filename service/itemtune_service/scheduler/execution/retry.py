"""The retry policy for a task whose worker was lost."""

from dataclasses import dataclass

from itemtune_workers.messages import Failure, Outcome, Success, WorkerLost

MAX_WORKER_FAILURES = 3
"""A task that has lost this many workers is itself the likely cause."""


@dataclass
class RetryCounter:
    worker_failure_count: int = 0

    def resolve_outcome[Result](self, outcome: Outcome[Result]) -> Success[Result] | Failure | None:
        """Return the task's final outcome, or None if it should run again."""
        if not isinstance(outcome, WorkerLost):
            return outcome
        self.worker_failure_count += 1
        if self.worker_failure_count < MAX_WORKER_FAILURES:
            return None
        return Failure(
            f"{outcome.error} The task failed {MAX_WORKER_FAILURES} times, "
            "and may need more memory."
        )
