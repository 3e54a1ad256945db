"""The compiled training of SGNS embeddings. Everything here imports Numba."""
