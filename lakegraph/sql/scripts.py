"""The statements of a script."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from lakegraph.sql.lineage.lexer import T_SQL, Token, code_of

_LINE_END = re.compile(r"\r\n?")
_GO_LINE = re.compile(r"[ \t]*GO(?:[ \t]+\d+)?[ \t;]*(?:--.*)?$", re.IGNORECASE | re.MULTILINE)
_SLASH_LINE = re.compile(r"[ \t]*/[ \t]*$", re.MULTILINE)


class Located(NamedTuple):
    # Of the statement's first word, counted from 1.
    line: int
    sql: str


def split_script(text: str, dialect: str | None) -> Iterator[Located]:
    """Leaves out separators and the comments between statements. Line ends become `\\n`."""
    text = _LINE_END.sub("\n", text)
    line, counted_to = 1, 0
    for start, end in _statement_spans(text, dialect):
        line += text.count("\n", counted_to, start)
        counted_to = start
        yield Located(line, text[start:end])


def _statement_spans(text: str, dialect: str | None) -> Iterator[tuple[int, int]]:
    start: int | None = None
    end = 0
    for token in code_of(text, dialect):
        if token.start < end:
            continue
        separator_end = _end_of_separator(text, token, end, dialect)
        if separator_end is None:
            start, end = token.start if start is None else start, token.end
            continue
        if start is not None:
            yield start, end
        start, end = None, separator_end
    if start is not None:
        yield start, end


def _end_of_separator(text: str, token: Token, after: int, dialect: str | None) -> int | None:
    keyword = token.keyword
    if keyword == ";":
        return token.end
    # Elsewhere, such a line is a column named `go` or a division.
    if keyword == "GO" and (dialect is None or dialect in T_SQL):
        pattern = _GO_LINE
    elif keyword == "/" and dialect in (None, "oracle", "exasol"):
        pattern = _SLASH_LINE
    else:
        return None
    line_start = text.rfind("\n", after, token.start) + 1
    line = pattern.match(text, line_start) if line_start or not after else None
    return line.end() if line else None
