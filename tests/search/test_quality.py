"""Quality across tables: the list of results, and search's filter and facet."""

from uuid import uuid4

from tests.catalog.test_quality_config import save
from tests.harness.discovery import facets, hits, search
from tests.harness.lakehouse import create_table
from tests.harness.profiles import RESULTS, quality_facet, quality_results, statuses
from tests.harness.stores import only_on
from tests.tables.asking import rules, run_rules
from tests.tables.conftest import on_trino, scratch, table_rule  # noqa: F401
from tests.tables.test_reported_checks import asserted, facet

HAS_ID, HAS_SSN = ({"notNull": {"column": column}} for column in ("id", "ssn"))
HAS_ROWS = {"rowCount": {"minRows": 1}}
CUSTOMERS, REVENUE = "lake.curated.customers", "lake.marts.revenue"


def check_tables(admin):
    """The tables are empty, so only a rule that wants rows fails."""
    run_rules(admin, "lake.raw.orders", id=HAS_ID, rows=HAS_ROWS)
    run_rules(admin, CUSTOMERS, ssn=HAS_SSN)
    save(admin, REVENUE, [{"name": "some", "severity": "WARNING", "check": HAS_ROWS}])
    run_rules(admin, REVENUE)


def test_results_are_listed_gravest_first_with_filters_totals_and_pages(gateway):
    check_tables(admin := gateway.admin)
    admin.mutate("addOwners", "lake.marts", owners=[{"kind": "GROUP", "name": "finance"}])
    everything = [
        ("raw.orders", "rows", "FAILED"),
        ("marts.revenue", "some", "FAILED"),
        ("curated.customers", "ssn", "PASSED"),
        ("raw.orders", "id", "PASSED"),
    ]

    first = quality_results(admin, first=3)
    rest = quality_results(admin, after=first["pageInfo"]["endCursor"])

    assert statuses(first) + statuses(rest) == everything
    assert (first["totalCount"], first["totalIsExact"], first["warnings"]) == (4, True, [])
    assert list(first["totals"].values()) == [2, 1, 1, 0, 0, 3, 1]
    for wanted, kept in (
        ({"statuses": ["FAILED"], "severities": ["ERROR"]}, [0]),
        ({"ruleNameContains": "SS"}, [2]),
        ({"sources": [""]}, [0, 1, 2, 3]),
        ({"sources": ["dbt"]}, []),
        ({"endedAfter": "2000-01-01T00:00:00Z"}, [0, 1, 2, 3]),
        ({"endedAfter": "2100-01-01T00:00:00Z"}, []),
        ({"tables": {"owners": ["finance"]}}, [1]),
        ({"tables": {"within": {"path": ["lake", "raw"]}}}, [0, 3]),
        ({"tables": {"within": {"name": "lake.curated.customers"}}}, [2]),
        ({"tables": {"within": {"name": "lake.curated.orders"}}}, []),
        ({"tables": {"quality": ["PASSED"]}}, [1, 2]),
    ):
        page = quality_results(admin, **wanted)
        assert statuses(page) == [everything[at] for at in kept], wanted
        assert page["totalCount"] == len(kept)
    assert statuses(quality_results(gateway.analyst)) == [everything[1]]
    assert admin.error(RESULTS, tables={"domains": ["no"]})["inputPath"] == ["tables", "domains", 0]


def test_search_filters_and_counts_by_the_status_that_the_caller_is_shown(gateway):
    check_tables(admin := gateway.admin)

    assert quality_facet(admin) == {"PASSED": 2, "FAILED": 1}
    assert quality_facet(admin, "orders") == {"FAILED": 1}
    assert quality_facet(gateway.analyst) == {"PASSED": 1}
    assert hits(admin, "orders", quality=["FAILED", "ERRORED"]) == ["raw.orders"]
    assert hits(gateway.analyst, "", quality=["PASSED"]) == ["marts.revenue"]
    page = search(admin, "", quality=["PASSED"])
    assert (page["totalCount"], page["totalIsExact"]) == (2, True)
    assert "QUALITY" not in facets(page)


@only_on("sqlite")
def test_a_rule_that_never_ran_is_listed_once_its_column_is_gone(gateway, lake):
    save(gateway.admin, CUSTOMERS, rules(ssn=HAS_SSN))
    assert statuses(quality_results(gateway.admin)) == []

    create_table(lake, "curated/customers", id="long")
    gateway.admin.sync()

    assert statuses(quality_results(gateway.admin)) == [("curated.customers", "ssn", "ERRORED")]


@only_on("sqlite")
def test_two_jobs_checks_of_one_name_are_paged_apart(gateway):
    admin, event = gateway.admin, asserted(1, facet.Assertion("not_null", False, "id"))
    other = event | {"job": event["job"] | {"name": "other"}, "run": {"runId": str(uuid4())}}
    admin.post(event, other)

    first = quality_results(admin, first=1, sources=["openlineage"])
    rest = quality_results(admin, after=first["pageInfo"]["endCursor"])

    assert statuses(first) == statuses(rest) != []
    assert (first["totals"]["failedCount"], first["totals"]["failedTableCount"]) == (2, 1)


@only_on("sqlite")
def test_only_tables_with_visible_results_count_towards_the_limit(start):
    gateway = start(limits={"search_checks": 1})
    check_tables(gateway.admin)

    assert gateway.admin.error(RESULTS)["limit"] == "search_checks"
    assert quality_results(gateway.analyst)["totalCount"] == 1


def test_on_trino_a_masked_reader_cannot_filter_by_an_outcome(on_trino, table_rule):  # noqa: F811
    table = on_trino.create("t", "SELECT 'ann' AS name")
    rule = {"user": "some", "schema": on_trino.schema, "privileges": ["SELECT"]}
    table_rule(rule | {"columns": [{"name": "name", "mask": "'***'"}]}, "SHOW SCHEMAS FROM delta")
    run_rules(
        on_trino.start(), table, guess={"acceptedValues": {"column": "name", "values": ["x"]}}
    )
    alike, masked = on_trino.user("keeper"), on_trino.user("some")

    assert [quality_facet(each) for each in (alike, masked)] == [{"FAILED": 1}, {"WITHHELD": 1}]
    assert [len(hits(each, "", quality=["FAILED"])) for each in (alike, masked)] == [1, 0]
    failed = [quality_results(each, statuses=["FAILED"]) for each in (alike, masked)]
    assert [page["totalCount"] for page in failed] == [1, 0]
