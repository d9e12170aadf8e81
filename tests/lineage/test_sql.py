"""SQL scripts, query logs and Trino's per-query jobs in the graph."""

import json

import pytest

from tests.harness.columns import check, impact, mappings
from tests.harness.events import METASTORE, arrows, at, event, jobs, now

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


def test_a_script_that_is_behind_the_engine_or_altered_does_not_narrow_a_star(load):
    member = load(
        a_sql="CREATE TABLE raw.orders (id bigint); CREATE TABLE raw.new (id bigint)",
        b_sql="ALTER TABLE raw.new ADD COLUMN total double",
        c_sql="""CREATE TABLE curated.orders AS SELECT * FROM raw.orders;
            CREATE TABLE marts.revenue AS SELECT * FROM raw.new""",
    ).admin

    assert impact(member, "lake.raw.orders", "amount") == {"curated.orders": ["amount"]}
    assert impact(member, {"name": "raw.new"}, "total") == {"marts.revenue": None}


def test_a_column_that_feeds_another_of_its_own_table_is_followed(load):
    update = "UPDATE curated.orders SET day = CAST(placed_at AS date)"
    member = load(a_sql=update, b_sql=LOAD.format("paid")).member

    assert impact(member, CURATED, "placed_at") == {"marts.revenue": ["day"]}


def test_a_log_passes_through_each_users_own_temporary_table(load):
    member = load(
        a_jsonl=log(
            ("ann", "CREATE TEMPORARY TABLE t AS SELECT id FROM raw.orders"),
            ("bob", "CREATE TEMPORARY TABLE t AS SELECT id FROM curated.customers"),
            ("ann", "INSERT INTO curated.orders (id) SELECT id FROM t"),
            ("bob", "INSERT INTO marts.revenue (total) SELECT id FROM t"),
        )
    ).admin

    assert impact(member, "lake.raw.orders", "id") == {"curated.orders": ["id"]}
    assert list(impact(member, "lake.curated.customers")) == ["marts.revenue"]
    assert "t" not in member.listed("DATASET", field="name")


def test_a_log_follows_a_table_that_is_built_aside_and_swapped_in(load):
    def build(origin):
        return [
            ("dbt", f"CREATE TABLE marts.revenue__tmp AS SELECT amount AS total FROM {origin}"),
            ("dbt", "ALTER TABLE marts.revenue RENAME TO marts.revenue__old"),
            ("dbt", "ALTER TABLE marts.revenue__tmp RENAME TO marts.revenue"),
            ("dbt", "DROP TABLE marts.revenue__old"),
        ]

    admin = load(a_jsonl=log(*build("raw.orders"), *build("curated.orders"))).admin

    assert impact(admin, CURATED, "amount") == {"marts.revenue": ["total"]}
    assert impact(admin, "lake.raw.orders") == {}


def test_a_log_retires_what_fed_a_table_that_is_then_replaced_or_dropped(load):
    member = load(
        a_jsonl=log(
            ("ann", "CREATE VIEW marts.revenue AS SELECT id FROM raw.orders"),
            ("ann", "CREATE TABLE curated.customers AS SELECT id FROM raw.orders"),
            ("ann", "CREATE OR REPLACE VIEW marts.revenue AS SELECT id FROM curated.orders"),
            ("ann", "DROP TABLE curated.customers"),
        )
    ).member

    assert impact(member, "lake.raw.orders") == {}
    assert list(impact(member, CURATED)) == ["marts.revenue"]


def test_reading_a_log_again_costs_no_more_for_a_job_with_many_runs(load):
    gateway = load(a_jsonl=log(*[("ann", LOAD.format("paid"))] * 600))

    with gateway.recording_statements() as statements:
        load()

    assert not [each for each in statements if "superseded_at >=" in each]


def test_a_table_that_people_have_been_querying_is_not_safe_to_drop(load):
    read = json.dumps({"query": "SELECT day FROM marts.revenue", "timestamp": now()})
    member = load(a_sql=LOAD.format("paid"), b_jsonl=read).member

    checked = check(member, MART, "DROP")
    assert not checked["safe"]
    assert checked["doubts"] == ["Logged queries in the last 30 days read it: 1."]
