"""A real PostgreSQL, bound into a real Trino."""

import json
import re
import socket

import pytest

from tests.conftest import ROOT
from tests.connections.managing import (
    audited,
    bind,
    bindings,
    catalogs,
    do,
    refusal,
    register,
    schemas,
    serve_directly,
)
from tests.harness.events import arrows, dataset, event, resolve
from tests.harness.gateway import Gateway
from tests.harness.stores import stores_in_turn
from tests.services.cable import Cable
from tests.services.trino import PASSWORD
from tests.tables.asking import outcomes, preview, run_rules

ORDERS = "shop.sales.orders"
ON_WAREHOUSE = {"catalog": "shop", "engine": "warehouse"}


@pytest.fixture
def server(dynamic_trino):
    yield dynamic_trino
    for name in hosted(dynamic_trino):
        dynamic_trino.run(f"DROP CATALOG {name}")


def hosted(server):
    return [name for (name,) in server.run("SHOW CATALOGS") if name != "system"]


def in_file(url):
    settings = {"kind": "trino", "url": url, "identity": "impersonate", "sync_interval_seconds": 0}
    return {"warehouse": settings}


@pytest.fixture
def admin(launch, server):
    return launch(engines=in_file(server.url)).admin


def make_by_hand(server, name, shop):
    url = f"jdbc:postgresql://127.0.0.1:{shop.settings['port']}/{shop.database}"
    server.run(f"""CREATE CATALOG {name} USING postgresql WITH ("connection-url" = '{url}',
        "connection-user" = 'postgres', "case-insensitive-name-matching" = 'true')""")


@stores_in_turn("is_in_file", [True, False])
def test_a_database_is_one_dataset_directly_and_through_trino(
    launch, new_store, server, shop, is_in_file
):
    engines = in_file(server.url) if is_in_file else {}
    admin = launch(store={"url": new_store()}, engines=engines).admin
    if not is_in_file:
        do(admin, "createConnection", name="warehouse", kind="trino", settings={"url": server.url})
        do(admin, "createEngine", name="warehouse", connection="warehouse")
    serve_directly(admin, "shop", "postgresql", shop.settings)
    assert "PostgreSQL" in do(admin, "testConnection", "detail", name="shop")["detail"]
    assert admin.tables("shop.sales") == ["Returns", "large", "orders"]
    directly = preview(admin, ORDERS)
    assert (directly["rows"][0], directly["queryId"]) == (["1", "9.50", "4111"], None)
    admin.mutate("addTags", ORDERS, tags=["gold"])
    admin.mutate("setDescription", f"{ORDERS}.amount", description="In euros")
    whole = "id urn tags { name } columns { nodes { id name dataType description } }"
    before = admin.table(ORDERS, whole)

    assert bind(admin, "shop", nameInEngine="pg") == {
        "nameInEngine": "pg",
        "connector": "postgresql",
        "mode": "MANAGED",
        "workspaces": [],
        "drift": [],
    }
    do(admin, "setTarget", **ON_WAREHOUSE)
    assert {sync["state"] for sync in admin.sync()} == {"SUCCEEDED"}

    assert hosted(server) == ["pg"]
    assert [name for name in catalogs(admin) if name != "system"] == ["shop"]
    assert admin.table(ORDERS, whole) == before
    assert [name for name in admin.listed() if name.endswith("orders")] == [ORDERS]
    through_trino = preview(admin, ORDERS)
    assert through_trino["rows"] == directly["rows"]
    assert through_trino["queryId"] and '"pg"."sales"."orders"' in through_trino["sql"]
    assert preview(admin, "shop.sales.Returns")["rows"] == [["2"]]
    run = run_rules(admin, "shop.sales.Returns", one={"range": {"column": "Order", "max": "1"}})
    assert outcomes(run) == {"one": ("FAILED", 1)}
    in_trino = (f"trino://127.0.0.1:{server.port}", "pg.sales.orders")
    in_postgresql = (shop.namespace, f"{shop.database}.sales.orders")
    assert resolve(admin, *in_trino) == resolve(admin, *in_postgresql) == before["urn"]

    assert refusal(admin, "unbindCatalog", **ON_WAREHOUSE)["code"] == "CONFLICT"
    assert refusal(admin, "deleteCatalog", name="shop")["code"] == "CONFLICT"
    do(admin, "setTarget", catalog="shop", engine="shop")
    do(admin, "unbindCatalog", **ON_WAREHOUSE)
    assert hosted(server) == []
    assert admin.table(ORDERS, whole) == before
    assert preview(admin, ORDERS) == directly


def test_each_workspaces_target_decides_what_it_sees(launch, server, shop):
    gateway = launch(engines=in_file(server.url))
    admin, other = gateway.admin, gateway.user("otto", workspace="other")
    grants = [{"groups": ["staff"], "tables": ["hr.*"]}]
    serve_directly(admin, "shop", "postgresql", shop.settings, grants)
    bind(admin, "shop")
    assert "shop" not in catalogs(other)

    do(admin, "setTarget", workspace="other", **ON_WAREHOUSE)
    assert (schemas(admin, "shop"), admin.table(ORDERS)) == (["hr"], None)
    assert schemas(other, "shop") == ["hr", "public", "sales"]
    assert other.columns(ORDERS) == ["id", "amount", "card"]
    assert admin.table(ORDERS) is None


def test_trino_is_sent_a_reference_and_not_the_secret(admin, server, shop):
    register(admin, "shop", "postgresql", shop.settings)

    assert bind(admin, "shop")["workspaces"] == ["default"]
    assert bindings(admin, "secretVariables { name key }") == [
        {"secretVariables": [{"name": "LAKEGRAPH_SHOP__PASSWORD", "key": "password"}]}
    ]
    sent = server.run("SELECT query FROM system.runtime.queries ORDER BY created")
    last = [text for (text,) in sent if text.startswith("CREATE CATALOG")][-1]
    assert "${ENV:LAKEGRAPH_SHOP__PASSWORD}" in last and PASSWORD not in last
    assert PASSWORD not in str(audited(admin))


def test_a_binding_that_fails_leaves_nothing_behind(admin, server, shop):
    with socket.socket() as dead:
        dead.bind(("127.0.0.1", 0))
        register(admin, "shop", "postgresql", shop.settings | {"port": dead.getsockname()[1]})
        error = refusal(admin, "bindCatalog", **ON_WAREHOUSE)
    assert error["code"] == "DEPENDENCY_UNAVAILABLE"

    register(admin, "unset", "postgresql", shop.settings)
    error = refusal(admin, "bindCatalog", catalog="unset", engine="warehouse")
    assert "LAKEGRAPH_UNSET__PASSWORD" in error["message"]
    for properties in ({"connection-url": "x"}, {"join-pushdown.enabled": "${ENV:HOME}"}, {"a": 1}):
        error = refusal(admin, "bindCatalog", properties=properties, **ON_WAREHOUSE)
        assert error["inputPath"][:2] == ["input", "properties"]

    assert (hosted(server), bindings(admin)) == ([], [])
    assert {"shop", "unset"}.isdisjoint(catalogs(admin))


def test_drift_is_reported_and_a_repair_ends_it(admin, server, shop):
    def drift():
        return bindings(admin)[0]["drift"]

    register(admin, "shop", "postgresql", shop.settings)
    bind(admin, "shop")
    server.run("DROP CATALOG shop")
    assert drift() == ["MISSING"]
    do(admin, "repairBinding", **ON_WAREHOUSE)
    assert drift() == []

    do(admin, "updateConnection", name="shop", settings={"password": None})
    assert drift() == ["OUTDATED"]
    do(admin, "repairBinding", properties={"join-pushdown.enabled": "false"}, **ON_WAREHOUSE)
    assert drift() == [] and preview(admin, ORDERS)["rows"]
    error = refusal(admin, "repairBinding", properties={"write.batch-size": "0"}, **ON_WAREHOUSE)
    assert error["inputPath"] == ["input", "properties", "write.batch-size"]
    assert (hosted(server), drift()) == (["shop"], [])

    server.run("DROP CATALOG shop")
    url = f"jdbc:mariadb://127.0.0.1:{shop.settings['port']}"
    server.run(f"""CREATE CATALOG shop USING mariadb WITH ("connection-url" = '{url}')""")
    assert drift() == ["OTHER_CONNECTOR"]
    do(admin, "removeTarget", catalog="shop")
    for mutation in ("repairBinding", "unbindCatalog"):
        assert refusal(admin, mutation, **ON_WAREHOUSE)["code"] == "CONFLICT"
    do(admin, "unbindCatalog", forget=True, **ON_WAREHOUSE)
    assert (hosted(server), bindings(admin)) == (["shop"], [])


def test_an_adopted_catalog_brings_what_was_said_of_it_and_is_never_dropped(admin, server, shop):
    make_by_hand(server, "legacy", shop)
    admin.sync()
    admin.mutate("addTags", "legacy.sales.orders", tags=["gold"])
    for container in ("legacy", "legacy.sales"):
        admin.mutate("addTags", container, tags=["silver"])
    old = admin.table("legacy.sales.orders", "urn")
    in_trino = dataset("legacy.sales.orders", f"trino://127.0.0.1:{server.port}")
    admin.post(event("report", [in_trino]))
    register(admin, "shop", "postgresql", shop.settings)
    assert admin.ask("{ engines { unboundCatalogs } }")[0]["unboundCatalogs"].count("legacy") == 1

    taken = refusal(admin, "bindCatalog", nameInEngine="legacy", **ON_WAREHOUSE)
    assert "Adopt it" in taken["message"]
    assert bind(admin, "shop", nameInEngine="legacy", mode="ADOPTED")["drift"] == []
    admin.sync()

    assert "legacy" not in catalogs(admin)
    assert admin.tags(ORDERS) == ["gold"]
    assert admin.tags("shop") == admin.tags("shop.sales") == ["silver"]
    assert admin.get(old, "qualifiedName")["qualifiedName"] == ORDERS
    assert "shop.sales.orders > report" in arrows(admin, ORDERS)
    assert refusal(admin, "repairBinding", **ON_WAREHOUSE)["code"] == "UNSUPPORTED"
    do(admin, "removeTarget", catalog="shop")
    do(admin, "unbindCatalog", **ON_WAREHOUSE)
    assert hosted(server) == ["legacy"]
    admin.sync()
    assert admin.tables("legacy.sales") == ["large", "orders", "returns"]


def test_an_engine_that_is_down_leaves_the_binding_as_it_was(tmp_path, server, shop):
    with (
        Cable(server.port) as cable,
        Gateway(tmp_path, {"engines": in_file(f"http://127.0.0.1:{cable.port}")}) as gateway,
    ):
        admin = gateway.admin
        serve_directly(admin, "shop", "postgresql", shop.settings)
        bind(admin, "shop")
        with cable.cut():
            error = refusal(admin, "unbindCatalog", **ON_WAREHOUSE)
            assert error["code"] == "DEPENDENCY_UNAVAILABLE"
            assert preview(admin, ORDERS)["rows"]
        assert [each["drift"] for each in bindings(admin)] == [[], []]


def test_the_manuals_examples_run_in_their_order(launch, server, shop):
    page = (ROOT / "docs/guides/connections.md").read_text()
    settings = ", ".join(f"{key}: {json.dumps(value)}" for key, value in shop.settings.items())
    page, count = re.subn(r'host: "db.example.com".*', settings, page)
    assert count == 1
    admin = launch(engines=in_file(server.url)).admin

    replies = list(map(admin.reply, re.findall(r"```graphql\n(.*?)```", page, re.DOTALL)))

    assert [reply for reply in replies if "errors" in reply] == []
    assert [(t["engine"], t["schema"]) for t in replies[-1]["data"]["targets"]] == [
        ("warehouse", {"name": "sales"})
    ]
