"""Saving connections: who may, what is refused, and where their secrets go."""

import logging
import socket
import sqlite3
from contextlib import closing

import pytest

from tests.conftest import ROOT
from tests.connections.managing import audited, do, refusal, register, reply_to, serve_directly
from tests.connections.support_matrix import support_matrix
from tests.harness.command import invoke, write_config

SECRET = "s3cret'/ pass"
# Saving reaches nothing, and none of these is tested.
SETTINGS = {"host": "db.invalid", "database": "shop", "user": "app", "password": SECRET}
PROFILES = "{ connectionProfiles { name kind origin settings secretKeys version } }"
INPUTS = {
    "createConnection": {"name": "n", "kind": "postgresql", "settings": SETTINGS},
    "updateConnection": {"name": "n", "settings": {}},
    "testConnection": {"name": "n"},
    "createEngine": {"name": "n", "connection": "n"},
    "createCatalog": {"name": "n", "connection": "n"},
    "setCatalogGrants": {"catalog": "n", "grants": []},
    **{name: {"name": "n"} for name in ("deleteConnection", "deleteEngine", "deleteCatalog")},
    **{name: {"catalog": "lake"} for name in ("setTarget", "removeTarget")},
    **{
        name: {"catalog": "n", "engine": "n"}
        for name in ("bindCatalog", "unbindCatalog", "repairBinding")
    },
}


def create(admin, name="shop", **changes):
    do(admin, "createConnection", name=name, kind="postgresql", settings=SETTINGS | changes)


def refused(admin, name="shop", kind="postgresql", **changes):
    return refusal(admin, "createConnection", name=name, kind=kind, settings=SETTINGS | changes)


@pytest.fixture
def silent():
    """The settings of a server that accepts a connection and says nothing."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        yield {"host": "127.0.0.1", "port": server.getsockname()[1], "tls": "off"}


@pytest.fixture
def dead():
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield {"host": "127.0.0.1", "port": held.getsockname()[1], "tls": "off"}


def test_only_the_admins_of_the_managing_workspace_manage_them(gateway):
    outsider = gateway.user("otto", "platform_admin", workspace="other")
    for client in (gateway.user("sam", "steward"), outsider):
        for mutation, given in INPUTS.items():
            assert refusal(client, mutation, **given)["code"] == "FORBIDDEN", mutation
        for field in ("connectionProviders", "connectionProfiles", "engines"):
            assert client.error(f"{{ {field} {{ __typename }} }}")["code"] == "FORBIDDEN"
        assert client.error("{ catalogRegistrations { name } }")["code"] == "FORBIDDEN"


def test_a_kind_publishes_its_settings_with_its_secrets_marked(launch):
    query = "{ connectionProviders { kind role settingsSchema bindableInto missingExtra } }"
    kinds = {each.pop("kind"): each for each in launch().admin.ask(query)}
    schema = kinds["postgresql"].pop("settingsSchema")

    assert kinds["postgresql"] == {"role": "QUERY", "bindableInto": ["trino"], "missingExtra": None}
    assert sorted(schema["required"]) == ["database", "host", "user"]
    assert schema["properties"]["password"]["anyOf"][0]["writeOnly"]


def test_a_connection_is_saved_changed_and_deleted_with_an_entry_for_each(gateway):
    admin, plain = gateway.admin, {"host": "db.invalid", "database": "shop", "user": "app"}
    create(admin)
    do(admin, "updateConnection", name="shop", settings={"sync_interval_seconds": 0})

    assert admin.ask(PROFILES)[1] == {
        "name": "shop",
        "kind": "postgresql",
        "origin": "API",
        "settings": plain | {"sync_interval_seconds": 0},
        "secretKeys": ["password"],
        "version": 2,
    }
    stale = refusal(admin, "updateConnection", name="shop", settings={}, expectedVersion=1)
    assert stale["code"] == "CONFLICT"
    do(admin, "deleteConnection", name="shop")
    assert [each["name"] for each in admin.ask(PROFILES)] == ["lake"]
    assert [(e["action"], bool(e["before"]), bool(e["after"])) for e in audited(admin)] == [
        ("CONNECTION_CHANGED", False, True),
        ("CONNECTION_CHANGED", True, True),
        ("CONNECTION_CHANGED", True, False),
    ]


def test_the_config_files_engine_is_listed_and_cannot_be_changed(gateway):
    admin = gateway.admin

    assert admin.ask("{ engines { name origin isFederated connection { kind settings } } }") == [
        {
            "name": "lake",
            "origin": "CONFIG_FILE",
            "isFederated": False,
            "connection": {"kind": "lake", "settings": {}},
        }
    ]
    assert do(admin, "testConnection", "succeeded", name="lake")["succeeded"]
    assert refusal(admin, "updateConnection", name="lake", settings={})["code"] == "CONFLICT"
    for mutation in ("deleteConnection", "deleteEngine"):
        assert refusal(admin, mutation, name="lake")["code"] == "CONFLICT"
    assert refused(admin, "lake")["code"] == "CONFLICT"


def test_a_setting_that_is_not_valid_is_refused_by_name_and_nothing_is_saved(launch):
    admin = launch().admin
    for key, value in [
        ("host", "db.invalid/shop?options=x"),
        ("host", "0x7f.1"),
        ("port", 70000),
        ("user", "app\nadmin"),
        ("database", None),
        ("tls", "maybe"),
        ("pasword", "x"),
        ("password", ["x"]),
    ]:
        error = refused(admin, **{key: value})
        assert (error["code"], error["inputPath"]) == ("BAD_INPUT", ["input", "settings", key])
        assert key in error["message"]
    for name in ("Shop", "a__b", "a-b", "", "a" * 64, 'a" USING x'):
        assert refused(admin, name)["inputPath"] == ["input", "name"]
    assert refused(admin, kind="postgres")["inputPath"] == ["input", "kind"]
    listed = refusal(admin, "createConnection", name="n", kind="postgresql", settings=[1])
    assert listed["inputPath"] == ["input", "settings"]
    assert admin.ask(PROFILES) == []


def test_a_secret_is_in_no_reply_no_log_and_no_file(launch, tmp_path, caplog, dead):
    caplog.set_level(logging.DEBUG)
    admin = launch().admin
    settings = SETTINGS | dead | {"sync_interval_seconds": 0}
    serve_directly(admin, "shop", "postgresql", settings)
    literal = f'settings: {{password: "{SECRET}"}}'
    replies = [
        admin.reply(PROFILES),
        audited(admin),
        admin.sync(),
        admin.reply("{ syncs { name message } }"),
        admin.entity_reply("shop", "schemas { totalCount }", "Catalog"),
        reply_to(admin, "testConnection", "detail", name="shop"),
        reply_to(admin, "updateConnection", name="shop", settings=settings | {"port": "x"}),
        reply_to(admin, "createConnection", name="no_kind", settings=settings),
        reply_to(admin, "createConnection", name="n", kind="k", settings=settings, more=1),
        admin.reply(f"mutation {{ createConnection(input: {{{literal}}}) {{ __typename }} }}"),
    ]

    assert "s3cret" not in str(replies) + caplog.text
    assert [file.name for file in tmp_path.iterdir() if b"s3cret" in file.read_bytes()] == []
    assert (tmp_path / "lakegraph-sealing.key").stat().st_mode & 0o077 == 0


def test_a_kept_secret_cannot_be_sent_to_another_host(launch, dead):
    admin = launch().admin
    create(admin)

    for mutation in ("updateConnection", "testConnection"):
        error = refusal(admin, mutation, name="shop", settings=dead)
        assert error["inputPath"] == ["input", "settings", "password"]
    fields = "connection { secretKeys }"
    changed = do(admin, "updateConnection", fields, name="shop", settings=dead | {"password": None})
    assert changed == {"connection": {"secretKeys": []}}


def test_a_dead_or_silent_server_fails_its_test_and_nothing_is_saved(launch, dead, silent):
    admin = launch(limits={"engine_seconds": 0.5}).admin

    for server in (dead, silent):
        given = {"kind": "postgresql", "settings": SETTINGS | server}
        tested = do(admin, "testConnection", "succeeded detail", **given)
        assert not tested["succeeded"] and tested["detail"]
    assert admin.ask(PROFILES) == []
    assert [entry["action"] for entry in audited(admin)] == ["CONNECTION_TESTED"] * 2


def test_what_is_in_use_is_not_deleted(gateway):
    admin = gateway.admin
    serve_directly(admin, "shop", "postgresql", SETTINGS | {"sync_interval_seconds": 0}, None)

    for mutation in ("deleteConnection", "deleteEngine", "deleteCatalog"):
        assert refusal(admin, mutation, name="shop")["code"] == "CONFLICT"
    do(admin, "removeTarget", catalog="shop")
    do(admin, "deleteEngine", name="shop")
    assert "the catalog shop" in refusal(admin, "deleteConnection", name="shop")["message"]
    do(admin, "deleteCatalog", name="shop")
    do(admin, "deleteConnection", name="shop")
    assert refusal(admin, "deleteConnection", name="shop")["code"] == "NOT_FOUND"


def test_a_second_way_to_one_database_is_refused(launch):
    admin = launch().admin
    create(admin, namespaces=["postgres://replica.invalid"])

    assert refused(admin, "again", user="other", port=5432)["code"] == "CONFLICT"
    assert refused(admin, "again", host="Replica.invalid.")["code"] == "CONFLICT"
    create(admin, "again", database="other")
    server = {"host": "db.invalid", "user": "reader"}
    do(admin, "createConnection", name="one", kind="mysql", settings=server)
    error = refusal(admin, "createConnection", name="two", kind="mariadb", settings=server)
    assert error["code"] == "CONFLICT"


def test_a_file_is_served_once_and_another_in_its_place_is_read_anew(launch, tmp_path):
    (tmp_path / "data").mkdir()
    for name in ("old", "new"):
        with closing(sqlite3.connect(tmp_path / "data" / name)) as db:
            db.executescript(f"CREATE TABLE t ({name}); CREATE VIEW v AS SELECT {name} FROM t")
    (tmp_path / "data/link").symlink_to("old")
    admin = launch(reach={"folders": ["data"]}).admin
    serve_directly(admin, "file", "sqlite", {"path": "data/old", "sync_interval_seconds": 0})
    admin.sync()

    twice = {"name": "twice", "kind": "sqlite", "settings": {"path": "data/link"}}
    assert refusal(admin, "createConnection", **twice)["code"] == "CONFLICT"
    do(admin, "updateConnection", name="file", settings={"path": "data/new"})
    assert admin.ask("{ syncs { state } }") == [{"state": None}]
    assert "SELECT new" in admin.table("file.main.v", "viewDefinition")["viewDefinition"]


def test_a_connection_with_a_catalog_and_no_engine_is_a_dependency(launch, dead):
    gateway, query = launch(), "{ dependencies { name isUp } }"
    register(gateway.admin, "shop", "postgresql", SETTINGS | dead | {"sync_interval_seconds": 0})

    assert {"name": "shop", "isUp": False} in gateway.admin.ask(query)
    assert "shop" not in str(gateway.member.ask(query))


def test_no_catalog_takes_a_name_that_the_config_file_gives_to_a_metastore(launch, dead):
    metastores = [{"catalogs": ["hive"], "namespaces": ["hive://hms.invalid"]}]
    trino = {"kind": "trino", "url": f"http://127.0.0.1:{dead['port']}", "identity": "impersonate"}
    trino |= {"metastores": metastores, "sync_interval_seconds": 0}
    admin = launch(engines={"warehouse": trino}).admin
    create(admin)

    for mutation in ("createCatalog", "createEngine"):
        assert refusal(admin, mutation, name="hive", connection="shop")["code"] == "CONFLICT"


def test_the_operator_limits_hosts_folders_and_ambient_credentials(launch, tmp_path):
    (tmp_path / "allowed").mkdir()
    (tmp_path / "allowed/link").symlink_to(tmp_path)
    reach = {"hosts": ["*.corp.invalid:5432", "127.0.8.0/24"], "folders": ["allowed"]}
    admin = launch(reach=reach).admin
    create(admin, "named", host="db.corp.invalid")
    create(admin, "numbered", host="127.0.8.9", port=6432)

    for outside in (
        {"host": "db.corp.invalid.other.invalid"},
        {"host": "db.corp.invalid", "port": 22},
        {"host": "::ffff:127.0.9.1"},
    ):
        assert "reach.hosts" in refused(admin, **outside)["message"]
    for path in ("lakegraph.key", "allowed/../lakegraph.key", "allowed/link/lakegraph.key"):
        assert "reach.folders" in refused(admin, host="a.corp.invalid", ca_file=path)["message"]
    ambient = {"url": "http://127.0.8.9", "bucket": "b", "use_ambient_credentials": True}
    for kind, settings, rule in (
        ("s3", ambient, "reach.ambient_credentials"),
        ("dbt", {"path": "elsewhere"}, "reach.folders"),
        ("datahub", {"url": "https://hub.invalid"}, "reach.hosts"),
    ):
        sources = [{"name": "n", "kind": kind, "settings": settings | {"sync_interval_seconds": 0}}]
        assert rule in refusal(admin, "setSources", sources=sources)["message"]


def test_a_connection_that_the_operator_no_longer_allows_fails_and_can_be_mended(start, dead):
    settings = SETTINGS | dead | {"sync_interval_seconds": 0}
    serve_directly(start().admin, "shop", "postgresql", settings)
    admin = start(reach={"hosts": ["db.invalid"]}).admin

    error = admin.error('{ catalog(name: "shop") { schemas { totalCount } } }')
    assert (error["code"], error["retryable"]) == ("DEPENDENCY_UNAVAILABLE", False)
    assert admin.table("lake.raw.orders")
    do(admin, "updateConnection", name="shop", settings=SETTINGS)


@pytest.mark.services
def test_secrets_outlive_a_rotation_of_their_key_and_not_its_loss(launch, tmp_path, shop):
    admin, keys = launch().admin, tmp_path / "lakegraph-sealing.key"
    do(admin, "createConnection", name="shop", kind="postgresql", settings=shop.settings)
    old, config = keys.read_text(), write_config(tmp_path)

    assert invoke("reseal", "--new-key", "--config", config)[0] == 0
    new = keys.read_text().replace(old.strip(), "")
    keys.write_text(new)
    assert do(admin, "testConnection", "succeeded", name="shop")["succeeded"]

    keys.write_text(old)
    error = refusal(admin, "testConnection", name="shop")
    assert "No configured key opens" in error["message"]
    assert invoke("reseal", "--config", config)[0] == 1
    do(admin, "updateConnection", name="shop", settings={"password": "anew"})
    assert do(admin, "testConnection", "succeeded", name="shop")["succeeded"]


def test_the_manual_has_the_support_matrix_of_the_installed_kinds():
    assert support_matrix() in (ROOT / "docs/reference/connectors.md").read_text()
