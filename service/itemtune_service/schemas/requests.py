"""The bodies and filters of requests, other than a study's spec."""

from dataclasses import dataclass
from typing import Annotated, Self

from pydantic import Field, StrictInt, model_validator

from itemtune_service.schemas.base import Cores, Handle, Id, Name, RequestModel
from itemtune_service.schemas.states import Role, StudyState
from itemtune_trainer.errors import FieldError
from itemtune_trainer.importer.options import ImportOptions
from itemtune_trainer.model_evaluation.schemas import EvaluationOptions

_Location = Annotated[str, Field(max_length=4096, pattern=r"^[^\x00]+$")]

MAX_COMPARED_STUDIES = 20
MAX_QUERY_IDS = 10_000
MAX_BATCH_QUERIES = 10_000
MAX_BATCH_CELLS = 10_000_000
"""A limit on the queries of a batch, times the ids that each one ranks or excludes."""
MAX_BATCH_RESULTS = 200_000

_ItemId = str | StrictInt
_ItemIds = Annotated[list[_ItemId], Field(max_length=1_000_000)]
_Basket = Annotated[list[_ItemId], Field(max_length=MAX_QUERY_IDS)]
_Query = _ItemId | Annotated[list[_ItemId | _Basket], Field(max_length=MAX_QUERY_IDS)]


class UserChange(RequestModel):
    role: Role = "member"
    max_cores: Cores | None = None
    """The maximum number of cores that the user's studies hold together."""


class NewUser(UserChange):
    name: Handle


class TokenRequest(RequestModel):
    name: Handle


class PathImport(ImportOptions):
    path: _Location
    """A file or a directory under a prefix that the operator has allowed."""
    side: _Location | None = None
    """Side information: a table of items and their values."""
    name: Name | None = None


class DatasetChange(RequestModel):
    name: Name


@dataclass(frozen=True)
class StudyFilter:
    """A field that is None or empty does not filter."""

    state: StudyState | None = None
    owner: str | None = None
    dataset: str | None = None
    tag: str | None = None
    name: str | None = None
    """A substring of the name, in any letter case."""
    search: str = ""
    """Words, each of which is a substring of the name or of a tag, or is the id."""


class ModelRequest(RequestModel):
    study: Id
    row: Id = "best"
    """A row of the study's report: its settings, or a counting baseline."""
    dataset: Id | None = None
    """Newer data to train on; by default, the study's own."""
    top_k: int = Field(0, ge=0, le=1000)
    """Also list this many recommendations for every item, which takes time on a large catalogue."""


class ModelNameRequest(RequestModel):
    model: Id
    """The id of a ready model, or another name of it."""


class EvaluationRequest(EvaluationOptions):
    dataset: Id
    model: Id | None = None
    """A stored model's id or name. It is required unless the model is an uploaded file."""
    against: Id | None = None
    """Another model, to compare with case by case under the same protocol."""


class _ListOptions(RequestModel):
    count: int = Field(10, ge=1, le=1000)
    candidates: _ItemIds | None = None
    """The only items that may be recommended, such as those in stock."""


class RecommendationRequest(_ListOptions):
    item: _Query
    """One id, or the ids so far, oldest first. An inner list is a basket."""
    exclude: _ItemIds | None = None
    """Items that must not be recommended, besides those that the model's protocol excludes."""


class BatchRecommendationRequest(_ListOptions):
    queries: Annotated[list[_Query], Field(max_length=MAX_BATCH_QUERIES)]
    exclude: _ItemIds | Annotated[list[_ItemIds], Field(max_length=MAX_BATCH_QUERIES)] | None = None
    """Further items that must not be recommended: one list for all queries, or one for each."""

    @model_validator(mode="after")
    def _check_size(self) -> Self:
        shared_ids = [id for id in self.exclude or () if not isinstance(id, list)]
        max_query_count = min(
            MAX_BATCH_RESULTS // self.count,
            MAX_BATCH_CELLS // (1 + len(self.candidates or ()) + len(shared_ids)),
        )
        if len(self.queries) > max_query_count:
            reason = f"this count, candidates and exclude allow {max_query_count:,} in one request"
            raise FieldError("queries", reason)
        return self
