"""Creating and reading studies."""

import secrets
from collections.abc import Sequence

from itemtune_service.budget.cost_model import CostModel
from itemtune_service.budget.estimates import estimate_study
from itemtune_service.database.connection import Database
from itemtune_service.database.tables import Dataset, Study, Tag
from itemtune_service.database.transaction import Transaction
from itemtune_service.errors import ConflictError
from itemtune_service.reports.study_comparison import compare_studies
from itemtune_service.resources import study_validation
from itemtune_service.resources.permissions import require_member
from itemtune_service.schemas.base import Page
from itemtune_service.schemas.report import ComparedStudy, Report
from itemtune_service.schemas.requests import StudyFilter
from itemtune_service.schemas.responses import Estimate, Progress, StudyView, UserView
from itemtune_service.schemas.study_spec import StudyChange, StudySpec


class Studies:
    def __init__(self, database: Database) -> None:
        self._database = database

    def create_study(
        self, caller: UserView, spec: StudySpec, idempotency_key: str | None
    ) -> StudyView:
        """Queue a study, or return the caller's earlier one with the same `idempotency_key`."""
        require_member(caller)
        study_validation.check_provided_pairs(spec)
        request_digest = spec.compute_digest()
        with self._database.begin_write() as db:
            if idempotency_key and (
                study := db.studies.find_by_idempotency_key(caller.name, idempotency_key)
            ):
                if study.request_digest != request_digest:
                    raise ConflictError("This Idempotency-Key was used for a different study.")
                return build_study_view(db, study)

            dataset = study_validation.get_usable_dataset(db, spec)
            study_validation.check_warm_start(db, spec)
            study = Study(
                id=secrets.token_hex(6),
                name=spec.name or f"{spec.search.method} on {dataset.name}"[:200],
                owner=caller.name,
                dataset=dataset.id,
                idempotency_key=idempotency_key,
                request_digest=request_digest,
                spec=spec,
                objective=spec.protocol.objective,
                priority=spec.priority,
                max_cores=spec.max_cores,
                state="queued",
                estimate=_compute_estimate(db, spec, dataset),
                progress=Progress(),
                tags=[Tag(name=tag) for tag in spec.tags],
            )
            db.add_row(study)
            return build_study_view(db, study)

    def clone_study(
        self, caller: UserView, id: str, change: StudyChange, idempotency_key: str | None
    ) -> StudyView:
        """Any member may clone any study. `caller` owns the clone, which has no trials."""
        return self.create_study(caller, change.apply_to(self.get_spec(id)), idempotency_key)

    def estimate_study(self, spec: StudySpec) -> Estimate:
        study_validation.check_provided_pairs(spec)
        with self._database.begin_read() as db:
            dataset = study_validation.get_usable_dataset(db, spec)
            study_validation.check_warm_start(db, spec)
            if estimate := _compute_estimate(db, spec, dataset):
                return estimate
        raise ConflictError("The dataset is still being imported. Retry when it is ready.")

    def get_study(self, id: str) -> StudyView:
        with self._database.begin_read() as db:
            return build_study_view(db, db.studies.get_study(id))

    def get_spec(self, id: str) -> StudySpec:
        """Return the spec with any later changes."""
        with self._database.begin_read() as db:
            return db.studies.get_study(id).spec

    def get_report(self, id: str) -> Report:
        with self._database.begin_read() as db:
            return require_report(db.studies.get_study(id))

    def compare_studies(self, ids: Sequence[str], row: str | None) -> list[ComparedStudy]:
        with self._database.begin_read() as db:
            return compare_studies(db, [db.studies.get_study(id) for id in ids], row)

    def list_studies(self, study_filter: StudyFilter, limit: int, cursor: str) -> Page[StudyView]:
        """Return a page of studies, newest first."""
        with self._database.begin_read() as db:
            rows = db.studies.list_views(study_filter, int(cursor) if cursor else None, limit + 1)
            page = Page[StudyView].from_rows(rows, limit, cursor_field="serial")
            _set_waiting_reasons(db, page.items)
        return page


def require_report(study: Study) -> Report:
    """Return the study's report. A reopened study keeps its last one until it has a new one."""
    if study.report is None:
        message = f"A study has a report once it is completed, and this one is {study.state}."
        raise ConflictError(" ".join(filter(None, (message, study.error_template))))
    return study.report


def build_study_view(db: Transaction, study: Study) -> StudyView:
    view = StudyView.model_validate(study)
    _set_waiting_reasons(db, [view])
    return view


def _set_waiting_reasons(db: Transaction, views: Sequence[StudyView]) -> None:
    active_views = [view for view in views if view.state in ("queued", "running")]
    lease = db.leases.find_active() if active_views else None
    for view in active_views:
        if lease is None:
            view.waiting_for = "the scheduler and Ray to start"
        elif not lease.cores:
            view.waiting_for = "a worker to join the cluster"
        elif view.estimate is None:
            view.waiting_for = "its dataset to be imported"
        elif not view.progress.running:
            view.waiting_for = "a free core"


def _compute_estimate(db: Transaction, spec: StudySpec, dataset: Dataset) -> Estimate | None:
    """Return None while the dataset is being imported."""
    if dataset.state != "ready" or not dataset.summary or not dataset.profile:
        return None
    study_validation.check_dataset_supports(spec, dataset)
    lease = db.leases.find_active()
    cost_model = CostModel.from_spec(spec, dataset.summary, dataset.profile.sessions)
    study_validation.check_budget_suffices(spec, cost_model, dataset.has_side)
    return estimate_study(spec, cost_model, (lease and lease.cores) or 1)
