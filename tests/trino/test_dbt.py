"""A project that the real dbt builds on the real Trino, read back through GraphQL."""

import json
import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.harness.columns import EDGES, check, impact, mappings, verdicts
from tests.harness.events import arrows, label, lineage
from tests.harness.stores import stores_in_turn
from tests.services.dbt import Dbt
from tests.services.process import eventually
from tests.services.warehouse import ONLY_DELTA
from tests.tables.asking import outcomes, runs, summary

PROJECT = Path(__file__).with_name("dbt_project")
ORDERS, CUSTOMERS = "delta.raw.orders", "delta.curated.customers"
BOARD = "revenue_board"
UPSTREAM = "direction: UPSTREAM, depth: null"
NOTES = "description tags { name } owners { kind name }"
MODELS = """{ models { totalCount nodes {
    name layer project materialization dataset { __typename id qualifiedName } } } }"""
SET_PROFILE = """mutation($profile: ModelProfile!) {
    setModelProfile(input: {profile: $profile}) { profile } }"""
WHOLE_PROJECT = f'{{ projectLineage(source: "shop") {{ {EDGES} }} }}'


@pytest.fixture(scope="module")
def built(trino, module_scratch, tmp_path_factory):
    """The tables that dbt built, and the target folder of each command."""
    dbt = Dbt(tmp_path_factory.mktemp("dbt"), PROJECT, trino, "delta", module_scratch.name)

    def whole_docs():
        # A catalog that is made soon after the build can lack the table that was built last.
        target = dbt.invoke("docs", "generate")
        described = json.loads((target / "catalog.json").read_text())["nodes"]
        return {"model.shop.revenue", "model.shop.tax_codes"} <= described.keys() and target

    targets = {
        "run": dbt.invoke("build"),
        "docs": eventually(whole_docs, 60),
        "parse": dbt.invoke("parse"),
    }
    (dbt.project / "models/marts/revenue.sql").write_text(
        "{{ config(alias='customer_revenue') }}"
        "select city as customer, sum(paid) as total from {{ ref('placed_orders') }} group by 1"
    )
    (dbt.project / "models/marts/unbuilt.sql").write_text("select total from {{ ref('revenue') }}")
    schema = f"delta.{module_scratch.name}"
    return SimpleNamespace(
        **targets,
        edited=dbt.invoke("compile"),
        schema=schema,
        orders=f"{schema}.stg_orders",
        customers=f"{schema}.stg_customers",
        revenue=f"{schema}.customer_revenue",
        codes=f"{schema}.tax_codes",
    )


@pytest.fixture
def load(tmp_path):
    """Puts a target folder where the source `shop` reads, and syncs. Answers the admin."""

    def load(gateway, target, syncing=("shop",)):
        shutil.rmtree(tmp_path / "published", ignore_errors=True)
        shutil.copytree(target, tmp_path / "published")
        admin = gateway.user("everything", "platform_admin")
        for name in syncing:
            assert [each["state"] for each in admin.sync(names=[name])] == ["SUCCEEDED"]
        return admin

    return load


@pytest.fixture
def start_shop(start, tmp_path):
    source = {"kind": "dbt", "path": tmp_path / "published", "sync_interval_seconds": 0}
    return lambda engine=ONLY_DELTA, **sections: start(engine, sources={"shop": source}, **sections)


@pytest.fixture
def shop(start_shop, load, built):
    gateway = start_shop()
    load(gateway, built.docs)
    return gateway


@pytest.fixture
def admin(shop):
    return shop.user("everything", "platform_admin")


def revenue_mappings(built):
    return sorted(
        [
            f"{ORDERS}.id > {built.orders}.order_id",
            f"{ORDERS}.amount > {built.orders}.gross",
            f"{ORDERS}.placed_at > {built.orders}.placed_at",
            f"{ORDERS}.ship_to.city > {built.orders}.city",
            *(f"{CUSTOMERS}.{name} > {built.customers}.{name}" for name in ("id", "name", "ssn")),
            f"{built.orders}.gross > {built.revenue}.total",
            # The ephemeral model selects it and nothing uses it, yet without it the query fails.
            f"{built.orders}.city ~ {built.revenue}.*",
            f"{built.orders}.order_id ~ {built.revenue}.*",
            f"{built.orders}.placed_at ~ {built.revenue}.*",
            f"{built.customers}.name > {built.revenue}.customer",
            f"{built.customers}.name ~ {built.revenue}.*",
            f"{built.customers}.id ~ {built.revenue}.*",
        ]
    )


def manifest(target):
    return json.loads((target / "manifest.json").read_text())


def models(client):
    page = client.ask(MODELS)
    assert page["totalCount"] == len(page["nodes"])
    return {model.pop("name"): model for model in page["nodes"]}


@stores_in_turn("order", [("shop", "warehouse"), ("warehouse", "shop")])
def test_each_model_is_the_engines_own_table(start_shop, load, built, new_store, order):
    admin = load(start_shop(store={"url": new_store()}), built.docs, order)
    tables = {
        "revenue": built.revenue,
        "stg_customers": built.customers,
        "stg_orders": built.orders,
        "tax_codes": built.codes,
    }

    assert {name: model["dataset"] for name, model in models(admin).items()} == {
        name: admin.table(table, "__typename id qualifiedName") for name, table in tables.items()
    }
    assert set(admin.listed("DATASET", field="__typename")) == {"Table"}
    assert [n for n in admin.listed("DATASET") if built.schema in n] == list(tables.values())
    assert admin.table(built.revenue, "tableFormat") == {"tableFormat": "DELTA"}
    assert mappings(admin, built.revenue, UPSTREAM) == revenue_mappings(built)


def test_edges_pass_through_an_ephemeral_model_and_join_those_of_views(admin, built):
    graph = lineage(admin, built.revenue)
    labels = {node["key"]: label(node) for node in graph["nodes"]}

    assert {
        (labels[edge["fromKey"]], labels[edge["toKey"]]): (edge["kind"], edge["sources"])
        for edge in graph["edges"]
    } == {
        (ORDERS, built.orders): ("DERIVES", ["shop", "views"]),
        (CUSTOMERS, built.customers): ("DERIVES", ["shop", "views"]),
        (built.orders, built.revenue): ("DERIVES", ["shop"]),
        (built.customers, built.revenue): ("DERIVES", ["shop"]),
        (built.revenue, BOARD): ("FEEDS", ["shop"]),
    }


def test_the_manifest_of_a_run_gives_column_mappings_with_no_catalog(start_shop, load, built):
    assert not (built.run / "catalog.json").exists()
    admin = load(start_shop(), built.run)

    assert mappings(admin, built.revenue, UPSTREAM) == revenue_mappings(built)


def test_an_incremental_model_is_not_its_own_upstream(admin, built):
    assert mappings(admin, built.codes, "depth: 1") == [
        f"{built.customers}.id > {built.codes}.id",
        f"{built.customers}.id ~ {built.codes}.*",
        f"{built.customers}.ssn > {built.codes}.tax_code",
    ]
    assert arrows(admin, built.codes, "depth: 1") == [f"{built.customers} > {built.codes}"]


def test_a_columns_impact_follows_its_renames_to_an_exposure(admin, built):
    reached = admin.table(
        ORDERS,
        """impact(column: "amount") { nodes {
            columns certain path { entity { qualifiedName } } } }""",
    )["impact"]["nodes"]

    assert [(list(map(label, r["path"])), r["columns"], r["certain"]) for r in reached] == [
        ([ORDERS, built.orders], ["gross"], True),
        ([ORDERS, built.orders, built.revenue], ["total"], True),
        ([ORDERS, built.orders, built.revenue, BOARD], None, False),
    ]
    assert impact(admin, CUSTOMERS, "ssn") == {built.customers: ["ssn"], built.codes: ["tax_code"]}


def test_a_planned_change_names_what_breaks_and_who_owns_it(admin, built):
    dropped = check(admin, ORDERS, "DROP", "amount")

    assert verdicts(dropped) == ([built.revenue, built.orders], [BOARD])
    assert sorted(owner["name"] for owner in dropped["owners"]) == ["accountants", "ann", "bob"]
    assert not dropped["safe"]
    assert verdicts(check(admin, ORDERS, "RENAME", "placed_at")) == (
        [built.revenue, built.orders, BOARD],
        [],
    )
    assert verdicts(check(admin, CUSTOMERS, "RETYPE", "ssn")) == (
        [],
        [built.customers, built.codes],
    )
    # Until the engine is synced, a view may read it unseen.
    assert not check(admin, ORDERS, "DROP", "lines")["safe"]
    admin.sync(names=["warehouse"])
    assert check(admin, ORDERS, "DROP", "lines")["safe"]


def test_what_the_project_says_of_a_model_shows_on_its_table(admin, built):
    revenue = admin.table(
        built.revenue,
        f"{NOTES} columns {{ nodes {{ name dataType description tags {{ name }} }} }}",
    )
    owners = revenue.pop("owners")

    assert revenue == {
        "description": "What each customer has paid",
        "tags": [{"name": "daily"}],
        "columns": {
            "nodes": [
                {"name": "customer", "dataType": "varchar", "description": None, "tags": []},
                {
                    "name": "total",
                    "dataType": "decimal(38,2)",
                    "description": "In euros",
                    "tags": [{"name": "money"}],
                },
            ]
        },
    }
    assert {o["name"]: o["kind"] for o in owners} == {"accountants": "GROUP", "ann": "USER"}
    assert admin.tags(built.orders) == ["staging"]
    assert admin.tags(f"{built.customers}.ssn") == ["pii"]
    assert admin.get(CUSTOMERS, "description") == {"description": "One row for each customer"}
    assert admin.get(ORDERS, "description") == {"description": "Orders as they arrive"}
    assert admin.ask(f"{{ entities(kinds: [DASHBOARD]) {{ nodes {{ name {NOTES} }} }} }}") == {
        "nodes": [
            {
                "name": "Revenue board",
                "description": "Read every Monday",
                "tags": [],
                "owners": [{"kind": "USER", "name": "bob"}],
            }
        ]
    }


def test_models_are_the_same_datasets_on_both_profiles(admin, built):
    declared = models(admin)
    admin.ask(SET_PROFILE, profile="NATIVE")
    native = models(admin)

    assert {n: (m["layer"], m["project"], m["materialization"]) for n, m in declared.items()} == {
        "revenue": ("gold", "shop", "table"),
        "stg_customers": ("staging", "shop", "view"),
        "stg_orders": ("staging", "shop", "view"),
        "tax_codes": ("marts", "shop", "incremental"),
    }
    schema = built.schema.removeprefix("delta.")
    assert [model for model in native.values() if model["layer"] == schema] == [
        model | {"layer": schema, "project": None, "materialization": None}
        for model in declared.values()
    ]
    assert "customer_revenue" in native
    assert native["salaries"]["layer"] == "finance"


def test_a_model_that_is_not_built_yet_holds_back_the_native_profile(shop, load, built):
    admin = load(shop, built.edited)
    refusal = admin.error(SET_PROFILE, profile="NATIVE")

    assert models(admin)["unbuilt"]["dataset"]["__typename"] == "ExternalDataset"
    assert "unbuilt" not in models(shop.user("everything"))
    assert (refusal["code"], "table for unbuilt," in refusal["message"]) == ("CONFLICT", True)


def test_a_restricted_user_learns_no_hidden_model_or_column(shop, built, table_rule):
    rule = {
        "user": "some",
        "schema": built.schema.removeprefix("delta."),
        "table": "stg_customers|customer_revenue",
        "privileges": ["SELECT"],
        "columns": [{"name": "ssn", "allow": False}],
    }
    table_rule(rule, "SHOW SCHEMAS FROM delta")
    some = shop.user("some", "platform_admin")
    answers = [
        some.ask(WHOLE_PROJECT),
        check(some, CUSTOMERS, "DROP"),
        check(some, CUSTOMERS, "DROP", "id"),
        some.listed(),
        some.table(built.customers, "columns { nodes { name description tags { name } } }"),
    ]

    assert list(models(some)) == ["revenue", "stg_customers"]
    assert arrows(some, built.revenue, UPSTREAM) == [
        "? > ?",
        f"? > {built.revenue}",
        f"{CUSTOMERS} > {built.customers}",
        f"{built.customers} > {built.revenue}",
    ]
    assert mappings(some, built.revenue, UPSTREAM) == [
        each
        for each in revenue_mappings(built)
        if not each.startswith((ORDERS, built.orders)) and "ssn" not in each
    ]
    assert impact(some, built.customers, "id", "knownColumns") == {
        built.revenue: [],
        "?": [],
        BOARD: [],
    }
    for hidden in ("ssn", "Social", "pii", "tax_code", "stg_orders", "gross", "delta.raw"):
        assert hidden not in json.dumps(answers)
    assert models(shop.user("nothing")) == {}


def test_a_dropped_dependency_loses_its_edge(shop, load, built):
    generated_at = manifest(built.docs)["metadata"]["generated_at"]
    before = f'{UPSTREAM}, asOf: "{generated_at}"'
    admin = load(shop, built.edited)

    assert arrows(admin, built.revenue, UPSTREAM) == [
        f"{ORDERS} > {built.orders}",
        f"{built.orders} > {built.revenue}",
    ]
    assert impact(admin, built.customers) == {built.codes: None}
    assert impact(admin, ORDERS, "ship_to.city")[built.revenue] == ["customer"]
    assert f"{built.customers} > {built.revenue}" in arrows(admin, built.revenue, before)


def test_a_manifest_with_no_compiled_sql_keeps_the_column_lineage(shop, admin, load, built):
    assert not any(node.get("compiled_code") for node in manifest(built.parse)["nodes"].values())
    admin.sync(names=["warehouse"])
    compiled = admin.ask(WHOLE_PROJECT)
    load(shop, built.parse)

    assert admin.ask(WHOLE_PROJECT) == compiled
    assert mappings(admin, built.revenue, UPSTREAM) == revenue_mappings(built)
    assert {e["columnsComplete"] for e in compiled["edges"] if e["kind"] == "DERIVES"} == {True}


def test_a_manifest_that_was_never_compiled_leaves_a_columns_impact_uncertain(
    start_shop, load, built
):
    admin = load(start_shop(), built.parse)

    assert verdicts(check(admin, built.orders, "DROP", "city")) == ([], [built.revenue, BOARD])


def test_the_tests_that_dbt_ran_show_and_those_that_it_only_compiled_do_not(
    shop, admin, load, built
):
    assert runs(admin, built.orders) == []

    load(shop, built.run)

    (run,) = runs(admin, built.orders)
    assert outcomes(run) == {
        "not_null_stg_orders_placed_at": ("FAILED", 1),
        "not_null_stg_orders_order_id": ("PASSED", 0),
    }
    assert summary(admin, built.orders) == {"status": "PASSED", "passed": 1, "warning": 1}
