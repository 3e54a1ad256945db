"""Formatting of datasets and their profiles."""

from collections.abc import Iterator

from itemtune.cli.output.console import OutputBlock, TextTable, print_status
from itemtune.client.responses import DatasetDict, ProfileDict
from itemtune_trainer.importer.profile import ImportMetadata

_MAX_PREVIEW_ITEMS = 8


def print_import_summary(dataset: DatasetDict) -> None:
    """Print the size of an imported dataset and the importer's decisions to standard error."""
    profile = dataset["profile"]
    if profile is None:
        return
    print_status(f"{dataset['name']}: {_format_size(profile)}.")
    if profile["encoding"] not in (None, "utf-8"):
        print_status(f"  Encoding: {profile['encoding']}")
    for line in _format_import_decisions(profile):
        print_status(line)


def format_profile(profile: ProfileDict) -> Iterator[OutputBlock]:
    yield f"{_format_size(profile)}."
    lengths = profile["lengths"]
    properties = {
        "Format": ", ".join(filter(None, (profile["format"], profile["encoding"]))),
        "Times": profile["time_format"],
        "Period": " to ".join(profile["period"] or ()),
        "Session length": f"{lengths['min']} to {lengths['max']:,}, median {lengths['median']:,}",
        "Immediate repeats": f"{profile['repeat_share']:.1%}",
        "Tied times": (tied_share := profile.get("tied_share")) and f"{tied_share:.1%}",
        "Side values": profile["side_values"],
    }
    for label, value in properties.items():
        if value:
            yield f"  {label}: {value}"
    yield from _format_import_decisions(profile)

    yield "First sessions:"
    for session in profile["preview"]:
        items = session[:_MAX_PREVIEW_ITEMS]
        if len(session) > _MAX_PREVIEW_ITEMS:
            items.append("…")
        yield f"  {' | '.join(items)}"


def format_datasets(datasets: list[DatasetDict]) -> Iterator[OutputBlock]:
    rows = []
    for dataset in datasets:
        size = _format_size(dataset["profile"]) if dataset["profile"] else ""
        rows.append((dataset["id"], dataset["name"], dataset["owner"], dataset["state"], size))
    yield TextTable(("Id", "Name", "Owner", "State", "Size"), rows)


def format_dataset(dataset: DatasetDict) -> Iterator[OutputBlock]:
    yield from format_datasets([dataset])
    if dataset["profile"]:
        yield from _format_import_decisions(dataset["profile"])


def _format_import_decisions(profile: ProfileDict) -> list[str]:
    return [f"  {line}" for line in ImportMetadata.model_validate(profile).describe_decisions()]


def _format_size(profile: ProfileDict) -> str:
    return (
        f"{profile['sessions']:,} sessions, {profile['events']:,} events, "
        f"{profile['items']:,} items"
    )
