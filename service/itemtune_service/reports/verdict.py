"""A report's verdict. A difference is claimed only if its interval excludes zero."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from itemtune_service.reports.candidates import RowCandidate
from itemtune_service.reports.rows import get_reranked_row_titles
from itemtune_service.schemas.study_spec import StudySpec
from itemtune_trainer.evaluation.intervals import SessionIndices, estimate_difference
from itemtune_trainer.evaluation.results import Measure
from itemtune_trainer.models.registry import get_baselines

_LABELS = {"best": "the tuned model", "current": "the current settings", "defaults": "the defaults"}
_TIES_SENTENCE = (
    "Events that share a time count as unordered (ties: unordered), so no score comes from the "
    "order of the file's rows."
)


@dataclass(frozen=True)
class Comparison:
    """The rows of a report, on the test pairs."""

    candidates: Mapping[str, RowCandidate]
    titles: Mapping[str, str]
    objective: str
    sessions: SessionIndices

    def get_label(self, name: str) -> str:
        """Return how a sentence refers to a row. Acronyms keep their case."""
        title = self.titles[name]
        label = title if title[:2].isupper() else title[0].lower() + title[1:]
        return _LABELS.get(name) or (f"the {label}" if self.candidates[name].seeds else label)

    def estimate_gain(self, name: str, other_name: str) -> Measure:
        first, second = (
            self.candidates[each].compute_test_scores(self.objective) for each in (name, other_name)
        )
        return estimate_difference(first, second, self.sessions)

    def describe_row(self, name: str, other_names: list[str]) -> Iterator[str]:
        """Yield a sentence with a row's score, and one for each of `other_names` that exists."""
        subject = _capitalize(self.get_label(name))
        yield f"{subject} scores {self.get_score(name):.1%} in {self.objective.upper()}."
        for other in filter(self.candidates.__contains__, dict.fromkeys(other_names)):
            gain = self.estimate_gain(name, other)
            yield (
                f"It {_describe_direction(gain)} {self.get_label(other)} "
                f"({self.get_score(other):.1%}): {_format_difference(gain)}."
            )

    def get_score(self, name: str) -> float:
        return float(self.candidates[name].compute_test_scores(self.objective).mean())


def build_verdict(
    comparison: Comparison, best_baseline: str, winner: str, spec: StudySpec
) -> list[str]:
    """Return the verdict's sentences. `best_baseline` and `winner` are chosen on validation."""
    model, *ablations = list(get_reranked_row_titles(spec)) or ["best"]
    required_baselines = [
        name for name, (_, baseline) in get_baselines().items() if baseline.is_always_in_verdict
    ]
    sentences = list(_announce_baseline(comparison, best_baseline, winner, spec))
    if model != "best" and model in comparison.candidates:
        sentences += comparison.describe_row(model, [best_baseline, "best", *ablations])
    sentences += comparison.describe_row(
        "best", ["current", "defaults", best_baseline, *required_baselines]
    )
    if spec.protocol.ties == "unordered":
        sentences.append(_TIES_SENTENCE)
    return sentences


def _announce_baseline(
    comparison: Comparison, best_baseline: str, winner: str, spec: StudySpec
) -> Iterator[str]:
    """Yield a first sentence if the best baseline beats the study's own best model."""
    wins_validation = winner == best_baseline
    own_rows = {"best", *get_reranked_row_titles(spec)} & comparison.candidates.keys()
    rival = max(sorted(own_rows), key=comparison.get_score) if wins_validation else winner
    wins_test = comparison.estimate_gain(rival, best_baseline).interval[1] < 0
    subject = "A baseline"  # if its family was uninstalled after the split
    if best_baseline in (baselines := get_baselines()):
        subject = _capitalize(baselines[best_baseline][0].title)
    label = comparison.get_label(best_baseline)
    if wins_validation and wins_test:
        yield f"{subject} wins: on this data, use {label} rather than {spec.model_family.title}."
    elif wins_validation:
        yield f"{subject} wins on validation, though not clearly: {label}."
    elif wins_test:
        yield f"{subject} wins on the test pairs, though it did not on validation."


def _capitalize(text: str) -> str:
    return text[0].upper() + text[1:]


def _describe_direction(difference: Measure) -> str:
    low, high = difference.interval
    if low > 0:
        return "beats"
    return "is behind" if high < 0 else "shows no clear difference from"


def _format_difference(difference: Measure) -> str:
    low, high = difference.interval
    interval = f"{100 * low:+.1f} to {100 * high:+.1f}"
    return f"{100 * difference.mean:+.1f} points, 95% interval {interval}"
