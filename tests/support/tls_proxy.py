"""A reverse proxy on loopback that terminates TLS, with a self-signed certificate."""

import ssl
import subprocess
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import httpx

from tests.support.servers import require_executable


@contextmanager
def run_tls_proxy(upstream_url, directory):
    """Yield the proxy's URL. It passes on `Host`, and adds no `X-Forwarded-Proto`."""
    certificate_path = directory / "proxy.pem"
    arguments = "req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=127.0.0.1"
    command = [require_executable("openssl"), *arguments.split()]
    command += ["-keyout", certificate_path, "-out", certificate_path]
    subprocess.run(command, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate_path)

    class Handler(BaseHTTPRequestHandler):
        def forward_request(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            url, headers = upstream_url + self.path, self.headers.items()
            response = transport.handle_request(
                httpx.Request(self.command, url, headers=headers, content=body)
            )
            self.send_response_only(response.status_code)
            for name, value in response.headers.multi_items():
                self.send_header(name, value)
            self.send_header("Connection", "close")
            self.end_headers()
            self.wfile.write(response.read())

        do_GET = do_POST = do_PATCH = forward_request

    with (
        httpx.HTTPTransport() as transport,
        ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server,
    ):
        server.socket = context.wrap_socket(
            server.socket, server_side=True, do_handshake_on_connect=False
        )
        Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"https://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
