"""What the pages show wherever they refer to a model."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache

from itemtune.web.form_fields import format_label
from itemtune_service.errors import NotFoundError
from itemtune_service.resources.models.model_files import SHORT_ID_LENGTH
from itemtune_service.schemas.responses import ModelNameView, ModelView
from itemtune_service.service import Service


@dataclass(frozen=True)
class ModelSummary:
    """A model, with the names that a user knows it by. A deleted study or dataset has no name."""

    model: ModelView
    row_title: str
    study_name: str | None
    dataset_name: str | None
    names: list[ModelNameView]

    @property
    def title(self) -> str:
        """The row and the dataset, such as `Tuned on orders.csv`."""
        original_name = self.model.manifest and self.model.manifest.dataset_name
        return f"{self.row_title} on {self.dataset_name or original_name or 'a deleted dataset'}"

    @property
    def short_id(self) -> str:
        return self.model.id[:SHORT_ID_LENGTH]


def summarize_models(service: Service, models: Sequence[ModelView]) -> dict[str, ModelSummary]:
    """Return a summary of each of `models`, by its id."""

    @cache
    def load_study(id: str) -> tuple[str | None, dict[str, str]]:
        with suppress(NotFoundError):
            rows = service.studies.get_report(id).rows
            titles = {name: row.title for name, row in rows.items()}
            return service.studies.get_study(id).name, titles
        return None, {}

    @cache
    def find_dataset_name(id: str) -> str | None:
        with suppress(NotFoundError):
            return service.datasets.get_dataset(id).name
        return None

    names, summaries = service.model_names.list_names(), {}
    for model in models:
        study_name, row_titles = load_study(model.study)
        summaries[model.id] = ModelSummary(
            model,
            row_titles.get(model.row) or format_label(model.row),
            study_name,
            find_dataset_name(model.dataset),
            [name for name in names if name.model == model.id],
        )
    return summaries
