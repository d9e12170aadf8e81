"""The ways that records reach the writer: posted by a caller, or read from a source."""

import asyncio
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from itertools import chain, islice

from lakegraph.access.capabilities import require_role
from lakegraph.access.posters import is_poster, note_poster
from lakegraph.catalog.syncs import Progress
from lakegraph.identity.entity_resolver import EntityResolver
from lakegraph.identity.known_columns import columns_in_engines, known_columns
from lakegraph.identity.known_tables import known_tables
from lakegraph.lineage.reading import Reading
from lakegraph.lineage.writing import job_sql
from lakegraph.lineage.writing.column_values import digest_of
from lakegraph.lineage.writing.direct_edges import Scope
from lakegraph.lineage.writing.naming import node_name
from lakegraph.lineage.writing.withdrawals import stored_parts
from lakegraph.lineage.writing.writer import write_records
from lakegraph.model.batches import batched
from lakegraph.model.caller import Caller, Role
from lakegraph.model.entities import Field
from lakegraph.model.limits import Limits
from lakegraph.model.sync import SyncKey, SyncReport
from lakegraph.sources.contract import Problem, ReadContext, SourceSettings
from lakegraph.sources.records import JobRecord, Record, ReportedName
from lakegraph.sources.registry import SOURCE_KINDS
from lakegraph.store.store import Store
from lakegraph.store.syncs import read_checkpoint

# Records for each transaction: enough to be quick, and few enough that an edit need not wait long.
BATCH = 500


class IngestService:
    def __init__(self, store: Store, entity_resolver: EntityResolver, limits: Limits) -> None:
        self._store = store
        self._entity_resolver = entity_resolver
        self._limits = limits

    def authorize(self, caller: Caller) -> None:
        require_role(caller, Role.INGESTER)

    async def post(self, caller: Caller, source: str, records: Iterable[Record]) -> None:
        """Answers nothing, so that posting a name tells nothing about it."""
        self.authorize(caller)
        if not await is_poster(self._store, caller):
            await self._store.write(note_poster, caller)
        await self.load(caller.workspace, source, records)

    async def load(self, workspace: str, source: str, records: Iterable[Record]) -> None:
        """For the operator. A repeat changes nothing, so a load that was cut off can be rerun."""
        for batch in batched(records, BATCH):
            await self._write(workspace, source, await self._with_parsed(batch))

    async def read_source(
        self,
        key: SyncKey,
        paths: Sequence[SourceSettings],
        report: SyncReport,
        progress: Progress,
        *,
        is_all_of_it: bool,
    ) -> None:
        """Events load as they are read. A snapshot loads at its end, in one transaction."""
        workspace, name = key.workspace, key.name
        # A SecretStr dumps as asterisks, so a new password does not cost a full reading.
        digest = digest_of([settings.model_dump(mode="json") for settings in paths])
        saved = await self._store.read(read_checkpoint, key) or {}
        parts = partial(self._store.read_here, stored_parts, workspace, name)
        context = replace(
            self._context(workspace), checkpoint=saved.get(digest), stored_parts=parts
        )
        items = chain.from_iterable(SOURCE_KINDS.load(s.kind).read(s, context) for s in paths)
        report.count("records", 0)
        reading = Reading()
        try:
            while batch := await asyncio.to_thread(_next_batch, items):
                await self.load(workspace, name, reading.events_in(batch))
                report.counts["records"] = reading.count
                progress(reading.count, None)
        finally:
            reading.report_problems(report)
        if (scope := reading.scope(is_all_of_it)) is None:
            await self.load(workspace, name, reading.held)
        elif retired := await self._write(workspace, name, reading.held, scope):
            report.count("retired edges", retired)
        if reading.checkpoint:
            report.checkpoint = {digest: reading.checkpoint.value}

    async def _write(
        self, workspace: str, source: str, records: Sequence[Record], scope: Scope | None = None
    ) -> int:
        kept_runs = self._limits.kept_quality_runs
        return await self._store.write(
            write_records, self._entity_resolver, workspace, source, records, scope, kept_runs
        )

    async def _with_parsed(self, records: Sequence[Record]) -> Sequence[Record]:
        jobs = [r for r in records if isinstance(r, JobRecord) and job_sql.is_worth_parsing(r)]
        if not jobs:
            return records
        datasets = (dataset for job in jobs for dataset in (*job.inputs, *job.outputs))
        names = {name for dataset in datasets for name in job_sql.names_of(dataset)}
        columns = await self._store.read(columns_in_engines, self._entity_resolver.naming, names)
        seconds = self._limits.parse_seconds
        parsed = await asyncio.to_thread(
            lambda: {id(job): job_sql.with_parsed(job, columns, seconds) for job in jobs}
        )
        return [each for record in records for each in parsed.get(id(record), [record])]

    def _context(self, workspace: str) -> ReadContext:
        naming, read = self._entity_resolver.naming, self._store.read_here

        @lru_cache(maxsize=10_000)
        def columns_of(name: ReportedName) -> Sequence[Field] | None:
            return read(known_columns, naming, workspace, node_name(name))

        @lru_cache(maxsize=10_000)
        def listed_columns(name: ReportedName) -> Sequence[Field] | None:
            return read(known_columns, naming, workspace, node_name(name), only_listed=True)

        def tables_in(namespace: str) -> Sequence[tuple[str, ...]]:
            return read(known_tables, workspace, namespace)

        return ReadContext(self._limits, columns_of, listed_columns, tables_in, naming.schemes)


def _next_batch(items: Iterator[Record | Problem]) -> Sequence[Record | Problem]:
    return list(islice(items, BATCH))
