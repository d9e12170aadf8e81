"""A registered database has one identity, however a source spells its address."""

import json
import socket

import pytest

from lakegraph.store.tables import entities
from tests.connections import awkward
from tests.connections.cases import on_server
from tests.connections.managing import do, register, serve_directly
from tests.harness.events import arrows, dataset, event, resolve
from tests.harness.stores import only_on

SPELLINGS = {
    "mariadb": [
        ("mysql://127.0.0.1:{port}", "shop.orders"),
        ("jdbc:mariadb://127.0.0.1:{port}/shop", "orders"),
        ("jdbc:mariadb://127.0.0.1:{port}/other", "shop.orders"),
        ("jdbc:mariadb:sequential://replica.invalid,127.0.0.1:{port}/shop", "orders"),
        ("tidb://127.0.0.1:{port}", "shop.orders"),
        ("mysql+pymysql://app@DB.invalid.", "shop.orders"),
        ("mysql", "shop.orders"),
    ],
    "mysql": [("mariadb://db.invalid:3306", "shop.orders"), ("mariadb", "shop.orders")],
    "postgresql": [
        ("jdbc:postgresql://127.0.0.1:{port}/shop", "shop.orders"),
        ("postgresql+psycopg2://db.invalid:5432", "shop.shop.orders"),
        ("redshift://127.0.0.1:{port}", "shop.shop.orders"),
    ],
    "sqlserver": [("jdbc:jtds:sqlserver://db.invalid:1433/shop", "shop.orders")],
    "clickhouse": [("jdbc:ch:http://db.invalid:8123/shop", "orders")],
}


@pytest.fixture
def port():
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]


def register_shop(admin, kind, port):
    settings = {"host": "127.0.0.1", "port": port, "user": "app", "sync_interval_seconds": 0}
    settings |= {"database": "shop"} if kind in ("postgresql", "sqlserver") else {}
    register(admin, "shop", kind, settings | {"namespaces": [f"{kind}://db.invalid"]})


def urns(gateway):
    query = entities.select().where(entities.c.kind == "DATASET")
    return {
        row.urn
        for row in gateway.installation.store.read_blocking(lambda db: db.execute(query).all())
    }


@pytest.mark.parametrize("kind", SPELLINGS)
@pytest.mark.parametrize("is_registered_first", [True, False])
def test_no_spelling_escapes_the_catalog(launch, port, kind, is_registered_first):
    gateway = launch()
    names = [dataset(name, namespace.format(port=port)) for namespace, name in SPELLINGS[kind]]
    steps = [
        lambda: register_shop(gateway.admin, kind, port),
        lambda: gateway.admin.post(event("j", names)),
    ]
    for step in steps if is_registered_first else reversed(steps):
        step()

    assert gateway.member.listed("DATASET") == []
    (urn,) = urns(gateway)
    assert urn.endswith(",shop.shop.orders,PROD)")


def test_a_name_that_lacks_its_schema_or_database_is_hidden_too(launch, port):
    gateway = launch()
    register_shop(gateway.admin, "postgresql", port)
    names = ("shop.orders", "public.orders", "orders", "other.public.orders")
    gateway.admin.post(event("j", [dataset(name, "postgres://db.invalid") for name in names]))

    assert gateway.member.listed("DATASET") == ["other.public.orders"]


@only_on("sqlite")
def test_an_unregistered_database_is_one_under_either_name(gateway):
    spellings = [("mariadb://db:3306", "shop.orders"), ("jdbc:mysql://db/shop", "orders")]
    gateway.admin.post(event("j", [dataset(name, namespace) for namespace, name in spellings]))

    assert len({resolve(gateway.member, *each) for each in spellings} - {None}) == 1


@pytest.mark.parametrize("kind", [on_server("mariadb")])
def test_a_connectors_table_is_the_registered_one_under_its_grants(launch, tmp_path, sites, kind):
    settings = json.loads(json.dumps(sites(kind).settings, default=str))
    config = {
        "connector.class": "io.confluent.connect.jdbc.JdbcSinkConnector",
        "connection.url": f"jdbc:mariadb://127.0.0.1:{settings['port']}/shop",
        "topics": "in",
        "table.name.format": awkward.PARENTS,
    }
    (file := tmp_path / "sink.json").write_text(json.dumps({"name": "sink", "config": config}))
    gateway = launch(sources={"k": {"kind": "kafka", "path": file, "sync_interval_seconds": 0}})
    serve_directly(gateway.admin, "shop", kind, settings, [{"groups": ["dba"], "tables": ["*"]}])
    gateway.admin.sync()
    topic = {"urn": resolve(gateway.member, "kafka", "in")}

    assert arrows(gateway.member, topic) == ["? > ?", "in > ?"]
    assert f"shop.shop.{awkward.PARENTS}" in arrows(gateway.user("dee", groups=["dba"]), topic)[-1]


def test_glues_names_are_hidden_while_a_catalog_does_not_know_its_account(launch, port):
    gateway = launch()
    gateway.admin.post(event("j", [dataset("table/hr/pay", "arn:aws:glue:eu-west-1:123456789012")]))
    keys = {"access_key_id": "AKIA", "secret_access_key": "s", "sync_interval_seconds": 0}
    settings = {"region": "eu-west-1", "url": f"http://127.0.0.1:{port}", **keys}
    do(gateway.admin, "createConnection", name="aws", kind="glue", settings=settings)
    do(gateway.admin, "createCatalog", name="aws", connection="aws", tableFormat="ICEBERG")

    assert gateway.member.listed("DATASET") == []
