"""Databases that are read through their SQLAlchemy dialect. The dialects here are doubles."""

from pathlib import Path

import pytest
from sqlalchemy.dialects import registry
from sqlalchemy.dialects.sqlite.pysqlite import SQLiteDialect_pysqlite

from lakegraph.connectors.any_dialect.settings import DialectSettings
from lakegraph.model.connections import DatabaseAddress
from lakegraph.model.entities import Readability, RelationType
from lakegraph.model.errors import BadInput
from lakegraph.model.reach import Reach
from lakegraph.runtime.plugins import validate_settings
from tests.connections.asking import call, connected
from tests.connections.cases import on_server
from tests.connections.cases.sqlalchemy import DepotDialect

ON_SERVER = pytest.mark.parametrize("kind", [on_server("sqlalchemy", "postgresql")])
LOGIN = {"dialect": "depot", "host": "db.example", "user": "reader", "password": "p@/?#"}
BIGQUERY = {"dialect": "bigquery", "host": "acme", "use_ambient_credentials": True}


class Driverless(DepotDialect):
    @classmethod
    def import_dbapi(cls):
        return __import__("depot_driver")


class Qualifying(DepotDialect):
    """Names its tables as BigQuery's does."""

    name = "bigquery"
    supports_statement_cache = True

    def get_view_names(self, connection, schema, **options):
        return [f"{schema}.{name}" for name in super().get_view_names(connection, schema)]

    def get_view_definition(self, connection, view_name, schema, **options):
        return super().get_view_definition(connection, *reversed(view_name.split(".")))


@pytest.fixture(autouse=True)
def dialects(monkeypatch):
    installed = dict.fromkeys(["snowflake", "bigquery"], DepotDialect) | {
        "driverless": Driverless,
        "qualifying": Qualifying,
        "embedded": SQLiteDialect_pysqlite,
    }
    for name, dialect in installed.items():
        monkeypatch.setitem(registry.impls, name, lambda dialect=dialect: dialect)


def checked(values):
    return validate_settings(DialectSettings, values, Path())


@ON_SERVER
def test_tables_are_described_and_one_that_fails_is_marked(kind, sites):
    with connected(kind, sites(kind).settings) as client:
        big, kept, orders, unreadable = client.describe(call(), "Sales", None)
    assert [column.data_type for column in orders.columns] == [
        *("bigint", "varchar(9)", "decimal(10,2)", "real", "timestamp(3) with time zone"),
        *("array(integer)", "json", "varbinary", "inet"),
    ]
    first = orders.columns[0]
    assert (orders.comment, first.comment, first.is_nullable) == (
        "Every order",
        "Its number",
        False,
    )
    assert (big.relation_type, "orders" in big.view_definition) == (RelationType.VIEW, True)
    assert kept.relation_type is RelationType.MATERIALIZED_VIEW
    assert unreadable.readability is Readability.BROKEN


@ON_SERVER
def test_a_name_that_is_listed_with_its_schema_is_kept_without(kind, sites):
    with connected(kind, {**sites(kind).settings, "dialect": "qualifying"}) as client:
        (view,) = client.describe(call(), "Sales", ["big"])
    assert (view.columns[0].name, "orders" in view.view_definition) == ("id", True)


@pytest.mark.parametrize(
    ("values", "words"),
    [
        (LOGIN | {"dialect": "absent"}, "dialect: is not installed"),
        (LOGIN | {"dialect": "driverless"}, "dialect: needs the module depot_driver"),
        (LOGIN | {"dialect": "postgresql+psycopg"}, "dialect: has a kind of its own"),
        (LOGIN | {"dialect": "duckdb"}, "dialect: can open files"),
        (LOGIN | {"dialect": "embedded"}, "dialect: can open files"),
        (LOGIN | {"dialect": "depot+pyodbc"}, "dialect: can open files"),
        (LOGIN | {"host": "/run/depot"}, "host: "),
        (LOGIN | {"database": "../shop.db"}, "database: "),
        (LOGIN | {"database": "shop host=other"}, "database: "),
        (LOGIN | {"user": "reader;host=other"}, "user: "),
        (LOGIN | {"options": {"host": "other"}}, "options.host"),
        (LOGIN | {"options": {"credentials_path": "key.json"}}, "options.credentials_path"),
        (LOGIN | {"options": {"role": "a&host=other"}}, "options.role"),
        (LOGIN | {"password": None}, "give user and password"),
        (LOGIN | {"dialect": "snowflake", "host": "acme"}, "host: must be whole"),
        (LOGIN | {"dialect": "bigquery"}, "user: is not for BigQuery"),
    ],
)
def test_a_setting_that_could_lead_elsewhere_is_refused_by_its_name(values, words):
    with pytest.raises(BadInput) as refusal:
        checked(values)
    assert refusal.value.message.startswith(words)


def test_snowflake_is_given_its_account_and_is_placed_by_it():
    host = "acme-main.snowflakecomputing.com"
    settings = checked(LOGIN | {"dialect": "snowflake", "host": host, "database": "SHOP"})
    assert (settings.address.host, settings.address.query) == (host, {"account": "acme-main"})
    assert settings.lineage_address == DatabaseAddress("snowflake://acme-main", "SHOP")


def test_bigquery_needs_consent_for_the_machines_login_and_for_googles_host():
    settings, google = checked(BIGQUERY), ["*.googleapis.com"]
    Reach(hosts=google, ambient_credentials=True).check(settings)
    for reach in (Reach(hosts=google), Reach(hosts=["acme"], ambient_credentials=True)):
        with pytest.raises(BadInput):
            reach.check(settings)
