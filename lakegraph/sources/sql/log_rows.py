"""Reads a query log, as JSON or a delimited table, under any warehouse's names for its fields."""

import csv
import hashlib
import io
import re
from collections.abc import Iterable, Iterator
from datetime import datetime
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

from lakegraph.model.errors import BadInput
from lakegraph.model.text import made_storable
from lakegraph.sources.delimited import DELIMITERS, LINES_BEFORE_HEADER, delimited_rows, field_key
from lakegraph.sources.json_stream import JsonItem, json_values
from lakegraph.sources.times import DateOrder, iso_spellings, read_time
from lakegraph.sql.syntax import is_own_statement

LONGEST_HEADER = 64 * 1024
_JSON_OPENING = re.compile(r'\s*(?:\[\s*)?\{\s*["}]|\s*\[\s*\]')
_ESCAPE = re.compile(r"\\([nrt\\])")
_ESCAPED = {"n": "\n", "r": "\r", "t": "\t", "\\": "\\"}

MAX_ID_CHARACTERS = 250
# The names of each field, normalised by `field_key`. The first that a row fills is used.
TEXT = ("querytext", "statementtext", "sqltext", "querytxt", "query", "sql", "statement")
TIME = (
    *("timestamp", "starttime", "querystarttime", "startedat", "started", "created", "createdat"),
    *("createtime", "creationtime", "eventtime", "executedat", "time", "endtime", "end"),
)
USER = ("user", "username", "useremail", "usename", "executedby")
QUERY_ID = ("queryid", "jobid", "statementid", "id")
DATABASE = ("catalog", "catalogname", "database", "databasename", "db", "dbname", "projectid")
SCHEMA = ("schema", "schemaname")
STATE = ("state", "querystate", "executionstatus", "status")
CLIENT = ("source", "applicationname", "programname", "clientapplication")
ERROR = ("errorcode", "errorresult", "errorresultreason", "failureinfo")

# Trino's event listener nests the fields under these keys.
_NESTED_IN = ("metadata", "context")
_NOT_FINISHED = re.compile(
    "fail|error|incident|cancel|abort|exception|timed?.?out"
    "|queue|wait|pending|dispatching|planning|starting|running|blocked|resuming",
    re.IGNORECASE,
)
_NULLS = ("", "NULL", "null", "\\N")


class _Header(NamedTuple):
    line: int
    delimiter: str
    keys: list[str]


def is_log(text: str) -> bool:
    return bool(_JSON_OPENING.match(text) or _find_header(text[:LONGEST_HEADER]))


def log_rows(text: str, *, is_json: bool) -> Iterator[JsonItem]:
    """Yield each row as a JSON value. `is_json` decides only if the content does not."""
    if _JSON_OPENING.match(text):
        return _json_rows(text)
    if header := _find_header(text[:LONGEST_HEADER]):
        return _table_rows(text, header)
    if is_json:
        return _json_rows(text)
    raise BadInput(
        "This is not a query log: no header names a column for the query, such as `query` or "
        "`query_text`, and one for its time, such as `timestamp` or `start_time`."
    )


def _json_rows(text: str) -> Iterator[JsonItem]:
    for line, value in json_values(text):
        yield from (JsonItem(line, row) for row in _unwrapped(value))


def _unwrapped(value: object) -> list[object]:
    """Return the rows in a JSON value. APIs often wrap the array of rows in an object."""
    if isinstance(value, dict) and set(TEXT).isdisjoint(map(field_key, value)):
        for rows in value.values():
            first = rows[0] if isinstance(rows, list) and rows else None
            if isinstance(first, dict) and not set(TEXT).isdisjoint(map(field_key, first)):
                return list(rows)
    return [value]


def _find_header(opening: str) -> _Header | None:
    lines = islice(io.StringIO(opening, newline=""), LINES_BEFORE_HEADER)
    for number, line in enumerate(lines, 1):
        for delimiter in DELIMITERS:
            keys = [field_key(cell) for cell in line.split(delimiter)]
            if not set(TEXT).isdisjoint(keys) and not set(TIME).isdisjoint(keys):
                cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
                return _Header(number, delimiter, [field_key(cell) for cell in cells])
    return None


def _table_rows(text: str, header: _Header) -> Iterator[JsonItem]:
    for line, cells in delimited_rows(text, header.delimiter, header.line):
        if isinstance(cells, BadInput):
            yield JsonItem(line, cells)
        elif any(cell.strip() for cell in cells[len(header.keys) :]):
            cause = "The row has more cells than the header: a query may need quotes around it."
            yield JsonItem(line, BadInput(cause))
        elif not _is_filler(cells, header):
            if header.delimiter == "\t":
                cells = [_unescaped(cell) for cell in cells]
            yield JsonItem(line, dict(zip(header.keys, cells, strict=False)))


def _is_filler(cells: list[str], header: _Header) -> bool:
    """Check for an empty row, or for a repeat of the header where files were joined."""
    return not "".join(cells).strip().strip("\x1a") or all(
        len(cell) < LONGEST_HEADER and field_key(cell) == key
        for cell, key in zip(cells, header.keys, strict=False)
    )


def _unescaped(cell: str) -> str:
    """Undo the escapes with which command-line clients keep a tab-separated row on one line."""
    return cell if "\n" in cell else _ESCAPE.sub(lambda found: _ESCAPED[found[1]], cell)


class LoggedQuery(NamedTuple):
    """One successful query from a log."""

    text: str
    at: datetime
    query_id: str
    user: str | None
    database: str | None
    schema: str | None


# Every row has the same few names.
_cached_key = lru_cache(maxsize=1024)(field_key)


def with_dates_settled(rows: Iterable[JsonItem], preferred: DateOrder | None) -> Iterator[JsonItem]:
    """Rewrite each ambiguous date in the day and month order that the file's other rows show.

    `preferred` decides if those rows leave a choice or contradict each other. Rows with ambiguous
    dates are yielded last.
    """
    orders, ambiguous = set(DateOrder), []
    for line, row in rows:
        fields = _fields(row) if isinstance(row, dict) else {}
        spellings = iso_spellings(_first(fields, TIME) or "")
        orders.intersection_update(spellings or DateOrder)
        if len(set(spellings.values())) > 1:
            ambiguous.append((line, fields, spellings))
        else:
            yield JsonItem(line, row)
    if preferred and (preferred in orders or not orders):
        orders = {preferred}
    for line, fields, spellings in ambiguous:
        times = {time for order, time in spellings.items() if order in orders}
        yield JsonItem(line, fields | {TIME[0]: times.pop()} if len(times) == 1 else fields)


def logged_query(row: object) -> LoggedQuery | None:
    """Read a row. Returns None if it failed, has not ended, is the gateway's, or is no query."""
    if not isinstance(row, dict):
        raise BadInput("A row must be a JSON object.")
    fields = _fields(row)
    if _is_skipped(fields):
        return None
    text, time = _first(fields, TEXT), _first(fields, TIME)
    if text is None:
        raise BadInput("The row has no query, in a field such as `query` or `query_text`.")
    if is_own_statement(text, _first(fields, CLIENT)):
        return None
    if time is None:
        raise BadInput("The row has no time, in a field such as `timestamp` or `start_time`.")
    at, user, query_id = read_time(time), _first(fields, USER), _first(fields, QUERY_ID)
    if user and len(user) > MAX_ID_CHARACTERS:
        raise BadInput(f"The user's name is longer than {MAX_ID_CHARACTERS} characters.")
    if query_id is None or len(query_id) > MAX_ID_CHARACTERS:
        identity = "\0".join([at.isoformat(), user or "", query_id or text.replace("\r\n", "\n")])
        query_id = hashlib.sha256(identity.encode()).hexdigest()[:32]
    return LoggedQuery(text, at, query_id, user, _first(fields, DATABASE), _first(fields, SCHEMA))


def _fields(row: dict[str, object]) -> dict[str, object]:
    fields = {_cached_key(name): value for name, value in row.items()}
    for holder in _NESTED_IN:
        if isinstance(nested := fields.get(holder), dict):
            fields = {_cached_key(name): value for name, value in nested.items()} | fields
    return fields


def _is_skipped(fields: dict[str, object]) -> bool:
    return bool(
        _NOT_FINISHED.search(_first(fields, STATE) or "")
        or _first(fields, ERROR) not in (None, "0", "{}")
        or any(isinstance(fields.get(key), dict) and fields[key] for key in ERROR)
        or _first(fields, ["jobtype"]) in ("LOAD", "EXTRACT", "COPY")
    )


def _first(fields: dict[str, object], keys: Iterable[str]) -> str | None:
    for key in keys:
        value = fields.get(key)
        is_scalar = isinstance(value, str | int | float) and not isinstance(value, bool)
        if is_scalar and (text := str(value).rstrip("\0").strip()) not in _NULLS:
            return made_storable(text)
    return None
