"""Proxy selection, against a mock server that acts as both the service and the proxy."""

import json
import os
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from itemtune import Client, InputError


class EchoHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        """Respond with the request target, which is an absolute URL only in a proxied request."""
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps(self.path).encode())


@pytest.fixture
def server_url(monkeypatch):
    for name in list(os.environ):
        if name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    with HTTPServer(("127.0.0.1", 0), EchoHandler) as server:
        threading.Thread(target=server.serve_forever, kwargs={"poll_interval": 0.01}).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.mark.parametrize("no_proxy", ["", "[::1],10.0.0.0/8,fe80::/10"])
@pytest.mark.parametrize("scheme", ["http", "socks5", "socks4"])
def test_a_local_service_is_reached_directly(server_url, monkeypatch, scheme, no_proxy):
    monkeypatch.setenv("ALL_PROXY", server_url.replace("http", scheme))
    monkeypatch.setenv("NO_PROXY", no_proxy)
    with Client(server_url, "token") as client:
        assert client.call("GET", "/me") == "/v1/me"


def test_a_remote_service_is_reached_through_its_proxy(server_url, monkeypatch):
    monkeypatch.setenv("HTTP_PROXY", server_url)
    monkeypatch.setenv("ALL_PROXY", server_url.replace("http", "socks5"))
    monkeypatch.setenv("NO_PROXY", "[::1]")
    with Client("http://service.invalid", "token") as client:
        assert client.call("GET", "/me") == "http://service.invalid/v1/me"


@pytest.mark.parametrize(
    "no_proxy", ["[::1], .invalid", "service.invalid:8000", "http://service.invalid", "other,*"]
)
def test_an_unsupported_proxy_is_an_error_unless_excluded(server_url, monkeypatch, no_proxy):
    monkeypatch.setenv("ALL_PROXY", server_url.replace("http://", "socks4://user:password@"))
    with pytest.raises(InputError, match="ALL_PROXY") as error:
        Client("http://service.invalid:8000", "token")
    assert "password" not in str(error.value)
    monkeypatch.setenv("NO_PROXY", no_proxy)
    with Client("http://service.invalid:8000", "token") as client:
        assert client.url == "http://service.invalid:8000"
