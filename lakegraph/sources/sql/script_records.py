"""Turns analysed scripts into edges, jobs, warnings, and the statements that `check` lists."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from pathlib import Path

from lakegraph.model.batches import grouped
from lakegraph.model.lineage import CodeLocation, Confidence, LineageEdgeKind
from lakegraph.model.paths import qualified_name
from lakegraph.model.text import made_storable
from lakegraph.platforms import FOLDS_CASE
from lakegraph.sources.contract import Problem
from lakegraph.sources.flows import column_lineage, combined, origins
from lakegraph.sources.problems import (
    cap_problems,
    line_problem,
    part_of,
    path_in,
    place_in,
    without_part,
)
from lakegraph.sources.records import (
    NOT_FOLLOWED,
    EdgeRecord,
    FlowDefinition,
    FlowName,
    JobDefinition,
    JobName,
    Mentions,
    Query,
    Record,
    Transfer,
    UntracedStatement,
)
from lakegraph.sources.sql.migrations import Part
from lakegraph.sources.sql.script_names import ScriptNames
from lakegraph.sources.table_names import MAX_NAME_CHARACTERS
from lakegraph.sql.blocks.nodes import Statement
from lakegraph.sql.lineage.results import AnalysedStatement, Flow, TableName, folded, mention_of
from lakegraph.sql.templates import placeholder_names, with_templates

_ONLY_READS = "The statement reads it, and writes no known table."
_TEMPLATES_NAMED = 5


class ScriptRecords:
    def __init__(self, root: Path, names: ScriptNames, at: datetime) -> None:
        self._root, self._names, self._at = root, names, at
        self._naming = names.naming

    def records(self, parts: Sequence[Part]) -> Iterator[Record | Problem]:
        for file, in_file in grouped(parts, lambda part: part.file).items():
            statements = sorted(
                (s for part in in_file for s in part.statements), key=lambda s: s.line
            )
            yield from cap_problems(file, dict.fromkeys(_warnings(file, statements)))
        jobs = self._jobs([part for part in parts if part.routine])
        yield from {job.name.flow: self._flow(job) for job in jobs.values()}.values()
        yield from jobs.values()
        for part in parts:
            job = jobs.get(folded(part.routine.name)) if part.routine else None
            for statement in part.statements:
                yield from () if part.routine else self._edges(statement, part.file)
                yield from self._untraced(statement, part.file, job.name if job else None)

    def _transfers(self, statement: AnalysedStatement) -> Iterator[Transfer]:
        name_of = self._names.name_of
        for flow in map(self._names.with_wildcards_expanded, statement.analysis.flows):
            if target := name_of(flow.target or ()):
                lineage = column_lineage(flow, name_of)
                for origin in origins(flow, statement.sql, name_of):
                    yield Transfer(origin, target, lineage.get(origin))

    def _edges(self, statement: AnalysedStatement, file: Path) -> Iterator[EdgeRecord]:
        kind, definition = LineageEdgeKind.DERIVES, made_storable(statement.sql)
        for origin, target, columns in self._transfers(statement):
            yield EdgeRecord(
                origin, target, kind, Confidence.PARSED, columns, definition, part_of(file)
            )

    def _jobs(self, parts: Sequence[Part]) -> dict[TableName, JobDefinition]:
        """Make one job of all the routines of each name. One that touches nothing is left out."""
        by_name = grouped(parts, lambda part: folded(part.routine.name) if part.routine else ())
        jobs = {name: self._job(alike) for name, alike in by_name.items()}
        calls = {
            name: {folded(s.calls) for part in alike for s in part.statements if s.calls} - {name}
            for name, alike in by_name.items()
        }
        callers = grouped(((a, b) for a in calls for b in calls[a]), lambda pair: pair[1])
        return {
            name: replace(
                job,
                calls=[jobs[each].name for each in sorted(calls[name] & jobs.keys())],
                called_by=[jobs[each].name for each, _ in callers.get(name, ())],
            )
            for name, job in jobs.items()
            if job.all_inputs or job.all_outputs or calls[name] or name in callers
        }

    def _job(self, parts: Sequence[Part]) -> JobDefinition:
        file, _, routine = parts[-1]
        assert routine
        name_of, statements = self._names.name_of, [s for part in parts for s in part.statements]
        by_pair = grouped((t for s in statements for t in self._transfers(s)), lambda t: t[:2])
        # What a statement that was not understood only reads is a guess, and stays a doubt.
        analyses = (each.analysis for each in statements)
        flows = [f for a in analyses for f in (*a.flows, *a.dead_ends) if f.target or not a.problem]
        written = {f.target for s in statements for f in s.analysis.flows if f.target}
        written |= {table for each in statements for table in each.analysis.empties}
        outputs = set(filter(None, map(name_of, written)))
        inputs = {
            name_of(t) for f in map(self._names.with_wildcards_expanded, flows) for t in f.reads
        }
        query: Query | None
        match routine.node.body:
            case [Statement(sql=sql)]:
                query = Query(sql, self._naming.dialect)
            case _:
                query = None
        return JobDefinition(
            self._job_name(routine.name),
            self._at,
            title=_shown(routine.name[-1:]),
            inputs=sorted(set(filter(None, inputs)) - outputs),
            transfers=[
                Transfer(*pair, combined([t.columns for t in each]))
                for pair, each in by_pair.items()
            ],
            unfed=outputs.difference(target for _, target in by_pair),
            confidence=Confidence.PARSED,
            qualified_name=_shown(routine.name),
            query=query,
            definition=made_storable("\n".join(each.sql for each in statements)),
            schedule=routine.node.schedule and made_storable(with_templates(routine.node.schedule)),
            code=CodeLocation(None, None, made_storable(path_in(self._root, file)), None),
            part=part_of(file),
        )

    def _job_name(self, routine: TableName) -> JobName:
        """Name a routine's job. Its flow is its schema or its package."""
        platform, namespace = self._naming
        parts = folded(routine) if platform in FOLDS_CASE else routine
        host = (namespace or "").partition("://")[2].lower()
        return JobName(
            FlowName(platform, _shown(parts[:-1]) or "routines", host or "default"),
            _shown(parts[-1:]),
        )

    def _flow(self, job: JobDefinition) -> FlowDefinition:
        return FlowDefinition(
            job.name.flow,
            self._at,
            title=job.name.flow.id,
            qualified_name=job.name.flow.id,
            part=job.part,
        )

    def _untraced(
        self, statement: AnalysedStatement, file: Path, job: JobName | None
    ) -> Iterator[UntracedStatement]:
        analysis, namespace = statement.analysis, self._naming.reported_namespace
        place, part = place_in(self._root, file, statement.line), part_of(file)
        if analysis.mentions:
            cause = analysis.problem or NOT_FOLLOWED
            yield UntracedStatement(Mentions(namespace, analysis.mentions), place, cause, part, job)
        edgeless = (f for f in analysis.flows if not self._names.name_of(f.target or ()))
        flows = map(self._names.with_wildcards_expanded, (*edgeless, *analysis.dead_ends))
        reads = ((flow, table) for flow in flows for table in flow.reads)
        for mention, alike in grouped(reads, lambda read: mention_of(read[1])).items():
            if mention not in analysis.mentions:
                mentions = Mentions(namespace, frozenset([mention]))
                yield UntracedStatement(
                    mentions, place, _ONLY_READS, part, job, _columns_used(alike)
                )


def _warnings(file: Path, statements: Sequence[AnalysedStatement]) -> Iterator[Problem]:
    for statement in statements:
        if cause := statement.analysis.problem:
            if names := placeholder_names(statement.sql)[:_TEMPLATES_NAMED]:
                cause += f" The setting `variables` has no value for {', '.join(names)}."
            problem = line_problem(file, statement.line, cause, is_minor=True)
            yield problem if statement.may_have_lost_edges else without_part(problem)


def _shown(parts: TableName) -> str:
    return made_storable(with_templates(qualified_name(filter(None, parts))))[
        : MAX_NAME_CHARACTERS // 4
    ]


def _columns_used(reads: Sequence[tuple[Flow, TableName]]) -> set[str] | None:
    if any(table in flow.unresolved for flow, table in reads):
        return None
    used = (each for flow, table in reads for each in flow.mappings if each.table == table)
    return {each.column[0].lower() for each in used}
