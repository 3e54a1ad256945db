"""Unmodified public logs give the same result through `inspect` and through REST."""

import json

import pytest

from itemtune import FailedError
from itemtune.cli.output.flags import render_with_flags
from tests.support.service_process import run_itemtune

RAW_LOGS = {
    "online_retail.parquet": ({}, (4383, 417_534, 4031)),
    "online_retail_sample.xlsx": ({}, (197, 3794, 1297)),
    "online_retail_sample.csv": ({}, (1171, 2041, 1117)),
    "online_retail_2010-12-01.csv": ({}, (98, 1968, 946)),
    "diginetica_item_views.csv": ({}, (2986, 12_391, 7139)),
    "yoochoose_clicks.dat": ({"session": 1, "item": 3, "time": 2}, (461, 1913, 907)),
    "movietweetings.dat": ({"session": 1, "item": 2, "time": 4}, (16_554, 100_000, 10_506)),
    "30music_events.tsv": ({}, (1794, 23_718, 16_305)),
    "otto.jsonl": ({}, (20, 862, 510)),
}


@pytest.mark.parametrize("name", RAW_LOGS)
def test_inspect_and_rest_agree_on_the_known_counts(client, shared_directory, name):
    (options, counts), file = RAW_LOGS[name], shared_directory / "data" / "raw" / name
    flags = [f"--{option}={value}" for option, value in options.items()]
    profile = json.loads(run_itemtune("inspect", file, "--json", *flags).stdout)
    assert (profile["sessions"], profile["events"], profile["items"]) == counts
    assert client.upload(file, **options)["profile"] == profile


def test_an_invalid_file_fails_inspect_and_rest_with_the_same_error(client, tmp_path):
    (file := tmp_path / "log.csv").write_text("session,item,time\ns,a,1\ns,b,2\ns,c,d,3\n")
    process = run_itemtune("inspect", file, "--json")
    assert (process.returncode, process.stdout) == (2, "")
    with pytest.raises(FailedError, match="line 4") as exception_info:
        client.upload(file)
    assert process.stderr == f"Error: {render_with_flags(exception_info.value.template)}\n"


def test_a_partitioned_directory_is_uploaded_with_its_partitions(client, tmp_path):
    for session, items in {"s1": "tea,2\nmug,1\n", "s2": "tea,1\ncake,2\n"}.items():
        (tmp_path / f"session={session}").mkdir()
        (tmp_path / f"session={session}" / "part.csv").write_text(f"item,time\n{items}")
    assert client.upload(tmp_path)["profile"]["preview"] == [["mug", "tea"], ["tea", "cake"]]
