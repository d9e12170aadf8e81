"""Takes records to the writer: those that a caller posts, and those read from a source."""

import asyncio
import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from functools import lru_cache, partial
from itertools import chain, islice

from lakegraph.access.capabilities import require_role
from lakegraph.access.posters import is_poster, record_poster
from lakegraph.catalog.syncs import Progress
from lakegraph.identity.entity_resolver import EntityResolver
from lakegraph.identity.known_columns import columns_in_engines, known_columns, known_tables
from lakegraph.lineage.writing import job_sql
from lakegraph.lineage.writing.direct_edges import ReadScope
from lakegraph.lineage.writing.name_facts import stored_parts
from lakegraph.lineage.writing.stored_forms import digest_of, node_name
from lakegraph.lineage.writing.writer import write_records
from lakegraph.model.batches import batched
from lakegraph.model.caller import Caller, Role
from lakegraph.model.entities import Field
from lakegraph.model.health import Remark, SyncKey, SyncReport
from lakegraph.model.limits import Limits
from lakegraph.model.text import made_storable
from lakegraph.sources.contract import Problem, ReadContext, SourceSettings
from lakegraph.sources.records import (
    Changes,
    Checkpoint,
    JobRecord,
    ReadRecord,
    Record,
    ReportedName,
    Snapshot,
    UntracedStatement,
)
from lakegraph.sources.registry import SOURCE_KINDS
from lakegraph.store.store import Store
from lakegraph.store.syncs import read_checkpoint

# Records for each transaction: enough to be quick, and few enough that an edit need not wait long.
BATCH = 500


class SourceRead:
    """Sorts the items from one read of a source, and works out what they replace."""

    def __init__(self) -> None:
        self.count = 0
        self._began_at = datetime.now(UTC)
        # The records that are written at the end.
        self.at_end: list[Record] = []
        self.checkpoint: Checkpoint | None = None
        self._problems: list[Problem] = []
        self._snapshots: list[Snapshot] = []
        self._changes: list[Changes] = []

    def take_events(self, items: Iterable[Record | Problem]) -> list[Record]:
        """Return the events among the items, and keep the rest for the end."""
        events: list[Record] = []
        for item in items:
            match item:
                case Problem():
                    self._problems.append(item)
                case Snapshot():
                    self._snapshots.append(item)
                case Changes():
                    self._changes.append(item)
                case Checkpoint():
                    self.checkpoint = item
                case UntracedStatement():
                    self.at_end.append(item)
                case _:
                    is_event = isinstance(item, JobRecord | ReadRecord)
                    (events if is_event else self.at_end).append(item)
                    self.count += 1
        return events

    def report_problems(self, report: SyncReport) -> None:
        for problem in self._problems:
            (report.warnings if problem.is_minor else report.failures).append(str(problem))
            about = [list(map(made_storable, node_name(name))) for name in problem.about]
            report.remarks.append(Remark(str(problem), problem.is_minor, about))

    def scope(self, is_whole_source: bool) -> ReadScope | None:
        """Return what the read replaces, or None. A part that could not be read is kept."""
        if not self._snapshots and not self._changes:
            return None
        unread = {
            problem.part for problem in self._problems if problem.part or not problem.is_minor
        }
        covered = {"" if is_whole_source else snapshot.covers for snapshot in self._snapshots}
        folders = tuple(covers and covers.rstrip(os.sep) + os.sep for covers in covered)
        parts = covered.union(*(changes.parts for changes in self._changes))

        def has_part(part: str) -> bool:
            return unread.isdisjoint((None, part)) and (part in parts or part.startswith(folders))

        at = max((snapshot.at for snapshot in self._snapshots if snapshot.at), default=None)
        is_error_free = all(problem.is_minor for problem in self._problems)
        return ReadScope(has_part, at, is_error_free, "" in covered, self._began_at)


class IngestService:
    def __init__(self, store: Store, entity_resolver: EntityResolver, limits: Limits) -> None:
        self._store = store
        self._entity_resolver = entity_resolver
        self._name_resolver = entity_resolver.name_resolver
        self._limits = limits

    def authorize(self, caller: Caller) -> None:
        require_role(caller, Role.INGESTER)

    async def post(self, caller: Caller, source: str, records: Iterable[Record]) -> None:
        """Load a caller's events. It returns nothing, which could reveal something about a name."""
        self.authorize(caller)
        if not await is_poster(self._store, caller):
            await self._store.write(record_poster, caller)
        await self.load(caller.workspace, source, records)

    async def load(self, workspace: str, source: str, records: Iterable[Record]) -> None:
        """Write records with no access check. Repeats change nothing, so it can be rerun."""
        for batch in batched(records, BATCH):
            await self._write(workspace, source, await self._with_parsed(batch))

    async def read_source(
        self,
        key: SyncKey,
        paths: Sequence[SourceSettings],
        report: SyncReport,
        progress: Progress,
        *,
        is_whole_source: bool,
    ) -> None:
        """Read a source. Events are written in batches, and a snapshot in one transaction."""
        workspace, name = key.workspace, key.name
        # A SecretStr dumps as asterisks, so a new password does not cost a full read.
        digest = digest_of([settings.model_dump(mode="json") for settings in paths])
        saved = await self._store.read(read_checkpoint, key) or {}
        parts = partial(self._store.read_blocking, stored_parts, workspace, name)
        context = replace(
            self._context(workspace), checkpoint=saved.get(digest), stored_parts=parts
        )
        items = chain.from_iterable(SOURCE_KINDS.load(s.kind).read(s, context) for s in paths)
        report.count("records", 0)
        read = SourceRead()
        try:
            while batch := await asyncio.to_thread(lambda: list(islice(items, BATCH))):
                await self.load(workspace, name, read.take_events(batch))
                report.counts["records"] = read.count
                progress(read.count, None)
        finally:
            read.report_problems(report)
        if (scope := read.scope(is_whole_source)) is None:
            await self.load(workspace, name, read.at_end)
        elif retired := await self._write(workspace, name, read.at_end, scope):
            report.count("retired edges", retired)
        if read.checkpoint:
            report.checkpoint = {digest: read.checkpoint.value}

    async def _write(
        self, workspace: str, source: str, records: Sequence[Record], scope: ReadScope | None = None
    ) -> int:
        kept_runs = self._limits.kept_quality_runs
        return await self._store.write(
            write_records, self._entity_resolver, workspace, source, records, scope, kept_runs
        )

    async def _with_parsed(self, records: Sequence[Record]) -> Sequence[Record]:
        """Add the column lineage that the jobs' SQL shows."""
        jobs = [r for r in records if isinstance(r, JobRecord) and job_sql.is_worth_parsing(r)]
        if not jobs:
            return records
        datasets = (dataset for job in jobs for dataset in (*job.inputs, *job.outputs))
        names = {name for dataset in datasets for name in job_sql.names_of(dataset)}
        columns = await self._store.read(columns_in_engines, self._name_resolver, names)
        seconds = self._limits.parse_seconds
        parsed = await asyncio.to_thread(
            lambda: {id(job): job_sql.with_parsed(job, columns, seconds) for job in jobs}
        )
        return [each for record in records for each in parsed.get(id(record), [record])]

    def _context(self, workspace: str) -> ReadContext:
        resolver, read = self._name_resolver, self._store.read_blocking

        @lru_cache(maxsize=20_000)
        def columns_of(name: ReportedName, only_listed: bool = False) -> Sequence[Field] | None:
            stored = node_name(name)
            return read(known_columns, resolver, workspace, stored, only_listed=only_listed)

        def tables_in(namespace: str) -> Sequence[tuple[str, ...]]:
            return read(known_tables, workspace, namespace)

        listed_columns = partial(columns_of, only_listed=True)
        return ReadContext(self._limits, columns_of, listed_columns, tables_in, resolver.schemes)
