"""Reads one JSON value, an array, JSON Lines or concatenated values, and skips invalid text."""

import json
import re
from collections.abc import Iterator
from typing import NamedTuple

from lakegraph.model.errors import BadInput, Outcome

LONGEST_SHORT_LINE = 64 * 1024
# A byte-order mark can stand mid-file where files were joined, and Ctrl-Z at the end of one.
_BETWEEN_VALUES = re.compile(r"[\s,\ufeff\x1a]*")
_INDENT = re.compile(r"[ \t]*")
_DECODER = json.JSONDecoder()


class JsonItem(NamedTuple):
    """A value, or the error that replaces it, with the line that it starts on."""

    line: int
    value: Outcome[object]


class _InvalidJson(Exception):
    def __init__(self, cause: str, position: int) -> None:
        self.cause = cause
        self.position = position


def json_values(text: str) -> Iterator[JsonItem]:
    """Yield each value with the line that it starts on. An array yields its elements."""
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
            value, position = _decode(text, position)
        except _InvalidJson as damage:
            resumption = _resume_position(text, position)
            yield JsonItem(line, BadInput(_explain(text, position, line, damage, resumption)))
            if resumption is None:
                return
            position = resumption
        else:
            yield JsonItem(line, value)
    if is_in_array:
        cause = "The array is never closed: the file may have been cut short."
        yield JsonItem(line, BadInput(cause))


def _decode(text: str, start: int) -> tuple[object, int]:
    # The line is tried alone first, since each error counts the lines of all the text before it.
    line = text[start : max(start, text.find("\n", start, start + LONGEST_SHORT_LINE))].rstrip()
    try:
        return _decode_from(line, 0, start)
    except _InvalidJson as damage:
        if damage.position < start + len(line):
            raise
    return _decode_from(text, start, 0)


def _decode_from(text: str, start: int, offset: int) -> tuple[object, int]:
    try:
        value, end = _DECODER.raw_decode(text, start)
    except json.JSONDecodeError as error:
        raise _InvalidJson(error.msg.removesuffix(" at"), offset + error.pos) from None
    except (ValueError, RecursionError):
        raise _InvalidJson("Nested too deeply, or a number too long,", offset + start) from None
    return value, offset + end


def _resume_position(text: str, damaged: int) -> int | None:
    """Find the next line that opens a value at no deeper an indent, or is a whole object."""
    line_start = text.rfind("\n", 0, damaged) + 1
    indent = _end_of(_INDENT, text, line_start) - line_start
    # After a stray line, such as a comment, the array itself may be still to come.
    opening = "{" if text[damaged] == "{" else "[{[]"
    pattern = rf"\n(?:[ \t]{{0,{indent}}}(?={opening})|[ \t]*(?=\{{.*\}}\s*$))"
    found = re.compile(pattern, re.MULTILINE).search(text, damaged)
    return found.end() if found else None


def _explain(text: str, start: int, line: int, damage: _InvalidJson, resumption: int | None) -> str:
    at = damage.position
    bad_line, column = line + text.count("\n", start, at), at - text.rfind("\n", 0, at)
    message = f"This is not JSON: {damage.cause} at line {bad_line}, column {column}."
    if more := text[start:resumption].strip().count("\n"):
        message += f" Lines {line} to {line + more} are skipped."
    return message


def _end_of(pattern: re.Pattern[str], text: str, position: int) -> int:
    match = pattern.match(text, position)
    return match.end() if match else position
