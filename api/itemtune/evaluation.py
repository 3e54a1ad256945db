"""Splitting data and evaluating models in this process, with no service and no Ray."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from itemtune.data_sources import TrainingSessions, inherit_options, load_corpus
from itemtune.validation_errors import validate_options
from itemtune_trainer.errors import InputError
from itemtune_trainer.evaluation.protocol import Protocol
from itemtune_trainer.evaluation.splits import make_split
from itemtune_trainer.model_evaluation.case_sets import CaseSet
from itemtune_trainer.model_evaluation.evaluation import (
    ModelEvaluation,
    evaluate_models,
    select_cases,
)
from itemtune_trainer.model_evaluation.schemas import EvaluationOptions
from itemtune_trainer.model_evaluation.word2vec_files import load_any_model
from itemtune_trainer.models.model import Model

type ModelSource = Model | str | os.PathLike[str]

_CASE_SET_OPTIONS = {"objective", "cutoffs", "sample_size", "seed"}


@dataclass(frozen=True, eq=False)
class DataSplit:
    """The result of `split`: `train` is for `fit`, and the others are for `evaluate`."""

    train: TrainingSessions
    validation: CaseSet
    test: CaseSet


class Evaluation(dict[str, Any]):
    """The result of `evaluate`: a dict with the keys of `EvaluationSummaryDict`.

    Attributes:
        ranks: The rank of each case's target, or 0 if it is beyond the largest cutoff.
        against_ranks: The same for the other model, or None.
        cases: The cases, in the order of the ranks.
    """

    def __init__(self, result: ModelEvaluation) -> None:
        super().__init__(result.summary.model_dump(mode="json"))
        self.ranks: NDArray[np.uint16] = result.ranks[0]
        self.against_ranks = result.ranks[1] if len(result.ranks) > 1 else None
        self.cases = result.cases


def split(
    data: Any,
    *,
    seed: int = 1,
    side: str | os.PathLike[str] | None = None,
    import_options: Mapping[str, Any] | None = None,
    **protocol: Any,
) -> DataSplit:
    """Return the training sessions and the cases that a study with `protocol` and `seed` has.

    Args:
        data: Anything that `fit` takes.
        seed: The seed of the split.
        side: The path of a table of items and their side information.
        import_options: The importer's options, by name.
        **protocol: The fields of a study's protocol, such as `split` and `query`.
    """
    validated_protocol = validate_options(Protocol, protocol)
    corpus, recorded_options = load_corpus(data, side, import_options or {})
    result = make_split(corpus, validated_protocol, seed)
    return DataSplit(
        TrainingSessions(result.train, result.protocol, recorded_options),
        CaseSet(result.corpus, result.validation.pairs, result.protocol),
        CaseSet(result.corpus, result.test.pairs, result.protocol),
    )


def evaluate(
    model: ModelSource,
    data: Any,
    *,
    against: ModelSource | None = None,
    import_options: Mapping[str, Any] | None = None,
    inherit: bool = True,
    **options: Any,
) -> Evaluation:
    """Return the metrics of `model` on `data`, with 95% intervals.

    Args:
        model: A `Model`, or the path of an export, a saved model or a word2vec file.
        data: Anything that `fit` takes, or the cases of a `split`.
        against: Another model, to compare with case by case under the same protocol.
        import_options: The importer's options, by name.
        inherit: Whether a log is read with the model's import options, less its period and sample.
        **options: Fields of a protocol, which override the model's; `sample_size` and `seed`.

    Raises:
        InputError: An argument is invalid, or the data overlaps a model's training period.
    """
    validated_options = validate_options(EvaluationOptions, options)
    model = _resolve_model(model)
    other_model = None if against is None else _resolve_model(against)
    if isinstance(data, CaseSet):
        cases = _apply_metric_options(data, validated_options)
    else:
        inherited = inherit_options(data, model.manifest.import_options) if inherit else {}
        corpus, _ = load_corpus(data, None, inherited | dict(import_options or {}))
        cases = select_cases(corpus, model, validated_options)
    return Evaluation(evaluate_models(model, other_model, cases, validated_options))


def _resolve_model(source: object) -> Model:
    if isinstance(source, str | os.PathLike):
        return load_any_model(source)
    if not isinstance(source, Model):
        raise InputError(
            f"A model must be a Model or a path, not {type(source).__name__}. For a gensim model, "
            "pass the file that wv.save_word2vec_format writes."
        )
    return source


def _apply_metric_options(cases: CaseSet, options: EvaluationOptions) -> CaseSet:
    if names := sorted(options.model_fields_set - _CASE_SET_OPTIONS):
        raise InputError(
            f"These cases are already fixed. Pass {', '.join(names)} to split instead."
        )
    metric_options = options.model_dump(include={"objective", "cutoffs"}, exclude_unset=True)
    return replace(cases, protocol=cases.protocol.model_copy(update=metric_options))
