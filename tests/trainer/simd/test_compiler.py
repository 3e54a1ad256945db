import os
import subprocess
import sys

import pytest

CALLER = """
import sys
from callee import get_constant
from itemtune_trainer.simd.compiler import jit_kernel

@jit_kernel
def call_callee():
    return get_constant()

print(call_callee(), "cached" if call_callee.stats.cache_hits else "compiled")
assert not call_callee.stats.cache_hits or "scipy.linalg" not in sys.modules
"""
CALLEE = """
from itemtune_trainer.simd.compiler import jit_inline

@jit_inline
def get_constant():
    return {}
"""


@pytest.fixture
def run_caller(tmp_path):
    def run_caller(constant, **variables):
        (tmp_path / "caller.py").write_text(CALLER)
        (tmp_path / "callee.py").write_text(CALLEE.format(constant))
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")} | variables
        command = [sys.executable, "-B", tmp_path / "caller.py"]
        return subprocess.check_output(command, env=environment, text=True).strip()

    return run_caller


def test_the_cache_hits_only_for_the_same_sources_and_cpu(run_caller):
    assert run_caller(1) == "1 compiled"
    assert run_caller(2) == "2 compiled"
    assert run_caller(2, NUMBA_CPU_NAME="generic") == "2 compiled"
    assert run_caller(2) == "2 cached"


def test_code_runs_where_no_cache_can_be_written(run_caller, tmp_path):
    blocked_path = tmp_path / "__pycache__"
    blocked_path.write_text("A file at the directory's path blocks writes even for the superuser.")
    cache_variables = dict.fromkeys(
        ["NUMBA_CACHE_DIR", "XDG_CACHE_HOME", "HOME"], str(blocked_path)
    )
    assert run_caller(1, **cache_variables) == "1 compiled"
