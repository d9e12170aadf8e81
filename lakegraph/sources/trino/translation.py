"""Turns a query that Trino ran into usage, lineage, and the tables to describe again."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import timedelta
from functools import cached_property
from threading import Lock

from cachetools import LRUCache, cached

from lakegraph.connectors.config import ConnectionConfig
from lakegraph.model.batches import grouped
from lakegraph.model.entities import SYSTEM_SCHEMAS, Field
from lakegraph.model.lineage import Confidence, Lifecycle, RunState, Volume
from lakegraph.model.paths import TablePath, qualified_name
from lakegraph.sources.flows import joins_among
from lakegraph.sources.records import (
    ColumnLineage,
    DatasetRecord,
    EngineEvent,
    JobRecord,
    Query,
    QueryRecord,
    Record,
    ReportedName,
    TableRead,
    query_job_name,
)
from lakegraph.sources.trino.columns import IN_PLACE, WriteLineage, write_lineage
from lakegraph.sources.trino.events import EndedQuery
from lakegraph.sources.trino.statements import DIALECT
from lakegraph.sql.fingerprints import fingerprint
from lakegraph.sql.lineage.column_edits import renamed_column
from lakegraph.sql.lineage.namespace import DBT_RELATION
from lakegraph.sql.lineage.results import TableName, folded
from lakegraph.sql.syntax import is_own_statement

CACHED_JOINS = 20_000
_WRITES = ("INSERT", *IN_PLACE)
_DEFINITION = "DATA_DEFINITION"
_TITLES = {
    "CREATE": "CREATE TABLE {} AS SELECT",
    "MERGE": "MERGE INTO {}",
    "UPDATE": "UPDATE {}",
    "DELETE": "DELETE FROM {}",
}
_DBT_COMMENT = re.compile(r'/\* ?{"app": "dbt"')


def is_own_query(query: EndedQuery, engine: ConnectionConfig) -> bool:
    """Tell whether the gateway sent it. Anyone can copy the marks, so they hide no user's write."""
    is_marked = is_own_statement(query.statement.submitted, query.client)
    is_change = query.type in (*_WRITES, _DEFINITION)
    return is_marked and (not is_change or query.user in engine.settings.storage_users)


def table_to_describe(query: EndedQuery) -> TablePath | None:
    """Return the table whose order of columns is needed to understand the query."""
    is_merge = query.has_finished and query.type == "MERGE"
    return query.target if is_merge and query.statement.inserts_by_position else None


class Translation:
    """The translation of one query. It parses SQL, and so blocks."""

    def __init__(
        self,
        query: EndedQuery,
        engine: ConnectionConfig,
        target_columns: Sequence[Field] | None = None,
    ) -> None:
        self._query = query
        self._statement = query.statement
        self._engine = engine
        self._namespace = engine.addresses[0].namespace
        self._target_columns = target_columns
        self._seconds = engine.context.limits.parse_seconds

    def unread(self) -> EngineEvent:
        """Return an event that shows only that queries were being observed."""
        query = self._query
        record = QueryRecord(self._namespace, query.ended_at, query.id, query.user, is_tallied=True)
        return EngineEvent(record)

    def event(self) -> EngineEvent:
        query, event = self._query, self.unread()
        if not query.has_finished:
            return event._replace(lineage=self._failed_run())
        if query.type == _DEFINITION:
            return event._replace(lineage=self._definition(), redefined=self._redefined())
        if query.type not in ("SELECT", *_WRITES):
            return event
        sql = self._statement.without_literals if query.type == "SELECT" else None
        reads = self._reads()
        text = Query(sql, DIALECT) if sql else None
        record = replace(event.query, reads=reads, joins=self._joins(reads), query=text)
        if query.type == "SELECT":
            return EngineEvent(record)
        writes = [self._name(self._built)] if self._built else []
        return EngineEvent(replace(record, writes=writes), self._write(), self._redefined())

    def _name(self, path: TableName) -> ReportedName:
        return ReportedName(self._namespace, qualified_name(folded(path)))

    def _table(self, path: TablePath | None) -> TablePath | None:
        """Return the lasting table behind a name: `orders` for `orders$files`."""
        table = path and self._engine.connector.table_behind(path)
        if not table or table.schema in SYSTEM_SCHEMAS or DBT_RELATION.fullmatch(table.table):
            return None
        return None if self._engine.options.excludes(table.catalog) else table

    @cached_property
    def _named(self) -> dict[TablePath, frozenset[str]]:
        """The tables that the text names, each with the columns that it uses of them."""
        named = {}
        for path, entries in grouped(self._query.tables, lambda table: table.path).items():
            if not any(entry.is_direct for entry in entries):
                continue
            columns = frozenset(column for entry in entries for column in entry.columns)
            # Where a view reads the table too, Trino lists that view's columns in both entries.
            if not all(entry.is_direct for entry in entries) and not self._statement.has_star:
                columns &= self._statement.names
            named[path] = columns
        return named

    @cached_property
    def _lineage(self) -> dict[TablePath, WriteLineage]:
        """The lineage that the event alone shows, which depends on nothing that is hidden."""
        return write_lineage(self._query, self._named, None, self._seconds)

    def _reads(self) -> list[TableRead]:
        query = self._query
        used: list[tuple[TablePath, frozenset[str] | None, bool]] = [
            *((path, columns, True) for path, columns in self._named.items()),
            *(table for table in query.tables if not table.is_direct),
        ]
        if query.target and query.type in IN_PLACE:
            used.append((query.target, self._lineage[query.target].columns, True))
        return [
            TableRead(self._name(table), columns if table == path else frozenset(), is_direct)
            for path, columns, is_direct in used
            if (table := self._table(path))
        ]

    def _joins(self, reads: Sequence[TableRead]) -> set[tuple[ReportedName, ReportedName]]:
        tables = frozenset(read.name for read in reads if read.is_direct)
        return self._joins_among(tables) if len(tables) > 1 else set()

    @cached(
        LRUCache(CACHED_JOINS),
        key=lambda self, tables: (
            hash(self._statement.without_literals),
            self._query.defaults,
            tables,
        ),
        lock=Lock(),
    )
    def _joins_among(
        self, tables: frozenset[ReportedName]
    ) -> set[tuple[ReportedName, ReportedName]]:
        query = Query(self._statement.sql, DIALECT)
        return joins_among(tables, query, self._query.defaults, self._name, self._seconds)

    @cached_property
    def _defined(self) -> list[TablePath]:
        return self._statement.defined_tables(self._query.defaults)

    def _redefined(self) -> list[TablePath]:
        # dbt moves a table aside just before it moves the new one in, and it is never really gone.
        if self._defined and DBT_RELATION.fullmatch(self._defined[-1].table):
            return []
        return [path for path in self._defined if self._table(path) == path]

    def _definition(self) -> list[Record]:
        """Return what DDL changes in lineage. That of a view comes from its definition."""
        query = self._query
        if self._statement.verb == "DROP":
            return [self._emptied(path, Lifecycle.DROPPED) for path in self._redefined()]
        if renamed := self._renamed():
            return [renamed]
        is_model_view = query.target and DBT_RELATION.fullmatch(query.target.table)
        return self._model_edges() if is_model_view and self._named else []

    def _renamed(self) -> DatasetRecord | None:
        tables, at = list(map(self._name, self._redefined())), self._query.ended_at
        if len(tables) == 2:
            return DatasetRecord(tables[1], at, renamed_from=tables[0])
        column = renamed_column(self._statement.sql, DIALECT) if tables else None
        return DatasetRecord(tables[0], at, renamed_column=column) if column else None

    def _write(self) -> list[Record]:
        query, is_creation = self._query, self._statement.verb == "CREATE"
        if not query.target or query.update_type == "REFRESH MATERIALIZED VIEW":
            return []
        if is_creation and not query.sources:
            # CREATE TABLE IF NOT EXISTS found the table there.
            return []
        if any(DBT_RELATION.fullmatch(path.table) for path in self._named):
            # It only moves a model's rows into place.
            return []
        is_dbt = (query.client or "").startswith("dbt") or _DBT_COMMENT.search(self._statement.sql)
        if is_creation and (is_dbt or DBT_RELATION.fullmatch(query.target.table)):
            return self._model_edges()
        if not (target := self._table(query.target)):
            return []
        return [
            *([self._emptied(target, Lifecycle.RECREATED)] if is_creation else ()),
            *self._run(target),
        ]

    def _emptied(self, path: TablePath, how: Lifecycle) -> DatasetRecord:
        """Retire all that wrote a table before. It is dated so that this query's write survives."""
        at = self._query.started_at - timedelta.resolution
        return DatasetRecord(self._name(path), at, lifecycle=how, upstreams={})

    def _origins(self, target: TablePath) -> Mapping[TablePath, WriteLineage]:
        """Return the tables that feed the target. It feeds itself if one column feeds another."""
        unknown = WriteLineage(frozenset(), ColumnLineage(frozenset(), False, Confidence.PARSED))
        tables = {path: table for path in self._lineage if (table := self._table(path))}
        origins = dict.fromkeys(tables.values(), unknown)
        origins |= {path: self._lineage[path] for path, table in tables.items() if path == table}
        own = origins.get(target) if self._query.type in IN_PLACE else None
        if own and all(link.to in (None, link.column) for link in own.whole.links):
            del origins[target]
        return origins

    @cached_property
    def _built(self) -> TablePath | None:
        """The table that it writes, or that dbt builds by way of the one that it writes."""
        built = self._query.target
        if built and (temporary := DBT_RELATION.fullmatch(built.table)):
            built = built._replace(table=temporary[1])
        return self._table(built)

    def _model_edges(self) -> list[Record]:
        """Return a dbt model's edges, which are those that dbt's manifest has: with no job."""
        if not (model := self._built):
            return []
        upstreams = {
            self._name(path): lineage.whole._replace(confidence=Confidence.OBSERVED)
            for path, lineage in self._origins(model).items()
            if path != model
        }
        return [DatasetRecord(self._name(model), self._query.ended_at, upstreams=upstreams)]

    def _run(self, target: TablePath) -> list[Record]:
        """Return a run's start, with what Trino reported, and its end, with all the lineage."""
        query, (start, end) = self._query, self._run_events(target, RunState.COMPLETED)
        origins = {self._name(path): each for path, each in self._origins(target).items()}
        scans = grouped(query.scans, lambda scan: self._name(scan.path))
        inputs = [
            DatasetRecord(name, end.at, volume=_total([scan[2:] for scan in scans.get(name, ())]))
            for name in sorted(origins)
        ]
        # For the other statements, Trino's count is not that of the rows changed.
        written = Volume(query.written_rows) if query.type == "INSERT" else None
        output = DatasetRecord(self._name(target), end.at, volume=written)
        observed = {
            name: ColumnLineage(each.observed, False, Confidence.OBSERVED)
            for name, each in origins.items()
            if each.observed
        }
        whole = {name: each.whole for name, each in origins.items()}
        if self._target_columns:
            exact = write_lineage(query, self._named, self._target_columns, self._seconds)
            whole |= {n: it.whole for path, it in exact.items() if (n := self._name(path)) in whole}
        return [
            replace(start, inputs=inputs, outputs=[replace(output, fed_by=observed)]),
            replace(end, inputs=inputs, outputs=[replace(output, fed_by=whole)]),
        ]

    def _failed_run(self) -> Sequence[Record]:
        """Return a failed write as a run with no datasets, so that it makes no edge."""
        query = self._query
        if query.type not in _WRITES:
            return []
        target = self._table(query.target or self._statement.target(query.defaults))
        state = RunState.ABORTED if query.error == "USER_CANCELED" else RunState.FAILED
        return self._run_events(target, state) if target else []

    def _run_events(self, target: TablePath, state: RunState) -> tuple[JobRecord, JobRecord]:
        query, statement, table = self._query, self._statement, self._name(target)
        title = _TITLES.get(statement.verb, "INSERT INTO {}").format(table.name)
        name = table._replace(name=query_job_name(table.name, fingerprint(statement.sql, DIALECT)))
        end = JobRecord(
            name,
            query.ended_at,
            query.id,
            state,
            platform="trino",
            sql=statement.without_literals,
            title=title,
        )
        start = replace(end, at=query.started_at, state=RunState.RUNNING, is_start=True)
        return start, replace(end, error=query.error)


def _total(scans: Sequence[Sequence[int | None]]) -> Volume | None:
    totals = [None if None in it else sum(filter(None, it)) for it in zip(*scans, strict=True)]
    return Volume(*totals) if totals else None
