"""The client's methods for stored models."""

import os
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from itemtune.client.export_directory import get_export_directory, list_export_file_names
from itemtune.client.http_client import HttpClient
from itemtune.client.progress import (
    show_evaluation_progress,
    show_training_progress,
)
from itemtune.client.request_building import FilePath, build_path, encode_ids, omit_none
from itemtune.client.responses import (
    EvaluationSummaryDict,
    ItemDict,
    ManifestDict,
    ModelDict,
    ModelEvaluationDict,
    ModelFileDict,
    ModelNameDict,
    RecommendationDict,
)
from itemtune_trainer.models.export.files import SAVED_MODEL

if TYPE_CHECKING:
    from itemtune_trainer.ranking.id_queries import Query


class ModelClient(HttpClient):
    """A part of `Client`. Wherever a method takes a model's id, it also takes a name."""

    def train(
        self, study: str, *, row: str = "best", dataset: str | None = None, top_k: int = 0
    ) -> ModelDict:
        """Train a model with the parameters of a report's row, and wait for the training.

        Args:
            study: The id of a completed study.
            row: The name of a row of its report.
            dataset: The id of the dataset to train on. It defaults to the study's dataset,
                including the held-out events.
            top_k: The number of recommendations per item to precompute for a top-K export.

        Returns:
            The model, in the state `ready`.

        Raises:
            FailedError: The training failed.
        """
        body = {"study": study, "row": row, "dataset": dataset, "top_k": top_k}
        model: ModelDict = self.call("POST", "/models", json=body)
        model_path = build_path("models", model["id"])
        with show_training_progress() as update_progress:
            return self._poll_until_state(model_path, "ready", update_progress)

    def recommend(
        self,
        model: str,
        item: Query,
        count: int = 10,
        candidates: Iterable[str | int] | None = None,
        exclude: Iterable[str | int] | None = None,
    ) -> list[RecommendationDict]:
        """Recommend the items that are most likely to come next.

        Args:
            model: The model's id.
            item: The query: one id, or the ids so far, oldest first. An inner list is a basket.
            count: The maximum number of recommendations.
            candidates: If provided, only the items with these ids are ranked.
            exclude: Further ids that must not be recommended.

        Returns:
            The recommendations, best first.
        """
        body = encode_ids(item=item, candidates=candidates, exclude=exclude) | {"count": count}
        path = build_path("models", model, "recommendations")
        return cast(list[RecommendationDict], self.call("POST", path, json=body))

    def recommend_batch(
        self,
        model: str,
        queries: Iterable[Query],
        count: int = 10,
        candidates: Iterable[str | int] | None = None,
        exclude: Iterable[str | int] | Iterable[Iterable[str | int]] | None = None,
    ) -> list[list[RecommendationDict]]:
        """Return what `recommend` does for each of `queries`, in one request.

        A query without a known item gets the most frequent items, marked `is_fallback`. `exclude`
        is one list of ids for all queries, or a list for each.
        """
        body = encode_ids(queries=queries, candidates=candidates, exclude=exclude)
        path = build_path("models", model, "recommendations", "batch")
        lists = self.call("POST", path, json=body | {"count": count})
        return cast(list[list[RecommendationDict]], lists)

    def find_items(self, model: str, search: str = "", limit: int = 20) -> list[ItemDict]:
        """Search a model's catalogue.

        Args:
            model: The model's id.
            search: An id, or words that are all in an id or a label, in any letter case.
            limit: The maximum number of items.

        Returns:
            The item whose id equals `search`, then the other matches, most frequent first.
        """
        path = build_path("models", model, "items")
        params = {"search": search, "limit": limit}
        return cast(list[ItemDict], self.call("GET", path, params=params))

    def export(self, model: str, folder: FilePath, formats: Iterable[str] = ()) -> list[Path]:
        """Download a model, its manifest and its files in the requested formats.

        Args:
            model: The model's id.
            folder: The output directory. An earlier export in it is replaced.
            formats: Any of `parquet`, `word2vec-text`, `word2vec-binary`, `top-k` and
                `top-k-csv`. The default is `parquet` if the model has vectors, and `top-k` if
                it was trained with `top_k`.

        Returns:
            The paths of the written files.

        Raises:
            InputError: A format is unknown, or the export would overwrite a file that no earlier
                export wrote.
        """
        stored_model = self.model(model)
        model = stored_model["id"]  # a name may move between two downloads
        file_names = list_export_file_names(
            formats,
            has_vectors=_has_vectors(stored_model["manifest"]),
            has_top_k=stored_model["top_k"] > 0,
        )
        output_directory = get_export_directory(Path(folder))
        output_directory.check_writable(file_names)
        # Files are staged, so that a failed download never leaves a mix of two models' files.
        with output_directory.replace_files() as staging_directory:
            for name in file_names:
                self.download(build_path("models", model, "files", name), staging_directory / name)
        return [output_directory.path / name for name in file_names]

    def model(self, id: str) -> ModelDict:
        """Return the model `id`."""
        return cast(ModelDict, self.call("GET", build_path("models", id)))

    def models(self, study: str | None = None) -> list[ModelDict]:
        """Return the newest 1,000 models, of the study `study` or of all."""
        return cast(
            list[ModelDict], self.call("GET", "/models", params=omit_none({"study": study}))
        )

    def model_files(self, id: str) -> list[ModelFileDict]:
        """Return every file name, with the reason if the model `id` cannot be exported as it."""
        return cast(list[ModelFileDict], self.call("GET", build_path("models", id, "files")))

    def delete_model(self, id: str) -> None:
        """Delete the model `id`, or cancel its training."""
        self.call("DELETE", build_path("models", id))

    def evaluate(
        self,
        model: str | os.PathLike[str],
        dataset: str,
        *,
        against: str | os.PathLike[str] | None = None,
        **options: Any,
    ) -> EvaluationSummaryDict:
        """Evaluate a model on a worker, and wait for the result.

        Args:
            model: A stored model's id, or the `Path` of an export, a saved model or a word2vec
                file, which is uploaded.
            dataset: The id of the dataset to evaluate on.
            against: Another model, to compare with case by case under the same protocol.
            **options: The options of `itemtune.evaluate`.

        Raises:
            FailedError: The evaluation failed, for example on data from a model's training period.
        """
        fields, files = omit_none(options) | {"dataset": dataset}, {}
        with ExitStack() as open_streams:
            for role, source in omit_none({"model": model, "against": against}).items():
                if isinstance(source, str):
                    fields[role] = source
                    continue
                path = Path(source, SAVED_MODEL) if Path(source).is_dir() else Path(source)
                files[f"{role}_file"] = path.name, open_streams.enter_context(path.open("rb"))
            evaluation: ModelEvaluationDict = (
                self.call("POST", "/evaluations/from-files", data=fields, files=files)
                if files
                else self.call("POST", "/evaluations", json=fields)
            )
        evaluation_path = build_path("evaluations", evaluation["id"])
        with show_evaluation_progress() as update_progress:
            result = self._poll_until_state(evaluation_path, "completed", update_progress)["result"]
        assert result, "A completed evaluation has a result."
        return result

    def evaluations(self, model: str | None = None) -> list[ModelEvaluationDict]:
        """Return the newest 1,000 evaluations, of the model `model` or of all."""
        params = omit_none({"model": model})
        return cast(list[ModelEvaluationDict], self.call("GET", "/evaluations", params=params))

    def delete_evaluation(self, id: str) -> None:
        """Delete the evaluation `id`, or cancel it."""
        self.call("DELETE", build_path("evaluations", id))

    def model_names(self) -> list[ModelNameDict]:
        """Return all names of models."""
        return cast(list[ModelNameDict], self.call("GET", "/model-names"))

    def set_model_name(self, name: str, model: str) -> ModelNameDict:
        """Make `name`, such as `production`, stand for `model`."""
        path = build_path("model-names", name)
        return cast(ModelNameDict, self.call("PUT", path, json={"model": model}))

    def roll_back_model_name(self, name: str) -> ModelNameDict:
        """Move `name` back to the model that it stood for before its last move."""
        return cast(ModelNameDict, self.call("POST", build_path("model-names", name, "rollback")))

    def delete_model_name(self, name: str) -> None:
        """Delete `name`. Its model stays."""
        self.call("DELETE", build_path("model-names", name))


def _has_vectors(manifest: ManifestDict | None) -> bool:
    if manifest is None:
        return True  # The model is not ready, so the service rejects the download in any format.
    # A version 0.1.0 service omits `has_vectors`, and only its baselines have no vectors.
    return manifest.get("has_vectors", not manifest["baseline"])
