import json
import tarfile
from pathlib import Path
from types import SimpleNamespace

import pytest

ARCHIVES = sorted(Path(__file__).parent.glob("*.tar.xz"))


@pytest.fixture(params=ARCHIVES, ids=lambda path: path.name.removesuffix(".tar.xz"))
def release(request, tmp_path):
    """A release's archive, extracted to `root`, with the fields of its `expected.json`."""
    with tarfile.open(request.param) as archive:
        archive.extractall(tmp_path)
    return SimpleNamespace(root=tmp_path, **json.loads((tmp_path / "expected.json").read_text()))
