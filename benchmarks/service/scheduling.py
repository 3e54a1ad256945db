"""How many empty trials a second one scheduler can dispatch and store, beside Ray Tune.

    python -m benchmarks scheduling [--seconds 10] [--slots 8] [--database URL] [CASE ...]

All but the training is real: the search, the database, Ray and its workers. Ray is told that it has
`slots` cores, as an empty trial hardly needs one. Ray Tune runs on the same Ray, with Optuna's
random sampler on the same space, actors reused and its loggers off. Rates leave out the start.
"""

import argparse
import io
import os
import random
import subprocess
import sys
import time
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from examples.make_sessions import generate_sessions
from itemtune_service.resources.uploads import Upload
from itemtune_service.schemas.study_spec import StudySpec
from itemtune_service.service import Service
from itemtune_service.settings import Settings
from itemtune_trainer.evaluation.metrics import compute_mean_metrics
from itemtune_trainer.evaluation.results import EvaluationResult
from itemtune_trainer.importer.options import ImportOptions
from itemtune_workers.messages import Success, TrialJob, TrialResult
from itemtune_workers.tasks.dispatch import execute_job

CASES = ["grid", "random", "tune", "tpe"]
WARM_UP_TRIAL_COUNT = 50
RANGES = {"window": (1, 20), "epochs": (1, 200), "ns_exponent": (-1.0, 1.0), "negatives": (1, 20)}
SPACE = {name: {"low": low, "high": high} for name, (low, high) in RANGES.items()}
GRID = SPACE | {"ns_exponent": {"low": -1, "high": 1, "step": 0.5}}


@cache
def get_example_metrics() -> dict[str, float]:
    import numpy as np

    cutoffs = StudySpec(dataset="any").protocol.reported_cutoffs
    return compute_mean_metrics(np.arange(7, dtype=np.uint16), cutoffs)


def measure_our_rate(service: Service, scheduler, dataset: str, method: str, seconds: float):
    [admin] = service.users.list_users()
    search = {"method": method} | ({} if method == "grid" else {"trials": 100_000})
    spec = StudySpec(dataset=dataset, search=search, space=GRID if method == "grid" else SPACE)
    id = service.studies.create_study(admin, spec, None).id

    def count_completed() -> int:
        study = service.studies.get_study(id)
        assert study.state != "failed", study.error
        return study.progress.completed

    scheduler.run_until(lambda: count_completed() >= WARM_UP_TRIAL_COUNT)
    initial_count, start_time = count_completed(), time.perf_counter()
    scheduler.run_until(lambda: time.perf_counter() > start_time + seconds)
    rate = (count_completed() - initial_count) / (time.perf_counter() - start_time)
    trials = count_completed()
    service.study_lifecycle.cancel_study(admin, id)
    scheduler.run_round([])
    return rate, trials


def measure_ray_tune_rate(seconds: float, directory: str) -> tuple[float, int]:
    from optuna.samplers import RandomSampler
    from ray import tune
    from ray.tune.search.optuna import OptunaSearch

    end_times: list[float] = []

    class EndTimeRecorder(tune.Callback):
        def on_trial_complete(self, *_, **__) -> None:
            end_times.append(time.perf_counter())

    class TimeLimitStopper(tune.Stopper):
        def __call__(self, *_) -> bool:
            return False

        def stop_all(self) -> bool:
            return (
                len(end_times) > WARM_UP_TRIAL_COUNT
                and end_times[-1] > end_times[WARM_UP_TRIAL_COUNT] + seconds
            )

    metrics = get_example_metrics()
    tune.Tuner(
        lambda config: metrics | {"hr@10": random.random()},
        param_space={
            name: tune.uniform(low, high) if isinstance(low, float) else tune.randint(low, high + 1)
            for name, (low, high) in RANGES.items()
        },
        tune_config=tune.TuneConfig(
            search_alg=OptunaSearch(sampler=RandomSampler(1)),
            metric="hr@10",
            mode="max",
            num_samples=-1,
            reuse_actors=True,
        ),
        run_config=tune.RunConfig(
            storage_path=directory,
            verbose=0,
            callbacks=[EndTimeRecorder()],
            stop=TimeLimitStopper(),
        ),
    ).fit()
    measured_times = end_times[WARM_UP_TRIAL_COUNT:]
    return (len(measured_times) - 1) / (measured_times[-1] - measured_times[0]), len(end_times)


def run_cases(settings: Settings, cases: list[str], seconds: float) -> None:
    from itemtune_service.database.lease import HeldLease
    from itemtune_service.scheduler import ray_cluster
    from itemtune_service.scheduler.loop import Scheduler

    metrics = get_example_metrics()

    def execute_without_training(job):
        if not isinstance(job, TrialJob):
            return execute_job(job)
        evaluation = EvaluationResult(metrics | {"hr@10": random.random()})
        return Success(TrialResult(dict.fromkeys(job.trial.scorings, evaluation), 0, 0))

    ray_cluster.execute_job, ray_cluster.warm_up_worker = execute_without_training, lambda: None
    service = Service(settings)
    log = io.BytesIO("\n".join(map(" ".join, generate_sessions())).encode())
    [admin] = service.users.list_users()
    dataset = service.datasets.create_from_upload(
        admin, [Upload("log", log)], None, ImportOptions(), None
    ).id
    with HeldLease.try_acquire(service.database, "benchmark") as lease:
        scheduler = Scheduler(
            settings, lease, ray_cluster.connect_to_ray(settings, str(settings.home))
        )
        for case in cases:
            if case == "tune":
                rate, trials = measure_ray_tune_rate(seconds, str(settings.home / "tune"))
            else:
                rate, trials = measure_our_rate(service, scheduler, dataset, case, seconds)
            print(f"{case:8}{rate:8.1f} trials a second, up to trial {trials:,}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=CASES, help=", ".join(CASES))
    parser.add_argument("--seconds", type=float, default=10)
    parser.add_argument("--slots", type=int, default=8)
    parser.add_argument("--database", help="the URL of an empty PostgreSQL database")
    parser.add_argument("--home", type=Path, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    overrides = {"cores": arguments.slots, "database_url": arguments.database, "dashboard_port": 0}
    if arguments.home:
        run_cases(Settings(home=arguments.home, **overrides), arguments.cases, arguments.seconds)
        return
    for name in [name for name in os.environ if name.startswith("ITEMTUNE_")]:
        del os.environ[name]
    with TemporaryDirectory(dir="/tmp") as home:  # Ray needs a new process, in its environment
        variables = Settings(home=home).build_ray_environment() | {
            "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1",
            "TUNE_MAX_PENDING_TRIALS_PG": str(arguments.slots),
        }
        command = [sys.executable, "-m", "benchmarks", "scheduling", *sys.argv[1:], "--home", home]
        sys.exit(subprocess.run(command, env=variables).returncode)


if __name__ == "__main__":
    main()
