"""Finds tables and statements that sqlglot parses as function arguments or as plain text."""

import re

from sqlglot import exp

from lakegraph.sql.lineage.deadline import Unreadable
from lakegraph.sql.lineage.parsing import PLAIN_NAME

_TAKING_A_TABLE = ("table", "table_changes")
_TAKING_A_QUERY = ("query", "openquery", "openrowset", "external_query", "dblink", "remote_query")
_READS_A_TABLE = re.compile(r"\b(?:from|into|update)\s", re.IGNORECASE)


def mark_table_arguments(statement: exp.Expr) -> None:
    """Turn table names passed to functions such as `table_changes` into table nodes.

    Those tables then count as read, with unknown columns.
    """
    for call in list(statement.find_all(exp.Anonymous, exp.TableFromRows)):
        if isinstance(call, exp.TableFromRows):
            argument = call.this
        elif call.name.lower() in _TAKING_A_TABLE and call.expressions:
            argument = call.expressions[0]
        else:
            continue
        if isinstance(argument, exp.Column) and not isinstance(call, exp.TableFromRows):
            parts = [part.name for part in argument.parts]
        elif argument.is_string and PLAIN_NAME.fullmatch(argument.name):
            parts = argument.name.split(".")
        else:
            continue
        if len(parts) <= 3:
            catalog, schema, table = ["", "", *parts][-3:]
            argument.replace(exp.table_(table, schema or None, catalog or None))


def unread_text(statement: exp.Expr) -> str | None:
    """Return the problem to report if the statement holds quoted SQL that may name tables.

    Raises `Unreadable` if that SQL is the body of a function or procedure.
    """
    if isinstance(statement, exp.Create) and statement.kind in ("FUNCTION", "PROCEDURE"):
        body = statement.expression
        if isinstance(body, exp.Heredoc | exp.Literal) and _READS_A_TABLE.search(body.name):
            raise Unreadable("The quoted body of a routine is not followed, beyond its tables.")
    for call in statement.find_all(exp.Anonymous):
        if call.name.lower() in _TAKING_A_QUERY and any(
            _READS_A_TABLE.search(text.name) for text in call.find_all(exp.Literal)
        ):
            return "A query that is passed to another system is not followed."
    return None
