"""Turns query logs into table reads and job runs."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import datetime, timedelta
from pathlib import Path

from lakegraph.model.errors import LakegraphError, unwrap
from lakegraph.model.lineage import Lifecycle, RunState
from lakegraph.model.text import made_storable
from lakegraph.sources.contract import Problem, ReadContext
from lakegraph.sources.databases import Database
from lakegraph.sources.json_stream import JsonItem
from lakegraph.sources.problems import file_problem, line_problem, part_of, place_in
from lakegraph.sources.records import (
    NOT_FOLLOWED,
    DatasetRecord,
    JobRecord,
    Mentions,
    Query,
    QueryRecord,
    Record,
    UntracedStatement,
    query_job_name,
)
from lakegraph.sources.sql.log_rows import LoggedQuery, logged_query
from lakegraph.sources.sql.query_shapes import QueryShape, QueryShapes
from lakegraph.sources.table_names import MAX_NAME_CHARACTERS
from lakegraph.sql.lineage.namespace import DBT_RELATION
from lakegraph.sql.lineage.results import TableName

MOST_JOINED = 100

Shaped = tuple[LoggedQuery, QueryShape]


class _TableHistory:
    """Follows a log's queries in order, and tells which of them drop, replace or rename a table."""

    def __init__(self) -> None:
        # By a table's lower-cased name: the shapes that wrote it. One that was dropped has `None`.
        self._writers: dict[str, set[str | None]] = {}

    def follow(self, shape: QueryShape, at: datetime) -> Iterator[DatasetRecord]:
        moved = {new: self._writers.get(old.name.lower()) or {""} for old, new in shape.renamed}
        for name in shape.emptied:
            earlier = self._writers.pop(name.name.lower(), set())
            how = Lifecycle.DROPPED if name in shape.dropped else Lifecycle.RECREATED
            if earlier - {shape.fingerprint, *moved.get(name, ())}:
                # The drop is dated just before the query, so that the query's write survives.
                yield DatasetRecord(name, at - timedelta.resolution, lifecycle=how)
                if how is Lifecycle.DROPPED:
                    self._writers[name.name.lower()] = {None}
        for name in shape.outputs:
            self._writers.setdefault(name.name.lower(), set()).add(shape.fingerprint)
        for old, new in shape.renamed:
            self._writers.setdefault(new.name.lower(), set()).update(moved[new])
            yield DatasetRecord(new, at, renamed_from=old)
        for name, column in shape.renamed_columns:
            yield DatasetRecord(name, at, renamed_column=column)


class LogReader:
    def __init__(self, root: Path, database: Database, context: ReadContext) -> None:
        self._root = root
        self._naming, self._database, self._schema = database
        self._shapes = QueryShapes(self._naming, context)

    def records(self, file: Path, rows: Iterable[JsonItem]) -> Iterator[Record | Problem]:
        has_rows = False
        shaped: list[Shaped] = []
        untraced: dict[frozenset[TableName], UntracedStatement] = {}
        for line, row in rows:
            has_rows = True
            try:
                query = logged_query(unwrap(row))
            except LakegraphError as error:
                yield line_problem(file, line, error.message)
                continue
            if query is None:
                continue
            shaped.append((query, shape := self._shape_of(query)))
            if shape.problem:
                yield line_problem(file, line, shape.problem, is_minor=True)
            latest = untraced.get(shape.mentions)
            if shape.mentions and not (latest and latest.ran_at and latest.ran_at > query.at):
                untraced[shape.mentions] = UntracedStatement(
                    Mentions(self._naming.reported_namespace, shape.mentions),
                    place_in(self._root, file, line),
                    shape.problem or NOT_FOLLOWED,
                    part_of(file),
                    ran_at=query.at,
                )
        yield from untraced.values()
        if not has_rows:
            yield file_problem(file, "The file holds no queries.")
        if shaped and all(shape.problem and not shape.reads for _, shape in shaped):
            yield file_problem(file, f"No query can be read as {self._naming.platform} SQL.")
        yield from self._replayed(sorted(shaped, key=lambda each: each[0].at))

    def _replayed(self, shaped: Sequence[Shaped]) -> Iterator[Record]:
        history = _TableHistory()
        sessions = joined(shaped, self._shape_of)
        for (_, alone), (query, shape, passing) in zip(shaped, sessions, strict=True):
            if (record := self._query(query, alone, passing)).reads:
                yield record
            yield from history.follow(shape, query.at)
            if shape.outputs:
                yield self._job(query, shape)

    def _shape_of(self, query: LoggedQuery) -> QueryShape:
        database, schema = query.database or self._database, query.schema or self._schema
        return self._shapes.of(query.text, self._naming.defaults(database, schema))

    def _query(
        self, query: LoggedQuery, shape: QueryShape, temporary: set[TableName]
    ) -> QueryRecord:
        unnamed = {self._naming.name_of(table) for table in temporary}
        reads = [r for r in shape.reads if r.name._replace(name=r.name.name.lower()) not in unnamed]
        names = {read.name for read in reads}
        only_reads = not (shape.outputs or shape.problem) and len(reads) == len(shape.reads)
        return QueryRecord(
            self._naming.reported_namespace,
            query.at,
            query.query_id,
            query.user and made_storable(query.user),
            reads,
            [pair for pair in shape.joins if names.issuperset(pair)],
            Query(made_storable(shape.sql), self._naming.dialect) if only_reads else None,
            writes=() if shape.problem else list(shape.outputs),
        )

    def _job(self, query: LoggedQuery, shape: QueryShape) -> JobRecord:
        target = min(shape.outputs, key=lambda name: (name.name.lower(), name))
        room = MAX_NAME_CHARACTERS - len(query_job_name(None, shape.fingerprint))
        inputs = {origin for origins in shape.outputs.values() for origin in origins}
        return JobRecord(
            target._replace(name=query_job_name(target.name[:room], shape.fingerprint)),
            query.at,
            run_id=query.query_id,
            state=RunState.COMPLETED,
            inputs=[DatasetRecord(name, query.at) for name in sorted(inputs)],
            outputs=[
                DatasetRecord(name, query.at, fed_by={o: c for o, c in origins.items() if c})
                for name, origins in shape.outputs.items()
            ],
            platform=self._naming.platform,
            sql=shape.sql,
            is_parsed=True,
        )


def joined(
    in_time_order: Sequence[Shaped], shape_of: Callable[[LoggedQuery], QueryShape]
) -> Iterator[tuple[LoggedQuery, QueryShape, set[TableName]]]:
    """Yield each query, the shape of all the statements it completes, and its temporary tables.

    Some rows make sense only together: those that fill a temporary table and read it, and those
    that build a table under one name and then rename it, as dbt does.
    """
    staged = _staged(in_time_order)
    # A log does not tell connections apart, so a temporary table is taken to be its user's.
    temporary: dict[tuple[str | None, TableName], list[str]] = {}
    building: dict[TableName, list[str]] = {}
    for position, (query, shape) in enumerate(in_time_order):
        effects, user = shape.effects, query.user
        for table in (*effects.drops, effects.creates):
            temporary.pop((user, table), None)
        passing = {t for t in (*effects.reads, *effects.writes) if (user, t) in temporary}
        earlier = [text for table in sorted(passing) for text in temporary[user, table]]
        if effects.renames:
            earlier += building.pop(effects.renames, ())
            if DBT_RELATION.fullmatch(effects.renames[-1]):
                earlier += temporary.pop((user, effects.renames), ())
        texts = [*dict.fromkeys([*earlier, query.text])][-MOST_JOINED:]
        filled = {effects.creates} if effects.is_temporary else passing & effects.writes
        if filled:
            temporary |= {(user, table): texts for table in filled}
        elif position in staged:
            building.setdefault(staged[position], []).extend(texts)
        elif earlier:
            shape = shape_of(query._replace(text="\n;\n".join(texts)))
        yield query, QueryShape() if filled or position in staged else shape, passing


def _staged(in_time_order: Sequence[Shaped]) -> dict[int, TableName]:
    """Find the rows that build a table which is renamed before anything else reads it."""
    staged: dict[int, TableName] = {}
    unread: dict[TableName, list[int]] = {}
    for position, (_, shape) in enumerate(in_time_order):
        effects = shape.effects
        for table in (*effects.drops, *effects.reads - effects.writes):
            unread.pop(table, None)
        if effects.creates and not effects.is_temporary:
            unread[effects.creates] = [position]
        elif len(effects.writes) == 1:
            unread.get(min(effects.writes), []).append(position)
        elif effects.renames:
            staged |= dict.fromkeys(unread.pop(effects.renames, ()), effects.renames)
    return staged
