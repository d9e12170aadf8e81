"""What is read ahead of requests or kept after them, and how few statements are then left."""

import time
from functools import cache

import pytest
from sqlalchemy import text

from lakegraph.connectors.lake import folders
from lakegraph.lineage import graphs
from lakegraph.lineage.walker import WalkStart
from lakegraph.store import preloading
from lakegraph.store.preloading import Preloader
from tests.harness import lakehouse
from tests.harness.columns import fed, mappings
from tests.harness.discovery import search
from tests.harness.events import arrows, event, outside
from tests.harness.stores import only_on

ORDERS = "lake.curated.orders"
LOAD = event("load", ["raw.orders"], ["curated.orders"])


@pytest.fixture
def walks(monkeypatch):
    """Has every walk kept, however small. It lists the walks that are run."""
    roots, walk = [], WalkStart.walk
    monkeypatch.setattr(graphs, "NODES_ON_THE_LOOP", 0)
    monkeypatch.setattr(
        WalkStart, "walk", lambda it, *a, **k: roots.append(it.root) or walk(it, *a, **k)
    )
    return roots


@pytest.fixture
def preload(monkeypatch):
    monkeypatch.setattr(preloading, "PAUSE_FACTOR", 0)
    preloader_of = cache(Preloader)
    return lambda gateway: gateway.call(preloader_of(gateway.installation.store)._fill_if_due)


def reads_among(statements):
    return [each for each in statements if "revisions" not in each]


def test_a_kept_walk_is_checked_for_each_caller(gateway, walks):
    gateway.admin.sync()
    gateway.admin.post(LOAD)

    for _ in range(2):
        assert arrows(gateway.member, ORDERS) == ["load > curated.orders", "raw.orders > load"]
        assert arrows(gateway.analyst, ORDERS) == ["? > load", "load > curated.orders"]

    assert len(walks) == 1


def test_a_walk_is_kept_until_a_write_touches_it(start, walks):
    gateway, writer = start(), start()
    writer.admin.sync()
    writer.admin.post(LOAD)
    arrows(gateway.member, ORDERS)

    writer.admin.post(event("other", [outside("a")], [outside("b")]))
    arrows(gateway.member, ORDERS)
    assert len(walks) == 1

    writer.admin.post(event("fill", [outside("b")], ["raw.orders"]))
    assert "a > other" in arrows(gateway.member, ORDERS)


def test_a_first_graph_and_search_read_nothing_that_was_preloaded(gateway, preload):
    names = [outside(f"sales_{word}") for word in ("daily", "weekly", "yearly", "other")]
    gateway.admin.post(
        *(event(f"j{n}", [names[n]], [fed(names[n + 1], (names[n], "id", "id"))]) for n in (0, 1)),
        event("apart", [], [names[3]]),
    )
    gateway.call(gateway.installation.services.search.indexer.catch_up)
    urns = gateway.member.listed("DATASET", field="urn")
    daily, other = (next({"urn": u} for u in urns if word in u) for word in ("daily", "other"))

    with gateway.recording_statements(cold=True) as statements:
        preload(gateway)
        mappings(gateway.member, other)
        search(gateway.member, "other")
        statements.clear()
        assert len(mappings(gateway.member, daily)) == 2
        assert search(gateway.member, "weekly sales")["totalCount"] == 1

    assert reads_among(statements) == []


def test_what_would_not_fit_is_not_preloaded(start, preload):
    gateway = start(cache={"record_bytes": 200_000})
    wide = {"fields": [{"name": f"c{at}"} for at in range(100)]}
    gateway.admin.post(*(event(f"j{n}", [], [outside(f"t{n}", schema=wide)]) for n in range(6)))

    with gateway.recording_statements(cold=True) as statements:
        preload(gateway)
        statements.clear()
        preload(gateway)

    assert statements == []
    assert len(gateway.member.columns({"name": "t5"})) == 100


@only_on("sqlite")
def test_a_full_cache_gives_up_what_has_gone_unused_before_what_is_largest(
    start, lake, monkeypatch
):
    for number in range(10):
        lakehouse.create_table(lake, f"wide/t{number}", **{f"c{at}": "long" for at in range(50)})
    gateway = start(cache={"record_bytes": 500_000})
    gateway.admin.sync()
    wide = {"fields": [{"name": f"c{at}"} for at in range(100)]}
    gateway.admin.post(*(event(f"j{n}", [], [outside(f"e{n}", schema=wide)]) for n in range(9)))

    def open_tables():
        return [gateway.member.columns(f"lake.wide.t{number}") for number in range(10)]

    with gateway.recording_statements(cold=True) as statements:
        for number in range(9):
            gateway.member.columns({"name": f"e{number}"})
        monotonic = time.monotonic
        monkeypatch.setattr(time, "monotonic", lambda: monotonic() + 20)
        open_tables()
        statements.clear()
        open_tables()

    assert reads_among(statements) == []


@only_on("postgresql")
def test_a_warm_page_sends_one_statement_and_an_event_fewer_than_twenty(gateway):
    page = "description columns { nodes { name tags { name } } } upstreamCount owners { name }"
    gateway.admin.sync()
    gateway.admin.post(LOAD)

    with gateway.recording_statements() as statements:
        gateway.admin.post(event("load", ["raw.orders"], ["curated.orders"], hour=1))
        assert 0 < len(statements) < 20
        for _ in range(2):
            gateway.member.table(ORDERS, page)
        statements.clear()
        gateway.member.table(ORDERS, page)

    assert len(statements) == 1


@only_on("sqlite")
def test_a_lakes_folder_is_read_again_only_once_it_has_changed(gateway, lake, monkeypatch):
    read, list_folders = [], folders._folders
    monkeypatch.setattr(folders, "SETTLE_SECONDS", -1)
    monkeypatch.setattr(folders, "_folders", lambda it: read.append(it.name) or list_folders(it))
    gateway.admin.sync()
    gateway.user("first").tables("lake.marts")
    read.clear()

    assert gateway.user("second").tables("lake.marts") == ["revenue"]
    assert read == []

    lakehouse.create_table(lake, "marts/costs")
    assert gateway.user("third").tables("lake.marts") == ["costs", "revenue"]


@only_on("postgresql")
@pytest.mark.parametrize("may_prepare", [True, False])
def test_statements_are_prepared_unless_that_is_turned_off(start, new_store, may_prepare):
    gateway = start(store={"url": new_store(), "prepared_statements": may_prepare})
    for hour in range(3):
        gateway.admin.post(event("load", hour=hour))
    count = text("SELECT count(*) FROM pg_prepared_statements")

    with gateway.recording_statements():
        prepared = gateway.call(gateway.installation.store.write, lambda tx: tx.db.scalar(count))

    assert bool(prepared) == may_prepare
