"""The `recommend` command."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from itemtune.cli import options
from itemtune.cli.model_references import fetch_model_paths
from itemtune.cli.output.console import print_result, print_status
from itemtune.cli.output.models import format_recommendation_lists, format_recommendations
from itemtune.client.responses import ItemDict, RecommendationDict
from itemtune_trainer.errors import InputError, UnknownItemError
from itemtune_trainer.models.item_matching import identifies_item

if TYPE_CHECKING:
    from itemtune import Model
    from itemtune_trainer.models.recommendations import Recommendation


@click.command("recommend")
@click.argument("model_reference", metavar="MODEL")
@click.argument("items", metavar="[ITEM]...", nargs=-1)
@click.option("--count", default=10, help="The number of recommendations.")
@click.option(
    "--candidate", "candidates", multiple=True, help="Rank only this item. Repeat for several."
)
@click.option("--exclude", multiple=True, help="Never recommend this id. Repeat for several.")
@click.option(
    "--batch",
    "batch_path",
    type=options.INPUT_FILE,
    help="In place of ITEM, a file with a query on each line: ids separated by spaces or tabs.",
)
@options.json_option
@options.connection_options
def recommend_items(
    model_reference: str,
    items: tuple[str, ...],
    count: int,
    candidates: tuple[str, ...],
    exclude: tuple[str, ...],
    batch_path: Path | None,
    as_json: bool,
    **connection_flags: Any,
) -> None:
    """List the items that are most likely to follow the ITEMs.

    MODEL is an export, a saved model, or a stored model's id or name. An ITEM is an id, or words
    of a label. Give them oldest first. The default is the most frequent item.
    """
    from itemtune import load

    if batch_path and items:
        raise click.UsageError("Give either ITEM or --batch, not both.")
    with fetch_model_paths([model_reference], connection_flags) as [model_path]:
        model = load(model_path)
    if batch_path:
        queries = _read_queries(batch_path)
        lists = model.recommend_batch(queries, count, candidates or None, exclude)
        print_result(
            list(map(_convert_to_dicts, lists)),
            lambda results: format_recommendation_lists(queries, results),
            as_json=as_json,
        )
        return
    results = model.recommend(_resolve_query(model, items), count, candidates or None, exclude)
    print_result(_convert_to_dicts(results), format_recommendations, as_json=as_json)


def _read_queries(path: Path) -> list[list[str]]:
    """Return a query for every line, even a blank one, so that the results align with the file."""
    from itemtune_trainer.importer.files.staging import create_temporary_directory, stage_file

    with create_temporary_directory() as directory:
        file = stage_file(path, directory / "queries", encoding=None)
        if file.file_type != "text":
            raise InputError(
                f"{path.name} must be a text file with the ids of a query on each line."
            )
        with file.path.open(encoding="utf-8-sig") as lines:
            return [line.rstrip("\n").split("\t" if "\t" in line else None) for line in lines]


def _resolve_query(model: Model, search_texts: Sequence[str]) -> list[str]:
    """Return the id that each of `search_texts` identifies, and print which."""
    matches = [(text, _find_item(model, text)) for text in search_texts or [""]]
    if not any(item for _, item in matches):
        texts = " or ".join(f"{text!r}" for text in search_texts)
        raise UnknownItemError(f"The model has no item {texts}, and no label that matches it.")
    for text, item in matches:
        if item:
            print_status(f"After {item['id']} {item['label'] or ''}")
        else:
            print_status(f"The model has no item {text!r}, so the query omits it.")
    return [item["id"] for _, item in matches if item]


def _find_item(model: Model, text: str) -> ItemDict | None:
    """Return the item whose id is `text`, or else the most frequent whose label has its words."""
    max_count = len(model.catalogue) if text else 1
    items: list[ItemDict] = model.find_items(text, max_count).to_pylist()
    return next((item for item in items if identifies_item(text, item["id"], item["label"])), None)


def _convert_to_dicts(results: Iterable[Recommendation]) -> list[RecommendationDict]:
    return [
        RecommendationDict(
            id=result.id, score=result.score, label=result.label, is_fallback=result.is_fallback
        )
        for result in results
    ]
