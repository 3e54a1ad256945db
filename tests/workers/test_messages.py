"""Stored digests survive the declaration of a new parameter."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import itemtune_trainer

PRINT_DIGESTS = """
import json, sys
from itemtune_trainer.models.sgns.parameters import SgnsParameters
from itemtune_workers.messages import TrialSpec
for values in sys.argv[1:]:
    print(TrialSpec.from_parameters(SgnsParameters.from_dict(json.loads(values)), seed=1).digest)
"""
NEW_DECLARATION = """
    momentum: float = declare_parameter(0.0, "New.", number_type=float, high=1, needs_training={})
"""


def compute_digests(directory, *points):
    command = [sys.executable, "-c", PRINT_DIGESTS, *points]
    return subprocess.check_output(command, cwd=directory, text=True).split()


@pytest.mark.parametrize("needs_training", [True, False])
def test_a_new_parameter_changes_a_digest_only_away_from_its_default(tmp_path, needs_training):
    [expected] = compute_digests(tmp_path, '{"window": 3}')
    package = shutil.copytree(Path(itemtune_trainer.__file__).parent, tmp_path / "itemtune_trainer")
    source_path = package / "models/sgns/parameters.py"
    source = source_path.read_text()
    source_path.write_text(
        source.replace("    # fmt: on\n", NEW_DECLARATION.format(needs_training))
    )

    points = '{"window": 3}', '{"window": 3, "momentum": 0.5}'
    at_default, away_from_default = compute_digests(tmp_path, *points)
    assert at_default == expected != away_from_default
