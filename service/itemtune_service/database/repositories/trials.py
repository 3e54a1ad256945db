"""Trials, as the scheduler and a study's owner change them."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from sqlalchemy import bindparam, delete, func, insert, select, update

from itemtune_service.database.repositories.base import Repository
from itemtune_service.database.tables import Trial
from itemtune_service.schemas.states import TrialState
from itemtune_trainer.models.parameters import Parameters, Value
from itemtune_trainer.models.registry import get_family
from itemtune_workers.messages import TrialSpec

MAX_SCANNED_TRIALS = 200
"""The number of best trials that are scanned for distinct models."""

_SELECT_ID = select(Trial.id).filter_by(study=bindparam("study"), digest=bindparam("digest"))
_NEXT_NUMBER = select(func.coalesce(func.max(Trial.number) + 1, 0)).where(
    Trial.study == bindparam("numbered_study"), Trial.final == bindparam("numbered_final")
)
_INSERT_TRIAL = insert(Trial).values(number=_NEXT_NUMBER.scalar_subquery()).returning(Trial.id)
_UPDATE_TRIAL = update(Trial).where(Trial.id == bindparam("trial_id"))


class SearchCounts(NamedTuple):
    asked_count: int
    """The trials that the sampler chose, as opposed to those that users enqueued."""
    completed_count: int
    failed_count: int
    best_result: tuple[float, float] | None
    """The largest sample that has a score, and its best score."""


def build_trial_spec(trial: Trial, parameters_type: type[Parameters]) -> TrialSpec:
    """Return the spec of `trial`. `parameters_type` is that of the study's own family."""
    if trial.family:
        parameters_type = get_family(trial.family).parameters_type
    return TrialSpec(
        parameters_type(**trial.params),
        trial.seed,
        tuple(map(parameters_type.parse_scoring_key, trial.scorings)),
        trial.sample,
        trial.trunk_from,
        trial.final,
        trial.family,
    )


class TrialRepository(Repository):
    def get_trial(self, id: int) -> Trial:
        return self._session.get_one(Trial, id)

    def find_id(self, study_id: str, spec: TrialSpec) -> int | None:
        id: int | None = self._execute_directly(
            _SELECT_ID, {"study": study_id, "digest": spec.digest}
        ).scalar()
        return id

    def list_trials(
        self, study_id: str, *, is_final: bool | None = None, state: TrialState | None = None
    ) -> Sequence[Trial]:
        """Return a study's trials in the order of their creation. None does not filter."""
        query = select(Trial).filter_by(study=study_id).order_by(Trial.id)
        if is_final is not None:
            query = query.filter_by(final=is_final)
        return self._session.scalars(query.filter_by(state=state) if state else query).all()

    def iter_search_trials(self, study_id: str) -> Iterator[Trial]:
        """Yield the search's trials by number. Nothing is read unless the result is iterated."""
        yield from self.list_trials(study_id, is_final=False)

    def list_best_points(
        self,
        study_id: str,
        parameters_type: type[Parameters],
        count: int,
        constraints: Mapping[str, Sequence[Value]],
    ) -> list[Parameters]:
        """Return up to `count` distinct models by validation score, larger samples first.

        `constraints` has, for each constrained parameter, the values that a trial may have.
        """
        query = select(Trial.params).filter_by(study=study_id, final=False)
        query = query.where(Trial.score.is_not(None))
        for name, values in constraints.items():
            element = Trial.params[name]
            value = element.as_string() if isinstance(values[0], str) else element.as_float()
            query = query.where(value.in_(values))
        query = query.order_by(Trial.sample.desc(), Trial.score.desc(), Trial.number)
        points_by_training: dict[Parameters, Parameters] = {}
        for params in self._session.scalars(query.limit(MAX_SCANNED_TRIALS if count > 1 else 1)):
            point = parameters_type(**params)
            points_by_training.setdefault(point.without_scoring(), point)
            if len(points_by_training) == count:
                break
        return list(points_by_training.values())

    def count_search_trials(self, study_id: str) -> SearchCounts:
        query = select(
            func.count().filter(~Trial.enqueued),
            func.count().filter(Trial.state == "completed"),
            func.count().filter(Trial.state == "failed"),
        )
        row = self._session.execute(query.where(Trial.study == study_id, ~Trial.final)).one()
        best_query = select(Trial.sample, Trial.score).filter_by(study=study_id, final=False)
        best_query = best_query.where(Trial.score.is_not(None)).limit(1)
        best = self._session.execute(
            best_query.order_by(Trial.sample.desc(), Trial.score.desc())
        ).first()
        return SearchCounts(*row, best_result=(best.sample, best.score) if best else None)

    def find_first_error(self, study_id: str) -> str | None:
        query = select(Trial.error).filter_by(study=study_id, state="failed")
        return self._session.scalar(query.order_by(Trial.id).limit(1))

    def insert_trial(self, study_id: str, spec: TrialSpec, *, is_enqueued: bool = False) -> int:
        """Queue a trial under the study's next number, and return its id."""
        values = {
            "study": study_id,
            "final": spec.is_final,
            "enqueued": is_enqueued,
            "digest": spec.digest,
            "family": spec.family,
            "params": spec.parameters.to_dict(),
            "seed": spec.seed,
            "scorings": spec.scoring_keys,
            "sample": spec.sample,
            "trunk_from": spec.resume_from,
            "state": "queued",
            "numbered_study": study_id,
            "numbered_final": spec.is_final,
        }
        id: int = self._execute_directly(_INSERT_TRIAL, values).scalar_one()
        return id

    def mark_running(self, id: int) -> None:
        self._update_trial(id, state="running")

    def mark_completed(
        self, id: int, point: Parameters, metrics: dict[str, float], score: float, seconds: float
    ) -> None:
        values = {"params": point.to_dict(), "metrics": metrics, "score": score}
        self._update_trial(id, state="completed", cpu_seconds=seconds, **values)

    def mark_failed(self, id: int, error: str, seconds: float) -> None:
        self._update_trial(id, state="failed", error=error, cpu_seconds=seconds)

    def mark_lost(self, id: int, worker_failure_count: int) -> None:
        self._update_trial(id, state="queued", losses=worker_failure_count)

    def change_states(
        self, study_id: str | None, states: Iterable[TrialState], new_state: TrialState
    ) -> None:
        """Move the trials in `states` to `new_state`: those of one study, or of all."""
        statement = update(Trial).where(Trial.state.in_(states)).values(state=new_state)
        self._session.execute(statement.filter_by(study=study_id) if study_id else statement)

    def requeue_failed(self, study_id: str) -> int:
        """Queue a study's failed trials with all of their retries, and return their number."""
        statement = update(Trial).filter_by(study=study_id, state="failed")
        statement = statement.values(state="queued", worker_failure_count=0, error=None)
        return len(self._session.scalars(statement.returning(Trial.id)).all())

    def delete_unstarted_final_trials(self, study_id: str) -> None:
        statement = delete(Trial).filter_by(study=study_id, final=True)
        self._session.execute(statement.where(Trial.state.in_(("queued", "cancelled"))))

    def _update_trial(self, id: int, **column_values: Any) -> None:
        self._execute_directly(_UPDATE_TRIAL, {"trial_id": id, **column_values})
