"""A load takes many short transactions, and is skipped while nothing that it depends on changes."""

import asyncio
from datetime import timedelta
from itertools import pairwise
from unittest import mock

import pytest

from gateway.cli.ingesting import source_settings
from lakegraph.lineage import ingest, last_load, source_lease
from lakegraph.lineage.writing import steps
from lakegraph.model.errors import DependencyUnavailable
from lakegraph.sql.lineage import parsing
from tests.durability.conftest import command  # noqa: F401
from tests.harness.columns import check, mappings
from tests.harness.events import arrows, event, jobs, lineage, outside
from tests.harness.stores import only_on
from tests.sources.dbt_project import catalog, manifest, node, source, write

DATABASE = "postgres://db:5432"
COPY = "CREATE TABLE db.main.copy AS SELECT * FROM db.raw.orders"
ORDERS = {"name": "db.raw.orders"}


@pytest.fixture
def loading(start, tmp_path):
    """Starts a gateway whose source `etl`, of some kind, reads the folder `etl`."""
    (tmp_path / "etl").mkdir()

    def loading(kind, **settings):
        if kind != "openlineage":
            settings = {"platform": "postgres", "namespace": DATABASE} | settings
        given = {"kind": kind, "path": "etl", "sync_interval_seconds": 0} | settings
        return start(sources={"etl": given})

    return loading


def sync(gateway):
    return gateway.admin.sync(names=["etl"])[0]["state"]


def is_loaded_by_a_sync(gateway):
    with mock.patch.object(ingest, "write_records", wraps=ingest.write_records) as writer:
        assert sync(gateway) == "SUCCEEDED"
    return writer.called


def chain(*names):
    """A manifest in which each model is made from the one before."""
    nodes = [source("orders")]
    for name in names:
        nodes.append(node(name, parents=nodes[-1:]))
    return manifest(*reversed(nodes))


def chained(*names):
    tables = ["db.raw.orders", *(f"db.main.{name}" for name in names)]
    return sorted(map(" > ".join, pairwise(tables)))


FILES = {
    "dbt": ("manifest.json", chain("a"), chain("b")),
    "sql": ("a.sql", COPY, COPY.replace("copy", "cops")),
    "openlineage": ("a.json", *(event("j", [], [outside(name)]) for name in "ab")),
}


@pytest.mark.parametrize("kind", FILES)
def test_a_source_is_loaded_only_if_its_files_have_other_content(loading, tmp_path, kind):
    gateway, (name, first, second) = loading(kind), FILES[kind]

    for content, is_loaded in ((first, True), (first, False), (second, True), (first, True)):
        write(tmp_path / "etl" / name, content)
        assert is_loaded_by_a_sync(gateway) == is_loaded


def test_a_file_that_comes_or_goes_is_noticed(loading, tmp_path):
    gateway, script = loading("sql"), tmp_path / "etl/inner/b.sql"
    write(tmp_path / "etl/a.sql", COPY)
    sync(gateway)

    write(script, COPY.replace("copy", "other"))
    sync(gateway)
    assert len(arrows(gateway.admin, ORDERS)) == 2
    script.unlink()
    sync(gateway)
    assert len(arrows(gateway.admin, ORDERS)) == 1


def test_a_catalog_that_appears_beside_a_manifest_is_noticed(loading, tmp_path):
    gateway = loading("dbt")
    write(tmp_path / "etl/manifest.json", chain("a"))
    sync(gateway)

    write(tmp_path / "etl/catalog.json", catalog((source("orders"), {"id": "int"})))
    sync(gateway)

    assert gateway.admin.columns(ORDERS) == ["id"]


def test_columns_that_another_source_has_since_reported_are_noticed(loading, tmp_path):
    gateway, schema = loading("sql"), {"fields": [{"name": "id"}]}
    write(tmp_path / "etl/a.sql", COPY)
    sync(gateway)

    gateway.admin.post(event("j", [outside("db.raw.orders", schema=schema)]))
    sync(gateway)

    assert mappings(gateway.admin, ORDERS) == ["db.raw.orders.id > db.main.copy.id"]
    assert not is_loaded_by_a_sync(gateway)


def test_events_are_parsed_again_once_an_engine_lists_their_columns(loading, tmp_path):
    gateway, sql = loading("openlineage"), "INSERT INTO marts.revenue SELECT * FROM raw.orders"
    write(
        tmp_path / "etl/a.json", event("j", ["raw.orders"], ["marts.revenue"], sql={"query": sql})
    )
    sync(gateway)
    assert not is_loaded_by_a_sync(gateway)

    gateway.admin.sync(names=["lake"])

    assert is_loaded_by_a_sync(gateway)


@only_on("sqlite")
def test_other_settings_or_another_version_load_it_again(loading, tmp_path, monkeypatch):
    write(tmp_path / "etl/a.sql", COPY)
    sync(loading("sql"))
    assert not is_loaded_by_a_sync(loading("sql"))

    assert is_loaded_by_a_sync(gateway := loading("sql", schema="other"))
    monkeypatch.setattr(last_load, "version", lambda _: "99")
    assert is_loaded_by_a_sync(gateway)


def test_a_source_that_was_removed_is_loaded_again(gateway, command, tmp_path):  # noqa: F811
    file = write(tmp_path / "manifest.json", chain("a"))
    command(gateway, "ingest", "dbt", file)

    gateway.admin.ask('mutation { removeSource(input: {name: "dbt"}) { __typename } }')
    command(gateway, "ingest", "dbt", file)

    assert arrows(gateway.admin, ORDERS) == chained("a")


def test_a_skipped_load_gives_the_same_warnings(gateway, command, tmp_path):  # noqa: F811
    file = write(tmp_path / "manifest.json", manifest(node("a", sql="SELECT FROM FROM (")))

    first, second = (command(gateway, "ingest", "dbt", file) for _ in range(2))

    assert first == second
    assert "Its edges have no columns" in second[1]


@only_on("sqlite")
def test_a_statement_that_ran_out_of_time_is_tried_again(loading, tmp_path, monkeypatch):
    gateway = loading("sql")
    write(tmp_path / "etl/a.sql", COPY.replace("*", "id"))
    with monkeypatch.context() as patch:
        patch.setattr(parsing, "monotonic", iter(range(0, 10**6, 60)).__next__)
        sync(gateway)
    assert mappings(gateway.admin, ORDERS) == []

    sync(gateway)

    assert mappings(gateway.admin, ORDERS) == ["db.raw.orders.id > db.main.copy.id"]


def test_the_edges_of_a_skipped_source_are_still_seen(loading, tmp_path, monkeypatch):
    def last_seen_at():
        sync(gateway)
        return lineage(gateway.admin, ORDERS)["edges"][0]["lastSeenAt"]

    gateway = loading("sql")
    write(tmp_path / "etl/a.sql", COPY)
    first = last_seen_at()
    assert last_seen_at() == first

    monkeypatch.setattr(ingest, "LAST_SEEN_RESOLUTION", timedelta())

    assert last_seen_at() > first


@pytest.fixture
def after_each_step(monkeypatch):
    """Makes each subject a step, and has a gateway call a function, on a thread, after each."""
    monkeypatch.setattr(steps, "STEP_WEIGHT", 2)

    def after_each_step(gateway, function):
        callbacks = gateway.installation.services.lineage.ingest.between_steps
        callbacks.append(lambda: asyncio.to_thread(function))

    return after_each_step


def test_others_write_during_a_load_and_see_no_model_before_its_parents(
    loading, tmp_path, after_each_step
):
    gateway, seen = loading("dbt"), []
    write(tmp_path / "etl/manifest.json", chain(*"abc"))

    def look():
        gateway.admin.post(event(f"job {len(seen)}"))
        seen.append(arrows(gateway.admin, ORDERS))

    after_each_step(gateway, look)

    assert sync(gateway) == "SUCCEEDED"
    assert seen == [chained("a"), chained(*"ab"), chained(*"abc")]
    assert len(jobs(gateway.admin)) == 3


@pytest.mark.parametrize("then", ["abc", "axc"])
def test_a_load_that_is_cut_short_loses_nothing_and_the_next_completes(
    loading, tmp_path, after_each_step, then
):
    gateway, file, steps_left = loading("dbt"), tmp_path / "etl/manifest.json", [1, 0]
    write(file, chain(*"abc"))
    sync(gateway)

    def fail_once():
        if steps_left and not steps_left.pop(0):
            raise DependencyUnavailable("store", "It has gone.")

    after_each_step(gateway, fail_once)
    write(file, chain(*"axc"))
    assert sync(gateway) == "FAILED"
    assert arrows(gateway.admin, ORDERS) == sorted({*chained(*"abc"), *chained(*"ax")})

    write(file, chain(*then))
    assert sync(gateway) == "SUCCEEDED"
    assert arrows(gateway.admin, ORDERS) == chained(*then)


def test_no_change_is_called_safe_while_a_dependency_is_moving(loading, tmp_path, after_each_step):
    gateway, file, verdicts = loading("dbt"), tmp_path / "etl/manifest.json", []
    orders, other = source("orders"), source("other")

    def models(a, b):
        return manifest(orders, other, node("a", parents=[a]), node("b", parents=[b]))

    write(file, models(orders, other))
    sync(gateway)
    after_each_step(gateway, lambda: verdicts.append(check(gateway.admin, ORDERS, "DROP")))
    write(file, models(other, orders))
    sync(gateway)

    assert [each["warnings"] for each in verdicts if not each["breaks"]] == [[{"source": "etl"}]]
    assert not any(each["safe"] for each in verdicts)
    assert check(gateway.admin, ORDERS, "DROP")["warnings"] == []


def test_two_loads_of_one_source_take_turns(start, tmp_path, after_each_step, monkeypatch):
    monkeypatch.setattr(source_lease, "POLL_SECONDS", 0.01)
    gateway = start()
    installation = gateway.installation
    files = [write(tmp_path / f"{it}.json", chain(*it)) for it in ("abc", "xyz")]

    async def load(file):
        settings = [source_settings("dbt", file, "default", {})]
        syncable = await installation.sources.ingested("dbt", settings)
        return (await installation.services.catalog.syncs.run(syncable)).failures

    async def load_both():
        return await asyncio.gather(*map(load, files))

    assert gateway.call(load_both) == [[], []]
    assert arrows(gateway.admin, ORDERS) in (chained(*"abc"), chained(*"xyz"))
