"""Splits a query log into rows, whether it was saved as JSON or as a delimited table."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from lakegraph.model.errors import BadInput
from lakegraph.sources.json_stream import Located, json_values
from lakegraph.sources.sql.log_fields import TEXT, TIME, field_key

DELIMITERS = ",;\t|"
LINES_BEFORE_HEADER = 20
LONGEST_HEADER = 64 * 1024
LONGEST_CELL = 2**31 - 1
_JSON_OPENING = re.compile(r'\s*(?:\[\s*)?\{\s*["}]|\s*\[\s*\]')
_ESCAPE = re.compile(r"\\([nrt\\])")
_ESCAPED = {"n": "\n", "r": "\r", "t": "\t", "\\": "\\"}


class _Header(NamedTuple):
    line: int
    delimiter: str
    keys: list[str]


def is_log(text: str) -> bool:
    return bool(_JSON_OPENING.match(text) or _find_header(text[:LONGEST_HEADER]))


def log_rows(text: str, *, is_json: bool) -> Iterator[Located]:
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


def _json_rows(text: str) -> Iterator[Located]:
    for line, value in json_values(text):
        yield from (Located(line, row) for row in _unwrapped(value))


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


def _table_rows(text: str, header: _Header) -> Iterator[Located]:
    csv.field_size_limit(LONGEST_CELL)
    lines = islice(io.StringIO(text, newline=""), header.line, None)
    reader = csv.reader(lines, delimiter=header.delimiter, skipinitialspace=True, strict=True)
    while True:
        line = header.line + reader.line_num + 1
        try:
            cells = next(reader)
        except StopIteration:
            return
        except csv.Error:
            last = header.line + reader.line_num
            cause = f"A quote is misplaced or never closed. The row is skipped up to line {last}."
            yield Located(line, BadInput(cause))
            continue
        if any(cell.strip() for cell in cells[len(header.keys) :]):
            cause = "The row has more cells than the header: a query may need quotes around it."
            yield Located(line, BadInput(cause))
        elif not _is_filler(cells, header):
            if header.delimiter == "\t":
                cells = [_unescaped(cell) for cell in cells]
            yield Located(line, dict(zip(header.keys, cells, strict=False)))


def _is_filler(cells: list[str], header: _Header) -> bool:
    """Check for an empty row, or for a repeat of the header where files were joined."""
    return not "".join(cells).strip().strip("\x1a") or all(
        len(cell) < LONGEST_HEADER and field_key(cell) == key
        for cell, key in zip(cells, header.keys, strict=False)
    )


def _unescaped(cell: str) -> str:
    """Undo the escapes with which command-line clients keep a tab-separated row on one line."""
    return cell if "\n" in cell else _ESCAPE.sub(lambda found: _ESCAPED[found[1]], cell)
