import pytest

from lakegraph.model.errors import DependencyUnavailable
from lakegraph.model.urn import UrnScheme
from tests.harness.events import dataset, event, outside
from tests.harness.gateway import names, only_error
from tests.harness.lakehouse import create_table, urn

NODE = "query($id: ID!) { node(id: $id) { __typename id } }"
ENTITIES = """query($kinds: [EntityKind!], $platforms: [String!], $after: String, $first: Int) {
  entities(kinds: $kinds, platforms: $platforms, first: $first, after: $after) {
    totalCount nodes { __typename id urn qualifiedName } pageInfo { hasNextPage endCursor }
} }"""
ALL_KINDS = ["CATALOG", "SCHEMA", "DATASET", "COLUMN", "DATA_JOB", "DATA_FLOW"]


@pytest.fixture
def populated(gateway):
    source = outside("shop.public.orders", schema={"fields": [{"name": "id"}, {"name": "total"}]})
    gateway.admin.post(event("copy", [source], ["raw.orders"], parent="nightly"))
    return gateway


def test_every_entity_is_found_again_by_its_id_and_urn(populated):
    listed = populated.member.ask(ENTITIES, kinds=ALL_KINDS)["nodes"]

    assert len({entity["__typename"] for entity in listed}) == 7
    for entity in listed:
        assert populated.member.ask(NODE, id=entity["id"]) == {
            "__typename": entity["__typename"],
            "id": entity["id"],
        }
        assert populated.member.get({"urn": entity["urn"]}, "id") == {"id": entity["id"]}


def test_entities_page_across_kinds_with_no_gap_or_repeat(populated):
    whole = populated.member.ask(ENTITIES, kinds=ALL_KINDS)
    paged, after = [], None
    while not paged or after:
        page = populated.member.ask(ENTITIES, kinds=ALL_KINDS, first=3, after=after)
        paged += page["nodes"]
        after = page["pageInfo"]["hasNextPage"] and page["pageInfo"]["endCursor"]

    assert paged == whole["nodes"]
    assert whole["totalCount"] == len(paged) == 1 + 3 + 5 + 1 + 1 + 20


def test_entities_leave_out_columns_unless_asked_and_filter_by_platform(populated):
    assert "Column" not in names(populated.member.ask(ENTITIES), "__typename")
    page = populated.member.ask(ENTITIES, platforms=["postgres"])
    assert (names(page, "qualifiedName"), page["totalCount"]) == (["shop.public.orders"], 1)


@pytest.mark.parametrize(
    "name",
    [
        "lake.raw.orders",
        'LAKE."Raw".`orders`',
        "delta-lake.lake.raw.orders",
        "raw.orders",
        "hive://hms:9083/raw.orders",
        "s3a://lake/wh/raw/orders/",
    ],
)
def test_a_table_is_found_by_any_way_of_typing_it(populated, name):
    assert populated.member.get({"name": name}) == {"urn": urn("raw.orders")}


def test_a_name_with_several_visible_matches_lists_them(gateway):
    gateway.admin.post(event("j", [outside("raw.orders")], [dataset("raw.orders")]))
    error = only_error(gateway.member.entity_reply({"name": "raw.orders"}, "id"))
    in_postgres = "urn:li:dataset:(urn:li:dataPlatform:postgres,db.raw.orders,PROD)"

    assert (error["code"], error["candidates"]) == ("BAD_INPUT", [urn("raw.orders"), in_postgres])
    assert gateway.analyst.get({"name": "raw.orders"}) == {"urn": in_postgres}
    assert gateway.member.get({"name": "postgres.raw.orders"}) == {"urn": in_postgres}


def test_awkward_names_keep_their_identity(gateway, lake):
    create_table(lake, "a.b/c,(d) é", **{"x.y": "long"})
    create_table(lake, "a/b.c,(d) é")
    column = gateway.member.get({"path": ["lake", "a.b", "c,(d) é", "x.y"]}, "id urn qualifiedName")

    table = urn("a%2Eb.c%2C%28d%29 é")
    assert column["urn"] == f"urn:li:schemaField:({table},x%2Ey)"
    assert column["qualifiedName"] == 'lake."a.b".c,(d) é."x.y"'
    assert gateway.member.get({"id": column["id"]}) == {"urn": column["urn"]}
    assert gateway.member.get({"name": 'lake."a.b".c,(d) é'}) == {"urn": table}


def test_text_that_a_bulk_load_could_misread_is_stored_as_it_is(gateway):
    texts = ["\\N", "a\tb", "a\n\\.\nb", "a\r\\", '"a",b']
    fields = [{"name": f"c{at}", "description": text} for at, text in enumerate(texts)]
    jobs = [event(text, [outside("shop.s.t", schema={"fields": fields})], []) for text in texts]
    gateway.admin.post(*jobs)

    assert sorted(gateway.admin.listed("DATA_JOB", field="name")) == sorted(texts)
    columns = gateway.admin.get(
        {"name": "shop.s.t"}, "columns { nodes { description } }", "Dataset"
    )
    assert names(columns["columns"], "description") == texts


def test_a_well_formed_ref_to_nothing_is_null(gateway):
    for ref in (
        {"urn": urn("raw.never")},
        {"urn": urn("raw.orders").replace("PROD", "DEV")},
        {"urn": "urn:li:dataset:(urn:li:dataPlatform:kafka,never,PROD)"},
        {"urn": "urn:li:container:0123"},
        {"urn": "urn:li:corpuser:someone"},
        {"path": ["lake", "raw", "orders", "id", "deeper"]},
        {"path": ["lake", "..", "lake"]},
        {"name": "never"},
    ):
        assert gateway.member.get(ref) is None


@pytest.mark.parametrize(
    "ref",
    [
        {"id": "nonsense!"},
        {"id": "aGVsbG8"},
        {"urn": "orders"},
        {"urn": "urn:li:dataset:(a,b)"},
        {"path": []},
        {"name": 'a."b'},
        {"name": "a..b"},
    ],
)
def test_a_malformed_ref_names_its_place(gateway, ref):
    error = only_error(gateway.member.entity_reply(ref, "id"))

    assert (error["code"], error["inputPath"]) == ("BAD_INPUT", ["ref", *ref])


def test_nodes_answers_in_order_and_a_bad_id_fails_alone(gateway):
    table = gateway.member.table("lake.raw.orders", "id qualityConfig { id }")
    ids = [table["qualityConfig"]["id"], "bad", table["id"]]
    query = "query($ids: [ID!]!) { nodes(ids: $ids) { __typename } }"
    reply = gateway.member.reply(query, ids=ids)

    assert reply["data"]["nodes"] == [
        {"__typename": "QualityConfig"},
        None,
        {"__typename": "Table"},
    ]
    assert only_error(reply)["inputPath"] == ["ids", 1]
    assert gateway.analyst.ask(query, ids=ids[::2]) == [None, None]


def test_a_schema_that_cannot_be_listed_is_an_outage_and_not_a_miss(gateway):
    async def fail(*_):
        raise DependencyUnavailable("lake", "No answer.")

    gateway.installation.router.engines["lake"].client.list_schemas = fail
    raw = {"urn": UrnScheme("delta-lake").container("lake", "raw")}

    assert only_error(gateway.member.entity_reply(raw, "id"))["code"] == "DEPENDENCY_UNAVAILABLE"
