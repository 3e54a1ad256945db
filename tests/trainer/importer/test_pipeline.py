import gzip
import io
import pickle
import random
import tempfile

import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet
import pytest
import xlsxwriter

from itemtune_trainer.errors import InputError
from itemtune_trainer.importer.pipeline import import_dataset
from tests.trainer.importer.file_builders import serialize_table

LOG = "".join(
    ["user,item,time\n", *(f"{index},item{index},2024-03-25\n" for index in range(500))]
).encode()
ARROW_TABLE = pa.table({"user": range(500), "item": range(500)})


def build_sparse_workbook(row_index=1, column_index=1):
    with xlsxwriter.Workbook(file := io.BytesIO()) as workbook:
        sheet = workbook.add_worksheet()
        sheet.write_row(0, 0, ["user", "item"])
        sheet.write(row_index, column_index, "a")
    return file.getvalue()


INVALID_FILES = {
    "empty": (b"", "no events"),
    "blank": (b"\xef\xbb\xbf \r\n\n", "no events"),
    "empty archive": (gzip.compress(b""), "no events"),
    "empty list": (b"[]", "no events"),
    "binary": (random.Random(0).randbytes(5000), "binary"),
    "zeros": (bytes(5000), "binary"),
    "web page": (b"<!DOCTYPE html>\n<p>Please sign in</p>", "not a log"),
    "pickle": (pickle.dumps([["a"]]), "never loads"),
    "compressed pickle": (gzip.compress(pickle.dumps([["a"]], protocol=0)), "never loads"),
    "truncated text": (LOG[:-15], "line 501"),
    "truncated json": (b'{"user": 1, "item": 2}\n{"user": 1, "it', "not valid JSON near line"),
    "truncated gzip": (gzip.compress(LOG)[:-30], "truncated"),
    "truncated zstd": (pa.compress(LOG, "zstd", asbytes=True)[:-30], "truncated"),
    "truncated parquet": (
        serialize_table(pyarrow.parquet.write_table, ARROW_TABLE)[:-30],
        "truncated",
    ),
    "truncated arrow": (
        serialize_table(pyarrow.feather.write_feather, ARROW_TABLE)[:-30],
        "truncated",
    ),
    "truncated excel": (build_sparse_workbook()[:-300], "truncated"),
    # The uncompressed tail would hide the ratio if the limit applied only to the whole file.
    "expanding archive": (
        gzip.compress(b"a b\n" * 2**18) * 300 + gzip.compress(bytes(2**21), compresslevel=0),
        "expands past the limit",
    ),
    "expanding sheet": (build_sparse_workbook(1_000_000, 16_000), "expands past the limit"),
}


@pytest.mark.parametrize("name", INVALID_FILES)
def test_an_invalid_file_raises_an_error_and_leaves_no_files(importer, tmp_path, monkeypatch, name):
    content, expected_text = INVALID_FILES[name]
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    with pytest.raises(InputError, match=expected_text) as error:
        import_dataset(importer.write_file(content), tmp_path)
    assert str(tmp_path.parent) not in str(error.value)
    assert not list(tmp_path.iterdir())


def test_a_late_failure_removes_the_shards(importer, tmp_path):
    with pytest.raises(InputError, match="side file"):
        import_dataset(
            importer.write_file(LOG), tmp_path, side=importer.write_file("item,brand\nx,y\n")
        )
    assert not list(tmp_path.iterdir())


def test_the_error_names_a_missing_file(importer):
    message = importer.capture_error_message(importer.directory / "missing.csv")
    assert "missing.csv cannot be opened" in message
