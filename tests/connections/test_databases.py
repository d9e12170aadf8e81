"""Each database through the gateway: as an engine of its own, and bound into Trino."""

import sys

import pytest

from lakegraph.connectors.contract import CONNECTORS
from tests.connections import awkward
from tests.connections.cases import on_server
from tests.connections.managing import bind, do, refusal, serve_directly
from tests.harness.events import arrows
from tests.services.trino import PASSWORD
from tests.tables.asking import outcomes, preview, preview_error, run_rules

WITH_PASSWORDS = [on_server("mysql"), on_server("mariadb"), on_server("clickhouse")]
ANY_DIALECT = on_server("sqlalchemy", "postgresql")
RULES = {
    "filled": {"notNull": {"column": "name"}},
    "distinct": {"unique": {"columns": ["id"]}},
}


def as_json(settings):
    return {k: str(v) if k in ("path", "ca_file") else v for k, v in settings.items()}


@pytest.fixture
def site(kind, sites):
    return sites(kind)


@pytest.fixture
def admin(launch, site, tmp_path_factory):
    return launch(reach={"folders": [str(tmp_path_factory.getbasetemp())]}).admin


@pytest.mark.parametrize("kind", ["sqlite", *WITH_PASSWORDS])
def test_it_is_browsed_previewed_and_checked(kind, site, admin):
    serve_directly(admin, "db", kind, as_json(site.settings))
    view = f"db.{site.schema}.{awkward.VIEW}"

    assert CONNECTORS.load(kind).title in do(admin, "testConnection", "detail", name="db")["detail"]
    assert {awkward.TABLE, awkward.VIEW} < set(admin.tables(f"db.{site.schema}"))
    assert [name for _, name in sorted(preview(admin, view)["rows"])] == awkward.NAMES
    run = run_rules(admin, view, **RULES)
    assert outcomes(run) == {"filled": ("FAILED", 1), "distinct": ("PASSED", 0)}
    admin.sync()
    (arrow,) = arrows(admin, view)
    assert awkward.TABLE in arrow


@pytest.mark.parametrize("kind", [ANY_DIALECT])
def test_another_dialect_is_browsed_and_has_no_preview(kind, site, admin):
    serve_directly(admin, "db", kind, site.settings)
    assert admin.columns("db.Sales.big") == ["id"]
    assert preview_error(admin, "db.Sales.big")["code"] == "UNSUPPORTED"


@pytest.mark.parametrize("kind", [*WITH_PASSWORDS, ANY_DIALECT])
def test_a_refused_login_fails_the_test_and_its_password_is_told_to_nobody(
    kind, site, admin, caplog
):
    # A server repeats the user that it refuses.
    wrong = as_json(site.settings) | {"user": "hunter2", "password": "hunter2"}
    do(admin, "createConnection", name="db", kind=kind, settings=wrong)
    with caplog.at_level("DEBUG"):
        test = do(admin, "testConnection", "succeeded detail", name="db")
    assert not test["succeeded"]
    assert "hunter2" not in test["detail"] + caplog.text


@pytest.mark.parametrize("kind", ["mysql", "mariadb"])
def test_without_its_driver_the_extra_is_named(kind, launch, monkeypatch):
    monkeypatch.setitem(sys.modules, "pymysql", None)
    settings = {"host": "db.example", "user": "reader"}
    error = refusal(launch().admin, "createConnection", name="db", kind=kind, settings=settings)
    assert f"extra `{kind}`" in error["message"]


def test_mariadb_is_one_dataset_directly_and_through_trino(launch, dynamic_trino, sites):
    site = sites("mariadb")
    site.run(f"""
        CREATE DATABASE Bound; CREATE TABLE Bound.Orders (id int, total decimal(10,2), name text);
        INSERT Bound.Orders VALUES (1, 9.5, NULL);
        CREATE USER bound IDENTIFIED BY '{PASSWORD}'; GRANT SELECT ON Bound.* TO bound
    """)
    warehouse = {"kind": "trino", "url": dynamic_trino.url, "identity": "impersonate"}
    admin = launch(engines={"warehouse": warehouse | {"sync_interval_seconds": 0}}).admin
    login = {"user": "bound", "password": PASSWORD, "tls": "encrypt", "ca_file": None}
    serve_directly(admin, "shop", "mariadb", site.settings | login)
    orders, whole = "shop.Bound.Orders", "id tags { name } columns { nodes { id dataType } }"
    admin.mutate("addTags", orders, tags=["gold"])
    before, directly = admin.table(orders, whole), preview(admin, orders)

    assert bind(admin, "shop", nameInEngine="maria")["connector"] == "mariadb"
    try:
        do(admin, "setTarget", catalog="shop", engine="warehouse")
        bound = preview(admin, orders)
        assert (directly["queryId"], bool(bound["queryId"])) == (None, True)
        assert bound["rows"] == directly["rows"] == [["1", "9.50", None]]
        assert admin.table(orders, whole) == before
        assert outcomes(run_rules(admin, orders, **RULES))["filled"] == ("FAILED", 1)
    finally:
        dynamic_trino.run("DROP CATALOG maria")
