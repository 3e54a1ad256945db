import pytest


def get_column_names(profile):
    return {role: choice.name for role, choice in profile.columns.items()}


@pytest.mark.parametrize(
    "header",
    [
        "SessionId,ItemId,Time",
        "session_id:token,item_id:token,timestamp:float",
        "userId,movieId,timestamp",
        "Order No.,SKU,created_at",
        "visitorid,Product ID,Time (UTC)",
    ],
)
def test_conventional_names_are_detected_in_any_spelling(importer, header):
    assert importer.read_sessions(f"{header}\n1,b,1700000002\n1,a,1700000001\n") == [["a", "b"]]


@pytest.mark.parametrize(
    ("header", "session"),
    [("order_id,user_id,session", "session"), ("invoice,customer,x", "customer")],
)
def test_session_outranks_user_and_user_outranks_order(importer, header, session):
    choice = importer.read_profile(f"{header},item\n1,2,3,a\n").columns["session"]
    assert choice.name == session
    assert header.split(",")[0] in choice.why


@pytest.mark.parametrize(
    ("log", "expected_text"),
    [
        ("user,item_id,product_id\n1,2,3\n", "--item"),
        ("user,item,date,step\n1,a,2024-03-02,1\n", "either 'date' or 'step'"),
        ("item,time\na,1\n", "--session"),
        ("user,item,zeitpunkt\n1,a,2024-03-02\n", "--time none"),
        ("user,item,release_date\n1,a,2024-03-02\n", "--time none"),
        ("user,session,item\n" + "".join(f"{index},1,a\n" for index in range(30)), "user+session"),
    ],
)
def test_an_ambiguous_column_error_names_the_option(importer, log, expected_text):
    assert expected_text in importer.capture_error_message(log)


@pytest.mark.parametrize(
    ("log", "item"),
    [
        ("user,track_name,track_number\n1,Help,7\n", "track_name"),
        ("order_id,item_no,sku\n1,1,A7\n1,2,B3\n", "sku"),
        ("order_id,item_no,product_name\n1,70412,Mug\n", "item_no"),
    ],
)
def test_a_position_column_is_not_selected_as_the_item(importer, log, item):
    assert get_column_names(importer.read_profile(log))["item"] == item


def test_a_possible_position_column_requires_the_item_option(importer):
    log = "user,track_number,title\n1,7,Help\n"
    assert "item" in importer.capture_error(log).options
    assert importer.read_sessions(log, item="track_number") == [["7"]]


@pytest.mark.parametrize("cell", ["[3, 7, 9]", "['a', 'b']", "[3 7 9]", "{3,7,9}"])
def test_a_serialized_list_is_rejected(importer, cell):
    message = importer.capture_error_message(f'user,item_id\n1,[4]\n2,"{cell}"\n')
    assert "lists written as text" in message


def test_an_id_may_be_enclosed_in_brackets(importer):
    assert importer.read_sessions("user,item\n1,{6F96-FF}\n1,[b]\n") == [["{6F96-FF}", "[b]"]]


def test_a_provided_column_must_exist(importer):
    message = importer.capture_error_message("user,item\n1,a\n", time="when")
    assert "no column 'when'" in message
    assert "2 'item'" in message


def test_columns_can_be_joined(importer):
    log = "user,visit,item\n1,11,a\n11,1,b\n1,11,c\n"
    assert importer.read_sessions(log, session="user+visit") == [["a", "c"], ["b"]]


def test_a_full_date_outranks_a_duration(importer):
    profile = importer.read_profile("user,item,time,played_at\n1,a,35,2024-03-02 09:00\n")
    assert get_column_names(profile)["time"] == "played_at"


def test_an_unrelated_list_does_not_repeat_events(importer):
    log = '{"user": {"id": 1}, "item": {"id": "a", "tags": [{"time": 1}, {"time": 2}]}}'
    assert importer.read_sessions(log) == [["a"]]
