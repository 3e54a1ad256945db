"""Reading a study's trials."""

from itemtune_service.database.connection import Database
from itemtune_service.database.repositories.trials import build_trial_spec
from itemtune_service.schemas.base import Page
from itemtune_service.schemas.parameter_fields import SORTABLE_COLUMNS
from itemtune_service.schemas.responses import AttemptView, EvaluationView, TrialDetail, TrialView
from itemtune_service.schemas.states import TrialState
from itemtune_trainer.errors import FieldError, InputError


class Trials:
    def __init__(self, database: Database) -> None:
        self._database = database

    def list_trials(
        self,
        study_id: str,
        limit: int,
        cursor: str = "",
        state: TrialState | None = None,
        order: str = "number",
        reverse: bool = False,
    ) -> Page[TrialView]:
        """Return a page of trials: by `score` best first, and otherwise in ascending order."""
        with self._database.begin_read() as db:
            study = db.studies.get_study(study_id)
            declaration = None
            if order not in SORTABLE_COLUMNS:
                try:
                    declaration = study.spec.defaults.get_declaration(str(order))
                except InputError as error:  # it is a parameter of another family
                    raise FieldError("order", error.template) from None
            rows = db.trial_listing.list_views(
                study_id,
                state=state,
                order=order,
                declaration=declaration,
                descending=not reverse if order == "score" else reverse,
                after_number=int(cursor) if cursor else None,
                limit=limit + 1,
            )
        return Page[TrialView].from_rows(rows, limit, cursor_field="number")

    def get_trial(self, study_id: str, number: int) -> TrialDetail:
        with self._database.begin_read() as db:
            parameters_type = db.studies.get_study(study_id).spec.model_family.parameters_type
            trial = db.trial_listing.get_by_number(study_id, number)
            results = db.evaluations.list_evaluations(
                trial.id, build_trial_spec(trial, parameters_type)
            )
            names = parameters_type.get_scoring_defaults()
            return TrialDetail(
                **dict(TrialView.model_validate(trial)),
                attempts=list(map(AttemptView.model_validate, db.attempts.list_attempts(trial.id))),
                evaluations=[
                    EvaluationView(metrics=result.metrics, **dict(zip(names, scoring, strict=True)))
                    for scoring, result in results.items()
                ],
            )
