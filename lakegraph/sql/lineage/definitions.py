"""Analyses CREATE, ALTER and USE statements."""

from contextlib import suppress

from sqlglot import exp

from lakegraph.sql.lineage.flows import assignments_of, flow_of
from lakegraph.sql.lineage.lexer import T_SQL
from lakegraph.sql.lineage.namespace import is_temporary_name
from lakegraph.sql.lineage.parsing import children, parts_of
from lakegraph.sql.lineage.paths import path_of
from lakegraph.sql.lineage.queries import relation_of, with_ctes
from lakegraph.sql.lineage.relations import CONSTANT, OutputColumn, Relation
from lakegraph.sql.lineage.results import Analysis, Flow, TableName, Unreadable
from lakegraph.sql.lineage.scopes import NameScope, Resolution
from lakegraph.sql.lineage.updates import target_of
from lakegraph.sql.templates import has_placeholder

# These dialects match a table's column list to its query by name, not by position.
_MATCHING_BY_NAME = {"clickhouse", "mysql"}
_FIRST_SCHEMAS = {"snowflake": "PUBLIC", "duckdb": "main"} | dict.fromkeys(T_SQL, "dbo")


def analyse_create(node: exp.Create, outer: NameScope) -> Analysis:
    resolution = outer.resolution
    has_list = isinstance(node.this, exp.Schema)
    named = node.this.this if has_list else node.this
    entries = node.this.expressions if has_list else []
    properties = [each for clause in children(node, "properties") for each in clause.expressions]
    is_temporary = any(
        isinstance(each, exp.TemporaryProperty | exp.VolatileProperty) for each in properties
    )
    if is_temporary and has_placeholder(named.name) and not resolution.name_of(named):
        table: TableName = (named.name,)
    else:
        table = target_of(named, outer)
    is_temporary |= is_temporary_name(table)
    query = node.expression or next((each.this for each in children(node, "clone")), None)
    location = _location(properties, resolution)
    if not query or _copies_only_columns(query, properties, resolution):
        like = [exp.LikeProperty(this=query.copy())] if query else []
        columns = _declared_columns([*entries, *like], properties, resolution)
        if is_temporary and location:
            files = frozenset([location])
            return Analysis((Flow(table, files, starred=files),), table, None, is_temporary)
        return Analysis((), table, columns, is_temporary, location=location)
    result = relation_of(query, with_ctes(node, outer))
    if table not in resolution.reads:
        # The columns that it had before say nothing of the new table.
        resolution.namespace.learn(table, None)
    listed = _declared_columns(entries, [], resolution) or ()
    if resolution.dialect in _MATCHING_BY_NAME and any(each.args.get("kind") for each in entries):
        unfilled = tuple(OutputColumn(name, CONSTANT) for name in listed if not result.known(name))
        result = result if result.unknown_columns else Relation(unfilled).joined_with(result)
    else:
        result = resolution.with_names(result, listed, is_all=resolution.dialect != "postgres")
    roots = [*children(node, "with_"), query]
    for each in properties:
        if isinstance(each, exp.ToTableProperty):
            into = each.this.this if isinstance(each.this, exp.Schema) else each.this
            flow = _flow_into(target_of(into, outer), roots, result, resolution)
            return Analysis((flow,), table, result.names)
    flow = _flow_into(table, roots, result, resolution)
    is_view = node.kind == "VIEW" and not node.args.get("exists")
    return Analysis((flow,), table, flow.columns, is_temporary, is_view, location)


def analyse_filled(node: exp.Expr, query: exp.Expr, into: exp.Expr, scope: NameScope) -> Analysis:
    """Analyse SELECT INTO, CACHE TABLE or ALTER VIEW, where `query` fills the table in `into`."""
    table = target_of(into.this, scope)
    flow = _flow_into(table, [query], relation_of(query, scope), scope.resolution)
    is_temporary = bool(into.args.get("temporary")) or isinstance(node, exp.Cache)
    is_view = isinstance(node, exp.Alter)
    return Analysis((flow,), table, flow.columns, is_temporary or is_temporary_name(table), is_view)


def analyse_use(node: exp.Use, resolution: Resolution) -> Analysis:
    kind, defaults = node.text("kind").upper(), resolution.namespace.defaults
    if kind not in ("", "DATABASE", "SCHEMA", "CATALOG") or not node.this:
        return Analysis(())
    parts = parts_of(node.this, resolution.dialect, ())
    if not parts:
        # The tables that follow are somewhere else than before, and where is not known.
        is_schema = kind == "SCHEMA" or resolution.dialect not in _FIRST_SCHEMAS
        return Analysis((), uses=(*defaults[:-1], "") if is_schema and kind != "CATALOG" else ())
    if len(parts) != 1:
        return Analysis((), uses=parts)
    if kind == "CATALOG":
        return Analysis((), uses=(*parts, "default"))
    schema = _FIRST_SCHEMAS.get(resolution.dialect or "")
    if schema and kind != "SCHEMA":
        return Analysis((), uses=(*parts, schema))
    return Analysis((), uses=(*defaults[:-1], *parts))


def _flow_into(
    table: TableName, roots: list[exp.Expr], result: Relation, resolution: Resolution
) -> Flow:
    return flow_of(resolution, roots, table, assignments_of(result, resolution), result.names)


def _location(properties: list[exp.Expr], resolution: Resolution) -> TableName | None:
    """Return the folder that holds a table's files, if its definition gives that in full."""
    for each in (node for clause in properties for node in clause.find_all(exp.Property)):
        is_option = each.name.lower() in ("path", "external_location")
        value = each.this if isinstance(each, exp.LocationProperty) else None
        if value := value or (each.args.get("value") if is_option else None):
            with suppress(Unreadable):
                return path_of(value.name.strip("'"), resolution.dialect, resolution.namespace)
    return None


def _copies_only_columns(
    query: exp.Expr, properties: list[exp.Expr], resolution: Resolution
) -> bool:
    without_data = any(
        isinstance(each, exp.WithDataProperty) and each.args.get("no") for each in properties
    )
    is_table = isinstance(query, exp.Table) and not isinstance(query.parent, exp.Clone)
    return is_table and (without_data or resolution.dialect == "clickhouse")


def _declared_columns(
    entries: list[exp.Expr], properties: list[exp.Expr], resolution: Resolution
) -> tuple[str, ...] | None:
    names: list[str] = []
    for entry in [*entries, *properties]:
        if isinstance(entry, exp.ColumnDef | exp.Identifier | exp.Column):
            names.append(entry.name)
        elif isinstance(entry, exp.PartitionedByProperty):
            keys = entry.this.expressions
            names += [key.name for key in keys if isinstance(key, exp.ColumnDef)]
        elif isinstance(entry, exp.InheritsProperty):
            return None
        elif isinstance(entry, exp.LikeProperty):
            original = resolution.name_of(entry.this)
            fields = resolution.columns(original) if original else None
            if not fields:
                return None
            names += [field.name for field in fields]
    return tuple(dict.fromkeys(names)) or None
