import shlex
from collections.abc import Callable
from pathlib import Path

from itemtune import Client
from tests.cluster import kuberay
from tests.cluster.compose_cluster import is_reachable
from tests.cluster.kubernetes_api import build_pod_object, serve_kubernetes_api
from tests.support.api_harness import FAST_SPEC
from tests.support.service_process import run_study, wait_until

HEAD_PROBE, WORKER_PROBE = (
    f"http://{kuberay.POD_ADDRESSES[name]}:52365/api/healthz" for name in ("head", "worker")
)
SERVICE_URL = f"http://{kuberay.POD_ADDRESSES['service']}:8000"
MAX_REPLICAS = 2
LONG_STUDY = {"space": {"epochs": 10_000, "dim": list(range(1000, 1100))}, "max_cores": 37}


def test_kuberays_pods_complete_a_study_and_scale_to_their_maximum(
    tmp_path: Path, sessions_file: Path
) -> None:
    [cluster] = kuberay.load_manifests("ray-cluster.yaml")
    cluster["metadata"]["namespace"] = "default"
    [worker_group] = cluster["spec"]["workerGroupSpecs"]
    worker_group |= {"replicas": 0, "maxReplicas": MAX_REPLICAS}
    pod_objects = [build_pod_object("head", "headgroup")]
    deployment, _ = kuberay.load_manifests("service.yaml")
    [service_container] = deployment["spec"]["template"]["spec"]["containers"]
    service_variables = kuberay.get_declared_variables(service_container)
    service_variables["ITEMTUNE_STORE"] = str(tmp_path / "store")  # from the operator's secret

    with (
        kuberay.create_pods(tmp_path) as pods,
        serve_kubernetes_api(cluster, pod_objects, tmp_path / "serviceaccount"),
    ):
        head, worker, service = pods

        def wait_for_condition(condition: Callable[[], bool]) -> None:
            """Wait for `condition`, and fail as soon as a container exits."""

            def check_condition() -> bool:
                for pod in pods:
                    pod.assert_running()
                return condition()

            wait_until(check_condition, poll_interval=0.5)

        head.start_container(*kuberay.build_ray_container(cluster["spec"]["headGroupSpec"]))
        wait_for_condition(lambda: is_reachable(HEAD_PROBE))
        head.start_container(kuberay.AUTOSCALER_COMMAND, kuberay.AUTOSCALER_VARIABLES)
        service.start_container(shlex.join(service_container["args"]), service_variables)
        worker.run_container(kuberay.INIT_CONTAINER_COMMAND, kuberay.INIT_CONTAINER_VARIABLES)
        wait_for_condition(lambda: is_reachable(f"{SERVICE_URL}/readyz"))
        service.run_container(f"itemtune token > {tmp_path / 'token'}", service_variables)

        with Client(SERVICE_URL, (tmp_path / "token").read_text().strip()) as client:
            upload = {"file": (sessions_file.name, sessions_file.read_bytes())}
            dataset = client.call("POST", "/datasets", files=upload)["id"]
            wait_for_condition(lambda: worker_group["replicas"] == 1)
            pod_objects.append(build_pod_object("worker", worker_group["groupName"]))
            worker.start_container(*kuberay.build_ray_container(worker_group))
            wait_for_condition(lambda: is_reachable(WORKER_PROBE))

            _, trials, report = run_study(client, dataset, **FAST_SPEC, space={"epochs": [1, 20]})
            assert [trial["state"] for trial in trials] == ["completed", "completed"]
            assert report["rows"]["best"]["test"]["hr@10"]["mean"] > 0

            # 37 cores exceed the maximum of 16, and the autoscaler rejects such a request.
            assert worker_group["replicas"] == 1
            client.create_study(FAST_SPEC | LONG_STUDY | {"dataset": dataset})
            wait_for_condition(lambda: worker_group["replicas"] == MAX_REPLICAS)
