"""Studies and their tags."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from sqlalchemy import bindparam, func, select, update

from itemtune_service.database.repositories.base import Repository
from itemtune_service.database.tables import Dataset, Study, Tag
from itemtune_service.database.text_search import match_substring
from itemtune_service.errors import NotFoundError
from itemtune_service.schemas.report import Report
from itemtune_service.schemas.requests import StudyFilter
from itemtune_service.schemas.responses import Progress, StudyView
from itemtune_service.schemas.states import UNFINISHED_STATES, StudyState
from itemtune_service.schemas.stored import Calibration

_SELECT_BY_ID = select(Study).where(Study.id == bindparam("id"))
_SELECT_SCHEDULABLE = (
    select(Study.id, Study.revision, Study.state)
    .join(Dataset)
    .where(Study.state.in_(UNFINISHED_STATES), Dataset.state != "importing")
    .order_by(Study.serial)
)
_VIEW_COLUMNS = [
    getattr(Study, name).label(name)
    for name in StudyView.model_fields
    if name not in ("tags", "waiting_for")
]
_SELECT_VIEWS = select(Study.serial, *_VIEW_COLUMNS).order_by(Study.serial.desc())
_SELECT_TAGS = select(Tag.study, Tag.name).where(Tag.study.in_(bindparam("ids"))).order_by(Tag.name)
_UPDATE_STUDY = update(Study).where(Study.id == bindparam("study_id"))


class StudyRevision(NamedTuple):
    id: str
    revision: int
    state: StudyState


class StudyRepository(Repository):
    def find_study(self, id: str) -> Study | None:
        return self._session.scalar(_SELECT_BY_ID, {"id": id})

    def get_study(self, id: str) -> Study:
        if study := self.find_study(id):
            return study
        raise NotFoundError("study", id)

    def find_by_idempotency_key(self, owner: str, key: str) -> Study | None:
        return self._session.scalar(select(Study).filter_by(owner=owner, idempotency_key=key))

    def find_report(self, id: str) -> Report | None:
        return self._session.scalar(select(Study.report).filter_by(id=id))

    def find_unfinished_id(self, dataset_id: str) -> str | None:
        """Return the id of any unfinished study of a dataset."""
        query = select(Study.id).filter_by(dataset=dataset_id)
        return self._session.scalar(query.where(Study.state.in_(UNFINISHED_STATES)).limit(1))

    def list_paused(self) -> Sequence[Study]:
        return self._session.scalars(select(Study).filter_by(state="paused")).all()

    def list_schedulable(self) -> list[StudyRevision]:
        """Return the unfinished studies whose dataset is not being imported, oldest first."""
        return [StudyRevision(*row) for row in self._execute_directly(_SELECT_SCHEDULABLE)]

    def list_views(
        self, study_filter: StudyFilter, before_serial: int | None, limit: int
    ) -> list[dict[str, Any]]:
        """Return `serial` and the fields of a `StudyView` for each study, newest first."""
        query = _SELECT_VIEWS
        for column, value in (
            (Study.state, study_filter.state),
            (Study.owner, study_filter.owner),
            (Study.dataset, study_filter.dataset),
        ):
            if value:
                query = query.where(column == value)
        if study_filter.tag:
            query = query.where(Study.tags.any(name=study_filter.tag))
        if study_filter.name:
            query = query.where(match_substring(Study.name, study_filter.name))
        for word in study_filter.search.split():
            has_tag = Study.tags.any(match_substring(Tag.name, word))
            query = query.where(match_substring(Study.name, word) | has_tag | (Study.id == word))
        if before_serial is not None:
            query = query.where(Study.serial < before_serial)
        rows: dict[str, dict[str, Any]] = {
            row["id"]: row | {"tags": []} for row in self._fetch_dicts(query.limit(limit))
        }
        for study_id, tag in self._execute_directly(_SELECT_TAGS, {"ids": list(rows)}).all():
            rows[study_id]["tags"].append(tag)
        return list(rows.values())

    def update_totals(
        self,
        id: str,
        *,
        progress: Progress,
        cpu_seconds: float,
        wall_seconds: float,
        calibration: Calibration,
        family_version: int | None,
    ) -> None:
        values = {
            "study_id": id,
            "progress": progress,
            "cpu_seconds": cpu_seconds,
            "wall_seconds": wall_seconds,
            "calibration": calibration,
            "kernel_version": family_version,
        }
        self._session.flush()
        self._execute_directly(_UPDATE_STUDY, values)
        self._session.expire_all()

    def count_by_state(self) -> dict[str, int]:
        query = select(Study.state, func.count()).group_by(Study.state)
        return self._fetch_mapping(query)

    def sum_cpu_seconds(self) -> float:
        return self._session.scalar(func.sum(Study.cpu_seconds)) or 0

    def sum_progress(self, names: Sequence[str]) -> dict[str, int]:
        """Return the totals of fields of `Progress`, which is faster than counting trials."""
        query = select(*(func.sum(Study.progress[name].as_integer()) for name in names))
        totals = self._execute_directly(query).one()
        return {name: total or 0 for name, total in zip(names, totals, strict=True)}
