"""Reads one JSON value, an array, JSON Lines or concatenated values, and skips invalid text."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from lakegraph.model.errors import BadInput, Outcome

LONGEST_SHORT_LINE = 64 * 1024
# Of the tokens that are no string or number: an escaped surrogate pair.
_LONGEST_TOKEN = 12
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
        self.is_open_string = cause.startswith("Unterminated string")


def json_values(text: str | Iterable[str]) -> Iterator[JsonItem]:
    """Yield each value with the line that it starts on. An array yields its elements.

    Given in pieces, the text is held only a piece or a value at a time.
    """
    window, is_in_array = _Window([text] if isinstance(text, str) else text), False
    while window.move_to_value():
        if window.text[window.position] == ("]" if is_in_array else "["):
            is_in_array = not is_in_array
            window.position += 1
            continue
        value, end = window.read_value()
        yield JsonItem(window.line, value)
        if end is None:
            return
        window.position = end
    if is_in_array:
        cause = "The array is never closed: the file may have been cut short."
        yield JsonItem(window.line, BadInput(cause))


class _Window:
    """The part of the text that is being read."""

    def __init__(self, pieces: Iterable[str]) -> None:
        self._pieces = iter(pieces)
        self.text = next(self._pieces, "")
        self.position = 0
        # The line of the last value that was found, and that value's position.
        self.line, self._counted = 1, 0
        # The characters that were dropped from the first line.
        self._dropped_columns = 0
        if "\n" not in self.text and "\r" in self.text[:-1]:
            self.text = self.text.replace("\r", "\n")
            self._pieces = (piece.replace("\r", "\n") for piece in self._pieces)

    def move_to_value(self) -> bool:
        """Move to where the next value starts. Returns whether there is one."""
        while (start := _end_of(_BETWEEN_VALUES, self.text, self.position)) == len(self.text):
            self.position = start
            if not self._extend():
                return False
        self.position = start
        self._count_lines()
        return True

    def read_value(self) -> tuple[Outcome[object], int | None]:
        """Return the value or its error, and where to go on, if anywhere."""
        while True:
            text, start = self.text, self.position
            try:
                value, end = _decode(text, start)
            except _InvalidJson as damage:
                resumption = _resume_position(text, start)
                # What ends near the end of the window may only have been cut there.
                is_sure = damage.position + _LONGEST_TOKEN < len(text) and not damage.is_open_string
                is_sure = is_sure and resumption is not None and text.find("\n", resumption) >= 0
                if is_sure or not self._extend():
                    return BadInput(self._explain(damage, resumption)), resumption
            else:
                if end + _LONGEST_TOKEN < len(text) or not self._extend():
                    return value, end

    def _extend(self) -> bool:
        """Drop what has been read, and at least double the rest. Returns False at the end."""
        text, more, size = self.text, [], 0
        while size <= len(text) - self.position and (piece := next(self._pieces, None)) is not None:
            more.append(piece)
            size += len(piece)
        if not size:
            return False
        self._count_lines()
        line_start = text.rfind("\n", 0, self.position) + 1
        # The line's indent is kept, since it says where to go on after an error.
        kept = text[line_start : min(_end_of(_INDENT, text, line_start) + 1, self.position)]
        dropped = self.position - line_start - len(kept)
        self._dropped_columns = dropped + (0 if line_start else self._dropped_columns)
        self.text = "".join([kept, text[self.position :], *more])
        self.position = self._counted = len(kept)
        return True

    def _count_lines(self) -> None:
        self.line += self.text.count("\n", self._counted, self.position)
        self._counted = self.position

    def _explain(self, damage: _InvalidJson, resumption: int | None) -> str:
        text, start, at = self.text, self.position, damage.position
        line, newline = self.line + text.count("\n", start, at), text.rfind("\n", 0, at)
        column = at - newline + (self._dropped_columns if newline < 0 else 0)
        message = f"This is not JSON: {damage.cause} at line {line}, column {column}."
        if more := text[start:resumption].strip().count("\n"):
            message += f" Lines {self.line} to {self.line + more} are skipped."
        return message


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


def _end_of(pattern: re.Pattern[str], text: str, position: int) -> int:
    match = pattern.match(text, position)
    return match.end() if match else position
