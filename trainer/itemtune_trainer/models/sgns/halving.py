"""Successive halving for SGNS: resumable training, scorings and model scaling."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import override
from zipfile import BadZipFile

from itemtune_trainer.data.corpus import Corpus
from itemtune_trainer.models.family import Checkpoint, HalvingSupport, SpaceView, TrainingSettings
from itemtune_trainer.models.parameters import DECAYS, DEFAULT_DECAY
from itemtune_trainer.models.sgns.parameters import DEFAULTS, SgnsParameters
from itemtune_trainer.ranking.ranker import Ranker, Scoring

MAX_LISTED_WEIGHTS = 16
COSINE_WEIGHTS = (0, 0.01, 0.02, 0.04, 0.06, 0.08, 0.12, 0.16)
DISTANCE_WEIGHTS = (0, 0.05, 0.15, 0.4, 1)
OFFSETS_FROM_ALPHA = (-1.5, -1.25, -1, -0.75, -0.5, -0.25, 0, 0.25, 0.5, 0.75, 1, 1.5, 2)
"""Input·output estimates the log odds against the noise distribution, count^`ns_exponent`. A
`popularity_weight` equal to `ns_exponent` cancels that term."""

MIN_NEGATIVES = 7
DIM_PER_NEGATIVE = 32
DIM_PER_EPOCH = 24
"""At these ratios, more `dim`, `negatives` and `epochs` gain about the same for their cost."""
MAX_SCALING_STEPS = 30
MAX_LEARNING_RATE = 0.15
"""Above this, a rate that no trial has tested may diverge."""


class SgnsHalvingSupport(HalvingSupport[SgnsParameters]):
    resource_name = "epochs"
    size_parameter_names = ("dim", "negatives")
    typical_parameters = replace(DEFAULTS, window=3, dim=96, negatives=7, scoring="symmetric")
    recommended_parameters = replace(typical_parameters, window=2, dim=256, epochs=8)
    long_run_parameters = replace(DEFAULTS, window=3, epochs=100)

    @override
    def fit_from_checkpoint(
        self,
        corpus: Corpus,
        parameters: SgnsParameters,
        settings: TrainingSettings,
        checkpoint_path: Path | None,
    ) -> tuple[Ranker, Checkpoint]:
        from itemtune_trainer.models.sgns.training.checkpoint import (
            SgnsCheckpoint,
            train_from_checkpoint,
        )
        from itemtune_trainer.ranking.embedding_ranker import EmbeddingRanker

        checkpoint = None
        if checkpoint_path:
            with suppress(OSError, EOFError, ValueError, BadZipFile):  # evicted, or corrupt
                checkpoint = SgnsCheckpoint.load(checkpoint_path)
        embeddings, checkpoint = train_from_checkpoint(
            corpus, parameters, seed=settings.seed, threads=settings.threads, checkpoint=checkpoint
        )
        return EmbeddingRanker(embeddings), checkpoint

    @override
    def select_scorings(
        self, space: SpaceView, parameters: SgnsParameters, previous_best: Scoring | None
    ) -> tuple[Scoring, ...]:
        """Each scoring costs a pass over the catalogue, so only the first models get all of them.

        Later ones get the previous best, and `symmetric`, which gains most from training and size.
        Each decay costs a pass too, so one scoring gets the two around the previous best.
        """
        names = [str(name) for name in space.get_values("scoring") or ()]
        if parameters.initial_length and not previous_best:  # the inputs retain initial noise
            names = [name for name in names if name not in ("cosine", "euclidean")] or names
        best_name = "symmetric" if "symmetric" in names else names[0]
        best_decay = float(space.find_nearest_value("decay", DEFAULT_DECAY))
        if previous_best:
            best_name, best_decay = str(previous_best[0]), float(previous_best[2])
            names = [name for name in names if name in (best_name, "symmetric")] or [best_name]
        passes = [(name, best_decay) for name in names]
        passes += [(best_name, decay) for decay in _find_adjacent_decays(space, best_decay)]
        return tuple(
            (name, weight, decay)
            for name, decay in passes
            for weight in _select_weights(space, name, parameters)
        )

    @override
    def adapt_to_resource(
        self, space: SpaceView, parameters: SgnsParameters, resource: int
    ) -> SgnsParameters:
        """With an `initial_length`, keep `learning_rate` × `epochs`, which determines the fit."""
        rate = parameters.learning_rate
        if parameters.initial_length:
            rate = float(f"{min(rate * parameters.epochs / resource, MAX_LEARNING_RATE):.2g}")
            rate = float(space.find_nearest_value("learning_rate", rate))
        return replace(parameters, epochs=resource, learning_rate=rate)

    @override
    def iter_larger_models(
        self, space: SpaceView, parameters: SgnsParameters
    ) -> Iterator[SgnsParameters]:
        """Each step raises whichever of `negatives`, `epochs` and `dim` is below its best ratio."""
        for _ in range(MAX_SCALING_STEPS):
            names = ["dim", "negatives"]
            if parameters.initial_length and parameters.epochs < parameters.dim / DIM_PER_EPOCH:
                names.insert(0, "epochs")
            if parameters.negatives < max(MIN_NEGATIVES, parameters.dim / DIM_PER_NEGATIVE):
                names.insert(0, "negatives")
            steps = (
                (name, _find_larger_value(space, name, int(parameters[name]))) for name in names
            )
            name, value = next(((name, value) for name, value in steps if value), ("", 0))
            if not value:
                return
            if name == "epochs":
                parameters = self.adapt_to_resource(space, parameters, value)
            else:
                parameters = parameters.with_values({name: value})
            yield parameters


def _find_larger_value(space: SpaceView, name: str, value: int) -> int:
    """Return the space's first value of `name` that is at least 15% above `value`, or else 0."""
    values = space.get_values(name) or ()
    return next((int(each) for each in values if int(each) >= 1.15 * value), 0)


def _find_adjacent_decays(space: SpaceView, decay: float) -> list[float]:
    """Return the space's next decay below `decay` and the next above it, where there is one."""
    listed_decays = space.get_values("decay") or DECAYS
    decays = sorted({float(space.find_nearest_value("decay", each)) for each in listed_decays})
    return decays[: bisect_left(decays, decay)][-1:] + decays[bisect_right(decays, decay) :][:1]


def _select_weights(space: SpaceView, scoring_name: str, parameters: SgnsParameters) -> list[float]:
    """Return the space's popularity weights, up to `MAX_LISTED_WEIGHTS`, else the defaults."""
    listed_weights = space.get_values("popularity_weight")
    if listed_weights is not None and len(listed_weights) <= MAX_LISTED_WEIGHTS:
        return [float(weight) for weight in listed_weights]
    weights: Iterable[float] = COSINE_WEIGHTS if "cosine" in scoring_name else DISTANCE_WEIGHTS
    if scoring_name in ("input_output", "symmetric"):
        weights = (round(parameters.ns_exponent + offset, 6) for offset in OFFSETS_FROM_ALPHA)
    return sorted({float(space.find_nearest_value("popularity_weight", w)) for w in weights})
