"""A dbt project in the graph. `tests/trino/test_dbt.py` runs dbt itself."""

import json
from itertools import permutations

import pytest

from tests.harness import lakehouse
from tests.harness.columns import check, fed, impact, mappings, verdicts
from tests.harness.command import invoke, write_config
from tests.harness.events import arrows, dataset, event, label, outside
from tests.harness.gateway import Gateway, names
from tests.harness.lakehouse import urn
from tests.harness.project import BOARD, IN_LAKE, ORDERS, REVENUE, project, settings
from tests.harness.project import RAW as SOURCE
from tests.harness.stores import only_on, stores_in_turn
from tests.sources.dbt_project import catalog, manifest, node, write
from tests.sources.test_dbt_corpus import MANIFESTS, plain_reading

RAW, CURATED, MART = "lake.raw.orders", "lake.curated.orders", "lake.marts.revenue"
EDGES = ["curated.orders > marts.revenue", "marts.revenue > board", "raw.orders > curated.orders"]
MODELS = "{ models { totalCount nodes { name layer materialization dataset { qualifiedName } } } }"
SET_PROFILE = "mutation($i: SetModelProfileInput!) { setModelProfile(input: $i) { profile } }"
SOURCES = "{ sources { name health { state problems } } }"


@pytest.fixture
def load(start, tmp_path):
    """Writes the manifest and syncs it. Answers the gateway."""
    file = tmp_path / "target" / "manifest.json"
    gateway = start(sources={"shop": {"kind": "dbt", **settings(file)}})
    gateway.admin.sync(names=["lake"])

    def load(content):
        write(file, content)
        gateway.admin.sync(names=["shop"])
        return gateway

    return load


def test_a_model_is_the_engines_table_with_what_dbt_says_of_it(load):
    member = load(project()).member

    assert arrows(member, RAW) == EDGES
    assert member.table(
        CURATED,
        'description tags { name } owners { kind name } column(path: "amount") { description }',
    ) == {
        "description": "Paid orders.",
        "tags": [{"name": "core"}],
        "owners": [{"kind": "GROUP", "name": "sales"}],
        "column": {"description": "With tax."},
    }
    query = "{ entities(kinds: [DASHBOARD]) { nodes { ... on Dashboard { name url subtype } } } }"
    assert member.ask(query)["nodes"] == [
        {"name": "board", "url": "https://bi.example.com/7", "subtype": "dashboard"}
    ]


def test_a_column_that_is_renamed_on_the_way_reaches_the_dashboard(load):
    gateway = load(project())
    shop = outside("shop")
    gateway.admin.post(event("load", [shop], [fed("raw.orders", (shop, "Gross", "Amount"))]))

    assert impact(gateway.member, {"name": "postgres.shop"}, "gross") == {
        "raw.orders": ["amount"],
        "curated.orders": ["amount"],
        "marts.revenue": ["total"],
        "board": None,
    }
    assert impact(gateway.member, RAW, "id") == {"curated.orders": ["id"]}
    assert impact(gateway.member, RAW, "lines") == {}


def test_a_dropped_dependency_or_exposure_goes_and_other_sources_edges_stay(load):
    admin = load(project()).admin
    admin.post(event("spark", ["curated.customers"], ["marts.revenue"]))

    load(project(REVENUE | {"depends_on": {"nodes": []}}, ORDERS | {"tags": []}, without=[BOARD]))

    assert arrows(admin, MART) == ["curated.customers > spark", "spark > marts.revenue"]
    assert admin.listed("DASHBOARD") == admin.tags(CURATED) == []


def test_a_manifest_without_compiled_sql_keeps_the_column_lineage(load):
    member = load(project()).member
    compiled = mappings(member, RAW)
    uncompiled = {"compiled_code": None}

    load(project(ORDERS | uncompiled, REVENUE | uncompiled))
    assert mappings(member, RAW) == compiled != []
    assert impact(member, CURATED, "id") == {}

    load(project(ORDERS | uncompiled, REVENUE | uncompiled | {"raw_code": "-- rewritten"}))
    assert mappings(member, RAW) == compiled
    assert impact(member, CURATED, "id") == {"marts.revenue": None, "board": None}


@pytest.mark.parametrize(
    "damaged", [json.dumps(project())[:-200], catalog(), "", "[]"], ids=lambda each: str(each)[:9]
)
@only_on("sqlite")
def test_a_cut_or_wrong_file_is_named_and_the_earlier_lineage_still_answers(load, damaged):
    gateway = load(project())
    load(damaged)

    (source,) = gateway.admin.ask(SOURCES)
    assert source["health"]["state"] == "FAILED"
    assert "manifest.json" in source["health"]["problems"][0]
    assert arrows(gateway.member, RAW) == EDGES
    assert gateway.member.tags(CURATED) == ["core"]
    checked = check(gateway.member, RAW, "DROP", "lines")
    assert verdicts(checked) == ([], [])
    assert (checked["safe"], checked["warnings"]) == (False, [{"source": "shop"}])

    load(project())
    assert check(gateway.member, RAW, "DROP", "lines")["safe"]


@stores_in_turn("half", [0, 1])
def test_spark_dbt_and_the_engine_name_one_dataset_in_every_order(new_store, half, lake, tmp_path):
    file = write(tmp_path / "manifest.json", project())
    by_path = dataset("2025/orders", "s3a://spark-bucket", symlink="curated.orders")
    arrivals = [
        lambda admin: admin.post(event("spark", [outside("a")], [by_path])),
        lambda admin: admin.post(event("export", [by_path | {"facets": {}}], [outside("b")])),
        lambda admin: admin.sync(names=["shop"]),
        lambda admin: admin.sync(names=["lake"]),
    ]
    sections = {
        "engines": {"lake": lakehouse.settings(lake)},
        "sources": {"shop": {"kind": "dbt", **settings(file)}},
    }
    for order in list(permutations(arrivals))[half::2]:
        with Gateway(tmp_path, sections | {"store": {"url": new_store()}}) as gateway:
            for arrive in order:
                arrive(gateway.admin)
            orders = [
                each for each in gateway.admin.listed("DATASET", field="urn") if "orders" in each
            ]
            assert orders == [urn("curated.orders"), urn("raw.orders")]
            assert len(arrows(gateway.admin, CURATED, "depth: 1, collapseJobs: true")) == 4


def test_models_read_alike_on_both_profiles_and_hide_what_is_hidden(load):
    gateway = load(project(node("staged", schema="raw", alias="orders", **IN_LAKE)))
    from_dbt = gateway.analyst.ask(MODELS)
    gateway.admin.ask(SET_PROFILE, i={"profile": "NATIVE"})
    native = gateway.analyst.ask(MODELS)

    def rows(listing):
        return [(*list(m.values())[:3], m["dataset"]["qualifiedName"]) for m in listing["nodes"]]

    assert rows(from_dbt) == [
        ("orders", "core", "incremental", CURATED),
        ("revenue", "marts", "table", MART),
    ]
    assert rows(native)[1:] == [
        ("orders", "curated", None, CURATED),
        ("revenue", "marts", None, MART),
    ]
    assert (from_dbt["totalCount"], native["totalCount"]) == (2, 3)


def test_the_switch_to_native_is_refused_while_a_model_has_no_table(load):
    gateway = load(project(node("unbuilt", schema="marts", **IN_LAKE)))
    admin, native = gateway.admin, {"profile": "NATIVE"}

    error = admin.error(SET_PROFILE, i=native)
    assert (error["code"], "unbuilt" in error["message"]) == ("CONFLICT", True)
    assert admin.ask("{ modelProfile }") == "DBT"
    assert gateway.member.error(SET_PROFILE, i=native | {"force": True})["code"] == "FORBIDDEN"

    assert admin.ask(SET_PROFILE, i=native | {"force": True}) == native
    log = admin.ask("{ auditLog { nodes { action } } }")
    assert names(log, "action") == ["MODEL_PROFILE_CHANGED"]
    assert gateway.user("ann", workspace="other").ask("{ modelProfile }") == "DBT"


@only_on("postgresql")
def test_each_public_manifest_is_served_with_the_edges_of_a_plain_reading(
    launch, new_store, corpus
):
    sources = {
        name[:-5]: {"kind": "dbt", "path": corpus / "dbt" / name, "workspace": name[:-5]}
        | {"sync_interval_seconds": 0}
        for name in MANIFESTS
    }
    gateway = launch(store={"url": new_store()}, sources=sources)
    query = """{ projectLineage { nodes { key entity { qualifiedName } }
        edges { fromKey toKey kind } } }"""
    for name, source in sources.items():
        admin = gateway.user("ada", "platform_admin", workspace=name)
        admin.sync()
        graph = admin.ask(query)
        labels = {each["key"]: label(each).replace('"', "").lower() for each in graph["nodes"]}
        derived = [e for e in graph["edges"] if e["kind"] == "DERIVES"]
        assert sorted((labels[e["fromKey"]], labels[e["toKey"]]) for e in derived) == sorted(
            (origin.lower(), target.lower()) for origin, target in plain_reading(source["path"])[1]
        ), name


def test_a_table_that_a_model_names_without_ref_is_its_origin_too(load):
    sql = "SELECT max(id) AS total FROM lake.curated.customers"
    member = load(project(REVENUE | {"compiled_code": sql, "raw_code": sql})).member

    assert impact(member, "lake.curated.customers", "id")["marts.revenue"] == ["total"]


def test_a_catalog_that_is_behind_the_engine_does_not_narrow_a_star(load, tmp_path):
    write(tmp_path / "target" / "catalog.json", catalog((SOURCE, {"id": "bigint"})))
    member = load(project(ORDERS | {"compiled_code": "SELECT * FROM lake.raw.orders"})).member

    assert impact(member, RAW, "amount")["curated.orders"] == ["amount"]


def test_two_projects_ingested_under_one_name_each_replace_only_themselves(launch, tmp_path):
    config = write_config(tmp_path)

    def ingest(name, *tags):
        origin = node(f"{name}_in")
        nodes = [origin, *(node(f"{name}_out", parents=[origin], tags=[tag]) for tag in tags)]
        file = write(tmp_path / name / "manifest.json", manifest(*nodes, project_name=name))
        assert invoke("ingest", "dbt", file, "--config", config)[0] == 0

    ingest("a", "kept")
    ingest("b", "withdrawn")
    ingest("b")

    member = launch().member
    assert arrows(member, {"name": "db.main.a_in"}) == ["db.main.a_in > db.main.a_out"]
    assert arrows(member, {"name": "db.main.b_in"}) == []
    assert member.tags({"name": "db.main.a_out"}) == ["kept"]
    assert names(member.ask(MODELS)) == ["a_in", "a_out", "b_in"]
