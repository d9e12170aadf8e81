"""A profile against querying each column, and the list of results against paging every table."""

import time
from collections.abc import Iterator
from typing import Any

import psycopg
from sqlalchemy import make_url

from benchmarks.figures import Figure, as_long, faster, in_turns, medians
from benchmarks.measures.declared import SYNC, create_tables
from benchmarks.servers import Ask, Client, serving
from tests.services.postgresql import PostgreSQL
from tests.services.process import eventually

ROWS = (9_000, 90_000)
TABLES = (300, 3_000)
# One table in this many has a rule.
CHECKED_EVERY = 10
POLL_SECONDS = 0.05
# Each column's values, from the row's number.
NUMBERS = {"id": "n", "customer": "n * 7 % 5003", "price": "(n % 997) / 4.0", "items": "n % 9"}
OTHERS = {"code": "md5(n::text)", "status": "'s' || n % 5", "day": "date '2024-01-01' + n % 400"}
PROFILE = (
    """mutation { runProfile(input: {ref: {name: "shop.public.sales"}}) { profile { id } } }"""
)
STATUS = """query($id: ID) { table(catalog: "shop", schema: "public", name: "sales") {
    profile(id: $id) { status message truncated } } }"""
RULE = """mutation($ref: Ref!) {
    saveQualityConfig(input: {ref: $ref, enabled: false, expectedVersion: 0,
        rules: [{name: "rows", check: {rowCount: {minRows: 1}}}]}) { __typename }
    runQualityRules(input: {ref: $ref}) { __typename } }"""
RESULTS = """{ qualityResults(first: 50) { totals { failedTableCount }
    nodes { table { qualifiedName } result { ruleName status } } } }"""
EVERY_TABLE = """query($after: String) { entities(kinds: [DATASET], first: 1000, after: $after) {
    nodes { qualifiedName ... on Table { qualitySummary { status } } }
    pageInfo { hasNextPage endCursor } } }"""


def measure() -> Iterator[Figure]:
    server = PostgreSQL()
    try:
        for rows in ROWS:
            yield from of_profile(server.create_database(), rows)
        for tables in TABLES:
            yield from of_results(server.create_database(), tables)
    finally:
        server.stop()


def of_profile(url: str, rows: int) -> Iterator[Figure]:
    items = ", ".join(f"{value} AS {name}" for name, value in (NUMBERS | OTHERS).items())
    with psycopg.connect(url, autocommit=True) as db, serving(_config(url)) as gateway:
        db.execute(f"CREATE TABLE sales AS SELECT {items} FROM generate_series(1, {rows}) n")
        db.execute("ANALYZE")
        client = gateway.client("ada", "platform_admin")
        timers = {"ours": lambda _: _profile(client), "theirs": lambda _: _query_each_column(db)}
        about = f"A profile of {rows:,} rows, against three statements for each column"
        yield as_long(about, *medians(in_turns(timers, [0])).values())
        yield as_long("The same, warm", *medians(in_turns(timers, [0, 1])).values())


def of_results(url: str, size: int) -> Iterator[Figure]:
    checked = create_tables(url, size)[::CHECKED_EVERY]
    with serving(_config(url) | {"limits": {"pending_quality_runs": size}}) as gateway:
        admin, results = gateway.client("ada", "platform_admin"), Ask(RESULTS, {})
        admin.seconds(SYNC)
        for path in checked:
            admin.seconds(Ask(RULE, {"ref": {"path": ["shop", *path]}}))
        totals = {"failedTableCount": len(checked)}
        eventually(lambda: admin.data(results)["qualityResults"]["totals"] == totals, 120)
        gateway.seconds_until_idle()
        # Each is a new user, for whom nothing is cached yet.
        ours, theirs = gateway.client("ann"), gateway.client("bob")
        timers = {"ours": lambda _: ours.seconds(results), "theirs": lambda _: _page_all(theirs)}
        about = f"`qualityResults` among {size:,} tables, against paging their summaries"
        yield faster(about, *medians(in_turns(timers, [0])).values())
        yield faster("The same, warm", *medians(in_turns(timers, [0], 9)).values())


def _config(url: str) -> dict[str, Any]:
    address = make_url(url)
    section = {"kind": "postgresql", "host": address.host, "port": address.port, "tls": "off"}
    section |= {"database": address.database, "user": address.username, "sync_interval_seconds": 0}
    section["grants"] = [{"users": ["ada", "ann", "bob"], "tables": ["*"]}]
    return {"engines": {"shop": section}}


def _profile(client: Client) -> float:
    began = time.perf_counter()
    status = Ask(STATUS, client.data(Ask(PROFILE, {}))["runProfile"]["profile"])
    while (found := client.data(status)["table"]["profile"])["status"] == "RUNNING":
        time.sleep(POLL_SECONDS)
    if found["status"] != "COMPLETED" or found["truncated"]:
        raise RuntimeError(found)
    return time.perf_counter() - began


def _query_each_column(db: psycopg.Connection[Any]) -> float:
    """Get the same exact figures with aggregates, top values and, for a number, a histogram."""
    began = time.perf_counter()
    for name in NUMBERS | OTHERS:
        items = f"min({name}), max({name}), count({name}), count(DISTINCT {name})"
        if name in NUMBERS:
            shares = "ARRAY[0.01, 0.05, 0.25, 0.5, 0.75, 0.95, 0.99]"
            items += f", avg({name}), percentile_disc({shares}) WITHIN GROUP (ORDER BY {name})"
        low, high, *_ = db.execute(f"SELECT {items} FROM sales").fetchall()[0]
        db.execute(f"SELECT {name}, count(*) FROM sales GROUP BY 1 ORDER BY 2 DESC LIMIT 10")
        if name in NUMBERS:
            bucket = f"width_bucket({name}, {low}, {high}, 20)"
            db.execute(f"SELECT {bucket}, count(*) FROM sales GROUP BY 1")
    return time.perf_counter() - began


def _page_all(client: Client) -> float:
    seconds, info = 0.0, {"hasNextPage": True, "endCursor": None}
    while info["hasNextPage"]:
        taken, data = client.ask(Ask(EVERY_TABLE, {"after": info["endCursor"]}))
        seconds, info = seconds + taken, data["entities"]["pageInfo"]
    return seconds
