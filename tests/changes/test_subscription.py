import json
import shutil
from contextlib import suppress

import pytest
from starlette.websockets import WebSocketDisconnect
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

from gateway.auth.tokens import LocalKey
from tests.harness import lakehouse
from tests.harness.command import running, write_config
from tests.harness.discovery import FOLLOW, changes, connected, received, subscribe
from tests.harness.gateway import Client

RAW, TABLE = "lake.raw.orders", "lake.curated.orders"


def tag(client, subject, name):
    client.mutate("addTags", subject, tags=[name])
    return changes(client)[-1]["cursor"]


def error_code(socket):
    message = socket.receive_json()
    assert message["type"] == "error"
    return message["payload"][0]["extensions"]["code"]


def test_a_subscriber_gets_what_they_see_from_any_process_and_resumes_without_a_gap(start):
    admin, analyst = start().admin, start(limits={"table_reads": 1}).analyst
    cursor = tag(admin, TABLE, "a")
    tag(admin, TABLE, "b")

    with connected(analyst) as socket:
        subscribe(socket, after=cursor)
        assert received(socket, 1)[0]["after"] == ["a", "b"]
        tag(admin, RAW, "hidden")
        tag(admin, "lake.curated.customers.ssn", "hidden")
        tag(admin, TABLE, "c")
        (last,) = received(socket, 1)
        assert last["after"] == ["a", "b", "c"]
    cursor = tag(admin, TABLE, "d")

    with connected(analyst) as socket:
        subscribe(socket, after=last["cursor"])
        assert received(socket, 1) == changes(analyst)[-1:]
        query = """subscription($a: String) { changes(after: $a) { entity {
            tags { name } ... on Table { history { nodes { version } } } } } }"""
        socket.send_json({"type": "complete", "id": "1"})
        subscribe(socket, query, "2", a=cursor)
        for count, name in enumerate("ef", 5):
            tag(admin, TABLE, name)
            assert len(received(socket, 1)[0]["entity"]["tags"]) == count


def test_an_outage_ends_a_subscription_with_an_error_and_skips_nothing(start, lake):
    gateway = start(policy={"visibility_ttl_seconds": 0})
    cursor = tag(gateway.admin, TABLE, "a")
    tag(gateway.admin, TABLE, "b")

    with connected(gateway.member) as socket:
        shutil.move(lake, away := lake.with_name("away"))
        subscribe(socket, after=cursor)
        assert error_code(socket) == "DEPENDENCY_UNAVAILABLE"
        shutil.move(away, lake)
        subscribe(socket, after=cursor)
        assert received(socket, 1)[0]["after"] == ["a", "b"]


def test_what_a_socket_cannot_serve_is_refused_with_its_cause(launch):
    gateway = launch(limits={"subscriptions": 1})
    assert "WebSocket" in gateway.member.error(FOLLOW)["message"]

    with connected(gateway.member) as socket:
        for query in ("subscription {", "{ nope }", "mutation { clearRecentlyViewed }", "", 7):
            subscribe(socket, query)
            assert error_code(socket) == "BAD_INPUT"
        for cursor in ("nonsense", 7, "\0"):
            subscribe(socket, after=cursor)
            assert error_code(socket) == "BAD_INPUT"
        subscribe(socket, "{ viewer { username } }")
        assert socket.receive_json()["payload"]["data"] == {"viewer": {"username": "mel"}}
        assert socket.receive_json()["type"] == "complete"
        subscribe(socket)
        subscribe(socket, id_="2")
        assert error_code(socket) == "LIMIT_EXCEEDED"

    init = {"type": "connection_init", "payload": gateway.member.headers}
    for code, messages in (
        (4403, [{"type": "connection_init", "payload": None}]),
        (4403, [{"type": "connection_init", "payload": {"authorization": "Bearer x"}}]),
        (4401, [{"type": "subscribe", "id": "1", "payload": {"query": FOLLOW}}]),
        (4400, [[]]),
        (4400, [{"type": "é" * 200}]),
        (4400, [init, {"type": "subscribe", "id": [], "payload": 1}]),
    ):
        with gateway.http.websocket_connect("/graphql", ["graphql-transport-ws"]) as socket:
            for message in messages:
                socket.send_json(message)
            with pytest.raises(WebSocketDisconnect) as closed:
                [socket.receive_json() for _ in messages]
        assert closed.value.code == code


def test_a_real_socket_follows_from_now_on_until_its_token_expires(tmp_path, lake):
    write_config(tmp_path, engines={"lake": lakehouse.settings(lake)})
    with running(tmp_path, "serve") as server:
        key = LocalKey(tmp_path / "lakegraph.key")
        steward = Client(server.http, key.sign("sam", ["steward"], ["staff"]))
        tag(steward, TABLE, "earlier")
        headers = {"Authorization": f"Bearer {key.sign('mel', groups=['staff'], hours=6 / 3600)}"}
        url, protocols = server.url.replace("http", "ws") + "/graphql", ["graphql-transport-ws"]
        with connect(url, subprotocols=protocols, additional_headers=headers, proxy=None) as socket:
            socket.send('{"type": "connection_init"}')
            socket.recv(10)
            socket.send(json.dumps({"type": "subscribe", "id": "1", "payload": {"query": FOLLOW}}))
            seen = []
            with pytest.raises(ConnectionClosed) as closed:
                for number in range(99):
                    tag(steward, TABLE, str(number))
                    with suppress(TimeoutError):
                        seen.append(json.loads(socket.recv(0.5))["payload"]["data"]["changes"])

        assert (closed.value.rcvd.code, closed.value.rcvd.reason) == (
            4403,
            "The token has expired.",
        )
        assert seen
        assert all(change["before"] for change in seen)
        assert "Traceback" not in server.process.output()
