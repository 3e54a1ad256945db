"""Evaluations of stored or uploaded models, which run on a worker."""

import secrets
import shutil
from collections.abc import Mapping

from itemtune_service.database.connection import Database
from itemtune_service.database.tables import StoredEvaluation
from itemtune_service.resources.models.stored_models import get_ready_dataset, get_ready_model
from itemtune_service.resources.permissions import require_member, require_owner
from itemtune_service.resources.uploads import Upload, sanitize_name
from itemtune_service.schemas.requests import EvaluationRequest
from itemtune_service.schemas.responses import ModelEvaluationView, UserView
from itemtune_trainer.errors import FieldError
from itemtune_trainer.model_evaluation.schemas import EvaluationOptions
from itemtune_workers.storage.keys import compute_digest, get_upload_key
from itemtune_workers.storage.store import Store

MAX_LISTED_EVALUATIONS = 1000


class ModelEvaluations:
    def __init__(self, database: Database, store: Store) -> None:
        self._database = database
        self._store = store

    def create_evaluation(
        self,
        caller: UserView,
        request: EvaluationRequest,
        files: Mapping[str, Upload],
        idempotency_key: str | None = None,
    ) -> ModelEvaluationView:
        """Queue an evaluation. Names are resolved now, so moving one later changes nothing.

        `files` has an upload for each of the roles `model` and `against` that `request` leaves out.
        A request that is repeated with its `idempotency_key` returns the first one's evaluation.
        """
        require_member(caller)
        stored_ids = request.model_dump(include={"model", "against"}, exclude_none=True)
        for role in stored_ids.keys() & files.keys():
            raise FieldError(role, f"give either {role} or {role}_file, not both")
        if "model" not in stored_ids.keys() | files.keys():
            raise FieldError("model", "give a stored model's id or name")
        key = idempotency_key or secrets.token_hex()
        evaluation = StoredEvaluation(
            id=compute_digest(caller.name, key, request.model_dump(mode="json"))[:12],
            owner=caller.name,
            dataset=request.dataset,
            file_names={role: sanitize_name(file.name).name for role, file in files.items()},
            options=request.model_dump(
                mode="json", include=set(EvaluationOptions.model_fields), exclude_unset=True
            ),
            state="running",
        )
        try:
            self._store_files(evaluation, files)
            with self._database.begin_write() as db:
                if existing := db.model_evaluations.find_evaluation(evaluation.id):
                    return ModelEvaluationView.model_validate(existing)
                get_ready_dataset(db, request.dataset)
                for role, id in stored_ids.items():
                    setattr(evaluation, role, get_ready_model(db, id).id)
                db.add_row(evaluation)
                return ModelEvaluationView.model_validate(evaluation)
        except Exception:
            self._store.delete_entry(get_upload_key(evaluation.id))
            raise

    def get_evaluation(self, id: str) -> ModelEvaluationView:
        with self._database.begin_read() as db:
            return ModelEvaluationView.model_validate(db.model_evaluations.get_evaluation(id))

    def list_evaluations(self, model: str | None) -> list[ModelEvaluationView]:
        """Return the newest evaluations, of one model or of all."""
        with self._database.begin_read() as db:
            if model and (name := db.models.find_name(model)):
                model = name.model
            rows = db.model_evaluations.list_newest(model, MAX_LISTED_EVALUATIONS)
            return list(map(ModelEvaluationView.model_validate, rows))

    def delete_evaluation(self, caller: UserView, id: str) -> None:
        with self._database.release_disk_reserve():
            with self._database.begin_write() as db:
                evaluation = db.model_evaluations.get_evaluation(id)
                require_owner(caller, evaluation.owner)
                db.delete_row(evaluation)
            self._store.delete_entry(get_upload_key(id))

    def _store_files(self, evaluation: StoredEvaluation, files: Mapping[str, Upload]) -> None:
        if not files:
            return
        with self._store.create_entry(get_upload_key(evaluation.id)) as directory:
            for role, upload in files.items():
                (directory / role).mkdir()
                with (directory / role / evaluation.file_names[role]).open("wb") as file:
                    shutil.copyfileobj(upload.content, file)
