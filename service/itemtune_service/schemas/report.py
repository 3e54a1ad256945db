"""A study's report. Metrics are fractions of 1, and confidence intervals are at 95%."""

from typing import Any

from pydantic import Field

from itemtune_service.schemas.base import ResponseModel
from itemtune_service.schemas.study_spec import Budgets
from itemtune_trainer.evaluation.protocol import ProtocolSettings
from itemtune_trainer.evaluation.results import Measure
from itemtune_trainer.models.manifest import GensimCall
from itemtune_trainer.models.parameters import Value
from itemtune_workers.messages import PairCounts


class Slice(ResponseModel):
    pairs: int
    test: dict[str, Measure]
    """Empty if there are no such pairs."""


class Row(ResponseModel):
    title: str
    params: dict[str, Value]
    """A counting baseline has only those that validation chose."""
    has_vectors: bool | None = None
    """Whether its export has vectors; null in a report of 0.1.0."""
    seeds: list[int]
    validation: dict[str, float]
    test: dict[str, Measure]
    behind_best: dict[str, Measure]
    """The paired difference between the scores of the row `best` and of this row."""
    behind_winner: dict[str, Measure] = Field({})
    """The same, between the report's `winner` and this row."""
    cold_start: dict[str, Slice]
    coverage: float
    """The fraction of the catalogue in the top ten of a sample of the test queries."""
    popular_share: float
    """The fraction of those recommendations that are among the most frequent 1% of items."""


class SearchSummary(ResponseModel):
    method: str
    completed: int
    failed: int
    points: int | None
    """The size of the space; null if it has a continuous range."""
    budget: Budgets | None = None
    """The limits that the spec asked for; null in a report of 0.1.0."""
    space: dict[str, Any] | None = None
    """The spec's space, or the default that applied; null in a report of 0.1.0."""


class Report(ResponseModel):
    verdict: list[str]
    """The outcome in a few sentences."""
    warnings: list[str]
    winner: str
    """The row to ship: `best`, or a reranked row or a baseline that does better on validation."""
    default_export: str = "best"
    """The row that the command line exports: the hybrid if it beats `best` on validation."""
    protocol: ProtocolSettings | None = None
    """The protocol that applied, with the dates of a split by time; null in a report of 0.1.0."""
    objective: str
    cpu_seconds: float
    wall_seconds: float
    search: SearchSummary
    pairs: PairCounts
    max_coverage: float | None = None
    """The highest `coverage` that the number of sampled queries allows."""
    gensim: GensimCall
    """The `best` row in gensim's terms."""
    rows: dict[str, Row]
    unavailable: dict[str, str]
    """Rows that are unavailable for this study, each with the reason."""


class ComparedStudy(ResponseModel):
    id: str
    name: str
    dataset: str
    seed: int
    protocol: ProtocolSettings
    search: SearchSummary
    cpu_seconds: float
    row: str
    params: dict[str, Value]
    test: dict[str, Measure]
    difference: dict[str, Measure] | None
    """This row's score minus that of the first study's, pair by pair; null unless paired."""
    unpaired_reason: str | None
    """Why this study's test pairs are not those of the first; null if they are."""
