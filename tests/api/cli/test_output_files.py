"""Commands replace only the files that an earlier run wrote."""

import os
import tarfile

import pytest

import itemtune
from itemtune import Client
from tests.api.cli.command_harness import run_command
from tests.api.client.client_harness import call_client

DEFAULT_FILES = {"manifest.json", "model.parquet", "vectors.parquet"}


@pytest.fixture(scope="module")
def study_id(harness):
    return harness.complete_study(points=1)


@pytest.fixture(scope="module")
def export_model(harness, study_id):
    """Return a function that exports one trained model to a directory."""
    model_id = call_client(harness, Client.train, study_id)["id"]

    def export_to_directory(directory, *formats):
        call_client(harness, Client.export, model_id, directory, formats)

    return export_to_directory


@pytest.fixture
def release_directory(pytestconfig, tmp_path):
    """Extract the files that version 0.1.0 wrote, and return their directory."""
    with tarfile.open(pytestconfig.rootpath / "tests/releases/0.1.0.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    return tmp_path


def read_files(directory):
    return {path.name: path.read_bytes() for path in directory.iterdir()}


def test_an_export_keeps_other_files_with_the_names_of_other_formats(export_model, tmp_path):
    user_files = dict.fromkeys(("queries.txt", "items.txt", "top_k.csv"), b"a b c\n")
    for name, content in user_files.items():
        (tmp_path / name).write_bytes(content)
    export_model(tmp_path, "word2vec-binary")
    export_model(tmp_path)
    assert read_files(tmp_path).items() >= user_files.items()
    assert read_files(tmp_path).keys() == DEFAULT_FILES | user_files.keys()


@pytest.mark.parametrize("name", ["manifest.json", "model.parquet", "items.txt"])
def test_an_export_refuses_to_overwrite_another_file(export_model, tmp_path, name):
    (tmp_path / name).write_bytes(b'{"name": "app"}')
    with pytest.raises(itemtune.InputError, match=name):
        export_model(tmp_path, "word2vec-text")
    assert read_files(tmp_path) == {name: b'{"name": "app"}'}


def test_an_exported_file_that_was_modified_is_kept(export_model, tmp_path):
    export_model(tmp_path, "word2vec-text")
    (tmp_path / "items.txt").write_text("edited")
    with pytest.raises(itemtune.InputError, match=r"items\.txt"):
        export_model(tmp_path, "word2vec-text")
    export_model(tmp_path)
    assert read_files(tmp_path).keys() == DEFAULT_FILES | {"items.txt"}


@pytest.mark.parametrize("name", ["export", "baseline_export"])
def test_an_export_of_version_0_1_0_is_replaced(export_model, release_directory, name):
    export_model(release_directory / name)
    assert read_files(release_directory / name).keys() == DEFAULT_FILES
    assert itemtune.load(release_directory / name).parameters.epochs == 1


@pytest.mark.parametrize("name", ["export", "baseline_export"])
def test_other_files_beside_an_export_of_version_0_1_0_are_kept(
    export_model, release_directory, name
):
    user_files = {
        "queries.txt": b"30 32\nred mug\n",  # The first line matches the exported file's.
        "top_k.csv": b'"query","rank","item","score"\n"t0-i3",1,"t4-i4",0.123\n',
    }
    for file_name, content in user_files.items():
        (release_directory / name / file_name).write_bytes(content)
    with pytest.raises(itemtune.InputError, match=r"overwrite queries\.txt in"):
        export_model(release_directory / name, "word2vec-text")
    export_model(release_directory / name)
    assert read_files(release_directory / name).items() >= user_files.items()


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("tune {data} --trials 1 --export {output}", "manifest.json"),
        ("export {study} --row defaults --as top-k-csv --to {output}", "top_k.csv"),
        ("train {data} --from {study} --min-length 3 --to {output}", "vectors.parquet"),
        ("paper {data} --trials 1 --to {output}", "figure1.png"),
        ("studies save {study} {output}/app.csv", "app.manifest.json"),
    ],
)
def test_a_conflict_is_rejected_before_any_resource_is_created(
    harness, study_id, sessions_file, tmp_path, command, name
):
    def list_resources():
        return [harness.admin.get(path).json() for path in ("/datasets", "/studies", "/models")]

    (tmp_path / name).write_bytes(b"{}")
    initial_resources = list_resources()
    placeholders = {"data": sessions_file, "study": study_id, "output": tmp_path}
    arguments = [argument.format(**placeholders) for argument in command.split()]
    process = run_command(harness, *arguments)
    assert (process.returncode, read_files(tmp_path)) == (2, {name: b"{}"})
    assert name in process.stderr
    assert list_resources() == initial_resources


def test_saved_trials_replace_their_own_manifest(harness, study_id, tmp_path):
    for _ in range(2):
        assert run_command(harness, "studies", "save", study_id, tmp_path / "a.csv").returncode == 0


def test_paper_replaces_its_own_files_including_those_of_version_0_1_0(
    harness, sessions_file, tmp_path
):
    study_file = tmp_path / "study.yaml"
    study_file.write_text("protocol: {retrainings: 1}")
    output_directory = tmp_path / "paper"
    command = (
        "paper",
        sessions_file,
        "--study",
        study_file,
        "--trials",
        1,
        "--to",
        output_directory,
    )
    for _ in range(2):
        assert run_command(harness, *command).returncode == 0
    (output_directory / ".itemtune-paper.json").unlink()  # Version 0.1.0 wrote no manifest.
    os.utime(output_directory / "table2.tex", (0, 0))
    assert "overwrite table2.tex in" in run_command(harness, *command).stderr
    (output_directory / "table2.tex").unlink()
    assert run_command(harness, *command).returncode == 0
