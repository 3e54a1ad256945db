"""A model's metrics on a set of cases, and their differences from another model's."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from itemtune_trainer.data.corpus import Corpus
from itemtune_trainer.data.pairs import NO_ITEM, Pairs
from itemtune_trainer.data.ties import detect_tie_rule
from itemtune_trainer.errors import InputError
from itemtune_trainer.evaluation.evaluator import rank_cases
from itemtune_trainer.evaluation.intervals import PairScores, estimate_difference, estimate_mean
from itemtune_trainer.evaluation.metrics import compute_pair_scores, list_metric_names
from itemtune_trainer.evaluation.protocol import Protocol
from itemtune_trainer.evaluation.results import Measure
from itemtune_trainer.importer.time_units import convert_to_timestamp
from itemtune_trainer.model_evaluation.case_sets import CaseSet
from itemtune_trainer.model_evaluation.schemas import EvaluationOptions, EvaluationSummary
from itemtune_trainer.models.model import Model
from itemtune_trainer.option_references import reference_option

_MODEL_FIELDS = {"query", "exclude", "ties", "objective"}
_UNKNOWN_FRACTION_WARNING_THRESHOLD = 0.5


@dataclass(frozen=True, eq=False)
class ModelEvaluation:
    summary: EvaluationSummary
    ranks: list[NDArray[np.uint16]]
    """For each model, the rank of each case's target, or 0 beyond the largest cutoff."""
    cases: CaseSet


def select_cases(corpus: Corpus, model: Model, options: EvaluationOptions) -> CaseSet:
    """Return the cases of `corpus`, under the protocol of `model` as `options` override it."""
    overrides = options.model_dump(exclude_unset=True, exclude={"sample_size", "seed"})
    # A word2vec file and a model of 0.1.0 record no protocol.
    recorded = model.manifest.model_dump(include=_MODEL_FIELDS, exclude_unset=True)
    protocol = Protocol(**recorded | overrides)
    build_cases = CaseSet.from_test_split if "split" in overrides else CaseSet.from_all_steps
    return build_cases(corpus, protocol, options.seed)


def evaluate_models(
    model: Model, against: Model | None, cases: CaseSet, options: EvaluationOptions
) -> ModelEvaluation:
    """Evaluate `model`, and `against` if there is one, on `cases` or on the sample of `options`.

    Raises:
        InputError: The cases overlap a model's training period, or none can be predicted.
    """
    models = {"The model": model} | ({"The other model": against} if against else {})
    for subject, each in models.items():
        _check_training_period(subject, each, cases)
    step_count, case_count = len(cases.pairs), len(cases)
    if not case_count:
        raise InputError(
            f"In each of the {step_count:,} steps the target repeats its {cases.protocol.exclude}, "
            'which leaves nothing to predict. Set exclude to "none".'
        )
    if options.sample_size:
        cases = cases.sample_cases(options.sample_size, options.seed)
    pairs = Pairs.from_parts(batch.pairs for batch in cases.iter_batches())
    results = {subject: _rank_targets(subject, each, cases) for subject, each in models.items()}
    ranks = [model_ranks for model_ranks, _ in results.values()]
    unknown_fractions = {subject: fraction for subject, (_, fraction) in results.items()}

    sessions, _ = pairs.locate_targets(cases.corpus)
    metrics: list[dict[str, Measure]] = [{} for _ in ranks]
    difference = {}
    for name in list_metric_names(cases.protocol.reported_cutoffs):
        scores: list[PairScores] = [compute_pair_scores(each[None], name) for each in ranks]
        for measures, model_scores in zip(metrics, scores, strict=True):
            measures[name] = estimate_mean(model_scores, sessions)
        if against:
            difference[name] = estimate_difference(scores[0], scores[1], sessions)
    summary = EvaluationSummary(
        metrics=metrics[0],
        against_metrics=metrics[1] if against else None,
        difference=difference or None,
        is_worse=bool(against) and difference[cases.protocol.objective].interval[1] < 0,
        protocol=cases.protocol.to_settings(),
        cases=len(pairs),
        sessions=len(np.unique(sessions)),
        excluded_share=1 - case_count / step_count,
        unknown_share=unknown_fractions["The model"],
        warnings=list(_iter_warnings(cases, unknown_fractions)),
    )
    return ModelEvaluation(summary, ranks, cases)


def _rank_targets(subject: str, model: Model, cases: CaseSet) -> tuple[NDArray[np.uint16], float]:
    """Return the ranks, and the fraction of the targets that `model` does not know."""
    ids = cases.corpus.items["id"]
    items = np.append(model.find_item_indices(ids), np.uint32(NO_ITEM))
    if (items == NO_ITEM).all():
        raise InputError(
            f"{subject} knows none of the data's items, such as {ids[0].as_py()!r:.80}. Its own "
            f"ids are like {model.items[0]!r:.80}: check the column {reference_option('item')}."
        )
    ranks, is_unknown = [], []
    for batch in cases.iter_batches():
        mapped = batch.map_items(lambda values: items.take(values, mode="clip"))
        ranks.append(rank_cases(model.ranker, mapped, [model.scoring], cases.protocol)[0])
        is_unknown.append(mapped.targets == NO_ITEM)
    return np.concatenate(ranks), float(np.concatenate(is_unknown).mean())


def _check_training_period(subject: str, model: Model, cases: CaseSet) -> None:
    if not (period := model.manifest.training_period) or not cases.corpus.has_dates:
        return
    start, end = map(convert_to_timestamp, period)
    dates = cases.pairs.get_target_dates(cases.corpus)
    if overlap_count := np.count_nonzero((dates >= start) & (dates <= end)):
        raise InputError(
            f"{subject} was trained on events from {period[0]:%Y-%m-%d %H:%M:%S} to "
            f"{period[1]:%Y-%m-%d %H:%M:%S} (UTC), and {overlap_count:,} of the {len(dates):,} "
            "steps to predict are in that period, which would inflate its score. Train with "
            f"{reference_option('until')} a date, and evaluate with {reference_option('since')} "
            "that date."
        )


def _iter_warnings(cases: CaseSet, unknown_fractions: dict[str, float]) -> Iterator[str]:
    for subject, fraction in unknown_fractions.items():
        if fraction > _UNKNOWN_FRACTION_WARNING_THRESHOLD:
            yield f"{subject} does not know {fraction:.0%} of the targets, which count as misses."
    if cases.protocol.ties == "file_order" and detect_tie_rule(cases.corpus) == "unordered":
        yield (
            "Most consecutive events share a time, and ties is file_order, so the scores depend on "
            "the order of the file's rows."
        )
