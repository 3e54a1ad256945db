import pytest


def test_the_profile_describes_the_sessions(importer):
    profile = importer.read_profile("a a b a\nb\nc a\n")
    assert profile.lengths.model_dump() == {
        "min": 1,
        "median": 2,
        "mean": 7 / 3,
        "p95": 4,
        "max": 4,
    }
    assert profile.repeat_share == 1 / 4
    assert profile.count_distribution == [(1, 4), (2, 2), (3, 1)]
    assert profile.tied_share == 0


@pytest.mark.parametrize(
    ("early", "late"),
    [("2024-03-25 09:00", "2024-03-25 09:01"), ("2024-03-25", "2024-03-26"), (7, 8), (0.25, 0.5)],
)
def test_ties_are_counted_within_sessions_for_any_kind_of_time(importer, early, late):
    rows = [(1, "a", early), (1, "b", late), (1, "c", early), (2, "a", late), (2, "b", late)]
    log = "session,item,time\n" + "".join(",".join(map(str, row)) + "\n" for row in rows)
    assert importer.read_profile(log).tied_share == 2 / 3
    assert importer.read_profile(log, time="none").tied_share == 0
