"""Resolves the columns of UNION, INTERSECT and EXCEPT."""

from sqlglot import exp

from lakegraph.sql.lineage.relations import Item, OutputColumn, Relation, UnknownColumns
from lakegraph.sql.lineage.resolution import Resolution
from lakegraph.sql.lineage.values import CONSTANT, indirect, union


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
        return Relation((UnknownColumns(CONSTANT),), tables)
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
    """Return where the relation has unknown columns.

    Unknown columns line up only with the very same unknown columns.
    """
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
    return (
        (UnknownColumns(CONSTANT), *outputs.values())
        if unknown_columns
        else tuple(outputs.values())
    )
