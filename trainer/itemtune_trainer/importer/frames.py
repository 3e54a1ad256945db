"""Writes a data frame to a file for upload."""

from pathlib import Path

import pyarrow.parquet

from itemtune_trainer.importer.duckdb_connection import DuckDBConnection
from itemtune_trainer.importer.files.staging import create_temporary_directory
from itemtune_trainer.importer.pipeline import Frame
from itemtune_trainer.importer.readers.columnar import open_frame


def write_frame(frame: Frame, path: Path) -> None:
    """Write a Parquet file that imports to the same dataset as `frame`.

    Args:
        frame: The data frame. Its named index and its mixed-type columns are preserved.
        path: The file to write.
    """
    with (
        create_temporary_directory() as temporary_directory,
        DuckDBConnection(temporary_directory, [], threads=None) as connection,
    ):
        relation = open_frame(connection, frame).relation
        arrow_table = connection.fetch_arrow_table(f"FROM {relation}")
    with Path(path).open("wb") as file:
        pyarrow.parquet.write_table(arrow_table, file)
