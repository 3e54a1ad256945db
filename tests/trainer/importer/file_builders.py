"""Builds the content of binary test files."""

import io
from collections.abc import Callable, Sequence

import pyarrow as pa
import xlsxwriter


def serialize_table(write_table: Callable[[pa.Table, io.BytesIO], None], table: pa.Table) -> bytes:
    """Return the bytes that `write_table` writes for `table`."""
    file = io.BytesIO()
    write_table(table, file)
    return file.getvalue()


def build_workbook(**rows_by_sheet: Sequence[Sequence[object]]) -> bytes:
    """Return an Excel workbook with a sheet for each keyword argument."""
    file = io.BytesIO()
    with xlsxwriter.Workbook(file) as workbook:
        for sheet_name, rows in rows_by_sheet.items():
            sheet = workbook.add_worksheet(sheet_name)
            for row_index, row in enumerate(rows):
                sheet.write_row(row_index, 0, row)
    return file.getvalue()
