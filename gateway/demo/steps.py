"""The steps that the demo is built with. Each takes the path that a user's data would."""

import json
from collections.abc import AsyncIterator, Iterable, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gateway.config import Config
from gateway.demo.events import METASTORE
from gateway.execution import SCHEMA, RequestContext
from gateway.wiring import Installation, open_installation
from lakegraph.catalog.syncs import Syncable
from lakegraph.exchange.formats.reading import GivenFile
from lakegraph.model.bulk_edits import ApplyOptions
from lakegraph.model.caller import Caller
from lakegraph.model.errors import LakegraphError
from lakegraph.runtime.plugins import validate_section
from lakegraph.sources.registry import SOURCE_KINDS

FOLDER = Path(__file__).parent


@dataclass
class Steps:
    """What the demo's admin does to it. A step that fails raises."""

    installation: Installation
    state: Path
    admin: Caller

    def write_table(self, table: str, sql: str, **options: Any) -> None:
        """Write a query's rows to `schema/table` in the lake."""
        from deltalake import QueryBuilder, write_deltalake

        rows = QueryBuilder().execute(sql).read_all()
        write_deltalake(self.state.resolve() / "warehouse" / table, rows, **options)

    async def sync_lake(self) -> None:
        lake, *_ = await self.installation.services.catalog.syncs.syncables()
        await self._sync(lake)

    async def sync_sources(self) -> None:
        _, *sources = await self.installation.services.catalog.syncs.syncables()
        for source in sources:
            await self._sync(source)

    async def ingest(self, name: str, section: Mapping[str, object]) -> None:
        settings = validate_section(SOURCE_KINDS, section, Path())
        await self._sync(await self.installation.sources.ingested(name, [settings]))

    async def ingest_queries(self, name: str, log: Iterable[Mapping[str, str]]) -> None:
        (file := self.state / f"{name}.json").write_text(json.dumps(list(log)))
        section = {"kind": "sql", "path": file, "platform": "hive", "namespace": METASTORE}
        await self.ingest(name, section)

    async def apply(self, name: str) -> None:
        """Apply a file of this package."""
        service = self.installation.services.exchange.applying
        files = [GivenFile(name, (FOLDER / name).read_bytes())]
        report = await service.apply_files(self.admin, files, None, ApplyOptions())
        _require_none(each.message for each in report.problems)

    async def ask(
        self, name: str, operation: str | None = None, caller: Caller | None = None, **given: str
    ) -> dict[str, Any]:
        """Run an operation from a file of this package, with the variables that are given."""
        document = (FOLDER / name).read_text(encoding="utf-8")
        context = RequestContext(self.installation, caller or self.admin)
        result = await SCHEMA.execute(document, given, context, operation_name=operation)
        _require_none(error.message for error in result.errors or ())
        return result.data or {}

    async def _sync(self, subject: Syncable) -> None:
        _require_none((await self.installation.services.catalog.syncs.run(subject)).failures)


@asynccontextmanager
async def open_steps(config: Config, state: Path, admin: Caller) -> AsyncIterator[Steps]:
    async with open_installation(config) as installation:
        yield Steps(installation, state, admin)


def _require_none(problems: Iterable[str]) -> None:
    if text := " ".join(problems):
        raise LakegraphError(f"The demo could not be built: {text}")
