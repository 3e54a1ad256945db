"""A mock of the service's HTTP responses, for tests that need no running service."""

import httpx

MOCK_URL = "http://service.invalid"


def mock_responses(monkeypatch, responses):
    """Make every new `Client` receive `responses`, which maps paths under `/v1` to responses.

    A value is an `httpx.Response`, or the JSON body of a successful one.
    """

    def handle_request(request):
        response = responses[request.url.path.removeprefix("/v1")]
        if isinstance(response, httpx.Response):
            return response
        return httpx.Response(200, json=response)

    transport = httpx.MockTransport(handle_request)
    monkeypatch.setattr("itemtune.client.http_client.build_http_transport", lambda url: transport)


def build_problem_response(status, **fields):
    headers = {"content-type": "application/problem+json"}
    return httpx.Response(status, json=fields, headers=headers)
