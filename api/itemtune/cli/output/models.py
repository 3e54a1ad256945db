"""Formatting of models and their recommendations."""

from collections.abc import Iterator

from itemtune.cli.output.console import OutputBlock, TextTable
from itemtune.client.responses import ModelDict, ModelNameDict, RecommendationDict


def format_model(model: ModelDict) -> Iterator[OutputBlock]:
    yield f"Model {model['id']}"


def format_models(models: list[ModelDict]) -> Iterator[OutputBlock]:
    rows = [
        (
            model["id"],
            model["state"],
            model["study"],
            model["row"],
            model["manifest"]["dataset_name"] if model["manifest"] else "",
            model["owner"],
            model["created_at"][:10],
        )
        for model in models
    ]
    yield TextTable(("Id", "State", "Study", "Row", "Dataset", "Owner", "Created"), rows)


def format_model_names(names: list[ModelNameDict]) -> Iterator[OutputBlock]:
    rows = [
        (
            each["name"],
            each["model"],
            each["previous_model"] or "",
            each["owner"],
            each["moved_at"][:10],
        )
        for each in names
    ]
    yield TextTable(("Name", "Model", "Previous model", "Owner", "Moved"), rows)


def format_model_name(name: ModelNameDict) -> Iterator[OutputBlock]:
    return format_model_names([name])


def format_recommendations(recommendations: list[RecommendationDict]) -> Iterator[OutputBlock]:
    rows = [(item["id"], item["label"] or "", f"{item['score']:.3f}") for item in recommendations]
    yield TextTable(("Item", "Label", "Score"), rows)


def format_recommendation_lists(
    queries: list[list[str]], lists: list[list[RecommendationDict]]
) -> Iterator[OutputBlock]:
    for query, recommendations in zip(queries, lists, strict=True):
        is_fallback = any(item["is_fallback"] for item in recommendations)
        note = " (no known item, so the most frequent)" if is_fallback else ""
        yield f"After {' '.join(query)}{note}"
        yield from format_recommendations(recommendations)
