import json
import runpy
from pathlib import Path

import pandas as pd
import pytest

from itemtune_trainer.errors import InputError
from itemtune_trainer.option_references import render_template
from tests.trainer.importer.conftest import spell_as_flag

RETAIL_COLUMNS = ["Customer ID", "StockCode", "InvoiceDate"]
RETAIL_CSV_COLUMNS = ["CustomerID", "StockCode", "InvoiceDate"]


def create_csv_loader(separator=",", **read_options):
    return lambda path: pd.read_csv(path, sep=separator, dtype=str, engine="python", **read_options)


def load_otto_events(path):
    records = [json.loads(line) for line in path.read_text().splitlines()]
    return pd.json_normalize(records, "events", "session").astype(str)


def load_workbook(path):
    import fastexcel

    return fastexcel.read_excel(path).load_sheet(0, dtypes="string").to_pandas()


RAW_LOGS = {
    "online_retail.parquet": (pd.read_parquet, RETAIL_COLUMNS, (4383, 417534, 4031)),
    "online_retail_sample.xlsx": (load_workbook, RETAIL_COLUMNS, (197, 3794, 1297)),
    "online_retail_sample.csv": (create_csv_loader(), RETAIL_CSV_COLUMNS, (1171, 2041, 1117)),
    "online_retail_2010-12-01.csv": (create_csv_loader(), RETAIL_CSV_COLUMNS, (98, 1968, 946)),
    "diginetica_item_views.csv": (
        create_csv_loader(";"),
        ["session_id", "item_id", "timeframe"],
        (2986, 12391, 7139),
    ),
    "yoochoose_clicks.dat": (create_csv_loader(header=None), [0, 2, 1], (461, 1913, 907)),
    "movietweetings.dat": (create_csv_loader("::", header=None), [0, 1, 3], (16554, 100000, 10506)),
    "30music_events.tsv": (
        create_csv_loader("\t"),
        ["SessionId", "ItemId", "Time"],
        (1794, 23718, 16305),
    ),
    "otto.jsonl": (load_otto_events, ["session", "aid", "ts"], (20, 862, 510)),
}


@pytest.mark.parametrize("name", RAW_LOGS)
def test_a_raw_log_has_the_expected_counts_and_matches_pandas(shared_directory, importer, name):
    load_frame, columns, expected_counts = RAW_LOGS[name]
    path = shared_directory / "data" / "raw" / name
    columns_by_role = zip(("session", "item", "time"), columns, strict=True)
    options = {role: column + 1 for role, column in columns_by_role if isinstance(column, int)}
    rows = load_frame(path)[columns].set_axis(["session", "item", "time"], axis=1)
    log = rows.dropna()
    parse_times = pd.to_numeric if log["time"].iloc[0].isdigit() else pd.to_datetime
    log["time"] = parse_times(log["time"])
    expected = log.sort_values("time", kind="stable").groupby("session")["item"].agg(list)

    profile = importer.read_profile(path, **options)

    assert (profile.sessions, profile.events, profile.items) == expected_counts
    assert profile.events + sum(profile.dropped.values()) == len(rows)
    assert importer.read_sessions(path, **options) == expected[log["session"].unique()].tolist()


@pytest.mark.parametrize("name", ["ecommerce", "kosarak", "30music", "diginetica"])
def test_a_sessions_file_is_read_line_by_line(shared_directory, importer, name):
    path = shared_directory / "data" / f"{name}.txt"
    assert importer.read_sessions(path) == [line.split() for line in path.read_text().splitlines()]


def test_artists_come_from_a_side_file(shared_directory, importer):
    data_directory = shared_directory / "data"
    profile = importer.read_profile(
        data_directory / "30music.txt", data_directory / "30music_artists.csv"
    )
    assert profile.side_values == 10307


@pytest.mark.parametrize("directory_name", ["inputs", "inputs/exports"])
def test_edge_case_inputs_give_the_expected_results(shared_directory, importer, directory_name):
    directory = shared_directory / directory_name
    for name, expected in json.loads((directory / "expected.json").read_bytes()).items():
        flags = iter(expected.pop("args", []))
        options = {flag.removeprefix("--"): next(flags) for flag in flags}
        expected_error = expected.pop("error", None) or expected.pop("or_error", None)
        try:
            profile = importer.read_profile(directory / name, **options)
        except InputError as error:
            message = render_template(error.template, spell_as_flag).lower()
            assert expected_error and expected_error in message, name
        else:
            assert expected and profile.model_dump(include=set(expected)) == expected, name


def test_the_authors_file_is_rejected_and_the_example_converts_it(
    shared_directory, importer, tmp_path
):
    script = "examples/convert_authors_npy.py"
    pickle_path = shared_directory / "data" / "ecommerce_sessions.npy"
    assert script in importer.capture_error_message(pickle_path)

    convert = runpy.run_path(Path(__file__).parents[3] / script)["convert_sessions"]
    convert(pickle_path, tmp_path / "sessions.txt", tmp_path / "side.csv")

    assert (tmp_path / "sessions.txt").read_text() == (
        shared_directory / "data/ecommerce.txt"
    ).read_text()
    assert importer.read_profile(tmp_path / "sessions.txt", tmp_path / "side.csv").side_values == 1
