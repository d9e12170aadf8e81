"""OpenLineage's assertions and dbt's test results, beside a table's own rules."""

from itertools import permutations

import pytest
from openlineage.client.facet_v2 import data_quality_assertions_dataset as facet
from openlineage.client.serde import Serde

from lakegraph.sources.dbt.source import DBT
from lakegraph.sources.records import ChecksRecord
from tests.harness.events import at, dataset, event
from tests.harness.project import IN_LAKE, ORDERS, RAW, project, settings
from tests.sources.dbt_project import artifact, node, write
from tests.sources.reading import Reading
from tests.tables.asking import outcomes, runs, summary

CUSTOMERS, CURATED = "lake.curated.customers", "lake.curated.orders"


def asserted(hour, *assertions, run=None):
    said = Serde.to_dict(facet.DataQualityAssertionsDatasetFacet(list(assertions)))
    checked = dataset("curated.customers") | {"inputFacets": {"dataQualityAssertions": said}}
    return event("suite", [checked], hour=hour, run=run)


def dbt_test(name, *parents, **fields):
    return node(name, "test", parents=parents or [ORDERS], **IN_LAKE, **fields)


def run_results(hour, **statuses):
    results = [
        {"unique_id": f"test.shop.{name}", "status": status, "failures": failures}
        for name, (status, failures) in statuses.items()
    ]
    metadata = {"generated_at": at(hour), "invocation_id": f"run {hour}"}
    return artifact("run-results", 6, **metadata) | {"results": results}


@pytest.fixture
def load(start, tmp_path):
    gateway = start(sources={"shop": {"kind": "dbt", **settings(tmp_path / "manifest.json")}})

    def load(tests, results):
        write(tmp_path / "manifest.json", project(*tests))
        write(tmp_path / "run_results.json", results)
        gateway.admin.sync()
        return gateway

    return load


def test_assertions_show_as_runs_and_the_latest_stands_in_any_order(gateway):
    events = [
        asserted(0, facet.Assertion("not_null", False, "id"), facet.Assertion("gone", False)),
        asserted(1, facet.Assertion("not_null", True, "id"), run="second"),
        asserted(
            2,
            facet.Assertion("unique", False, "id", severity="warn", actual="a secret"),
            facet.Assertion("freshness", False, status="skip"),
            run="second",
        ),
    ]
    for number, order in enumerate(permutations(events)):
        admin = gateway.user("ada", "platform_admin", workspace=f"w{number}")
        for each in (*order, order[0]):
            admin.post(each)

        second, first = runs(admin, CUSTOMERS)
        assert (first["status"], first["source"], first["trigger"]) == (
            *("FAILED", "openlineage", "SOURCE"),
        )
        assert (len(second["results"]), "secret" in str(second)) == (3, False)
        assert summary(admin, CUSTOMERS) == {
            "status": "ERRORED",
            "passed": 1,
            "warning": 1,
            "errored": 1,
        }


def test_a_check_that_is_on_a_hidden_column_or_spells_it_out_is_hidden(gateway):
    assertions = [
        facet.Assertion("not_null", False, "SSN"),
        facet.Assertion("custom", False, name="assert_ssn_is_valid"),
        facet.Assertion("custom", False, name="ssnIsValid"),
        facet.Assertion("custom", False, name="hasSSNPrefix"),
        facet.Assertion("custom", True, name="assert_lessness"),
    ]
    gateway.admin.post(asserted(0, *assertions))

    assert summary(gateway.member, CUSTOMERS)["failed"] == 4
    assert summary(gateway.analyst, CUSTOMERS) == {"status": "PASSED", "passed": 1}


def test_a_check_counts_however_its_columns_are_spelt_unless_it_could_mean_a_hidden_one(gateway):
    spellings = ['"Email"', "id, `Email`", "customers.id", 'id, "ssn"', '"unclosed']
    checks = (facet.Assertion("x", False, each, name=str(at)) for at, each in enumerate(spellings))
    gateway.admin.post(asserted(0, *checks))

    assert summary(gateway.member, CUSTOMERS) == {"status": "FAILED", "failed": 5}
    assert list(outcomes(runs(gateway.analyst, CUSTOMERS)[0])) == ["0", "1"]


def test_dbts_results_add_up_and_a_removed_test_stops_counting(load):
    tests = [dbt_test("a", column_name="id"), dbt_test("b"), dbt_test("c"), dbt_test("d")]
    first = run_results(
        0, a=("success", 3.0), b=("warn", "1"), c=("error", None), d=("skipped", None)
    )
    admin = load(tests, first).admin
    assert outcomes(runs(admin, CURATED)[0]) == {
        "a": ("FAILED", 3),
        "b": ("FAILED", 1),
        "c": ("ERRORED", None),
        "d": ("ERRORED", None),
    }

    load(tests, run_results(1, c=("pass", 0), d=("pass", 0)))
    assert summary(admin, CURATED) == {"status": "FAILED", "failed": 1, "warning": 1, "passed": 2}

    load(tests[1:], run_results(2, b=("success", None)))
    assert summary(admin, CURATED) == {"status": "PASSED", "warning": 1, "passed": 2}
    assert len(runs(admin, CURATED)) == 2


def test_a_dbt_test_that_reads_a_hidden_table_is_hidden(load):
    given = {"kwargs": {"column_name": "id", "field": "id", "model": "{{ ref('orders') }}"}}
    test = dbt_test("known", ORDERS, RAW, attached_node=ORDERS["unique_id"], test_metadata=given)
    gateway = load([test], run_results(0, known=("fail", 1)))

    assert summary(gateway.member, CURATED)["status"] == "FAILED"
    assert runs(gateway.analyst, CURATED) == runs(gateway.member, "lake.raw.orders") == []


def test_damaged_run_results_are_named_and_the_manifest_still_loads(load):
    admin = load([], '{"metadata": {"dbt_schema').admin

    (source,) = admin.ask("{ sources { health { problems } } }")
    assert "run_results.json" in source["health"]["problems"][0]
    assert admin.tags(CURATED) == ["core"]


@pytest.mark.parametrize(
    ("manifest", "passed"), [("pagila_v11_manifest_2.json", 7), ("jaffle_v12_manifest.json", 0)]
)
def test_public_run_results_count_only_the_tests_that_ran(corpus, manifest, passed):
    items = Reading(DBT, corpus / "dbt" / manifest).items
    checks = [check for item in items if isinstance(item, ChecksRecord) for check in item.checks]

    assert [check.status for check in checks] == ["PASSED"] * passed
