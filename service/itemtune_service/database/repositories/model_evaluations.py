"""Evaluations of finished models."""

from collections.abc import Sequence

from sqlalchemy import or_, select

from itemtune_service.database.repositories.base import Repository
from itemtune_service.database.tables import StoredEvaluation
from itemtune_service.errors import NotFoundError

_SELECT_RUNNING = select(StoredEvaluation.id).where(StoredEvaluation.state == "running")


class ModelEvaluationRepository(Repository):
    def find_evaluation(self, id: str) -> StoredEvaluation | None:
        return self._session.get(StoredEvaluation, id)

    def get_evaluation(self, id: str) -> StoredEvaluation:
        if evaluation := self.find_evaluation(id):
            return evaluation
        raise NotFoundError("evaluation", id)

    def list_newest(self, model_id: str | None, limit: int) -> Sequence[StoredEvaluation]:
        query = select(StoredEvaluation).order_by(StoredEvaluation.created_at.desc()).limit(limit)
        return self._session.scalars(query.filter_by(model=model_id) if model_id else query).all()

    def list_running_ids(self) -> list[str]:
        return list(self._execute_directly(_SELECT_RUNNING).scalars())

    def find_running_id(self, resource_id: str) -> str | None:
        """Return the id of any running evaluation that reads the dataset or model `resource_id`."""
        columns = StoredEvaluation.dataset, StoredEvaluation.model, StoredEvaluation.against
        query = _SELECT_RUNNING.where(or_(*(column == resource_id for column in columns)))
        return self._session.scalar(query.limit(1))
