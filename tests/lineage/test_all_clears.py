"""A change is called safe, and a table unused, only on evidence."""

import json

import pytest

from tests.harness.columns import check, fed, impact, verdicts
from tests.harness.command import invoke, write_config
from tests.harness.events import dataset, event, now, outside
from tests.harness.project import project, settings
from tests.harness.stores import only_on
from tests.lineage.test_sql import load, log  # noqa: F401
from tests.sources.dbt_project import node, write

CUSTOMERS, ORDERS = "lake.curated.customers", "lake.curated.orders"
WATCHING = "INSERT INTO marts.revenue SELECT day, amount FROM curated.orders;\n"
FARM = """\
CREATE TABLE farm.raw.hive_feed (hive_id int, weight int);
CREATE TABLE farm.core.hives (hive_id int, weight_kg int);
CREATE VIEW farm.mart.heavy AS SELECT hive_id FROM farm.core.hives;
CREATE TASK farm.etl.nightly WAREHOUSE = small SCHEDULE = '60 MINUTE' AS
  MERGE INTO farm.core.hives h USING farm.raw.hive_feed f ON h.hive_id = f.hive_id
  WHEN MATCHED THEN UPDATE SET h.weight_kg = f.weight;
FROBNICATE farm.raw.hive_feed;
"""


def places(checked):
    return [each["place"] for each in checked["untraced"]]


def recent(*queries):
    return "\n".join(json.dumps({"query": each, "timestamp": now()}) for each in queries)


def test_a_change_is_in_doubt_until_a_source_has_seen_a_read_in_that_catalog(gateway):
    admin = gateway.admin
    admin.mutate("addUpstreams", "lake.marts.revenue", upstreams=[{"name": ORDERS}])
    admin.post(
        event("elsewhere", [outside("shop.a")], [outside("shop.b")]),
        event("only loads", [outside("shop.a")], ["raw.orders"]),
    )
    unwatched = check(admin, CUSTOMERS, "DROP")
    admin.post(event("reads", ["raw.orders"], ["curated.orders"]))
    watched = check(admin, CUSTOMERS, "DROP")

    assert not unwatched["safe"] and "No source is known to watch" in unwatched["doubts"][0]
    assert watched["safe"]
    assert watched["sources"] == [
        {"name": "openlineage", "isWatching": True},
        {"name": "views", "isWatching": False},
    ]


def test_a_source_of_one_host_is_no_evidence_for_another(gateway):
    other = dataset("shop.c", "postgres://other:5432")
    gateway.admin.post(event("j", [outside("shop.a")], [outside("shop.b"), other]))

    assert check(gateway.member, {"name": "postgres.shop.b"}, "DROP")["safe"]
    assert not check(gateway.member, {"name": "postgres.shop.c"}, "DROP")["safe"]


def test_the_command_names_the_file_and_line_of_a_statement_that_was_not_understood(tmp_path):
    config = ["--config", write_config(tmp_path)]
    script = write(tmp_path / "tasks.sql", FARM)
    invoke("ingest", "sql", script, "--set", "platform=snowflake", *config)

    status, printed = invoke("check", "drop", "farm.raw.hive_feed", *config)

    assert status == 1 and "May break (1):\n  statement at tasks.sql, line 7 (sql)" in printed
    assert "Breaks (3):" in printed and "job farm.etl.nightly (snowflake); direct" in printed
    assert "Sources consulted: sql (watching), views" in printed
    assert str(tmp_path) not in printed
    assert invoke("check", "drop", "farm.mart.heavy", *config)[0] == 0


@only_on("sqlite")
def test_every_way_for_a_statement_to_name_a_table_and_give_no_edge_may_break(load):  # noqa: F811
    naming = [
        "CALL system.load('curated.customers')",
        "EXECUTE IMMEDIATE 'SELECT * FROM customers WHERE a = ''b'''",
        "INSERT INTO ${target} SELECT * FROM ${schema}.CUSTOMERS",
        'FROBNICATE "curated"."customers$history"',
        "CREATE FUNCTION f() RETURNS bigint RETURN (SELECT count(*) FROM curated.customers)",
        "SELECT ssn FROM curated.customers",
    ]
    others = ["FROBNICATE raw.customers /* curated.customers */", "GRANT ALL ON customers TO ann"]
    member = load(a_sql=WATCHING + ";\n".join(naming + others)).member

    checked = check(member, CUSTOMERS, "DROP")

    assert places(checked) == [f"a.sql, line {2 + index}" for index in range(len(naming))]
    assert not checked["safe"] and "first at a.sql, line 2" in checked["doubts"][0]
    assert "a.sql, line 7" in places(check(member, CUSTOMERS, "RENAME", "ssn"))
    assert "a.sql, line 7" not in places(check(member, CUSTOMERS, "RENAME", "id"))


def test_a_statement_stops_counting_once_it_is_mended_or_its_file_is_gone(load):  # noqa: F811
    unread = WATCHING + "FROBNICATE curated.customers"
    member = load(a_sql=unread, b_sql=unread, c_sql=unread).member
    assert len(places(check(member, CUSTOMERS, "DROP"))) == 3

    load(a_sql=WATCHING + "FROBNICATE raw.orders", b_sql=None, c_sql=WATCHING)

    assert check(member, CUSTOMERS, "DROP")["safe"]


def test_a_file_that_is_named_after_a_hidden_table_is_not_named(load, lake):  # noqa: F811
    (lake / "raw/orders").rename(lake / "raw/payslips")
    gateway = load(a_sql=WATCHING, **{"load-payslips_sql": WATCHING + "FROBNICATE customers"})
    gateway.admin.sync(names=["lake"])

    checked = check(gateway.analyst, CUSTOMERS, "DROP")

    assert (places(checked), checked["safe"], "payslips" in str(checked)) == ([None], False, False)
    assert places(check(gateway.member, CUSTOMERS, "DROP")) == ["load-payslips.sql, line 2"]


@only_on("sqlite")
def test_a_model_that_is_not_understood_may_break_with_a_table_that_it_names_without_ref(
    start, tmp_path
):
    sql = "SELECT ?! FROM lake.curated.customers"
    odd = node("odd", sql=sql, raw_code=sql, database="lake", schema="marts")
    manifest = write(tmp_path / "manifest.json", project(odd))
    admin = start(sources={"shop": {"kind": "dbt", **settings(manifest)}}).admin
    admin.sync()

    assert places(check(admin, CUSTOMERS, "DROP")) == ["model.shop.odd"]


def test_logged_queries_put_a_table_and_its_columns_in_doubt_even_after_a_rotation(load):  # noqa: F811
    queries = recent("SELECT id FROM curated.orders", "FROBNICATE curated.customers")
    member = load(a_jsonl=queries).member
    load(a_jsonl=recent("SELECT 1"))

    assert "Logged queries" in check(member, ORDERS, "DROP", "id")["doubts"][0]
    assert places(check(member, CUSTOMERS, "DROP")) == ["a.jsonl, line 2"]


def test_a_column_that_a_facet_without_filters_leaves_out_may_still_filter(gateway):
    values, filtered = ("curated.orders", "amount", "total"), ("curated.orders", "status", None)
    admin = gateway.admin
    admin.post(event("j", ["curated.orders"], [fed("marts.revenue", values)]))
    silent = check(admin, ORDERS, "DROP", "id")
    assert impact(admin, ORDERS, "id") == {"marts.revenue": None}
    assert impact(admin, ORDERS, "amount") == {"marts.revenue": ["total"]}

    admin.post(event("j", ["curated.orders"], [fed("marts.revenue", values, filtered)], hour=1))

    assert verdicts(silent) == ([], ["j", "marts.revenue"])
    assert check(admin, ORDERS, "DROP", "id")["safe"]


@only_on("sqlite")
def test_a_table_that_is_read_through_a_wildcard_is_not_safe_to_drop(gateway):
    day, every_day, other = (
        dataset(f"p.web.{name}", "bigquery") for name in ("events_20260301", "events_*", "users")
    )
    gateway.admin.post(event("export", [], [day, other]), event("sum", [every_day], [outside("s")]))

    assert not check(gateway.member, {"name": "p.web.events_20260301"}, "DROP")["safe"]
    assert check(gateway.member, {"name": "p.web.users"}, "DROP")["safe"]


def test_usage_is_null_unless_a_log_covers_the_engine_in_that_period(load):  # noqa: F811
    def usage(table, arguments=""):
        return member.table(table, f"usage{arguments} {{ queryCount }}")["usage"]

    member = load(a_sql=WATCHING).member
    assert usage(ORDERS) is None

    load(a_jsonl=log(("ann", "SELECT id FROM curated.orders")))

    assert (usage(ORDERS), usage(CUSTOMERS)) == ({"queryCount": 1}, {"queryCount": 0})
    assert usage(ORDERS, f'(since: "{now()}")') is None


@pytest.mark.parametrize(("platform", "count"), [("snowflake", 1), ("mysql", 2)])
@only_on("sqlite")
def test_a_database_in_either_case_gives_one_job_where_case_is_folded(
    start, tmp_path, platform, count
):
    row = {"query": "INSERT INTO t SELECT a FROM s", "schema": "public", "timestamp": now()}
    rows = (row | {"database": each, "id": each} for each in ("DW", "dw"))
    file = write(tmp_path / "log.jsonl", "\n".join(map(json.dumps, rows)))
    admin = start(sources={"log": {"kind": "sql", "path": file, "platform": platform}}).admin
    admin.sync(names=["log"])

    assert len(admin.listed("DATA_JOB")) == count
