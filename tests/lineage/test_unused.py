"""The tables and columns that nothing read in an observed period, and that feed nothing."""

from datetime import UTC, datetime, timedelta

import pytest

from tests.harness.columns import fed
from tests.harness.events import METASTORE, event
from tests.harness.gateway import only_error, ref
from tests.harness.lakehouse import create_table
from tests.harness.stores import only_on
from tests.sources.dbt_project import write

UNUSED = """query($days: Int! = 30, $within: Ref, $first: Int, $after: String) {
    unusedDatasets(days: $days, within: $within, first: $first, after: $after) {
        unobservedCatalogs pageInfo { endCursor hasNextPage }
        nodes { dataset { qualifiedName } isWhole columns { name } observed { days } } } }"""
DAILY = "SELECT day FROM marts.revenue"


@pytest.fixture
def observed(start, tmp_path):
    """Logs a query on each of some days ago, and others that are each a day and its SQL."""

    def observed(days, *others):
        now = datetime.now(UTC) - timedelta(minutes=1)
        rows = [
            {"query_id": f"q{n}", "query": sql, "created": (now - timedelta(days=day)).isoformat()}
            for n, (day, sql) in enumerate([*((day, DAILY) for day in days), *others])
        ]
        log = {"kind": "sql", "path": str(write(tmp_path / "log.json", rows)), "platform": "trino"}
        gateway = start(sources={"log": log | {"namespace": METASTORE, "sync_interval_seconds": 0}})
        for name in ("lake", "log"):
            gateway.admin.sync(names=[name])
        return gateway

    return observed


def unused(client, **variables):
    return {
        each["dataset"]["qualifiedName"].removeprefix("lake."): each["isWhole"]
        or [column["name"] for column in each["columns"]]
        for each in client.ask(UNUSED, **variables)["nodes"]
    }


def test_what_no_query_read_in_the_period_and_what_feeds_nothing_is_unused(observed):
    gateway = observed(
        range(45),
        (3, "SELECT id FROM curated.customers WHERE email = ''"),
        (40, "SELECT * FROM curated.orders"),
    )
    links = [("lake.raw.orders", "amount", "total"), ("lake.raw.orders", "status", None)]
    gateway.admin.post(event("build", ["lake.raw.orders"], [fed("lake.marts.revenue", *links)]))

    assert unused(gateway.member) == {
        "curated.customers": ["ssn", "address"],
        "curated.orders": True,
        "marts.revenue": ["total"],
        "raw.orders": ["id", "placed_at", "lines"],
    }
    assert "curated.orders" not in unused(gateway.member, days=44)
    assert unused(gateway.analyst, within=ref("lake.curated")) == {
        "curated.customers": ["address"],
        "curated.orders": True,
    }


@pytest.mark.parametrize(
    ("days", "is_observed"),
    [
        ([day for day in range(40) if day % 7 < 5], True),
        (range(20), False),
        (range(8, 60), False),
        ([0, 1, 2, 28, 29, 30], False),
    ],
)
@only_on("sqlite")
def test_a_catalog_counts_only_if_its_queries_were_recorded_throughout(observed, days, is_observed):
    report = observed(days).member.ask(UNUSED)

    assert bool(report["nodes"]) == is_observed
    assert report["unobservedCatalogs"] == ([] if is_observed else ["lake"])


@only_on("sqlite")
def test_what_may_be_used_in_a_way_that_is_not_known_is_not_listed(observed):
    gateway = observed(range(31), (2, "SELECT a b c d FROM curated.customers"))
    gateway.admin.post(event("opaque", ["lake.raw.orders"], ["lake.marts.revenue"]))
    gateway.admin.post(event("export", ["lake.curated.orders"], []))

    assert unused(gateway.member) == {"marts.revenue": ["total"]}


@only_on("sqlite")
def test_a_table_or_column_that_is_newer_than_the_period_is_not_listed(observed, lake):
    gateway = observed(range(31))
    create_table(lake, "marts/fresh", id="long")
    create_table(lake, "marts/revenue", day="date", total="double", margin="double")
    gateway.admin.sync(names=["lake"])

    assert unused(gateway.member, within=ref("lake.marts")) == {"marts.revenue": ["total"]}


@only_on("sqlite")
def test_pages_follow_each_other_and_a_bad_period_is_refused(observed):
    member, pages, after = observed(range(31)).member, {}, None
    while page := unused(member, first=1, after=after):
        pages |= page
        after = member.ask(UNUSED, first=1, after=after)["pageInfo"]["endCursor"]

    assert list(pages.items()) == list(unused(member).items()) and len(pages) == 4
    assert only_error(member.reply(UNUSED, days=0))["code"] == "BAD_INPUT"


@only_on("sqlite")
def test_an_engine_that_is_down_is_an_error_and_no_empty_list(observed, lake):
    gateway = observed(range(31))
    lake.rename(lake.with_name("away"))

    assert only_error(gateway.member.reply(UNUSED))["code"] == "DEPENDENCY_UNAVAILABLE"
