"""The orders of a search, and what a text finds first."""

import json
from datetime import UTC, datetime, timedelta

from tests.harness.discovery import facets, hits, reasons, search
from tests.harness.events import METASTORE, event, label, now, outside
from tests.harness.lakehouse import create_table

ORDERED = """query($text: String!, $order: SearchOrder, $first: Int, $after: String) {
    search(text: $text, orderBy: $order, first: $first, after: $after) {
        totalCount pageInfo { hasNextPage endCursor }
        nodes { entity { name urn qualifiedName } } } }"""


def ordered(client, text, order, size=1000):
    found, page = [], {"pageInfo": {"hasNextPage": True, "endCursor": None}}
    while page["pageInfo"]["hasNextPage"]:
        after = page["pageInfo"]["endCursor"]
        page = client.ask(ORDERED, text=text, order=order, first=size, after=after)
        found += page["nodes"]
    assert page["totalCount"] == len(found)
    return found


def test_name_order_has_the_same_hits_in_pages_of_any_size(gateway, lake):
    create_table(lake, "curated/Zed", ssn_checked="boolean")
    names = ["ßa", "ssb", "Ssc", "é", "x", *(f"{c}{n}_t" for c in "aBc" for n in range(200))]
    gateway.admin.post(event("Job", ["raw.orders"], [outside(f"a.b.{name}") for name in names]))
    gateway.admin.post(event("ssn_job", ["curated.orders"], ["marts.revenue"]))

    for client in (gateway.member, gateway.analyst):
        for text, size in (("", 1000), ("", 97), ("ssn", 1), ("orders", 1)):
            hits = ordered(client, text, "RELEVANCE")
            hits.sort(key=lambda hit: (hit["entity"]["name"].casefold(), hit["entity"]["urn"]))
            assert hits and ordered(client, text, "NAME", size) == hits
    cursor = client.ask(ORDERED, text="", first=1)["pageInfo"]["endCursor"]
    assert client.error(ORDERED, text="", order="NAME", after=cursor)["inputPath"] == ["after"]


def test_the_last_write_or_use_decides_and_relevance_breaks_ties(start, lake, tmp_path):
    for schema in ("busy", "new", "old", "plain", "trusted"):
        create_table(lake, f"{schema}/leads")
    counts = {"busy": 30, "old": 1}
    queries = [
        {"query": f"SELECT {n} FROM {schema}.leads", "user": f"user{n}", "timestamp": now()}
        for schema, count in counts.items()
        for n in range(count)
    ]
    (log := tmp_path / "log.jsonl").write_text("\n".join(map(json.dumps, queries)))
    source = {"kind": "sql", "path": log, "platform": "trino", "namespace": METASTORE}
    admin = start(sources={"log": source | {"sync_interval_seconds": 0}}).admin
    admin.sync()
    admin.mutate("setCertification", "lake.trusted.leads", certified=True)
    for schema, days in (("new", 100), ("old", 101)):
        at = (datetime.now(UTC) - timedelta(days=days)).isoformat()
        admin.post(event(schema, outputs=[f"{schema}.leads"]) | {"eventTime": at})

    def schemas(order):
        return [label(hit).split(".")[0] for hit in ordered(admin, "leads", order, 2)]

    assert schemas("LAST_WRITTEN") == ["new", "old", "trusted", "busy", "plain"]
    assert schemas("MOST_USED")[:3] == ["busy", "old", "trusted"]


def test_a_schema_and_a_name_with_a_space_between_find_that_table_first(gateway, lake):
    for name in ("sales/customers", "sales/order_items", "marts/sales_customers", "x/sales_items"):
        create_table(lake, name)
    gateway.admin.mutate("setCertification", "lake.marts.sales_customers", certified=True)

    for text in ("sales customers", "lake sales customers", "Sales  customer", "sales.customers"):
        assert hits(gateway.member, text)[0] == "sales.customers", text
    assert hits(gateway.member, "sales order items")[0] == "sales.order_items"
    assert hits(gateway.member, "sales_customers")[0] == "marts.sales_customers"


def test_an_owners_name_finds_what_they_own_and_what_that_holds(gateway):
    admin, pat = gateway.admin, [{"kind": "USER", "name": "pat.jones@example.com"}]
    admin.mutate("addOwners", "lake.curated", owners=[{"kind": "GROUP", "name": "Finance"}])
    admin.mutate("addOwners", "lake.raw.orders", owners=pat)

    found = reasons(gateway.member, "finance", kinds=["DATASET"])
    assert sorted(found) == ["curated.customers", "curated.orders"]
    assert found["curated.orders"][0] == """An owner's name matches "finance"."""
    assert hits(admin, "jones orders") == ["raw.orders"]
    assert hits(gateway.analyst, "jones") == []
    admin.mutate("removeOwners", "lake.raw.orders", owners=pat)
    assert hits(admin, "jones") == []


def test_tags_that_sources_spell_in_different_cases_are_one(gateway):
    admin = gateway.admin
    admin.mutate("addTags", "lake.raw.orders", tags=["Core"])
    admin.mutate("addTags", "lake.curated.orders.id", tags=["core"])

    assert sorted(hits(admin, "", tags=["CORE"])) == ["curated.orders", "raw.orders"]
    assert facets(search(admin, ""))["TAG"] == {"Core": 2}
    assert admin.ask("{ tags { nodes { name } } }")["nodes"] == [{"name": "Core"}]
