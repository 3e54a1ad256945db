"""The file names that `itemtune paper` writes, and the detection of an earlier run's files."""

from pathlib import Path

from itemtune.client.output_directory import (
    OutputDirectory,
    find_unmodified_files,
    read_json_object,
)

FIGURE_FORMATS = ("svg", "png")
PAPER_FILE_NAMES = (
    *(f"table{number}.{suffix}" for number in (1, 2) for suffix in ("md", "tex", "csv")),
    *(f"figure{number}.{suffix}" for number in (1, 2) for suffix in FIGURE_FORMATS),
)
_MANIFEST_NAME = ".itemtune-paper.json"
_LEGACY_TABLE_PREFIX = b"**Table 1. Next-event prediction"
_LEGACY_MTIME_TOLERANCE_SECONDS = 60


def get_paper_directory(path: Path) -> OutputDirectory:
    return OutputDirectory(path, _MANIFEST_NAME, _find_paper_files)


def _find_paper_files(directory: Path) -> set[str]:
    digests = read_json_object(directory / _MANIFEST_NAME).get("files")
    if not digests:
        return _find_legacy_paper_files(directory)
    return {_MANIFEST_NAME} | find_unmodified_files(directory, digests, PAPER_FILE_NAMES)


def _find_legacy_paper_files(directory: Path) -> set[str]:
    """Return the files that version 0.1.0 wrote.

    That version wrote no manifest, so its files are identified by a modification time close to
    that of its first table.
    """
    table_path = directory / "table1.md"
    if not table_path.is_file() or not table_path.read_bytes().startswith(_LEGACY_TABLE_PREFIX):
        return set()
    table_mtime = table_path.stat().st_mtime
    paths = [directory / name for name in PAPER_FILE_NAMES]
    return {
        path.name
        for path in paths
        if path.is_file()
        and abs(path.stat().st_mtime - table_mtime) <= _LEGACY_MTIME_TOLERANCE_SECONDS
    }
