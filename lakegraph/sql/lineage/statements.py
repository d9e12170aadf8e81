"""Sends each kind of statement to its analysis, and finds the tables that its flows miss.

Those are in function arguments, in quoted SQL, or in clauses such as a foreign key.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from sqlglot import exp

from lakegraph.sql.lineage.definitions import (
    analyse_alter,
    analyse_create,
    analyse_filled,
    analyse_use,
)
from lakegraph.sql.lineage.flows import flow_of
from lakegraph.sql.lineage.inserts import insert_flow, multi_insert_flows, query_flow
from lakegraph.sql.lineage.namespace import Namespace, is_temporary_name
from lakegraph.sql.lineage.parsing import PLAIN_NAME, Deadline, children, parse, parts_of
from lakegraph.sql.lineage.queries import relation_of
from lakegraph.sql.lineage.results import Analysis, TableName, Unreadable, folded, mention_of
from lakegraph.sql.lineage.scopes import NameScope, Resolution
from lakegraph.sql.lineage.updates import delete_flows, merge_flow, target_of, update_flows

# In these, SELECT INTO fills variables.
_INTO_VARIABLES = ("mysql", "oracle", "snowflake", "teradata")
_MOVING_NO_DATA = (
    exp.Cache,
    exp.Commit,
    exp.Create,
    exp.Declare,
    exp.Drop,
    exp.EndStatement,
    exp.Grant,
    exp.Rollback,
    exp.Set,
    exp.Transaction,
    exp.TruncateTable,
)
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


def analyse_by_parsing(
    sql: str, dialect: str | None, namespace: Namespace, seconds: float
) -> Analysis:
    deadline = Deadline(seconds)

    def new_scope() -> NameScope:
        return NameScope(Resolution(dialect, namespace, deadline), relation_of)

    trees = parse(sql, dialect, deadline)
    for tree in trees:
        mark_table_arguments(tree)
    problem = next(filter(None, map(unread_text, trees)), None)
    together = _together(_analyse(each, new_scope) for tree in trees for each in _unwrapped(tree))
    leftovers = (leftover_tables(tree, together, dialect, namespace) for tree in trees)
    mentions = frozenset[TableName]().union(*leftovers)
    return replace(together, problem=together.problem or problem, mentions=mentions)


def _together(analyses: Iterable[Analysis]) -> Analysis:
    effects = [analysis for analysis in analyses if analysis != Analysis(())]
    if len(effects) <= 1:
        return effects[0] if effects else Analysis(())
    return replace(
        next((each for each in effects if each.creates), Analysis(())),
        flows=tuple(flow for each in effects for flow in each.flows),
        drops=tuple(table for each in effects for table in each.drops),
        problem="The text holds several statements, each of which was read on its own.",
    )


def _unwrapped(node: exp.Expr) -> Iterator[exp.Expr]:
    """Strip a block's opening, which splitting a script at semicolons leaves on a statement."""
    if isinstance(node, exp.Block):
        inner = node.expressions
    elif isinstance(node, exp.IfBlock | exp.WhileBlock):
        inner = [each for key in ("true", "false", "body") for each in children(node, key)]
    elif isinstance(node, exp.Create) and node.kind in ("PROCEDURE", "PROC", "TASK"):
        inner = [each for each in children(node, "expression") if not isinstance(each, exp.Heredoc)]
    else:
        yield node
        return
    for statement in inner:
        yield from _unwrapped(statement)


def _analyse(node: exp.Expr, new_scope: Callable[[], NameScope]) -> Analysis:
    scope = new_scope()
    resolution = scope.resolution
    match node:
        case exp.Query() | exp.Values():
            into = None if resolution.dialect in _INTO_VARIABLES else node.find(exp.Into)
            if into and isinstance(into.this, exp.Table):
                return analyse_filled(node, node, into, scope)
            return Analysis((query_flow(node, relation_of(node, scope), resolution),))
        case exp.Insert():
            return Analysis((insert_flow(node, scope),))
        case exp.MultitableInserts():
            return Analysis(tuple(multi_insert_flows(node, new_scope)))
        case exp.Update():
            return Analysis(tuple(update_flows(node, scope)))
        case exp.Delete():
            return Analysis(tuple(delete_flows(node, scope)))
        case exp.Merge():
            return Analysis((merge_flow(node, scope),))
        case exp.Copy() | exp.LoadData():
            return _analyse_copy(node, scope)
        case exp.Create() if node.kind in ("TABLE", "VIEW"):
            return analyse_create(node, scope)
        case exp.Cache() if node.expression:
            return analyse_filled(node, node.expression, node, scope)
        case exp.Alter():
            return analyse_alter(node, scope)
        case exp.Drop() if node.kind in ("TABLE", "VIEW"):
            tables = [*children(node, "this"), *children(node, "tables")]
            return Analysis((), drops=tuple(filter(None, map(resolution.name_of, tables))))
        case exp.Use():
            return analyse_use(node, resolution)
    if isinstance(node, _MOVING_NO_DATA):
        return Analysis(())
    raise Unreadable("This kind of statement is not understood.")


def _analyse_copy(node: exp.Copy | exp.LoadData, scope: NameScope) -> Analysis:
    """Analyse a COPY between a table and files. The files are left out of the result."""
    resolution = scope.resolution
    table = node.this.this if isinstance(node.this, exp.Schema) else node.this
    is_load = isinstance(node, exp.LoadData) or node.args.get("kind")
    if is_load and resolution.name_of(table):
        return Analysis((flow_of(resolution, [], target_of(table, scope), []),))
    exported = children(node, "files")[0] if is_load else table
    return Analysis((query_flow(exported, relation_of(exported, scope), resolution),))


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
    """Make the name in `table_changes('t')` and its like a table, read with unknown columns."""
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
