"""Joins what the Extracts capture with what the Replicats apply.

No parameter file says which trail a Replicat reads, so the files of one source are treated as one
deployment, and the two sides are matched by a table's name in the trail.
"""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from typing import NamedTuple

from lakegraph.model.batches import grouped
from lakegraph.model.lineage import Confidence, LineageEdgeKind
from lakegraph.model.text import made_storable
from lakegraph.sources.contract import Problem, ReadContext
from lakegraph.sources.ogg.clauses import Clauses, Part
from lakegraph.sources.ogg.columns import column_lineage
from lakegraph.sources.ogg.gaps import Gaps
from lakegraph.sources.ogg.processes import Process, Statement
from lakegraph.sources.ogg.settings import OWN_PLATFORM, OggSettings, Side
from lakegraph.sources.ogg.wildcards import has_wildcard, matches, renamed, spelt
from lakegraph.sources.problems import line_problem, part_of
from lakegraph.sources.records import DatasetRecord, EdgeRecord, Record
from lakegraph.sources.table_names import Naming
from lakegraph.sql.lineage.results import TableName


class _Capture(NamedTuple):
    origin: TableName
    in_trail: TableName
    # The TABLE statements that it went through.
    steps: tuple[tuple[Process, Statement], ...] = ()


class Replication:
    """Builds the replication edges of one GoldenGate deployment."""

    def __init__(
        self, settings: OggSettings, context: ReadContext, at: datetime, gaps: Gaps
    ) -> None:
        self._source, self._target = settings.source, settings.target
        self._context = context
        self._at = at
        self._gaps = gaps

    def records(self, processes: Sequence[Process]) -> Iterator[Record | Problem]:
        statements = [(process, each) for process in processes for each in process.statements]
        tables = [pair for pair in statements if pair[1].is_capture]
        named = [self._spelt(s) for _, s in tables if not has_wildcard(s.source)]
        known = named + self._known(statements)
        captured: dict[TableName, _Capture] = {}
        for process, statement in tables:
            found = self._selected(process, statement, (_Capture(t, t) for t in known))
            yield from self._note_if_none(process, statement, found)
            for each in found:
                captured[each.origin] = self._through(
                    captured.get(each.origin, each), process, statement
                )

        has_extract = tables or self._gaps.tables
        in_trails = list(captured.values()) if has_extract else [_Capture(t, t) for t in known]
        unapplied = dict(captured)
        for process, statement in (pair for pair in statements if not pair[1].is_capture):
            found = self._selected(process, statement, in_trails)
            if self._gaps.renames:
                # Only a table that both sides name is surely the same on both.
                found = [
                    each for each in found if each.steps and not has_wildcard(statement.source)
                ]
            else:
                yield from self._note_if_none(process, statement, found)
            for each in found:
                unapplied.pop(each.origin, None)
                for clauses in filter(None, (statement.clauses, statement.clauses.exception)):
                    if clauses.target:
                        target = renamed(each.in_trail, spelt(clauses.target, self._platform))
                        yield from self._edge(
                            process, statement, each, clauses, self._target, target
                        )
        if self._gaps.maps or self._gaps.renames:
            return
        for each in unapplied.values():
            process, statement = each.steps[0]
            trail = Side(Naming(OWN_PLATFORM, f"{OWN_PLATFORM}://trail"), None)
            name = (process.name.upper(), *each.in_trail)
            yield from self._edge(process, statement, each, Clauses(), trail, name)

    @property
    def _platform(self) -> str:
        """The platform whose case rules apply to targets. For topics, that is the source's."""
        return (self._source if self._target.topic_template else self._target).naming.platform

    def _spelt(self, statement: Statement) -> TableName:
        return spelt(statement.source, self._source.naming.platform)

    def _known(self, statements: Sequence[tuple[Process, Statement]]) -> list[TableName]:
        if not any(has_wildcard(statement.source) for _, statement in statements):
            return []
        database = (self._source.database or "").lower()
        return [
            spelt(tuple(Part(each, False) for each in table), self._source.naming.platform)
            for table in self._context.tables_in(self._source.naming.reported_namespace)
            if len(table) < 3 or not database or table[0].lower() == database
        ]

    def _selected(
        self, process: Process, statement: Statement, among: Iterable[_Capture]
    ) -> list[_Capture]:
        is_wild = has_wildcard(statement.source)
        if statement.is_capture and not is_wild:
            among = []
        found = [each for each in among if matches(statement.source, each.in_trail)]
        if not found and not is_wild:
            found = [_Capture(self._spelt(statement), self._spelt(statement))]
        applies = is_wild or not process.excludes_only_wildcards
        exclusions = [*process.exclusions, *statement.exclusions] if applies else []
        kept = (c for c in found if not any(matches(each, c.in_trail) for each in exclusions))
        return [alike[0] for alike in grouped(kept, lambda each: each.origin).values()]

    def _through(self, capture: _Capture, process: Process, statement: Statement) -> _Capture:
        """Pass a captured table through one more TABLE statement.

        A pump repeats its Extract's statements, and either may rename the table.
        """
        name = capture.in_trail
        if target := statement.clauses.target:
            name = renamed(capture.origin, spelt(target, self._source.naming.platform))
        return _Capture(capture.origin, name, (*capture.steps, (process, statement)))

    def _note_if_none(
        self, process: Process, statement: Statement, found: Sequence[_Capture]
    ) -> Iterator[Problem]:
        if not found:
            name = ".".join(part.text for part in statement.source)
            cause = f"{name} names no known table, or only excluded ones."
            yield line_problem(process.file, statement.line, cause, is_minor=True)

    def _edge(
        self,
        process: Process,
        statement: Statement,
        capture: _Capture,
        clauses: Clauses,
        side: Side,
        table: TableName,
    ) -> Iterator[Record | Problem]:
        origin, target = self._source.name_of(capture.origin), side.name_of(table)
        if not origin or not target or str(origin).lower() == str(target).lower():
            cause = "A name is too long, or both sides have the same. Set the two namespaces."
            yield line_problem(process.file, statement.line, cause, is_minor=True)
            return
        source_columns = self._context.columns_of(origin)
        # A topic or a trail has no columns of its own to match: it takes what it is sent.
        is_table = side is self._target and not side.topic_template
        columns = column_lineage(
            clauses,
            [each.clauses for _, each in capture.steps],
            source_columns,
            self._context.columns_of(target) if is_table else source_columns,
            is_opaque=process.is_opaque or any(each.is_opaque for each, _ in capture.steps),
        )
        part = part_of(process.file)
        yield from (DatasetRecord(name, self._at, part=part) for name in (origin, target))
        confidence = Confidence.PARSED if has_wildcard(statement.source) else Confidence.DECLARED
        definition = "\n".join([statement.text, *(each.text for _, each in capture.steps)])
        kind, known = LineageEdgeKind.REPLICATES, None if self._gaps.columns else columns
        yield EdgeRecord(origin, target, kind, confidence, known, made_storable(definition), part)
