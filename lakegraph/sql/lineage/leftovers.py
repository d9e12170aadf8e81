"""Finds the tables in a syntax tree that its analysis says nothing of, such as a foreign key's."""

from collections.abc import Iterator

from sqlglot import exp

from lakegraph.sql.lineage.namespace import Namespace, is_temporary_name
from lakegraph.sql.lineage.parsing import parts_of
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


def leftover_tables(
    tree: exp.Expr, analysis: Analysis, dialect: str | None, namespace: Namespace
) -> frozenset[TableName]:
    """Return them in the form of `Analysis.mentions`."""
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
        elif isinstance(node, exp.Table) and not _is_own_target(node):
            parts = parts_of(node, dialect, defaults)
            # `FROM orders o, o.items` reads an array, and `DELETE o FROM orders o` an alias.
            local = common if node.alias and len(parts) == 1 else aliases
            if parts and parts[0].lower() not in local:
                yield parts


def _is_own_target(table: exp.Expr) -> bool:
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
