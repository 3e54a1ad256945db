"""The extension point for a kind of model.

The service imports a family to plan a search, so a family's module must not import Numba or any
other slow library. It imports those inside the methods that workers call.
"""

import typing
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from types import MappingProxyType
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from itemtune_trainer.data.corpus import Corpus
from itemtune_trainer.data.corpus_summary import CorpusSummary
from itemtune_trainer.evaluation.protocol import Protocol
from itemtune_trainer.models.manifest import GensimCall
from itemtune_trainer.models.parameters import Parameters, Value
from itemtune_trainer.ranking.precomputed import PrecomputedRanker
from itemtune_trainer.ranking.ranker import Ranker, Scoring

type SpaceSpec = dict[str, Any]
"""A search space as a study's spec writes it: for each parameter a value, a list or a range."""


class SpaceView(typing.Protocol):
    """The read-only view of a study's search space that a family receives."""

    def is_varied(self, name: str) -> bool:
        """Return whether the parameter `name` has more than one value."""

    def has_value(self, name: str, value: Value) -> bool:
        """Return whether the parameter `name` can take `value`."""

    def get_values(self, name: str) -> Sequence[Value] | None:
        """Return the values of the parameter `name`, or None for a continuous range."""

    def find_nearest_value(self, name: str, value: Value) -> Value:
        """Return the value of the parameter `name` that is closest to `value`."""


@dataclass(frozen=True)
class Baseline:
    """A model that needs no tuning, and gets a row in every study's report."""

    title: str
    parameters: Parameters
    is_always_in_verdict: bool = False
    """Otherwise the verdict names it only if it is the best baseline."""
    is_in_paper_preset: bool = True
    session_choices: tuple[Mapping[str, Value], ...] = ({},)
    """Values of scoring parameters. Under session queries, validation selects one of them."""


class TrainingSettings(NamedTuple):
    """The inputs of a training besides its sessions and its parameters."""

    seed: int = 0
    """With one thread, the same seed must give the same model."""
    threads: int = 1
    protocol: Protocol = Protocol()
    """How the model will be queried, for a family that holds out cases of its own."""


class RankingWork(NamedTuple):
    """The ranking workload of a trial."""

    target_counts: tuple[int, ...]
    """The sizes of the sets of targets, each of which is ranked under all of the scorings."""
    hit_rate: float
    """The fraction of the targets that rank within the largest cutoff."""
    list_count: int
    """The number of top-K lists, which are made under one scoring."""

    def count_queries(self, scoring_count: int) -> int:
        return sum(self.target_counts) * scoring_count + self.list_count


@dataclass(frozen=True)
class RowSpec:
    """A row of a study's report: fixed parameters, or the best trial under constraints."""

    title: str
    parameters: Parameters | None = None
    constraints: Mapping[str, tuple[Value, ...]] = field(default_factory=dict)
    """For each constrained parameter, the values that the row's trial may have."""
    is_same_as_best: bool = False
    """Whether the row shows the search's winner, because the constraints rule out no trial."""
    unavailable_reason: str | None = None
    partial_title: str | None = None
    """Replaces a title that holds only if the search has tried every point of its space."""


class ModelFamily[P: Parameters](ABC):
    """A kind of model that a study can tune.

    A package registers a subclass in the entry-point group `itemtune.families`, under the name
    that a study's `family` selects it by. The service and all workers need the package.
    """

    name: str
    """The name of the entry point."""
    title: str
    """The family's name in a report's verdict."""
    version: int
    """Increment it when the same corpus, parameters and seed produce a different model."""
    parameters_type: type[P]
    named_spaces: Mapping[str, SpaceSpec] = MappingProxyType({})
    baselines: Mapping[str, Baseline] = MappingProxyType({})
    """The baselines that the family adds to every study's report, by row name."""
    halving: HalvingSupport[P] | None = None
    """Without it, the method `auto` is TPE, starting from the initial points."""
    reranking: RerankingSupport[P] | None = None
    """With it, this family's models are built on the winner of another family's study."""
    memory_advice = "Choose a smaller model."
    """The remedy for a trial that needs more memory than any worker has."""

    @abstractmethod
    def fit_model(self, corpus: Corpus, parameters: P, settings: TrainingSettings) -> Ranker:
        """Train a model.

        Args:
            corpus: The training sessions.
            parameters: The point to train. Its scoring parameters must have no effect here.
            settings: The seed, the maximum number of threads, and the protocol.

        Raises:
            ItemtuneError: The training failed. The trial fails with this message.
        """

    @abstractmethod
    def get_default_space(self, method: str, protocol: Protocol) -> SpaceSpec:
        """Return the space of a study that has none, for its search method and its protocol."""

    @abstractmethod
    def estimate_training_seconds(self, summary: CorpusSummary, parameters: P) -> float:
        """Return the CPU time of `fit_model`. The service corrects a constant factor of error."""

    def estimate_ranking_seconds(
        self, summary: CorpusSummary, parameters: P, scorings: Sequence[Scoring], work: RankingWork
    ) -> float:
        """Return the CPU time of `work`. The service corrects a constant factor of error."""
        return 1e-9 * summary.item_count * work.count_queries(len(scorings))

    def estimate_memory_bytes(self, summary: CorpusSummary, parameters: P) -> int:
        """Return the memory that `fit_model` adds to a worker."""
        return 0

    def get_defaults(self, preset: str) -> P:
        """Return the values of the parameters that a space omits, under a protocol preset."""
        return self.parameters_type()

    def get_initial_points(
        self,
        summary: CorpusSummary,
        space: SpaceView,
        protocol: Protocol,
        baseline_scores: Mapping[str, float],
    ) -> list[P]:
        """Return the points that the method `auto` tries first, most promising first.

        Args:
            summary: The statistics of the training data.
            space: The study's search space, to which the points are clamped.
            protocol: The study's protocol.
            baseline_scores: The objective of each baseline on validation, if they are evaluated.
        """
        return [self.parameters_type()]

    def get_report_rows(self, space: SpaceView, defaults: P, has_side: bool) -> dict[str, RowSpec]:
        """Return the family's further rows of a report, by name.

        Args:
            space: The study's search space.
            defaults: The result of `get_defaults` for the study.
            has_side: Whether the dataset has side information.
        """
        return {}

    def has_vectors(self, parameters: P) -> bool:
        """Return whether the ranker implements `get_input_vectors` and `get_index_vectors`."""
        return False

    def list_manifest_notes(self, parameters: P) -> list[str]:
        """Return the notes on an export's files for its manifest."""
        return []

    def get_gensim_call(self, parameters: P, seed: int) -> GensimCall:
        return GensimCall(call=None, differences=["This model is not word2vec."])

    def load_ranker(self, counts: NDArray[np.int64], columns: pa.Table, parameters: P) -> Ranker:
        """Invert `Ranker.to_columns`. The items of the result are the row indices.

        Args:
            counts: The number of training events of each item.
            columns: The saved table.
            parameters: The point that was trained.
        """
        return PrecomputedRanker(counts, columns)

    def warm_up(self, parameters: P) -> None:  # noqa: B027
        """Import and compile what a trial of `parameters` runs. No study is charged for this."""


class Checkpoint(typing.Protocol):
    def save(self, path: Path) -> None: ...


class HalvingSupport[P: Parameters](ABC):
    """The interface for successive halving, for a family whose training can be resumed."""

    resource_name: str
    """The integer parameter that each rung raises, such as the number of epochs."""
    size_parameter_names: tuple[str, ...] = ()
    """The parameters that `iter_larger_models` raises."""
    typical_parameters: P
    """A point of typical cost, by which the rungs are sized."""
    long_run_parameters: P
    """A thorough training. The default budget is a multiple of its cost."""
    recommended_parameters: P
    """A model of sufficient size. A small budget goes to one like it, rather than to the search."""

    @abstractmethod
    def fit_from_checkpoint(
        self,
        corpus: Corpus,
        parameters: P,
        settings: TrainingSettings,
        checkpoint_path: Path | None,
    ) -> tuple[Ranker, Checkpoint]:
        """Train a model, and return it with a checkpoint for the next rung.

        The checkpoint at `checkpoint_path` only saves time: with one thread, the result must be
        the same if it is None, missing or corrupt.
        The other arguments are as in `ModelFamily.fit_model`.
        """

    @abstractmethod
    def select_scorings(
        self, space: SpaceView, parameters: P, previous_best: Scoring | None
    ) -> tuple[Scoring, ...]:
        """Return the scorings to evaluate the model of `parameters` under.

        Args:
            space: The study's search space.
            parameters: The point that is trained.
            previous_best: The best scoring of a similar model, if one has been evaluated.
        """

    def adapt_to_resource(self, space: SpaceView, parameters: P, resource: int) -> P:
        """Return the point that is most like `parameters`, but trains with `resource`."""
        return parameters.with_values({self.resource_name: resource})

    def iter_larger_models(self, space: SpaceView, parameters: P) -> Iterator[P]:
        """Yield versions of the best point in increasing size. The search retrains one of them."""
        return iter(())


class RerankingSupport[P: Parameters](ABC):
    """The interface of a family that is the last stage of another family's studies."""

    base_family: str
    row_titles: Mapping[str, str]
    """The rows that it adds to a report. The first is the model to deploy; others are ablations."""
    base_training_count: int
    """The total number of trainings of the base model, over all of its rows."""
    default_plan_index: int
    """The plan of a study whose spec sets no time limit."""

    @abstractmethod
    def list_plans(self, base_parameters: Parameters) -> list[dict[str, P]]:
        """Return the parameters of each row, at increasing cost. The budget selects a plan."""

    @abstractmethod
    def estimate_own_seconds(
        self, summary: CorpusSummary, parameters: P, protocol: Protocol, query_count: int
    ) -> float:
        """Return the time to train a row and rank its queries, excluding the base model."""

    @abstractmethod
    def get_base_parameters(self, parameters: P) -> Parameters | None:
        """Return the point of the base family that `parameters` train, if they train one."""
