"""The vector registers of the CPU that Numba compiles for."""

from numba.core.registry import cpu_target


def _get_register_file() -> tuple[int, int]:
    triple, _, feature_list = cpu_target.target_context.codegen().magic_tuple()
    features = feature_list.split(",")
    if "+avx512f" in features:
        return 16, 32
    if "+avx" in features:
        return 8, 16
    return 4, 16 if triple.startswith("x86") else 32  # SSE or NEON


LANES, REGISTER_COUNT = _get_register_file()
"""The number of 32-bit elements in a vector register, and the number of those registers."""
