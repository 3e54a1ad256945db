"""Create a study's split, and evaluate the baselines on it."""

from collections.abc import Iterator

import numpy as np

from itemtune_trainer.data.corpus_summary import summarize_corpus
from itemtune_trainer.evaluation.evaluator import Evaluator
from itemtune_trainer.evaluation.leakage import check_training_overlap
from itemtune_trainer.evaluation.protocol import DATE_FIELDS
from itemtune_trainer.evaluation.results import (
    EvaluationResult,
    get_coverage_query_count,
    select_best,
)
from itemtune_trainer.evaluation.splits import Split, compute_cold_start_masks
from itemtune_trainer.models.family import TrainingSettings
from itemtune_trainer.models.parameters import Parameters, Value
from itemtune_trainer.models.registry import get_baselines
from itemtune_trainer.ranking.ranker import Ranker
from itemtune_workers.messages import SESSION_DTYPE, PairCounts, PrepareStudyJob, SplitSummary
from itemtune_workers.tasks.split_cache import get_split


def prepare_study(job: PrepareStudyJob) -> SplitSummary:
    split = get_split(job.context)
    check_training_overlap(split)
    masks = compute_cold_start_masks(split.train, split.test.pairs)
    baselines = list(_evaluate_baselines(split))
    sessions, _ = split.test.pairs.locate_targets(split.corpus)
    counts = summarize_corpus(split.train)
    return SplitSummary(
        pairs=PairCounts(
            len(split.validation), len(split.test), split.repeat_share, split.excluded_share
        ),
        counts=counts,
        cold_start={name: mask.tobytes() for name, mask in masks.items()},
        baselines={name: result for name, _, result in baselines},
        baseline_params={name: params for name, params, _ in baselines},
        ties=split.protocol.ties or "file_order",
        dates=split.protocol.model_dump(include=set(DATE_FIELDS), exclude_none=True),
        test_sessions=np.unique(sessions, return_inverse=True)[1].astype(SESSION_DTYPE).tobytes(),
        coverage_query_count=get_coverage_query_count(counts.item_count),
    )


def _evaluate_baselines(split: Split) -> Iterator[tuple[str, dict[str, Value], EvaluationResult]]:
    """Yield each baseline's name, the values that validation chose for it, and its result."""
    protocol = split.protocol
    rankers: dict[Parameters, Ranker] = {}  # baselines that differ only in scoring share one
    for name, (family, baseline) in get_baselines().items():
        if protocol.preset == "paper" and not baseline.is_in_paper_preset:
            continue
        training = baseline.parameters.without_scoring()
        if training not in rankers:
            settings = TrainingSettings(protocol=protocol)
            rankers[training] = family.fit_model(split.train, training, settings)
        choices = {
            baseline.parameters.with_values(values).get_scoring(): dict(values)
            for values in (baseline.session_choices if protocol.query == "session" else [{}])
        }
        evaluator = Evaluator(rankers[training], split)
        results = evaluator.evaluate_validation(list(choices))
        best = select_best(results, protocol.objective)
        yield name, choices[best], evaluator.add_test_results({best: results[best]}, [best])[best]
