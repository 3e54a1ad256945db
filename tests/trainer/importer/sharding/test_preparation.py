from datetime import UTC, datetime
from itertools import groupby, pairwise

import pyarrow as pa
from hypothesis import given, settings
from hypothesis import strategies as st

START_TIME = 1_700_000_000
offsets_in_seconds = st.integers(0, 30)


def prepare_with_oracle(log, since, until, gap, collapse_repeats, min_length, max_length):
    """Yield the expected sessions of `log`, a list of (user, item, time) tuples."""
    events_by_user = {}
    for user, item, time in log:
        events = events_by_user.setdefault(user, [])
        if since <= time < until:
            events.append((time, item))
    for events in events_by_user.values():
        events.sort(key=lambda event: event[0])
        times = [time for time, _ in events]
        gap_offsets = [
            index for index in range(1, len(times)) if times[index] - times[index - 1] > gap
        ]
        for start, end in pairwise([0, *gap_offsets, len(events)]):
            items = [item for _, item in events[start:end]]
            if collapse_repeats:
                items = [item for item, _ in groupby(items)]
            if len(items) >= min_length:
                yield items[-max_length:]


def format_time(offset_seconds):
    return datetime.fromtimestamp(START_TIME + offset_seconds, UTC).isoformat()


@settings(max_examples=25)
@given(
    log=st.lists(
        st.tuples(st.integers(0, 2), st.sampled_from("abc"), offsets_in_seconds), min_size=8
    ),
    parameters=st.fixed_dictionaries(
        {
            "since": st.integers(0, 5),
            "until": st.integers(20, 40),
            "gap": offsets_in_seconds,
            "collapse_repeats": st.booleans(),
            "min_length": st.integers(1, 2),
            "max_length": st.integers(2, 6),
        }
    ),
)
def test_preparation_matches_the_oracle(module_importer, log, parameters):
    table = pa.Table.from_pylist(
        [{"user": user, "item": item, "time": START_TIME + time} for user, item, time in log]
    )
    options = parameters | {
        "since": format_time(parameters["since"]),
        "until": format_time(parameters["until"]),
        "gap": f"{parameters['gap']}s",
    }

    if expected := list(prepare_with_oracle(log, **parameters)):
        profile = module_importer.read_profile(table, **options)
        assert module_importer.read_sessions(table, **options) == expected
        assert profile.events + sum(profile.dropped.values()) == len(log)
        assert profile.items == len({item for session in expected for item in session})
    else:
        assert "no events" in module_importer.capture_error_message(table, **options)


def test_sampling_keeps_whole_sessions_and_is_deterministic_for_a_seed(importer):
    lines = "".join(f"{index} a b\n" if index % 2 else f"{index} a\n" for index in range(1000))
    sample = importer.read_sessions(lines, sample=0.2)
    assert 150 < len(sample) < 250
    assert all(len(session) == 2 + int(session[0]) % 2 for session in sample)
    assert sample == importer.read_sessions(lines, sample=0.2)
    assert sample != importer.read_sessions(lines, sample=0.2, sample_seed=1)
