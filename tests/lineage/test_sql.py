"""SQL scripts, query logs and Trino's per-query jobs in the graph."""

import json

import pytest

from tests.harness.columns import impact, mappings
from tests.harness.events import METASTORE, arrows, at, event, jobs

CURATED, MART = "lake.curated.orders", "lake.marts.revenue"
LOAD = "INSERT INTO marts.revenue SELECT day, amount FROM curated.orders WHERE status = '{}'"


@pytest.fixture
def load(start, tmp_path):
    """Writes files into the folder of a `sql` source and syncs it. Answers the gateway."""
    folder = tmp_path / "sql"
    folder.mkdir()
    source = {"kind": "sql", "path": folder, "platform": "trino", "namespace": METASTORE}
    gateway = start(sources={"etl": source | {"sync_interval_seconds": 0}})
    gateway.admin.sync(names=["lake"])

    def load(**files):
        for name, text in files.items():
            file = folder / name.replace("_", ".")
            file.unlink() if text is None else file.write_text(text)
        gateway.admin.sync(names=["etl"])
        return gateway

    return load


def log(*queries):
    rows = (
        {"query": query, "user": user, "timestamp": at(hour)}
        for hour, (user, query) in enumerate(queries)
    )
    return "\n".join(map(json.dumps, rows))


def test_a_script_expands_a_star_from_the_engines_columns(load):
    member = load(a_sql="CREATE TABLE marts.revenue AS SELECT * FROM curated.orders").member

    assert mappings(member, MART) == ["curated.orders.day > marts.revenue.day"]


def test_a_script_that_is_cut_keeps_its_edges_and_one_that_is_removed_loses_them(load):
    member = load(a_sql=LOAD.format("paid")).member
    whole = mappings(member, MART)

    load(a_sql=LOAD[:-3], b_sql="INSERT INTO curated.orders (id) SELECT id FROM raw.orders")
    assert mappings(member, MART) == sorted([*whole, "raw.orders.id > curated.orders.id"])

    load(a_sql=None)
    assert arrows(member, CURATED) == ["raw.orders > curated.orders"]


def test_a_log_gives_one_job_for_a_statement_and_keeps_no_literal(load):
    member = load(a_jsonl=log(("ann", LOAD.format("secret")), ("bob", LOAD.format("x")))).member

    (job,) = jobs(member, "sql runs { nodes { state } }").values()
    assert len(job["runs"]["nodes"]) == 2
    assert "curated.orders" in job["sql"]
    assert "secret" not in job["sql"]
    assert impact(member, CURATED, "amount") == {"marts.revenue": ["total"]}


def test_a_log_counts_each_query_and_reader_once_however_often_it_is_read(load):
    read = "SELECT * FROM curated.orders a JOIN lake.CURATED.orders b USING (id)"
    rows = log(("ann", read), ("ann", read), ("bob", read))
    load(a_jsonl=rows)
    member = load(b_jsonl=rows).member

    fields = f'usage {{ queryCount userCount }} late: usage(since: "{at(2)}") {{ queryCount }}'
    assert member.table(CURATED, fields) == {
        "usage": {"queryCount": 3, "userCount": 2},
        "late": {"queryCount": 1},
    }
    assert member.table(MART, "usage { queryCount }") == {"usage": {"queryCount": 0}}


def test_the_jobs_that_trino_names_after_each_query_are_grouped_by_statement(gateway):
    def query(number, sql):
        name = f"20250101_000000_0000{number}_abcde"
        datasets = (["curated.orders"], ["marts.revenue"])
        return [
            event(name, hour=number, kind="START", run=name, sql={"query": sql}),
            event(name, *datasets, hour=number, run=name, sql={"query": sql}),
        ]

    other = "INSERT INTO marts.revenue SELECT day, 0 FROM curated.orders"
    gateway.admin.post(*query(1, LOAD.format("a")), *query(2, LOAD.format("b")), *query(3, other))

    found = jobs(gateway.member, "runs { nodes { state } }")
    assert sorted(len(job["runs"]["nodes"]) for job in found.values()) == [1, 2]
    assert all(name.startswith("marts.revenue#") for name in found)
