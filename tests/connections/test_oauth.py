"""How the gateway asks an issuer for a token, with Trino as the system that needs one."""

import asyncio
import socket
from base64 import b64decode
from contextlib import closing
from urllib.parse import parse_qsl

import pytest

from lakegraph.connectors.contract import CONNECTORS, ConnectorContext
from lakegraph.model.errors import DependencyUnavailable, for_operator
from lakegraph.model.limits import Limits
from lakegraph.model.reach import Reach
from lakegraph.runtime.oauth import OAuthClient, TokenSource
from tests.services.double import Double

TRINO = CONNECTORS.load("trino")
LOGIN = {"client_id": "gate:way", "client_secret": "hunter2 +%"}


class TokenEndpoint(Double):
    reply = (200, {"access_token": "abc", "expires_in": "300"})

    def answer(self, request):
        return self.reply


@pytest.fixture
def endpoint():
    with TokenEndpoint() as server:
        yield server


def test_a_client_logs_in_as_the_standard_says_and_keeps_its_token(endpoint):
    client = OAuthClient(token_url=f"{endpoint.url}/o/token/", scope="read", **LOGIN)
    with closing(TokenSource(client, Limits())) as tokens:
        assert [tokens.client_token(), tokens.client_token()] == ["abc", "abc"]

    (request,) = endpoint.requests
    login = b64decode(request.headers["Authorization"].removeprefix("Basic "))
    assert (request.path, login) == ("/o/token/", b"gate%3Away:hunter2%20%2B%25")
    form = parse_qsl(request.body.decode(), keep_blank_values=True)
    assert dict(form) == {"grant_type": "client_credentials", "scope": "read"}


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        ((200, {"access_token": "a" * 2000}), "reply_bytes"),
        ((200, {"token": "hunter2"}), "Check token_url"),
        ((307, {}, {"Location": "/elsewhere"}), "Redirects are not followed"),
        ((401, {"error": "invalid_client", "error_description": "hunter2"}), "Check client_id"),
    ],
)
def test_a_bad_reply_fails_as_the_issuer_and_nothing_goes_to_trino(endpoint, reply, cause):
    endpoint.reply = reply
    client = {"token_url": f"{endpoint.url}/token", **LOGIN}
    settings = TRINO.settings.model_validate({"url": endpoint.url, "service_client": client})
    context = ConnectorContext("tried", Limits(reply_bytes=1000), Reach())
    with (
        closing(TRINO.connect(settings, context)) as engine,
        pytest.raises(DependencyUnavailable) as failure,
    ):
        asyncio.run(engine.probe())

    assert failure.value.details["dependency"] == "issuer"
    assert cause in for_operator(failure.value)
    assert "hunter2" not in for_operator(failure.value)
    assert [request.path for request in endpoint.requests] == ["/token"]


def test_a_silent_issuer_fails_by_the_deadline():
    with socket.create_server(("127.0.0.1", 0)) as silent:
        client = OAuthClient(token_url=f"http://127.0.0.1:{silent.getsockname()[1]}", **LOGIN)
        with (
            closing(TokenSource(client, Limits())) as tokens,
            pytest.raises(DependencyUnavailable) as failure,
        ):
            tokens.client_token(seconds=0.2)
    assert "did not answer within 0.2 s" in failure.value.message
