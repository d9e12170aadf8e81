"""Turns query logs into table reads and job runs."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import timedelta
from pathlib import Path

from lakegraph.model.errors import LakegraphError, unwrap
from lakegraph.model.lineage import RunState
from lakegraph.sources.contract import Problem, ReadContext
from lakegraph.sources.json_stream import Located
from lakegraph.sources.problems import file_problem, line_problem, part_of, place_in
from lakegraph.sources.query_jobs import query_job_name
from lakegraph.sources.records import (
    NOT_FOLLOWED,
    DatasetRecord,
    JobRecord,
    Mentions,
    ReadRecord,
    Record,
    UntracedStatement,
)
from lakegraph.sources.sql.log_fields import LoggedQuery, logged_query
from lakegraph.sources.sql.query_shapes import QueryShape, QueryShapes
from lakegraph.sources.sql.sessions import Shaped, joined
from lakegraph.sources.sql.settings import SqlSettings
from lakegraph.sources.table_names import MAX_NAME_CHARACTERS
from lakegraph.sql.lineage.results import TableName


class Logs:
    def __init__(self, settings: SqlSettings, context: ReadContext) -> None:
        self._settings = settings
        self._naming = settings.naming
        self._shapes = QueryShapes(self._naming, context)

    def records(self, file: Path, rows: Iterable[Located]) -> Iterator[Record | Problem]:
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
            if query is not None:
                shape = self._shape_of(query)
                shaped.append((query, shape))
                if shape.problem:
                    yield line_problem(file, line, shape.problem, is_minor=True)
                if shape.mentions:
                    latest = untraced.get(shape.mentions)
                    if not (latest and latest.ran_at and latest.ran_at > query.at):
                        untraced[shape.mentions] = self._untraced(file, line, query, shape)
        yield from untraced.values()
        if not has_rows:
            yield file_problem(file, "The file holds no queries.")
        if shaped and all(shape.problem and not shape.reads for _, shape in shaped):
            yield file_problem(file, f"No query can be read as {self._naming.platform} SQL.")
        yield from self._replayed(sorted(shaped, key=lambda each: each[0].at))

    def _untraced(
        self, file: Path, line: int, query: LoggedQuery, shape: QueryShape
    ) -> UntracedStatement:
        return UntracedStatement(
            Mentions(self._naming.reported_namespace, shape.mentions),
            place_in(self._settings.path, file, line),
            shape.problem or NOT_FOLLOWED,
            part_of(file),
            ran_at=query.at,
        )

    def _replayed(self, shaped: Sequence[Shaped]) -> Iterator[Record]:
        writers: dict[str, set[str]] = {}
        for (_, own), (query, shape, passing) in zip(
            shaped, joined(shaped, self._shape_of), strict=True
        ):
            unnamed = {self._naming.name_of(table) for table in passing}
            for name in own.reads:
                if name._replace(name=name.name.lower()) not in unnamed:
                    yield ReadRecord(name, query.at, query.query_id, query.user)
            for name in shape.emptied:
                if writers.pop(name.name.lower(), set()) - {shape.fingerprint}:
                    # The drop is dated just before the query, so that the query's own write
                    # survives it.
                    yield DatasetRecord(name, query.at - timedelta.resolution, is_dropped=True)
            for name in shape.outputs:
                writers.setdefault(name.name.lower(), set()).add(shape.fingerprint)
            if shape.outputs:
                yield self._job(query, shape)

    def _shape_of(self, query: LoggedQuery) -> QueryShape:
        database = query.database or self._settings.database
        schema = query.schema or self._settings.schema_name
        return self._shapes.of(query.text, self._naming.defaults(database, schema))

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
                DatasetRecord(
                    name,
                    query.at,
                    fed_by={origin: columns for origin, columns in origins.items() if columns},
                )
                for name, origins in shape.outputs.items()
            ],
            platform=self._naming.platform,
            sql=shape.sql,
            is_parsed=True,
        )
