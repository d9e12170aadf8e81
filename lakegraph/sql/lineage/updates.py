"""Builds the lineage flows of UPDATE, DELETE and MERGE statements."""

from collections.abc import Sequence

from sqlglot import exp

from lakegraph.sql.lineage.expressions import path_of, record_filters, value_of, values_of
from lakegraph.sql.lineage.flows import Assignment, assignments_of, flow_of
from lakegraph.sql.lineage.grammar import COMPOUND
from lakegraph.sql.lineage.indirect_tables import table_behind
from lakegraph.sql.lineage.lexer import T_SQL
from lakegraph.sql.lineage.namespace import variable_table
from lakegraph.sql.lineage.parsing import children, parts_of
from lakegraph.sql.lineage.queries import relation_of, with_ctes
from lakegraph.sql.lineage.relations import Origin, OutputColumn, Relation
from lakegraph.sql.lineage.results import Flow, TableName, Unreadable
from lakegraph.sql.lineage.scopes import FromItem, NameScope
from lakegraph.sql.lineage.sources import add_from, table_source

_UNKNOWN_TARGET = "The statement's target is not a plain table."


def target_of(table: exp.Expr, scope: NameScope) -> TableName:
    resolution = scope.resolution
    target = resolution.name_of(table)
    if not _is_common_table(table, scope) and (target := table_behind(table, scope) or target):
        return target
    raise Unreadable(_UNKNOWN_TARGET)


def _is_common_table(table: exp.Expr, scope: NameScope) -> bool:
    """Tell whether a target is a CTE, which in T-SQL stands for the table behind it."""
    parts = parts_of(table, scope.resolution.dialect, ())
    return (
        scope.resolution.dialect in T_SQL and len(parts) == 1 and bool(scope.common_table(parts[0]))
    )


def named_as_target(result: Relation, columns: Sequence[str], scope: NameScope) -> Relation:
    """Give a query's columns the names of the target's columns, by position.

    If the target's columns are unknown, the query's own names are kept as the best guess.
    """
    if not columns:
        scope.resolution.unresolved.update(+scope.resolution.reads)
    elif not result.unknown_columns and len(result.items) < len(columns):
        # Some engines fill the remaining columns with defaults, and others would have failed.
        if scope.resolution.dialect not in ("postgres", "redshift"):
            scope.resolution.mark_unresolved(item.value for item in result.items)
        columns = columns[: len(result.items)]
    return scope.resolution.with_names(result, columns, is_all=True)


def resolve_assignment(equation: exp.Expr, target: FromItem, scope: NameScope) -> list[Assignment]:
    """Resolve one entry of a SET clause."""
    left, right = equation.this.unnest(), equation.expression
    if isinstance(left, exp.Parameter):
        value_of(right, scope)
        return []
    if scope.resolution.dialect == "oracle" and left.name.upper() == "ROW":
        scope.resolution.skip_columns(equation)
        record = scope.resolution.read(variable_table(right.name.lower()))
        return assignments_of(record, scope.resolution)
    if not isinstance(left, exp.Tuple):
        path = _assigned_path(left, target, scope)
        if right.meta.get(COMPOUND):
            scope = scope.child()
            own = scope.column_of(target.relation, left.name)
            scope.parameters[left.name.lower()] = scope.resolution.record_named(own)
        return [Assignment(path, scope.resolution.named(value_of(right, scope), right, None))]
    names = [_assigned_path(column, target, scope)[0] for column in left.expressions]
    row = relation_of(right, scope) if isinstance(right, exp.Query) else _row(right, scope)
    return assignments_of(scope.resolution.with_names(row, names, is_all=True), scope.resolution)


def update_flows(node: exp.Update, outer: NameScope) -> list[Flow]:
    tables = [clause.this for clause in children(node, "from_")]
    scope, first = tables_in_scope(node, node.this, tables, outer)
    by_target: dict[TableName, list[Assignment]] = {}
    for equation in node.expressions:
        target = _assigned_table(equation.this, scope) if node.this.args.get("joins") else first
        table = target.row.table if target.row else _behind(equation.this, target, scope).table
        assignments = by_target.setdefault(table, [])
        assignments += resolve_assignment(equation, target, scope)
    _note_conditions(node, scope)
    return [flow_of(scope.resolution, [node], *each) for each in by_target.items()]


def delete_flows(node: exp.Delete, outer: NameScope) -> list[Flow]:
    named = children(node, "tables")
    scope, first = tables_in_scope(node, node.this or named[0], children(node, "using"), outer)
    scope.resolution.seen.update(map(id, named))
    targets = [_source_named(table, scope) for table in named] or [first]
    _note_conditions(node, scope)
    return [flow_of(scope.resolution, [node], _table_of(target), []) for target in targets]


def merge_flow(node: exp.Merge, outer: NameScope) -> Flow:
    outer = with_ctes(node, outer)
    resolution = outer.resolution
    if not node.this.db and outer.common_table(node.this.name):
        raise Unreadable(_UNKNOWN_TARGET)
    name = target_of(node.this, outer)
    target = table_source(name, resolution.relation_of(name), node.this.alias)
    unmatched, missing, matched = outer.child_for_tables(), outer.child(), outer.child()
    add_from(node.args["using"], unmatched)
    unmatched.has_tables = False
    missing.add(target)
    matched.sources = [target, *unmatched.sources]
    matched.joined = target.relation.joined_with(unmatched.joined)
    for key in children(node, "using_cond"):
        resolution.skip_columns(key)
        for side in (target.relation, unmatched.joined):
            resolution.filters |= matched.column_of(side, key.name)
    record_filters(children(node, "on"), matched)
    assignments = []
    for when in node.args["whens"].expressions:
        scope = matched if when.args.get("matched") else unmatched
        scope = missing if when.args.get("source") else scope
        action = when.args["then"]
        record_filters([*children(when, "condition"), *children(action, "where")], scope)
        assignments += _merged(action, target, unmatched.joined, scope)
    _note_conditions(node, matched)
    return flow_of(resolution, [node], name, assignments)


def _merged(
    action: exp.Expr, target: FromItem, source: Relation, scope: NameScope
) -> list[Assignment]:
    resolution = scope.resolution
    if not isinstance(action, exp.Update | exp.Insert):
        return []
    listed = children(action, "expressions") or children(action, "this")
    columns = target.relation.names or ()
    if any(isinstance(each, exp.Star) for each in listed) or (
        isinstance(action, exp.Update) and not listed
    ):
        if not columns:
            return assignments_of(source, resolution)
        return [Assignment((name,), scope.column_of(source, name)) for name in columns]
    if isinstance(action, exp.Update):
        return [each for equation in listed for each in resolve_assignment(equation, target, scope)]
    if isinstance(action.this, exp.Tuple | exp.Paren):
        names = action.this.iter_expressions()
        columns = tuple(_assigned_path(name, target, scope)[0] for name in names)
    row = _row(action.expression, scope) if action.expression else source
    return assignments_of(named_as_target(row, columns, scope), resolution)


def _row(node: exp.Expr, scope: NameScope) -> Relation:
    cells = (
        OutputColumn(
            cell.name if isinstance(cell, exp.Column) else None,
            scope.resolution.named(value_of(cell, scope), cell, None),
        )
        for cell in node.iter_expressions()
    )
    return Relation(tuple(cells))


def tables_in_scope(
    node: exp.Expr, target: exp.Expr, others: list[exp.Expr], outer: NameScope
) -> tuple[NameScope, FromItem]:
    scope = with_ctes(node, outer).child_for_tables()
    for table in others:
        add_from(table, scope)
    # The target may be another name for a table of the FROM clause.
    may_repeat = scope.resolution.dialect in T_SQL | {"mysql", "teradata", None}
    parts = [part.name for part in target.parts] if isinstance(target, exp.Table) else [""]
    if may_repeat and not target.alias and (same := _same_table(target, parts, scope)):
        source = same
    else:
        count = len(scope.sources)
        table_behind(target, scope)
        add_from(target, scope)
        source = scope.sources[count]
    scope.has_tables = False
    # A table does not count as read just because it is written to.
    if source.row:
        scope.resolution.reads[source.row.table] -= 1
    return scope, source


def _same_table(target: exp.Expr, parts: list[str], scope: NameScope) -> FromItem | None:
    name = scope.resolution.name_of(target)
    matches = scope.sources_named(parts)
    if not matches and scope.resolution.dialect in T_SQL:
        matches = [each for each in scope.sources if each.row and each.row.table == name]
    return matches[0] if len(matches) == 1 else None


def _table_of(source: FromItem) -> TableName:
    """Return the table that a write changes. A CTE or a subquery may stand for a single table."""
    if source.row:
        return source.row.table
    if len(source.relation.tables) != 1:
        raise Unreadable(_UNKNOWN_TARGET)
    return min(source.relation.tables)


def _source_named(table: exp.Expr, scope: NameScope) -> FromItem:
    sources = scope.sources_named([each for each in (table.text("db"), table.name) if each])
    if len(sources) != 1:
        raise Unreadable(_UNKNOWN_TARGET)
    return sources[0]


def _assigned_table(column: exp.Expr, scope: NameScope) -> FromItem:
    """Find the table that an assignment updates. MySQL can assign to any of the joined tables."""
    if column.text("table"):
        candidates = scope.sources_named([column.text("table")])
    else:
        candidates = [each for each in scope.sources if each.relation.known(column.name)] or [
            each for each in scope.sources if each.row and each.relation.unknown_columns
        ]
    if len(candidates) != 1:
        raise Unreadable("It cannot be told which of the joined tables is updated.")
    return candidates[0]


def _behind(column: exp.Expr, target: FromItem, scope: NameScope) -> Origin:
    """Find the table's column that an update of a CTE's or a subquery's column changes."""
    origins = list(scope.column_of(target.relation, column.name))
    if len(origins) != 1 or not origins[0].is_unchanged:
        raise Unreadable(_UNKNOWN_TARGET)
    return origins[0]


def _assigned_path(column: exp.Expr, target: FromItem, scope: NameScope) -> tuple[str, ...]:
    while isinstance(column, exp.Bracket):
        values_of(column.expressions, scope)
        column = column.this
    path = path_of(column, scope) or [column.name]
    if not target.row:
        return _behind(column, target, scope).column
    for length in range(len(path) - 1, 0, -1):
        if target in scope.sources_named(path[:length]) or (
            path[length - 1].lower() == target.name[-1]
        ):
            return tuple(path[length:])
    return tuple(path)


def _note_conditions(node: exp.Expr, scope: NameScope) -> None:
    for key in ("where", "order", "limit"):
        record_filters(children(node, key), scope)
    for clause in children(node, "returning"):
        if scope.resolution.dialect in T_SQL:
            # What OUTPUT returns has a flow of its own.
            scope.resolution.seen.update(map(id, clause.find_all(exp.Column, exp.Table)))
        else:
            values_of([each for each in clause.expressions if not each.is_star], scope)
