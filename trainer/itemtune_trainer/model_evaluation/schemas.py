"""The options and the result of an evaluation. The service reads them without Numba."""

from pydantic import BaseModel, ConfigDict, Field

from itemtune_trainer.evaluation.protocol import ProtocolFields, ProtocolSettings
from itemtune_trainer.evaluation.results import Measure


class EvaluationOptions(ProtocolFields):
    """The model provides `query`, `exclude`, `ties` and `objective`, unless they are set.

    Every step of every session is a case, unless `split` or one of its dates is set. The cases are
    then the test cases of a study with this protocol and `seed`.
    """

    sample_size: int | None = Field(None, ge=1)
    """Evaluate only a random sample of this many cases."""
    seed: int = Field(1, ge=0, le=2**31 - 1)
    """The seed of the sample, of the split and of the order of tied events."""


class EvaluationSummary(BaseModel):
    """Metrics are fractions of 1, and their 95% intervals treat the session as the unit."""

    model_config = ConfigDict(use_attribute_docstrings=True)

    metrics: dict[str, Measure]
    against_metrics: dict[str, Measure] | None
    """The other model's metrics, if there is one."""
    difference: dict[str, Measure] | None
    """The model's score minus the other's, case by case."""
    is_worse: bool
    """Whether the interval of the objective's difference lies below zero."""
    protocol: ProtocolSettings
    """The protocol that applied to both models."""
    cases: int
    sessions: int
    excluded_share: float
    """The fraction of the steps that is left out, because `exclude` names their target."""
    unknown_share: float
    """The fraction of the cases whose target the model does not know. They count as misses."""
    warnings: list[str]
