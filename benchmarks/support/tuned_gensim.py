"""The peer of `grid`: gensim under Ray Tune. It must be started in our Ray environment.

It is given our split and our ranking, so only training and scheduling differ. Each Ray worker
starts gensim's interpreter once, and sends it the sessions for each trial.
"""

import json
import sys
import time
from functools import cache
from pathlib import Path
from statistics import fmean
from typing import Any

import ray
from ray import tune

from benchmarks.service.grid import SPACE
from benchmarks.support.one_item_queries import rank_pairs
from benchmarks.support.word2vec import (
    build_embeddings,
    drop_last_items,
    read_sessions,
    train_gensim,
)
from itemtune_service.budget.final_trials import MAX_FINALIST_COUNT
from itemtune_trainer.data.sessions import build_corpus
from itemtune_trainer.evaluation.protocol import Protocol
from itemtune_trainer.evaluation.splits import Split, make_split
from itemtune_trainer.models.sgns.parameters import SgnsParameters


@cache
def load_split(file: Path) -> tuple[list[list[str]], Split]:
    sessions = read_sessions(file.parent, file.stem)
    split = make_split(build_corpus(sessions), Protocol(preset="paper"), seed=1)
    return drop_last_items(sessions), split


def evaluate_point(file: Path, point: dict[str, Any], seed: int) -> dict[str, float]:
    sessions, split = load_split(file)
    trained = train_gensim(sessions, SgnsParameters.from_dict(point), seed)
    model = build_embeddings(split.train, trained.ids, trained.vectors)
    return {
        name: float((rank_pairs(model, pairs, "euclidean", [0], 10) > 0).mean())
        for name, pairs in {"validation": split.validation.pairs, "test": split.test.pairs}.items()
    }


def main(file: Path, retrainings: int, result: Path) -> None:
    # By its own name, so that workers import it rather than unpickle a copy of this script.
    from benchmarks.support.tuned_gensim import evaluate_point

    ray.init(address="local", include_dashboard=False, log_to_driver=False)
    start_time = time.perf_counter()
    results = tune.Tuner(
        lambda point: evaluate_point(file, point, seed=1),
        param_space={name: tune.grid_search(values) for name, values in SPACE.items()},
        tune_config=tune.TuneConfig(reuse_actors=True),
        run_config=tune.RunConfig(storage_path=str(result.parent), verbose=0),
    ).fit()
    ranked = sorted(results, key=lambda trial: -trial.metrics["validation"])
    retrain = ray.remote(evaluate_point)
    pending = [
        [retrain.remote(file, point, seed) for seed in range(2, 2 + retrainings)]
        for point in [*(trial.config for trial in ranked[:MAX_FINALIST_COUNT]), {}]
    ]
    *finalists, _defaults = map(ray.get, pending)
    winner = max(finalists, key=lambda runs: fmean(run["validation"] for run in runs))
    seconds = time.perf_counter() - start_time
    result.write_text(json.dumps({"seconds": seconds, "score": fmean(r["test"] for r in winner)}))


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]), Path(sys.argv[3]))
