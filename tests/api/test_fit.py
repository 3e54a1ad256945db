import json

import numpy as np
import pandas as pd
import polars as pl
import pytest

import itemtune

SESSIONS = [["007", "7", "red mug", "茶"], ["7", "007", "茶"]] * 20


def test_ids_stay_strings_and_vectors_are_a_contiguous_array():
    model = itemtune.fit(SESSIONS, dim=20, subsample=0)
    assert sorted(model.items) == sorted(["007", "7", "red mug", "茶"])
    assert model.vectors.shape == (4, 20)
    assert model.vectors.dtype == np.float32
    assert model.vectors.flags.c_contiguous


def test_a_path_a_list_and_a_generator_give_the_same_model(sessions_file):
    sessions = [line.split() for line in sessions_file.read_text().splitlines()]
    first, *others = map(
        itemtune.fit, (sessions, sessions_file, str(sessions_file), iter(sessions))
    )
    for other in others:
        assert other.items == first.items
        assert np.array_equal(other.vectors, first.vectors)


def test_an_integer_exponent_trains_the_same_model():
    integer_model, float_model = (
        itemtune.fit(SESSIONS, subsample=0, ns_exponent=alpha) for alpha in (1, 1.0)
    )
    assert np.array_equal(integer_model.vectors, float_model.vectors)


@pytest.mark.parametrize(
    ("sessions", "parameters", "expected_message"),
    [
        (["a b c", "b c"], {}, "list"),
        (SESSIONS, {"vector_size": 5}, "unknown parameter 'vector_size'"),
        (SESSIONS, {"window": 0}, "window must be"),
        (SESSIONS, {"learning_rate": float("nan")}, "learning_rate must be"),
    ],
)
def test_invalid_input_raises_an_error_with_its_cause(sessions, parameters, expected_message):
    with pytest.raises(itemtune.InputError, match=expected_message):
        itemtune.fit(sessions, **parameters)


@pytest.mark.parametrize("container", [list, iter])
def test_in_memory_sessions_accept_a_side_file(tmp_path, container):
    (side_path := tmp_path / "side.csv").write_text("item,brand\n007,a\n7,a\nred mug,b\n")
    (log_path := tmp_path / "log.jsonl").write_text("\n".join(map(json.dumps, SESSIONS)))
    parameters = {"side": side_path, "model": "meta_interleaved", "subsample": 0}
    model, expected = (itemtune.fit(data, **parameters) for data in (container(SESSIONS), log_path))
    assert model.items == expected.items
    assert np.array_equal(model.vectors, expected.vectors)


@pytest.mark.filterwarnings("error")
def test_in_memory_sessions_accept_import_options_and_record_them():
    model = itemtune.fit([*SESSIONS, [1, 2]], import_options={"max_length": 9}, subsample=0)
    assert set(model.items) == {*SESSIONS[0], "1", "2"}
    assert model.manifest.import_options == {"max_length": 9}


def test_selected_columns_dropped_rows_and_notes_are_a_warning(tmp_path):
    (log_path := tmp_path / "log.csv").write_text("customer,invoice,item\n1,1,a\n1,2,b\n1,2,\n")
    with pytest.warns(
        UserWarning, match="(?s)Session column: customer.*Dropped.*Note"
    ) as recorded_warnings:
        itemtune.fit(log_path, subsample=0)
    assert (recorded_warnings[0].category, recorded_warnings[0].filename) == (
        itemtune.DataWarning,
        __file__,
    )


def test_the_smallest_example_is_trained_without_subsampling():
    assert sorted(itemtune.fit([["a", "b"], ["b", "c"]]).items) == ["a", "b", "c"]
    with pytest.raises(itemtune.InputError, match="subsample"):
        itemtune.fit([["a", "b"], ["b", "c"]], subsample=1e-5)


@pytest.mark.filterwarnings("ignore::itemtune.DataWarning")
def test_a_lazy_frame_is_collected():
    frame = pl.LazyFrame({"session": [1, 1], "item": ["a", "b"]})
    assert sorted(itemtune.fit(frame, subsample=0).items) == ["a", "b"]


def test_an_integer_selects_the_column_with_that_label():
    frame = pd.DataFrame([["x", "s", "a"], ["y", "s", "b"]])
    with pytest.warns(itemtune.DataWarning, match="label 1"):
        model = itemtune.fit(frame, import_options={"session": 1, "item": 2}, subsample=0)
    assert sorted(model.items) == ["a", "b"]
    with pytest.raises(itemtune.InputError, match="no column '3'"):
        itemtune.fit(frame, import_options={"session": 2, "item": 3})


@pytest.mark.parametrize(
    ("import_options", "expected_message"),
    [
        ({"sesion": "user"}, "sesion: there is no such"),
        ({"min_length": 0}, "min_length: .*greater"),
        ({"gap": "soon"}, "`gap` takes a number"),
    ],
)
def test_an_invalid_import_option_is_an_input_error(import_options, expected_message):
    with pytest.raises(itemtune.InputError, match=expected_message):
        itemtune.fit(SESSIONS, import_options=import_options)
