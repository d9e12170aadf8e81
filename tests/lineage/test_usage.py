"""Usage from a query log: by column, by query and by join, and the period that it is for."""

import json

import pytest

from tests.harness.events import at
from tests.harness.stores import only_on

CUSTOMERS, ORDERS = "lake.curated.customers", "lake.curated.orders"


@pytest.fixture
def logged(start, tmp_path):
    """Loads queries, each an hour and its SQL, or only its SQL."""

    def logged(*queries):
        timed = [each if isinstance(each, tuple) else (0, each) for each in queries]
        rows = [
            {"query_id": f"q{number}", "query": sql, "created": at(hour), "user": f"u{number % 2}"}
            for number, (hour, sql) in enumerate(timed)
        ]
        (tmp_path / "log.json").write_text(json.dumps(rows))
        log = {"kind": "sql", "path": "log.json", "platform": "trino", "schema": "curated"}
        log |= {"namespace": "hive://hms:9083", "sync_interval_seconds": 0}
        gateway = start(sources={"log": log})
        gateway.admin.sync()
        return gateway

    return logged


def usage(client, subject, fields, since=None):
    arguments = f'(since: "{since}")' if since else ""
    on = "Table" if subject.count(".") == 2 else "Column"
    return client.get(subject, f"usage{arguments} {{ {fields} }}", on)["usage"]


def test_a_columns_usage_counts_the_queries_that_select_filter_or_join_by_it(logged):
    member = logged(
        "SELECT email FROM customers WHERE id = 1",
        "SELECT 1 FROM customers c JOIN orders o ON o.customer_id = c.id",
        "SELECT address.city FROM customers",
        "SELECT count(*) FROM customers",
    ).member
    fields = "queryCount userCount uncertainCount"

    counts = {c: usage(member, f"{CUSTOMERS}.{c}", fields) for c in member.columns(CUSTOMERS)}
    assert {column: tuple(each.values()) for column, each in counts.items()} == {
        "id": (2, 2, 0),
        "ssn": (0, 0, 0),
        "Email": (1, 1, 0),
        "address": (1, 1, 0),
    }
    assert usage(member, f"{CUSTOMERS}.address.city", fields) is None


@only_on("sqlite")
def test_a_query_whose_columns_are_unknown_never_makes_a_column_look_unused(logged):
    unclear = "INSERT INTO marts.revenue SELECT a b c d FROM "
    member = logged("SELECT id FROM customers", f"{unclear}customers", f"{unclear}orders").member

    fields = "queryCount uncertainCount"
    assert usage(member, f"{CUSTOMERS}.ssn", fields) == {"queryCount": 0, "uncertainCount": 1}
    assert usage(member, ORDERS, fields) == {"queryCount": 1, "uncertainCount": 0}
    assert usage(member, f"{ORDERS}.id", fields) is None


def test_every_figure_has_the_period_in_which_its_engine_was_observed(logged):
    queries = [(1, "customers"), (2, "orders"), (49, "orders"), (50, "orders")]
    member = logged(*((hour, f"SELECT id FROM {table}") for hour, table in queries)).member
    fields = "queryCount observed { start end days }"

    whole = {"start": at(1), "end": at(50), "days": 2}
    assert usage(member, CUSTOMERS, fields) == {"queryCount": 1, "observed": whole}
    assert usage(member, "lake.marts.revenue", fields) == {"queryCount": 0, "observed": whole}
    later = {"start": at(49.5), "end": at(50), "days": 1}
    assert usage(member, f"{ORDERS}.id", fields, at(49.5)) == {"queryCount": 1, "observed": later}
    assert usage(member, ORDERS, fields, at(51)) is None


@only_on("sqlite")
def test_frequent_queries_keep_their_typed_literals_out_and_are_still_shown(logged):
    dated = "SELECT id FROM orders WHERE day > DATE '{}' - INTERVAL '1' DAY AND (id > 2) IS TRUE"
    escaped = "SELECT id FROM orders WHERE status LIKE 'a!%' ESCAPE '!' -- a comment"
    member = logged(escaped, dated.format("2020-01-01"), dated.format("2021-02-02")).member

    shown = "SELECT id FROM orders WHERE day > DATE ? - INTERVAL ? DAY AND (id > ?) IS ?"
    assert usage(member, ORDERS, "frequentQueries { sql queryCount }")["frequentQueries"] == [
        {"sql": shown, "queryCount": 2},
        {"sql": "SELECT id FROM orders WHERE status LIKE ? ESCAPE ?", "queryCount": 1},
    ]
    first = usage(member, ORDERS, "frequentQueries(first: 1) { sql }")
    assert first == {"frequentQueries": [{"sql": shown}]}


@only_on("sqlite")
def test_only_tables_on_the_two_sides_of_a_join_are_joined(logged):
    member = logged(
        "WITH c AS (SELECT id FROM customers) SELECT 1 FROM c JOIN orders ON customer_id = c.id",
        "SELECT 1 FROM customers c, orders o, orders p WHERE o.customer_id = c.id",
        "SELECT id FROM orders UNION ALL SELECT id FROM raw.orders",
    ).member

    joined = usage(member, ORDERS, "joinedWith { queryCount dataset { qualifiedName } }")
    assert joined == {"joinedWith": [{"queryCount": 2, "dataset": {"qualifiedName": CUSTOMERS}}]}
