"""Several gateways on one real PostgreSQL and one real Valkey."""

import asyncio
import json
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

import httpx
import pytest
from websockets.sync.client import connect

from gateway.auth.tokens import LocalKey
from tests.harness import lakehouse
from tests.harness.command import running, write_config
from tests.harness.events import event, jobs
from tests.harness.gateway import Client
from tests.harness.lakehouse import create_table
from tests.services.cable import Cable
from tests.services.process import eventually

pytestmark = pytest.mark.services

ON_POSTGRESQL = pytest.mark.parametrize("new_store", ["postgresql"], indirect=True)
TREE = """{ catalog(name: "lake") { schemas { nodes { name
    tables { nodes { name columns { nodes { name } } } } } } } }"""
VIEWER = {"query": "{ viewer { username } }"}


@pytest.fixture
def replica(start, valkey):
    valkey.client.flushall()

    def replica(engine=None, **sections):
        return start(engine, **{"cache": {"url": valkey.url}} | sections)

    replica().admin.sync()
    return replica


def statuses(gateway, client, times):
    return [
        gateway.http.post("/graphql", json=VIEWER, headers=client.headers).status_code
        for _ in range(times)
    ]


@ON_POSTGRESQL
def test_what_one_replica_was_listed_spares_the_other_and_only_for_that_caller(replica, valkey):
    first, second = replica(), replica()
    seen = first.analyst.ask(TREE)
    calls = second.record_engine_calls()

    assert (second.analyst.ask(TREE), calls) == (seen, [])
    assert second.member.ask(TREE) != seen and calls
    stored = [part for key in valkey.client.scan_iter() for part in (key, valkey.client.get(key))]
    assert not any(word in part for part in stored for word in (b"analyst", b"curated"))


@ON_POSTGRESQL
def test_a_busy_replica_does_not_take_the_cache_for_silent(replica, valkey, caplog):
    gateway = replica(cache={"url": valkey.url, "timeout_seconds": 0.1})
    valkey.client.flushall()

    async def hog_the_loop():
        while True:
            time.sleep(0.04)  # noqa: ASYNC251
            await asyncio.sleep(0)

    hogging = gateway.http.portal.start_task_soon(hog_the_loop)
    gateway.analyst.ask("{ catalogs { nodes { name } } }")
    hogging.cancel()

    assert valkey.client.dbsize() > 0
    assert "did not answer" not in caplog.text


@ON_POSTGRESQL
def test_values_that_were_moved_or_changed_in_the_cache_are_not_believed(replica, valkey):
    first, cache = replica(), valkey.client
    seen, analysts = first.analyst.ask(TREE), set(cache.keys())
    first.member.ask(TREE)
    widest = max(cache.mget(set(cache.keys()) - analysts), key=len)

    for forged in (widest, b"short"):
        cache.mset(dict.fromkeys(analysts, forged))
        assert replica().analyst.ask(TREE) == seen


@ON_POSTGRESQL
def test_an_answer_is_as_old_as_its_question_on_every_replica(replica):
    policy = {"visibility_ttl_seconds": 4}
    revoked = {"grants": [{"users": ["analyst"], "tables": ["marts.*"]}]}
    first, second = replica(policy=policy), replica(revoked, policy=policy)
    assert first.analyst.table("lake.curated.orders")
    expired_by = time.monotonic() + 4

    time.sleep(1.5)
    second.analyst.table("lake.curated.orders")
    time.sleep(max(expired_by - time.monotonic(), 0))

    assert second.analyst.table("lake.curated.orders") is None


@ON_POSTGRESQL
def test_a_sync_on_one_replica_voids_what_the_cache_holds(replica, lake):
    first, second = replica(), replica()
    before = first.member.tables("lake.raw")
    create_table(lake, "raw/zebras")
    first.admin.sync()

    assert second.member.tables("lake.raw") == [*before, "zebras"]


@ON_POSTGRESQL
def test_a_callers_rate_is_counted_over_all_replicas_and_by_each_without_the_cache(replica, valkey):
    with Cable(valkey.port) as cable:
        sections = {
            "limits": {"requests_per_minute": 3},
            "cache": {"url": valkey.url_at(cable.port)},
        }
        first, second = replica(**sections), replica(**sections)

        assert statuses(first, first.member, 2) == [200, 200]
        assert statuses(second, second.member, 2) == [200, 429]
        assert statuses(second, second.analyst, 1) == [200]
        refused = first.http.post("/api/v1/lineage", json=event("j"), headers=first.member.headers)
        (error,) = refused.json()["errors"]
        assert (refused.status_code, error["extensions"]["code"]) == (429, "RATE_LIMITED")
        assert 0 < error["extensions"]["retryAfter"] == int(refused.headers["Retry-After"]) <= 20
        with cable.cut():
            assert statuses(first, first.admin, 4) == [200, 200, 200, 429]


@contextmanager
def following(server, token):
    """The changes after the last so far."""
    page = Client(server.http, token).ask("{ changes { pageInfo { endCursor } } }")
    query = f'subscription {{ changes(after: "{page["pageInfo"]["endCursor"]}") {{ action }} }}'
    address = server.url.replace("http", "ws") + "/graphql"
    with connect(address, subprotocols=["graphql-transport-ws"]) as feed:
        login = {"Authorization": f"Bearer {token}"}
        feed.send(json.dumps({"type": "connection_init", "payload": login}))
        assert "connection_ack" in feed.recv(20)
        feed.send(json.dumps({"type": "subscribe", "id": "1", "payload": {"query": query}}))
        yield feed


def test_servers_start_together_follow_each_other_and_stop_without_losing_a_request(
    tmp_path, postgresql, valkey, lake
):
    config = write_config(
        tmp_path,
        store={"url": postgresql.create_database()},
        cache={"url": valkey.url},
        server={"drain_seconds": 2},
        engines={"lake": lakehouse.settings(lake) | {"sync_interval_seconds": 900}},
    )
    token = LocalKey(tmp_path / "lakegraph.key").sign("ada", ["platform_admin"], ["staff"])

    with ExitStack() as stack, ThreadPoolExecutor() as pool:

        def serve(name):
            (folder := tmp_path / name).mkdir()
            return stack.enter_context(running(folder, "serve", "--config", config))

        first, second = servers = list(pool.map(serve, "ab"))
        eventually(lambda: any("Sync of lake: SUCCEEDED" in s.process.output() for s in servers))
        editor = Client(second.http, token)
        editor.mutate("setDescription", "lake.raw.orders", description="Before the feed")
        feed = stack.enter_context(following(first, token))
        editor.mutate("addTags", "lake.raw.orders", tags=["gold"])
        assert "TAGS_CHANGED" in feed.recv(20)

        def slowly():
            body = json.dumps(event("late")).encode()
            yield body[:10]
            first.process.child.send_signal(signal.SIGTERM)
            eventually(lambda: first.http.get("/readyz").status_code == 503)
            assert Client(first.http, token).tags("lake.raw.orders") == ["gold"]
            eventually(lambda: feed.close_code == 1012)
            yield body[10:]

        headers = {"Authorization": f"Bearer {token}"}
        posted = httpx.post(f"{first.url}/api/v1/lineage", content=slowly(), headers=headers)

        assert posted.status_code == 200
        assert list(jobs(editor)) == ["late"]
        first.process.child.wait(20)
        logs = "".join(server.process.output() for server in servers)
        assert logs.count("Sync of lake: ") == 1
        assert "ERROR" not in logs and "Traceback" not in logs
