"""Column lineage from OpenLineage events, and the walks that follow it."""

import pytest

from tests.harness.columns import EDGES, fed, impact, mappings
from tests.harness.events import arrows, dataset, event, outside
from tests.harness.gateway import only_error

A, B, C, D = (outside(name) for name in "abcd")


def sql(query):
    return {"query": query}


def test_a_column_is_followed_through_its_renames(gateway):
    gateway.admin.post(
        event("j", [A], [fed(B, (A, "amount", "gross"), (A, "id", "id"))]),
        event("k", [B], [fed(C, (B, "gross", "total"))]),
        event("l", [B], [fed(D, (B, "id", "key"), (B, "id", None))]),
    )
    member, a, c = gateway.member, {"name": "postgres.a"}, {"name": "postgres.c"}

    assert impact(member, a, "amount") == {"b": ["gross"], "c": ["total"]}
    assert mappings(member, a, 'column: "amount"') == ["a.amount > b.gross", "b.gross > c.total"]
    assert arrows(member, c, 'column: "total"') == ["a > j", "b > k", "j > b", "k > c"]


def test_a_job_that_copies_two_tables_does_not_cross_them(gateway):
    gateway.admin.post(event("copy", [A, B], [fed(C, (A, "x", "x")), fed(D, (B, "y", "y"))]))
    member, a = gateway.member, {"name": "postgres.a"}

    assert list(impact(member, a)) == ["c"]
    assert arrows(member, a, "collapseJobs: true") == ["a > c"]
    assert member.get(a, "downstreamCount", "Dataset") == {"downstreamCount": 1}


@pytest.mark.parametrize(
    "outputs", [[fed(C, (A, "x", "x")), D], [fed(C, (B, "x", "x")), fed(D, (B, "y", "y"))]]
)
def test_a_pair_stays_unless_mappings_account_for_both_of_its_ends(gateway, outputs):
    gateway.admin.post(event("copy", [A, B], outputs))

    assert sorted(impact(gateway.member, {"name": "postgres.a"})) == ["c", "d"]


def test_a_hop_with_no_column_lineage_makes_all_beyond_it_unknown(gateway):
    gateway.admin.post(
        event("j", [A], [fed(B, (A, "x", "y"), (A, "is_new", None))]),
        event("k", [B], [C]),
        event("l", [C], [fed(D, (C, "z", "z"), (C, "is_new", None))]),
    )
    member, a = gateway.member, {"name": "postgres.a"}

    assert impact(member, a, "x") == {"b": ["y"], "c": None, "d": None}
    assert impact(member, a, "x", "certain") == {"b": True, "c": False, "d": False}
    edges = member.get(a, f"lineage {{ {EDGES} }}", "Dataset")["lineage"]["edges"]
    assert [e["columnsComplete"] for e in edges if e["kind"] == "OUTPUT"] == [True, None, True]


def test_a_column_that_only_filters_reaches_the_whole_target(gateway):
    gateway.admin.post(
        event("j", [A], [fed(B, (A, "status", None), (A, "x", "x"))]),
        event("k", [B], [fed(C, (B, "x", "x"))]),
    )
    member, a = gateway.member, {"name": "postgres.a"}

    assert impact(member, a, "status", "whole") == {"b": True, "c": True}
    assert mappings(member, a, "depth: 1") == ["a.status ~ b.*", "a.x > b.x"]


def test_a_column_is_one_whatever_case_a_producer_gives_it(gateway):
    customers, revenue = "curated.customers", "marts.revenue"
    gateway.admin.post(
        event("spark", [A], [fed(customers, (A, "mail", "EMAIL"))]),
        event("trino", [customers], [fed(revenue, (customers, "email", "Total"))]),
    )

    found = impact(gateway.member, {"name": "postgres.a"}, "mail")
    assert found == {customers: ["Email"], revenue: ["total"]}


def test_a_struct_and_its_fields_reach_each_other(gateway):
    customers = "curated.customers"
    gateway.admin.post(
        event(
            "j", [customers], [fed(A, (customers, "address.city", "city"), (customers, "id", None))]
        ),
        event("k", [customers], [fed(B, (customers, "address", "place"))]),
    )
    member, table = gateway.member, "lake.curated.customers"

    assert impact(member, table, "address") == {"a": ["city"], "b": ["place"]}
    assert impact(member, table, r"address.\"post code\"") == {"b": ["place"]}


def test_a_later_run_replaces_mappings_and_one_without_any_keeps_them(gateway):
    admin, a = gateway.admin, {"name": "postgres.a"}
    admin.post(event("j", [A], [fed(B, (A, "old", "x"))], 0), event("j", [A], [B], 1))
    assert mappings(admin, a) == ["a.old > b.x"]

    admin.post(event("j", [A], [fed(B, (A, "new", "x"))], 2))
    assert mappings(admin, a) == ["a.new > b.x"]


def test_a_run_that_writes_under_another_name_replaces_the_mappings_too(gateway):
    partition = dataset("wh/marts/revenue/day=1", "s3://lake")
    gateway.admin.post(
        event("j", [A], [fed(partition, (A, "old", "total"))], 0),
        event("j", [A], [fed("marts.revenue", (A, "new", "total"))], 1),
    )

    assert mappings(gateway.member, "lake.marts.revenue") == ["a.new > marts.revenue.total"]


def test_a_jobs_sql_gives_the_columns_that_its_producer_did_not(gateway):
    gateway.admin.sync()
    query = """INSERT INTO marts.revenue
        SELECT day, sum(amount) FROM curated.orders WHERE status = 'paid' GROUP BY day"""
    gateway.admin.post(event("j", ["curated.orders"], ["marts.revenue"], sql=sql(query)))

    found = mappings(gateway.member, "lake.marts.revenue")
    assert "curated.orders.amount > marts.revenue.total" in found
    assert "curated.orders.status ~ marts.revenue.*" in found
    assert impact(gateway.member, "lake.curated.orders", "placed_at") == {}


def test_sql_that_cannot_be_parsed_costs_only_its_own_columns(gateway):
    gateway.admin.post(
        event("j", [A], [B], sql=sql("INSERT INTO b SELECT (((")),
        event("k", [A], [C], sql=sql("INSERT INTO c (y) SELECT x FROM a")),
    )

    assert impact(gateway.member, {"name": "postgres.a"}, "x") == {"b": None, "c": ["y"]}


def test_a_hidden_column_or_table_gives_no_mapping(gateway):
    customers, raw = "curated.customers", "raw.orders"
    links = [(customers, "ssn", "who"), (customers, "id", "id"), (raw, "amount", "amount")]
    gateway.admin.post(
        event("export", [customers, raw], [fed(A, *links)]),
        event("load", [B], [fed(customers, (B, "x", "ssn"), (B, "x", "id"))]),
    )
    analyst, a, b = gateway.analyst, {"name": "postgres.a"}, {"name": "postgres.b"}

    assert len(mappings(gateway.member, a)) == 5
    assert mappings(analyst, a) == ["b.x > curated.customers.id", "curated.customers.id > a.id"]
    assert impact(analyst, b, "x")[customers] == ["id"]


@pytest.mark.parametrize("column", ["ssn", "nothing"])
@pytest.mark.parametrize("field", ["impact", "lineage"])
def test_a_hidden_column_is_refused_like_a_missing_one(gateway, field, column):
    asked = f'{field}(column: "{column}") {{ truncated }}'
    error = only_error(gateway.analyst.entity_reply("lake.curated.customers", asked, "Table"))

    assert error["code"] == "NOT_FOUND"
    assert error["message"] == "The dataset has no such column that you can see."


@pytest.mark.parametrize(
    ("query", "reached"),
    [
        ("INSERT INTO b (x, y) SELECT x, y FROM a", {"b": ["y"]}),
        ("INSERT INTO b SELECT (((", {"b": None}),
        ("INSERT INTO b (x) SELECT x FROM a", {}),
    ],
)
def test_a_facet_with_no_filters_is_complete_only_as_far_as_its_sql_agrees(gateway, query, reached):
    gateway.admin.post(event("j", [A], [fed(B, (A, "x", "x"))], sql=sql(query)))

    assert impact(gateway.member, {"name": "postgres.a"}, "y") == reached


def test_sql_that_is_only_partly_understood_rules_out_no_pair(gateway):
    query = "INSERT INTO c (x) SELECT x FROM a; INSERT INTO d (x) SELECT x FROM b; CALL mix()"
    gateway.admin.post(event("j", [A, B], [C, D], sql=sql(query)))

    assert sorted(impact(gateway.member, {"name": "postgres.a"})) == ["c", "d"]
