"""Stored models and their names."""

from collections.abc import Sequence

from sqlalchemy import bindparam, func, select

from itemtune_service.database.repositories.base import Repository
from itemtune_service.database.tables import ModelName, StoredModel
from itemtune_service.errors import NotFoundError

_SELECT_TRAINING = select(StoredModel.storage_id, StoredModel.id).where(
    StoredModel.state == "training"
)
_NAMED_ID = select(ModelName.model).filter_by(name=bindparam("id")).scalar_subquery()
_SELECT_READY_STORAGE_ID = select(StoredModel.storage_id).where(
    StoredModel.id == func.coalesce(_NAMED_ID, bindparam("id")), StoredModel.state == "ready"
)


class ModelRepository(Repository):
    def find_model(self, id: str) -> StoredModel | None:
        return self._session.get(StoredModel, id)

    def get_model(self, id: str) -> StoredModel:
        """Return the model that has the id or the name `id`."""
        if model := self.find_model(id):
            return model
        if name := self.find_name(id):
            return self._session.get_one(StoredModel, name.model)
        raise NotFoundError("model", id)

    def find_ready_storage_id(self, id: str) -> str | None:
        """Return the storage id of the model that has the id or the name `id`, if it is ready."""
        storage_id: str | None = self._execute_directly(
            _SELECT_READY_STORAGE_ID, {"id": id}
        ).scalar()
        return storage_id

    def find_name(self, name: str) -> ModelName | None:
        return self._session.get(ModelName, name)

    def get_name(self, name: str) -> ModelName:
        if row := self.find_name(name):
            return row
        raise NotFoundError("model name", name)

    def list_names(self, model_id: str | None = None) -> Sequence[ModelName]:
        query = select(ModelName).order_by(ModelName.name)
        return self._session.scalars(query.filter_by(model=model_id) if model_id else query).all()

    def list_newest(self, study_id: str | None, limit: int) -> Sequence[StoredModel]:
        query = select(StoredModel).order_by(StoredModel.created_at.desc()).limit(limit)
        return self._session.scalars(query.filter_by(study=study_id) if study_id else query).all()

    def list_training(self) -> dict[str, str]:
        """Return the id of each model that is training, by its storage id."""
        return self._fetch_mapping(_SELECT_TRAINING)

    def find_training_id(self, dataset_id: str) -> str | None:
        """Return the id of any model that is training on a dataset."""
        query = select(StoredModel.id).filter_by(dataset=dataset_id, state="training")
        return self._session.scalar(query.limit(1))
