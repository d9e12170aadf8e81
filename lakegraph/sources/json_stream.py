"""Reads one JSON value, an array, JSON Lines or values joined end to end, past any damage."""

import json
import re
from collections.abc import Iterator
from typing import NamedTuple

from lakegraph.model.errors import BadInput, Outcome

# A byte-order mark can stand mid-file where files were joined, and Ctrl-Z at the end of one.
_BETWEEN_VALUES = re.compile(r"[\s,\ufeff\x1a]*")
_INDENT = re.compile(r"[ \t]*")
_DECODER = json.JSONDecoder()


class Located(NamedTuple):
    line: int
    value: Outcome[object]


def json_values(text: str) -> Iterator[Located]:
    """Each value with the line that it starts on. An array gives its elements."""
    if "\n" not in text:
        text = text.replace("\r", "\n")
    position, line, counted = 0, 1, 0
    is_in_array = False
    while (position := _end_of(_BETWEEN_VALUES, text, position)) < len(text):
        line += text.count("\n", counted, position)
        counted = position
        if text[position] == ("]" if is_in_array else "["):
            is_in_array = not is_in_array
            position += 1
            continue
        try:
            value, position = _DECODER.raw_decode(text, position)
        except (ValueError, RecursionError) as error:
            resumption = _resumption(text, position)
            rest = " Reading stops there." if resumption is None else ""
            yield Located(line, BadInput(f"This is not JSON: {_cause(error)}.{rest}"))
            if resumption is None:
                return
            position = resumption
        else:
            yield Located(line, value)
    if is_in_array:
        yield Located(
            line, BadInput("The array is never closed: the file may have been cut short.")
        )


def _resumption(text: str, damaged: int) -> int | None:
    """The next line that opens a value at no deeper an indent than the damaged one."""
    line_start = text.rfind("\n", 0, damaged) + 1
    indent = _end_of(_INDENT, text, line_start) - line_start
    # After a stray line, such as a comment, the array itself may be still to come.
    opening = "{" if text[damaged] == "{" else "[{[]"
    found = re.compile(rf"\n[ \t]{{0,{indent}}}(?={opening})").search(text, damaged)
    return found.end() if found else None


def _end_of(pattern: re.Pattern[str], text: str, position: int) -> int:
    match = pattern.match(text, position)
    return match.end() if match else position


def _cause(error: Exception) -> str:
    if isinstance(error, json.JSONDecodeError):
        return f"{error.msg.removesuffix(' at')} at line {error.lineno}, column {error.colno}"
    return "it is nested too deeply" if isinstance(error, RecursionError) else str(error)
