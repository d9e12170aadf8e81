"""What every provider must do. A kind's role chooses its checks, and `cases` has its system."""

import asyncio
import pkgutil
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from datetime import datetime
from decimal import Decimal
from importlib import import_module

import pytest

from lakegraph.connectors.contract import CONNECTORS
from lakegraph.connectors.reading import Query, TableGone
from lakegraph.model.connections import ProviderRole
from lakegraph.model.entities import Readability, RelationType, TableFormat
from lakegraph.model.errors import (
    Cancelled,
    Forbidden,
    LakegraphError,
    StatementFailed,
    Timeout,
    Unsupported,
    for_operator,
)
from lakegraph.model.paths import TablePath, column_path
from lakegraph.model.table_data import PartitionFilter
from lakegraph.runtime.deadline import Call
from tests.connections import awkward, cases
from tests.connections.asking import Table, call, connected, rows_of
from tests.services.process import eventually

CASES = {
    module.name: import_module(f"{cases.__name__}.{module.name}").CASE
    for module in pkgutil.iter_modules(cases.__path__)
}


def kinds(*roles, where=lambda case: True):
    def marks(case):
        return [pytest.mark.services, pytest.mark.xdist_group(case.server)] if case.server else []

    chosen = [
        pytest.param(kind, marks=marks(case))
        for kind, case in CASES.items()
        if where(case) and (not roles or CONNECTORS.load(kind).role in roles)
    ]
    return pytest.mark.parametrize("kind", chosen)


EVERY = kinds()
LISTING = kinds(ProviderRole.METADATA, ProviderRole.QUERY)
QUERYING = kinds(ProviderRole.QUERY)


def log_in(client, seconds=30):
    """An engine has no `test`. Its probe stands for that."""
    if hasattr(client, "probe"):
        return asyncio.run(asyncio.wait_for(client.probe(), seconds)).version
    return client.test(Call(seconds))


@pytest.fixture
def site(kind, sites):
    return sites(kind)


@pytest.fixture
def client(kind, site):
    with connected(kind, site.settings) as client:
        yield client


@pytest.fixture
def table(client, site):
    return Table(client, site.schema, awkward.TABLE)


def test_a_kind_has_a_case_unless_it_says_that_it_was_tested_against_nothing():
    declared = {name: CONNECTORS.load(name).tested_against for name in CONNECTORS.names()}
    # A lake gives an engine, which has a suite of its own.
    del declared["lake"]
    assert set(CASES) == {name for name in declared if declared[name].name != "NOTHING"}


def test_a_kind_describes_its_settings_and_loads_without_its_driver():
    loaded = {name: CONNECTORS.load(name) for name in CONNECTORS.names()}
    for name, kind in loaded.items():
        assert kind.kind == name
        assert bool(kind.drivers) == bool(kind.extra)
        keys = kind.settings.model_json_schema()["properties"]
        assert [key for key in keys if not keys[key].get("description")] == []
    drivers = [driver for kind in loaded.values() for driver in kind.drivers]
    program = f"""
import sys
sys.modules.update(dict.fromkeys({drivers}))
from lakegraph.connectors.contract import CONNECTORS
list(map(CONNECTORS.load, {list(loaded)}))
"""
    subprocess.run([sys.executable, "-c", program], check=True)


@EVERY
def test_it_says_what_it_met(client):
    assert log_in(client).strip()


@kinds(where=lambda case: case.at_port)
def test_a_dead_or_silent_server_fails_by_the_deadline(kind, site):
    with (
        ThreadPoolExecutor() as pool,
        socket.socket() as dead,
        socket.create_server(("127.0.0.1", 0)) as silent,
    ):
        # It is held and does not listen, so nobody else can answer there.
        dead.bind(("127.0.0.1", 0))
        for held in (dead, silent):
            port = held.getsockname()[1]
            with connected(kind, {**site.settings, **CASES[kind].at_port(port)}) as client:
                assert pool.submit(log_in, client, 0.3).exception(timeout=10)


@LISTING
def test_it_lists_and_describes_the_same_tables(client, site):
    assert site.schema in client.schemas(call())
    listed = client.tables(call(), site.schema)
    assert set(listed) >= set(site.tables)
    described = {table.name: table for table in client.describe(call(), site.schema, None)}
    assert sorted(described) == sorted(listed)
    assert {table.home for table in described.values()} == {None}
    first = site.tables[0]
    assert client.describe(call(), site.schema, [first, "missing"]) == [described[first]]
    assert client.describe(call(), site.schema, []) == []


@LISTING
def test_missing_and_system_schemas_have_no_tables(client, site):
    hidden = ["missing", "it's \\ %s", *site.system_schemas, *map(str.upper, site.system_schemas)]
    assert not set(hidden) & set(client.schemas(call()))
    for schema in hidden:
        assert not client.tables(call(), schema)
        assert client.describe(call(), schema, None) == []


@QUERYING
def test_tables_and_views_are_described(client, site, table):
    info, view = table.info, Table(client, site.schema, awkward.VIEW).info
    assert list(table.types.items()) == [(name, site.types[name]) for name in awkward.COLUMNS]
    assert [column.is_nullable for column in info.columns[:2]] == [False, True]
    assert (info.relation_type, info.table_format) == (RelationType.TABLE, TableFormat.NATIVE)
    assert (info.readability, info.view_definition) == (Readability.READABLE, None)
    if "comments" not in site.lacks:
        assert (info.comment, info.columns[1].comment) == (awkward.COMMENT, awkward.COMMENT)
        assert (view.comment, info.columns[0].comment) == ("", "")
    assert view.relation_type is RelationType.VIEW
    assert view.view_definition.lower().startswith("select")
    assert [column.name for column in view.columns] == ["id", "name"]


@QUERYING
def test_a_preview_shows_each_value_and_cuts_long_ones(table):
    rows = sorted(table.preview())
    assert [row[1] for row in rows] == [name and name[:40] for name in awkward.NAMES]
    _, _, code, amount, ratio, flag, day, seen, at, raw, odd = rows[0]
    assert (code.rstrip(), Decimal(amount), float(ratio)) == ("ab", Decimal("10.25"), 0.1)
    assert (flag, day, odd) == ("true", "2024-03-10", "1")
    assert datetime.fromisoformat(seen.removesuffix(" UTC")) == awkward.ROWS[0][7]
    assert datetime.fromisoformat(at.replace(" UTC", "Z")) == awkward.ROWS[0][8]
    if table.types["raw"] == "varbinary":
        assert (raw, rows[1][9]) == ("0x00ff27", "0x" + "61" * 19)
    assert rows[8] == ["8", *[None] * 10]


@QUERYING
def test_a_preview_is_filtered_limited_and_sampled(client, site, table):
    def ids(column, values=None, low=None, high=None):
        rows = table.preview(("id", "name", "id"), PartitionFilter(column, values, low, high))
        return sorted(int(row[0]) for row in rows)

    for at, name in enumerate(awkward.NAMES):
        assert ids("name", (name,)) == [at]
    assert ids("name", ("' OR 1=1 --", "\\' OR 1=1 -- ")) == []
    assert ids(column_path([awkward.ODD]), low="2") == [2]
    assert ids("at", low="2024-03-10T06:00:00-05:00", high="2024-03-10T11:00:01Z") == [0]
    assert len(table.preview(limit=2)) == 2
    for each in (table, Table(client, site.schema, awkward.VIEW)):
        assert all(row in each.preview() for row in each.preview(percent=50))


@QUERYING
def test_every_rule_gives_the_right_verdict(client, site, table):
    rules = {name: rule for name, rule in awkward.RULES.items() if name not in site.lacks}
    differing = {} if table.types["code"].startswith("char") else awkward.WITHOUT_PADDING
    assert table.judge(rules) == {name: differing.get(name, rules[name][2]) for name in rules}
    # With no rows nothing fails, and nothing is fresh.
    assert not any(Table(client, site.schema, awkward.EMPTY).judge(rules).values())
    for name in awkward.RULES.keys() - rules.keys():
        with pytest.raises(Unsupported):
            table.judge({name: awkward.RULES[name]})


@QUERYING
def test_a_query_changes_nothing(client, site, table):
    name = client.syntax.table(table.path)
    for sql in (f"DELETE FROM {name} WHERE 1 = 1", f"DROP TABLE {name}"):
        with pytest.raises(LakegraphError):
            rows_of(client, sql)
    assert len(table.preview()) == len(awkward.ROWS)


@QUERYING
def test_failures_are_told_apart_and_quote_no_row(client, site):
    def read(schema, name):
        path = TablePath("ignored", schema, name)
        rows_of(client, Query(f"SELECT * FROM {client.syntax.table(path)}", {path: []}))

    for schema in (site.schema, *site.system_schemas):
        with pytest.raises(TableGone):
            read(schema, "missing" if schema == site.schema else "tables")
    if site.denied_table:
        with pytest.raises(Forbidden):
            read(site.schema, site.denied_table)
    with pytest.raises(StatementFailed) as failure:
        rows_of(client, site.failing_sql)
    assert "Brien" not in for_operator(failure.value)
    assert failure.value.__cause__ is None


@QUERYING
def test_rows_are_streamed_until_no_more_are_wanted(client, site, table):
    rows = []
    client.query(call(), Query(site.endless_sql, {}), lambda row: rows.append(row) or len(rows) < 3)
    assert len(rows) == 3
    assert len(table.preview()) == len(awkward.ROWS)


@QUERYING
def test_a_cancel_or_the_deadline_ends_the_statement(client, site, table):
    with ThreadPoolExecutor() as pool, ExitStack() as stack:
        running = pool.submit(rows_of, client, site.slow_sql, during := Call(60))
        stack.callback(during.cancel)
        eventually(site.is_busy or running.running)
        during.cancel()
        assert isinstance(running.exception(timeout=10), Cancelled)
    eventually(lambda: not (site.is_busy and site.is_busy()))
    with pytest.raises(Timeout):
        rows_of(client, site.slow_sql, Call(0.3))
    eventually(lambda: not (site.is_busy and site.is_busy()))
    assert len(table.preview()) == len(awkward.ROWS)
