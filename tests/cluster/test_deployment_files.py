import json
import re
import tomllib

import kubernetes_validate

from itemtune_service.settings import Settings
from tests.cluster.compose_cluster import ROOT, run_compose_config
from tests.cluster.kuberay import DEPLOY, load_manifests
from tests.support.api_harness import serve_api

KUBERNETES_VERSION = "1.33"
SECRETS = {"POSTGRES_PASSWORD": "one", "ITEMTUNE_RAY_TOKEN": "two"}


def test_compose_has_no_default_secret_and_publishes_on_loopback(tmp_path):
    for name, other_name in zip(SECRETS, reversed(SECRETS), strict=True):
        assert name in run_compose_config(tmp_path, **{other_name: "set"}).stderr
    services = json.loads(run_compose_config(tmp_path, **SECRETS).stdout)["services"].values()
    assert {port["host_ip"] for service in services for port in service.get("ports", ())} == {
        "127.0.0.1"
    }
    assert all(service["healthcheck"]["test"] for service in services)


def test_the_manifests_match_the_kubernetes_schemas():
    [cluster_spec] = [cluster["spec"] for cluster in load_manifests("ray-cluster.yaml")]
    pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "node"}}
    pods = [
        pod | group["template"]
        for group in (cluster_spec["headGroupSpec"], *cluster_spec["workerGroupSpecs"])
    ]
    for manifest in (*load_manifests("service.yaml"), *pods):
        kubernetes_validate.validate(manifest, KUBERNETES_VERSION, strict=True)
    assert f"ray=={cluster_spec['rayVersion']}" in (ROOT / "constraints.txt").read_text()


def test_the_image_has_the_projects_versions() -> None:
    python_version = (ROOT / ".python-version").read_text().strip()
    assert f"FROM python:{python_version}-" in (DEPLOY / "Dockerfile").read_text()
    [kustomization] = load_manifests("kustomization.yaml")
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    assert [image["newTag"] for image in kustomization["images"]] == [project["version"]]


def test_the_referenced_settings_and_metrics_exist(tmp_path):
    manual = (ROOT / "docs" / "deployment.md").read_text()
    files = [ROOT / "docker-compose.yml", *(path for path in DEPLOY.rglob("*") if path.is_file())]
    text = "".join(path.read_text() for path in files) + manual
    settings = {name.upper() for name in Settings.model_fields}
    assert set(re.findall(r"ITEMTUNE_(\w+)", text)) <= settings | {"URL", "TOKEN"}
    assert settings <= set(re.findall(r"`(\w+)`", manual))

    with serve_api(home=tmp_path) as harness:
        harness.anonymous.get("/metrics")  # the request histogram is empty before a request
        exposition = harness.anonymous.get("/metrics").text
    referenced_metrics = set(re.findall(r"itemtune_\w+", text)) - {"itemtune_workers"}
    assert referenced_metrics <= set(re.findall(r"itemtune_\w+", exposition))
