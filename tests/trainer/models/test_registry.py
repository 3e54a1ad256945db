import subprocess
import sys

import pytest

from itemtune_trainer.errors import InputError
from itemtune_trainer.models.registry import get_family

LOAD_FAMILIES_SCRIPT = """
import sys
from itemtune_trainer.models import registry

assert {"sgns", "cooccurrence"} <= set(registry.load_families())
assert registry.get_baselines() and registry.get_all_declarations()
print(sorted({"numba", "duckdb"} & set(sys.modules)))
"""


def test_loading_all_families_imports_neither_numba_nor_duckdb():
    output = subprocess.check_output([sys.executable, "-c", LOAD_FAMILIES_SCRIPT], text=True)
    assert output.strip() == "[]"


def test_an_unknown_family_is_rejected_with_the_installed_ones():
    with pytest.raises(InputError, match="'missing' is not installed; choose from sgns"):
        get_family("missing")
