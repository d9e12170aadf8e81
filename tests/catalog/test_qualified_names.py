"""The `qualifiedName` of a column, a schema or a catalog, as the `name` of a ref."""

from unittest import mock

from lakegraph.model.errors import DependencyUnavailable
from tests.harness.columns import check
from tests.harness.events import dataset, event, outside
from tests.harness.gateway import only_error
from tests.harness.lakehouse import create_table
from tests.harness.stores import only_on

EVERYTHING = """{ entities(kinds: [CATALOG, SCHEMA, DATASET, COLUMN], first: 1000) { nodes {
    urn qualifiedName ... on Column { fields { urn qualifiedName } }
    ... on ExternalDataset { columns { nodes { urn qualifiedName } } } } } }"""


def having(*columns):
    return {"schema": {"fields": [{"name": name, "type": "int"} for name in columns]}}


def test_every_qualified_name_in_the_tree_finds_its_own_entity(gateway, lake):
    create_table(lake, "a.b/c,(d) é", **{"x.y": "long", 'say "hi"': "long", "km/h": "long"})
    file = dataset("exports/day.csv", "s3://elsewhere", **having("id"))
    gateway.admin.post(event("j", [outside("shop.public.orders", **having("a.b", "id"))], [file]))
    listed = gateway.member.ask(EVERYTHING)["nodes"]
    listed += [field for each in listed for field in each.get("fields", ())]
    listed += [column for each in listed for column in each.get("columns", {}).get("nodes", ())]
    urns = {each["qualifiedName"]: each["urn"] for each in listed}

    assert {"lake", 'lake.curated.customers.address."post code"'} <= urns.keys()
    assert {'shop.public.orders."a.b"', 'lake."a.b".c,(d) é."km/h"'} <= urns.keys()
    assert {name: gateway.member.get({"name": name})["urn"] for name in urns} == urns


@only_on("sqlite")
def test_a_column_is_edited_and_checked_by_name_unless_it_is_hidden(gateway):
    ssn, missing = ({"name": f"lake.curated.customers.{name}"} for name in ("SSN", "nothing"))

    gateway.admin.mutate("setDescription", ssn, description="Never shown")

    assert gateway.admin.get("lake.curated.customers.ssn", "description")["description"]
    assert check(gateway.admin, ssn, "DROP")["breaks"] == []
    assert gateway.analyst.entity_reply(ssn, "urn") == {"data": {"entity": None}}
    for ref in (ssn, missing):
        reply = gateway.analyst.mutation_reply("addTags", ref, tags=["t"])
        assert only_error(reply)["code"] == "NOT_FOUND"
    for name in ("lake.cogrion_system", "lake.cogrion_system.dq_tables.id"):
        reply = gateway.admin.mutation_reply("addTags", {"name": name}, tags=["t"])
        assert only_error(reply)["code"] == "RESERVED_SCHEMA"


@only_on("sqlite")
def test_a_dataset_keeps_its_name_and_columns_that_share_one_are_candidates(gateway):
    topics = [
        dataset("clicks", "kafka://k:9092", **having("v2")),
        dataset("clicks.v2", "kafka://k:9092"),
    ]
    gateway.admin.post(event("j", [outside("raw.orders", **having("id", "own"))], topics))
    gateway.admin.post(event("k", [], ["raw.orders"]))

    assert gateway.member.get({"name": "clicks.v2"}, "kind") == {"kind": "DATASET"}
    assert gateway.member.get({"name": "raw.orders.own"}, "platform") == {"platform": "postgres"}
    error = only_error(gateway.member.entity_reply({"name": "raw.orders.id"}, "id"))
    assert (error["code"], len(error["candidates"])) == ("BAD_INPUT", 2)
    assert gateway.analyst.get({"name": "raw.orders.id"}, "platform") == {"platform": "postgres"}


@only_on("sqlite")
def test_an_outage_fails_a_name_that_could_be_a_schemas_unless_a_column_has_it(gateway):
    gateway.admin.post(event("j", [], [dataset("clicks", "kafka://k:9092", **having("id"))]))
    engine = gateway.installation.router.engines["lake"].client

    with mock.patch.object(engine, "list_catalogs", side_effect=DependencyUnavailable("lake", "")):
        assert gateway.member.get({"name": "clicks.id"}, "kind") == {"kind": "COLUMN"}
        error = only_error(gateway.member.entity_reply({"name": "lake.raw"}, "id"))

    assert error["code"] == "DEPENDENCY_UNAVAILABLE"
