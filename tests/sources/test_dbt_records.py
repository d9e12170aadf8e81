import pytest

from lakegraph.model.entities import EntityKind, Field
from lakegraph.model.lineage import Confidence, LineageEdgeKind
from lakegraph.sources.dbt.source import DBT
from lakegraph.sources.records import AssetName, ModelDetails
from tests.sources.dbt_project import catalog, ephemeral, manifest, node, source, write
from tests.sources.reading import Reading, links

RAW = source("orders")
RAW_TYPES = (RAW, {"id": "integer", "total": "numeric"})


@pytest.fixture
def read(tmp_path):
    def read(*nodes, types=(), **options):
        write(tmp_path / "manifest.json", manifest(*nodes))
        write(tmp_path / "catalog.json", catalog(*types))
        return Reading(DBT, tmp_path, **options)

    return read


def test_only_what_has_a_table_is_a_dataset(read):
    reading = read(
        node("model", alias="renamed"),
        node("seed", "seed", database=None),
        node("history", "snapshot", schema="snapshots"),
        source("logical", identifier='"Odd.Name"'),
        ephemeral("inlined"),
        node("off", config={"enabled": False}),
        node("unique", "test"),
        node("hook", "operation"),
    )
    names = {"db.main.renamed", "main.seed", "db.snapshots.history", 'db.raw."Odd.Name"'}
    assert set(reading.datasets) == names


def test_a_model_carries_what_was_written_about_it(read):
    group = node("finance", "group", owner={"name": "Finance team"})
    model = node(
        "orders",
        path="marts\\core\\orders.sql",
        description="One row an order.",
        tags=["daily", " ", "two\nlines"],
        config={"tags": "core", "meta": {"owner": ["ada", "@data"]}},
        group="finance",
    )
    dataset = read(model, group).datasets["db.main.orders"]
    assert (dataset.description, dataset.tags) == ("One row an order.", ["daily", "core"])
    assert list(map(str, dataset.owners)) == ["USER:ada", "GROUP:data", "GROUP:Finance team"]
    assert dataset.model == ModelDetails("shop", "orders", "table", "marts")


def test_a_layer_in_meta_comes_before_the_folder(read):
    reading = read(node("a", path="marts/a.sql", meta={"layer": "gold"}), node("b"))
    assert [dataset.model.layer for dataset in reading.datasets.values()] == ["gold", None]


def test_a_seed_and_the_source_that_names_its_table_are_one_dataset(read):
    seed = node("orders", "seed", schema="raw", tags=["seeded"])
    reading = read(seed, RAW | {"description": "As sent.", "tags": ["raw"]}, types=[RAW_TYPES])
    [dataset, _snapshot] = reading.records
    assert (dataset.description, dataset.tags) == ("As sent.", ["seeded", "raw"])
    assert dataset.has_all_columns
    assert dataset.model.name == "orders"


def test_the_catalog_gives_the_columns_and_the_manifest_describes_them(read):
    documented = {
        "id": {"description": "Key.", "tags": ["key"]},
        "gone": {},
        "to.zip": {"tags": "pii"},
    }
    model = node("orders", columns=documented)
    types = {"ID": "INT", "to": "STRUCT<zip STRING>", "to.zip": "STRING"}
    dataset = read(model, types=[(model, types)]).datasets["db.main.orders"]
    assert dataset.columns == (
        Field("ID", "INT", comment="Key."),
        Field("to", "STRUCT<zip STRING>", members=(Field("zip", "STRING"),)),
    )
    assert dataset.column_tags == {("ID",): ["key"], ("to", "zip"): ["pii"]}


def test_without_a_catalog_only_documented_columns_are_known(read):
    [dataset] = read(node("orders", columns={"id": {"data_type": "int"}})).datasets.values()
    assert (dataset.columns, dataset.has_all_columns) == ((Field("id", "int"),), False)


def test_edges_and_columns_pass_through_ephemeral_models(read):
    inner = ephemeral("inner", parents=[RAW])
    outer = ephemeral("outer", parents=[inner])
    sql = """with __dbt__cte__outer as (select total t from db.raw.orders)
             select t from __dbt__cte__outer"""
    [edge] = read(RAW, inner, outer, node("sums", parents=[outer], sql=sql)).edge_records
    assert (edge.origin.name, edge.target.name) == ("db.raw.orders", "db.main.sums")
    assert (edge.kind, edge.confidence) == (LineageEdgeKind.DERIVES, Confidence.DECLARED)
    assert links(edge.columns) == {"total>t"}
    assert all(f"-- {name}" in edge.definition for name in ("sums", "outer", "inner"))


def test_only_declared_dependencies_are_edges(read):
    unread = source("unread")
    sql = """select o.id from db.raw.orders o, db.raw.undeclared u
             where o.id > (select max(t.id) from db.main.latest t)"""
    reading = read(RAW, unread, node("latest", parents=[RAW, unread], sql=sql))
    assert {origin for origin, _ in reading.edges} == {"db.raw.orders", "db.raw.unread"}
    assert reading.edges["db.raw.unread", "db.main.latest"].columns is None


@pytest.mark.parametrize("fields", [{}, {"language": "python", "sql": "def model(dbt, s): ..."}])
def test_a_model_with_no_compiled_sql_has_edges_without_columns(read, fields):
    reading = read(RAW, node("copy", parents=[RAW], **fields))
    assert [edge.columns for edge in reading.edge_records] == [None]
    assert not reading.problems


def test_unparsable_sql_costs_only_its_columns(read, tmp_path):
    reading = read(RAW, node("copy", parents=[RAW], sql="select 'secret' from from ((("))
    [problem], [edge] = reading.problems, reading.edge_records
    assert problem.place == f"{tmp_path / 'manifest.json'}, model.shop.copy"
    assert problem.is_minor and "secret" not in problem.cause
    assert problem.part not in (None, edge.part)
    assert edge.columns is None


def test_a_star_is_expanded_from_the_sql_of_models_upstream_in_any_order(read):
    first = node("first", parents=[RAW], sql="select id as k from db.raw.orders")
    second = node("second", parents=[first], sql="select * from db.main.first")
    third = node("third", parents=[second], sql="select * from db.main.second")
    columns = read(third, second, first, RAW).edges["db.main.second", "db.main.third"].columns
    assert (links(columns), columns.is_complete) == ({"k>k"}, True)


def test_a_star_is_expanded_from_the_catalog_else_the_store_but_never_from_documentation(read):
    raw = RAW | {"columns": {"documented": {}}}
    nodes = (raw, node("copy", parents=[raw], sql='select * from "db"."raw"."orders"'))

    def stored(name):
        return [Field("stored", None)] if name == ("postgres", "db.raw.orders") else None

    def columns(**options):
        return read(*nodes, **options).edge_records[0].columns

    assert links(columns(types=[RAW_TYPES], columns_of=stored)) == {"id>id", "total>total"}
    assert links(columns(columns_of=stored)) == {"stored>stored"}
    assert (links(columns()), columns().is_complete) == (set(), False)


def test_a_star_over_a_snapshot_includes_the_columns_that_dbt_adds(read):
    renamed = {"snapshot_meta_column_names": {"dbt_valid_to": "until", "dbt_scd_id": None}}
    sql = "select id from db.raw.orders"
    history = node("history", "snapshot", parents=[RAW], sql=sql, config=renamed)
    copy = node("copy", parents=[history], sql="select * from db.main.history")
    columns = read(RAW, history, copy).edges["db.main.history", "db.main.copy"].columns
    assert {"id>id", "until>until", "dbt_scd_id>dbt_scd_id"} < links(columns)


@pytest.mark.parametrize(
    ("platform", "relation"),
    [("snowflake", "db.raw.orders"), ("bigquery", "`db`.`raw`.`orders`"), ("mysql", "raw.orders")],
)
def test_a_table_is_recognised_however_its_adapter_spells_it(read, platform, relation):
    copy = node("copy", parents=[RAW], sql=f"select * from {relation}")
    [edge] = read(RAW, copy, types=[RAW_TYPES], platform=platform).edge_records
    assert {link.lower() for link in links(edge.columns)} == {"id>id", "total>total"}


def test_a_long_chain_and_a_cycle_both_end(read):
    chain = [ephemeral("e0", depends_on={"nodes": [RAW["unique_id"], "model.shop.e2999"]})]
    for number in range(1, 3000):
        chain.append(ephemeral(f"e{number}", parents=chain[-1:]))
    reading = read(node("end", parents=chain[-1:]), *chain, RAW)
    assert set(reading.edges) == {("db.raw.orders", "db.main.end")}


def test_a_dependency_that_the_manifest_lacks_is_a_warning(read):
    reading = read(node("copy", parents=[RAW]))
    assert [problem.is_minor for problem in reading.problems] == [True]
    assert not reading.edges


def test_an_exposure_is_fed_through_metrics_and_semantic_models(read):
    inlined = ephemeral("inlined", parents=[RAW])
    semantic = node("orders", "semantic_model", parents=[inlined])
    metric = node("revenue", "metric", parents=[semantic])
    details = {"label": "Sales", "url": "https://bi.example/1", "owner": {"email": "a@b.example"}}
    exposure = node("sales", "exposure", parents=[metric], type="notebook", **details)
    reading = read(RAW, inlined, semantic, metric, exposure)
    [asset], [edge] = reading.assets, reading.edge_records
    assert asset.name == AssetName(EntityKind.DASHBOARD, "dbt", "exposure.shop.sales")
    assert (asset.title, asset.subtype, asset.url) == ("Sales", "notebook", "https://bi.example/1")
    assert list(map(str, asset.owners)) == ["USER:a@b.example"]
    assert (edge.origin.name, edge.target) == ("db.raw.orders", asset.name)
    assert edge.kind is LineageEdgeKind.FEEDS


@pytest.mark.parametrize("url", ["javascript:alert(1)", "https://me:password@bi.example/"])
def test_an_exposure_keeps_only_a_plain_web_address(read, url):
    [asset] = read(node("churn", "exposure", type="ml", url=url)).assets
    assert (asset.name.kind, asset.title, asset.url) == (EntityKind.ML_ASSET, "churn", None)
