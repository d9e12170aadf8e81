"""Splits a SQL script into statements."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from lakegraph.sql.lineage.lexer import T_SQL, Token, code_of

_LINE_END = re.compile(r"\r\n?")
_GO_LINE = re.compile(r"[ \t]*GO(?:[ \t]+\d+)?[ \t;]*(?:--.*)?$", re.IGNORECASE | re.MULTILINE)
_SLASH_LINE = re.compile(r"[ \t]*/[ \t]*$", re.MULTILINE)
_VERBS = frozenset({"SELECT", "INSERT", "UPDATE", "DELETE", "MERGE", "CREATE", "DROP", "TRUNCATE"})
# A verb that follows one of these continues the current statement.
_CONTINUING_KEYWORDS = frozenset(
    {"UNION", "ALL", "EXCEPT", "INTERSECT", "AS", "FOR", "ON", "OF", "AFTER", "GRANT", "DENY", ","}
)


class ScriptStatement(NamedTuple):
    # The line of the statement's first word, counted from 1.
    line: int
    sql: str


def split_script(text: str, dialect: str | None) -> Iterator[ScriptStatement]:
    """Yield a script's statements, without separators or the comments between statements.

    Every line ending becomes a line feed.
    """
    text = _LINE_END.sub("\n", text)
    line, counted_to = 1, 0
    for start, end in _statement_spans(text, dialect):
        line += text.count("\n", counted_to, start)
        counted_to = start
        yield ScriptStatement(line, text[start:end])


def _statement_spans(text: str, dialect: str | None) -> Iterator[tuple[int, int]]:
    start: int | None = None
    end = 0
    unended = _TsqlBoundaries()
    for token in code_of(text, dialect):
        if token.start < end:
            continue
        separator_end = _end_of_separator(text, token, end, dialect)
        if separator_end is None:
            if dialect in T_SQL and unended.ends_before(token) and start is not None:
                yield start, end
                start = None
            start, end = token.start if start is None else start, token.end
            continue
        if start is not None:
            yield start, end
        start, end, unended = None, separator_end, _TsqlBoundaries()
    if start is not None:
        yield start, end


class _TsqlBoundaries:
    """Finds where a T-SQL statement starts, since the one before it needs no semicolon."""

    def __init__(self) -> None:
        self._depth = 0
        self._before = ""
        # The verbs of the statement so far, outside parentheses.
        self._verbs: list[str] = []

    def ends_before(self, token: Token) -> bool:
        keyword, before, self._before = token.keyword, self._before, token.keyword
        self._depth += (keyword == "(") - (keyword == ")")
        if keyword == "VALUES" and not self._depth:
            self._verbs.append(keyword)
        if self._depth or keyword not in _VERBS or before in _CONTINUING_KEYWORDS:
            return False
        # A MERGE always ends in a semicolon.
        is_new = bool(self._verbs) and "MERGE" not in self._verbs
        if keyword == "SELECT" and self._verbs == ["INSERT"]:
            is_new = False
        self._verbs = [keyword] if is_new else [*self._verbs, keyword]
        return is_new


def _end_of_separator(text: str, token: Token, after: int, dialect: str | None) -> int | None:
    keyword = token.keyword
    if keyword == ";":
        return token.end
    # In other dialects, such a line is a column named `go` or a division.
    if keyword == "GO" and (dialect is None or dialect in T_SQL):
        pattern = _GO_LINE
    elif keyword == "/" and dialect in (None, "oracle", "exasol"):
        pattern = _SLASH_LINE
    else:
        return None
    line_start = text.rfind("\n", after, token.start) + 1
    line = pattern.match(text, line_start) if line_start or not after else None
    return line.end() if line else None
