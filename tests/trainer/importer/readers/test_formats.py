"""Round-trip tests: a random log imports to the same sessions from every format."""

import bz2
import csv
import gzip
import io
import json
from datetime import datetime, timedelta
from urllib.parse import quote
from uuid import uuid4

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st

from itemtune_trainer.importer.frames import write_frame
from tests.trainer.importer.file_builders import serialize_table

COLUMN_NAMES = ["session_id", "item_id", "timestamp"]
item_ids = st.sampled_from(
    ["007", "7", "1e5", "1.50", "NA", "=1+1", "9" * 23, "2024-03-02"]
) | st.text("ab1,;|'\"\\ \té€*{[", min_size=1, max_size=5).filter(lambda text: text == text.strip())
event_times = st.integers(0, 30).map(lambda step: datetime(2024, 1, 13) + timedelta(hours=7 * step))
event_logs = st.lists(
    st.tuples(st.sampled_from(["1", "01", "s 2", "é"]), item_ids, event_times), min_size=1
)


def get_expected_sessions(log):
    sessions = {session: [] for session, _, _ in log}
    for session, item, _ in sorted(log, key=lambda event: event[2]):
        sessions[session].append(item)
    return sessions


def build_csv(log, separator=",", encoding="utf-8", date_format="%Y-%m-%d %H:%M:%S", **dialect):
    file = io.StringIO()
    rows = [
        COLUMN_NAMES,
        *((session, item, f"{time:{date_format}}") for session, item, time in log),
    ]
    csv.writer(file, delimiter=separator, **dialect).writerows(rows)
    return file.getvalue().encode(encoding)


def build_records(log):
    return [dict(zip(COLUMN_NAMES, event, strict=True)) for event in log]


def build_nested_records(log):
    events_by_session = {}
    for session, item, time in log:
        events_by_session.setdefault(session, []).append({"aid": item, "ts": time})
    return [{"session": session, "events": events} for session, events in events_by_session.items()]


def build_json_lines(values):
    return "".join(json.dumps(value, default=str) + "\n" for value in values)


def build_arrow_table(log):
    return pa.Table.from_pylist(build_records(log))


def create_ipc_writer(open_writer):
    def write_table(table, file):
        with open_writer(file, table.schema) as writer:
            writer.write_table(table, max_chunksize=2)

    return write_table


def build_titled_workbook(log):
    file = io.BytesIO()
    workbook_options = {"strings_to_formulas": False, "default_date_format": "d/m/yy h:mm"}
    with xlsxwriter.Workbook(file, workbook_options) as workbook:
        workbook.add_worksheet("Notes").write_row(0, 0, ["Exported", "today"])
        sheet = workbook.add_worksheet()
        for row_index, row in enumerate([["Clicks"], [], COLUMN_NAMES, *log]):
            sheet.write_row(row_index, 1, row)
    return file.getvalue()


FORMAT_BUILDERS = {
    "csv": build_csv,
    "tabs, utf-16": lambda log: build_csv(log, "\t", "utf-16", "%m/%d/%Y %I:%M %p"),
    "semicolons, cp1252": lambda log: build_csv(log, ";", "cp1252", "%d.%m.%Y %H:%M"),
    "pipes, all quoted": lambda log: build_csv(log, "|", "utf-8-sig", quoting=csv.QUOTE_ALL),
    "gzip": lambda log: pa.compress(build_csv(log), "gzip", asbytes=True),
    "zstd": lambda log: pa.compress(
        build_json_lines(build_records(log)).encode(), "zstd", asbytes=True
    ),
    "json lines": lambda log: build_json_lines(build_records(log)),
    "json array": lambda log: json.dumps(build_records(log), default=str, indent=2),
    "json wrapper": lambda log: json.dumps({"data": build_records(log)}, default=str, indent=2),
    "json wrapper, a record a line": lambda log: (
        '{"events": [\n' + ",\n".join(build_json_lines(build_records(log)).splitlines()) + "\n]}"
    ),
    "json nested": lambda log: build_json_lines(build_nested_records(log)),
    "json lists": lambda log: build_json_lines(get_expected_sessions(log).values()),
    "json named lists": lambda log: build_json_lines(
        {"items": items} for items in get_expected_sessions(log).values()
    ),
    "parquet": lambda log: serialize_table(pq.write_table, build_arrow_table(log)),
    "parquet nested": lambda log: serialize_table(
        pq.write_table, pa.Table.from_pylist(build_nested_records(log))
    ),
    "arrow file": lambda log: serialize_table(
        create_ipc_writer(pa.ipc.new_file), build_arrow_table(log)
    ),
    "arrow stream": lambda log: serialize_table(
        create_ipc_writer(pa.ipc.new_stream), build_arrow_table(log)
    ),
    "excel": build_titled_workbook,
    "arrow table": build_arrow_table,
    "pandas": lambda log: (
        pd.DataFrame(build_records(log)).set_index("timestamp").tz_localize("CET")
    ),
    "polars": lambda log: pl.DataFrame(build_records(log)).cast({"item_id": pl.Categorical}),
}


@pytest.mark.parametrize("name", FORMAT_BUILDERS)
@settings(max_examples=10)
@given(log=event_logs)
def test_every_format_gives_the_same_sessions(module_importer, name, log):
    # Random symbols are no evidence for a code page; test_encoding.py covers its detection.
    encoding = "cp1252" if "cp1252" in name else None
    sessions = module_importer.read_sessions(FORMAT_BUILDERS[name](log), encoding=encoding)
    assert sessions == list(get_expected_sessions(log).values())


@settings(max_examples=10)
@given(log=event_logs)
def test_hive_partitions_are_columns(module_importer, log):
    root = str(uuid4())
    for session in get_expected_sessions(log):
        rows = build_arrow_table([event for event in log if event[0] == session]).drop_columns(
            "session_id"
        )
        name = f"{root}/session_id={quote(session)}/part-0.parquet"
        module_importer.write_file(serialize_table(pq.write_table, rows), name)
    module_importer.write_file("done", f"{root}/_SUCCESS")
    sessions = module_importer.read_sessions(module_importer.directory / root)
    assert sorted(sessions) == sorted(get_expected_sessions(log).values())


def test_files_are_read_in_natural_order_each_by_its_own_header(importer):
    importer.write_file("item,session\nc,1.0\n", "parts/part-10.csv")
    importer.write_file("Session;Item\n1;b\n", "parts/part-2.csv")
    importer.write_file("session,item\n", "parts/part-3.csv")
    importer.write_file('{"session": 1, "item": "a"}', "parts/part-1.jsonl")
    importer.write_file("Not data, this.", "parts/README.md")
    assert importer.read_sessions(importer.directory / "parts") == [["a", "b", "c"]]


@pytest.mark.parametrize(
    "empty_content", [gzip.compress(b""), bz2.compress(b""), b"\r\n"], ids=range(3)
)
def test_an_empty_file_is_skipped(importer, empty_content):
    importer.write_file(empty_content, "parts/part-00000")
    importer.write_file(gzip.compress(b'{"session": 1, "item": "a"}'), "parts/part-00001")
    assert importer.read_sessions(importer.directory / "parts") == [["a"]]


def test_files_of_different_kinds_are_rejected(importer):
    session_log, user_log = (
        importer.write_file("session,item\n1,a\n"),
        importer.write_file("user,item\n1,a\n"),
    )
    assert "session" in importer.capture_error([session_log, user_log]).options
    message = importer.capture_error_message([session_log, importer.write_file("a b c\nb a\n")])
    assert "one kind" in message


@pytest.mark.parametrize(
    ("orient", "row_count"), [("columns", 3), ("columns", 1200), ("index", 1200)]
)
def test_json_with_a_key_for_each_row_is_rejected(importer, orient, row_count):
    frame = pd.DataFrame({"user": range(row_count), "item": "a"})
    assert 'orient="records"' in importer.capture_error_message(frame.to_json(orient=orient))


def test_a_json_event_may_contain_a_large_map(importer):
    event = {"user": 1, "item": "a", "scores": {f"k{index}": index for index in range(1200)}}
    assert importer.read_sessions(json.dumps(event)) == [["a"]]


def test_a_file_name_is_not_interpreted_as_a_glob(importer):
    importer.write_file("session,item\n1,other\n", "it's a.csv")
    sessions = importer.read_sessions(
        importer.write_file("session,item\n1,literal\n", "it's [a]*.csv")
    )
    assert sessions == [["literal"]]


def test_a_frame_may_mix_numbers_and_text_in_a_column(importer):
    items = [*range(3000), "POST"]
    frame = pd.DataFrame({"user": [17850.0] * 3001 + [float("nan")], "item": [*items, "x"]})
    assert importer.read_sessions(frame) == [[str(item) for item in items]]


def test_a_written_frame_imports_like_the_original(importer):
    times = pd.date_range("2024-03-01", periods=3, tz="CET", name="time")[::-1]
    frame = pd.DataFrame({"user": 1.0, "item": [7, "007", "POST"], 0: [{}, None, 1]}, index=times)
    write_frame(frame, path := importer.directory / "frame.parquet")
    assert importer.read_sessions(path) == importer.read_sessions(frame) == [["POST", "007", "7"]]
    assert importer.read_profile(path).period == importer.read_profile(frame).period
