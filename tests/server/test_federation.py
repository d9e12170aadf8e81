"""`_entities` and `_service`. `tests/clients` puts a real gateway in front of them."""

from graphql import parse

from lakegraph.model.text import is_storable
from tests.harness.discovery import define
from tests.harness.events import event, outside
from tests.harness.federation import ENTITIES, keyed, represented, router
from tests.harness.lakehouse import create_table, urn
from tests.harness.project import project, settings
from tests.server import awkward_values as awkward
from tests.sources.dbt_project import write

RAW, ORDERS = "lake.raw.orders", "lake.curated.orders"


def declared_keys(client):
    definitions = parse(router(client).ask("{ _service { sdl } }")["sdl"]).definitions[1:]
    return [
        (node.name.value, directive.arguments[0].value.value)
        for node in definitions
        for directive in node.directives or ()
        if directive.name.value == "key"
    ]


def test_every_declared_key_finds_its_entity(start, tmp_path):
    file = write(tmp_path / "manifest.json", project())
    admin = start(sources={"shop": {"kind": "dbt", **settings(file)}}).admin
    admin.sync()
    admin.post(event("j", ["raw.orders"], [outside("a")], parent="flow"))
    admin.mutate("addTags", RAW, tags=["one"])
    for mutation in ("saveGlossaryTerm", "saveDomain", "savePropertyDefinition"):
        define(admin, mutation, name="One")
    fields, kinds = "nodes { __typename id urn name }", "COLUMN CATALOG SCHEMA DATA_JOB DATA_FLOW"
    listed = admin.reply(f"""{{ glossaryTerms {{ {fields} }} domains {{ {fields} }}
        propertyDefinitions {{ {fields} }} tags {{ nodes {{ __typename name }} }}
        owners {{ nodes {{ __typename kind name }} }}
        entities(kinds: [{kinds} DATASET DASHBOARD]) {{
            nodes {{ __typename id urn qualifiedName }} }} }}""")["data"]
    samples = {node["__typename"]: node for page in listed.values() for node in page["nodes"]}
    as_interface = {"Entity": "Schema", "Traceable": "DataJob", "Dataset": "Table"}
    samples |= {name: samples[of] for name, of in (as_interface | {"Asset": "Dashboard"}).items()}
    keys = declared_keys(admin)
    assert {name for name, _ in keys} - samples.keys() == {"Chart", "MlAsset"}
    keys = [(name, key) for name, key in keys if name in samples]

    given = [keyed(name, **{f: samples[name][f] for f in key.split()}) for name, key in keys]
    found = router(admin).ask(ENTITIES, all=given)

    assert [each["__typename"] for each in found] == [samples[n]["__typename"] for n, _ in keys]
    assert represented(admin, given) == [
        samples[name].get("qualifiedName") or samples[name]["name"] for name, _ in keys
    ]


def test_what_is_hidden_missing_or_of_another_type_is_null_alike(gateway):
    def table(name):
        return [keyed("Table", urn=urn(name)), keyed("Table", qualifiedName=f"lake.{name}")]

    hidden, missing = (
        router(gateway.analyst).whole_reply(ENTITIES, all=table(name))
        for name in ("raw.orders", "no.such")
    )
    assert hidden == missing and hidden["data"] == {"_entities": [None, None]}
    others = [keyed(t, urn=urn("raw.orders")) for t in ("ExternalDataset", "Column", "Domain")]
    assert represented(gateway.admin, [*table("raw.orders"), *others]) == [RAW, RAW, *[None] * 3]


def test_a_bad_representation_fails_alone_and_says_where(gateway):
    wrong = [
        (7, []),
        ({"urn": "x"}, []),
        (keyed(["Table"]), []),
        (keyed("Viewer", id="x"), ["__typename"]),
        (keyed("Table", name="orders"), []),
        (keyed("Table", urn=None), []),
        (keyed("Table", urn=["x"]), ["urn"]),
        (keyed("Table", urn="orders"), ["urn"]),
        (keyed("Table", id="é"), ["id"]),
        (keyed("Table", qualifiedName="raw.orders"), ["qualifiedName"]),
        (keyed("Table", qualifiedName='a."b'), ["qualifiedName"]),
        (keyed("Owner", kind="TEAM", name="x"), ["kind"]),
        (keyed("Owner", name="x"), []),
    ]
    sound = keyed("Table", qualifiedName=ORDERS, name="Not taken from the caller")

    reply = router(gateway.member).reply(ENTITIES, all=[*(given for given, _ in wrong), sound])

    assert reply["data"]["_entities"][:-1] == [None] * len(wrong)
    assert reply["data"]["_entities"][-1]["qualifiedName"] == ORDERS
    assert [
        (e["path"], *map(e["extensions"].get, ("code", "inputPath"))) for e in reply["errors"]
    ] == [
        (["_entities", index], "BAD_INPUT", ["representations", index, *at])
        for index, (_, at) in enumerate(wrong)
    ]
    assert "`id` or `urn` or `qualifiedName`" in reply["errors"][4]["message"]


def test_many_entities_cost_the_calls_of_a_few_and_are_limited(start, lake):
    names = [f"many.t{number}" for number in range(30)]
    for name in names:
        create_table(lake, name.replace(".", "/"))
    gateway = start(limits={"representations": 60, "objects": 200})
    gateway.admin.sync()
    calls = gateway.record_engine_calls()
    query = """query($all: [_Any!]!) { _entities(representations: $all) {
        ... on Table { description primaryKey { origin } foreignKeys { origin } meta } } }"""

    def cost(user, some):
        given = [keyed("Table", urn=urn(name)) for name in some]
        given += [keyed("Table", qualifiedName=f"lake.{name}") for name in some]
        calls.clear()
        with gateway.recording_statements(cold=True) as statements:
            assert all(router(gateway.user(user)).ask(query, all=given))
        return len(calls), len(statements)

    cost("first", names)
    assert cost("many", names) <= cost("few", names[:2])
    table = keyed("Table", urn=urn("curated.orders"))
    assert router(gateway.member).error(query, all=[table] * 61)["limit"] == "representations"
    columns = query.replace("description", "columns { nodes { name } }")
    assert router(gateway.member).error(columns, all=[table] * 60)["limit"] == "objects"


def test_awkward_keys_are_null_or_bad_input(gateway):
    admin = router(gateway.admin)
    keys = [(name, key.split()[-1]) for name, key in declared_keys(admin)]
    texts = [text[:300] for text in map(str, (*awkward.TEXTS, *awkward.IDS)) if is_storable(text)]

    for name, field in keys:
        given = [keyed(name, **{"kind": "USER", field: text}) for text in texts]
        reply = admin.reply(ENTITIES, all=given)
        assert len(reply["data"]["_entities"]) == len(texts)
        assert {each["extensions"]["code"] for each in reply.get("errors", ())} <= {"BAD_INPUT"}


def test_only_the_subgraphs_address_has_its_fields_and_it_needs_a_token(gateway):
    query = "{ _service { sdl } }"

    assert "_entities(" not in router(gateway.member).ask(query)["sdl"]
    assert gateway.member.error(query)["code"] == "BAD_INPUT"
    assert gateway.member.ask('{ __type(name: "_Any") { name } }') is None
    assert router(gateway.client("wrong")).error(query)["code"] == "UNAUTHENTICATED"
