"""A report's warnings."""

from collections.abc import Iterator, Sequence

from itemtune_service.reports.candidates import RowCandidate, get_test_sessions
from itemtune_service.schemas.report import SearchSummary
from itemtune_service.schemas.study_spec import StudySpec
from itemtune_service.search.space.axes import ChoiceAxis
from itemtune_service.search.space.search_space import SearchSpace
from itemtune_trainer.evaluation.intervals import estimate_difference
from itemtune_trainer.models.parameters import Parameters
from itemtune_workers.messages import SplitSummary

MIN_VALIDATION_PAIRS = 1000
TPE_STARTUP_TRIAL_COUNT = 10
"""Optuna's TPE draws this many points at random first."""
EDGE_FRACTION = 0.02
"""A value within this fraction of an interval's end is at its edge."""


def list_warnings(
    spec: StudySpec, finalists: Sequence[RowCandidate], summary: SplitSummary, search: SearchSummary
) -> list[str]:
    """Return the warnings about the winner, which is the first of `finalists`."""
    pair_counts, sessions = summary.pairs, get_test_sessions(summary)
    warnings = list(_iter_search_warnings(spec, summary, search))
    if point := finalists[0].parameters:
        warnings += _iter_edge_warnings(spec.search_space, point)
    if len(finalists) > 1:
        scores = [each.compute_test_scores(spec.protocol.objective) for each in finalists[:2]]
        low, high = estimate_difference(scores[0], scores[1], sessions).interval
        if low <= 0 <= high:
            warnings.append(
                f"{pair_counts.test:,} test pairs are too few to separate the two leading "
                f"finalists ({100 * low:+.1f} to {100 * high:+.1f} points); either may be better."
            )
    if pair_counts.validation < MIN_VALIDATION_PAIRS:
        warnings.append(
            f"The winner was chosen on only {pair_counts.validation:,} validation pairs."
        )
    if sessions is None and spec.protocol.split != "last_item":
        warnings.append(
            "This study's split is from 0.1.0, so its intervals treat the pairs of one session as "
            "independent and are too narrow. Clone the study."
        )
    return warnings


def _iter_search_warnings(
    spec: StudySpec, summary: SplitSummary, search: SearchSummary
) -> Iterator[str]:
    """Yield a warning if the budget ended the search before it covered or adapted to the space."""
    tried_count, space = search.completed + search.failed, spec.search_space
    if tried_count >= space.size:
        return
    trials = "1 trial" if tried_count == 1 else f"{tried_count:,} trials"
    if search.method == "grid":
        yield f"The budget ended the grid after {trials} of {search.points:,}."
        return
    startup_count = TPE_STARTUP_TRIAL_COUNT
    if spec.halving:
        startup_count = len(
            spec.model_family.get_initial_points(summary.counts, space, spec.protocol, {})
        )
    if tried_count <= startup_count:
        yield (
            f"The budget was too small for the search to start: it ended after {trials}, among "
            "its initial points. Raise the budget for a tuned model."
        )


def _iter_edge_warnings(space: SearchSpace, point: Parameters) -> Iterator[str]:
    for name, axis in space.axes.items():
        value, declaration = point[name], point.get_declaration(name)
        # An enqueued point may lie outside the space.
        if isinstance(value, str) or not point.is_active(name) or not space.has_value(name, value):
            continue
        if isinstance(axis, ChoiceAxis):
            if len(axis.values) < 3:  # either of two values is at an edge
                continue
            is_at_low, is_at_high = value == axis.values[0], value == axis.values[-1]
        else:
            position = axis.get_relative_position(value)
            is_at_low, is_at_high = position <= EDGE_FRACTION, position >= 1 - EDGE_FRACTION
        effective_high = declaration.effective_high or declaration.high
        if (is_at_low and value > declaration.low) or (is_at_high and value < effective_high):
            direction = "lower" if is_at_low else "higher"
            advice = f"a {direction} value may do better"
            yield f"{name} = {value:g} is at the edge of its range; {advice}."
