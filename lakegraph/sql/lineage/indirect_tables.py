"""Resolves what a FROM clause reads without naming a table: files, collections and functions."""

from sqlglot import exp

from lakegraph.sql.lineage.expressions import record_filters
from lakegraph.sql.lineage.moves import UNKNOWN_NAME
from lakegraph.sql.lineage.namespace import variable_table
from lakegraph.sql.lineage.parsing import children, parts_of
from lakegraph.sql.lineage.paths import path_of
from lakegraph.sql.lineage.relations import Relation, opaque
from lakegraph.sql.lineage.results import TableName, Unreadable
from lakegraph.sql.lineage.scopes import NameScope

# Spark reads files as ``parquet.`path` ``.
_FILE_FORMATS = ("avro", "binaryfile", "csv", "delta", "json", "orc", "parquet", "text")
_READING_FILES = (
    *("read_files", "cloud_files", "read_parquet", "read_csv", "read_csv_auto", "read_json"),
    *("read_json_auto", "s3", "gcs", "hdfs", "file"),
)


def indirect_table(node: exp.Expr, scope: NameScope) -> Relation | None:
    """Resolve such an item of a FROM clause. Returns None for any other item."""
    resolution = scope.resolution
    try:
        table = table_behind(node, scope)
    except Unreadable as error:
        resolution.seen.update(
            map(id, node.find_all(exp.Table)) if not node.args.get("joins") else [id(node)]
        )
        resolution.problem = str(error)
        return opaque()
    if not table:
        return None
    resolution.seen.add(id(node))
    if call := _call_in(node):
        record_filters(list(call.iter_expressions()), scope)
    return resolution.read(table)


def table_behind(node: exp.Expr, scope: NameScope) -> TableName:
    """Return the path or temporary table that an item stands for, if it stands for one.

    Raises `Unreadable` if it is a table or a path whose name is not known.
    """
    resolution = scope.resolution
    dialect, namespace = resolution.dialect, resolution.namespace
    if call := _call_in(node):
        return _called(call, node, scope)
    if not isinstance(node, exp.Table) or not node.this or isinstance(node.this, exp.Query):
        return ()
    is_quoted_path = "/" in node.name and (
        node.db.lower() in _FILE_FORMATS or (not node.db and dialect == "duckdb")
    )
    is_stage = dialect == "snowflake" and node.name.startswith("@")
    if is_quoted_path or is_stage:
        return path_of(node.name, dialect, namespace)
    is_name = all(
        isinstance(p, exp.Identifier | exp.Parameter | exp.Placeholder) for p in node.parts
    )
    if not is_name or parts_of(node, dialect, ()):
        return ()
    # A temporary table needs no known name, as long as the script spells it in one way.
    if temporary := namespace.temporary_names.get(node.name.lower()):
        return temporary
    raise Unreadable(UNKNOWN_NAME)


def _call_in(node: exp.Expr) -> exp.Expr | None:
    """Return the function that an item calls, or else the argument of its `TABLE(…)`."""
    if not isinstance(node, exp.Table | exp.TableFromRows | exp.Lateral):
        return None
    call: exp.Expr | None = node.this.expression if isinstance(node.this, exp.Dot) else node.this
    if isinstance(call, exp.Anonymous) and call.name.upper() == "TABLE" and call.expressions:
        call = call.expressions[0]
    elif not isinstance(call, exp.Func) and not isinstance(node, exp.TableFromRows):
        return None
    return call.expression if isinstance(call, exp.Dot) else call


def _called(call: exp.Expr, item: exp.Expr, scope: NameScope) -> TableName:
    dialect, namespace = scope.resolution.dialect, scope.resolution.namespace
    if isinstance(call, exp.Column | exp.Placeholder | exp.Parameter):
        if dialect == "oracle" and call.name.lower() in namespace.variables:
            scope.resolution.skip_columns(call)
            return variable_table(call.name.lower())
        if dialect == "snowflake":
            raise Unreadable(UNKNOWN_NAME)
    if not isinstance(call, exp.Func):
        return ()
    name = call.name if isinstance(call, exp.Anonymous) else call.sql_name()
    if name.lower() in _READING_FILES:
        first = next(iter([*children(call, "this"), *call.expressions]), None)
        is_text = first is not None and first.is_string
        return path_of(first.name if first and is_text else "", dialect, namespace)
    if not isinstance(call, exp.Anonymous):
        return ()
    qualifier = [item.text("catalog"), item.text("db")]
    if isinstance(call.parent, exp.Dot):
        qualifier += [each.name for each in call.parent.this.find_all(exp.Identifier, bfs=False)]
    return namespace.result_of((*filter(None, qualifier), *name.split("."))) or ()
