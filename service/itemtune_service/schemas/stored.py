"""Types that are stored with a study, by field name, and that no response shows."""

from dataclasses import dataclass

type FinalTrialIds = dict[str, list[list[int]]]
"""For each row of the report, its finalists; for each finalist, a trial id for each seed."""


@dataclass(frozen=True)
class Correction:
    """The totals of measured and of predicted seconds. The defaults are a weak prior of 1:1."""

    spent: float = 0.05
    predicted: float = 0.05

    def with_measurement(self, measured_seconds: float, predicted_seconds: float) -> Correction:
        return Correction(self.spent + measured_seconds, self.predicted + predicted_seconds)

    def correct_prediction(self, predicted_seconds: float) -> float:
        return predicted_seconds * self.spent / self.predicted


@dataclass(frozen=True)
class Calibration:
    training: Correction = Correction()
    ranking: Correction = Correction()
