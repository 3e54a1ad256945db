"""A mock of the part of the Kubernetes API that Ray's autoscaler uses."""

import json
import ssl
import subprocess
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from typing import Any

from tests.cluster.kuberay import BRIDGE_ADDRESS, Manifest
from tests.support.servers import require_executable


def build_pod_object(name: str, group_name: str) -> Manifest:
    labels = {"ray.io/node-type": name, "ray.io/group": group_name}
    return {
        "metadata": {"name": name, "labels": labels, "resourceVersion": "1"},
        "spec": {"containers": [{"name": name}]},
        "status": {"containerStatuses": [{"name": name, "state": {"running": {}}}]},
    }


@contextmanager
def serve_kubernetes_api(
    cluster: Manifest, pods: list[Manifest], credentials_directory: Path
) -> Iterator[None]:
    """Serve `cluster` and `pods` (the head first), and apply patches to `cluster` in place."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            if "/pods?" in self.path:
                self.send_json({"metadata": {"resourceVersion": "1"}, "items": pods})
            else:
                self.send_json(pods[0] if "/pods/" in self.path else cluster)

        def do_PATCH(self) -> None:
            for operation in json.loads(self.rfile.read(int(self.headers["Content-Length"]))):
                index, field = operation["path"].removeprefix("/spec/workerGroupSpecs/").split("/")
                cluster["spec"]["workerGroupSpecs"][int(index)][field] = operation["value"]
            self.send_json(cluster)

        def send_json(self, body: Manifest) -> None:
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps(body).encode())

        def log_message(self, *_: Any) -> None:
            pass

    (credentials_directory / "token").write_text("test")
    certificate, key = credentials_directory / "ca.crt", credentials_directory / "key"
    request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=kubernetes -addext"
    names = f"subjectAltName=IP:{BRIDGE_ADDRESS}"
    command = [
        require_executable("openssl"),
        *request.split(),
        names,
        "-keyout",
        key,
        "-out",
        certificate,
    ]
    subprocess.run(command, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    with HTTPServer((BRIDGE_ADDRESS, 443), Handler) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever).start()
        try:
            yield
        finally:
            server.shutdown()
