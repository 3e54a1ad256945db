"""A study's running totals, which are kept in memory and written to its row."""

import time

from itemtune_service.database.tables import Study
from itemtune_service.database.transaction import Transaction
from itemtune_service.errors import StudyError
from itemtune_service.schemas.responses import Progress
from itemtune_service.schemas.states import Stage
from itemtune_service.search.samplers.base import TrialRecord


class StudyStatistics:
    """The counts are of the search's trials. The times include all of the study's work."""

    def __init__(self, db: Transaction, study: Study) -> None:
        counts = db.trials.count_search_trials(study.id)
        self.asked_count, self.completed_count, self.failed_count, self._best_result = counts
        self.cpu_seconds = study.cpu_seconds
        self.wall_seconds = study.wall_seconds
        self.family_version = study.family_version
        self._last_clock_time = time.monotonic()

    def count_trial(self, record: TrialRecord) -> None:
        if record.score is None:
            self.failed_count += 1
            return
        self.completed_count += 1
        self._best_result = max(self._best_result or (0, 0), (record.trial.sample, record.score))

    def update_wall_seconds(self, *, is_running: bool) -> None:
        now = time.monotonic()
        if is_running:
            self.wall_seconds += now - self._last_clock_time
        self._last_clock_time = now

    def check_family_version(self, version: int) -> None:
        """Raise `StudyError` if a result is from other training code than the earlier ones."""
        if self.family_version not in (None, version):
            raise StudyError(
                f"A worker has version {version} of the kernel, and this study's results are from "
                f"version {self.family_version}. They cannot be compared: clone the study to start "
                "again."
            )
        self.family_version = version

    def build_progress(
        self, stage: Stage, running_count: int, remaining_cpu_seconds: float | None
    ) -> Progress:
        progress = Progress(
            stage=stage,
            completed=self.completed_count,
            failed=self.failed_count,
            running=running_count,
            best_score=self._best_result[1] if self._best_result else None,
        )
        if remaining_cpu_seconds is not None:
            total_seconds = self.cpu_seconds + remaining_cpu_seconds
            progress.share = self.cpu_seconds / total_seconds if total_seconds else 0
            progress.seconds_left = remaining_cpu_seconds / max(running_count, 1)
        return progress
