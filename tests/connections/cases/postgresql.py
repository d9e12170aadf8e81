from contextlib import contextmanager

import psycopg
from psycopg.sql import Literal

from lakegraph.sql.syntax import identifier, literal
from tests.connections import awkward
from tests.connections.cases import Case, Site

TABLE = f"shop.{identifier(awkward.TABLE)}"
COLUMNS = {
    "id": ("integer NOT NULL", "integer"),
    "name": ("text COLLATE shop.lenient", "varchar"),
    "code": ("char(4)", "char(4)"),
    "amount": ("numeric(10,2)", "decimal(10,2)"),
    "ratio": ("real", "real"),
    "flag": ("boolean", "boolean"),
    "day": ("date", "date"),
    "seen": ("timestamp", "timestamp(6)"),
    "at": ("timestamptz", "timestamp(6) with time zone"),
    "raw": ("bytea", "varbinary"),
    awkward.ODD: ("bigint", "bigint"),
}


def _values(rows):
    return ", ".join(f"({', '.join(Literal(v).as_string() for v in row)})" for row in rows)


SCRIPT = f"""
    CREATE SCHEMA shop;
    CREATE COLLATION shop.lenient
        (provider = icu, locale = 'und-u-ks-level1', deterministic = false);
    CREATE TABLE {TABLE} ({", ".join(f"{identifier(n)} {t}" for n, (t, _) in COLUMNS.items())});
    CREATE TABLE shop.{awkward.EMPTY} (LIKE {TABLE});
    CREATE TABLE shop.{awkward.PARENTS} (id bigint, name varchar(20), code varchar(4));
    CREATE VIEW shop.{awkward.VIEW} AS SELECT id, name FROM {TABLE};
    COMMENT ON TABLE {TABLE} IS {literal(awkward.COMMENT)};
    COMMENT ON COLUMN {TABLE}.name IS {literal(awkward.COMMENT)};
    INSERT INTO {TABLE} VALUES {_values(awkward.ROWS)};
    INSERT INTO shop.{awkward.PARENTS} VALUES {_values(awkward.PARENT_ROWS)};
    CREATE ROLE contract LOGIN;
    ALTER ROLE contract SET standard_conforming_strings = off;
    ALTER ROLE contract SET DateStyle = 'German';
    GRANT USAGE ON SCHEMA shop TO contract;
    GRANT ALL ON ALL TABLES IN SCHEMA shop TO contract;
    CREATE TABLE shop.denied (id integer);
"""
BUSY = "SELECT 1 FROM pg_stat_activity WHERE usename = 'contract' AND wait_event = 'PgSleep'"


@contextmanager
def site(request):
    server = request.getfixturevalue("postgresql")
    url = server.create_database()
    with psycopg.connect(url, autocommit=True) as admin:
        admin.execute(SCRIPT)
        login = {"database": admin.info.dbname, "user": "contract", "tls": "off"}
        yield Site(
            {"host": "127.0.0.1", "port": server.port, **login},
            "shop",
            [awkward.TABLE, awkward.VIEW],
            ["information_schema", "pg_catalog", "pg_toast"],
            {name: spelt for name, (_, spelt) in COLUMNS.items()},
            slow_sql="SELECT pg_sleep(600)",
            is_busy=lambda: bool(admin.execute(BUSY).fetchall()),
            endless_sql="SELECT generate_series(1, 1000000000000)",
            failing_sql=f"SELECT CAST(name AS integer) FROM {TABLE} WHERE id = 3",
            denied_table="denied",
            run=admin.execute,
        )


CASE = Case(site, server="postgresql")
