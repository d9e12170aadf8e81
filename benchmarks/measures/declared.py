"""A PostgreSQL that is declared in the config file, against reflecting it with SQLAlchemy."""

import time
from collections.abc import Iterator
from contextlib import ExitStack

import psycopg
from sqlalchemy import Engine, create_engine, inspect, make_url

from benchmarks.figures import Figure, as_long, in_turns, medians
from benchmarks.large import lakehouse
from benchmarks.large.queries import FACTS
from benchmarks.servers import Ask, serving
from tests.services.postgresql import PostgreSQL

SIZES = (300, 3_000)
TABLES_PER_SCHEMA = 100
PAGE = f"""query($schema: String!, $name: String!) {{
    table(catalog: "shop", schema: $schema, name: $name) {{ {FACTS} }} }}"""
SYNC = Ask("mutation { sync(input: {}) { syncs { state } } }", {})


def measure() -> Iterator[Figure]:
    server = PostgreSQL()
    try:
        for size in SIZES:
            yield from of_database(server.create_database(), size)
    finally:
        server.stop()


def of_database(url: str, size: int) -> Iterator[Figure]:
    tables, address = create_tables(url, size), make_url(url)
    section = {"kind": "postgresql", "host": address.host, "port": address.port, "tls": "off"}
    section |= {"database": address.database, "user": address.username, "sync_interval_seconds": 0}
    section["grants"] = [{"users": ["ada"], "tables": ["*"], "hide_columns": ["*ssn"]}]
    with ExitStack() as stack:
        client = stack.enter_context(serving({"engines": {"shop": section}})).client(
            "ada", "platform_admin"
        )
        database = create_engine(address.set(drivername="postgresql+psycopg"))
        stack.callback(database.dispose)
        about = f"a declared PostgreSQL of {size:,} tables, against SQLAlchemy's reflection"
        schemas = sorted({schema for schema, _ in tables})
        reflecting = sum(reflect(database, schema, None) for schema in schemas)
        yield as_long(f"The first sync of {about}", client.seconds(SYNC), reflecting)
        timers = {
            "ours": lambda at: client.seconds(Ask(PAGE, {"schema": at[0], "name": at[1]})),
            "theirs": lambda at: reflect(database, at[0], [at[1]]),
        }
        sample = tables[:: size // 50]
        yield as_long("A table's first page there", *medians(in_turns(timers, sample)).values())
        yield as_long("The same, warm", *medians(in_turns(timers, sample, 5)).values())


def create_tables(url: str, size: int) -> list[tuple[str, str]]:
    tables = [(f"s{each // TABLES_PER_SCHEMA}", lakehouse.name_of(each)) for each in range(size)]
    with psycopg.connect(url, autocommit=True) as db:
        for number, (schema, name) in enumerate(tables):
            columns = ", ".join(f"{column} text" for column in lakehouse.column_names(number))
            db.execute(f"CREATE SCHEMA IF NOT EXISTS {schema}")
            db.execute(f"CREATE TABLE {schema}.{name} ({columns})")
        db.execute("ANALYZE")
    return tables


def reflect(database: Engine, schema: str, names: list[str] | None) -> float:
    began, inspector = time.perf_counter(), inspect(database)
    inspector.get_multi_table_comment(schema, filter_names=names)
    if not inspector.get_multi_columns(schema, filter_names=names):
        raise RuntimeError(f"{schema} has no such tables")
    return time.perf_counter() - began
