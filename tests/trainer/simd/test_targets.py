"""The kernels under the register files of other CPUs than this one."""

import os
import re
import subprocess
import sys

import llvmlite.binding as llvm
import numpy as np
import pytest

from itemtune_trainer.data.sessions import build_corpus
from itemtune_trainer.models.sgns.parameters import SgnsParameters
from itemtune_trainer.models.sgns.training.linear_decay import train_embeddings
from tests.trainer.support.clustered_corpora import generate_clustered_sessions

SESSIONS = generate_clustered_sessions()
SCHEMES = ("window", "position")
TRAINING_SCRIPT = """
import sys
from pathlib import Path

import numpy as np

from itemtune_trainer.simd import target

target.LANES, target.REGISTER_COUNT = int(sys.argv[1]), 32

from itemtune_trainer.data.sessions import build_corpus
from itemtune_trainer.models.sgns.parameters import SgnsParameters
from itemtune_trainer.models.sgns.training import linear_decay, sgd_kernel

corpus = build_corpus(map(str.split, sys.stdin))
for scheme in sys.argv[2:]:
    parameters = SgnsParameters(negatives_per=scheme)
    np.save(scheme, linear_decay.train_embeddings(corpus, parameters, seed=1).inputs)
[module, *_] = sgd_kernel._apply_batch.inspect_llvm().values()
Path("kernel.ll").write_text(module)
"""


@pytest.mark.parametrize(
    ("lane_count", "triple", "cpu", "vector_fma"),
    [
        (16, "x86_64-unknown-linux-gnu", "znver5", r"vfmadd\w+ps.*zmm"),
        (4, "aarch64-unknown-linux-gnu", "neoverse-v1", r"fmla\s+v\d+\.4s"),
    ],
    ids=["AVX-512", "NEON"],
)
def test_another_width_gives_the_same_vectors_by_vector_instructions(
    tmp_path, lane_count, triple, cpu, vector_fma
):
    subprocess.run(
        [sys.executable, "-c", TRAINING_SCRIPT, str(lane_count), *SCHEMES],
        input="\n".join(map(" ".join, SESSIONS)).encode(),
        env=os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)},
        cwd=tmp_path,
        check=True,
    )
    for scheme in SCHEMES:
        parameters = SgnsParameters(negatives_per=scheme)
        expected = train_embeddings(build_corpus(SESSIONS), parameters, seed=1).inputs
        np.testing.assert_allclose(np.load(tmp_path / f"{scheme}.npy"), expected, atol=1e-4)

    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    module = llvm.parse_assembly((tmp_path / "kernel.ll").read_text())
    machine = llvm.Target.from_triple(triple).create_target_machine(cpu)
    module.triple, module.data_layout = triple, str(machine.target_data)
    assembly = machine.emit_assembly(module)
    assert len(re.findall(vector_fma, assembly)) > 50
