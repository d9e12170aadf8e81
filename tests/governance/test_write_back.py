"""Edits that are kept in DataHub, against a double of GMS that checks each payload's schema."""

import copy
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest

from lakegraph.model.errors import BadConfig
from lakegraph.sources.datahub import aspect_edits
from tests.harness import exchange, lakehouse
from tests.harness.events import METASTORE
from tests.harness.gateway import only_error
from tests.harness.lakehouse import create_table, urn
from tests.harness.stores import only_on, stores_in_turn
from tests.services.datahub import DataHub, sdk
from tests.sources import datahub_aspects as dh

RAW, CUSTOMERS = "lake.raw.orders", "lake.curated.customers"
RAW_URN, CUSTOMERS_URN = urn("raw.orders"), urn("curated.customers")
ANN = {"kind": "USER", "name": "ann"}
NOTES = "description tags { name } owners { name } properties { values }"
NOTHING = (None, [], [], [])
EDITS = [
    ("setDescription", {"description": "Ours."}),
    ("addTags", {"tags": ["gold"]}),
    ("addOwners", {"owners": [ANN]}),
    ("setProperties", {"properties": [{"name": "Tier", "values": ["2"]}]}),
]
EDITED = ("Ours.", ["gold"], ["ann"], [["2"]])
UNDOINGS = [
    ("setDescription", {"description": None}),
    ("removeTags", {"tags": ["gold"]}),
    ("removeOwners", {"owners": [ANN]}),
    ("setProperties", {"properties": [{"name": "Tier", "values": []}]}),
]


@pytest.fixture
def gms():
    with DataHub(token="t0ken") as double:
        double.put(dh.TIER, propertyDefinition=dh.definition("Tier"))
        yield double


def hub(gms, **more):
    settings = {"kind": "datahub", "url": gms.url, "token": gms.token, "write_back": True}
    return settings | {"sync_interval_seconds": 0} | more


@pytest.fixture
def joined(start, gms):
    """Starts a gateway that has read the double, and writes to it."""

    def joined(engine=None, **settings):
        gateway = start(engine, sources={"hub": hub(gms, **settings)})
        gateway.admin.sync()
        return gateway

    return joined


def notes(client, subject):
    description, *lists = client.get(subject, NOTES).values()
    return description, *([next(iter(each.values())) for each in some] for some in lists)


def apply(client, subject, edits):
    for mutation, given in edits:
        client.mutate(mutation, subject, **given)


def lasting(admin, *subjects):
    """Their notes, which a reading must leave as they are."""
    mirrored = [notes(admin, each) for each in subjects]
    assert {each["state"] for each in admin.sync()} == {"SUCCEEDED"}
    assert [notes(admin, each) for each in subjects] == mirrored
    return mirrored


def logged(admin):
    return admin.ask("{ changes(first: 100) { nodes { action } } }")["nodes"]


def is_write(request):
    return "async" in request.query


def paths(gms, dataset):
    return [field["fieldPath"] for field in gms.value(dataset, "schemaMetadata")["fields"]]


def edited_fields(gms, dataset):
    return gms.value(dataset, "editableSchemaMetadata")["editableSchemaFieldInfo"]


def test_edits_create_what_datahub_lacks_and_are_kept_there(joined, gms):
    admin = joined().admin
    subjects = ["lake", "lake.raw", RAW, f"{RAW}.amount", f"{RAW}.lines.sku"]
    for subject in subjects:
        apply(admin, subject, EDITS)

    key = {"platform": "delta-lake", "env": "PROD", "database": "lake", "schema": "raw"}
    schema = sdk("emitter.mcp_builder").SchemaKey(**key, backcompat_env_as_instance=True).as_urn()
    assert gms.value(schema, "containerProperties") == {"name": "raw", "customProperties": key}
    assert gms.value(schema, "editableContainerProperties") == {"description": "Ours."}
    assert gms.value(RAW_URN, "editableDatasetProperties")["description"] == "Ours."
    assert gms.value(RAW_URN, "ownership")["lastModified"]["actor"] == "urn:li:corpuser:ada"
    assert paths(gms, RAW_URN)[3:] == ["placed_at", "lines", "lines.sku", "lines.quantity"]
    assert edited_fields(gms, RAW_URN) == [
        {"fieldPath": path, "description": "Ours.", "globalTags": dh.tags("gold")}
        for path in ("amount", "lines.sku")
    ]
    assert gms.value("urn:li:tag:gold", "tagProperties") == {"name": "gold"}
    for entity in (schema, RAW_URN, dh.column(RAW_URN, "amount")):
        assert gms.value(entity, "ownership")["owners"] == dh.owners("corpuser:ann")["owners"]
        assert gms.value(entity, "structuredProperties") == dh.tier(2.0)
    written = [each for request in filter(is_write, gms.requests) for each in request.json]
    aspects = [each[name] for each in written for name in each.keys() - {"urn"}]
    assert all("If-Version-Match" in aspect["headers"] for aspect in aspects)
    assert len(logged(admin)) == len(subjects) * len(EDITS)
    assert lasting(admin, *subjects) == [EDITED] * 5

    gms.requests.clear()
    for subject in subjects:
        apply(admin, subject, UNDOINGS)
    comments = [None, None, "Orders as they arrive", "In euros", None]
    assert lasting(admin, *subjects) == [(comment, [], [], []) for comment in comments]
    assert not any("scroll" in request.parts for request in gms.requests)


@only_on("sqlite")
def test_a_full_reading_pages_through_what_was_kept(joined, gms):
    admin = joined(full_read_interval_seconds=0).admin
    subjects = [RAW, f"{RAW}.id", f"{RAW}.status"]
    for subject in subjects:
        apply(admin, subject, EDITS)
    gms.largest_page = 1
    assert lasting(admin, *subjects) == [EDITED] * 3


@only_on("postgresql")
def test_what_is_then_done_in_datahub_shows_here(start, joined, gms):
    earlier = start().admin
    apply(earlier, RAW, EDITS[:3])
    admin = joined().admin
    amount = f"{RAW}.amount"
    apply(admin, RAW, EDITS)
    apply(admin, amount, EDITS)
    changed = {"ownership": dh.owners("corpuser:bo"), "structuredProperties": dh.tier(3.0)}
    field = {"fieldPath": "amount", "description": "Net."}
    gms.put(RAW_URN, editableDatasetProperties={"description": "Theirs."}, globalTags=dh.tags())
    gms.put(RAW_URN, editableSchemaMetadata={"editableSchemaFieldInfo": [field]}, **changed)
    admin.sync()
    gms.put(dh.column(RAW_URN, "amount"), **changed)
    admin.sync()
    assert notes(admin, RAW) == ("Theirs.", [], ["bo"], [["3"]])
    assert notes(admin, amount) == ("Net.", [], ["bo"], [["3"]])

    admin.mutate("addTags", RAW, tags=["gold"])
    gms.delete(RAW_URN)
    admin.sync()
    assert notes(admin, RAW) == ("Orders as they arrive", [], [], [])
    assert notes(admin, amount) == ("In euros", [], [], [])


@only_on("sqlite")
def test_an_edit_fails_and_changes_nothing_when_datahub_refuses_or_is_down(
    joined, gms, monkeypatch
):
    monkeypatch.setattr(aspect_edits, "FIRST_PAUSE_SECONDS", 0)
    admin = joined().admin
    before = copy.deepcopy(gms.held)

    def errors(subject=CUSTOMERS, edits=EDITS):
        replies = (admin.mutation_reply(name, subject, **given) for name, given in edits)
        return {(error["code"], error["message"]) for error in map(only_error, replies)}

    for status in (400, 403, 500):
        gms.fault = lambda r, status=status: is_write(r) and (status, {"error": "about ssn"})
        ((code, message),) = errors() | errors(f"{CUSTOMERS}.id")
        assert (code, message[:21]) == ("DEPENDENCY_UNAVAILABLE", f"DataHub answered {status}.")
        assert "ssn" not in message
    gms.fault = lambda request: is_write(request) and (412, {})
    assert errors() == {("CONFLICT", "Others kept changing this in DataHub. Try again.")}
    gms.fault = None
    too_many = [("addTags", {"tags": list(map(str, range(1000)))})]
    too_fine = [("setProperties", {"properties": [{"name": "Tier", "values": ["1" * 20]}]})]
    assert {code for code, _ in errors(edits=too_many + too_fine)} == {
        "LIMIT_EXCEEDED",
        "BAD_INPUT",
    }
    gms.stop()
    assert errors(edits=EDITS[:1]) == {("DEPENDENCY_UNAVAILABLE", "DataHub cannot be reached.")}

    assert gms.held == before
    assert notes(admin, CUSTOMERS) == notes(admin, f"{CUSTOMERS}.id") == NOTHING
    assert logged(admin) == []


@only_on("sqlite")
def test_a_write_counts_by_what_datahub_kept_and_not_by_its_status(joined, gms):
    admin = joined().admin
    gms.fault = lambda request: is_write(request) and gms.answer(request) and (504, b"")
    apply(admin, RAW, EDITS)
    assert lasting(admin, RAW) == [EDITED]

    gms.fault, gms.unknown_aspects = None, {("schemaField", "ownership")}
    error = only_error(admin.mutation_reply("addOwners", f"{RAW}.id", owners=[ANN]))
    assert error["message"] == "DataHub did not keep a schemaField's ownership."
    assert notes(admin, f"{RAW}.id") == NOTHING


@stores_in_turn("is_new", [True, False])
def test_two_replicas_edits_racing_on_one_aspect_both_survive(joined, gms, is_new):
    first, second = joined().admin, joined().admin
    if not is_new:
        first.mutate("addTags", f"{RAW}.placed_at", tags=["old"])
    both_have_read, writes = Barrier(2, timeout=20), []

    def hold(request):
        if is_write(request):
            writes.append(request)
            if len(writes) <= 2:
                both_have_read.wait()

    gms.fault = hold
    with ThreadPoolExecutor() as pool:
        edits = [(first, f"{RAW}.id", EDITS[:1]), (second, f"{RAW}.status", EDITS[1:2])]
        list(pool.map(lambda each: apply(*each), edits))

    assert sum("dataset" in request.parts for request in writes) == 3
    assert len(edited_fields(gms, RAW_URN)) == 3 - is_new
    assert lasting(first, f"{RAW}.id", f"{RAW}.status") == [
        ("Ours.", [], [], []),
        (None, ["gold"], [], []),
    ]


@only_on("postgresql")
def test_a_reading_that_an_edit_overtakes_does_not_undo_it(joined, gms):
    admin = joined().admin
    gms.put(RAW_URN, editableDatasetProperties={"description": "Old."}, globalTags=dh.tags("a"))

    def edit_meanwhile(request):
        if request.parts[-2:] == ["dataset", "batchGet"]:
            gms.fault, stale = None, gms.answer(request)
            admin.mutate("setDescription", RAW, description="New.")
            admin.mutate("removeTags", RAW, tags=["a"])
            return stale
        return None

    gms.fault = edit_meanwhile
    admin.sync()
    assert lasting(admin, RAW) == [("New.", [], [], [])]


@only_on("sqlite")
def test_datahub_is_not_asked_for_a_caller_who_may_not_see_or_edit_it(joined, gms):
    gms.put(RAW_URN, editableDatasetProperties={"description": "Secret."})
    gateway = joined()
    blind = gateway.user("analyst", "steward", groups=())
    gms.requests.clear()
    hidden = [RAW, {"urn": RAW_URN}, f"{RAW}.id", "lake.raw", f"{CUSTOMERS}.ssn"]
    refused = [(blind, each, "NOT_FOUND") for each in hidden] + [(gateway.member, RAW, "FORBIDDEN")]
    for client, subject, code in refused:
        for mutation, given in EDITS + UNDOINGS:
            assert only_error(client.mutation_reply(mutation, subject, **given))["code"] == code
    assert [blind.get(each, NOTES) for each in hidden] == [None] * 5
    gateway.user("ada", "platform_admin", workspace="other").mutate("addTags", RAW, tags=["own"])
    assert gms.requests == []


@stores_in_turn("schema", [dh.schema("ssn", "id"), None])
def test_a_hidden_column_is_neither_lost_nor_shown_by_an_edit(joined, gms, schema):
    ssn = {"fieldPath": "ssn", "description": "Secret.", "globalTags": dh.tags("pii")}
    gms.put(CUSTOMERS_URN, editableSchemaMetadata={"editableSchemaFieldInfo": [ssn]})
    gms.put(CUSTOMERS_URN, **({"schemaMetadata": schema} if schema else {}))
    gateway = joined()
    analyst = gateway.user("analyst", "steward", groups=())
    columns = "entity { ... on Table { columns { nodes { name description } } } }"

    apply(analyst, f"{CUSTOMERS}.Email", EDITS)
    reply = analyst.mutate("addTags", CUSTOMERS, columns, tags=["gold"])

    assert {"ssn", "id", "Email"} <= set(paths(gms, CUSTOMERS_URN))
    assert edited_fields(gms, CUSTOMERS_URN)[0] == ssn
    assert lasting(gateway.admin, f"{CUSTOMERS}.ssn", f"{CUSTOMERS}.Email") == [
        ("Secret.", ["pii"], [], []),
        EDITED,
    ]
    assert "Email" in str(reply) and "ssn" not in str(reply)
    assert "ssn" not in analyst.columns(CUSTOMERS)


@only_on("sqlite")
def test_a_schema_has_only_what_its_editors_have_seen(joined, gms):
    gateway = joined()
    gateway.user("analyst", "steward", groups=()).mutate("addTags", CUSTOMERS, tags=["a"])
    assert not any(b"ssn" in request.body for request in gms.requests)
    gateway.admin.mutate("addTags", CUSTOMERS, tags=["b"])
    assert "ssn" in paths(gms, CUSTOMERS_URN)


@only_on("postgresql")
def test_an_edit_uses_datahubs_own_spellings_and_leaves_the_rest(joined, gms):
    city = "[version=2.0].[type=struct].[type=struct].address.[type=string].city"
    team, onlooker = "corpGroup:Data%20Team", dh.owners("corpuser:ann", type_="CONSUMER")
    schema = dh.schema(dh.field("email", globalTags=dh.tags("1f3a", "kept")), city)
    gms.put("urn:li:tag:1f3a", tagProperties={"name": "Gold (EU)"})
    gms.put(f"urn:li:{team}", corpGroupInfo={"admins": [], "members": [], "groups": []})
    gms.put(CUSTOMERS_URN, schemaMetadata=schema, ownership=onlooker, status=dh.REMOVED)
    gms.put(CUSTOMERS_URN, editableDatasetProperties={"name": "Clients", "description": "Old."})
    admin = joined().admin

    admin.mutate("addOwners", CUSTOMERS, owners=[ANN, {"kind": "GROUP", "name": "Data Team"}])
    admin.sync()
    admin.mutate("removeOwners", CUSTOMERS, owners=[ANN])
    admin.mutate("setDescription", CUSTOMERS, description=" ")
    admin.mutate("addTags", f"{CUSTOMERS}.address.city", tags=["Gold (EU)", "a,b"])
    admin.mutate("removeTags", f"{CUSTOMERS}.Email", tags=["Gold (EU)"])
    by_id = admin.mutation_reply("addTags", CUSTOMERS, tags=["1f3a"])

    assert only_error(by_id)["code"] == "CONFLICT"
    owners = gms.value(CUSTOMERS_URN, "ownership")["owners"]
    assert owners == onlooker["owners"] + dh.owners(team)["owners"]
    assert gms.value(CUSTOMERS_URN, "editableDatasetProperties")["name"] == "Clients"
    assert paths(gms, CUSTOMERS_URN) == ["email", city, "address"]
    assert edited_fields(gms, CUSTOMERS_URN) == [
        {"fieldPath": city, "globalTags": dh.tags("1f3a", "a%2Cb")}
    ]
    assert lasting(admin, CUSTOMERS, f"{CUSTOMERS}.Email", f"{CUSTOMERS}.address.city") == [
        (None, [], ["Data Team"], []),
        (None, ["kept"], [], []),
        (None, ["Gold (EU)", "a,b"], [], []),
    ]


@only_on("sqlite")
def test_a_dbt_siblings_word_ranks_like_the_tables_own_and_yields_to_an_edit(joined, gms):
    nodes = [dh.dataset(name, "dbt") for name in (RAW, CUSTOMERS)]
    for node, table in zip(nodes, (RAW_URN, CUSTOMERS_URN), strict=True):
        gms.put(node, siblings=dh.siblings(table), datasetProperties={"description": "By dbt."})
    admin = joined().admin
    assert [notes(admin, each)[0] for each in (RAW, CUSTOMERS)] == [
        "Orders as they arrive",
        "By dbt.",
    ]

    gms.put(nodes[0], editableDatasetProperties={"description": "On the node."})
    gms.put(nodes[0], globalTags=dh.tags("gold"), ownership=dh.owners("corpuser:ann"))
    gms.put(nodes[0], structuredProperties=dh.tier(1.0))
    admin.sync()
    assert notes(admin, RAW) == ("On the node.", ["gold"], ["ann"], [["1"]])

    apply(admin, RAW, EDITS)
    assert gms.value(RAW_URN, "editableDatasetProperties")["description"] == "Ours."
    assert lasting(admin, RAW) == [EDITED]
    apply(admin, RAW, UNDOINGS)
    assert lasting(admin, RAW) == [("Orders as they arrive", [], [], [])]
    assert gms.value(nodes[0], "datasetProperties") == {"description": "By dbt."}


@only_on("sqlite")
@pytest.mark.parametrize(
    ("engine", "name", "env"),
    [
        ({"env": "DEV"}, RAW, "DEV"),
        ({"env": "NON_PROD", "platform_instance": "EU"}, f"EU.{RAW}", "NON_PROD"),
    ],
)
def test_a_table_is_kept_in_its_engines_environment_and_instance(joined, gms, engine, name, env):
    for other in (dh.dataset(name, "delta-lake"), dh.dataset(f"us.{RAW}", "delta-lake", env)):
        gms.put(other, globalTags=dh.tags("other"))
    gms.put(other, dataPlatformInstance=dh.instance("delta-lake", "us"))
    gms.put(dh.dataset("raw.orders", "hive", "QA"), globalTags=dh.tags("other"))
    admin = joined(engine).admin
    apply(admin, RAW, EDITS)
    apply(admin, "lake.raw", EDITS)

    own = dh.dataset(name, "delta-lake", env)
    assert gms.value(own, "globalTags") == dh.tags("gold")
    assert lasting(admin, RAW, "lake.raw") == [EDITED] * 2
    gms.put(own, globalTags=dh.tags("theirs"))
    admin.sync()
    assert admin.tags(RAW) == ["theirs"]


@only_on("sqlite")
def test_each_of_two_engines_has_the_datasets_of_its_own_environment(start, gms, lake):
    dev = lakehouse.settings(lake) | {"env": "DEV", "namespaces": [], "locations": []}
    engines = {"lake": lakehouse.settings(lake), "dev": dev}
    in_dev = dh.dataset("dev.raw.orders", "delta-lake", "DEV")
    gms.put(in_dev, globalTags=dh.tags("dev"))
    gms.put(RAW_URN, globalTags=dh.tags("prod"))
    gateway = start(engines=engines, sources={"hub": hub(gms)})
    gateway.admin.sync()
    gateway.admin.mutate("addTags", "dev.raw.orders", tags=["gold"])

    assert gms.value(in_dev, "globalTags") == dh.tags("dev", "gold")
    assert [each[1] for each in lasting(gateway.admin, RAW, "dev.raw.orders")] == [
        ["prod"],
        ["dev", "gold"],
    ]
    assert [name for name in gateway.analyst.listed("DATASET") if "raw" in name] == []


@only_on("sqlite")
def test_an_edit_goes_to_the_entity_that_datahub_has_for_it(joined, gms):
    hive, topic = dh.dataset("raw.orders", "hive"), dh.dataset("clicks", "kafka")
    gms.put(hive, status=dh.LIVE)
    gms.put(topic, schemaMetadata=dh.schema("id"))
    gms.put(dh.CHART, chartInfo=dh.report("Sales"))
    gms.put(dh.JOB, dataJobInputOutput=dh.in_out([dh.dataset("eu.shop.orders", "mysql")]))
    admin = joined(namespaces={"hive": METASTORE, "mysql/eu": "mysql://db"}).admin
    shop = {"urn": dh.dataset("db.shop.orders", "mysql")}
    subjects = [RAW, shop, *({"urn": u} for u in (topic, dh.column(topic, "id"), dh.CHART, dh.JOB))]
    for subject in subjects:
        apply(admin, subject, EDITS)

    assert RAW_URN not in gms.held
    for entity in (hive, topic, dh.CHART, dh.JOB, dh.dataset("eu.shop.orders", "mysql")):
        assert gms.value(entity, "globalTags") == dh.tags("gold")
    assert lasting(admin, *subjects) == [EDITED] * 6


@only_on("sqlite")
def test_what_datahub_could_not_give_back_is_kept_here(joined, gms, lake):
    create_table(lake, "marts/v1.2")
    create_table(lake, "marts/rates", **{"eur.usd": "double"})
    admin = joined().admin
    admin.ask('mutation { savePropertyDefinition(input: {name: "Own"}) { __typename } }')
    dotted = [{"path": ["lake", "marts", *rest]} for rest in (["v1.2"], ["rates", "eur.usd"])]
    for subject in dotted:
        apply(admin, subject, EDITS)
    admin.mutate("setProperties", CUSTOMERS, properties=[{"name": "Own", "values": ["x"]}])
    apply(admin, RAW, UNDOINGS)

    assert list(gms.held) == [dh.TIER]
    assert lasting(admin, *dotted, CUSTOMERS) == [EDITED, EDITED, (None, [], [], [["x"]])]


@only_on("postgresql")
def test_an_owner_who_was_removed_is_not_suggested_again(joined, gms):
    admin = joined().admin
    save = 'mutation { saveDomain(input: {name: "Shop", stewards: [{kind: USER, name: "ann"}]})'
    admin.ask(save + " { __typename } }")
    admin.mutate("setDomain", RAW, domain="Shop")
    assert admin.get(RAW, "suggestedOwners { reason }")["suggestedOwners"]
    apply(admin, RAW, [EDITS[2], UNDOINGS[2]])
    admin.sync()
    assert admin.get(RAW, "suggestedOwners { reason }") == {"suggestedOwners": []}


@only_on("sqlite")
def test_only_one_source_in_the_config_file_can_be_written_to(start, gms):
    saved = {"name": "hub", "kind": "datahub", "settings": {"url": gms.url, "write_back": True}}
    query = "mutation($s: [SourceInput!]!) { setSources(input: {sources: $s}) { __typename } }"
    admin = start().admin
    error = admin.error(query, s=[saved])
    assert (error["code"], error["inputPath"][-1]) == ("BAD_INPUT", "write_back")
    assert admin.ask("{ sources { name } }") == []

    with pytest.raises(BadConfig, match="to a or b, not both"):
        start(sources={"a": hub(gms), "b": hub(gms)})
    with pytest.raises(BadConfig, match="write_back needs url"):
        start(sources={"a": {"kind": "datahub", "path": "mces.json", "write_back": True}})


@only_on("sqlite")
def test_a_sheet_is_written_back_and_still_exports_as_what_people_entered(joined, gms):
    admin = joined().admin
    cells = {"description": "Ours.", "tags": "gold", "owners": "user:ann", "property: Tier": "2"}
    sheet = f"name,{','.join(cells)}\n{RAW},{','.join(cells.values())}"

    exchange.apply(admin, sheet)
    admin.sync()

    assert notes(admin, RAW) == EDITED
    origin = admin.get(RAW, "provenance { description { kind source } }")["provenance"]
    assert origin == {"description": {"kind": "SOURCE_EDIT", "source": "hub"}}
    assert exchange.exported_rows(admin) == {RAW: cells}
    assert exchange.apply(admin, sheet)["changes"] == []
