"""Sends each kind of statement to its analysis, and finds the tables that its flows miss.

Those are in function arguments, in quoted SQL, or in clauses such as a foreign key.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from sqlglot import exp

from lakegraph.sql.lineage.definitions import (
    analyse_create,
    analyse_filled,
    analyse_use,
)
from lakegraph.sql.lineage.inserts import insert_flow, multi_insert_flows, query_flow
from lakegraph.sql.lineage.lexer import MYSQL, T_SQL
from lakegraph.sql.lineage.namespace import Namespace, is_temporary_name
from lakegraph.sql.lineage.outputs import output_flow
from lakegraph.sql.lineage.parsing import PLAIN_NAME, Deadline, children, parse, parts_of
from lakegraph.sql.lineage.queries import relation_of
from lakegraph.sql.lineage.relations import CONSTANT
from lakegraph.sql.lineage.results import Analysis, TableName, Unreadable, folded, mention_of
from lakegraph.sql.lineage.scopes import NameScope, Resolution
from lakegraph.sql.lineage.skimming import is_dual
from lakegraph.sql.lineage.updates import delete_flows, merge_flow, update_flows

# In these, SELECT INTO fills variables.
_INTO_VARIABLES = ("mysql", "oracle", "snowflake", "teradata")
# A name inside one of these is an alias, or the statement's own target.
_NAMING_NO_OTHER = (exp.Hint, exp.Lock, exp.Use)
# ClickHouse's table engines that stand in front of a table, and which argument is its database.
_ENGINES_OVER_A_TABLE = {"buffer": 0, "distributed": 1}
_TAKING_A_TABLE = ("table", "table_changes")
_TAKING_A_QUERY = ("query", "openquery", "openrowset", "external_query", "dblink", "remote_query")
_READS_A_TABLE = re.compile(r"\b(?:from|into|update)\s", re.IGNORECASE)


def analyse_by_parsing(
    sql: str, dialect: str | None, namespace: Namespace, seconds: float, wants_result: bool
) -> Analysis:
    deadline, resolutions = Deadline(seconds), []

    def new_scope() -> NameScope:
        resolutions.append(Resolution(dialect, namespace, deadline, wants_result))
        return NameScope(resolutions[-1], relation_of)

    trees = parse(sql, dialect, deadline)
    # In PL/SQL, TABLE takes a collection.
    for tree in trees if dialect != "oracle" else ():
        mark_table_arguments(tree)
    together = _together(
        _with_other_flows(tree, dialect, new_scope, wants_result) for tree in trees
    )
    problems = [*map(unread_text, trees), *(each.problem for each in resolutions)]
    problem = next(filter(None, problems), None)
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


def _with_other_flows(
    node: exp.Expr, dialect: str | None, new_scope: Callable[[], NameScope], wants_result: bool
) -> Analysis:
    """Analyse a statement, with the writes in its CTEs and the rows that it returns."""
    analysis = _analyse(node, new_scope)
    flows = list(analysis.flows)
    for clause in children(node, "returning"):
        if flows and flows[0].target and (wants_result or dialect in T_SQL):
            flows.append(output_flow(clause.parent or node, flows[0].target, new_scope()))
    tables = [table for clause in children(node, "with_") for table in clause.expressions]
    for position, table in enumerate(tables):
        if isinstance(table.this, exp.DML):
            write = table.this.copy()
            write.set("with_", exp.With(expressions=[each.copy() for each in tables[:position]]))
            flows += _analyse(write, new_scope).flows
    for subquery in node.find_all(exp.Subquery) if dialect in T_SQL else ():
        if isinstance(subquery.this, exp.DML):
            flows += _analyse(subquery.this, new_scope).flows
    return replace(analysis, flows=tuple(flows))


def _analyse(node: exp.Expr, new_scope: Callable[[], NameScope]) -> Analysis:
    scope = new_scope()
    resolution = scope.resolution
    for assignment in node.find_all(exp.PropertyEQ) if resolution.dialect in MYSQL else ():
        resolution.running_variables[assignment.this.name.lower()] = CONSTANT
    match node:
        case exp.Query() | exp.Values():
            into = None if resolution.dialect in _INTO_VARIABLES else node.find(exp.Into)
            if into and isinstance(into.this, exp.Table):
                return analyse_filled(node, node, into, scope)
            return Analysis((query_flow(node, relation_of(node, scope), resolution),))
        case exp.Insert():
            flow = insert_flow(node, scope)
            is_whole = node.args.get("overwrite") and not node.find(exp.Partition)
            return Analysis((flow,), empties=(flow.target,) if flow.target and is_whole else ())
        case exp.MultitableInserts():
            return Analysis(tuple(multi_insert_flows(node, new_scope)))
        case exp.Update():
            return Analysis(tuple(update_flows(node, scope)))
        case exp.Delete():
            flows = tuple(delete_flows(node, scope))
            is_whole = not any(flow.reads for flow in flows) and not node.find(exp.Where, exp.Limit)
            return Analysis(flows, empties=tuple(f.target for f in flows if f.target and is_whole))
        case exp.Merge():
            return Analysis((merge_flow(node, scope),))
        case exp.Create() if node.kind in ("TABLE", "VIEW"):
            return analyse_create(node, scope)
        case exp.Cache() if node.expression:
            return analyse_filled(node, node.expression, node, scope)
        case exp.Alter():
            for query in children(node, "actions"):
                if isinstance(query, exp.Query):
                    return analyse_filled(node, query, node, scope)
        case exp.Use():
            return analyse_use(node, resolution)
    if isinstance(node, exp.Cache):
        return Analysis(())
    raise Unreadable("This kind of statement is not understood.")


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
            if (
                parts
                and parts[0].lower() not in local
                and not is_dual(parts)
                and "/" not in parts[-1]
            ):
                yield parts


def _is_statement_target(table: exp.Expr) -> bool:
    while table.arg_key == "this" and isinstance(table.parent, exp.Schema):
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
    for call in list(statement.find_all(exp.Anonymous)):
        if call.name.lower() not in _TAKING_A_TABLE or not call.expressions:
            continue
        if isinstance(argument := call.expressions[0], exp.Column):
            parts = [part.name for part in argument.parts]
        elif argument.is_string and PLAIN_NAME.fullmatch(argument.name):
            parts = argument.name.split(".")
        else:
            continue
        if len(parts) <= 3:
            catalog, schema, table = ["", "", *parts][-3:]
            argument.replace(exp.table_(table, schema or None, catalog or None))


def unread_text(statement: exp.Expr) -> str | None:
    """Return the problem to report if the statement holds quoted SQL that may name tables."""
    for call in statement.find_all(exp.Anonymous):
        if call.name.lower() in _TAKING_A_QUERY and any(
            _READS_A_TABLE.search(text.name) for text in call.find_all(exp.Literal)
        ):
            return "A query that is passed to another system is not followed."
    return None
