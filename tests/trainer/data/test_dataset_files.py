import json
import subprocess
import sys

import numpy as np
import pyarrow as pa
import pytest

from itemtune_trainer.data.dataset_files import FORMAT_VERSION, MANIFEST, load_corpus
from itemtune_trainer.errors import InputError
from itemtune_trainer.importer.pipeline import import_dataset
from itemtune_trainer.importer.sharding import event_log, session_lines
from tests.trainer.support.list_corpora import list_id_sessions

RNG = np.random.default_rng(0)
LOG = pa.table(
    {
        "user": RNG.zipf(1.3, 5000) % 300,
        "item": RNG.integers(50, size=5000),
        "time": pa.array(1_700_000_000 + RNG.integers(100, size=5000), pa.timestamp("s")),
    }
)


def import_into(directory, source=LOG, **options):
    directory.mkdir(exist_ok=True)
    import_dataset(source, directory, **options)
    return directory


def test_shards_hold_whole_sessions_and_their_times(tmp_path, monkeypatch):
    monkeypatch.setattr(event_log, "EVENTS_PER_SHARD", 400)
    monkeypatch.setattr(event_log, "ROWS_PER_BUCKET", 4)
    progress = []
    corpus = load_corpus(import_into(tmp_path, on_progress=progress.append))

    log = LOG.to_pandas()
    ordered = log.sort_values("time", kind="stable").astype({"item": str})
    expected = ordered.groupby("user").agg(list).loc[log["user"].unique()]
    assert len(corpus.shards) > 5
    assert list_id_sessions(corpus) == expected["item"].tolist()
    times = np.concatenate([shard.times for shard in corpus.shards]).astype("datetime64[us]")
    assert times.tolist() == expected["time"].sum()
    assert progress == sorted(progress)
    assert progress[-1] == pytest.approx(1)


def test_item_indices_are_consistent_across_shards_of_a_sessions_file(tmp_path, monkeypatch):
    monkeypatch.setattr(session_lines, "BYTES_PER_SHARD", 4)
    (path := tmp_path / "sessions.txt").write_text("a b a\n\n\n\n\n\nc a\nd c b e\n")
    corpus = load_corpus(import_into(tmp_path / "dataset", path))
    assert len(corpus.shards) > 1
    assert list_id_sessions(corpus) == [list("aba"), list("ca"), list("dcbe")]


def test_the_same_input_gives_the_same_bytes(tmp_path):
    first, second = (import_into(tmp_path / str(threads), threads=threads) for threads in (1, 2))
    assert all(path.read_bytes() == (second / path.name).read_bytes() for path in first.iterdir())


def test_loading_copies_nothing_and_imports_neither_duckdb_nor_numba(tmp_path):
    script = """if True:
        import pathlib, sys, pyarrow
        from itemtune_trainer.data.dataset_files import load_corpus
        corpus = load_corpus(pathlib.Path(sys.argv[1]))
        assert pyarrow.total_allocated_bytes() == 0 and not corpus.shards[0].events.flags.owndata
        assert not {"duckdb", "numba"} & set(sys.modules)
    """
    assert subprocess.run([sys.executable, "-c", script, import_into(tmp_path)]).returncode == 0


def test_a_newer_format_version_is_rejected(tmp_path):
    (tmp_path / MANIFEST).write_text(json.dumps({"format_version": FORMAT_VERSION + 1}))
    with pytest.raises(InputError, match="Upgrade itemtune"):
        load_corpus(tmp_path)
