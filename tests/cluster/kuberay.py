"""The pods of deploy/kubernetes, run without Kubernetes.

Each pod has its own network namespace, on a bridge with no outside route. Its containers get only
the variables of the image, of the manifest and of KubeRay's pod builder (`common/pod.go`).
"""

import re
import secrets
import shlex
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import psutil
from ruamel.yaml import YAML

from tests.cluster.compose_cluster import HOME, ROOT
from tests.support.servers import isolate_network
from tests.support.service_process import filter_alive, wait_until

DEPLOY = ROOT / "deploy"
HEAD_SERVICE = "itemtune-head-svc"
HEAD_FQDN = f"{HEAD_SERVICE}.default.svc.cluster.local"
BRIDGE_ADDRESS = "10.1.0.1"
POD_ADDRESSES = {"head": "10.1.0.2", "worker": "10.1.0.3", "service": "10.1.0.4"}
AUTH_TOKEN = secrets.token_hex(32)
AUTH_VARIABLES = {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": AUTH_TOKEN}
CLUSTER_VARIABLES = {"RAY_CLUSTER_NAME": "itemtune", "RAY_CLUSTER_NAMESPACE": "default"}
HEAD_HOST_VARIABLES = {"FQ_RAY_IP": HEAD_FQDN, "RAY_IP": HEAD_SERVICE}
INIT_CONTAINER_VARIABLES = AUTH_VARIABLES | HEAD_HOST_VARIABLES
INIT_CONTAINER_COMMAND = f"ray health-check --address {HEAD_FQDN}:6379"
AUTOSCALER_COMMAND = "ray kuberay-autoscaler --cluster-name itemtune --cluster-namespace default"
AUTOSCALER_VARIABLES = {
    **AUTH_VARIABLES,
    **CLUSTER_VARIABLES,
    "RAY_HEAD_POD_NAME": "head",
    "KUBERAY_CRD_VER": "v1",
    "KUBERAY_GEN_AUTOSCALER_START_CMD": AUTOSCALER_COMMAND,
}
SERVICE_ACCOUNT_MOUNT = "/var/run/secrets/kubernetes.io/serviceaccount"

type Manifest = dict[str, Any]
type Variables = dict[str, str]


def load_manifests(name: str) -> list[Manifest]:
    return list(YAML(typ="safe").load_all(DEPLOY / "kubernetes" / name))


def get_declared_variables(container: Manifest) -> Variables:
    """Return the `env` of `container`. The only value from a secret's key is Ray's token."""
    return {entry["name"]: entry.get("value", AUTH_TOKEN) for entry in container.get("env", [])}


def build_ray_container(group: Manifest) -> tuple[str, Variables]:
    """Return the command and the variables that KubeRay gives the Ray container of `group`."""
    [container] = group["template"]["spec"]["containers"]
    is_head, limits = "groupName" not in group, container["resources"]["limits"]
    address = f"{'127.0.0.1' if is_head else HEAD_FQDN}:6379"
    parameters = {
        "num-cpus": limits["cpu"],
        "memory": int(limits["memory"].removesuffix("Gi")) * 2**30,
        "metrics-export-port": 8080,
        "dashboard-agent-listen-port": 52365,
    } | group["rayStartParams"]
    role = "--head --no-monitor" if is_head else f"--address={address}"
    flags = " ".join(f"--{name}={value}" for name, value in parameters.items())
    command = f"ray start {role} --block {flags}"
    variables = {
        "RAY_ADDRESS": address,
        "RAY_PORT": "6379",
        "RAY_CLOUD_INSTANCE_ID": container["name"],
        "RAY_NODE_TYPE_NAME": group.get("groupName", "headgroup"),
        "RAY_USAGE_STATS_KUBERAY_IN_USE": "1",
        "RAY_DASHBOARD_ENABLE_K8S_DISK_USAGE": "1",
        "KUBERAY_GEN_RAY_START_CMD": command,
    }
    head_variables = {"RAY_USAGE_STATS_EXTRA_TAGS": "kuberay_version=v1.6.0;kuberay_crd=RayCluster"}
    variables |= head_variables if is_head else HEAD_HOST_VARIABLES
    variables |= AUTH_VARIABLES | CLUSTER_VARIABLES
    return command, variables | get_declared_variables(container)


class Pod:
    """A sandbox with its own network, host name, process ids, home directory and /tmp/ray."""

    def __init__(self, name: str, directory: Path) -> None:
        self._name, self._directory = name, directory
        self._log = directory / f"{name}.log"
        self._containers: list[subprocess.Popen[bytes]] = []

    def __enter__(self) -> Pod:
        Path("/tmp/ray").mkdir(exist_ok=True)
        mounts = [
            ["hostname", self._name],
            ["mount", "--bind", str(self._directory / "hosts"), "/etc/hosts"],
            ["mount", "-t", "tmpfs", "none", "/tmp/ray"],
            ["mount", "-t", "tmpfs", "none", "/var/lib"],
            ["mount", "-t", "tmpfs", "none", "/var/run"],
            ["mkdir", "-p", HOME, SERVICE_ACCOUNT_MOUNT],
            ["mount", "--bind", str(self._directory / "serviceaccount"), SERVICE_ACCOUNT_MOUNT],
        ]
        script = " && ".join([*map(shlex.join, mounts), "echo ready", "exec sleep infinity"])
        namespaces = ["--net", "--uts", "--mount", "--pid", "--mount-proc", "--kill-child"]
        self._sandbox = psutil.Popen(
            ["unshare", *namespaces, "sh", "-c", script], stdout=subprocess.PIPE
        )
        with self._sandbox.stdout as output:
            assert output.readline() == b"ready\n"
        self._pid = self._sandbox.children()[0].pid
        return self

    def __exit__(self, *_: object) -> None:
        processes = [
            process
            for container in filter_alive(self._containers)
            for process in container.children(recursive=True)
        ]
        self._sandbox.kill()
        for process in (self._sandbox, *self._containers):
            process.wait()
        wait_until(lambda: not filter_alive(processes))

    def attach_to_bridge(self) -> None:
        link = f"ip link add {self._name} master pods up type veth peer eth0 netns {self._pid}"
        subprocess.run(link.split(), check=True)
        address = f"ip address add {POD_ADDRESSES[self._name]}/24 dev eth0"
        self.run_container(f"{address} && ip link set eth0 up && ip link set lo up", {})

    def start_container(self, command: str, variables: Variables) -> psutil.Popen:
        nsenter_command = ["nsenter", f"--target={self._pid}", "--net", "--uts", "--mount", "--pid"]
        with self._log.open("a") as log:
            container = psutil.Popen(
                [*nsenter_command, "bash", "-c", f"cd {HOME} && {command}"],
                env=self._build_image_variables() | variables,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
        self._containers.append(container)
        return container

    def run_container(self, command: str, variables: Variables) -> None:
        assert self.start_container(command, variables).wait() == 0, self.read_log()
        self._containers.pop()

    def assert_running(self) -> None:
        assert all(container.poll() is None for container in self._containers), self.read_log()

    def read_log(self) -> str:
        return self._log.read_text()

    def _build_image_variables(self) -> Variables:
        [declared] = re.findall(r"^ENV (.*)", (DEPLOY / "Dockerfile").read_text(), re.M)
        variables = dict(entry.split("=") for entry in declared.split())
        # The image's cache of compiled kernels does not exist here; the checkout's replaces it.
        del variables["NUMBA_CACHE_DIR"]
        return variables | {
            "PATH": f"{self._directory / 'bin'}:/usr/sbin:/usr/bin:/sbin:/bin",
            "HOME": HOME,
            "HOSTNAME": self._name,
            "KUBERNETES_SERVICE_HOST": BRIDGE_ADDRESS,
            "KUBERNETES_SERVICE_PORT": "443",
            "KUBERNETES_SERVICE_PORT_HTTPS": "443",
        }


@contextmanager
def create_pods(directory: Path) -> Iterator[list[Pod]]:
    """Yield the pods of the head, a worker and the service. This thread joins their network."""
    hosts = [f"{address} {name}" for name, address in POD_ADDRESSES.items()]
    hosts += ["127.0.0.1 localhost", f"{POD_ADDRESSES['head']} {HEAD_FQDN} {HEAD_SERVICE}"]
    (directory / "hosts").write_text("\n".join(hosts) + "\n")
    (directory / "serviceaccount").mkdir()
    (directory / "bin").mkdir()
    (directory / "bin" / "itemtune").symlink_to(Path(sys.executable).with_name("itemtune"))
    (directory / "bin" / "ray").write_bytes((DEPLOY / "ray").read_bytes())
    (directory / "bin" / "ray").chmod(0o755)
    with isolate_network("10.0.0.1"), ExitStack() as stack:
        for command in (
            "link add pods up type bridge",
            f"address add {BRIDGE_ADDRESS}/24 dev pods",
        ):
            subprocess.run(["ip", *command.split()], check=True)
        pods = [stack.enter_context(Pod(name, directory)) for name in POD_ADDRESSES]
        for pod in pods:
            pod.attach_to_bridge()
        yield pods
