"""Movable names for models, such as `production`."""

import re
import time

from itemtune_service.database.connection import Database
from itemtune_service.database.tables import ModelName
from itemtune_service.errors import ConflictError
from itemtune_service.resources.models.stored_models import get_ready_model
from itemtune_service.resources.permissions import require_member, require_owner
from itemtune_service.schemas.responses import ModelNameView, UserView
from itemtune_trainer.errors import FieldError

_ID_PATTERN = re.compile(r"[0-9a-f]{24}")


class ModelNames:
    def __init__(self, database: Database) -> None:
        self._database = database

    def list_names(self) -> list[ModelNameView]:
        with self._database.begin_read() as db:
            return list(map(ModelNameView.model_validate, db.models.list_names()))

    def set_name(self, caller: UserView, name: str, model_id: str) -> ModelNameView:
        """Create `name`, or move it. Only its owner or an administrator may move it."""
        require_member(caller)
        if _ID_PATTERN.fullmatch(name):
            raise FieldError("name", "it could be mistaken for a model's id; choose another")
        with self._database.begin_write() as db:
            if row := db.models.find_name(name):
                require_owner(caller, row.owner)
                _move_name(row, get_ready_model(db, model_id).id)
            else:
                row = ModelName(
                    name=name, owner=caller.name, model=get_ready_model(db, model_id).id
                )
                db.add_row(row)
            return ModelNameView.model_validate(row)

    def roll_back_name(self, caller: UserView, name: str) -> ModelNameView:
        """Move `name` to its previous model, which the current one then replaces as such."""
        with self._database.begin_write() as db:
            row = db.models.get_name(name)
            require_owner(caller, row.owner)
            if not row.previous_model:
                raise ConflictError(f"The name {name} has never been moved.")
            if not db.models.find_model(row.previous_model):
                raise ConflictError(f"Its previous model, {row.previous_model}, was deleted.")
            _move_name(row, get_ready_model(db, row.previous_model).id)
            return ModelNameView.model_validate(row)

    def delete_name(self, caller: UserView, name: str) -> None:
        with self._database.release_disk_reserve(), self._database.begin_write() as db:
            row = db.models.get_name(name)
            require_owner(caller, row.owner)
            db.delete_row(row)


def _move_name(row: ModelName, model_id: str) -> None:
    if model_id != row.model:  # a repeated request must not forget the previous model
        row.model, row.previous_model, row.moved_at = model_id, row.model, time.time()
