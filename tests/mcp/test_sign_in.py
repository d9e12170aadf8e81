"""Who may call `/mcp`, from where, and what becomes of their token."""

from base64 import urlsafe_b64decode
from datetime import UTC, datetime, timedelta

import pytest

from lakegraph.model.errors import BadConfig
from tests.harness import lakehouse
from tests.harness.mcp import Assistant, names_in
from tests.services.issuer import AUDIENCE
from tests.services.warehouse import ONLY_DELTA, engine_settings
from tests.tables.conftest import on_trino, relay  # noqa: F401
from tests.tables.test_exchange import exchanging
from tests.trino.conftest import scratch  # noqa: F401

PUBLIC = "https://data.example.com/lakegraph"
METADATA = "/.well-known/oauth-protected-resource"
VIEWER = "{ viewer { username } }"
CUSTOMERS = "delta.curated.customers"


@pytest.fixture
def signed(launch, issuer, lake):
    def signed(**sections):
        auth = {"issuer": issuer.url, "audience": AUDIENCE}
        return launch(auth=auth, engines={"lake": lakehouse.settings(lake)}, **sections)

    return signed


def status(gateway, token, **headers):
    return Assistant(gateway.client(token)).post(headers=headers).status_code


def test_a_client_with_no_token_is_led_to_the_issuer(signed, issuer):
    gateway = signed(server={"public_url": PUBLIC + "/"}, mcp={"scopes": ["openid", "groups"]})

    refused = gateway.http.post("/mcp", json={}, headers={"Host": "10.0.0.7:8000"})
    expired = Assistant(gateway.client(issuer.token("ann", exp=1))).post()

    challenge = f'Bearer resource_metadata="{PUBLIC}{METADATA}/mcp", scope="openid groups"'
    assert (refused.status_code, refused.headers["WWW-Authenticate"]) == (401, challenge)
    assert expired.headers["WWW-Authenticate"] == challenge + ', error="invalid_token"'
    assert gateway.http.get(f"{METADATA}/mcp").json() == gateway.http.get(METADATA).json()
    assert gateway.http.get(METADATA).json() == {
        "resource": f"{PUBLIC}/mcp",
        "resource_name": "Lakegraph",
        "authorization_servers": [issuer.url],
        "bearer_methods_supported": ["header"],
        "scopes_supported": ["openid", "groups"],
    }


def test_a_token_for_mcp_opens_nothing_else_and_one_for_elsewhere_nothing(signed, issuer):
    gateway = signed(server={"public_url": PUBLIC})
    own, api, other = (issuer.token("ann", aud=aud) for aud in (f"{PUBLIC}/mcp", AUDIENCE, "trino"))

    assert [status(gateway, token) for token in (own, api, other)] == [200, 200, 401]
    # By now it has been verified once, and is remembered.
    assert gateway.client(own).error(VIEWER)["code"] == "UNAUTHENTICATED"


def test_the_audience_is_the_operators_choice_and_never_the_host_header(signed, issuer):
    gateway, strict = signed(), signed(mcp={"audiences": ["assistants"]})
    for_another = issuer.token("ann", aud="http://other.example/mcp")
    api = issuer.token("ann")

    assert status(gateway, for_another, Host="other.example") == 401
    assert gateway.http.get(METADATA).json()["resource"] == "http://testserver/mcp"
    assert strict.client(api).ask(VIEWER) == {"username": "ann"}
    assert (status(strict, api), status(strict, issuer.token("ann", aud="assistants"))) == (
        401,
        200,
    )


def test_a_personal_key_reads_as_its_owner_until_it_is_revoked(signed, issuer):
    gateway = signed()
    owner, soon = gateway.client(issuer.token("analyst")), datetime.now(UTC) + timedelta(days=1)
    create = "mutation($i: CreateKeyInput!) { createKey(input: $i) { secret } }"
    key = owner.ask(create, i={"name": "assistant", "expiresAt": soon.isoformat()})["secret"]

    found = Assistant(gateway.client(key)).call("search", text="orders")["results"]
    owner.ask('mutation { revokeKey(input: {name: "assistant"}) { __typename } }')

    assert (names_in(found), status(gateway, key)) == (["lake.curated.orders"], 401)


def test_any_host_is_served_and_only_known_pages(launch):
    server = {
        "public_url": "https://Data.example.com:443/x",
        "cors_origins": ["https://app.example"],
    }
    assistant = Assistant(launch(server=server).member)

    def answers(host, origin=None):
        headers = {"Host": host} | ({"Origin": origin} if origin else {})
        return assistant.post(headers=headers).status_code

    assert answers("lakegraph.svc:8000") == 200
    assert answers("lakegraph.svc:8000", "https://data.example.com") == 200
    assert answers("lakegraph.svc:8000", "https://app.example") == 200
    assert answers("localhost:8000", "http://localhost:8000") == 200
    assert answers("localhost:8000", "http://localhost:9000") == 403
    assert answers("rebound.example:8000", "http://rebound.example:8000") == 403
    assert answers("data.example.com", "null") == 403


def test_the_limits_of_the_api_hold_and_it_can_be_turned_off(launch):
    gateway = launch(limits={"requests_per_minute": 2, "body_bytes": 2_000})
    assistant = Assistant(gateway.member)

    assert assistant.post(cursor="x" * 2_000).status_code == 413
    assert [assistant.post().status_code for _ in range(2)] == [200, 429]
    assert gateway.http.post("/mcp").headers["WWW-Authenticate"] == "Bearer"
    assert [gateway.http.get(path).status_code for path in ("/mcp", METADATA)] == [405, 404]
    assert Assistant(launch(mcp={"enabled": False}).member).post().status_code == 404
    with pytest.raises(BadConfig, match=r"need auth\.issuer"):
        launch(mcp={"audiences": ["assistants"]})


def test_a_trino_that_wants_the_users_token_is_refused_it_cold_and_warm(on_trino, trino, relay):  # noqa: F811
    on_trino.start({"url": relay.url}, mcp={"previews": True})
    assistant, user = Assistant(on_trino.user("some")), on_trino.user("some")
    relay.posted.clear()

    cold = assistant.failure("search", text="customers")
    assert relay.posted == []
    assert user.columns(CUSTOMERS) == ["id", "name"]
    asked = len(relay.posted)
    warm = [assistant.failure(tool, CUSTOMERS) for tool in ("get_entity", "preview_table")]

    for refusal in (cold, *warm):
        assert refusal["code"] == "FORBIDDEN"
        assert 'identity = "exchange" or "impersonate"' in refusal["error"]
    assert len(relay.posted) == asked
    assert user.columns(CUSTOMERS) == ["id", "name"]


def test_the_other_engines_answer_with_the_remedy_as_a_warning(launch, trino, relay, lake):  # noqa: F811
    warehouse = engine_settings(trino) | ONLY_DELTA | {"url": relay.url}
    engines = {"lake": lakehouse.settings(lake), "warehouse": warehouse}
    gateway = launch(engines=engines, auth={"issuer": trino.issuer.url, "audience": AUDIENCE})
    assistant = Assistant(gateway.client(trino.issuer.token("analyst")))

    reply = assistant.call("search", text="orders")

    assert names_in(reply["results"]) == ["lake.curated.orders"]
    assert 'identity = "exchange" or "impersonate"' in reply["warnings"][0]
    assert [each for each in relay.posted if each["X-Trino-User"] == "analyst"] == []


@pytest.mark.parametrize("identity", ["exchange", "impersonate"])
def test_trino_answers_as_the_user_and_never_sees_their_token(on_trino, trino, relay, identity):  # noqa: F811
    engine = exchanging(trino) if identity == "exchange" else {"identity": identity}
    on_trino.start(engine | {"url": relay.url}, mcp={"previews": True})
    user = on_trino.user("some")

    assert names_in(Assistant(user).call("get_entity", CUSTOMERS)["columns"]) == ["id", "name"]
    assert Assistant(user).call("preview_table", CUSTOMERS)["rows"]

    (sent,) = {each["Authorization"] for each in relay.posted if each["X-Trino-User"] == "some"}
    assert sent != user.headers["Authorization"]
    assert (b'"aud":"trino"' in urlsafe_b64decode(sent.split(".")[1] + "==")) == (
        identity == "exchange"
    )
