"""The `ogg` source: joins what GoldenGate's Extracts capture with what its Replicats apply.

No parameter file says which trail a Replicat reads, so the files of one source are treated as one
deployment, and the two sides are matched by a table's name in the trail.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from string import Template
from typing import NamedTuple

from pydantic import field_validator

from lakegraph.model.batches import grouped
from lakegraph.model.lineage import Confidence, LineageEdgeKind
from lakegraph.model.settings import LocalPath
from lakegraph.model.text import made_storable
from lakegraph.sources.contract import Problem, ReadContext, SourceKind
from lakegraph.sources.file_settings import FileSettings
from lakegraph.sources.ogg.clauses import (
    Clauses,
    Part,
    Pattern,
    column_lineage,
    has_wildcard,
    matches,
    renamed,
    spelt,
)
from lakegraph.sources.ogg.processes import Missing, Process, Statement, read_process
from lakegraph.sources.problems import (
    cap_problems,
    file_problem,
    line_problem,
    part_of,
    read_files,
    without_part,
)
from lakegraph.sources.records import (
    Checkpoint,
    DatasetRecord,
    EdgeRecord,
    Record,
    ReportedName,
    Snapshot,
)
from lakegraph.sources.table_names import Namespace, Platform, SettingText, TableNamer
from lakegraph.sql.lineage.results import TableName

PLATFORM = "ogg"
_KEYWORDS = ("fullyQualifiedTableName", "tableName", "schemaName", "catalogName")


class Side(NamedTuple):
    """The source or the target of replication, which names its tables."""

    naming: TableNamer
    database: str | None
    # This is set if its tables are topics.
    topic_template: str | None = None

    def name_of(self, table: TableName) -> ReportedName | None:
        if self.database and len(table) == 2:
            table = (self.database, *table)
        if self.topic_template is None:
            return self.naming.name_of(table)
        values = (".".join(table), *reversed(table), "", "")
        topic = Template(self.topic_template).substitute(dict(zip(_KEYWORDS, values, strict=False)))
        return self.naming.reported(topic)


class OggSettings(FileSettings):
    path: LocalPath
    source_vendor: Platform | None = None
    source_namespace: Namespace | None = None
    source_database: SettingText | None = None
    target_vendor: Platform | None = None
    target_namespace: Namespace | None = None
    target_database: SettingText | None = None
    topic_template: SettingText = "${fullyQualifiedTableName}"

    @field_validator("topic_template")
    @classmethod
    def _has_known_keywords(cls, text: str) -> str:
        template = Template(text)
        if not template.is_valid() or not set(template.get_identifiers()) <= set(_KEYWORDS):
            raise ValueError(f"may hold only {', '.join(f'${{{each}}}' for each in _KEYWORDS)}")
        return text

    @property
    def source(self) -> Side:
        naming = _naming("source", self.source_vendor, self.source_namespace)
        return Side(naming, self.source_database)

    @property
    def target(self) -> Side:
        naming = _naming("target", self.target_vendor, self.target_namespace)
        template = self.topic_template if naming.platform == "kafka" else None
        return Side(naming, self.target_database, template)


def _naming(side: str, vendor: str | None, namespace: str | None) -> TableNamer:
    if namespace:
        return TableNamer(vendor or namespace.partition(":")[0].lower(), namespace)
    return TableNamer(vendor) if vendor else TableNamer(PLATFORM, f"{PLATFORM}://{side}")


def read(settings: OggSettings, context: ReadContext) -> Iterator[Record | Problem]:
    processes: list[Process] = []

    def read_file(file: Path) -> Iterator[Problem]:
        renamed = part_of(file) in (context.checkpoint or ())
        # If the file cannot be opened, this stays in its place: it may hold any statement.
        anything = Missing(maps=True, tables=True, renames=renamed)
        processes.append(Process(file, file.stem, missing=[anything]))
        process = processes[-1] = read_process(file, settings.files(context.limits))
        yield from cap_problems(file, process.problems, "Statements refused")
        if not process.statements and not process.problems:
            yield file_problem(file, "It names no table.", is_minor=True)

    # One file's tables fill in another's wildcards, so a file that fails must retire nothing.
    yield from map(without_part, read_files(settings.path, [".prm"], read_file))
    in_files = [kinds for each in processes for kinds in each.missing]
    missing = Missing(*map(any, zip(*in_files, strict=True)))
    statements = [statement for each in processes for statement in each.statements]
    replication = Replication(settings.source, settings.target, context, missing, datetime.now(UTC))
    yield from map(without_part, replication.records(statements))
    # The next sync cannot tell this of a file that it cannot open.
    if renaming := [part_of(process.file) for process in processes if process.renames]:
        yield Checkpoint(renaming)
    yield Snapshot(covers=part_of(settings.path))


class _Capture(NamedTuple):
    origin: TableName
    in_trail: TableName
    # The TABLE statements that it went through.
    steps: tuple[Statement, ...] = ()


@dataclass
class Replication:
    """Builds the replication edges of one GoldenGate deployment."""

    source: Side
    target: Side
    context: ReadContext
    missing: Missing
    at: datetime

    def records(self, statements: Sequence[Statement]) -> Iterator[Record | Problem]:
        tables = [each for each in statements if each.is_capture]
        known = [self._spelt(each.source) for each in tables if not has_wildcard(each.source)]
        if any(has_wildcard(each.source) for each in statements):
            known += self._stored_tables()
        captured: dict[TableName, _Capture] = {}
        for statement in tables:
            if not (found := self._selected(statement, (_Capture(t, t) for t in known))):
                yield _selects_nothing(statement)
            for each in found:
                captured[each.origin] = self._through(captured.get(each.origin, each), statement)
        has_extract = tables or self.missing.tables
        in_trails = list(captured.values()) if has_extract else [_Capture(t, t) for t in known]
        unapplied = dict(captured)
        # A topic's name follows the case rules of its table.
        platform = (self.source if self.target.topic_template else self.target).naming.platform
        for statement in (each for each in statements if not each.is_capture):
            found = self._selected(statement, in_trails)
            if self.missing.renames:
                # Only a table that both sides name is surely the same on both.
                found = [it for it in found if it.steps and not has_wildcard(statement.source)]
            elif not found:
                yield _selects_nothing(statement)
            for each in found:
                unapplied.pop(each.origin, None)
                for clauses in (statement.clauses, statement.clauses.exception):
                    if clauses and clauses.target:
                        table = renamed(each.in_trail, spelt(clauses.target, platform))
                        yield from self._edge(statement, each, clauses, self.target, table)
        if self.missing.maps or self.missing.renames:
            return
        trail = Side(TableNamer(PLATFORM, f"{PLATFORM}://trail"), None)
        for each in unapplied.values():
            table = (each.steps[0].process.name.upper(), *each.in_trail)
            yield from self._edge(each.steps[0], each, Clauses(), trail, table)

    def _spelt(self, pattern: Pattern) -> TableName:
        return spelt(pattern, self.source.naming.platform)

    def _stored_tables(self) -> Iterator[TableName]:
        database = (self.source.database or "").lower()
        for table in self.context.tables_in(self.source.naming.reported_namespace):
            if len(table) < 3 or not database or table[0].lower() == database:
                yield self._spelt(tuple(Part(each, is_quoted=False) for each in table))

    def _selected(self, statement: Statement, among: Iterable[_Capture]) -> list[_Capture]:
        process, is_wild = statement.process, has_wildcard(statement.source)
        if statement.is_capture and not is_wild:
            among = []
        found = [each for each in among if matches(statement.source, each.in_trail)]
        if not found and not is_wild:
            found = [_Capture(self._spelt(statement.source), self._spelt(statement.source))]
        applies = is_wild or not process.excludes_only_wildcards
        exclusions = [*process.exclusions, *statement.exclusions] if applies else []
        kept = (c for c in found if not any(matches(each, c.in_trail) for each in exclusions))
        return [alike[0] for alike in grouped(kept, lambda each: each.origin).values()]

    def _through(self, capture: _Capture, statement: Statement) -> _Capture:
        """Apply one more TABLE. A pump repeats its Extract's, and either may rename the table."""
        target = statement.clauses.target
        name = renamed(capture.origin, self._spelt(target)) if target else capture.in_trail
        return _Capture(capture.origin, name, (*capture.steps, statement))

    def _edge(
        self, statement: Statement, capture: _Capture, clauses: Clauses, side: Side, to: TableName
    ) -> Iterator[Record | Problem]:
        origin, target = self.source.name_of(capture.origin), side.name_of(to)
        if not origin or not target or str(origin).lower() == str(target).lower():
            cause = "A name is too long, or both sides have the same. Set the two namespaces."
            yield line_problem(statement.process.file, statement.line, cause, is_minor=True)
            return
        sent, statements = self.context.columns_of(origin), (statement, *capture.steps)
        # A topic or a trail has no columns of its own to match: it takes what it is sent.
        is_table = side is self.target and not side.topic_template
        steps = [*(each.clauses for each in capture.steps), clauses]
        columns = column_lineage(steps, sent, self.context.columns_of(target) if is_table else sent)
        if columns and any(each.process.is_opaque for each in statements):
            columns = columns._replace(is_complete=False)
        part = part_of(statement.process.file)
        yield from (DatasetRecord(name, self.at, part=part) for name in (origin, target))
        confidence = Confidence.PARSED if has_wildcard(statement.source) else Confidence.DECLARED
        definition = made_storable("\n".join(each.text for each in statements))
        kind, known = LineageEdgeKind.REPLICATES, None if self.missing.columns else columns
        yield EdgeRecord(origin, target, kind, confidence, known, definition, part)


def _selects_nothing(statement: Statement) -> Problem:
    name = ".".join(part.text for part in statement.source)
    cause = f"{name} names no known table, or only excluded ones."
    return line_problem(statement.process.file, statement.line, cause, is_minor=True)


OGG = SourceKind(kind="ogg", settings=OggSettings, read=read, reads_only_files=lambda _: True)
