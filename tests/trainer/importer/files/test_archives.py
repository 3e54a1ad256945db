import gzip
import io
import re
import tarfile
import zipfile

import pytest

from tests.trainer.importer.file_builders import build_workbook

LOG = b"user,item\n1,a\n1,b\n"


def build_zip(contents_by_name):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in contents_by_name.items():
            archive.writestr(name, content)
    return file.getvalue()


def build_tar():
    with tarfile.open(fileobj=(file := io.BytesIO()), mode="w") as archive:
        member = tarfile.TarInfo("log.csv")
        member.size = len(LOG)
        archive.addfile(member, io.BytesIO(LOG))
    return file.getvalue()


@pytest.mark.parametrize(
    "content",
    [LOG, build_workbook(Log=[["user", "item"], [1, "a"], [1, "b"]])],
    ids=["csv", "xlsx"],
)
def test_the_only_data_file_of_a_zip_is_read(importer, content):
    archive = build_zip({"week/log": content, "README.txt": "Hi", "__MACOSX/week/._log": "x"})
    assert importer.read_sessions(archive) == [["a", "b"]]


INVALID_ARCHIVES = {
    "'ratings.csv', 'movies.csv'": build_zip({"ratings.csv": LOG, "movies.csv": LOG}),
    "no data files": build_zip({}),
    "archives inside an archive": build_zip({"log.zip": build_zip({"log.csv": LOG})}),
    "a tar": gzip.compress(build_tar()),
    "corrupt ZIP": build_zip({"log.csv": LOG})[:-10],
}


@pytest.mark.parametrize("expected_text", INVALID_ARCHIVES)
def test_other_archives_are_rejected(importer, expected_text):
    assert expected_text in importer.capture_error_message(INVALID_ARCHIVES[expected_text])


def test_the_expansion_limit_applies_to_a_zip(importer, monkeypatch):
    monkeypatch.setattr("itemtune_trainer.importer.files.validation.ALWAYS_ALLOWED_BYTES", 1 << 20)
    archive = build_zip({"log.txt": b"a b\n" * (1 << 20)})
    assert "expands past the limit" in importer.capture_error_message(archive)


def test_a_distant_cell_exceeds_the_limit_even_if_rows_have_no_numbers(importer, monkeypatch):
    monkeypatch.setattr("itemtune_trainer.importer.files.validation.ALWAYS_ALLOWED_BYTES", 1 << 20)
    workbook = build_workbook(log=[["user", "item"], *[[]] * 5000, [None] * 200 + ["x"]])
    with zipfile.ZipFile(io.BytesIO(workbook)) as archive:
        members = {
            name: re.sub(rb'<row r="\d+"', b"<row", archive.read(name))
            for name in archive.namelist()
        }
    assert "expands past the limit" in importer.capture_error_message(build_zip(members))
