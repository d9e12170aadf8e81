"""The dispatcher from each kind of statement to the code that analyses it."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from sqlglot import exp

from lakegraph.sql.lineage.deadline import Deadline, Unreadable
from lakegraph.sql.lineage.definitions import (
    analyse_alter,
    analyse_create,
    analyse_filled,
    analyse_use,
)
from lakegraph.sql.lineage.flows import flow_of
from lakegraph.sql.lineage.inserts import insert_flow, multi_insert_flows, query_flow
from lakegraph.sql.lineage.leftovers import leftover_tables, mark_table_arguments, unread_text
from lakegraph.sql.lineage.namespace import Namespace
from lakegraph.sql.lineage.parsing import children, parse
from lakegraph.sql.lineage.queries import relation_of
from lakegraph.sql.lineage.resolution import Resolution
from lakegraph.sql.lineage.results import Analysis
from lakegraph.sql.lineage.scopes import NameScope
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


def analyse_by_parsing(
    sql: str, dialect: str | None, namespace: Namespace, deadline: Deadline
) -> Analysis:
    def new_scope() -> NameScope:
        return NameScope(Resolution(dialect, namespace, deadline), relation_of)

    trees = parse(sql, dialect, deadline)
    for tree in trees:
        mark_table_arguments(tree)
    problem = next(filter(None, map(unread_text, trees)), None)
    together = _together(_analyse(each, new_scope) for tree in trees for each in _unwrapped(tree))
    leftovers = (leftover_tables(tree, together, dialect, namespace) for tree in trees)
    return replace(
        together, problem=together.problem or problem, mentions=frozenset().union(*leftovers)
    )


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
            into = node.find(exp.Into)
            if (
                into
                and isinstance(into.this, exp.Table)
                and resolution.dialect not in _INTO_VARIABLES
            ):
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
