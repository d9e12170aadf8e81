"""Resolves the columns that PIVOT and UNPIVOT produce."""

from collections.abc import Sequence
from itertools import cycle

from sqlglot import exp

from lakegraph.sql.lineage.expressions import value_of, values_of
from lakegraph.sql.lineage.parsing import children
from lakegraph.sql.lineage.relations import (
    CONSTANT,
    Item,
    OutputColumn,
    Relation,
    UnknownColumns,
    Value,
    computed,
    indirect,
    opaque,
    union,
)
from lakegraph.sql.lineage.scopes import FromItem, NameScope


def pivoted(
    pivot: exp.Expr, sources: Sequence[FromItem], rows: Relation, outer: NameScope
) -> Relation:
    """Return what a PIVOT or an UNPIVOT makes of `rows`, which the `sources` are joined into."""
    scope = outer.child()
    scope.sources, scope.joined = list(sources), rows
    resolution = scope.resolution
    fields = children(pivot, "fields")
    if not fields or not all(isinstance(each, exp.In) for each in fields):
        resolution.skip_columns(pivot)
        resolution.unresolved |= rows.tables
        return opaque(rows.tables)
    reshape = _unpivot if pivot.args.get("unpivot") else _pivot
    result = reshape(pivot, fields, scope)
    resolution.skip_columns(pivot)
    return resolution.with_names(result, pivot.alias_column_names, is_all=False)


def _pivot(pivot: exp.Expr, fields: list[exp.Expr], scope: NameScope) -> Relation:
    """Each new column is an aggregate over the rows that have one value of the FOR column."""
    resolution = scope.resolution
    keys = [field.this for field in fields]
    condition = indirect(values_of(keys, scope))
    aggregates = [
        resolution.named(computed(value_of(each, scope)) | condition, each, each.alias)
        for each in pivot.expressions
    ]
    for field in fields:
        values_of([*children(field, "query"), *field.find_all(exp.Subquery)], scope)
    kept = scope.joined.without(_column_names([*keys, *pivot.expressions]))
    # The rows are grouped by every other column, whether or not the query names it.
    resolution.filters |= union(output.value for output in kept.outputs)
    resolution.mark_unresolved(rest.value for rest in kept.unknown_columns)
    names = [each.name for each in children(pivot, "columns")]
    is_dynamic = any(f.args.get("query") or f.find(exp.PivotAny, exp.Query) for f in fields)
    made: list[Item] = [*map(OutputColumn, names, cycle(aggregates))]
    if is_dynamic or not made:
        made = [UnknownColumns(union(aggregates))]
    return Relation((*kept.items, *made), kept.tables)


def _unpivot(pivot: exp.Expr, fields: list[exp.Expr], scope: NameScope) -> Relation:
    """Each value column takes the listed columns in turn, and the FOR column takes their names."""
    groups = [_members(each.unalias()) for field in fields for each in field.expressions]
    names = [name.name for each in pivot.expressions for name in _members(each)]
    values: list[Value] = [
        values_of([group[at] for group in groups if group[at:]], scope) for at in range(len(names))
    ]
    labels = [OutputColumn(field.this.name, CONSTANT) for field in fields]
    made = list(map(OutputColumn, names, values))
    kept = scope.joined.without(_column_names([each for group in groups for each in group]))
    ordered = [*made, *labels] if pivot.args.get("value_columns_first") else [*labels, *made]
    return Relation((*kept.items, *ordered), kept.tables)


def _members(node: exp.Expr) -> list[exp.Expr]:
    return node.expressions if isinstance(node, exp.Tuple) else [node.unnest()]


def _column_names(nodes: Sequence[exp.Expr]) -> set[str]:
    return {column.name for node in nodes for column in node.find_all(exp.Column)}
