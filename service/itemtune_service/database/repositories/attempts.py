"""Attempts: the runs of a trial on a worker."""

import time
from collections.abc import Sequence

from sqlalchemy import bindparam, insert, select, update

from itemtune_service.database.repositories.base import Repository
from itemtune_service.database.tables import Attempt, Trial
from itemtune_service.schemas.states import AttemptState

_INSERT_ATTEMPT = insert(Attempt).returning(Attempt.id)
_UPDATE_ATTEMPT = update(Attempt).where(Attempt.id == bindparam("attempt_id"))


class AttemptRepository(Repository):
    def list_attempts(self, trial_id: int) -> Sequence[Attempt]:
        query = select(Attempt).filter_by(trial=trial_id).order_by(Attempt.id)
        return self._session.scalars(query).all()

    def start_attempt(self, trial_id: int) -> int:
        values = {"trial": trial_id, "state": "running"}
        id: int = self._execute_directly(_INSERT_ATTEMPT, values).scalar_one()
        return id

    def finish_attempt(self, id: int, state: AttemptState, error: str | None = None) -> None:
        values = {"attempt_id": id, "state": state, "error": error, "finished_at": time.time()}
        self._execute_directly(_UPDATE_ATTEMPT, values)

    def interrupt_running(self, study_id: str | None) -> None:
        """End the attempts of the running trials, of one study or of all, without using a retry."""
        trial_ids = select(Trial.id).filter_by(state="running")
        if study_id:
            trial_ids = trial_ids.filter_by(study=study_id)
        self._session.execute(
            update(Attempt)
            .where(Attempt.trial.in_(trial_ids), Attempt.state == "running")
            .values(state="interrupted", finished_at=time.time())
        )
