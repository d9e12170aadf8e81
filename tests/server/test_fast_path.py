"""What is kept between requests, and what is saved on the wire."""

import asyncio
import gc
import json
import socket
import sqlite3
import threading
import time
import tracemalloc
from contextlib import closing, contextmanager

import httpx
import pytest
import uvicorn

from gateway.app import create_app
from gateway.auth.tokens import LocalKey
from gateway.config import config_from
from lakegraph.connectors.lake.connector import LakeEngine
from lakegraph.lineage.walker import WalkStart
from lakegraph.lineage.walking.graph import Graph
from lakegraph.sources.openlineage.events import read_event
from tests.harness import lakehouse
from tests.harness.columns import check, verdicts
from tests.harness.events import RESOLVE, arrows, event, lineage, outside
from tests.harness.gateway import Client
from tests.services.process import eventually

ORDERS = "lake.curated.orders"
PAGE = """description tags { name } owners { name } schema { tables { nodes { name } } }
    columns { nodes { name dataType description tags { name } } }
    lineage { nodes { key entity { name description } } edges { key lastSeenAt } }
    impact { totalCount }"""


def test_a_page_stays_warm_through_events_about_other_tables(gateway):
    admin = gateway.admin
    admin.sync()
    admin.post(event("load", ["raw.orders"], ["curated.orders"]))
    first, calls = admin.table(ORDERS, PAGE), gateway.record_engine_calls()
    elsewhere = outside("b", documentation={"description": "Far away"})
    admin.post(event("other", [outside("a")], [elsewhere]))

    with gateway.recording_statements() as statements:
        assert admin.table(ORDERS, PAGE) == first

    assert calls == [each for each in statements if "FROM revisions" not in each] == []


def test_a_graph_stays_warm_through_the_first_edit_of_another_table(gateway):
    admin, graph = gateway.admin, "lineage { nodes { entity { name } } }"
    admin.sync()
    admin.post(event("load", ["raw.orders"], ["curated.orders"]))
    admin.post(event("sum", ["curated.customers"], ["marts.revenue"]))
    expected = admin.table(ORDERS, graph)

    admin.mutate("addTags", "lake.marts.revenue", tags=["new"])

    with gateway.recording_statements() as statements:
        assert admin.table(ORDERS, graph) == expected
    assert not any("FROM edges" in each for each in statements)


def test_each_kind_of_write_shows_in_the_next_read_of_another_process(start, lake):
    writer, reader = start().admin, start().admin

    def create(name, **columns):
        lakehouse.create_table(lake, name, **columns)
        writer.sync()

    writes = [
        lambda: writer.mutate("setDescription", ORDERS, description="New"),
        lambda: writer.mutate("addTags", f"{ORDERS}.id", tags=["key"]),
        lambda: writer.mutate("addOwners", ORDERS, owners=[{"kind": "USER", "name": "mel"}]),
        lambda: writer.post(event("load", ["raw.orders"], ["curated.orders"])),
        lambda: writer.post(event("load", ["raw.orders"], ["curated.orders"], hour=1)),
        lambda: writer.post(event("load", [outside("a")], ["curated.orders"], hour=2)),
        lambda: writer.post(event("sum", ["curated.orders"], ["marts.later"])),
        lambda: create("marts/later"),
        lambda: writer.mutate("setDescription", "lake.marts.later", description="A neighbour"),
        lambda: create("curated/returns"),
        lambda: create("curated/orders", id="long", added="string"),
    ]
    before = reader.table(ORDERS, PAGE)
    for number, write in enumerate(writes):
        write()
        after = reader.table(ORDERS, PAGE)
        assert before != after == start().admin.table(ORDERS, PAGE), number
        before = after


def test_a_description_that_is_said_again_overtakes_another_sources(gateway):
    def said(description, hour):
        return event("j", [], [outside("a", documentation={"description": description})], hour)

    admin, ingest = gateway.admin, gateway.installation.services.lineage.ingest
    admin.post(said("First", 0))
    gateway.call(ingest.load, "default", "other", [read_event(said("Second", 1))])
    subject = {"urn": admin.ask(RESOLVE, ns="postgres://db:5432", name="a")["urn"]}
    assert admin.get(subject, "description") == {"description": "Second"}

    admin.post(said("First", 2))

    assert admin.get(subject, "description") == {"description": "First"}


def test_a_write_in_the_middle_of_a_walk_loses_nothing(start, monkeypatch):
    reader, writer = start().admin, start().admin
    writer.sync()
    writer.post(event("load", ["raw.orders"], ["curated.orders"]))
    # A parent makes the job another entity.
    pending = [event("load", ["raw.orders"], ["curated.orders"], hour=1, parent="dag")]
    around = Graph.adjacency

    def interrupted(*arguments):
        found = around(*arguments)
        if pending:
            writer.post(pending.pop())
        return found

    monkeypatch.setattr(Graph, "adjacency", interrupted)

    assert verdicts(check(reader, "lake.raw.orders", "DROP")) == (["curated.orders", "load"], [])
    assert not pending


def test_a_restored_store_is_noticed(launch, lake):
    gateway = launch(engines={"lake": lakehouse.settings(lake)})
    admin, file = gateway.admin, gateway.installation.store.database.url.database
    admin.mutate("setDescription", ORDERS, description="Kept")

    with closing(sqlite3.connect(file)) as live, closing(sqlite3.connect(":memory:")) as backup:
        live.backup(backup)
        admin.mutate("setDescription", ORDERS, "entity { description }", description="Lost")
        backup.backup(live)

    assert admin.get(ORDERS, "description") == {"description": "Kept"}


def test_made_up_names_are_not_kept_beyond_the_bound(launch, lake):
    member = launch(
        engines={"lake": lakehouse.settings(lake)}, cache={"record_bytes": 10**6}
    ).member
    query = 'query($name: String!) { table(catalog: "lake", schema: "raw", name: $name) { id } }'
    member.ask(query, name="orders")

    tracemalloc.start()
    try:
        assert not any(member.ask(query, name=f"{n}{'x' * 500_000}") for n in range(20))
        gc.collect()
        assert tracemalloc.get_traced_memory()[0] < 4e6
    finally:
        tracemalloc.stop()


def test_a_full_cache_keeps_what_it_loaded_last(launch, lake):
    for number in range(40):
        lakehouse.create_table(lake, f"wide/t{number}", **{f"c{at}": "long" for at in range(50)})
    engines = {"lake": lakehouse.settings(lake)}
    gateway = launch(engines=engines, cache={"record_bytes": 500_000})
    gateway.admin.sync()

    for number in range(1, 40):
        gateway.admin.columns(f"lake.wide.t{number - 1}")
        gateway.admin.columns(f"lake.wide.t{number}")
        with gateway.recording_statements() as statements:
            gateway.admin.columns(f"lake.wide.t{number - 1}")
        assert not any("FROM columns" in each for each in statements)
    with gateway.recording_statements() as statements:
        gateway.admin.columns("lake.wide.t0")
    assert any("FROM columns" in each for each in statements)


def test_answers_are_the_same_when_next_to_nothing_can_be_kept(start):
    roomy, cramped = start(), start(cache={"record_bytes": 2000})
    roomy.admin.post(event("load", ["raw.orders"], ["curated.orders"]))
    expected = roomy.admin.table(ORDERS, PAGE)

    for _ in range(2):
        with cramped.recording_statements() as statements:
            assert cramped.admin.table(ORDERS, PAGE) == expected
        assert any("FROM columns" in each for each in statements)


def test_records_that_one_caller_warmed_show_nothing_more_to_another(gateway):
    gateway.admin.post(event("load", ["raw.orders"], ["curated.customers"]))
    subject = "lake.curated.customers"
    assert "ssn" in gateway.admin.columns(subject)
    assert "raw.orders > load" in arrows(gateway.admin, subject)

    assert "ssn" not in gateway.analyst.columns(subject)
    assert "raw" not in json.dumps(lineage(gateway.analyst, subject))


def test_a_token_that_was_accepted_still_expires(gateway, monkeypatch):
    member = gateway.member
    member.ask("{ viewer { username } }")
    later = time.time() + 400 * 24 * 3600

    monkeypatch.setattr(time, "time", lambda: later)

    assert member.error("{ viewer { username } }")["message"] == "The token has expired."


@pytest.mark.parametrize(
    ("accepted", "setting", "encoding"),
    [
        ("br, GZIP;q=0.5", True, "gzip"),
        ("gzip;q=0", True, None),
        ("identity", True, None),
        ("gzip", False, None),
    ],
)
def test_a_large_reply_is_compressed_for_whoever_accepts_that(launch, accepted, setting, encoding):
    member = launch(server={"compress": setting}).member
    headers = member.headers | {"Accept-Encoding": accepted}

    large, small = (
        member.http.post("/graphql", json={"query": query}, headers=headers)
        for query in ("{ __schema { types { name } } }", "{ __typename }")
    )

    assert [each.headers.get("Content-Encoding") for each in (large, small)] == [encoding, None]
    assert {"name": "Table"} in large.json()["data"]["__schema"]["types"]


@pytest.fixture
def listening(lake, tmp_path):
    """A gateway on a real socket, and in this process."""
    config = config_from({"engines": {"lake": lakehouse.settings(lake)}}, tmp_path)
    server = uvicorn.Server(uvicorn.Config(create_app(config), log_config=None))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        eventually(lambda: server.started)
        yield listener.getsockname(), LocalKey(config.auth.key_file).sign("mel", (), ["staff"])
        server.should_exit = True
        thread.join()


@contextmanager
def asking(address, token, query):
    """Leaves without waiting for the reply."""
    body = json.dumps({"query": query})
    with socket.create_connection(address) as connection:
        connection.sendall(
            f"POST /graphql HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {token}\r\n"
            f"Content-Type: application/json\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode()
        )
        yield


def test_walks_that_a_caller_abandons_still_count_as_theirs(listening, monkeypatch):
    begun, released = [], threading.Event()
    monkeypatch.setattr(
        WalkStart, "walk", lambda *_, **__: begun.append(1) or (released.wait(10) and None)
    )
    query = '{ table(catalog: "lake", schema: "raw", name: "orders") { impact { totalCount } } }'

    for running in (1, 2, 2, 2):
        with asking(*listening, query):
            eventually(lambda at_least=running: len(begun) >= at_least)
            time.sleep(0.2)
    at_once = len(begun)
    released.set()

    assert at_once == 2


def test_a_query_stops_when_its_client_leaves(listening, monkeypatch):
    (address, token), asked = listening, []
    waiting, released = threading.Event(), threading.Event()
    list_schemas, list_tables = LakeEngine.list_schemas, LakeEngine.list_tables

    async def slow(*arguments):
        waiting.set()
        await asyncio.to_thread(released.wait, 10)
        return await list_schemas(*arguments)

    monkeypatch.setattr(LakeEngine, "list_schemas", slow)
    monkeypatch.setattr(LakeEngine, "list_tables", lambda *a: asked.append(a) or list_tables(*a))
    query = "{ catalogs { nodes { schemas { nodes { tables { totalCount } } } } } }"

    with asking(address, token, query):
        assert waiting.wait(10)
    time.sleep(0.5)
    released.set()

    with httpx.Client(base_url="http://{}:{}".format(*address)) as http:
        client = Client(http, token)
        client.ask("{ catalogs { nodes { schemas { totalCount } } } }")
        assert asked == []
        client.ask(query)
        assert asked
