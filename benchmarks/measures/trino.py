"""A real Trino: the statements of a new user's first minute, and the time of a table page."""

import statistics
import time
from collections.abc import Iterator
from contextlib import ExitStack
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import orjson
import trino

from benchmarks import explorer
from benchmarks.company import Company, Table, run_event
from benchmarks.figures import Figure, faster, in_turns, medians, ms
from benchmarks.fleet import new_folder
from benchmarks.servers import Ask, Client, serving
from tests.services.issuer import AUDIENCE, Issuer
from tests.services.s3 import S3
from tests.services.trino import Trino
from tests.services.warehouse import engine_settings

CATALOGS, SCHEMAS = ("sales", "finance", "product"), 50
NAMESPACE = "trino://warehouse:443"
RULES = {"impersonation": [{"original_user": ".*", "new_user": ".*"}]}
NEWCOMERS = 5
THE_SAME_FACTS = (
    "SHOW COLUMNS FROM {}.{}.{}",
    """SELECT comment FROM system.metadata.table_comments
       WHERE catalog_name = '{}' AND schema_name = '{}' AND table_name = '{}'""",
)


class TrinoWithCatalogs(Trino):
    def _configure(self, keystore: Path, s3: S3) -> None:
        super()._configure(keystore, s3)
        for file in (self.folder / "etc/catalog").iterdir():
            file.unlink()
        self._write({f"catalog/{name}": {"connector.name": "memory"} for name in CATALOGS})


def measure() -> Iterator[Figure]:
    with ExitStack() as stack:
        folder = new_folder()
        stack.callback((issuer := Issuer()).stop)
        stack.callback((s3 := S3(folder)).stop)
        stack.callback((server := TrinoWithCatalogs(folder, issuer, s3, RULES)).stop)
        company = Company(len(CATALOGS) * SCHEMAS)
        paths = create_tables(server, company)
        engine = engine_settings(server) | {"metastores": [], "namespaces": [NAMESPACE]}
        config = {
            "engines": {"trino": engine},
            "auth": {"issuer": issuer.url, "audience": AUDIENCE},
        }
        port = stack.enter_context(serving(config)).port
        admin = Client(port, issuer.token("admin", ["platform_admin"]))
        admin.data(Ask("mutation { sync(input: {}) { syncs { state } } }", {}))
        admin.post("/api/v1/lineage/batch", orjson.dumps(list(events(company, paths))))
        tables = company.layers[3][:NEWCOMERS]
        visits = [
            first_visit(server, f"new{at}", Client(port, issuer.token(f"new{at}")), table, paths)
            for at, table in enumerate(tables)
        ]
        counts = max((counts for counts, _ in visits), key=sum)
        result = f"{sum(counts)}: {', '.join(map(str, counts))}"
        about = "Statements for a new user's landing, table page, graph and two searches"
        yield Figure(about, result, at_most=10, value=sum(counts))
        yield Figure("That user's table page", ms(statistics.median(page for _, page in visits)))
        direct = stack.enter_context(server.connected("admin"))
        timers = {
            "ours": lambda table: admin.seconds(explorer.table_page(urn_of(paths[table]))),
            "trino": lambda table: ask_directly(direct, paths[table]),
        }
        taken = medians(in_turns(timers, tables, 5))
        yield faster("A warm table page, against asking Trino", *taken.values())


def create_tables(server: Trino, company: Company) -> dict[Table, list[str]]:
    """Put each table in a schema of its own, and return their paths."""
    paths = {}
    for number, table in enumerate(company.tables):
        schema, catalog = divmod(number, len(CATALOGS))
        paths[table] = path = [CATALOGS[catalog], f"s{schema}", table.name]
        columns = ", ".join(f"{column} varchar" for column in table.columns)
        server.run(f"CREATE SCHEMA {'.'.join(path[:2])}")
        server.run(f"CREATE TABLE {'.'.join(path)} ({columns})")
    return paths


def events(company: Company, paths: dict[Table, list[str]]) -> Iterator[dict[str, Any]]:
    def named(table: Table) -> dict[str, str]:
        return {"namespace": NAMESPACE, "name": ".".join(paths[table])}

    for table in company.built_tables:
        ends = {"inputs": list(map(named, table.inputs)), "outputs": [named(table)]}
        yield run_event(table, datetime.now(UTC)) | ends


def urn_of(path: list[str]) -> str:
    return f"urn:li:dataset:(urn:li:dataPlatform:trino,{'.'.join(path)},PROD)"


def first_visit(
    server: Trino, user: str, client: Client, table: Table, paths: dict[Table, list[str]]
) -> tuple[list[int], float]:
    """Return the statements of each of a new user's requests, and the seconds of the page."""
    urn, (first, second, _) = urn_of(paths[table]), table.name.split("_")
    asks = [explorer.operation("Landing"), explorer.table_page(urn), explorer.graph(urn)]
    asks += [explorer.search(f"{first} status"), explorer.search(f"{second} amount")]
    counts, seconds = [], []
    for ask in asks:
        seconds.append(client.seconds(ask))
        ((total,),) = server.run(
            f"SELECT count(*) FROM system.runtime.queries WHERE user = '{user}'"
        )
        counts.append(total - sum(counts))
    return counts, seconds[1]


def ask_directly(connection: trino.dbapi.Connection, path: list[str]) -> float:
    began = time.perf_counter()
    for statement in THE_SAME_FACTS:
        if not connection.cursor().execute(statement.format(*path)).fetchall():
            raise RuntimeError(f"Trino has no answer to {statement}")
    return time.perf_counter() - began
