"""The operations that modify an existing study."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Literal

from itemtune_service.database.connection import Database
from itemtune_service.database.tables import Study, Tag
from itemtune_service.database.transaction import Transaction
from itemtune_service.errors import ConflictError
from itemtune_service.resources.permissions import require_owner
from itemtune_service.resources.studies import build_study_view
from itemtune_service.schemas.parameter_fields import validate_point
from itemtune_service.schemas.responses import StudyView, TrialView, UserView
from itemtune_service.schemas.states import (
    UNFINISHED_STATES,
    USABLE_DATASET_STATES,
    get_next_state,
)
from itemtune_service.schemas.study_spec import StudyChange
from itemtune_trainer.errors import FieldError
from itemtune_workers.messages import TrialSpec
from itemtune_workers.storage.keys import get_checkpoints_key, get_pairs_key
from itemtune_workers.storage.store import Store


class StudyLifecycle:
    def __init__(self, database: Database, store: Store) -> None:
        self._database = database
        self._store = store

    def pause_study(self, caller: UserView, id: str) -> StudyView:
        """Running trials finish, so no work is lost."""
        with self._begin_change(caller, id) as (db, study):
            study.state = get_next_state(study.state, "pause")
            return build_study_view(db, study)

    def resume_study(self, caller: UserView, id: str) -> StudyView:
        with self._begin_change(caller, id) as (db, study):
            study.state = get_next_state(study.state, "resume")
            return build_study_view(db, study)

    def cancel_study(self, caller: UserView, id: str) -> StudyView:
        with self._database.release_disk_reserve():
            with self._begin_change(caller, id) as (db, study):
                if study.state != "cancelled":
                    finish_study(db, study, "cancel")
                view = build_study_view(db, study)
            self._store.delete_entry(get_checkpoints_key(id))
        return view

    def delete_study(self, caller: UserView, id: str) -> None:
        with self._database.release_disk_reserve():
            with self._begin_change(caller, id) as (db, study):
                db.delete_row(study)
            self._store.delete_entry(get_checkpoints_key(id))
            self._store.delete_entry(get_pairs_key(id))

    def change_study(self, caller: UserView, id: str, change: StudyChange) -> StudyView:
        with self._begin_change(caller, id) as (db, study):
            spec = change.apply_to(study.spec)
            if spec.search != study.spec.search:
                _reopen_study(db, study)
            study.spec = spec
            study.name = spec.name or study.name
            study.priority, study.max_cores = spec.priority, spec.max_cores
            existing_tags = {tag.name: tag for tag in study.tags}
            study.tags = [existing_tags.get(name) or Tag(name=name) for name in spec.tags]
            return build_study_view(db, study)

    def enqueue_trial(self, caller: UserView, id: str, params: dict[str, Any]) -> TrialView:
        """A parameter that `params` omits takes the space's fixed value, or else its default."""
        with self._begin_change(caller, id) as (db, study):
            spec = study.spec
            try:
                validate_point(spec.model_family, params)
            except FieldError as error:
                raise FieldError(f"params.{error.field}", error.reason) from None
            trial = TrialSpec.from_parameters(spec.search_space.base.with_values(params), spec.seed)
            if (trial_id := db.trials.find_id(id, trial)) is None:
                _reopen_study(db, study)
                trial_id = db.trials.insert_trial(id, trial, is_enqueued=True)
            return TrialView.model_validate(db.trials.get_trial(trial_id))

    def retry_failed_trials(self, caller: UserView, id: str) -> StudyView:
        with self._begin_change(caller, id) as (db, study):
            requeued_count = db.trials.requeue_failed(id)
            if requeued_count > 0 or study.state in ("failed", "cancelled"):
                _reopen_study(db, study)
            return build_study_view(db, study)

    @contextmanager
    def _begin_change(self, caller: UserView, id: str) -> Iterator[tuple[Transaction, Study]]:
        with self._database.begin_write() as db:
            study = db.studies.get_study(id)
            require_owner(caller, study.owner)
            study.revision += 1
            yield db, study


def finish_study(
    db: Transaction,
    study: Study,
    event: Literal["complete", "fail", "cancel"],
    error_template: str | None = None,
) -> None:
    """Move `study` to a final state, and cancel its unfinished trials."""
    study.state = get_next_state(study.state, event)
    study.error_template, study.finished_at = error_template, time.time()
    study.progress = study.progress.model_copy(update={"running": 0, "seconds_left": None})
    db.attempts.interrupt_running(study.id)
    db.trials.change_states(study.id, ("queued", "running"), "cancelled")


def _reopen_study(db: Transaction, study: Study) -> None:
    """Return a study to its search. Its completed final trials will be reused."""
    if study.state == "cancelled":
        raise ConflictError("A cancelled study cannot continue. Clone it instead.")
    dataset = db.datasets.get_dataset(study.dataset, include_deleted=True)
    if dataset.state not in USABLE_DATASET_STATES:
        raise ConflictError(
            f"The study cannot continue without its dataset, {study.dataset}. Upload that again; "
            "if it gets another id, as it does after an upgrade, start a new study."
        )
    study.final_trial_ids = None
    db.trials.delete_unstarted_final_trials(study.id)
    if study.state not in UNFINISHED_STATES:
        study.error_template, study.finished_at = None, None
        db.trials.change_states(study.id, ("cancelled",), "queued")
    study.state = get_next_state(study.state, "reopen")
