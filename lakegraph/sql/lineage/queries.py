"""Resolves the columns that a query produces: a SELECT, its CTEs, UNION, INTERSECT and EXCEPT."""

from collections.abc import Sequence
from graphlib import TopologicalSorter

from sqlglot import exp

from lakegraph.sql.lineage.expressions import record_filters, value_of
from lakegraph.sql.lineage.lexer import T_SQL
from lakegraph.sql.lineage.parsing import children
from lakegraph.sql.lineage.projections import project_entry
from lakegraph.sql.lineage.relations import (
    CONSTANT,
    Item,
    OutputColumn,
    Relation,
    UnknownColumns,
    indirect,
    opaque,
    union,
)
from lakegraph.sql.lineage.scopes import AliasRule, NameScope, Resolution
from lakegraph.sql.lineage.sources import add_from, add_joins, values_relation

_TRINO = {"athena", "presto", "trino"}
_WITHOUT_LATERAL_ALIASES = T_SQL | _TRINO | {"bigquery", "hive", "mysql", "oracle", "postgres"}
_GROUPING_BY_COLUMNS_ONLY = T_SQL | _TRINO
_RECURSIVE_WITHOUT_THE_WORD = T_SQL | {"oracle", "snowflake", "sqlite", None}
_ORDERINGS = ("order", "sort", "cluster", "distribute", "distinct", "limit", "offset")


def relation_of(node: exp.Expr, outer: NameScope) -> Relation:
    outer.resolution.deadline.check()
    scope = with_ctes(node, outer)
    match node:
        case exp.Select():
            tables = scope.child_for_tables()
            for clause in children(node, "from_"):
                add_from(clause.this, tables)
            return resolve_select(node, tables)
        case exp.SetOperation():
            return _ordered(node, _set_operation(node, scope), scope)
        case exp.Subquery() | exp.Paren() if not node.args.get("pivots"):
            return _ordered(node, relation_of(node.this, scope), scope)
        case exp.Values():
            return values_relation(node, scope)
        case exp.Table() | exp.Subquery():
            tables = scope.child_for_tables()
            add_from(node, tables)
            return tables.joined
        case exp.Insert() | exp.Update() | exp.Delete() | exp.Merge():
            return _returned_rows(node, scope)
    return opaque()


def _returned_rows(node: exp.Expr, scope: NameScope) -> Relation:
    """Resolve the RETURNING clause of a write in a CTE. The write has a flow of its own."""
    resolution, tables = scope.resolution, scope.child_for_tables()
    resolution.seen.update(map(id, node.find_all(exp.Column, exp.Table)))
    if not (clauses := children(node, "returning")):
        return Relation()
    add_from(node.this.this if isinstance(node.this, exp.Schema) else node.this, tables)
    for other in [*children(node, "using"), *(each.this for each in children(node, "from_"))]:
        add_from(other, tables)
    tables.has_tables = False
    record_filters(children(node, "where"), tables)
    items = (item for each in clauses[0].expressions for item in project_entry(each, tables))
    return Relation(tuple(items), tables.joined.tables)


def with_ctes(node: exp.Expr, outer: NameScope) -> NameScope:
    """Return a child scope with the node's CTEs, each resolved once however often it is used."""
    scope = outer.child()
    needs_no_word = outer.resolution.dialect in _RECURSIVE_WITHOUT_THE_WORD
    for clause in children(node, "with_"):
        may_recurse = clause.args.get("recursive") or needs_no_word
        is_unordered = clause.args.get("recursive") or outer.resolution.dialect == "teradata"
        for table in _used_first(clause) if is_unordered else clause.expressions:
            if table.args.get("scalar"):
                continue
            if may_recurse and _refers_to_itself(table):
                _add_recursive(table, scope)
            else:
                _add_common_table(table, relation_of(table.this, scope), scope)
    return scope


def _used_first(clause: exp.Expr) -> list[exp.CTE]:
    """Order CTEs so that each comes after those that it reads. Not every dialect demands that."""
    by_name = {table.alias.lower(): table for table in clause.expressions}
    used = {
        name: {each.name.lower() for each in table.find_all(exp.Table) if not each.db}
        & by_name.keys() - {name}
        for name, table in by_name.items()
    }
    return [by_name[name] for name in TopologicalSorter(used).static_order()]


def resolve_select(node: exp.Expr, scope: NameScope) -> Relation:
    """Resolve a SELECT. `scope` must already hold the first table of its FROM clause."""
    add_joins(node, scope)
    scope.has_tables = False
    if node.args.get("connect"):
        scope.parameters["level"] = CONSTANT
    scope.windows = {window.name.lower(): window for window in children(node, "windows")}
    for table in (each for clause in children(node, "with_") for each in clause.expressions):
        if table.args.get("scalar"):
            scope.parameters[table.alias.lower()] = value_of(table.this, scope)
    dialect = scope.resolution.dialect
    scope.alias_rule = _lateral_alias_rule(dialect)
    items: list[Item] = []
    ungrouped: list[Item] = []
    for projection in node.expressions:
        columns = project_entry(projection, scope)
        items += columns
        if node.args.get("group") and not projection.find(exp.AggFunc, exp.Window):
            ungrouped += columns
    result = Relation(tuple(items), scope.joined.tables)
    for clause in ("prewhere", "where", "connect"):
        record_filters(children(node, clause), scope)
    if dialect in _GROUPING_BY_COLUMNS_ONLY:
        scope.alias_rule = AliasRule.AFTER_COLUMNS
    elif scope.alias_rule is not AliasRule.FIRST:
        scope.alias_rule = AliasRule.AFTER_KNOWN_COLUMNS
    for group in children(node, "group"):
        _record_keys(list(group.iter_expressions()), result, scope)
        if group.args.get("all") and not group.expressions:
            scope.resolution.filters.update(*(item.value for item in ungrouped))
    if dialect == "postgres":
        scope.alias_rule = AliasRule.AFTER_COLUMNS
    record_filters([*children(node, "having"), *children(node, "qualify")], scope)
    _record_orderings(node, result, scope)
    if any(not each.args.get("on") for each in children(node, "distinct")):
        _record_compared(result, scope)
    return result


def _record_compared(result: Relation, scope: NameScope) -> None:
    """Record that removing duplicates uses every column, even one of `*` that reaches no target."""
    for item in result.items:
        if isinstance(item, UnknownColumns):
            scope.resolution.mark_unresolved([item.value])
        else:
            scope.resolution.record_named(item.value)


def _lateral_alias_rule(dialect: str | None) -> AliasRule:
    if dialect in _WITHOUT_LATERAL_ALIASES:
        return AliasRule.HIDDEN
    return AliasRule.FIRST if dialect == "clickhouse" else AliasRule.AFTER_COLUMNS


def _ordered(node: exp.Expr, result: Relation, outer: NameScope) -> Relation:
    scope = outer.child()
    scope.joined = result
    _record_orderings(node, result, scope)
    return result


def _record_orderings(node: exp.Expr, result: Relation, scope: NameScope) -> None:
    clauses = [clause for key in _ORDERINGS for clause in children(node, key)]
    if not clauses:
        return
    # Within a larger expression, many engines resolve a name to a column before an alias.
    keys = (key.this for clause in children(node, "order") for key in clause.expressions)
    if scope.resolution.dialect not in _TRINO:
        record_filters([key for key in keys if not isinstance(key, exp.Column)], scope)
    scope.aliases |= {name.lower(): value for name, value in result.outputs if name}
    scope.alias_rule = AliasRule.FIRST
    for clause in clauses:
        if isinstance(clause, exp.Limit | exp.Offset | exp.Fetch):
            record_filters([clause], scope)
        else:
            _record_keys(list(clause.iter_expressions()), result, scope)


def _record_keys(keys: Sequence[exp.Expr], result: Relation, scope: NameScope) -> None:
    """Record grouping or ordering keys as filters. A key may be a position in the SELECT list."""
    resolution = scope.resolution
    for key in keys:
        key = key.this if isinstance(key, exp.Ordered) else key
        if isinstance(key, exp.Tuple | exp.Rollup | exp.Cube | exp.GroupingSets):
            _record_keys(key.expressions, result, scope)
        elif not (isinstance(key, exp.Literal) and key.is_int):
            record_filters([key], scope)
        elif 0 < int(key.name) <= len(result.positioned):
            resolution.filters |= result.positioned[int(key.name) - 1].value
        else:
            unplaced = result.items[len(result.positioned) :]
            resolution.mark_unresolved(item.value for item in unplaced)


def _set_operation(node: exp.SetOperation, scope: NameScope) -> Relation:
    # This loops instead of recursing, because hundreds of branches make a tree that deep.
    operations = [node]
    while isinstance(left := operations[-1].this, exp.SetOperation) and not left.args.get("with_"):
        operations.append(left)
    result = relation_of(operations[-1].this, scope)
    for operation in reversed(operations):
        right = relation_of(operation.expression, scope)
        result = combine_relations(operation, result, right, scope.resolution)
        if operation.args.get("distinct"):
            _record_compared(result, scope)
    return result


def _refers_to_itself(table: exp.CTE) -> bool:
    body = table.this.unnest()
    return isinstance(body, exp.SetOperation) and any(
        not each.db and each.name.lower() == table.alias.lower() for each in _later_tables(body)
    )


def _later_tables(body: exp.SetOperation) -> list[exp.Table]:
    in_first = set(map(id, _first_branch(body).find_all(exp.Table)))
    return [table for table in body.find_all(exp.Table) if id(table) not in in_first]


def _first_branch(node: exp.Expr) -> exp.Expr:
    while isinstance(node, exp.SetOperation | exp.Subquery):
        node = node.this
    return node


def _add_recursive(table: exp.CTE, scope: NameScope) -> None:
    first = relation_of(_first_branch(table.this), with_ctes(table.this, scope))
    relation = _add_common_table(table, first, scope)
    # Each round carries an origin one column further. The rounds are capped because paths into
    # structs might grow for ever.
    for _ in range(len(relation.items) + 1):
        before = relation
        relation = _add_common_table(table, relation_of(table.this, scope), scope)
        if relation == before:
            break


def _add_common_table(table: exp.CTE, relation: Relation, scope: NameScope) -> Relation:
    is_all = scope.resolution.dialect not in ("postgres", "duckdb")
    relation = scope.resolution.with_names(relation, table.alias_column_names, is_all=is_all)
    scope.common_tables[table.alias.lower()] = relation
    return relation


def combine_relations(
    node: exp.Expr, left: Relation, right: Relation, resolution: Resolution
) -> Relation:
    tables = left.tables | right.tables
    if isinstance(node, exp.Except):
        # The right side supplies no values. It removes rows, by a condition on each column.
        resolution.filters |= union(item.value for item in right.items)
        conditions = tuple(
            item._replace(value=indirect(item.value)) if isinstance(item, OutputColumn) else item
            for item in right.items
        )
        right = Relation(conditions, right.tables)
    if not node.args.get("by_name"):
        return Relation(_by_position(left, right, resolution), tables)
    if node.args.get("side") or node.args.get("on") or node.text("kind").upper() == "INNER":
        # These forms keep only some of the columns.
        resolution.unresolved |= tables
        return opaque(tables)
    return Relation(_by_name(left, right, resolution), tables)


def _by_position(left: Relation, right: Relation, resolution: Resolution) -> tuple[Item, ...]:
    if _layout(left) == _layout(right):
        pairs = zip(left.items, right.items, strict=True)
        return tuple(first._replace(value=first.value | second.value) for first, second in pairs)
    outputs = [
        OutputColumn(first.name, first.value | second.value)
        for first, second in zip(left.positioned, right.positioned, strict=False)
    ]
    resolution.mark_unresolved(item.value for item in right.items[len(outputs) :])
    return (*outputs, *left.items[len(outputs) :])


def _layout(relation: Relation) -> list[UnknownColumns | None]:
    """Return where the relation has unknown columns, which line up only with the very same."""
    return [item if isinstance(item, UnknownColumns) else None for item in relation.items]


def _by_name(left: Relation, right: Relation, resolution: Resolution) -> tuple[Item, ...]:
    outputs: dict[str | int, OutputColumn] = {}
    for position, output in enumerate([*left.outputs, *right.outputs]):
        key = output.name.lower() if output.name else position
        first = outputs.get(key, output)
        outputs[key] = OutputColumn(first.name, first.value | output.value)
    unknown_columns = [*left.unknown_columns, *right.unknown_columns]
    # Either side may lack a column of any given name.
    resolution.mark_unresolved(rest.value for rest in unknown_columns)
    known = tuple(outputs.values())
    return (UnknownColumns(CONSTANT), *known) if unknown_columns else known
