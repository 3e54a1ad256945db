import pytest

from itemtune import InputError
from itemtune.client.uploads import open_upload_parts


@pytest.mark.parametrize("session", ["a b", b"a b", {"a", "b"}, {"a": 1}, 7])
def test_a_session_that_is_not_an_ordered_iterable_is_rejected(session):
    with pytest.raises(InputError), open_upload_parts([["c", "d"], session], None):
        pass
