"""Explicit vectors for Numba: one source that LLVM lowers to AVX-512, AVX2 or NEON."""
