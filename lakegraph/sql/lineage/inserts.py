"""Builds the lineage flows of INSERT statements and plain queries."""

from collections.abc import Callable
from dataclasses import replace

from sqlglot import exp

from lakegraph.sql.lineage.expressions import record_filters
from lakegraph.sql.lineage.flows import Assignment, assignments_of, flow_of
from lakegraph.sql.lineage.lexer import T_SQL
from lakegraph.sql.lineage.parsing import children
from lakegraph.sql.lineage.paths import path_of
from lakegraph.sql.lineage.queries import relation_of, resolve_select, with_ctes
from lakegraph.sql.lineage.relations import OutputColumn, Relation
from lakegraph.sql.lineage.results import Flow, TableName
from lakegraph.sql.lineage.scopes import FromItem, NameScope, Resolution
from lakegraph.sql.lineage.sources import add_from, table_source
from lakegraph.sql.lineage.updates import named_as_target, resolve_assignment, target_of


def query_flow(node: exp.Expr, result: Relation, resolution: Resolution) -> Flow:
    """Build the flow into a query's result. Unnamed columns are `_col0` and so on, as in Trino.

    In a result that is read by position, so is a column whose name an earlier one has.
    """
    items, taken = list(result.items), set()
    for position, (name, value) in enumerate(result.positioned):
        if not name or (resolution.is_by_position and name.lower() in taken):
            items[position] = OutputColumn(f"_col{position}", value)
        taken.add((name or "").lower())
    result = Relation(tuple(items), result.tables)
    return flow_of(resolution, [node], None, assignments_of(result, resolution), result.names)


def insert_flow(node: exp.Insert, outer: NameScope) -> Flow:
    scope = with_ctes(node, outer)
    query = node.expression or node.args.get("source")
    result = relation_of(query, scope) if query else Relation()
    return _flow(node, [node], result, scope)


def multi_insert_flows(
    node: exp.MultitableInserts, new_scope: Callable[[], NameScope]
) -> list[Flow]:
    flows = []
    conditions: list[exp.Expr] = []
    for branch in node.expressions:
        # Each target gets a new scope, so that one target's filters do not apply to another.
        outer = with_ctes(node, new_scope())
        scope, source = outer.child_for_tables(), node.args["source"]
        if isinstance(branch, exp.ConditionalInsert):
            insert = branch.this
            if condition := children(branch, "expression"):
                is_first_match = node.text("kind").upper() == "FIRST"
                conditions = [*conditions, *condition] if is_first_match else condition
            if branch.args.get("else_"):
                conditions = [c for each in node.expressions for c in children(each, "expression")]
            scope.add(FromItem((source.alias.lower(),), relation_of(source, outer)))
            record_filters(conditions, scope)
            result = relation_of(insert.expression, scope) if insert.expression else scope.joined
        else:
            insert = branch
            add_from(source, scope)
            result = resolve_select(insert.expression, scope)
        flows.append(_flow(insert, [*children(node, "with_"), source, branch], result, outer))
    return flows


def _flow(node: exp.Expr, roots: list[exp.Expr], result: Relation, scope: NameScope) -> Flow:
    resolution = scope.resolution
    table = node.this.this if isinstance(node.this, exp.Schema) else node.this
    if isinstance(table, exp.Directory):
        is_local = bool(table.args.get("local"))
        path = path_of(table.name, resolution.dialect, resolution.namespace, is_local)
        return replace(query_flow(roots[-1], result, resolution), target=path)
    target = target_of(table, scope)
    if node.args.get("by_name"):
        resolution.skip_columns(node.this)
    elif result.items:
        result = named_as_target(result, _target_columns(node, table, target, resolution), scope)
    assignments = assignments_of(result, resolution)
    assignments += _on_existing_rows(node, table, target, result, scope)
    return flow_of(resolution, roots, target, assignments, result.names or None)


def _target_columns(
    node: exp.Expr, table: exp.Expr, target: TableName, resolution: Resolution
) -> list[str]:
    """Return the target columns that the query fills, in order, or none if they are unknown."""
    partitions = [
        key
        for holder in (node, table)
        for clause in children(holder, "partition")
        for key in clause.expressions
    ]
    for part in (node.this, *partitions):
        resolution.skip_columns(part)
    listed = [column.name for column in node.this.expressions] or table.alias_column_names
    names = listed or [field.name for field in resolution.columns(target) or ()]
    # In these dialects, PARTITION names partitions and not columns.
    if not names or resolution.dialect in ("mysql", "oracle", "doris", "starrocks"):
        return names
    static = {key.this.name.lower() for key in partitions if isinstance(key, exp.EQ)}
    dynamic = [key.name for key in partitions if not isinstance(key, exp.EQ)]
    if listed:
        return listed + [name for name in dynamic if name.lower() not in map(str.lower, listed)]
    partitioning = static | {name.lower() for name in dynamic}
    return [name for name in names if name.lower() not in partitioning] + dynamic


def _on_existing_rows(
    node: exp.Expr, table: exp.Expr, target: TableName, inserted: Relation, outer: NameScope
) -> list[Assignment]:
    """Resolve ON CONFLICT, REPLACE WHERE and RETURNING, which can refer to the target's columns."""
    resolution = outer.resolution
    clauses = [each for key in ("conflict", "where", "returning") for each in children(node, key)]
    if not clauses:
        return []
    scope = outer.child()
    scope.add(table_source(target, resolution.relation_of(target), table.alias))
    row_alias = node.expression.alias.lower() if node.expression else ""
    scope.sources.append(FromItem((row_alias or "excluded",), inserted))
    assignments = []
    for clause in clauses:
        if isinstance(clause, exp.Returning):
            # RETURNING gives rows to the caller, and moves no data between tables.
            resolution.seen.update(map(id, clause.find_all(exp.Column, exp.Table)))
            if target in resolution.reads and resolution.dialect not in T_SQL:
                resolution.unresolved.add(target)
        elif not isinstance(clause, exp.OnConflict):
            record_filters([clause], scope)
        else:
            # MySQL's clause also sees the tables of the query, which are out of scope here.
            if clause.args.get("duplicate") and _reads_columns(clause):
                resolution.unresolved |= inserted.tables
            for key in ("conflict_keys", "index_predicate", "where"):
                record_filters(children(clause, key), scope)
            for equation in clause.expressions:
                assignments += _conflict_assignments(equation, inserted, scope)
    return assignments


def _reads_columns(clause: exp.OnConflict) -> bool:
    return any(equation.expression.find(exp.Column) for equation in clause.expressions)


def _conflict_assignments(
    equation: exp.Expr, inserted: Relation, scope: NameScope
) -> list[Assignment]:
    """Resolve one assignment of an upsert clause.

    `VALUES(x)` means the new row's `x`, so it is given a name that no column has.
    """
    inner = scope.child()
    for call in equation.find_all(exp.Anonymous):
        if call.name.upper() == "VALUES" and call.expressions:
            name = call.expressions[0].name
            call.set("expressions", [exp.to_identifier(f"values({name})")])
            inner.parameters[f"values({name})".lower()] = scope.column_of(inserted, name)
    return resolve_assignment(equation, scope.sources[0], inner)
