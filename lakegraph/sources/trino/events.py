"""Reads the JSON of Trino's HTTP event listener, in the shapes of release 434 and later ones.

Most of an event is plans, which hold literals. Nothing of those is read.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from lakegraph.model.errors import BadInput
from lakegraph.model.paths import TablePath
from lakegraph.sources import coerce
from lakegraph.sources.coerce import Json
from lakegraph.sources.required import required_object, required_text, required_time
from lakegraph.sources.trino.statements import Statement
from lakegraph.sql.lineage.results import TableName

MAX_ID_CHARACTERS = 250
# This is Trino's own limit for a query.
MAX_QUERY_CHARACTERS = 1_000_000
# Three parts of this length, each with its quotes doubled, fit in a stored name.
MAX_PART_CHARACTERS = 300
ENDED = ("FINISHED", "FAILED")
_SCANNED = ("physicalInputRows", "physicalInputBytes")


class ReferencedTable(NamedTuple):
    """A table or view that Trino checked a query's access to."""

    path: TablePath
    columns: frozenset[str]
    # False for one that is behind a view, a row filter or a mask.
    is_direct: bool


class Scan(NamedTuple):
    """What a query's plan read of one table."""

    path: TablePath
    columns: frozenset[str]
    row_count: int | None
    byte_count: int | None


@dataclass(frozen=True)
class EndedQuery:
    """The parts of a `QueryCompletedEvent` that are used. All names are in lower case."""

    id: str
    statement: Statement
    has_finished: bool
    # Such as SELECT, INSERT or DATA_DEFINITION. A CREATE TABLE AS is an INSERT.
    type: str
    # Such as CREATE TABLE or RENAME TABLE.
    update_type: str
    user: str | None
    client: str | None
    # The session's catalog and schema.
    defaults: TableName
    started_at: datetime
    ended_at: datetime
    tables: list[ReferencedTable]
    scans: list[Scan]
    target: TablePath | None
    # The source columns of each column that it writes.
    sources: Mapping[str, set[tuple[TablePath, str]]]
    written_rows: int | None
    # The name of its error code. The message is left out, since it can quote literals and values.
    error: str | None


def read_query(value: object) -> EndedQuery | None:
    """Read an event. Returns None for one that tells of a query which has not ended."""
    event = required_object(value, "An event")
    if not isinstance(metadata := event.get("metadata"), dict):
        raise BadInput("This is not one of Trino's query events: it has no `metadata`.")
    query_id = required_text(metadata.get("queryId"), "metadata.queryId", MAX_ID_CHARACTERS)
    state = required_text(metadata.get("queryState"), "metadata.queryState")
    if state not in ENDED:
        return None
    ended_at = required_time(event.get("endTime"), "endTime")
    started_at = required_time(event.get("createTime") or event["endTime"], "createTime")
    context, io = coerce.mapping(event.get("context")), coerce.mapping(event.get("ioMetadata"))
    output, failure = coerce.mapping(io.get("output")), coerce.mapping(event.get("failureInfo"))
    sql = coerce.text(metadata.get("preparedQuery")) or coerce.text(metadata.get("query")) or ""
    catalog, schema = (_name(context.get(key)) or "" for key in ("catalog", "schema"))
    return EndedQuery(
        query_id,
        Statement(sql if len(sql) <= MAX_QUERY_CHARACTERS else ""),
        has_finished=state == "FINISHED" and not failure,
        type=coerce.text(context.get("queryType")) or "",
        update_type=coerce.text(metadata.get("updateType")) or "",
        user=coerce.title(context.get("user")),
        client=coerce.text(context.get("source")),
        defaults=(catalog, schema),
        started_at=min(started_at, ended_at),
        ended_at=ended_at,
        tables=[
            ReferencedTable(path, _columns(table), table.get("directlyReferenced") is not False)
            for table, path in _with_paths(metadata.get("tables"))
        ],
        scans=[
            Scan(path, _columns(scan), *map(coerce.count, map(scan.get, _SCANNED)))
            for scan, path in _with_paths(io.get("inputs"))
        ],
        target=_path(output),
        sources={
            name: {
                (path, source_name)
                for source, path in _with_paths(column.get("sourceColumns"))
                if (source_name := _column_name(source))
            }
            for column in coerce.mappings(output.get("columns"))
            if (name := _column_name(column))
        },
        written_rows=coerce.count(coerce.mapping(event.get("statistics")).get("writtenRows")),
        error=coerce.first_label(coerce.mapping(failure.get("errorCode")).get("name")),
    )


def _with_paths(listed: object) -> Iterable[tuple[Json, TablePath]]:
    return ((each, path) for each in coerce.mappings(listed) if (path := _path(each)))


def _path(named: Json) -> TablePath | None:
    catalog = _name(named.get("catalog") or named.get("catalogName"))
    schema, table = _name(named.get("schema")), _name(named.get("table"))
    return TablePath(catalog, schema, table) if catalog and schema and table else None


def _columns(holder: Json) -> frozenset[str]:
    return frozenset(filter(None, map(_column_name, coerce.flattened([holder.get("columns")]))))


def _column_name(column: object) -> str | None:
    """Read a column, which is its name or an object, depending on the place and the release."""
    if isinstance(column, dict):
        column = column.get("column") or column.get("columnName") or column.get("name")
    return _name(column)


def _name(value: object) -> str | None:
    text = coerce.text(value)
    return text.lower() if text and len(text) <= MAX_PART_CHARACTERS else None
