"""Workloads of one task at a time: importing a dataset, and training or evaluating a model."""

import math
from abc import abstractmethod
from typing import Any, override

from itemtune_service.database.transaction import Transaction
from itemtune_service.scheduler.execution.retry import RetryCounter
from itemtune_service.scheduler.task import Cluster, Task, Workload
from itemtune_trainer.importer.options import ImportOptions
from itemtune_trainer.model_evaluation.schemas import EvaluationOptions, EvaluationSummary
from itemtune_trainer.models.export.files import SAVED_MODEL
from itemtune_trainer.models.family import RankingWork
from itemtune_trainer.models.manifest import Manifest
from itemtune_workers.messages import (
    AddTopKJob,
    EvaluateModelJob,
    Failure,
    ImportFailure,
    ImportJob,
    ImportResult,
    Outcome,
    Success,
    TrainModelJob,
)
from itemtune_workers.storage.keys import (
    get_dataset_key,
    get_model_key,
    get_staged_model_key,
    get_upload_key,
)
from itemtune_workers.storage.store import Store

MAX_KEPT_UPLOADS = 3
"""The number of each user's rejected uploads that stay in the store for another import."""
IMPORT_BYTES = 2 * 2**30
IMPORT_SECONDS = 600
EVALUATION_BYTES = 2**30
EVALUATION_SECONDS, EVALUATION_SECONDS_PER_EVENT = 60, 0.005
"""Upper bounds, since an uploaded model's cost is unknown. They only set the task's timeout."""
EXPORT_MODEL_COPIES = 3
"""The model, its Arrow table, and the buffer of its file."""
MIN_TOP_K_SECONDS_PER_CORE = 1
TOP_K_THREAD_BYTES = 2**27


class OneOffWorkload[Result = Any](Workload):
    """Its id is the storage id of its row, which a new request for the same row does not share."""

    priority = math.inf  # a user is waiting, and the task is short

    def __init__(self, storage_id: str, owner: str, store: Store) -> None:
        super().__init__()
        self.id = storage_id
        self.owner = owner
        self._store = store
        self._retries = RetryCounter()
        self._is_finished = False
        self._has_succeeded = False

    @property
    @override
    def requested_cores(self) -> int:
        return 0 if self.running_tasks or self._is_finished else 1

    @override
    def advance_state(self, db: Transaction) -> bool:
        return self._is_finished

    @abstractmethod
    def mark_failed(self, db: Transaction, error_template: str) -> None: ...

    @abstractmethod
    def _mark_ready(self, db: Transaction, result: Result) -> None: ...

    def _handle_outcome(self, db: Transaction, outcome: Outcome[Result]) -> None:
        match self._retries.resolve_outcome(outcome):
            case Success(result):
                self._mark_ready(db, result)
                self._is_finished = self._has_succeeded = True
            case Failure(error):
                self.mark_failed(db, error)
                self._is_finished = True


class DatasetImport(OneOffWorkload[ImportResult]):
    def __init__(self, db: Transaction, dataset_id: str, store: Store) -> None:
        dataset = db.datasets.get_dataset(dataset_id)
        super().__init__(dataset.storage_id, dataset.owner, store)
        self._dataset_id = dataset_id
        self._obsolete_upload_ids = [self.id]

    @override
    def create_task(self, db: Transaction, max_cores: int) -> Task[ImportResult]:
        dataset = db.datasets.get_dataset(self._dataset_id)
        return Task(
            f"{dataset.name} ({dataset.id}): import",
            ImportJob(self._store, self.id, ImportOptions.model_validate(dataset.options)),
            self._handle_outcome,
            memory_bytes=IMPORT_BYTES,
            predicted_seconds=IMPORT_SECONDS,
        )

    @override
    def mark_failed(self, db: Transaction, error_template: str) -> None:
        dataset = db.datasets.get_dataset(self._dataset_id)
        dataset.state, dataset.error_template = "failed", error_template

    @override
    def delete_temporary_files(self) -> None:
        for storage_id in self._obsolete_upload_ids:
            self._store.delete_entry(get_upload_key(storage_id))
        if not self._has_succeeded:
            self._store.delete_entry(get_dataset_key(self.id))

    @override
    def _handle_outcome(self, db: Transaction, outcome: Outcome[ImportResult]) -> None:
        super()._handle_outcome(db, outcome)
        if isinstance(outcome, ImportFailure):
            db.datasets.get_dataset(self._dataset_id).source_preview = outcome.preview
            oldest_datasets = db.datasets.list_kept_uploads(self.owner)[MAX_KEPT_UPLOADS:]
            for dataset in oldest_datasets:
                dataset.source_preview = None
            self._obsolete_upload_ids = [dataset.storage_id for dataset in oldest_datasets]

    @override
    def _mark_ready(self, db: Transaction, result: ImportResult) -> None:
        dataset = db.datasets.get_dataset(self._dataset_id)
        dataset.profile, dataset.summary, dataset.state = result.profile, result.summary, "ready"


class ModelTraining(OneOffWorkload[Manifest]):
    """Training is repeatable only on one core. A top-K table then takes the cores that are free."""

    def __init__(self, db: Transaction, model_id: str, store: Store, cluster: Cluster) -> None:
        model = db.models.get_model(model_id)
        super().__init__(model.storage_id, model.owner, store)
        self._model_id = model_id
        self._cluster = cluster
        self._is_staged = False

    @property
    @override
    def requested_cores(self) -> int:
        max_cores = self._cluster.core_count if self._is_staged else 1
        return super().requested_cores * max(max_cores, 1)  # an autoscaled cluster may have none

    @override
    def create_task(self, db: Transaction, max_cores: int) -> Task[Manifest]:
        model = db.models.get_model(self._model_id)
        dataset = db.datasets.get_dataset(model.dataset)
        summary = dataset.summary
        assert summary, "A model is requested only for a ready dataset."
        family, parameters = model.recipe.resolve_family()
        name = f"{dataset.name} (study {model.study}): model {model.row}"
        memory_bytes = EXPORT_MODEL_COPIES * family.estimate_memory_bytes(summary, parameters)
        list_seconds = family.estimate_ranking_seconds(
            summary, parameters, [parameters.get_scoring()], RankingWork((), 0, summary.item_count)
        )
        if self._is_staged:
            cores = self._choose_top_k_cores(max_cores, list_seconds)
            return Task(
                name,
                AddTopKJob(self._store, self.id, model.top_k, cores),
                self._handle_outcome,
                cores=cores,
                memory_bytes=memory_bytes + (cores - 1) * TOP_K_THREAD_BYTES,
                predicted_seconds=list_seconds,
            )
        seconds = family.estimate_training_seconds(summary, parameters)
        if not family.has_vectors(parameters):  # it may be saved as lists
            seconds += list_seconds
        job = TrainModelJob(
            self._store, self.id, dataset.storage_id, dataset.options, model.recipe, model.top_k
        )
        return Task(
            name,
            job,
            self._handle_staging_outcome if model.top_k else self._handle_outcome,
            memory_bytes=memory_bytes,
            predicted_seconds=seconds,
        )

    def _choose_top_k_cores(self, max_cores: int, list_seconds: float) -> int:
        """Return at most the cores that the largest node has free, even if it runs all other tasks.

        A task that fits no node would wait inside Ray, while trials overtake it.
        """
        node_cores = self._cluster.max_node_cores - (self._cluster.core_count - max_cores)
        return max(min(node_cores, int(list_seconds / MIN_TOP_K_SECONDS_PER_CORE)), 1)

    def _handle_staging_outcome(self, db: Transaction, outcome: Outcome[Manifest]) -> None:
        if isinstance(outcome, Success):
            self._is_staged = True
        else:
            self._handle_outcome(db, outcome)

    @override
    def mark_failed(self, db: Transaction, error_template: str) -> None:
        model = db.models.get_model(self._model_id)
        model.state, model.error = "failed", error_template

    @override
    def delete_temporary_files(self) -> None:
        self._store.delete_entry(get_staged_model_key(self.id))
        if not self._has_succeeded:
            self._store.delete_entry(get_model_key(self.id))

    @override
    def _mark_ready(self, db: Transaction, result: Manifest) -> None:
        model = db.models.get_model(self._model_id)
        model.state, model.manifest = "ready", result


class ModelEvaluation(OneOffWorkload[EvaluationSummary]):
    def __init__(self, db: Transaction, id: str, store: Store) -> None:
        super().__init__(id, db.model_evaluations.get_evaluation(id).owner, store)

    @override
    def create_task(self, db: Transaction, max_cores: int) -> Task[EvaluationSummary]:
        evaluation = db.model_evaluations.get_evaluation(self.id)
        dataset = db.datasets.get_dataset(evaluation.dataset)
        assert dataset.summary, "An evaluation is requested only for a ready dataset."
        model_files, memory_bytes = [], EVALUATION_BYTES
        for role, model_id in {"model": evaluation.model, "against": evaluation.against}.items():
            if model_id:
                model = db.models.get_model(model_id)
                model_files.append((get_model_key(model.storage_id), SAVED_MODEL))
                family, parameters = model.recipe.resolve_family()
                if summary := db.datasets.get_dataset(model.dataset, include_deleted=True).summary:
                    memory_bytes += 2 * family.estimate_memory_bytes(summary, parameters)
            elif file_name := evaluation.file_names.get(role):
                model_files.append((get_upload_key(self.id), f"{role}/{file_name}"))
        options = EvaluationOptions.model_validate(evaluation.options)
        return Task(
            f"{dataset.name} ({dataset.id}): evaluation {self.id}",
            EvaluateModelJob(self._store, tuple(model_files), dataset.storage_id, options),
            self._handle_outcome,
            memory_bytes=memory_bytes,
            predicted_seconds=EVALUATION_SECONDS
            + EVALUATION_SECONDS_PER_EVENT * dataset.summary.event_count,
        )

    @override
    def mark_failed(self, db: Transaction, error_template: str) -> None:
        evaluation = db.model_evaluations.get_evaluation(self.id)
        evaluation.state, evaluation.error_template = "failed", error_template

    @override
    def delete_temporary_files(self) -> None:
        self._store.delete_entry(get_upload_key(self.id))

    @override
    def _mark_ready(self, db: Transaction, result: EvaluationSummary) -> None:
        evaluation = db.model_evaluations.get_evaluation(self.id)
        trained_datasets = {
            db.models.get_model(id).dataset for id in (evaluation.model, evaluation.against) if id
        }
        if evaluation.dataset in trained_datasets:  # undated data has no period to check
            result.warnings.append("A model was trained on this dataset, which inflates its score.")
        evaluation.state, evaluation.result = "completed", result
