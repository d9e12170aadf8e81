"""Resolves the columns of VALUES, UNNEST, explode and other functions in a FROM clause."""

from itertools import zip_longest

from sqlglot import exp

from lakegraph.sql.lineage.expressions import value_of, values_of
from lakegraph.sql.lineage.parsing import children
from lakegraph.sql.lineage.relations import Item, OutputColumn, Relation, UnknownColumns
from lakegraph.sql.lineage.scopes import FromItem, NameScope
from lakegraph.sql.lineage.values import CONSTANT, Value, computed, tables_of, union

_FLATTEN_COLUMNS = ("SEQ", "KEY", "PATH", "INDEX", "VALUE", "THIS")
_FIXED_COLUMNS = {
    "json_array_elements": ["value"],
    "json_array_elements_text": ["value"],
    "string_split": ["value"],
}
_OF_SCALARS = (exp.Split, exp.RegexpExtractAll, exp.GenerateSeries, exp.GenerateDateArray)


def values_relation(node: exp.Expr, scope: NameScope) -> Relation:
    rows = [row.expressions if isinstance(row, exp.Tuple) else [row] for row in node.expressions]
    values = [values_of(filter(None, cells), scope) for cells in zip_longest(*rows)]
    return Relation(tuple(OutputColumn(None, value) for value in values), tables_of(union(values)))


def spread_array(name: str, elements: Value, scope: NameScope) -> Relation:
    """Return the relation of an unnested array.

    If its elements are structs, their members can be columns too.
    """
    resolution = scope.resolution
    members = resolution.members_of(elements)
    may_be_structs = any(
        each.within or not each.is_unchanged or resolution.columns(each.table) is None
        for each in elements
    )
    if resolution.dialect != "bigquery" or (
        isinstance(members[0], UnknownColumns) and not may_be_structs
    ):
        members = ()
    if name and members:
        # `*` gives the members, and the name still refers to the whole element.
        scope.parameters[name.lower()] = elements
    return Relation(members or (OutputColumn(name, elements),), tables_of(elements))


def function_relation(node: exp.Expr, scope: NameScope) -> FromItem:
    scope.resolution.seen.add(id(node))
    function = node if isinstance(node, exp.Unnest) else node.this
    aliased = node if node.args.get("alias") or not isinstance(function, exp.Unnest) else function
    name, columns = aliased.alias, aliased.alias_column_names
    if isinstance(function, exp.Unnest):
        return _unnest(function, name, columns, scope)
    arguments = values_of([*children(node, "this"), *children(node, "rows_from")], scope)
    if isinstance(function, exp.Explode) and scope.resolution.dialect == "snowflake":
        columns, arguments = columns or list(_FLATTEN_COLUMNS), computed(arguments)
    if not columns and isinstance(function, exp.Anonymous):
        columns = _FIXED_COLUMNS.get(function.name.lower().replace("jsonb", "json"), [])
        if name and len(columns) == 1:
            scope.parameters[name.lower()] = computed(arguments)
    is_one_element = isinstance(function, exp.Explode) and len(columns) == 1
    items: list[Item] = [
        OutputColumn(column, arguments if is_one_element else computed(arguments))
        for column in columns
    ]
    if isinstance(function, exp.Posexplode) and len(columns) == 2:
        items[1] = OutputColumn(columns[1], arguments)
    if not items and isinstance(function, exp.Inline):
        items = list(scope.resolution.members_of(arguments))
    if not items and isinstance(function, exp.GenerateSeries):
        items = [OutputColumn(name or "generate_series", arguments)]
    relation = Relation(
        tuple(items) or (UnknownColumns(computed(arguments)),), tables_of(arguments)
    )
    return FromItem((name.lower(),), relation)


def _unnest(node: exp.Unnest, name: str, columns: list[str], scope: NameScope) -> FromItem:
    arrays = [value_of(array, scope) for array in node.expressions]
    everything = union(arrays)
    dialect = scope.resolution.dialect
    if dialect in ("bigquery", "redshift") and len(columns) <= 1:
        name = columns[0] if columns else name
        if isinstance(node.expressions[0], _OF_SCALARS):
            relation = Relation((OutputColumn(name, everything),), tables_of(everything))
        else:
            relation = spread_array(name, everything, scope)
    else:
        items = _unnested_items(arrays, name, columns, scope)
        relation = Relation(items, tables_of(everything))
    if offset := node.args.get("offset"):
        position = OutputColumn(offset.name if isinstance(offset, exp.Expr) else None, CONSTANT)
        relation = relation.joined_with(Relation((position,)))
    return FromItem((name.lower(),), relation)


def _unnested_items(
    arrays: list[Value], name: str, columns: list[str], scope: NameScope
) -> tuple[Item, ...]:
    if not columns and scope.resolution.dialect in ("postgres", "duckdb") and len(arrays) == 1:
        return (OutputColumn(name or "unnest", arrays[0]),)
    if len(columns) == len(arrays):
        return tuple(map(OutputColumn, columns, arrays))
    # An array of rows gives a column for each member, and a map gives two.
    members = [item for array in arrays for item in scope.resolution.members_of(array)]
    if not columns:
        return tuple(members)
    if len(members) == len(columns) and all(_is_array(array, scope) for array in arrays):
        return tuple(
            OutputColumn(name, item.value) for name, item in zip(columns, members, strict=True)
        )
    if len(arrays) > 1:
        return tuple(
            OutputColumn(column, scope.resolution.mark_unresolved(arrays)) for column in columns
        )
    return tuple(OutputColumn(column, computed(arrays[0])) for column in columns)


def _is_array(value: Value, scope: NameScope) -> bool:
    """Check that the schema rules out a map, whose members it lists as it does an array's."""
    fields = [
        scope.resolution.fields_at(each.table, each.column[:-1]).get(each.column[-1].lower())
        for each in value
        if each.column
    ]
    return all(field and not (field.data_type or "").lower().startswith("map") for field in fields)
