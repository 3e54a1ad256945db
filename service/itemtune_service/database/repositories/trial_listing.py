"""The trials of a study's search, as users list and analyse them."""

import operator
from collections.abc import Mapping, Sequence
from typing import Any

from sqlalchemy import (
    JSON,
    ColumnElement,
    Select,
    bindparam,
    case,
    func,
    select,
    tuple_,
    type_coerce,
)

from itemtune_service.database.repositories.base import Repository
from itemtune_service.database.tables import Attempt, Trial
from itemtune_service.errors import NotFoundError
from itemtune_service.schemas.responses import TrialView
from itemtune_service.schemas.states import TrialState
from itemtune_trainer.models.parameters import Declaration, Value

_SELECT_VIEWS = select(*(getattr(Trial, name) for name in TrialView.model_fields))
_SELECT_NUMBER = select(Trial.number).where(Trial.id == bindparam("id"))


class TrialListing(Repository):
    def get_number(self, trial_id: int) -> int:
        number: int = self._execute_directly(_SELECT_NUMBER, {"id": trial_id}).scalar_one()
        return number

    def get_by_number(self, study_id: str, number: int) -> Trial:
        query = _filter_search_trials(select(Trial), study_id).where(Trial.number == number)
        trial: Trial | None = self._session.scalar(query)
        if trial is None:
            raise NotFoundError("trial", str(number))
        return trial

    def list_views(
        self,
        study_id: str,
        *,
        state: TrialState | None = None,
        order: str = "number",
        declaration: Declaration | None = None,
        descending: bool = False,
        after_number: int | None = None,
        limit: int | None = None,
    ) -> list[dict[str, Any]]:
        """Return the fields of a `TrialView` for each trial.

        Args:
            study_id: The study.
            state: The only state to list, or None for all.
            order: The column or the parameter to sort by. `score` omits trials without one.
            declaration: The declaration of `order`, if that is a parameter.
            descending: Whether the greatest value comes first.
            after_number: The last trial of the previous page. Paging by key keeps late pages fast.
            limit: The maximum number of trials, or None for all.
        """
        key = _build_sort_key(order, declaration, descending)
        query = _filter_search_trials(_SELECT_VIEWS, study_id)
        query = query.order_by(*(part.desc() if descending else part for part in key))
        if state:
            query = query.where(Trial.state == state)
        if order == "score":
            query = query.where(Trial.score.is_not(None))
        if after_number is not None:
            is_after = operator.lt if descending else operator.gt
            if order == "number":
                query = query.where(is_after(Trial.number, after_number))
            elif last_key := self._find_key(study_id, after_number, key):
                query = query.where(is_after(tuple_(*key), last_key))
        return self._fetch_dicts(query.limit(limit))

    def list_scores(
        self, study_id: str, names: Sequence[str], filters: Mapping[str, str]
    ) -> list[tuple[float, *tuple[Value, ...]]]:
        """Return the score and the parameters `names` of each trial on the largest sample.

        `filters` has the value that a trial must have for each of its parameters.
        """
        # Uncoerced, an element would be validated as the whole column.
        values = [type_coerce(Trial.params[name], JSON) for name in names]
        query = _filter_search_trials(select(Trial.score, *values), study_id)
        max_sample = _filter_search_trials(select(func.max(Trial.sample)), study_id)
        max_sample = max_sample.where(Trial.score.is_not(None)).correlate(None)
        query = query.where(Trial.score.is_not(None), Trial.sample == max_sample.scalar_subquery())
        for name, value in filters.items():
            query = query.where(Trial.params[name].as_string() == value)
        return [tuple(row) for row in self._execute_directly(query.order_by(Trial.number))]

    def list_costs(self, study_id: str) -> list[tuple[float, float | None]]:
        """Return the CPU seconds and the score of each trial, in the order of their numbers."""
        query = _filter_search_trials(select(Trial.cpu_seconds, Trial.score), study_id)
        return [tuple(row) for row in self._execute_directly(query.order_by(Trial.number))]

    def list_periods(self, study_id: str) -> dict[int, tuple[float, float | None]]:
        """Return when each trial's last attempt started and finished, by the trial's number."""
        query = select(Trial.number, Attempt.started_at, Attempt.finished_at).join(Attempt)
        rows = self._execute_directly(_filter_search_trials(query, study_id).order_by(Attempt.id))
        return {number: (started_at, finished_at) for number, started_at, finished_at in rows}

    def _find_key(self, study_id: str, number: int, key: Sequence[Any]) -> tuple[Any, ...] | None:
        query = _filter_search_trials(select(*key), study_id).where(Trial.number == number)
        row = self._execute_directly(query).first()
        return tuple(row) if row else None


def _filter_search_trials(query: Select[*tuple[Any, ...]], study_id: str) -> Select[Any]:
    return query.where(Trial.study == study_id, ~Trial.final)


def _build_sort_key(
    order: str, declaration: Declaration | None, descending: bool
) -> tuple[Any, ...]:
    """Return a unique key, as paging needs. Among equal values, the best score comes first."""
    if order == "number":
        return (Trial.number,)
    if order == "score":
        return Trial.sample, Trial.score, Trial.id
    value = _build_parameter_key(order, declaration) if declaration else getattr(Trial, order)
    score = func.coalesce(Trial.score, -1)
    return value, score if descending else -score, Trial.id


def _build_parameter_key(name: str, declaration: Declaration) -> ColumnElement[Any]:
    """Where a parameter takes both, its choices sort after all numbers."""
    element = Trial.params[name]
    text: ColumnElement[str] = element.as_string()
    if not declaration.number_type:
        return text
    return case((text.in_(declaration.choices), declaration.high + 1), else_=element.as_float())
