"""DataHub's entities in the graph."""

import pytest

from tests.harness.columns import impact, mappings
from tests.harness.events import METASTORE, arrows, jobs, resolve
from tests.harness.lakehouse import urn
from tests.services.datahub import DataHub, sdk
from tests.sources import datahub_aspects as dh
from tests.sources.datahub_aspects import CHART, DASHBOARD, JOB, dataset, proposals

SHOP, RAW, CURATED = dataset("eu.shop.orders", "mysql"), urn("raw.orders"), urn("curated.orders")
NOTES = "description tags { name } owners { name } properties { definition { name } values }"


@pytest.fixture
def gms():
    with DataHub() as double:
        yield double


def source(**settings):
    return {"hub": {"kind": "datahub", "sync_interval_seconds": 0} | settings}


def test_a_column_is_followed_from_a_database_to_a_dashboard_and_changes_arrive(start, gms):
    node, hive = dataset("lake.curated.orders", "dbt"), dataset("raw.orders", "hive")
    loaded = dh.in_out(
        [SHOP], [hive], fineGrainedLineages=[dh.mapped((SHOP, "sum"), (hive, "amount"))]
    )
    built = dh.upstreams(RAW, columns=[dh.mapped((RAW, "amount"), (node, "amount"))])
    gms.put(SHOP, schemaMetadata=dh.schema("sum"), dataPlatformInstance=dh.instance("mysql", "eu"))
    gms.put(dh.FLOW, dataFlowInfo={"name": "Nightly"})
    gms.put(JOB, dataJobInputOutput=loaded)
    gms.put(node, upstreamLineage=built, siblings=dh.siblings(CURATED), globalTags=dh.tags("dbt"))
    gms.put(CURATED, upstreamLineage=dh.upstreams(node), structuredProperties=dh.tier(1.0))
    gms.put(dh.TIER, propertyDefinition=dh.definition("Tier"))
    gms.put(CHART, chartInfo=dh.report("Sales"), inputFields=dh.reads(CURATED, "amount"))
    gms.put(DASHBOARD, dashboardInfo=dh.report("Board", charts=[CHART]))
    namespaces = {"mysql/eu": "mysql://db:3306", "hive": METASTORE}
    gateway = start(sources=source(url=gms.url, namespaces=namespaces))
    admin = gateway.admin
    admin.sync()

    shop = {"urn": resolve(admin, "mysql://db", "shop.orders")}
    assert arrows(admin, shop) == [
        "curated.orders > sales",
        "prod.nightly.load > raw.orders",
        "raw.orders > curated.orders",
        "sales > board",
        "shop.orders > prod.nightly.load",
    ]
    assert mappings(admin, shop) == [
        "curated.orders.amount ~ sales.*",
        "raw.orders.amount > curated.orders.amount",
        "shop.orders.sum > raw.orders.amount",
    ]
    assert "board" in impact(admin, shop, "sum")
    assert jobs(admin, "urn flow { urn }")["load"] == {
        "name": "load",
        "urn": JOB,
        "flow": {"urn": dh.FLOW},
    }
    assert "? > curated.orders" in arrows(gateway.analyst, "lake.curated.orders")

    gms.put(CURATED, editableDatasetProperties={"description": "Clean."})
    gms.put(CURATED, ownership=dh.owners("corpuser:ann"))
    gms.delete(DASHBOARD)
    gms.requests.clear()
    admin.sync()
    assert not any("scroll" in each.parts for each in gms.requests)
    assert admin.get("lake.curated.orders", NOTES) == {
        "description": "Clean.",
        "tags": [{"name": "dbt"}],
        "owners": [{"name": "ann"}],
        "properties": [{"definition": {"name": "Tier"}, "values": ["1"]}],
    }
    assert admin.listed("CHART", "DASHBOARD") == ["sales"]

    gms.put(CHART, status=dh.REMOVED)
    gms.put(SHOP, status=dh.REMOVED)
    admin.sync()
    assert (admin.listed("CHART"), admin.get(shop)) == ([], None)


def test_another_environment_or_instance_is_never_the_engines_table(start, tmp_path):
    def described(name, platform, env, **more):
        said = {"description": f"{name} in {env}"}
        return proposals(dataset(name, platform, env), datasetProperties=said, **more)

    def in_instance(name):
        aspect = dh.instance("delta-lake", name)
        return described(
            f"{name}.lake.marts.revenue", "delta-lake", "PROD", dataPlatformInstance=aspect
        )

    file = dh.write(
        tmp_path / "mces.json",
        described("lake.curated.orders", "delta-lake", "DEV"),
        described("curated.orders", "hive", "DEV"),
        described("curated.customers", "hive", "PROD"),
        *(described("db.s.t", "postgres", env) for env in ("PROD", "DEV")),
        *map(in_instance, "ab"),
    )
    admin = start(sources=source(path=file)).admin
    admin.sync()

    tables = ("curated.orders", "marts.revenue", "curated.customers")
    found = [admin.get(f"lake.{name}", "description")["description"] for name in tables]
    assert found == [None, None, "curated.customers in PROD"]
    assert admin.get({"urn": dataset("db.s.t")}, "description") == {"description": "db.s.t in PROD"}
    assert admin.listed("DATASET").count("db.s.t") == 2


def test_a_container_is_an_engines_schema_and_ml_assets_keep_their_urns(start, tmp_path):
    key = {"platform": "delta-lake", "instance": "PROD", "database": "lake", "schema": "raw"}
    container = sdk("emitter.mcp_builder").SchemaKey(**key).as_urn()
    said = {"name": "raw", "description": "As landed.", "customProperties": key}
    assets = [
        "urn:li:mlFeature:(users,age)",
        "urn:li:mlFeatureTable:(urn:li:dataPlatform:feast,users)",
        dh.MODEL,
    ]
    records = [proposals(each, status=dh.LIVE) for each in assets]
    file = dh.write(
        tmp_path / "mces.json", proposals(container, containerProperties=said), *records
    )
    admin = start(sources=source(path=file)).admin
    admin.sync()

    assert admin.get("lake.raw", "description") == {"description": "As landed."}
    assert sorted(admin.listed("ML_ASSET", field="urn")) == assets


def test_an_entity_that_the_listing_leaves_out_stays_until_it_is_deleted(start, gms):
    """GMS lists only the latest of an entity's versions, and still gives the others by URN."""
    old, new = dataset("m.v1", "mysql"), dataset("m.v2", "mysql")
    for version in (old, new):
        gms.put(version, upstreamLineage=dh.upstreams(RAW))
    admin = start(sources=source(url=gms.url, full_read_interval_seconds=0)).admin
    admin.sync()

    gms.unindexed.add(old)
    gms.put(old, globalTags=dh.tags("kept"))
    admin.sync()
    assert arrows(admin, "lake.raw.orders") == ["raw.orders > m.v1", "raw.orders > m.v2"]
    assert admin.tags({"urn": old}) == ["kept"]

    gms.delete(old)
    admin.sync()
    assert arrows(admin, "lake.raw.orders") == ["raw.orders > m.v2"]
