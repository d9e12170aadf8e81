"""Takes records to the writer: those that a caller posts, and those read from a source."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from itertools import chain, islice
from pathlib import Path

from lakegraph.access.capabilities import require_role
from lakegraph.access.posters import is_poster, record_poster
from lakegraph.catalog.syncs import Progress
from lakegraph.identity.entity_resolver import EntityResolver
from lakegraph.lineage.last_load import (
    LastLoad,
    answers_in,
    basis_of,
    forget_last_load,
    read_last_load,
    save_last_load,
)
from lakegraph.lineage.lookups import StoreLookups, Withheld
from lakegraph.lineage.source_lease import SourceLease, leased_source
from lakegraph.lineage.source_read import SourceRead, covered_by
from lakegraph.lineage.writing import job_sql
from lakegraph.lineage.writing.direct_edges import (
    LAST_SEEN_RESOLUTION,
    ReadScope,
    edges_seen_at,
    last_change,
)
from lakegraph.lineage.writing.steps import Step, steps_of
from lakegraph.lineage.writing.stored_forms import digest_of
from lakegraph.lineage.writing.writer import (
    begin_snapshot,
    end_snapshot,
    see_again,
    stored_subjects,
    write_records,
)
from lakegraph.model.batches import batched, grouped_pairs
from lakegraph.model.caller import Caller, Role
from lakegraph.model.health import Remark, SyncKey, SyncReport
from lakegraph.model.limits import Limits
from lakegraph.model.vocabulary import PropertyDefinition
from lakegraph.runtime.concurrency import Batcher
from lakegraph.runtime.files import Files
from lakegraph.runtime.read_log import logging_reads
from lakegraph.sources.contract import Problem, SourceSettings
from lakegraph.sources.file_settings import FileSettings
from lakegraph.sources.problems import part_of
from lakegraph.sources.records import JobRecord, Record
from lakegraph.sources.registry import SOURCE_KINDS
from lakegraph.sources.uploads import is_reading_upload
from lakegraph.store.store import Store
from lakegraph.store.syncs import read_checkpoint
from lakegraph.store.transaction import Transaction

# Records for each transaction: enough to be quick, and few enough that an edit need not wait long.
BATCH = 500
# Posts of this many records share a transaction with those that arrive beside them.
SMALL_BATCH = 5


class IngestService:
    def __init__(self, store: Store, entity_resolver: EntityResolver, limits: Limits) -> None:
        # Callbacks that run between a load's transactions, so that what it queues stays short.
        self.between_steps: list[Callable[[], Awaitable[None]]] = []
        self._store = store
        self._entity_resolver = entity_resolver
        self._name_resolver = entity_resolver.name_resolver
        self._limits = limits
        self._group_commit = Batcher(self._commit, BATCH // SMALL_BATCH)

    def authorize(self, caller: Caller) -> None:
        require_role(caller, Role.INGESTER)

    async def admit(self, caller: Caller) -> None:
        """Check that a caller may post lineage, and record that they have."""
        self.authorize(caller)
        if not await is_poster(self._store, caller):
            await self._store.write(record_poster, caller)

    async def post(self, caller: Caller, source: str, records: Iterable[Record]) -> None:
        """Load a caller's events. It returns nothing, which could reveal something about a name."""
        await self.admit(caller)
        await self.load(caller.workspace, source, records, is_trusted=not caller.has_engine_user)

    async def load(
        self, workspace: str, source: str, records: Iterable[Record], *, is_trusted: bool = True
    ) -> None:
        """Write records with no access check. Repeats change nothing, so it can be rerun."""
        for batch in batched(records, BATCH):
            posted = (
                (workspace, source, is_trusted),
                await self._with_parsed(workspace, source, batch),
            )
            is_small = len(batch) <= SMALL_BATCH
            await (self._group_commit.submit(posted) if is_small else self._commit([posted]))

    async def _commit(self, posted: Sequence[tuple[tuple[str, str, bool], Step]]) -> None:
        """Write some steps, each with its workspace, source and trust, in one transaction."""

        def write(tx: Transaction) -> None:
            for (workspace, source, is_trusted), steps in grouped_pairs(posted).items():
                records = [record for step in steps for record in step.records]
                self._write(tx, workspace, source, Step(records, (), is_trusted))

        await self._store.write(write)

    async def read_source(
        self,
        key: SyncKey,
        paths: Sequence[SourceSettings],
        report: SyncReport,
        progress: Progress,
        *,
        is_whole_source: bool,
        withheld: Withheld | None = None,
    ) -> None:
        """Load a source, unless nothing that its last load depended on has changed."""
        digest = digest_of(list(map(_lasting_settings, paths)))
        report.count("records", 0)
        async with leased_source(self._store, key) as lease:
            saved = await self._store.read(read_checkpoint, key) or {}
            limits, naming = self._limits.model_dump(), self._name_resolver.fingerprint
            basis = basis_of(digest, is_whole_source, saved.get(digest), limits, naming)
            reader = _reader_if_local(paths, self._limits)
            if reader and await self._skip_if_unchanged(lease, key, basis, reader, report):
                report.checkpoint = saved or None
                return
            await lease.write(forget_last_load, key)
            lookups = self._lookups(key.workspace, key.name, withheld)
            context = lookups.context(self._limits, saved.get(digest))
            items = chain.from_iterable(SOURCE_KINDS.load(s.kind).read(s, context) for s in paths)
            read = SourceRead(is_whole_source)
            with logging_reads() as log:
                await self._load_events(lease, key, items, read, report, progress)
            began_at, scope = datetime.now(UTC), read.scope()
            if retired := await self._load_rest(lease, key, read.at_end, scope):
                report.count("retired edges", retired)
            if read.checkpoint:
                report.checkpoint = {digest: read.checkpoint.value}
            if reader and read.is_error_free and log.is_repeatable:
                seen_at = began_at.isoformat() if scope and not scope.at else None
                outcome = (read.count, read.remarks, read.covers, seen_at)
                last = LastLoad(basis, list(log.answers), answers_in(log), *outcome)
                await lease.write(save_last_load, key, last)

    async def _skip_if_unchanged(
        self, lease: SourceLease, key: SyncKey, basis: str, reader: Files, report: SyncReport
    ) -> bool:
        """Report the last load again, if this one would give the same. Returns whether it would."""
        last = await self._store.read(read_last_load, key, basis)
        lookups = self._lookups(key.workspace, key.name)
        if not last or not await asyncio.to_thread(last.has_same_answers, reader, lookups):
            return False
        report.counts["records"] = last.count
        _add_remarks(report, map(Remark._make, last.remarks))
        now, seen_at = datetime.now(UTC), last.seen_at and datetime.fromisoformat(last.seen_at)
        if seen_at and now - seen_at >= LAST_SEEN_RESOLUTION:
            where = (key.workspace, key.name, covered_by(last.covers))
            for edges in batched(await self._store.read(edges_seen_at, *where, seen_at), BATCH):
                await lease.write(see_again, self._entity_resolver, key.workspace, edges)
                await self._between_steps()
            await lease.write(save_last_load, key, replace(last, seen_at=now.isoformat()))
        return True

    async def _load_events(
        self,
        lease: SourceLease,
        key: SyncKey,
        items: Iterator[Record | Problem],
        read: SourceRead,
        report: SyncReport,
        progress: Progress,
    ) -> None:
        """Read to the end, and write the events as they come."""
        try:
            while batch := await asyncio.to_thread(lambda: list(islice(items, BATCH))):
                if events := read.take_events(batch):
                    step = await self._with_parsed(key.workspace, key.name, events)
                    await lease.write(self._write, key.workspace, key.name, _as_read(step))
                    await self._between_steps()
                report.counts["records"] = read.count
                progress(read.count, None)
        finally:
            _add_remarks(report, read.remarks)

    async def _load_rest(
        self, lease: SourceLease, key: SyncKey, records: Sequence[Record], scope: ReadScope | None
    ) -> int:
        """Write what is no event, and return how many edges that retired."""
        source, retired = (key.workspace, key.name), 0
        properties = [each for each in records if isinstance(each, PropertyDefinition)]
        await lease.write(begin_snapshot, *source, properties, scope)
        stored = await self._store.read(stored_subjects, *source, scope) if scope else ()
        if scope and scope.at:
            scope = scope._replace(last_change=await self._store.read(last_change, *source))
        steps = steps_of(records, stored)
        while step := await asyncio.to_thread(next, steps, None):
            retired += await lease.write(self._write, *source, _as_read(step), scope)
            await self._between_steps()
        if scope:
            await lease.write(end_snapshot, *source, records, scope)
        return retired

    def _write(
        self,
        tx: Transaction,
        workspace: str,
        source: str,
        step: Step,
        scope: ReadScope | None = None,
    ) -> int:
        kept_runs = self._limits.kept_quality_runs
        return write_records(tx, self._entity_resolver, workspace, source, step, scope, kept_runs)

    async def _between_steps(self) -> None:
        for callback in self.between_steps:
            await callback()

    async def _with_parsed(self, workspace: str, source: str, records: Sequence[Record]) -> Step:
        """Add the column lineage that the jobs' SQL shows."""
        jobs = [r for r in records if isinstance(r, JobRecord) and job_sql.is_worth_parsing(r)]
        if not jobs:
            return Step(records)

        def parse() -> dict[int, Sequence[Record]]:
            datasets = (dataset for job in jobs for dataset in (*job.inputs, *job.outputs))
            names = {name for dataset in datasets for name in job_sql.names_of(dataset)}
            columns = self._lookups(workspace, source).in_engines(names)
            seconds = self._limits.parse_seconds
            return {id(job): job_sql.with_parsed(job, columns, seconds) for job in jobs}

        parsed = await asyncio.to_thread(parse)
        return Step([each for record in records for each in parsed.get(id(record), [record])])

    def _lookups(
        self, workspace: str, source: str, withheld: Withheld | None = None
    ) -> StoreLookups:
        return StoreLookups(self._store, self._name_resolver, workspace, source, withheld)


def _as_read(step: Step) -> Step:
    return step._replace(is_trusted=not is_reading_upload())


def _lasting_settings(settings: SourceSettings) -> dict[str, object]:
    """Dump settings. A secret dumps as asterisks, so a new password does not cost a full read."""
    paths = {key: part_of(value) for key, value in settings if isinstance(value, Path)}
    return settings.model_dump(mode="json") | paths


def _reader_if_local(paths: Sequence[SourceSettings], limits: Limits) -> Files | None:
    """Return the reader of a source's files, if those are all that it reads, and they stay."""
    if is_reading_upload():
        return None
    is_local = all(SOURCE_KINDS.load(each.kind).reads_only_files(each) for each in paths)
    return paths[0].files(limits) if is_local and isinstance(paths[0], FileSettings) else None


def _add_remarks(report: SyncReport, remarks: Iterable[Remark]) -> None:
    for remark in remarks:
        (report.warnings if remark.is_minor else report.failures).append(remark.text)
        report.remarks.append(remark)
