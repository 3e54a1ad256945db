"""The result of an evaluation, as plain data that the service reads without Numba."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Protocol

from pydantic import BaseModel, ConfigDict

RANK_DTYPE = "<u2"
COVERAGE_QUERY_COUNT = 2000
_MAX_COVERAGE_ITEMS = 250_000
"""Coverage is measured on a sample of queries, since a top-K list costs more than a rank."""
COVERAGE_LIST_LENGTH = 10

ConfidenceInterval = tuple[float, float]


class Measure(BaseModel):
    model_config = ConfigDict(from_attributes=True, use_attribute_docstrings=True)

    mean: float
    interval: ConfidenceInterval
    """The interval over the retrainings and the sample of sessions together."""
    seed_interval: ConfidenceInterval | None
    """The interval over the retrainings alone, as in the paper; null with a single training."""


@dataclass(frozen=True)
class EvaluationResult:
    """The scores of one model under one scoring. It is stored by field name."""

    metrics: dict[str, float]
    """The mean of each metric on the validation pairs."""
    test_ranks: bytes | None = None
    """A `RANK_DTYPE` for each test pair, 0 for a miss. Only the report reads them."""
    exposure: dict[str, float] | None = None
    """The coverage metrics, if they were measured."""


class HasMetrics(Protocol):
    @property
    def metrics(self) -> Mapping[str, float]: ...


def select_best[Key](results: Mapping[Key, HasMetrics], objective: str) -> Key:
    """Return the key of the best result on validation. The first one wins a tie."""
    return max(results, key=lambda key: results[key].metrics[objective])


def get_coverage_query_count(item_count: int) -> int:
    """Return fewer queries for a huge catalogue, as each list is a pass over all of it."""
    return COVERAGE_QUERY_COUNT if item_count <= _MAX_COVERAGE_ITEMS else COVERAGE_QUERY_COUNT // 4
