"""The names of a model's files, and the export formats that select them."""

from typing import Literal

MANIFEST = "manifest.json"
SAVED_MODEL = "model.parquet"
TOP_K = "top_k.parquet"

ModelFile = Literal[
    "manifest.json",
    "model.parquet",
    "vectors.parquet",
    "queries.txt",
    "items.txt",
    "queries.bin",
    "items.bin",
    "top_k.parquet",
    "top_k.csv",
]

FORMATS: dict[str, tuple[ModelFile, ...]] = {
    "parquet": ("vectors.parquet",),
    "word2vec-text": ("queries.txt", "items.txt"),
    "word2vec-binary": ("queries.bin", "items.bin"),
    "top-k": ("top_k.parquet",),
    "top-k-csv": ("top_k.csv",),
}
