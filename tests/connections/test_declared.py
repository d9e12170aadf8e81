"""Databases that are declared in the config file, and need no mutation."""

import sqlite3
from contextlib import closing
from functools import partial

import pytest

from gateway.config import load_config
from lakegraph.model.errors import BadConfig
from tests.connections.managing import (
    EVERYONE,
    bind,
    bindings,
    catalogs,
    do,
    refusal,
    serve_directly,
)
from tests.connections.test_bindings import in_file, server  # noqa: F401
from tests.harness.command import invoke, write_config
from tests.harness.events import arrows, dataset, event, outside, resolve
from tests.harness.stores import only_on
from tests.services.process import eventually
from tests.services.trino import PASSWORD
from tests.tables.asking import outcomes, preview, run_rules

ORDERS = "shop.sales.orders"
ANALYSTS = [*EVERYONE, {"users": ["analyst"], "tables": ["sales.orders"], "hide_columns": ["card"]}]
POSTGRESQL = '[engines.shop]\nkind = "postgresql"\nhost = "db"\nuser = "u"\ndatabase = "d"\n'


def declared(shop, **keys):
    return {"shop": {"kind": "postgresql", **shop.settings, "grants": ANALYSTS} | keys}


@pytest.fixture
def notes(tmp_path):
    with closing(sqlite3.connect(file := tmp_path / "notes.db")) as db:
        db.execute("CREATE TABLE pages (id integer)")
    return {"kind": "sqlite", "path": file, "grants": EVERYONE}


@pytest.mark.services
def test_a_database_is_in_the_tree_under_its_grants_and_is_one_with_its_lineage(start, shop):
    gateway = start(engines=declared(shop))
    admin, analyst = gateway.admin, gateway.analyst

    assert admin.tables("shop.sales") == ["Returns", "large", "orders"]
    assert (analyst.tables("shop.sales"), analyst.columns(ORDERS)) == (["orders"], ["id", "amount"])
    assert sorted(preview(analyst, ORDERS)["rows"]) == [["1", "9.50"], ["2", "20.00"]]
    assert catalogs(gateway.user("nobody", "platform_admin", groups=())) == []
    run = run_rules(admin, ORDERS, filled={"notNull": {"column": "card"}})
    assert outcomes(run) == {"filled": ("FAILED", 1)}

    name = f"{shop.database}.hr.salaries"
    admin.post(event("pay", [dataset(name, shop.namespace)]))
    assert resolve(admin, shop.namespace, name) == admin.table("shop.hr.salaries")["urn"]
    assert resolve(analyst, shop.namespace, name) is None
    assert [(each["name"], each["state"]) for each in admin.sync()] == [("shop", "SUCCEEDED")]
    assert any("large" in arrow for arrow in arrows(admin, ORDERS))

    listed = admin.reply("{ connectionProfiles { name origin settings secretKeys } }")
    assert listed["data"]["connectionProfiles"][0]["origin"] == "CONFIG_FILE"
    assert PASSWORD not in str(listed)
    assert "PostgreSQL" in do(admin, "testConnection", "detail", name="shop")["detail"]
    again = refusal(
        admin, "createConnection", name="again", kind="postgresql", settings=shop.settings
    )
    assert "The connection shop leads to the same place" in again["message"]


@only_on("sqlite")
def test_the_file_says_which_workspaces_have_it_and_under_what_name(start, notes):
    options = {"workspaces": ["default", "red"], "catalog_prefix": "eu_", "env": "dev"}
    gateway = start(engines={"notes": notes | options})

    assert catalogs(gateway.user("ria", workspace="red")) == ["eu_notes"]
    assert catalogs(gateway.user("bea", workspace="blue")) == []
    assert gateway.member.table("eu_notes.main.pages")["urn"].endswith("eu_notes.main.pages,DEV)")
    assert catalogs(start(engines={"notes": notes | options | {"grants": []}}).admin) == []


@only_on("sqlite")
def test_the_api_cannot_change_it(start, notes):
    admin = start(engines={"notes": notes}).admin
    for mutation, given in {
        "updateConnection": {"name": "notes", "settings": {}},
        "deleteConnection": {"name": "notes"},
        "deleteEngine": {"name": "notes"},
        "deleteCatalog": {"name": "notes"},
        "createCatalog": {"name": "more", "connection": "notes"},
        "setCatalogGrants": {"catalog": "notes", "grants": []},
    }.items():
        assert "is in the config file" in refusal(admin, mutation, **given)["message"], mutation
    assert admin.ask("{ catalogRegistrations { grants { groups } } }") == [
        {"grants": [{"groups": ["staff"]}]}
    ]


@pytest.mark.services
def test_one_that_leaves_the_file_is_hidden_and_comes_back_whole(start, shop):
    name = f"{shop.database}.hr.salaries"
    admin = start(engines=declared(shop)).admin
    admin.mutate("addTags", ORDERS, tags=["gold"])
    admin.post(event("pay", [dataset(name, shop.namespace)]))

    without = start(engines={}).admin
    assert (catalogs(without), resolve(without, shop.namespace, name)) == ([], None)
    with pytest.raises(BadConfig, match=r"engines\.store: The connection shop leads to the same"):
        start(engines={"store": declared(shop)["shop"]})
    assert start(engines=declared(shop)).admin.tags(ORDERS) == ["gold"]

    without = start(engines={}).admin
    do(without, "deleteCatalog", name="shop")
    assert without.ask("{ connectionProfiles { name } }") == []
    assert catalogs(start(engines={"store": declared(shop)["shop"]}).admin) == ["store"]


@pytest.mark.services
def test_one_that_was_read_cannot_silently_become_another_database(start, shop):
    name = f"{shop.database}.hr.salaries"
    admin = start(engines=declared(shop)).admin
    admin.post(event("pay", [dataset(name, shop.namespace)]))
    salaries = admin.table("shop.hr.salaries")["urn"]

    with pytest.raises(BadConfig, match=r"engines\.shop: .* keep its old address in `namespaces`"):
        start(engines=declared(shop, host="localhost"))
    moved = start(engines=declared(shop, host="localhost", namespaces=[shop.namespace]))

    assert resolve(moved.admin, shop.namespace, name) == salaries
    assert resolve(moved.analyst, shop.namespace, name) is None


@only_on("sqlite")
def test_a_catalog_that_an_older_replica_deleted_comes_back_at_the_next_start(start, notes):
    start(engines={"notes": notes})
    older = start(engines={}).admin
    start(engines={"notes": notes})
    do(older, "deleteCatalog", name="notes")

    assert catalogs(start(engines={"notes": notes}).admin) == ["notes"]


@pytest.mark.services
@pytest.mark.parametrize("was_served", [True, False])
def test_an_excluded_catalog_is_hidden_with_its_lineage(launch, shop, was_served):
    name, excluded = f"{shop.database}.hr.salaries", declared(shop, exclude_catalogs=["shop"])
    admin = launch(engines=declared(shop) if was_served else excluded).admin
    admin.post(event("pay", [dataset(name, shop.namespace)]))

    member = launch(engines=excluded).member
    assert (catalogs(member), resolve(member, shop.namespace, name)) == ([], None)
    assert member.listed("DATASET", "DATA_JOB") == []
    served = launch(engines=declared(shop)).member
    assert resolve(served, shop.namespace, name) == served.table("shop.hr.salaries")["urn"]


def test_the_file_limits_it_through_a_trino_binding_too(launch, server, shop):  # noqa: F811
    def gateway_with(section):
        return launch(engines=in_file(server.url) | section)

    name = f"{shop.database}.sales.orders"
    admin = gateway_with(declared(shop, workspaces=["default"])).admin
    bind(admin, "shop")
    do(admin, "setTarget", catalog="shop", engine="warehouse")
    admin.post(event("copy", [dataset(name, shop.namespace)], [outside("public.copy")]))
    elsewhere = refusal(admin, "setTarget", catalog="shop", engine="warehouse", workspace="red")
    assert (catalogs(admin), elsewhere["code"]) == (["shop"], "CONFLICT")

    for section in (
        declared(shop, workspaces=["red"]),
        declared(shop, exclude_catalogs=["shop"]),
        {},
    ):
        member = gateway_with(section).member
        assert (catalogs(member), member.get(ORDERS)) == ([], None)
        assert resolve(member, shop.namespace, name) is None
        assert "orders" not in str(
            [member.listed("DATASET"), arrows(member, {"name": "public.copy"})]
        )
        assert member.ask('{ search(text: "orders") { totalCount } }') == {"totalCount": 0}


@only_on("sqlite")
def test_a_graphs_warnings_do_not_name_a_catalog(start, notes):
    gateway = start(engines={"notes": notes | {"sync_interval_seconds": 0}})
    gateway.admin.post(event("copy", [outside("public.a")], [outside("public.b")]))
    notes["path"].unlink()
    assert gateway.admin.sync()[0]["state"] == "FAILED"

    fields = "lineage { warnings { source message } }"
    graph = gateway.analyst.get({"name": "public.b"}, fields, "Dataset")["lineage"]
    assert graph["warnings"] == [{"source": "views", "message": "Its last sync failed."}]


@only_on("sqlite")
def test_a_catalog_that_is_registered_again_is_synced_at_once(start, notes):
    def is_synced(gateway):
        return gateway.admin.ask("{ syncs { state } }") == [{"state": "SUCCEEDED"}]

    for prefix in ("", "eu_", ""):
        gateway = start(engines={"notes": notes | {"catalog_prefix": prefix}})
        eventually(partial(is_synced, gateway), 10)
        gateway.call(gateway._stop_background_work)


def test_doctor_reports_what_would_stop_the_start_and_what_was_left_behind(tmp_path, notes):
    def doctor(**engines):
        status, printed = invoke("doctor", "--config", write_config(tmp_path, engines=engines))
        return status, " ".join(printed.split())

    assert invoke("sync", "--config", write_config(tmp_path, engines={"notes": notes}))[0] == 0

    status, printed = doctor(notes=notes, again=notes)
    assert status == 1 and "leads to the same place already" in printed
    status, printed = doctor()
    assert status == 0 and "notes: It has left the config file" in printed


def test_a_variable_for_a_section_that_is_gone_is_named(tmp_path):
    with pytest.raises(BadConfig, match="LAKEGRAPH_ENGINES__SHOP__PASSWORD is set"):
        load_config(write_config(tmp_path), {"LAKEGRAPH_ENGINES__SHOP__PASSWORD": "x"})


@only_on("sqlite")
def test_a_name_that_is_taken_stops_the_start_and_changes_nothing(start, notes, tmp_path):
    admin = start(reach={"folders": [tmp_path]}).admin
    assert catalogs(admin) == ["lake"]
    serve_directly(admin, "notes", "sqlite", {"path": str(notes["path"])})

    for name, cause in {
        "notes": "an admin has given that name to another",
        "lake": "the name of another catalog. Set catalog_prefix",
        "other": "The connection notes leads to the same place",
    }.items():
        with pytest.raises(BadConfig, match=rf"engines\.{name}: .*{cause}"):
            start(engines={name: notes}, reach={"folders": [tmp_path]})
    assert catalogs(admin) == ["lake", "notes"]


def test_a_changed_password_shows_as_drift_when_secrets_are_sent(launch, server, shop):  # noqa: F811
    def admin_with(**keys):
        engines = in_file(server.url) | declared(shop, **keys)
        return launch(engines=engines, connections={"send_secrets": True}).admin

    assert bind(admin_with(), "shop")["drift"] == []
    assert bindings(admin_with(), "drift")[1] == {"drift": []}
    assert bindings(admin_with(password="rotated"), "drift")[1] == {"drift": ["OUTDATED"]}


def test_doctor_and_sync_know_it_before_any_server_has_run(tmp_path, notes):
    grants = [{"groups": ["staff"], "tables": ["main.page"]}]
    config = write_config(tmp_path, engines={"notes": notes | {"grants": grants}})

    status, printed = invoke("doctor", "--config", config)
    assert (
        status == 0 and "notes: SQLite" in printed and "'main.page' in tables matches no" in printed
    )
    assert "notes succeeded" in invoke("sync", "notes", "--config", config)[1]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (
            POSTGRESQL + 'tls = "on"',
            "engines.shop.tls: Input should be 'verify', 'encrypt' or 'off'",
        ),
        (POSTGRESQL + "sslmode = 1", "engines.shop.sslmode: there is no such key. The nearest is"),
        (POSTGRESQL + "sslmode = 1", "The keys are: ca_file, catalog_prefix, database, env,"),
        (POSTGRESQL.replace("host", "# host"), "engines.shop.host: this key is required"),
        (POSTGRESQL.replace("postgresql", "postgres"), "oracle, polaris, postgresql, sqlalchemy"),
        (POSTGRESQL.replace("shop", "My-Shop"), "engines.My-Shop: A name is up to 63 lower-case"),
        (
            POSTGRESQL + 'identity = "impersonate"\ngrants = [{users = ["u"], tables = ["*"]}]',
            "engines.shop.grants: they would have no effect",
        ),
        (
            '[engines.own]\nkind = "sqlite"\npath = "lakegraph.db"',
            "engines.own.path: that file cannot",
        ),
        (
            '[engines.w]\nkind = "trino"\nurl = "https://t"\ngrants = []',
            "engines.w.grants: there is no",
        ),
    ],
)
def test_a_mistake_in_a_section_names_the_key_and_what_is_allowed(tmp_path, text, cause):
    (tmp_path / "bad.toml").write_text(text)
    status, printed = invoke("sync", "--config", tmp_path / "bad.toml")

    assert status == 2
    assert cause in " ".join(printed.split())
