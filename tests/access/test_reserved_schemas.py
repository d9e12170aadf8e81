import pytest

from lakegraph.model.urn import UrnScheme, public_id
from tests.access.edits import EDITS, can, code_of, edit_codes
from tests.harness.events import arrows, dataset, event, jobs, lineage, resolve
from tests.harness.gateway import names
from tests.harness.lakehouse import urn
from tests.harness.stores import only_on

SYSTEM, INTERNAL = "lake.information_schema.tables", "lake.cogrion_system.dq_tables"
SCHEMAS = """query($s: Boolean!) { catalog(name: "lake") { schemas(includeSystem: $s) {
    totalCount nodes { name isSystem } } } }"""
ALL_RESERVED = dict.fromkeys(EDITS, "RESERVED_SCHEMA")


@pytest.fixture
def admin(gateway):
    """The role with the most rights, whom the engine shows both reserved schemas."""
    gateway.admin.sync()
    return gateway.admin


def spellings(table):
    _, schema, name = table.split(".")
    return [
        table,
        table.upper(),
        {"name": f'"lake"."{schema.title()}".{name}'},
        {"name": f"delta-lake.{table}"},
        {"urn": urn(f"{schema}.{name}")},
        {"id": public_id(urn(f"{schema.upper()}.{name}"))},
    ]


def test_a_system_schema_is_listed_on_request_and_an_internal_one_never(admin):
    plain, with_system = (admin.ask(SCHEMAS, s=include)["schemas"] for include in (False, True))

    assert (names(plain), plain["totalCount"]) == (["curated", "marts", "raw"], 3)
    assert names(with_system) == ["curated", "information_schema", "marts", "raw"]
    assert names(with_system, "isSystem") == [False, True, False, False]


def test_a_system_table_can_be_looked_up_with_its_columns(admin):
    assert admin.tables("lake.information_schema") == ["tables"]
    for subject in spellings(SYSTEM):
        assert admin.columns(subject) == ["table_name"]


@pytest.mark.parametrize("roles", [(), ("steward",), ("ingester",), ("platform_admin",)])
@only_on("sqlite")
def test_an_internal_table_is_null_for_every_role(gateway, admin, roles):
    admin.post(event("j", outputs=["cogrion_system.dq_tables"]))
    client = gateway.user("someone", *roles)
    schema = {"urn": UrnScheme("delta-lake").container("lake", "cogrion_system")}

    for subject in (
        *spellings(INTERNAL),
        "lake.cogrion_system",
        schema,
        f"{INTERNAL}.id",
        {"name": "cogrion_system.dq_tables"},
    ):
        assert client.get(subject) is None
    assert (
        client.ask('{ table(catalog: "lake", schema: "cogrion_system", name: "dq_tables") { id } }')
        is None
    )
    assert resolve(client, "s3://lake", "wh/cogrion_system/dq_tables") is None


def test_neither_is_among_entities(admin):
    admin.post(
        event("j", ["information_schema.tables", "information_schema.new"], ["cogrion_system.new"])
    )
    listed = " ".join(admin.listed("SCHEMA", "DATASET", "COLUMN"))

    assert "lake.raw.orders.id" in listed
    assert "information_schema" not in listed
    assert "cogrion_system" not in listed


@pytest.mark.parametrize("reserved", ["marts", "LAKE.Marts"])
def test_a_schema_that_becomes_internal_leaves_the_feed(start, reserved):
    for subject in ("lake.marts", "lake.marts.revenue", "lake.marts.revenue.day", "lake.raw"):
        start().admin.mutate("addTags", subject, tags=["t"])
    admin = start(policy={"internal_schemas": [reserved]}).admin

    assert admin.ask("{ changes { nodes { entity { name } } } }")["nodes"] == [
        {"entity": {"name": "raw"}}
    ]


@pytest.mark.parametrize(
    "table", ["information_schema.tables", "cogrion_system.dq_tables", "cogrion_system.unknown"]
)
def test_neither_is_in_lineage_not_even_as_a_placeholder(gateway, admin, table):
    admin.post(
        event("write", ["raw.orders"], [table, "curated.orders"]),
        event("read", [table], ["marts.revenue"]),
    )

    for client in (admin, gateway.member):
        assert arrows(client, "lake.raw.orders") == ["raw.orders > write", "write > curated.orders"]
        assert not any(
            node["hasMoreUpstream"] or node["hasMoreDownstream"]
            for node in lineage(client, "lake.marts.revenue")["nodes"]
        )
        assert client.table("lake.raw.orders", "impact { totalCount }") == {
            "impact": {"totalCount": 1}
        }
        assert jobs(client, "inputs { totalCount }")["read"]["inputs"] == {"totalCount": 0}


def test_a_system_table_offers_only_its_columns(admin):
    assert admin.get(SYSTEM, "capabilities") == {"capabilities": ["COLUMNS"]}
    for capability in (
        "PREVIEW",
        "HISTORY",
        "READ_QUALITY",
        "LINEAGE",
        "READ_SQL",
        "MANAGE_ACCESS",
    ):
        assert can(admin, SYSTEM, capability) == "RESERVED_SCHEMA"
    reply = admin.entity_reply(SYSTEM, "name qualityConfig { version }", "Table")
    assert (reply["data"]["entity"], code_of(reply)) == (
        {"name": "tables", "qualityConfig": None},
        "RESERVED_SCHEMA",
    )


@pytest.mark.parametrize("table", [SYSTEM, INTERNAL, "lake.cogrion_system.no_such_table"])
@only_on("sqlite")
def test_no_spelling_gets_a_mutation_into_a_reserved_schema(gateway, admin, table):
    schema = table.rpartition(".")[0]
    container = {"urn": UrnScheme("delta-lake").container(*schema.split("."))}

    for subject in (*spellings(table), schema, container, f"{table}.table_name"):
        assert edit_codes(admin, subject) == ALL_RESERVED
    assert edit_codes(gateway.user("nobody", groups=()), table) == ALL_RESERVED
    assert admin.ask("{ changes { nodes { urn } } }")["nodes"] == []


def test_an_alias_of_an_internal_table_is_not_found(admin):
    admin.post(
        event("j", outputs=[dataset("audit", "s3://elsewhere", symlink="cogrion_system.dq_tables")])
    )
    by_path = {"urn": "urn:li:dataset:(urn:li:dataPlatform:s3,elsewhere/audit,PROD)"}

    for alias in ({"name": "s3://elsewhere/audit"}, by_path):
        assert admin.get(alias) is None
        assert edit_codes(admin, alias) == dict.fromkeys(EDITS, "NOT_FOUND")
