"""Models for export and serving: a row of a report, trained on all of a dataset."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from itemtune_service.database.connection import Database
from itemtune_service.database.tables import Dataset, StoredModel, Study, generate_storage_suffix
from itemtune_service.database.transaction import Transaction
from itemtune_service.errors import ConflictError
from itemtune_service.reports.rows import get_reranked_row_titles
from itemtune_service.resources.models.model_cache import ModelCache
from itemtune_service.resources.permissions import require_member, require_owner
from itemtune_service.resources.studies import require_report
from itemtune_service.schemas.requests import (
    BatchRecommendationRequest,
    ModelRequest,
    RecommendationRequest,
)
from itemtune_service.schemas.responses import Item, ModelView, Recommended, UserView
from itemtune_trainer.errors import FieldError
from itemtune_trainer.models.manifest import ModelProtocol
from itemtune_trainer.models.recipe import ModelRecipe
from itemtune_workers.storage.keys import compute_digest, get_model_key, get_staged_model_key
from itemtune_workers.storage.store import Store

if TYPE_CHECKING:
    from itemtune_trainer.models.model import Model

MAX_LISTED_MODELS = 1000


class Models:
    def __init__(self, database: Database, store: Store, cache: ModelCache) -> None:
        self._database = database
        self._store = store
        self._cache = cache

    def create_model(self, caller: UserView, request: ModelRequest) -> ModelView:
        """Training is deterministic, so a repeated request returns the existing model."""
        require_member(caller)
        with self._database.begin_write() as db:
            study = db.studies.get_study(request.study)
            if request.row not in (rows := require_report(study).rows):
                raise FieldError("row", f"the report's rows are {', '.join(rows)}")
            dataset = get_ready_dataset(db, request.dataset or study.dataset)
            recipe = _build_recipe(study, request.row, dataset)
            family, _ = recipe.resolve_family()
            recipe_values = recipe.model_dump(exclude_defaults=True)
            id = compute_digest(study.id, request.row, recipe_values, request.top_k, family.version)
            model = db.models.find_model(id) or StoredModel(
                id=id, study=study.id, row=request.row, dataset=dataset.id, top_k=request.top_k
            )
            if model.state not in ("training", "ready"):
                model.owner, model.recipe = caller.name, recipe
                model.state, model.error = "training", None
                model.storage_suffix = generate_storage_suffix()
                db.add_row(model)
            return ModelView.model_validate(model)

    def get_model(self, id: str) -> ModelView:
        with self._database.begin_read() as db:
            return ModelView.model_validate(db.models.get_model(id))

    def list_models(self, study_id: str | None) -> list[ModelView]:
        """Return the newest models, of one study or of all."""
        with self._database.begin_read() as db:
            models = db.models.list_newest(study_id, MAX_LISTED_MODELS)
            return [ModelView.model_validate(model) for model in models]

    def delete_model(self, caller: UserView, id: str) -> None:
        with self._database.release_disk_reserve():
            with self._database.begin_write() as db:
                model = db.models.get_model(id)
                require_owner(caller, model.owner)
                if names := db.models.list_names(model.id):
                    raise ConflictError(
                        f"The model is named {names[0].name}. Move or delete that name first."
                    )
                if evaluation_id := db.model_evaluations.find_running_id(model.id):
                    raise ConflictError(
                        f"Evaluation {evaluation_id} is using this model. Wait for it."
                    )
                db.delete_row(model)
            self._cache.discard_model(model.storage_id)
            self._store.delete_entry(get_model_key(model.storage_id))
            self._store.delete_entry(get_staged_model_key(model.storage_id))

    def recommend_items(self, id: str, request: RecommendationRequest) -> list[Recommended]:
        model = self._fetch_model(id)
        results = model.recommend(request.item, request.count, request.candidates, request.exclude)
        return list(map(Recommended.model_validate, results))

    def recommend_batch(
        self, id: str, request: BatchRecommendationRequest
    ) -> list[list[Recommended]]:
        model = self._fetch_model(id)
        lists = model.recommend_batch(
            request.queries, request.count, request.candidates, request.exclude
        )
        return [list(map(Recommended.model_validate, results)) for results in lists]

    def find_items(self, id: str, text: str, count: int) -> list[Item]:
        model = self._fetch_model(id)
        return list(map(Item.model_validate, model.find_items(text, count).to_pylist()))

    def look_up_items(self, id: str, item_ids: Sequence[str]) -> list[Item]:
        """Return the items of `item_ids` that the model knows, in their order."""
        items = self._fetch_model(id).look_up_items(item_ids)
        return list(map(Item.model_validate, items.to_pylist()))

    def _fetch_model(self, id: str) -> Model:
        with self._database.begin_read() as db:
            # The whole row is slow to read, and is needed only for the reason of an error.
            storage_id = db.models.find_ready_storage_id(id) or get_ready_model(db, id).storage_id
        return self._cache.fetch_model(storage_id)


def get_ready_model(db: Transaction, id: str) -> StoredModel:
    model = db.models.get_model(id)
    if model.state != "ready":
        raise ConflictError(model.error or "The model is still training.")
    return model


def get_ready_dataset(db: Transaction, id: str) -> Dataset:
    dataset = db.datasets.get_dataset(id)
    if dataset.state != "ready":
        raise ConflictError(f"The dataset is not ready: its state is {dataset.state}.")
    return dataset


def _build_recipe(study: Study, row_name: str, dataset: Dataset) -> ModelRecipe:
    row = require_report(study).rows[row_name]
    spec = study.spec
    values = spec.protocol.model_dump(include=set(ModelProtocol.model_fields))
    values |= {"params": row.params, "dataset": dataset.id, "dataset_name": dataset.name}
    if not row.seeds:
        return ModelRecipe(baseline=row_name, **values)
    reranking_family = spec.reranking_family if row_name in get_reranked_row_titles(spec) else None
    family = reranking_family or spec.model_family
    return ModelRecipe(family=family.name, seed=row.seeds[0], **values)
