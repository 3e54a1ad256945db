"""The provenance of a model, which goes with every saved or exported file."""

from datetime import datetime
from importlib.metadata import version
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, model_validator

from itemtune_trainer.models.parameters import Value
from itemtune_trainer.protocol_choices import Exclusion, QueryKind, SplitName, TieRule

FORMAT_VERSION = 2
DEFAULT_FAMILY = "sgns"


class GensimCall(BaseModel):
    """A model's parameters in gensim's terms."""

    model_config = ConfigDict(use_attribute_docstrings=True)

    call: str | None
    """Null where gensim cannot train this model."""
    differences: list[str]


class ModelProtocol(BaseModel):
    """The fields of a study's protocol that its models keep. The defaults are those of 0.1.0."""

    model_config = ConfigDict(frozen=True, from_attributes=True, use_attribute_docstrings=True)

    query: QueryKind = "item"
    """The queries that the model was tuned for."""
    exclude: Exclusion = "query"
    """What the model never recommends."""
    ties: TieRule = "file_order"
    """Under `unordered`, tied events were shuffled for training, and a query is one basket."""
    split: SplitName = "last_item"
    """How a reranker's cases were held out."""
    objective: str = "hr@10"
    """The metric that it was tuned for, and that a release gate compares."""


class Manifest(ModelProtocol):
    format_version: int = FORMAT_VERSION
    itemtune_version: str = Field(default_factory=lambda: version("itemtune"))
    family: str
    kernel_version: int
    """The version of the family's training code."""
    dataset: str | None = None
    """The dataset's id; null for a model from `fit`."""
    dataset_name: str | None = None
    import_options: dict[str, bool | int | float | str] | None = None
    """The non-default options that the data was imported with; null if they were not recorded."""
    training_period: tuple[datetime, datetime] | None = None
    """The times of the first and the last training event; null if the data has no dates."""
    params: dict[str, Value] = Field({})
    """All parameters, including the scoring. A baseline has only those that validation chose."""
    baseline: str | None = None
    seed: int | None = None
    has_vectors: bool
    gensim: GensimCall
    notes: list[str] = Field([])

    @model_validator(mode="before")
    @classmethod
    def _infer_family(cls, values: Any) -> Any:
        """A manifest of 0.1.0 names no family: its model is either a baseline or word2vec."""
        if not isinstance(values, dict) or "family" in values:
            return values
        if values.get("baseline"):
            return values | {"family": "cooccurrence", "has_vectors": False}
        return values | {"family": "sgns", "has_vectors": True}
