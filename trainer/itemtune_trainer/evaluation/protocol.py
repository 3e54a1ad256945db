"""The evaluation protocol: how a study splits its data and scores a model."""

import re
from datetime import date
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from itemtune_trainer.errors import InputError
from itemtune_trainer.evaluation.gains import GAINS, MAX_CUTOFF, suggest_objective
from itemtune_trainer.importer.time_units import parse_iso_timestamp
from itemtune_trainer.protocol_choices import Exclusion, QueryKind, SplitName, TieRule

MAX_PAIRS = 1_000_000
OBJECTIVE_PATTERN = rf"^({'|'.join(GAINS)})@([1-9][0-9]{{0,2}}|{MAX_CUTOFF})$"


DATE_FIELDS = ("validation_start", "test_start")

Cutoff = Annotated[int, Field(ge=1, le=MAX_CUTOFF)]
ItemId = Annotated[str, Field(min_length=1)]
ProvidedPairs = Annotated[list[tuple[ItemId, ItemId]], Field(min_length=1, max_length=MAX_PAIRS)]


def _check_objective(objective: object) -> object:
    if isinstance(objective, str) and not re.fullmatch(OBJECTIVE_PATTERN, objective):
        raise InputError(f"{objective!r:.40} is not an objective; {suggest_objective(objective)}")
    return objective


def _normalize_date(value: object) -> object:
    """Return an ISO date or time as text. YAML has already parsed an unquoted one."""
    text = value.isoformat() if isinstance(value, date) else value
    try:
        parse_iso_timestamp(text)  # type: ignore[arg-type]
    except TypeError, ValueError:
        raise InputError(f"must be a date like 2024-03-25, not {value!r:.60}") from None
    return text


Objective = Annotated[str, Field(pattern=OBJECTIVE_PATTERN), BeforeValidator(_check_objective)]
Date = Annotated[str, BeforeValidator(_normalize_date)]


class ProtocolFields(BaseModel):
    """The fields that a study's protocol shares with the evaluation of a finished model."""

    model_config = ConfigDict(frozen=True, extra="forbid", use_attribute_docstrings=True)

    preset: Literal["default", "paper"] = "default"
    """`paper` ranks by Euclidean distance, and counts a target equal to its query as a hit."""
    split: SplitName = "last_item"
    """What is held out: each session's last item, or 20% of events or sessions (random or last)."""
    validation_start: Date | None = None
    """The ISO date or time (UTC unless it has an offset) at which a split by time ends training."""
    test_start: Date | None = None
    """The date or time at which it ends validation. Either date selects the split by time."""
    query: QueryKind = "item"
    """What a model is asked with: the last item, or the session so far."""
    exclude: Exclusion = "query"
    """What is never recommended: the query's last item, all items of its session, or none."""
    ties: TieRule | None = None
    """Whether events that share a time keep the file's order. By default, the data decides."""
    objective: Objective = "hr@10"
    """The validation metric used to select parameters: hr, ndcg or mrr at any K."""
    cutoffs: list[Cutoff] = Field([10], max_length=20)
    """The values of K to report, besides 10 and the objective's."""
    validation_size: int = Field(10_000, ge=1, le=MAX_PAIRS)
    """Validation pairs to sample; at most half of the pool shared with the test set."""
    test_size: int = Field(10_000, ge=1, le=MAX_PAIRS)
    """Test pairs to sample, excluding the validation pairs."""

    @model_validator(mode="before")
    @classmethod
    def _imply_split(cls, values: Any) -> Any:
        has_dates = isinstance(values, dict) and any(map(values.get, DATE_FIELDS))
        return {"split": "time"} | values if has_dates else values

    @model_validator(mode="after")
    def _check_dates(self) -> Self:
        validation_start, test_start = self.period_starts
        if (self.validation_start or self.test_start) and self.split != "time":
            raise InputError(
                f'validation_start and test_start need split "time", not "{self.split}"'
            )
        if (
            validation_start is not None
            and test_start is not None
            and validation_start >= test_start
        ):
            raise InputError("validation_start must be earlier than test_start")
        return self

    @property
    def period_starts(self) -> tuple[int | None, ...]:
        """The timestamps of `validation_start` and `test_start`."""
        dates = self.validation_start, self.test_start
        return tuple(parse_iso_timestamp(text) if text else None for text in dates)

    @property
    def reported_cutoffs(self) -> list[int]:
        return sorted({10, int(self.objective.partition("@")[2]), *self.cutoffs})


class ProtocolSettings(ProtocolFields):
    """A protocol without any provided pairs."""

    retrainings: int | None = Field(None, ge=1, le=100)
    """Seeds for each finalist: 10 under `paper`, else 3, or fewer if the budget is too low."""


class Protocol(ProtocolSettings):
    validation: ProvidedPairs | None = None
    """The validation pairs themselves, as (query id, target id), in place of a sample."""
    test: ProvidedPairs | None = None
    """The test pairs themselves."""

    def without_provided_pairs(self) -> Self:
        return self.model_copy(update={"validation": None, "test": None})

    def to_settings(self) -> ProtocolSettings:
        return ProtocolSettings(**self.model_dump(exclude={"validation", "test"}))
