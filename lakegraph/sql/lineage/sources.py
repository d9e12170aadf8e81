"""Resolves a FROM clause: its tables, joins, VALUES, and functions such as UNNEST."""

from itertools import zip_longest

from sqlglot import exp

from lakegraph.sql.lineage.expressions import record_filters, value_of, values_of
from lakegraph.sql.lineage.indirect_tables import indirect_table
from lakegraph.sql.lineage.lexer import T_SQL
from lakegraph.sql.lineage.parsing import children, parts_of
from lakegraph.sql.lineage.pivots import pivoted
from lakegraph.sql.lineage.relations import (
    CONSTANT,
    Item,
    Origin,
    OutputColumn,
    Relation,
    UnknownColumns,
    Value,
    computed,
    tables_of,
    union,
)
from lakegraph.sql.lineage.results import TableName, folded
from lakegraph.sql.lineage.scopes import FromItem, NameScope
from lakegraph.sql.lineage.skimming import is_dual

_KEEPING_JOIN_COLUMNS_IN_PLACE = {"clickhouse", "duckdb", "sqlite"}
_WITH_ARRAYS_AS_TABLES = {"bigquery", "redshift"}
_WITHOUT_DUAL = T_SQL | {"bigquery", "postgres"}
_FLATTEN_COLUMNS = ("SEQ", "KEY", "PATH", "INDEX", "VALUE", "THIS")
_FIXED_COLUMNS = {
    "json_array_elements": ["value"],
    "json_array_elements_text": ["value"],
    "string_split": ["value"],
}
_OF_SCALARS = (exp.Split, exp.RegexpExtractAll, exp.GenerateSeries, exp.GenerateDateArray)


def add_from(node: exp.Expr, scope: NameScope) -> None:
    """Add one table, subquery or function to the scope, with whatever is joined to it."""
    scope.resolution.deadline.check()
    if _is_parenthesised_join(node):
        inner = scope.child_for_tables()
        add_from(node.this, inner)
        scope.sources += [FromItem((node.alias.lower(),), inner.joined)] if node.alias else []
        scope.sources += inner.sources
        scope.parameters |= inner.parameters
        scope.joined = scope.joined.joined_with(inner.joined)
    else:
        scope.add(_source(node, scope))
    add_joins(node, scope)


def add_joins(node: exp.Expr, scope: NameScope) -> None:
    # The parser files joins and lateral views apart, and either can refer to the other.
    parts = [*children(node, "joins"), *children(node, "laterals")]
    for part in sorted(parts, key=_position) if node.args.get("laterals") else parts:
        if not isinstance(part, exp.Join):
            add_from(part, scope)
        elif part.kind == "ARRAY":
            _join_arrays(part, scope)
        else:
            _join(part, scope)
            _pivot(part, scope)
    if isinstance(node, exp.Select):
        _pivot(node, scope)


def table_source(table: TableName, relation: Relation, alias: str) -> FromItem:
    return FromItem(folded((alias,) if alias else table), relation, Origin(table, ()))


def _is_parenthesised_join(node: exp.Expr) -> bool:
    inner = node
    while isinstance(inner, exp.Subquery) and not inner.args.get("pivots"):
        inner = inner.this
        if isinstance(inner, exp.Subquery) and inner.args.get("joins"):
            return True
    return inner is not node and isinstance(inner, exp.Table)


def _position(node: exp.Expr) -> float:
    starts = (each.meta.get("start") for each in node.find_all(exp.Identifier))
    return float(next(filter(None, starts), "inf"))


def _source(node: exp.Expr, scope: NameScope) -> FromItem:
    source = _unpivoted_source(node, scope)
    for pivot in [node] if isinstance(node, exp.MatchRecognize) else children(node, "pivots"):
        name = (pivot.alias.lower(),) if pivot.alias else source.name
        source = FromItem(name, pivoted(pivot, [source], source.relation, scope))
    return source


def _unpivoted_source(node: exp.Expr, scope: NameScope) -> FromItem:
    resolution = scope.resolution
    name = (node.alias.lower(),)
    if isinstance(node, exp.MatchRecognize):
        return _source(node.this, scope)
    if isinstance(node, exp.Table) and isinstance(node.this, exp.SemanticView):
        resolution.seen.add(id(node))
        return FromItem(name, _semantic_view(node.this, scope))
    if isinstance(node, exp.Stream):
        return _source(
            node.this.unnest() if node.this.unnest().alias or not node.this.alias else node.this,
            scope,
        )
    if (indirect := indirect_table(node, scope)) is not None:
        source = FromItem((node.alias_or_name.lower(),), indirect)
    elif isinstance(node, exp.Table) and (parts := parts_of(node, resolution.dialect, ())):
        source = _table(node, parts, scope)
    elif isinstance(node, exp.Subquery):
        # A subquery that is not LATERAL cannot see the tables beside it.
        outer = scope
        while outer.parent and outer.has_tables:
            outer = outer.parent
        source = FromItem(name, outer.subquery(node.this))
    elif isinstance(node, exp.Lateral) and isinstance(node.this, exp.Query):
        source = FromItem((node.alias.lower() or node.this.alias.lower(),), _lateral(node, scope))
    elif isinstance(node, exp.Values):
        source = FromItem(name, values_relation(node, scope))
    else:
        return function_relation(node, scope)
    if not node.alias_column_names:
        return source
    renamed = resolution.with_names(source.relation, node.alias_column_names, is_all=False)
    return FromItem(source.name, renamed)


def _lateral(node: exp.Lateral, scope: NameScope) -> Relation:
    relation = scope.subquery(node.this)
    return scope.resolution.with_names(relation, node.this.alias_column_names, is_all=False)


def _table(node: exp.Table, parts: TableName, scope: NameScope) -> FromItem:
    resolution = scope.resolution
    table = resolution.name_of(node)
    name = ((node.alias or parts[-1]).lower(),)
    if len(parts) == 1 and (common_table := scope.common_table(parts[0])):
        return FromItem(name, common_table)
    if is_dual(parts) and resolution.dialect not in _WITHOUT_DUAL:
        return FromItem(name, Relation())
    if len(parts) > 1 and resolution.dialect in _WITH_ARRAYS_AS_TABLES and _is_array(parts, scope):
        return FromItem(name, spread_array(name[0], scope.column(parts), scope))
    # sqlglot takes the `#` off a temporary table's name wherever it stands.
    alias = node.alias or (node.name if table[-1].startswith(("#", "@")) else "")
    return table_source(table, resolution.read(table), alias)


def _is_array(parts: TableName, scope: NameScope) -> bool:
    sources = scope.sources_named(parts[:1])
    return any(len(source.name) == 1 or source.relation.known(parts[1]) for source in sources)


def _semantic_view(view: exp.SemanticView, scope: NameScope) -> Relation:
    """Resolve a semantic view, whose columns are its metrics and dimensions."""
    inner = scope.child()
    add_from(view.this, inner)
    items = [each for key in ("dimensions", "metrics", "facts") for each in children(view, key)]
    outputs = tuple(OutputColumn(item.output_name or None, value_of(item, inner)) for item in items)
    record_filters(children(view, "where"), inner)
    return Relation((*outputs, *inner.joined.unknown_columns), inner.joined.tables)


def _join(join: exp.Join, scope: NameScope) -> None:
    resolution = scope.resolution
    left, right_scope = scope.joined, scope.child_for_tables()
    add_from(join.this, right_scope)
    right = right_scope.joined
    scope.sources += right_scope.sources
    scope.parameters |= right_scope.parameters
    scope.joined = left.joined_with(right)
    names = [key.name for key in children(join, "using")]
    for key in children(join, "using"):
        resolution.skip_columns(key)
    if join.method == "NATURAL":
        names = [output.name for output in left.outputs if output.name and right.known(output.name)]
        if left.unknown_columns or right.unknown_columns:
            resolution.unresolved |= scope.joined.tables
    if names:
        scope.joined = _joined_using(names, left, right, join.side, scope)
    record_filters([*children(join, "on"), *children(join, "match_condition")], scope)
    if join.kind in ("SEMI", "ANTI"):
        scope.joined = right if join.side == "RIGHT" else left


def _joined_using(
    names: list[str], left: Relation, right: Relation, side: str, scope: NameScope
) -> Relation:
    keys = {}
    for name in names:
        from_left, from_right = scope.column_of(left, name), scope.column_of(right, name)
        both = scope.resolution.record_named(from_left | from_right)
        scope.resolution.filters |= both
        value = {"LEFT": from_left, "RIGHT": from_right}.get(side, both)
        keys[name.lower()] = OutputColumn(name, value)
    if scope.resolution.dialect in _KEEPING_JOIN_COLUMNS_IN_PLACE and not left.unknown_columns:
        items = tuple(keys.get((each.name or "").lower(), each) for each in left.outputs)
        return Relation(items, left.tables).joined_with(right.without(set(names)))
    return Relation(tuple(keys.values())).joined_with(left.joined_with(right).without(set(names)))


def _join_arrays(join: exp.Join, scope: NameScope) -> None:
    for array in (join.this, *join.expressions):
        value = value_of(array, scope)
        scope.resolution.filters |= value
        if array.alias:
            scope.parameters[array.alias.lower()] = value


def _pivot(node: exp.Expr, scope: NameScope) -> None:
    """Resolve a PIVOT. After a join, it reshapes all the tables before it."""
    for pivot in children(node, "pivots"):
        scope.joined = pivoted(pivot, scope.sources, scope.joined, scope.parent or scope)
        scope.sources = [FromItem((pivot.alias.lower(),), scope.joined)]


def values_relation(node: exp.Expr, scope: NameScope) -> Relation:
    rows = [row.expressions if isinstance(row, exp.Tuple) else [row] for row in node.expressions]
    values = [
        union(scope.resolution.named(value_of(cell, scope), cell, None) for cell in cells if cell)
        for cells in zip_longest(*rows)
    ]
    return Relation(tuple(OutputColumn(None, value) for value in values), tables_of(union(values)))


def spread_array(name: str, elements: Value, scope: NameScope) -> Relation:
    """Return the relation of an unnested array. A struct's members can be columns too."""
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
    arguments = scope.resolution.named(arguments, function or node, ", ".join(columns) or name)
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
    items = items or [UnknownColumns(computed(arguments))]
    return FromItem((name.lower(),), Relation(tuple(items), tables_of(arguments)))


def _unnest(node: exp.Unnest, name: str, columns: list[str], scope: NameScope) -> FromItem:
    arrays = [
        scope.resolution.named(value_of(array, scope), node, None) for array in node.expressions
    ]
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
    if len(members) == len(columns) and all(_is_no_map(array, scope) for array in arrays):
        return tuple(map(OutputColumn, columns, (item.value for item in members)))
    value = scope.resolution.mark_unresolved(arrays) if len(arrays) > 1 else computed(arrays[0])
    return tuple(OutputColumn(column, value) for column in columns)


def _is_no_map(value: Value, scope: NameScope) -> bool:
    """Check that the schema rules out a map, whose members it lists as it does an array's."""
    fields = [
        scope.resolution.fields_at(each.table, each.column[:-1]).get(each.column[-1].lower())
        for each in value
        if each.column
    ]
    return all(field and not (field.data_type or "").lower().startswith("map") for field in fields)
