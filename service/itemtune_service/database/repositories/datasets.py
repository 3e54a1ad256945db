"""Datasets. A deleted one keeps its row, for the reports of its studies."""

from collections.abc import Sequence

from sqlalchemy import func, select, tuple_

from itemtune_service.database.repositories.base import Repository
from itemtune_service.database.tables import Dataset
from itemtune_service.database.text_search import match_substring
from itemtune_service.errors import NotFoundError

_NEWEST_FIRST = Dataset.created_at.desc(), Dataset.id.desc()
_SELECT_IMPORTING = select(Dataset.storage_id, Dataset.id).where(Dataset.state == "importing")


class DatasetRepository(Repository):
    def find_dataset(self, id: str) -> Dataset | None:
        """Return the dataset even if it is deleted."""
        return self._session.get(Dataset, id)

    def get_dataset(self, id: str, *, include_deleted: bool = False) -> Dataset:
        dataset = self.find_dataset(id)
        if dataset is None or (dataset.state == "deleted" and not include_deleted):
            raise NotFoundError("dataset", id)
        return dataset

    def list_newest(self, search: str, after_id: str, limit: int) -> Sequence[Dataset]:
        """Return the datasets older than `after_id` whose name or id has each word of `search`."""
        query = select(Dataset).where(Dataset.state != "deleted")
        for word in search.split():
            query = query.where(match_substring(Dataset.name, word) | (Dataset.id == word))
        if after_id:
            created_at = self._session.scalar(select(Dataset.created_at).filter_by(id=after_id))
            query = query.where(
                tuple_(Dataset.created_at, Dataset.id) < (created_at or 0, after_id)
            )
        return self._session.scalars(query.order_by(*_NEWEST_FIRST).limit(limit)).all()

    def list_kept_uploads(self, owner: str) -> Sequence[Dataset]:
        """Return the user's rejected datasets whose uploads are in the store, newest first."""
        query = select(Dataset).filter_by(owner=owner).where(Dataset.source_preview.is_not(None))
        return self._session.scalars(query.order_by(*_NEWEST_FIRST)).all()

    def list_importing(self) -> dict[str, str]:
        """Return the id of each dataset that is being imported, by its storage id."""
        return self._fetch_mapping(_SELECT_IMPORTING)

    def count_by_state(self) -> dict[str, int]:
        query = select(Dataset.state, func.count()).group_by(Dataset.state)
        return self._fetch_mapping(query)
