"""Finds the tables that a statement's flows would miss.

These are in function arguments, in quoted SQL, or in clauses such as a foreign key.
"""

import re
from collections.abc import Iterator

from sqlglot import exp

from lakegraph.sql.lineage.deadline import Unreadable
from lakegraph.sql.lineage.namespace import Namespace, is_temporary_name
from lakegraph.sql.lineage.parsing import PLAIN_NAME, parts_of
from lakegraph.sql.lineage.results import Analysis, TableName, folded, mention_of

# A name inside one of these is an alias, or the statement's own target.
_NAMING_NO_OTHER = (
    exp.AlterRename,
    exp.Drop,
    exp.Grant,
    exp.Hint,
    exp.Lock,
    exp.TruncateTable,
    exp.Use,
)
_AROUND_A_TARGET = (exp.Schema, exp.StoredProcedure, exp.UserDefinedFunction)
# ClickHouse's table engines that stand in front of a table, and which argument is its database.
_ENGINES_OVER_A_TABLE = {"buffer": 0, "distributed": 1}
_TAKING_A_TABLE = ("table", "table_changes")
_TAKING_A_QUERY = ("query", "openquery", "openrowset", "external_query", "dblink", "remote_query")
_READS_A_TABLE = re.compile(r"\b(?:from|into|update)\s", re.IGNORECASE)


def leftover_tables(
    tree: exp.Expr, analysis: Analysis, dialect: str | None, namespace: Namespace
) -> frozenset[TableName]:
    """Return the tables that the analysis does not cover, in the form of `Analysis.mentions`."""
    covered = [analysis.creates, analysis.alters, *(analysis.renames or ())]
    covered += [table for flow in analysis.flows for table in (flow.target, *flow.reads)]
    known = {folded(table) for table in covered if table}
    named = map(namespace.complete, _named(tree, dialect, namespace.defaults))
    return frozenset(
        mention_of(table)
        for table in named
        if folded(table) not in known and not is_temporary_name(table)
    )


def _named(tree: exp.Expr, dialect: str | None, defaults: TableName) -> Iterator[TableName]:
    nodes = list(tree.dfs(prune=lambda node: isinstance(node, _NAMING_NO_OTHER)))
    aliases = {node.name.lower() for node in nodes if isinstance(node, exp.TableAlias)}
    common = {node.alias.lower() for node in nodes if isinstance(node, exp.CTE)}
    for node in nodes:
        if isinstance(node, exp.EngineProperty):
            yield from _behind_engine(node.this)
        elif isinstance(node, exp.Table) and not _is_statement_target(node):
            parts = parts_of(node, dialect, defaults)
            # `FROM orders o, o.items` reads an array, and `DELETE o FROM orders o` an alias.
            local = common if node.alias and len(parts) == 1 else aliases
            if parts and parts[0].lower() not in local:
                yield parts


def _is_statement_target(table: exp.Expr) -> bool:
    while table.arg_key == "this" and isinstance(table.parent, _AROUND_A_TARGET):
        table = table.parent
    return table.arg_key == "this" and isinstance(
        table.parent, exp.Create | exp.Alter | exp.Cache | exp.Into
    )


def _behind_engine(engine: exp.Expr) -> Iterator[TableName]:
    start = _ENGINES_OVER_A_TABLE.get(engine.name.lower())
    if start is not None and len(engine.expressions) >= start + 2:
        database, table = engine.expressions[start : start + 2]
        is_named = isinstance(database, exp.Column | exp.Identifier | exp.Literal)
        if table.name:
            yield (database.name, table.name) if is_named and database.name else (table.name,)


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
