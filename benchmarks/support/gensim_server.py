"""Runs in gensim's interpreter (Python 3.13), where itemtune is not installed.

Reads pickled `(function name, arguments)` requests from stdin and writes each result to stdout.
"""

import pickle
import sys
import time
from typing import Any

import gensim


def train_word2vec(sessions: list[list[str]], options: dict[str, Any]) -> dict[str, Any]:
    """Train a model. The times exclude this process's start and the transfer of `sessions`."""
    start_time = time.perf_counter()
    model = gensim.models.Word2Vec(sessions, **options)
    return {
        "total_seconds": time.perf_counter() - start_time,
        "training_seconds": model.total_train_time,
        "ids": model.wv.index_to_key,
        "vectors": model.wv.vectors,
    }


def load_vectors(path: str, binary: bool) -> tuple[list[str], Any]:
    loaded = gensim.models.KeyedVectors.load_word2vec_format(path, binary=binary)
    return loaded.index_to_key, loaded.vectors


def evaluate_call(call: str, sessions: list[list[str]], attributes: list[str]) -> list[Any]:
    """Return the `attributes` of the model that a report's gensim `call` builds."""
    model = eval(call, {"gensim": gensim, "sessions": sessions})
    return [getattr(model, name) for name in attributes]


if __name__ == "__main__":
    responses, sys.stdout = sys.stdout.buffer, sys.stderr
    while sys.stdin.buffer.peek(1):
        function_name, arguments = pickle.load(sys.stdin.buffer)
        pickle.dump(globals()[function_name](*arguments), responses)
        responses.flush()
        del arguments
