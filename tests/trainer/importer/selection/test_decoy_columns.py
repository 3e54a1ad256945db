"""Property tests: decoy columns never change a log's sessions, and size alone is no defect."""

from hypothesis import event, given, settings
from hypothesis import strategies as st

from itemtune_trainer.errors import InputError


@st.composite
def draw_logs(draw):
    """Return the columns of a plausible, shuffled log, and its sessions."""
    rng = draw(st.randoms(use_true_random=True))
    row_count = draw(st.sampled_from([5, 6, 8, 12, 30, 300]))
    session_format, item_format = draw(st.tuples(*[st.sampled_from(["{}", "x{:04}"])] * 2))
    session_count = max(2, row_count // 3)
    dominant_weight = draw(st.sampled_from([1, 4 * session_count]))
    weights = [1] * (session_count - 1) + [dominant_weight]
    sessions = [0, *rng.choices(range(session_count), weights, k=row_count - 3)]
    sessions += [session_count - 1] * 2
    # In the largest catalogue, nearly every item occurs once.
    catalogue = rng.sample(range(100, 10**6), draw(st.sampled_from([2, 10, 10_000])))
    items = [catalogue[0], catalogue[1], *rng.choices(catalogue, k=row_count - 3), catalogue[0]]
    times = rng.sample(range(1_700_000_000, 1_700_100_000), row_count)
    session_name = draw(st.sampled_from(["session_id", "visitor_id", "user_pseudo_id", "order_id"]))
    item_name = draw(st.sampled_from(["product_id", "sku", "StockCode", "click_article_id"]))
    columns = {
        session_name: [session_format.format(session) for session in sessions],
        item_name: [item_format.format(item) for item in items],
        "timestamp": times,
    }
    expected = {session: [] for session in sessions}
    for _, session, item in sorted(zip(times, sessions, columns[item_name], strict=True)):
        expected[session].append(item)
    return columns, list(expected.values())


@st.composite
def draw_decoys(draw, row_count):
    """Return at least one column whose name suggests a role that its values cannot have."""
    rng = draw(st.randoms(use_true_random=True))
    key_step = draw(st.sampled_from([1, -1]))
    decoys = {
        draw(st.sampled_from(["id", "item_id", "visit_id"])): [
            5000 + key_step * index for index in range(row_count)
        ],
        "user_id": [f"u{index}" if index % 5 == 4 else "" for index in range(row_count)],
        draw(st.sampled_from(["client_id", "content_id", "shop"])): [7] * row_count,
        "page": [rng.randint(1, 4) for _ in range(row_count)],
    }
    names = draw(st.lists(st.sampled_from(list(decoys)), min_size=1, unique=True))
    return {name: decoys[name] for name in names}


def format_csv(columns):
    rows = [columns, *zip(*columns.values(), strict=True)]
    return "".join(",".join(map(str, row)) + "\n" for row in rows)


@settings(max_examples=25)
@given(log=draw_logs())
def test_a_plausible_log_of_any_size_is_read(module_importer, log):
    columns, expected = log
    columns["country"] = [("DE", "FR")[time % 2] for time in columns["timestamp"]]
    assert module_importer.read_sessions(format_csv(columns)) == expected


@settings(max_examples=40)
@given(log=draw_logs(), data=st.data())
def test_a_log_with_decoys_is_read_correctly_or_rejected(module_importer, log, data):
    columns, expected = log
    columns |= data.draw(draw_decoys(len(columns["timestamp"])))
    shuffled_columns = dict(data.draw(st.permutations(list(columns.items()))))
    try:
        sessions = module_importer.read_sessions(format_csv(shuffled_columns))
    except InputError as error:
        event("rejected")
        assert {"session", "item"} & set(error.options)
    else:
        assert sessions == expected
