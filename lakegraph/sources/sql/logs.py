"""Query logs, as reads of tables and runs of jobs."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from lakegraph.model.errors import LakegraphError, unwrap
from lakegraph.model.lineage import RunState
from lakegraph.sources.contract import Problem, ReadContext
from lakegraph.sources.json_stream import Located
from lakegraph.sources.parsed import query_job_name
from lakegraph.sources.records import DatasetRecord, JobRecord, ReadRecord, Record
from lakegraph.sources.sql.log_fields import LoggedQuery, logged_query
from lakegraph.sources.sql.problems import file_problem, line_problem
from lakegraph.sources.sql.query_shapes import QueryShape, QueryShapes
from lakegraph.sources.sql.settings import SqlSettings
from lakegraph.sources.table_names import MAX_NAME_CHARACTERS


class Logs:
    def __init__(self, settings: SqlSettings, context: ReadContext) -> None:
        self._settings = settings
        self._naming = settings.naming
        self._shapes = QueryShapes(self._naming, context)

    def records(self, file: Path, rows: Iterable[Located]) -> Iterator[Record | Problem]:
        has_rows = has_queries = is_any_understood = False
        for line, row in rows:
            has_rows = True
            try:
                query = logged_query(unwrap(row))
            except LakegraphError as error:
                yield line_problem(file, line, error.message)
                continue
            if query is None:
                continue
            shape = self._shape_of(query)
            has_queries = True
            is_any_understood |= not shape.problem or bool(shape.reads)
            if shape.problem:
                yield line_problem(file, line, shape.problem, is_minor=True)
            for name in shape.reads:
                yield ReadRecord(name, query.at, query.query_id, query.user)
            if shape.outputs:
                yield self._job(query, shape)
        if not has_rows:
            yield file_problem(file, "The file holds no queries.")
        if has_queries and not is_any_understood:
            yield file_problem(file, f"No query can be read as {self._naming.platform} SQL.")

    def _shape_of(self, query: LoggedQuery) -> QueryShape:
        database = query.database or self._settings.database
        schema = query.schema or self._settings.schema_name
        return self._shapes.of(query.text, self._naming.defaults(database, schema))

    def _job(self, query: LoggedQuery, shape: QueryShape) -> JobRecord:
        target = min(shape.outputs)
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
