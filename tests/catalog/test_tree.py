import shutil
import time

import pytest

from tests.harness.gateway import names, only_error
from tests.harness.lakehouse import array, create_table, settings, struct, urn

LANDING = "query($p: String) { landing(previous: $p) { state catalog { name } accessRequestUrl } }"
TABLES = """query($first: Int, $after: String, $text: String) { catalog(name: "lake") {
    schema(name: "many") {
  tables(first: $first, after: $after, nameContains: $text) {
    totalCount nodes { name } edges { cursor } pageInfo { hasNextPage hasPreviousPage endCursor }
} } } }"""


def test_the_tree_is_served_before_any_sync(gateway):
    query = "{ catalogs { nodes { name schemas { nodes { name tables { nodes { name } } } } } } }"
    (catalog,) = gateway.member.ask(query)["nodes"]

    assert catalog["name"] == "lake"
    assert {schema["name"]: names(schema["tables"]) for schema in catalog["schemas"]["nodes"]} == {
        "curated": ["customers", "orders"],
        "marts": ["revenue"],
        "raw": ["orders"],
    }


def test_a_table_has_its_names_format_and_comments(gateway):
    fields = """urn qualifiedName platform kind description relationType tableFormat
        readableAs { id } schema { qualifiedName catalog { connector } }
        columns(first: 2) { totalCount nodes { name position dataType isNullable description } }"""

    assert gateway.member.table("lake.raw.orders", fields) == {
        "urn": urn("raw.orders"),
        "qualifiedName": "lake.raw.orders",
        "platform": "delta-lake",
        "kind": "DATASET",
        "description": "Orders as they arrive",
        "relationType": "TABLE",
        "tableFormat": "DELTA",
        "readableAs": None,
        "schema": {"qualifiedName": "lake.raw", "catalog": {"connector": "delta_lake"}},
        "columns": {
            "totalCount": 5,
            "nodes": [
                {
                    "name": "id",
                    "position": 1,
                    "dataType": "long",
                    "isNullable": False,
                    "description": None,
                },
                {
                    "name": "amount",
                    "position": 2,
                    "dataType": "decimal(12,2)",
                    "isNullable": True,
                    "description": "In euros",
                },
            ],
        },
    }


def test_nested_fields_show_through_rows_arrays_and_maps(gateway, lake):
    tagged = {
        "type": "map",
        "keyType": "string",
        "valueType": struct(v="long"),
        "valueContainsNull": True,
    }
    create_table(
        lake,
        "raw/nested",
        grid=array(array(struct(x="long"))),
        tagged=tagged,
        row=struct(**{"a b": struct(c="long")}),
    )
    fields = "columns { nodes { dataType fields { path fields { path } } } }"

    assert gateway.member.table("lake.raw.nested", fields)["columns"]["nodes"] == [
        {"dataType": "array<array<struct<x:long>>>", "fields": [{"path": "grid.x", "fields": []}]},
        {"dataType": "map<string,struct<v:long>>", "fields": [{"path": "tagged.v", "fields": []}]},
        {
            "dataType": 'struct<"a b":struct<c:long>>',
            "fields": [{"path": 'row."a b"', "fields": [{"path": 'row."a b".c'}]}],
        },
    ]
    found = gateway.member.table(
        "lake.raw.nested", r'column(path: "ROW.\"a b\".c") { name dataset { name } }'
    )
    assert found["column"] == {"name": "c", "dataset": {"name": "nested"}}


def test_paging_follows_byte_order_and_survives_a_new_table(gateway, lake):
    created = ["B", "Z", "_x", "a", "a_b", "ab", "é"]
    for name in created:
        create_table(lake, f"many/{name}")
    first = gateway.member.ask(TABLES, first=3)["schema"]["tables"]
    create_table(lake, "many/A_new")
    gateway.admin.sync()
    rest = gateway.member.ask(TABLES, after=first["pageInfo"]["endCursor"])["schema"]["tables"]

    assert names(first) + names(rest) == created
    assert (first["totalCount"], rest["totalCount"]) == (7, 8)
    assert first["pageInfo"] == {
        "hasNextPage": True,
        "hasPreviousPage": False,
        "endCursor": first["edges"][-1]["cursor"],
    }
    assert (rest["pageInfo"]["hasNextPage"], rest["pageInfo"]["hasPreviousPage"]) == (False, True)


@pytest.mark.parametrize(
    ("text", "expected"), [("_", ["a_b"]), ("%", []), ("É", ["é"]), ("' OR 1=1", [])]
)
def test_a_name_filter_is_plain_text_in_any_case(gateway, lake, text, expected):
    for name in ("a_b", "axb", "é"):
        create_table(lake, f"many/{name}")
    page = gateway.member.ask(TABLES, text=text)["schema"]["tables"]

    assert (names(page), page["totalCount"]) == (expected, len(expected))


def test_a_bad_page_request_names_its_argument(gateway, lake):
    create_table(lake, "many/a")
    of_catalogs = gateway.member.ask("{ catalogs { pageInfo { endCursor } } }")["pageInfo"][
        "endCursor"
    ]

    for cursor in (
        "nonsense",
        "",
        "é",
        "WyJ0YWJsZXMiXQ",
        "WyJ0YWJsZXMiLCJcdTAwMDAiXQ",
        of_catalogs,
    ):
        error = gateway.member.error(TABLES, after=cursor)
        assert (error["code"], error["inputPath"]) == ("BAD_INPUT", ["after"])
    assert gateway.member.error(TABLES, first=-1)["inputPath"] == ["first"]
    assert gateway.member.error(TABLES, first=1001)["limit"] == "page_size"
    empty = gateway.member.ask(TABLES, first=0)["schema"]["tables"]
    assert (empty["nodes"], empty["totalCount"], empty["pageInfo"]["hasNextPage"]) == ([], 1, True)


def test_landing_picks_the_previous_then_the_default_then_the_first(start, lake):
    engines = {name: settings(lake) for name in ("b", "c", "a")}
    chosen = start(engines=engines, policy={"default_catalog": "b"}).member
    undecided = start(engines=engines, policy={"default_catalog": "gone"}).member

    assert chosen.ask(LANDING, p="c") == {
        "state": "MANY_CATALOGS",
        "catalog": {"name": "c"},
        "accessRequestUrl": None,
    }
    assert chosen.ask(LANDING, p="gone")["catalog"] == {"name": "b"}
    assert undecided.ask(LANDING)["catalog"] == {"name": "a"}


def test_landing_tells_no_access_from_an_outage(start, lake):
    gateway = start(policy={"access_request_url": "https://example.com/ask"})
    assert gateway.member.ask(LANDING)["state"] == "ONE_CATALOG"
    assert gateway.user("nobody", groups=()).ask(LANDING) == {
        "state": "NO_ACCESS",
        "catalog": None,
        "accessRequestUrl": "https://example.com/ask",
    }
    shutil.rmtree(lake)
    reply = gateway.user("late", groups=()).reply(LANDING)

    assert reply["data"] == {"landing": None}
    error = only_error(reply)
    assert (error["code"], error["dependency"], error["retryable"]) == (
        "DEPENDENCY_UNAVAILABLE",
        "lake",
        True,
    )
    assert str(lake) not in error["message"]


def test_a_lookup_finds_a_table_created_after_the_listing_was_cached(gateway, lake):
    assert gateway.member.tables("lake.raw") == ["orders"]
    create_table(lake, "raw/refunds", id="long")
    time.sleep(2.1)

    assert gateway.member.columns("lake.raw.refunds") == ["id"]


def test_a_changed_column_is_served_before_the_next_sync(start, lake):
    gateway = start(policy={"visibility_ttl_seconds": 0})
    gateway.admin.sync()
    create_table(lake, "marts/revenue", currency="string", total="long")

    columns = gateway.member.table("lake.marts.revenue", "columns { nodes { name dataType } }")
    assert columns["columns"]["nodes"] == [
        {"name": "currency", "dataType": "string"},
        {"name": "total", "dataType": "long"},
    ]


def test_a_broken_table_costs_only_its_own_columns(start, lake):
    gateway = start(policy={"visibility_ttl_seconds": 0})
    gateway.admin.sync()
    log = lake / "curated/orders/_delta_log/00000000000000000000.json"
    intact = log.read_bytes()
    log.write_text("{broken")
    reply = gateway.member.entity_reply(
        "lake.curated", "tables { nodes { tableFormat columns { totalCount } } }", "Schema"
    )

    assert reply["data"]["entity"]["tables"]["nodes"] == [
        {"tableFormat": "DELTA", "columns": {"totalCount": 4}},
        {"tableFormat": "DELTA", "columns": None},
    ]
    assert only_error(reply)["code"] == "DEPENDENCY_UNAVAILABLE"
    log.write_bytes(intact)
    assert len(gateway.member.columns("lake.curated.orders")) == 7


def test_a_cold_listing_costs_the_same_for_10_tables_as_for_1000(start, lake):
    create_table(lake, "few/t0", id="long", name="string")
    for copy in (*(f"few/t{n}" for n in range(1, 10)), *(f"many/t{n}" for n in range(1000))):
        shutil.copytree(lake / "few/t0", lake / copy)
    start().admin.sync()
    fields = """tables(first: 1000) { nodes {
        description tags { name } owners { name } capabilities qualityConfig { version }
        columns { nodes { name description tags { name } owners { name } capabilities } }
    } }"""

    costs = {}
    for schema in ("few", "many"):
        gateway = start()
        calls = gateway.record_engine_calls()
        with gateway.recording_statements(cold=True) as statements:
            tables = gateway.member.get(f"lake.{schema}", fields, "Schema")["tables"]["nodes"]
        # The nine fields that need annotations share a read, and those of the ancestors another.
        racing = sum("annotations." in each for each in statements)
        assert racing <= 2
        costs[len(tables)] = (len(statements) - racing, calls)

    assert costs[10] == costs[1000]
    assert costs[1000][1] == ["list_catalogs", "list_schemas", "list_tables", "list_known_columns"]


@pytest.mark.parametrize("dropped", ["a", "b"])
def test_paging_columns_skips_none_when_one_is_dropped(gateway, lake, dropped):
    create_table(lake, "raw/wide", **dict.fromkeys("abcd", "long"))
    first = gateway.member.table("lake.raw.wide", "columns(first: 2) { pageInfo { endCursor } }")
    create_table(lake, "raw/wide", **dict.fromkeys("abcd".replace(dropped, ""), "long"))
    gateway.admin.sync()
    rest = f'columns(after: "{first["columns"]["pageInfo"]["endCursor"]}") {{ nodes {{ name }} }}'

    assert names(gateway.member.table("lake.raw.wide", rest)["columns"]) == ["c", "d"]
