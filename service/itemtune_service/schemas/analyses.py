"""The responses of the analyses: parameter effects, heat maps and score curves."""

from typing import Literal

from itemtune_service.schemas.base import ResponseModel
from itemtune_trainer.models.parameters import Value

ImageFormat = Literal["svg", "png"]
TrialFile = Literal["manifest.json", "trials.csv", "trials.parquet", "optuna.log"]


class Level(ResponseModel):
    value: Value
    best: float | None
    trials: int


class Effect(ResponseModel):
    levels: list[Level]
    binned: bool
    """Whether each value stands for a bin around it."""
    default: Value
    loss_at_default: float | None
    """The best score minus the best with this parameter at its default; null if none had that."""
    importance: float | None
    """Optuna's PED-ANOVA importance. The importances add up to 1."""


class Effects(ResponseModel):
    objective: str
    parameters: dict[str, Effect]

    def sort_names_by_importance(self) -> list[str]:
        return sorted(self.parameters, key=lambda name: -(self.parameters[name].importance or 0))


class HeatMap(ResponseModel):
    objective: str
    x: list[Value]
    y: list[Value]
    best: list[list[float | None]]
    """A row for each value of y."""


class Curve(ResponseModel):
    objective: str
    steps: list[tuple[float, float]]
    """(CPU seconds of trials, best score so far) at each improvement, and at the last trial."""
