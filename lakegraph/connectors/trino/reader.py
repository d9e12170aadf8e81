"""Reads a table's rows, commits, partition columns, masks and row filters from Trino."""

import json
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from datetime import datetime
from functools import partial
from itertools import takewhile
from typing import Any

from lakegraph.connectors.engine import AppliedMask, Restrictions, RunAs, Service, depends_on_user
from lakegraph.connectors.reading import Query, RowHandler, StoredTable, TableGone, collect_into
from lakegraph.connectors.trino.client import Denied, Rows, TrinoClient
from lakegraph.connectors.trino.history import DeltaHistory, IcebergHistory
from lakegraph.connectors.trino.syntax import TrinoSyntax
from lakegraph.model.caller import Caller
from lakegraph.model.entities import TableFormat
from lakegraph.model.errors import (
    Cancelled,
    CredentialsRefused,
    LakegraphError,
    RateLimited,
    StatementFailed,
    Timeout,
)
from lakegraph.model.paths import TablePath, column_path
from lakegraph.model.table_data import Commit
from lakegraph.sql.lineage.lexer import Kind, code_of
from lakegraph.sql.syntax import identifier

_ERROR_CODES: dict[str, Callable[[], LakegraphError]] = {
    **dict.fromkeys(["TABLE_NOT_FOUND", "SCHEMA_NOT_FOUND", "CATALOG_NOT_FOUND"], TableGone),
    **dict.fromkeys(
        ["EXCEEDED_TIME_LIMIT", "EXCEEDED_CPU_LIMIT"],
        partial(Timeout, "No result came within the engine's own time limit."),
    ),
    **dict.fromkeys(
        ["USER_CANCELED", "ADMINISTRATIVELY_KILLED", "ADMINISTRATIVELY_PREEMPTED"],
        partial(Cancelled, "The query was cancelled on the engine."),
    ),
    "QUERY_QUEUE_FULL": partial(RateLimited, "The engine's queue is full."),
}
# Iceberg's `day(placed_at)` or `bucket(id, 16)`.
_TRANSFORM = re.compile(r"\w+\((.*?)(?:, ?\d+)?\)", re.DOTALL)
_CODE_POINT = re.compile(r"\\(?:\+(\w{6})|(\w{4})|\\)")


class TrinoReader:
    syntax = TrinoSyntax()

    def __init__(self, client: TrinoClient) -> None:
        self._client = client
        self._delta = DeltaHistory()

    async def query(self, who: Caller, query: Query, on_row: RowHandler) -> str | None:
        return await self._read(who, query.sql, lambda row: on_row(list(map(_text, row))))

    async def commits(
        self, who: Caller, table: StoredTable, after: Commit | None, count: int
    ) -> list[Commit]:
        history = self._history(table)
        if count:
            return await history.commits(partial(self._rows, who), table.path, after, count)
        # A grant can cover only some columns of the log.
        statement = f"SELECT {history.key_column} FROM {history.table(table.path)}"
        await self._rows(who, f"EXPLAIN (TYPE VALIDATE) {statement}")
        return []

    async def detailed_commits(self, who: RunAs, table: StoredTable, count: int) -> list[Commit]:
        return await self._history(table).detailed(partial(self._rows, who), table.path, count)

    async def created_at(self, who: Caller, table: StoredTable) -> datetime | None:
        return await self._history(table).created_at(partial(self._rows, who), table.path)

    async def partition_columns(self, table: StoredTable) -> Sequence[str] | None:
        sql = f"SHOW CREATE TABLE {identifier(*table.path)}"
        try:
            return _partition_paths((await self._rows(Service.IDENTITY, sql))[0][0])
        except (Denied, CredentialsRefused):
            return None

    async def restrictions(
        self, who: Caller, reads: Mapping[TablePath, Collection[str]]
    ) -> Restrictions:
        """Run a query that reads no rows, and take its masks and filters from its details.

        Trino's analyzer applies them, and its optimizer then drops the scans.
        """
        selects = (
            f"SELECT 1 FROM (SELECT {', '.join(map(identifier, sorted(columns))) or 1} "
            f"FROM {identifier(*table)}) WHERE false"
            for table, columns in reads.items()
        )
        referenced = await self._client.referenced_tables(who, " UNION ALL ".join(selects))
        named = [each for each in referenced if each["directlyReferenced"]]
        readers = {each["authorization"] for each in named}
        # Behind a view that runs as its owner, those of the owner apply, to everyone alike.
        behind_views = [each for each in referenced if not each["directlyReferenced"]]
        return Restrictions(
            any(each["filters"] for each in named)
            or any(_differs_by_reader(each, readers) for each in behind_views),
            frozenset(column for each in named for column in _masks(each)),
            frozenset(map(_path, referenced)),
            frozenset(
                AppliedMask(_path(each), column, each["directlyReferenced"], depends_on_user(mask))
                for each in referenced
                for column, mask in _masks(each).items()
            ),
        )

    def _history(self, table: StoredTable) -> DeltaHistory | IcebergHistory:
        return self._delta if table.table_format is TableFormat.DELTA else IcebergHistory()

    async def _rows(self, who: RunAs, sql: str) -> Rows:
        rows: Rows = []
        await self._read(who, sql, collect_into(rows))
        return rows

    async def _read(self, who: RunAs, sql: str, on_row: Callable[[list[Any]], bool]) -> str | None:
        try:
            return await self._client.read(who, sql, on_row)
        except StatementFailed as error:
            if error.error_name in _ERROR_CODES:
                raise _ERROR_CODES[error.error_name]() from None
            raise


def _text(value: object) -> str | None:
    """Format a value as text. Trino sends decimals, dates and times as text already."""
    return value if value is None or isinstance(value, str) else json.dumps(value)


def _path(table: Any) -> TablePath:
    return TablePath(table["catalog"], table["schema"], table["table"])


def _masks(table: Any) -> dict[str, str]:
    return {each["column"]: each["mask"] for each in table["columns"] if each.get("mask")}


def _differs_by_reader(table: Any, readers: Collection[str]) -> bool:
    expressions = [*table["filters"], *_masks(table).values()]
    if table["authorization"] in readers:
        return bool(expressions)
    return any(map(depends_on_user, expressions))


def _partition_paths(definition: str) -> list[str]:
    """Find the partition columns in what SHOW CREATE TABLE prints."""
    tokens = list(code_of(definition, "trino"))
    keywords = [token.keyword for token in tokens]
    for at, keyword in enumerate(keywords):
        if keyword in ("PARTITIONED_BY", "PARTITIONING") and keywords[at + 1] == "=":
            listed = takewhile(lambda token: token.keyword != "]", tokens[at:])
            texts = [
                _string_value(definition, each.start, each.text)
                for each in listed
                if each.kind is Kind.STRING
            ]
            if keyword == "PARTITIONED_BY":
                return [column_path([name]) for name in texts]
            # Iceberg's first format keeps a field that was dropped, as `void(day)`.
            in_use = (field for field in texts if not field.startswith("void("))
            return list(dict.fromkeys(map(_source_column, in_use)))
    return []


def _string_value(definition: str, start: int, literal: str) -> str:
    quote = literal.index("'")
    text = literal[quote + 1 : -1].replace("''", "'")
    if not definition.endswith("U&", 0, start + quote):
        return text
    return _CODE_POINT.sub(lambda found: chr(int(found[1] or found[2] or "5c", 16)), text)


def _source_column(field: str) -> str:
    transformed = _TRANSFORM.fullmatch(field)
    return transformed[1] if transformed else field
