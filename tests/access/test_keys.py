"""API keys: who they stand for, and when they stop."""

from datetime import UTC, datetime, timedelta

import pytest
from sqlalchemy import select
from starlette.websockets import WebSocketDisconnect

from lakegraph.store.tables import api_keys
from tests.durability.conftest import command  # noqa: F401
from tests.harness.events import arrows, event, outside
from tests.harness.gateway import only_error
from tests.harness.stores import only_on
from tests.services.issuer import AUDIENCE

CREATE = "mutation($i: CreateKeyInput!) { createKey(input: $i) { secret key { name owner } } }"
REVOKE = "mutation($i: RevokeKeyInput!) { revokeKey(input: $i) { key { owner } } }"
KEYS = "{ keys { name owner user roles lastUsedAt } }"
VIEWER = "{ viewer { username roles groups } }"
CUSTOMERS = "lake.curated.customers"


def in_days(days):
    return (datetime.now(UTC) + timedelta(days=days)).isoformat()


def personal(gateway, client, name="mine", **given):
    made = client.ask(CREATE, i={"name": name, "expiresAt": in_days(1)} | given)
    return gateway.client(made["secret"])


def refusal(client):
    reply = client.http.post("/graphql", json={"query": VIEWER}, headers=client.headers)
    return reply.status_code, only_error(reply.json())["message"]


def test_a_key_from_the_command_line_posts_beside_an_issuer_until_it_is_revoked(
    start,
    issuer,
    command,  # noqa: F811
):
    replicas = [start(auth={"issuer": issuer.url, "audience": AUDIENCE}) for _ in range(2)]
    status, printed = command(replicas[0], "key", "create", "ci", "--role", "ingester")
    (key,) = printed.split()
    assert status == 0
    assert command(replicas[0], "key", "list")[1].split()[-2:] == ["never", "never"]

    for number, replica in enumerate(replicas):
        replica.client(key).post(event(f"job{number}"))
    assert command(replicas[0], "key", "list")[1].endswith(" UTC\n")
    command(replicas[0], "key", "revoke", "ci")

    for replica in replicas:
        assert refusal(replica.client(key)) == (
            401,
            "The key is not known. It may have been revoked.",
        )
    admin = replicas[0].client(issuer.token("ada", ["platform_admin"]))
    made, revoked = admin.ask("{ auditLog { nodes { action before after } } }")["nodes"]
    assert (made["action"], made["after"]["roles"]) == ("KEY_CHANGED", ["ingester"])
    assert revoked["before"] == made["after"]
    assert key not in str(made)


def test_only_a_hash_of_a_key_is_stored(gateway):
    secret = gateway.admin.ask(CREATE, i={"name": "k", "expiresAt": in_days(1)})["secret"]

    rows = gateway.call(
        gateway.installation.store.read, lambda db: db.execute(select(api_keys)).all()
    )

    assert len(rows) == 1
    assert secret[4:20] not in str(rows)


def test_a_personal_key_reads_as_its_creator(gateway):
    key = personal(gateway, gateway.analyst)

    assert key.ask(VIEWER) == gateway.analyst.ask(VIEWER)
    assert key.columns(CUSTOMERS) == ["id", "Email", "address"]
    assert key.get("lake.raw") is None
    assert personal(gateway, gateway.member).columns(CUSTOMERS)[1] == "ssn"


@pytest.mark.parametrize(
    ("given", "code", "cause"),
    [
        ({"roles": ["steward"]}, "FORBIDDEN", "You do not have the role steward"),
        ({"expiresAt": None}, "BAD_INPUT", "must expire within 90 days"),
        ({"expiresAt": in_days(91)}, "BAD_INPUT", "must expire within 90 days"),
        ({"expiresAt": in_days(-1)}, "BAD_INPUT", "expired already"),
        ({"personal": False, "roles": ["ingester"]}, "FORBIDDEN", "platform_admin"),
        ({"name": "a b"}, "BAD_INPUT", "letters, digits"),
        ({"name": "mine"}, "CONFLICT", "Revoke it first"),
    ],
)
@only_on("sqlite")
def test_a_key_that_would_give_more_or_is_malformed_is_refused(gateway, given, code, cause):
    personal(gateway, gateway.member)

    error = gateway.member.error(CREATE, i={"name": "k", "expiresAt": in_days(1)} | given)

    assert error["code"] == code
    assert cause in error["message"]


def test_a_key_makes_no_key_and_has_only_the_roles_that_it_was_given(gateway):
    key = personal(gateway, gateway.admin)
    strong = personal(gateway, gateway.admin, "strong", roles=["platform_admin"])

    assert key.error("{ syncs { name } }")["code"] == "FORBIDDEN"
    assert strong.ask("{ syncs { name } }") == [{"name": "lake"}]
    assert strong.error(CREATE, i={"name": "k", "expiresAt": in_days(1)})["code"] == "FORBIDDEN"


def test_a_machines_key_is_refused_reading_with_the_remedy(start):
    grants = [{"users": ["mel"], "roles": ["ingester"], "tables": ["*"]}]
    gateway = start({"grants": grants}, policy={"restricted_platforms": {"postgres": ["ingester"]}})
    given = {"name": "ci", "personal": False, "roles": ["ingester"]}
    key = gateway.client(gateway.admin.ask(CREATE, i=given)["secret"])

    key.post(event("load", [outside("secret")], ["raw.orders"]))

    assert "--user USER" in key.error("{ catalogs { nodes { name } } }")["message"]
    # A short name could be a catalog's, so it is refused alike whether or not a dataset has it.
    for name in ("secret", "nothing"):
        assert only_error(key.entity_reply({"name": name}, "urn"))["code"] == "FORBIDDEN"
    assert arrows(gateway.member, "lake.raw.orders") == ["? > load", "load > raw.orders"]
    assert gateway.admin.error(CREATE, i=given | {"roles": ["steward"]})["code"] == "BAD_INPUT"


def test_the_operators_key_can_read_as_any_user_and_expire(gateway, command):  # noqa: F811
    def made(*flags):
        printed = command(gateway, "key", "create", *flags, "--user", "analyst")[1]
        return gateway.client(printed.strip())

    assert made("reader").columns(CUSTOMERS) == ["id", "Email", "address"]

    brief = made("brief", "--days", 1)
    ended = {"expires_at": datetime.now(UTC)}
    write = gateway.installation.store.write
    gateway.call(write, lambda tx: tx.update_where(api_keys, api_keys.c.name == "brief", ended))
    assert refusal(brief) == (401, "The key has expired.")


def test_people_manage_their_own_keys_and_an_admin_everyones(gateway):
    mine, theirs = personal(gateway, gateway.member), personal(gateway, gateway.analyst)
    mine.ask(VIEWER)
    elsewhere = gateway.user("ada", "platform_admin", workspace="other")

    (listed,) = gateway.member.ask(KEYS)
    assert listed["lastUsedAt"]
    assert [key["owner"] for key in gateway.admin.ask(KEYS)] == ["analyst", "mel"]
    assert elsewhere.ask(KEYS) == []
    for client in (gateway.member, elsewhere):
        assert client.error(REVOKE, i={"name": "mine", "owner": "analyst"})["code"] == "NOT_FOUND"
    assert "Name its owner" in gateway.admin.error(REVOKE, i={"name": "mine"})["message"]

    gateway.admin.ask(REVOKE, i={"name": "mine", "owner": "analyst"})
    assert refusal(theirs)[0] == 401
    assert gateway.member.ask(REVOKE, i={"name": "mine"}) == {"key": {"owner": "mel"}}


@only_on("sqlite")
def test_a_personal_key_stops_when_its_owners_issuer_is_replaced(start, issuer):
    gateway = start()
    secret = gateway.member.ask(CREATE, i={"name": "k", "expiresAt": in_days(1)})["secret"]

    moved = start(auth={"issuer": issuer.url, "audience": AUDIENCE})

    assert refusal(moved.client(secret))[0] == 401


@only_on("sqlite")
def test_a_subscription_is_sent_nothing_once_its_key_is_revoked(gateway):
    key, follow = personal(gateway, gateway.member), "subscription { changes { action } }"
    with gateway.http.websocket_connect("/graphql", ["graphql-transport-ws"]) as socket:
        socket.send_json({"type": "connection_init", "payload": key.headers})
        socket.receive_json()
        socket.send_json({"type": "subscribe", "id": "1", "payload": {"query": follow}})

        gateway.member.ask(REVOKE, i={"name": "mine"})
        gateway.admin.mutate("addTags", CUSTOMERS, tags=["t"])

        with pytest.raises(WebSocketDisconnect) as closed:
            socket.receive_json()
    assert closed.value.code == 4403
