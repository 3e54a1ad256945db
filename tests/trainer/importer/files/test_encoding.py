import pytest

ASCII_ROW = "1,plain mug\n"


def build_log(items, ascii_row_count=0):
    ascii_rows = ASCII_ROW * ascii_row_count
    return "session,item\n" + "".join(f"2,{item}\n{ascii_rows}" for item in items * 10)


@pytest.mark.parametrize("ascii_row_count", [0, 50])
@pytest.mark.parametrize("item", ["café", "Gift voucher £20.00"])
def test_utf8_with_a_truncated_character_is_rejected(importer, item, ascii_row_count):
    log = build_log([item], ascii_row_count).encode()
    message = importer.capture_error_message(log + b"3,caf\xc3\n")
    assert f"line {log.count(b'\n') + 1}: the text is not utf-8" in message


@pytest.mark.parametrize("is_truncation_first", [False, True])
def test_a_truncated_character_far_from_the_valid_ones_is_rejected(importer, is_truncation_first):
    parts = ["2,café\n".encode() * 20_000, ASCII_ROW.encode() * 200_000, b"3,caf\xc3\n"]
    log = b"session,item\n" + b"".join(reversed(parts) if is_truncation_first else parts)
    assert "the text is not utf-8" in importer.capture_error_message(log)


@pytest.mark.parametrize("ascii_row_count", [0, 50])
@pytest.mark.parametrize(
    ("encoding", "items"), [("cp1251", ["чайник", "кружка"]), ("gbk", ["绿茶", "杯子", "果酱"])]
)
def test_another_code_page_needs_the_encoding_option(importer, encoding, items, ascii_row_count):
    log = (
        build_log(items, ascii_row_count).replace("\n", f",{'ASCII text ' * 8}\n").encode(encoding)
    )
    assert "encoding" in importer.capture_error(log).options
    assert importer.read_sessions(log, encoding=encoding)[0] == items * 10


@pytest.mark.parametrize(
    ("encoding", "items"),
    [
        ("cp1252", ["crème brûlée", "Gift voucher £20.00"]),
        ("utf-8", ["LEGO® City", "90° bracket", "½ pint", "a→b", "😀"]),
        ("utf-16", ["茶", "☃→©"]),
    ],
)
def test_the_supported_encodings_are_detected(importer, encoding, items):
    assert importer.read_sessions(build_log(items).encode(encoding)) == [items * 10]


@pytest.mark.parametrize("padding", [0, 1, 2])
def test_utf8_on_one_long_line_is_not_split_within_a_character(importer, padding):
    session = ["x" * (padding + 1), *["é" * 500] * 2200]
    assert importer.read_sessions(" ".join(session), format="sessions") == [session]


def test_the_encoding_is_detected_from_the_end_of_a_large_file(importer):
    log = "session,item\n" + "1,a\n" * 300_000 + "2,Café\n"
    profile = importer.read_profile(log.encode("cp1252"))
    assert (profile.encoding, profile.preview[1]) == ("cp1252", ["Café"])


def test_the_encoding_option_selects_the_codec(importer):
    sessions = importer.read_sessions("user,item\n1,чай\n".encode("cp1251"), encoding="cp1251")
    assert sessions == [["чай"]]
