"""The commands of database clients such as psql, sqlcmd, SQL*Plus and BTEQ, which are no SQL."""

import re

from lakegraph.sql.blocks.nodes import Node, Statement
from lakegraph.sql.blocks.stream import BATCH_END, TokenStream
from lakegraph.sql.lineage.lexer import MYSQL, T_SQL

_SQL_PLUS = (
    r"@|(?:PRO(?:MPT)?|REM(?:ARK)?|SPO(?:OL)?|WHENEVER|SHOW?|CONN(?:ECT)?|DISC(?:ONNECT)?|EXIT|QUIT"
    r"|COL(?:UMN)?|VAR(?:IABLE)?|(?:UN)?DEF(?:INE)?|ACCEPT|PAUSE|HOST|CLEAR|[BT]TITLE|BREAK|COMPUTE"
    r"|TIMING|PRINT|START|DESC(?:RIBE)?|SET(?![ \t]+(?:TRANSACTION|ROLE|CONSTRAINTS?)\b))\b"
)
# What such a command starts with. It ends with its line.
_COMMANDS = {
    dialect: re.compile(start, re.IGNORECASE)
    for dialects, start in {
        ("postgres", "redshift"): r"\\",
        tuple(T_SQL): r":[a-z]|!!",
        ("oracle",): _SQL_PLUS,
        ("teradata",): r"\.[a-z]",
        ("snowflake",): r"![a-z]|(?:PUT|GET)\b(?=[^\n]*file://)",
        ("hive", "spark", "databricks"): r"!|%[a-z]|(?:DFS|SOURCE|ADD[ \t]+(?:JAR|FILE)S?)\b",
        tuple(MYSQL): r"\\|SOURCE\b",
    }.items()
    for dialect in dialects
}
_DELIMITER = re.compile(r"^[ \t]*DELIMITER[ \t]+(\S{1,8})[^\n]*", re.IGNORECASE | re.MULTILINE)
# mysqldump writes views and triggers inside these, which the server runs.
_VERSIONED_COMMENT = re.compile(r"/\*!\d*+((?:[^*/]++|\*(?!/)|/(?!\*!))*+)\*/")
_NOTEBOOK_CELL = re.compile(r"^-- COMMAND -+[ \t]*$", re.MULTILINE)
_END_OF_ROWS = re.compile(r"^\\\.[ \t]*$|\Z", re.MULTILINE)


def with_batch_ends(text: str, dialect: str | None) -> str:
    """Mark the end of each notebook cell, and of each statement under MySQL's DELIMITER."""
    if dialect not in MYSQL:
        return _NOTEBOOK_CELL.sub(BATCH_END, text)
    first, *rest = _DELIMITER.split(_VERSIONED_COMMENT.sub(r" \1", text))
    parts = [first]
    for delimiter, part in zip(rest[::2], rest[1::2], strict=True):
        at_line_end = rf"(?m){re.escape(delimiter)}(?=[ \t;]*(?:--.*)?$)"
        parts.append(part if delimiter == ";" else re.sub(at_line_end, BATCH_END, part))
    return BATCH_END.join(parts)


def take_client_command(stream: TokenStream) -> list[Node] | None:
    """Take a client's command, if one comes next, and return the SQL that it stands for."""
    token, pattern = stream.peek(), _COMMANDS.get(stream.dialect or "")
    if not pattern or not pattern.match(stream.text, token.start):
        return None
    command = stream.take_line()
    return (
        [Statement(stream.line_of(token), command[1:])] if command[:5].lower() == r"\copy" else []
    )


def skip_copied_rows(stream: TokenStream) -> None:
    """Skip the rows that follow `COPY … FROM STDIN` in a dump."""
    if end := _END_OF_ROWS.search(stream.text, stream.last.end):
        stream.skip_to(end.end())
