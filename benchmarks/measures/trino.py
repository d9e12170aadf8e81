"""A table page against a real Trino: warm, and as a new caller's first request."""

import statistics
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

import trino

from benchmarks import lakehouse
from benchmarks.figures import Figure, faster, in_turns, medians, ms
from benchmarks.queries import FACTS, Ask
from benchmarks.servers import Client, serving
from tests.services.issuer import AUDIENCE, Issuer
from tests.services.s3 import S3
from tests.services.trino import Trino
from tests.services.warehouse import ONLY_DELTA, engine_settings

TABLES = 10
USER = "everything"
PAGE = (
    f'query($name: String!) {{ table(catalog: "delta", schema: "b", name: $name) {{ {FACTS} }} }}'
)
RULES = {"impersonation": [{"original_user": ".*", "new_user": ".*"}]}
THE_SAME_FACTS = (
    "SHOW COLUMNS FROM delta.b.{}",
    """SELECT comment FROM system.metadata.table_comments
       WHERE catalog_name = 'delta' AND schema_name = 'b' AND table_name = '{}'""",
)


def measure() -> Iterator[Figure]:
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        stack.callback((issuer := Issuer()).stop)
        stack.callback((s3 := S3(folder)).stop)
        stack.callback((server := Trino(folder, issuer, s3, RULES)).stop)
        names = create_tables(server)
        config = {
            "engines": {"warehouse": engine_settings(server) | ONLY_DELTA},
            "auth": {"issuer": issuer.url, "audience": AUDIENCE},
        }
        port = stack.enter_context(serving(config)).port
        client = Client(port, issuer.token(USER, ["platform_admin"]))
        client.data(Ask("mutation { sync(input: {}) { syncs { state } } }", {}))
        direct = stack.enter_context(server.connected(USER))
        timers = {
            "ours": lambda name: client.seconds(Ask(PAGE, {"name": name})),
            "trino": lambda name: ask_directly(direct, name),
        }
        taken = medians(in_turns(timers, names, 5))
        yield faster("A warm table page, against asking Trino", *taken.values(), 50)
        first = [Client(port, issuer.token(n)).seconds(Ask(PAGE, {"name": n})) for n in names]
        yield Figure("A new caller's first table page, on Trino", ms(statistics.median(first)))


def create_tables(server: Trino) -> list[str]:
    server.run("CREATE SCHEMA delta.b")
    for table in range(TABLES):
        columns = ", ".join(f"{name} varchar" for name in lakehouse.column_names(table))
        name = lakehouse.name_of(table)
        place = f"WITH (location = 's3://lake/{name}')"
        server.run(f"CREATE TABLE delta.b.{name} ({columns}) COMMENT 'A table' {place}")
    return list(map(lakehouse.name_of, range(TABLES)))


def ask_directly(connection: trino.dbapi.Connection, name: str) -> float:
    began = time.perf_counter()
    for statement in THE_SAME_FACTS:
        if not connection.cursor().execute(statement.format(name)).fetchall():
            raise RuntimeError(f"Trino has no answer to {statement}")
    return time.perf_counter() - began
