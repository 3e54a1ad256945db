"""Calls gensim in the interpreter that `make gensim` installs. The tests use it too."""

import atexit
import pickle
import subprocess
from functools import cache
from pathlib import Path
from typing import Any

GENSIM_PYTHON = Path(__file__).parents[2] / ".venv" / "gensim" / "bin" / "python"
SERVER_SCRIPT = Path(__file__).with_name("gensim_server.py")


class GensimUnavailableError(Exception):
    """gensim's interpreter does not exist, or does not have gensim."""


@cache
def start_gensim() -> subprocess.Popen[bytes]:
    """Start one server for this process, so that gensim is imported once."""
    packages = GENSIM_PYTHON.parents[1].glob("lib/*/site-packages/gensim")
    if not GENSIM_PYTHON.exists() or not any(packages):
        raise GensimUnavailableError("gensim needs its own Python 3.13; run `make gensim`")
    server = subprocess.Popen(
        [GENSIM_PYTHON, "-I", SERVER_SCRIPT], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    )
    atexit.register(server.communicate)
    return server


def call_gensim(function_name: str, *arguments: Any) -> Any:
    """Call a function of `gensim_server.py`."""
    server = start_gensim()
    assert server.stdin and server.stdout
    pickle.dump((function_name, arguments), server.stdin)
    server.stdin.flush()
    try:
        return pickle.load(server.stdout)
    except EOFError:
        start_gensim.cache_clear()
        raise RuntimeError(f"gensim failed in {function_name}; see its stderr") from None
