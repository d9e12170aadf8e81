"""What the operations pages show: runs, incidents, quality results, profiles and usage."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from gateway.config import Config
from gateway.demo.events import METASTORE, Event
from gateway.demo.queries import query_log
from gateway.demo.web_runs import runs_of_today, runs_until_yesterday
from gateway.execution import SCHEMA, RequestContext
from gateway.wiring import Installation, open_installation
from lakegraph.exchange.formats.reading import GivenFile
from lakegraph.model.bulk_edits import ApplyOptions
from lakegraph.model.caller import Caller, Role
from lakegraph.model.errors import LakegraphError
from lakegraph.runtime.plugins import validate_section
from lakegraph.sources.openlineage.events import read_event
from lakegraph.sources.registry import SOURCE_KINDS

OPERATIONS = Path(__file__).with_suffix(".graphql")
CONTRACT = Path(__file__).with_name("sessions.odcs.yaml")
# Not "openlineage", which is synced from a file here: only posted runs are taken to be current.
POSTED = "airflow"
AIRFLOW = Caller("airflow", roles=(Role.INGESTER,), groups=("data-platform",))
LOADS = 4
_PAGE = "['/', '/', '/', '/search', '/search', '/basket', '/checkout'][n % 7 + 1]"
# Each load has more views with no page than the one before, and slower ones.
PAGE_VIEWS = f"""SELECT n AS view_id, n % 30 + 1 AS customer_id,
        CASE WHEN n % 100 >= {{load}} * {{load}} * 2 THEN {_PAGE} END AS page,
        120 + (n * 37 % 41) * (n * 11 % 43) * (2 + {{load}}) / 2 AS load_ms,
        n % 3 = 0 AS is_mobile
    FROM generate_series({{load}} * 500 + 1, {{load}} * 500 + 500) AS t(n)"""
SESSIONS = f"""SELECT n AS session_id, n % 30 + 1 AS customer_id, n * n % 11 + 1 AS pages,
    {_PAGE} AS landing_page FROM generate_series(1, 300) AS t(n)"""


async def add_operations(config: Config, state: Path, admin: Caller) -> None:
    now = datetime.now(UTC)
    async with open_installation(config) as installation:
        team = _Team(installation, admin, state)
        team.append("curated/sessions", SESSIONS, "One row for each visit to the web shop.")
        team.append("raw/page_views", PAGE_VIEWS.format(load=0), "The web servers' logs.")
        await team.sync(query_log(now))
        await team.apply(GivenFile(CONTRACT.name, CONTRACT.read_bytes()))
        # Today's load is late by now, which opens an incident. Its arrival closes that.
        await team.post(runs_until_yesterday(now))
        await team.ask("Watch")
        await team.post(runs_of_today(now))
        await installation.services.monitors.checker.check_due()
        await team.ask("WatchDownstream")
        (short_load,) = (await team.ask("ShortLoad"))["incidents"]["nodes"]
        await team.ask("Acknowledge", **short_load)
        for table in ("raw.page_views", "curated.orders", "curated.sessions"):
            await team.measure(table)
        for load in range(1, LOADS):
            team.append("raw/page_views", PAGE_VIEWS.format(load=load))
            await team.measure("raw.page_views")


@dataclass
class _Team:
    """Does to the demo what its admin and its pipelines would."""

    installation: Installation
    admin: Caller
    state: Path

    def append(self, table: str, sql: str, description: str | None = None) -> None:
        from deltalake import QueryBuilder, write_deltalake

        rows = QueryBuilder().execute(sql).read_all()
        write_deltalake(
            self.state.resolve() / "warehouse" / table, rows, mode="append", description=description
        )

    async def sync(self, queries: Iterable[dict[str, str]]) -> None:
        """Sync the lake, and then a log of these queries."""
        (log := self.state / "queries.json").write_text(json.dumps(list(queries)))
        section = {"kind": "sql", "path": log, "platform": "hive", "namespace": METASTORE}
        settings = validate_section(SOURCE_KINDS, section, Path())
        syncs = self.installation.services.catalog.syncs
        lake, *_ = await syncs.syncables()
        for each in (lake, await self.installation.sources.ingested("queries", [settings])):
            _require_none((await syncs.run(each)).failures)

    async def apply(self, file: GivenFile) -> None:
        service = self.installation.services.exchange.applying
        report = await service.apply_files(self.admin, [file], None, ApplyOptions())
        _require_none(each.message for each in report.problems)

    async def post(self, events: Iterable[Event]) -> None:
        records = filter(None, map(read_event, events))
        await self.installation.services.lineage.ingest.post(AIRFLOW, POSTED, records)

    async def ask(self, operation: str, **variables: str) -> dict[str, Any]:
        document, context = (
            OPERATIONS.read_text("utf-8"),
            RequestContext(self.installation, self.admin),
        )
        result = await SCHEMA.execute(document, variables, context, operation_name=operation)
        _require_none(error.message for error in result.errors or ())
        return result.data or {}

    async def measure(self, table: str) -> None:
        for operation in ("Check", "Profile"):
            await self.ask(operation, table=f"lake.{table}")
        await self.installation.services.quality.background.wait()


def _require_none(problems: Iterable[str]) -> None:
    if text := " ".join(problems):
        raise LakegraphError(f"The demo could not be built: {text}")
