"""python -m benchmarks NAME [--without-avx512] [ARGUMENTS]: runs one of trainer/ or service/."""

import argparse
import os
import pkgutil
import runpy
import sys
from pathlib import Path

from llvmlite.binding import get_host_cpu_features


def disable_avx512() -> None:
    """Numba reads this variable when it is first imported."""
    features = get_host_cpu_features()
    features.update({name: False for name in features if name.startswith(("avx512", "avx10"))})
    os.environ["NUMBA_CPU_FEATURES"] = features.flatten()


if __name__ == "__main__":
    modules = {
        module.name: f"benchmarks.{package}.{module.name}"
        for package in ("trainer", "service")
        for module in pkgutil.iter_modules([str(Path(__file__).with_name(package))])
    }
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("name", choices=sorted(modules))
    name = parser.parse_args(sys.argv[1:2]).name

    # These would restrict BLAS to an older CPU's code. It has not been loaded yet.
    for variable in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
        os.environ.pop(variable, None)
    if "--without-avx512" in sys.argv:
        sys.argv.remove("--without-avx512")
        disable_avx512()
    del sys.argv[1]
    runpy.run_module(modules[name], run_name="__main__", alter_sys=True)
