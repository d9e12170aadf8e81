"""A company's Lakegraph: its files, its config and its store, filled through the command line."""

import os
import resource
import subprocess
import time
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import psycopg

from benchmarks import company_files
from benchmarks.company import DATABASE_NAMESPACE, LAKE, LAKE_LOCATION, Company, Table
from benchmarks.servers import Client, Gateway, cpu_seconds, serving
from tests.harness.command import LAKEGRAPH, write_config
from tests.services.postgresql import PostgreSQL

TEAMS = 5
STEWARD = "steward"


class Cost(NamedTuple):
    """What some work took. The CPU time includes PostgreSQL's."""

    seconds: float
    cpu_seconds: float
    statements: int


def counting_postgresql() -> PostgreSQL:
    """Start a PostgreSQL that counts its statements, BEGIN and SET among them."""
    return PostgreSQL("shared_preload_libraries=pg_stat_statements", "max_connections=200")


class DatabaseMeter:
    """The CPU time and the statements that one PostgreSQL database has served."""

    def __init__(self, url: str) -> None:
        server, _, self._name = url.rpartition("/")
        self._db = psycopg.connect(f"{server}/postgres", autocommit=True)
        self._db.execute("CREATE EXTENSION IF NOT EXISTS pg_stat_statements")
        self._cpu_by_process: dict[int, float] = {}

    def cpu_seconds(self) -> float:
        """Return the time of its sessions, as far as each was seen before it ended."""
        query = "SELECT pid FROM pg_stat_activity WHERE datname = %s"
        for (pid,) in self._db.execute(query, [self._name]).fetchall():
            self._cpu_by_process[pid] = cpu_seconds(pid) or self._cpu_by_process.get(pid, 0)
        return sum(self._cpu_by_process.values())

    def statements(self) -> int:
        query = """SELECT coalesce(sum(calls), 0) FROM pg_stat_statements(false)
                   WHERE dbid = (SELECT oid FROM pg_database WHERE datname = %s)"""
        return int(self._db.execute(query, [self._name]).fetchall()[0][0])


class Deployment:
    def __init__(self, company: Company, files: Path, store_url: str) -> None:
        self.company, self.files, self.store_url = company, files, store_url
        self.is_on_postgresql = store_url.startswith("postgresql")
        self.meter = DatabaseMeter(store_url) if self.is_on_postgresql else None
        self._schemas = sorted({table.schema for table in company.lake_tables})

    def __str__(self) -> str:
        return f"{'PostgreSQL' if self.is_on_postgresql else 'SQLite'}, {self.company.size:,}"

    @property
    def config(self) -> dict[str, Any]:
        grants = [
            {
                "groups": [f"team-{team}"],
                "tables": [f"{schema}.*" for schema in self._schemas if _sees(team, schema)],
                "hide_columns": ["*_ssn"],
            }
            for team in range(TEAMS)
        ]
        lake = {
            "kind": "lake",
            "path": self.files / "lake",
            "locations": [LAKE_LOCATION],
            "grants": [*grants, {"users": [STEWARD], "tables": ["*"]}],
            "sync_interval_seconds": 0,
        }
        return {"store": {"url": self.store_url}, "engines": {LAKE: lake}}

    def loads(self) -> dict[str, list[object]]:
        """Return the commands that fill the store, in order."""
        database = ["--set", f"namespace={DATABASE_NAMESPACE}"]
        sql = ["--set", "platform=postgres", *database]
        return {
            "sync": ["sync"],
            "ingest openlineage": ["ingest", "openlineage", self.files / "events.jsonl"],
            "ingest dbt": ["ingest", "dbt", self.files / "manifest.json", *database],
            "ingest sql": ["ingest", "sql", self.files / "scripts", *sql],
        }

    def run(
        self,
        folder: Path,
        *arguments: object,
        statuses: tuple[int, ...] = (0,),
        env: Mapping[str, str] = {},
    ) -> Cost:
        """Run the `lakegraph` command in a folder. The CPU time is that of its process alone."""
        write_config(folder, **self.config)
        began, cpu_before = time.perf_counter(), _children_cpu_seconds()
        command, environment = [LAKEGRAPH, *map(str, arguments)], {**os.environ, **env}
        ended = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
        if ended.returncode not in statuses:
            raise RuntimeError(f"{arguments} failed: {ended.stdout[-2000:]}{ended.stderr[-2000:]}")
        return Cost(time.perf_counter() - began, _children_cpu_seconds() - cpu_before, 0)

    @contextmanager
    def serving(self) -> Iterator["Served"]:
        with serving(self.config) as gateway:
            yield Served(self, gateway)


class Served:
    """A deployment whose server is running."""

    def __init__(self, deployment: Deployment, gateway: Gateway) -> None:
        self.deployment, self.gateway, self.company = deployment, gateway, deployment.company
        self.steward = gateway.client(STEWARD, "platform_admin")

    def user(self, number: int, *roles: str) -> Client:
        token = self.gateway.token(f"user-{number}", *roles, groups=[f"team-{number % TEAMS}"])
        return Client(self.gateway.port, token)

    def totals(self) -> Cost:
        """Return the running totals, of which two are subtracted to give a cost."""
        meter, server = self.deployment.meter, cpu_seconds(self.gateway.pid)
        if meter is None:
            return Cost(time.perf_counter(), server, 0)
        return Cost(time.perf_counter(), server + meter.cpu_seconds(), meter.statements())

    def since(self, before: Cost) -> Cost:
        seconds, cpu, statements = (
            now - then for now, then in zip(self.totals(), before, strict=True)
        )
        return Cost(seconds, cpu, int(statements))


def write_files(company: Company, folder: Path) -> None:
    company_files.write_lake(company, folder / "lake")
    company_files.write_lines(folder / "events.jsonl", company.events())
    company_files.write_manifest(company, folder / "manifest.json", max(1, company.size // 40))
    company_files.write_scripts(company, folder / "scripts", max(1, company.size // 40))


def is_visible(table: Table, user: int) -> bool:
    return not table.is_in_lake or _sees(user % TEAMS, table.schema)


def urn_of(table: Table) -> str:
    prefix = "delta-lake," if table.is_in_lake else "postgres,db%2Eexample%2Ecom."
    return f"urn:li:dataset:(urn:li:dataPlatform:{prefix}{'.'.join(table.path)},PROD)"


def _sees(team: int, schema: str) -> bool:
    """Each team is denied about a tenth of the schemas."""
    return zlib.crc32(f"{schema} {team}".encode()) % 10 != 0


def _children_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
