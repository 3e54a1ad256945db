"""Tests of the Compose cluster. They share one, since starting it takes a minute of CPU time.

With FAULTS=21 in the environment, the fault test injects 21 faults into a grid of 200 points.
"""

import os
import random
import re
from collections import Counter
from contextlib import suppress
from itertools import cycle, islice

import httpx
import psutil
import pytest

from itemtune import Client
from itemtune.errors import ServiceError
from tests.cluster.compose_cluster import TIMEOUT_SECONDS, is_reachable, run_compose_cluster
from tests.support.service_process import (
    extract_results,
    find_task_workers,
    get_command_line,
    run_study,
    wait_until,
)

FAULT_TYPES = ["worker", "database", "node", "service", "head"]
FAULT_COUNT = int(os.environ.get("FAULTS", len(FAULT_TYPES)))
POINT_COUNT = 200 if len(FAULT_TYPES) < FAULT_COUNT else 60


def build_grid_spec(point_count, epochs):
    exponents = [round(-1 + number / 100, 2) for number in range(point_count // 2)]
    return {
        "search": {"method": "grid"},
        "space": {"window": [2, 3], "ns_exponent": exponents, "epochs": epochs},
        "protocol": {"retrainings": 1},
    }


SMALL_SPEC, LARGE_SPEC = build_grid_spec(8, epochs=20), build_grid_spec(POINT_COUNT, epochs=100)


@pytest.fixture(scope="module")
def reference_results(client, dataset):
    """Return the embedded service's trials and report for each spec."""
    return [run_study(client, dataset, **spec)[1:] for spec in (SMALL_SPEC, LARGE_SPEC)]


@pytest.fixture(scope="module")
def cluster(reference_results, tmp_path_factory, sessions_file):
    """Start after `reference_results`, whose service is unreachable from the cluster's network."""
    with run_compose_cluster(tmp_path_factory.mktemp("cluster")) as cluster:
        cluster.dataset = cluster.client.upload(sessions_file)["id"]
        yield cluster


def list_worker_processes(cluster):
    return [process for worker in cluster.workers for process in worker.list_processes()]


def wait_for_trials(client, study_id, count):
    def get_completed_count():
        with suppress(ServiceError):
            study = client.study(study_id)
            assert study["state"] != "failed", study["error"]
            if (completed_count := study["progress"]["completed"]) >= count:
                return completed_count
        return None

    return wait_until(get_completed_count, TIMEOUT_SECONDS)


def test_a_cluster_gives_the_same_results_as_the_embedded_service(cluster, reference_results):
    study_id, trials, report = run_study(cluster.client, cluster.dataset, **SMALL_SPEC)
    expected_trials, expected_report = reference_results[0]
    assert extract_results(trials) == extract_results(expected_trials)
    assert report["rows"]["best"]["test"] == expected_report["rows"]["best"]["test"]

    model_id = cluster.client.train(study_id)["id"]  # it is transferred through S3
    assert len(cluster.client.recommend(model_id, "shelf0-item0")) == 10


def test_the_workers_together_offer_no_more_than_the_hosts_memory(cluster):
    command_lines = " ".join(map(get_command_line, list_worker_processes(cluster)))
    memory_sizes = re.findall(r"--static_resource_list=\S*\bmemory,(\d+)", command_lines)
    assert len(memory_sizes) == len(cluster.workers)
    assert sum(map(int, memory_sizes)) < psutil.virtual_memory().total


def test_queued_work_is_reported_to_the_autoscaler(cluster):
    spec = {"dataset": cluster.dataset, "max_cores": 37} | build_grid_spec(1000, epochs=10_000)
    study_id = cluster.client.create_study(spec)["id"]
    metrics_url = "http://127.0.0.1:8000/metrics"
    wait_until(lambda: "itemtune_cores_wanted 37.0" in httpx.get(metrics_url, trust_env=False).text)
    wait_until(lambda: "37" in get_resource_demands(cluster), TIMEOUT_SECONDS, poll_interval=2)
    cluster.client.cancel(study_id)


def get_resource_demands(cluster):
    status = cluster.head.run_command("itemtune", "ray", "status")
    assert status.returncode == 0, status.stderr
    return status.stdout.partition("request_resources")[2].partition("Pending")[0]


def test_no_fault_loses_or_duplicates_a_result(cluster, reference_results):
    rng, client = random.Random(0), cluster.client
    faults = list(islice(cycle(FAULT_TYPES + FAULT_TYPES[:3]), FAULT_COUNT))
    rng.shuffle(faults)
    study_id = client.create_study({"dataset": cluster.dataset} | LARGE_SPEC)["id"]

    completed_count = 0
    for fault_type in faults:
        completed_count = wait_for_trials(client, study_id, completed_count + rng.randint(3, 4))
        assert completed_count < POINT_COUNT, "the grid ended before the faults did"
        print(f"After {completed_count} trials: {fault_type}", flush=True)
        if fault_type == "worker":
            wait_until(lambda: kill_busy_worker(cluster), TIMEOUT_SECONDS)
        elif fault_type == "database":
            cluster.postgres.crash()
            assert not is_reachable("http://127.0.0.1:8000/readyz")
            cluster.postgres.start()
        elif fault_type == "node":
            rng.choice(cluster.workers).restart()
        else:
            getattr(cluster, fault_type).restart()
        completed_count = wait_for_trials(client, study_id, completed_count)
    wait_for_trials(client, study_id, POINT_COUNT)

    expected_trials, expected_report = reference_results[1]
    assert extract_results(client.trials(study_id)) == extract_results(expected_trials)
    wait_until(lambda: client.study(study_id)["state"] == "completed", TIMEOUT_SECONDS)
    report = client.report(study_id)
    assert report["rows"]["best"]["test"] == expected_report["rows"]["best"]["test"]
    attempts = [
        Counter(
            attempt["state"]
            for attempt in client.call("GET", f"/studies/{study_id}/trials/{number}")["attempts"]
        )
        for number in range(POINT_COUNT)
    ]
    assert {states["completed"] for states in attempts} == {1}
    print(total := sum(attempts, Counter()))
    assert total["interrupted"]
    assert total["lost"] <= faults.count("worker") + faults.count("node")


def kill_busy_worker(cluster):
    for process in find_task_workers(list_worker_processes(cluster), "grid"):
        with suppress(psutil.NoSuchProcess):
            process.kill()
            return True
    return False


def test_a_standby_service_takes_over(cluster, reference_results):
    successor = cluster.start_container("successor", "service", ITEMTUNE_PORT=8001)
    wait_until(
        lambda: is_reachable("http://127.0.0.1:8001/readyz"), TIMEOUT_SECONDS, poll_interval=0.5
    )
    with Client("http://127.0.0.1:8001", cluster.token) as client:
        spec = {"dataset": cluster.dataset, "max_cores": 1} | LARGE_SPEC
        study_id = client.create_study(spec)["id"]
        wait_for_trials(client, study_id, 1)
        assert cluster.service.stop() == 0
        completed_count = client.study(study_id)["progress"]["completed"]
        wait_for_trials(client, study_id, completed_count + 2)
        client.cancel(study_id)
        completed = extract_results(client.trials(study_id, state="completed"))
    assert completed == extract_results(reference_results[1][0])[: len(completed)]

    for container in (cluster.service, successor, cluster.head, *cluster.workers):
        log_text = container.log_path.read_text()
        assert not [secret for secret in cluster.secrets if secret in log_text]
