from contextlib import contextmanager

from lakegraph.sql.syntax import identifier
from tests.connections import awkward
from tests.connections.cases import Case, Site

TABLE = f"shop.{identifier(awkward.TABLE)}"
COLUMNS = {
    "id": ("integer NOT NULL", "integer"),
    "name": ("varchar COLLATE NOCASE.NOACCENT", "varchar"),
    "code": ("varchar", "varchar"),
    "amount": ("decimal(10,2)", "decimal(10,2)"),
    "ratio": ("real", "real"),
    "flag": ("boolean", "boolean"),
    "day": ("date", "date"),
    "seen": ("timestamp", "timestamp(6)"),
    "at": ("timestamptz", "timestamp(6) with time zone"),
    "raw": ("blob", "varbinary"),
    awkward.ODD: ("bigint", "bigint"),
}
_DECLARED = ", ".join(f"{identifier(name)} {own}" for name, (own, _) in COLUMNS.items())
SCRIPT = f"""
    SET GLOBAL TimeZone = 'Asia/Tokyo';
    CREATE SCHEMA shop;
    CREATE TABLE {TABLE} ({_DECLARED});
    CREATE TABLE shop.{awkward.EMPTY} ({_DECLARED});
    CREATE TABLE shop.{awkward.PARENTS} (id bigint, name varchar, code varchar);
    CREATE TABLE shop.denied (id integer);
    CREATE VIEW shop.{awkward.VIEW} AS SELECT id, name FROM {TABLE};
"""


@contextmanager
def site(request):
    # Slow to import.
    from tests.services.flight_sql import FlightSql

    with FlightSql() as server:
        server.db.execute(SCRIPT)
        for name, rows in ((TABLE, awkward.ROWS), (f"shop.{awkward.PARENTS}", awkward.PARENT_ROWS)):
            server.db.executemany(f"INSERT INTO {name} VALUES ({'?, ' * len(rows[0])})", rows)
        yield Site(
            server.settings | {"dialect": "duckdb"},
            "shop",
            [awkward.TABLE, awkward.VIEW],
            ["information_schema", "pg_catalog"],
            {name: spelt for name, (_, spelt) in COLUMNS.items()},
            slow_sql="SELECT max(hash(range)) FROM range(1000000000000)",
            is_busy=lambda: bool(server.running),
            endless_sql="SELECT * FROM range(1000000000000)",
            failing_sql=f"SELECT CAST(name AS integer) FROM {TABLE} WHERE id = 3",
            denied_table="denied",
            lacks=["comments", "pattern without case"],
            run=server.db.execute,
        )


CASE = Case(site)
