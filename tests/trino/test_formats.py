"""What a name on a shared metastore really is."""

import pytest

from tests.access.edits import EDITS, edit_codes
from tests.harness.gateway import names

FACTS = "relationType tableFormat readableAs { qualifiedName }"


def facts(client, table):
    found = client.table(table, FACTS)
    return (
        found["relationType"],
        found["tableFormat"],
        found["readableAs"] and found["readableAs"]["qualifiedName"],
    )


def test_a_format_is_verified_by_the_connector_that_opens_the_table(start):
    everything = start().user("everything")
    expected = {
        "delta.raw.orders": ("TABLE", "DELTA", None),
        "iceberg.curated.events": ("TABLE", "ICEBERG", None),
        "hive.raw.clicks": ("TABLE", "HIVE", None),
        "delta.curated.events": ("TABLE", "ICEBERG", "iceberg.curated.events"),
        "hive.raw.orders": ("TABLE", "DELTA", "delta.raw.orders"),
        "iceberg.raw.clicks": ("TABLE", "HIVE", "hive.raw.clicks"),
        "delta.curated.big_orders": ("VIEW", None, None),
        "iceberg.curated.event_counts": ("MATERIALIZED_VIEW", None, None),
        "delta.curated.event_counts": ("MATERIALIZED_VIEW", None, "iceberg.curated.event_counts"),
        "hive.curated.event_counts": ("MATERIALIZED_VIEW", None, "iceberg.curated.event_counts"),
    }

    assert {table: facts(everything, table) for table in expected} == expected
    assert everything.table("iceberg.curated.event_counts", "viewDefinition")[
        "viewDefinition"
    ].startswith("SELECT count(*)")


def test_an_iceberg_table_listed_in_delta_offers_nothing(start):
    admin = start().user("everything", "platform_admin")
    reply = admin.entity_reply(
        "delta.curated.events",
        "id capabilities columns { totalCount } lineage { truncated } qualityConfig { id }",
        "Table",
    )

    assert reply["data"]["entity"]["capabilities"] == []
    assert [error["extensions"]["code"] for error in reply["errors"]] == ["UNSUPPORTED"] * 3
    assert reply["data"]["entity"]["id"] != admin.get("iceberg.curated.events", "id")["id"]
    assert edit_codes(admin, "delta.curated.events") == dict.fromkeys(EDITS, "UNSUPPORTED")


def test_only_sight_of_the_real_table_unlocks_its_annotations(start):
    gateway = start()
    gateway.user("everything", "steward").mutate(
        "addTags", "iceberg.curated.secrets", tags=["secret"]
    )

    assert gateway.user("everything").tags("delta.curated.secrets") == ["secret"]
    assert gateway.user("some").tags("delta.curated.secrets") == []
    assert facts(gateway.user("some"), "delta.curated.secrets") == ("TABLE", "ICEBERG", None)


def test_each_dataset_stands_once_among_entities(start):
    gateway = start({"exclude_catalogs": ["memory", "redirecting"]}, limits={"engine_seconds": 120})
    page = gateway.user("everything").ask(
        "{ entities(kinds: [DATASET]) { totalCount nodes { qualifiedName } } }"
    )

    assert page["totalCount"] == 10
    assert names(page, "qualifiedName") == [
        *(f"delta.curated.{name}" for name in ("big_orders", "customers", "orders", "payroll")),
        *("delta.finance.salaries", "delta.raw.orders", "hive.raw.clicks"),
        *(f"iceberg.curated.{name}" for name in ("event_counts", "events", "secrets")),
    ]


def test_a_shared_view_is_one_dataset_and_visible_through_any_catalog(start):
    gateway = start({"metastores": [{"catalogs": ["hive", "delta", "iceberg"]}]})
    view = gateway.user("everything").get("delta.curated.big_orders", "id")
    gateway.user("everything", "steward").mutate(
        "addTags", "iceberg.curated.big_orders", tags=["view"]
    )
    some = gateway.user("some")

    assert some.get("hive") is None
    assert some.get(view, "qualifiedName description tags { name }") == {
        "qualifiedName": "hive.curated.big_orders",
        "description": "Over 100",
        "tags": [{"name": "view"}],
    }


def test_with_no_metastore_declared_a_foreign_format_is_unknown(start):
    everything = start({"metastores": []}).user("everything")

    assert facts(everything, "delta.curated.events")[1:] == ("UNKNOWN", None)
    assert everything.get("delta.curated.events", "capabilities") == {"capabilities": []}
    assert facts(everything, "delta.curated.orders") == ("TABLE", "DELTA", None)


@pytest.mark.parametrize(
    "metastores",
    [[], [{"catalogs": ["redirecting"]}], [{"catalogs": ["redirecting", "delta", "iceberg"]}]],
)
def test_a_redirected_table_has_its_true_format_and_one_identity(start, metastores):
    everything = start({"metastores": metastores, "exclude_catalogs": ["hive"]}).user("everything")

    assert facts(everything, "redirecting.curated.orders") == ("TABLE", "DELTA", None)
    assert facts(everything, "redirecting.raw.clicks") == ("TABLE", "HIVE", None)
    assert everything.get("redirecting.curated.events") == everything.get("iceberg.curated.events")
    assert everything.columns("redirecting.curated.orders") == ["id", "amount"]


def test_comments_nested_fields_and_urns_come_from_trino(start):
    fields = """urn description schema { urn catalog { urn connector } } columns {
        nodes { description isNullable fields { path dataType } } }"""
    table = start().user("everything").table("DELTA.Raw.Orders", fields)
    key, _, _, ship_to, lines = table["columns"]["nodes"]

    assert (table["urn"], table["description"]) == (
        "urn:li:dataset:(urn:li:dataPlatform:trino,delta.raw.orders,PROD)",
        "Orders as they arrive",
    )
    # The container ids that DataHub computes for the same catalog and schema.
    assert table["schema"] == {
        "urn": "urn:li:container:4380c34a84327500e21a39b280281f7c",
        "catalog": {
            "urn": "urn:li:container:d74173c6a98ef4b6d2585c5507051d80",
            "connector": "delta_lake",
        },
    }
    assert key == {"description": "Order number", "isNullable": False, "fields": []}
    assert ship_to["fields"][1] == {"path": 'ship_to."post code"', "dataType": "varchar"}
    assert [field["path"] for field in lines["fields"]] == ["lines.sku", "lines.quantity"]


def test_names_with_quotes_stay_names_in_every_statement(start):
    odd = {"path": ["memory", "it's; odd", 'a.b "c" 表']}
    table = (
        start()
        .user("everything")
        .table(
            odd,
            """tableFormat can(capability: PREVIEW) { allowed } columns { nodes {
                path fields { name } } }""",
        )
    )

    assert (table["tableFormat"], table["can"]) == ("NATIVE", {"allowed": True})
    assert table["columns"]["nodes"] == [
        {"path": '"x.y"', "fields": []},
        {"path": "pair", "fields": [{"name": "field0"}, {"name": "field1"}]},
    ]
