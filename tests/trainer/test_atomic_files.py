import re
import subprocess
import sys

import pytest

from itemtune_trainer.atomic_files import write_atomically
from tests.support.servers import require_executable

CREATE_ENTRY_SCRIPT = """
import pathlib, sys
from itemtune_workers.storage.store import DirectoryStore
with DirectoryStore(pathlib.Path(sys.argv[1])).create_entry("models/a") as directory:
    (directory / "model.parquet").write_text("content")
"""


def test_a_failed_write_keeps_the_old_content_and_leaves_nothing(tmp_path):
    (path := tmp_path / ("n" * 255)).write_text("old")
    with pytest.raises(ZeroDivisionError), write_atomically(path) as temporary_path:
        temporary_path.write_text("new")
        raise ZeroDivisionError
    assert (path.read_text(), list(tmp_path.iterdir())) == ("old", [path])


@pytest.mark.parametrize(("overwrite", "expected"), [(True, "second"), (False, "first")])
def test_overwrite_decides_which_writer_wins(tmp_path, overwrite, expected):
    for content in ("first", "second"):
        with write_atomically(tmp_path / "file", overwrite=overwrite) as temporary_path:
            temporary_path.write_text(content)
    assert (tmp_path / "file").read_text() == expected


def test_the_store_syncs_files_before_the_rename_and_the_directory_after(tmp_path):
    trace_path = tmp_path / "trace"
    strace = [require_executable("strace"), "-y", "-o", trace_path, "-e", "fsync,/^rename"]
    subprocess.run(
        [*strace, sys.executable, "-Bc", CREATE_ENTRY_SCRIPT, tmp_path / "store"], check=True
    )
    before, after = re.split(r'^rename.*/store/models/a"', trace_path.read_text(), flags=re.M)
    assert re.search(r"fsync\(\d+<.*/a/model\.parquet>", before)
    assert re.search(r"fsync\(\d+<.*/a>", before)
    assert re.search(r"fsync\(\d+<.*/store/models>", after)
