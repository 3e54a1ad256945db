import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from itemtune_trainer.data.sessions import build_corpus
from itemtune_trainer.errors import InputError
from tests.trainer.support.list_corpora import list_id_sessions


def decode_sessions(corpus):
    ids = corpus.items["id"].to_pylist()
    assert len(ids) == len(set(ids))
    return list_id_sessions(corpus)


@given(st.lists(st.lists(st.text() | st.sampled_from(["7", "007", "a b", "NA", "", "\0"]))))
def test_string_ids_round_trip(sessions):
    assert decode_sessions(build_corpus(sessions)) == sessions


def test_an_integer_id_becomes_its_decimal_string():
    corpus = build_corpus([(7, "7", "007"), np.array([7, -1]), [10**30], np.array(["a"])])
    assert decode_sessions(corpus) == [["7", "7", "007"], ["7", "-1"], [str(10**30)], ["a"]]


def test_generators_are_read_once_even_if_they_reuse_a_list():
    def generate_sessions():
        session = []
        for item in "ab":
            session[:] = item, "c"
            yield session
        yield iter("de")

    assert decode_sessions(build_corpus(generate_sessions())) == [
        ["a", "c"],
        ["b", "c"],
        ["d", "e"],
    ]


@pytest.mark.parametrize(
    ("sessions", "message"),
    [
        (["a b", "c d"], "each session must be a list, not 'a b'"),
        ([["a"], None], "each session must be a list"),
        ([{"a", "b"}], "each session must be a list"),
        ("a b", "sessions must be a list"),
        (None, "sessions must be a list"),
        ([["a", None]], "ids must be text or whole numbers, not None"),
        ([[1.0, 2.0]], "ids must be text or whole numbers"),
        ([["a", float("nan")]], "ids must be text or whole numbers"),
        ([[True]], "ids must be text or whole numbers"),
        ([[["a"]]], "ids must be text or whole numbers"),
        ([["\ud800"]], "valid Unicode"),
        ([[b"\xff"]], "valid Unicode"),
    ],
)
def test_invalid_sessions_and_ids_are_rejected(sessions, message):
    with pytest.raises(InputError, match=message):
        build_corpus(sessions)
