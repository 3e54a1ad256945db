"""A dataset's id includes `READING_VERSION`, which must therefore change with the reading."""

import gzip
import hashlib
import json

import pandas as pd

from itemtune_trainer.importer import READING_VERSION
from tests.trainer.importer.delta_tables import write_updated_table
from tests.trainer.importer.file_builders import build_workbook

DIGESTS = {2: "e11d7ea6457ca0bf"}
"""By `READING_VERSION`. Add an entry for a new version; edit one only if the samples change."""

ITEMS = ["007", "7", "NA", "café", "red mug", " padded", "1.0"]
EVENTS = [
    {
        "user": f"u{index % 5 // 2}",
        "session": "NULL" if index == 11 else str(index % 5),
        "item": ITEMS[index * index % 11 % 7],
        "description": f"Item {index % 7}",
        "time": f"2024-03-{25 - index % 4} {index * 7 % 24:02}:00:00",
        "event": "view" if index % 4 else "cart",
    }
    for index in range(40)
]
CSV = pd.DataFrame(EVENTS).to_csv(index=False, lineterminator="\n")
OPTION_SETS = [
    {},
    {"session": "user", "gap": "3h"},
    {"time": "none", "collapse_repeats": True},
    {"since": "2024-03-23", "until": "2024-03-25", "min_length": 2, "max_length": 3},
    {"sample": 0.5},
    {"event_types": "cart", "missing": "NA"},
    {"side_column": "description"},
    {"side": "item,brand\n007,a\n7,b\n"},
]


def generate_samples(importer):
    """Yield each source with its import options."""
    yield from ((CSV, options) for options in OPTION_SETS)
    yield CSV + "1,2\n", {"skip_bad_rows": True}
    yield "[" + "],\n[".join(["1,2,3", "2,3"]) + "]", {"format": "sessions", "separator": ","}
    for index, name in enumerate(["day=10/a.csv", "day=2/b.csv", "day=2/_hidden.csv"]):
        importer.write_file(f"session,item\n1,{index}\n", f"directory/{name}")
    for source in [
        "Report\n\n" + CSV.replace(",", ";").replace("\n", "\r\n"),
        CSV.encode("cp1252"),
        CSV.replace(",", "\t").encode("utf-16"),
        gzip.compress(CSV.encode()),
        "".join(json.dumps(event) + "\n" for event in EVENTS),
        '{"session": 1, "events": [{"aid": 5, "ts": 1700000009}, {"aid": 6, "ts": 1700000001}]}',
        '[1, 2, 3]\n["a", "b"]\n',
        "a b c\nb c\n\nc a b d\n",
        "order,sku,date\n17850.0,1.0,25/03/2024 9:05\n17850.0,2.0,02/03/2024 21:05\n",
        pd.DataFrame(EVENTS).to_parquet(),
        build_workbook(Log=[list(EVENTS[0]), *(list(event.values()) for event in EVENTS)]),
        importer.directory / "directory",
        [
            importer.write_file("session,item\n1,a\n", "jan.csv"),
            importer.write_file("item,session\nb,1\n", "feb.csv"),
        ],
        write_updated_table(importer.directory / "delta"),
    ]:
        yield source, {}


def test_the_reading_changes_only_with_its_version(importer):
    readings = []
    for source, options in generate_samples(importer):
        corpus = importer.read_corpus(source, **options)
        times = [None if shard.times is None else shard.times.tolist() for shard in corpus.shards]
        readings.append(
            [corpus.items.to_pylist(), importer.read_sessions(source, **options), times]
        )
    digest = hashlib.sha256(json.dumps(readings).encode()).hexdigest()[:16]
    assert DIGESTS.get(READING_VERSION) == digest, (
        f"The reading has changed: increment READING_VERSION, and add {digest!r} to DIGESTS."
    )
