"""Finds the SQL in the strings of a routine that is written in JavaScript or Python."""

import re

from lakegraph.sql.blocks.nodes import Node, Statement, Unread
from lakegraph.sql.templates import placeholder

_STRING = r'''"""(?:[^"]|"(?!""))*+"""|`[^`]*+`|"(?:[^"\\\n]|\\.)*+"|'(?:[^'\\\n]|\\.)*+\''''
# A comment, or strings and names that are joined with plus signs.
_PIECE = re.compile(
    rf"//[^\n]*|#[^\n]*|(?P<joined>(?:{_STRING})(?:\s*\+\s*(?:{_STRING}|[\w.]++(?:\(\))?))*+)",
    re.DOTALL,
)
_OPERAND = re.compile(rf"(?P<string>{_STRING})|[\w.]+", re.DOTALL)
_WRITES = re.compile(
    r"\s*(?:INSERT\s+(?:INTO|OVERWRITE)|MERGE\s+INTO|COPY\s+INTO|UPDATE\s+\S+\s.*\bSET|CREATE\s)",
    re.IGNORECASE | re.DOTALL,
)
_ANY_SQL = re.compile(r"\b(?:select|insert|merge|update|delete|call|copy)\s", re.IGNORECASE)
_PROBLEM = "The routine is not written in SQL. Only the whole statements in its strings are read."


def embedded_statements(code: str, first_line: int) -> list[Node]:
    """Return each string that is a whole writing statement, and a warning about the rest."""
    nodes: list[Node] = [Unread(first_line, code, _PROBLEM)] if _ANY_SQL.search(code) else []
    line, counted_to = first_line, 0
    for piece in _PIECE.finditer(code):
        sql = "".join(map(_value, _OPERAND.finditer(piece["joined"] or "")))
        if _WRITES.match(sql):
            line, counted_to = line + code.count("\n", counted_to, piece.start()), piece.start()
            nodes.append(Statement(line, sql.strip().rstrip(";")))
    return nodes


def _value(operand: re.Match[str]) -> str:
    if not (text := operand["string"]):
        return placeholder()
    quote = 3 if text.startswith('"""') else 1
    return re.sub(
        r"\\(.)", lambda it: " " if it[1] in "nt\n" else it[1], text[quote:-quote], flags=re.S
    )
