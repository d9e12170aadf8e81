"""What an entry of the Data Catalog is, from the marks that each writer leaves on it."""

import json
import re
from base64 import b64decode
from typing import Any

from lakegraph.connectors.engine import TableInfo
from lakegraph.connectors.glue.hive_types import hive_type
from lakegraph.model.entities import Field, Readability, RelationType, TableFormat
from lakegraph.model.text import made_storable
from lakegraph.sql.row_types import members_of

# How Trino and Athena store a view.
_ENCODED_VIEW = re.compile(r"/\* Presto (Materialized )?View: (.*) \*/", re.DOTALL)
# What Spark and Trino put in place of the columns of a Delta table, which are in its log.
_PLACEHOLDER = [("col", "array<string>")]


def table_info(table: Any) -> TableInfo:
    is_view = table.get("TableType") == "VIRTUAL_VIEW"
    table_format = None if is_view else _format_of(table)
    try:
        if encoded := is_view and _ENCODED_VIEW.fullmatch(table.get("ViewOriginalText", "")):
            return _encoded_view(table["Name"], encoded)
        return _plain(table, table_format)
    except (LookupError, TypeError, ValueError, AttributeError, RecursionError):
        return TableInfo(
            table["Name"], Readability.BROKEN, None, _relation_type(table_format), table_format
        )


def _relation_type(table_format: TableFormat | None) -> RelationType:
    return RelationType.TABLE if table_format else RelationType.VIEW


def _format_of(table: Any) -> TableFormat:
    parameters = table.get("Parameters", {})
    marks = {parameters.get(k, "").lower() for k in ("table_type", "spark.sql.sources.provider")}
    reader = table.get("StorageDescriptor", {}).get("InputFormat", "")
    if "iceberg" in marks:
        return TableFormat.ICEBERG
    if "delta" in marks:
        return TableFormat.DELTA
    if "hudi" in marks or ".Hoodie" in reader:
        return TableFormat.HUDI
    return TableFormat.HIVE


def _plain(table: Any, table_format: TableFormat | None) -> TableInfo:
    # These two keep the truth in their own files, and Glue has at most a copy.
    is_copy = table_format in (TableFormat.ICEBERG, TableFormat.DELTA)
    storage = table.get("StorageDescriptor", {}) if is_copy else table["StorageDescriptor"]
    stored = storage.get("Columns", [])
    if is_copy and [(column["Name"], column.get("Type")) for column in stored] == _PLACEHOLDER:
        stored = []
    elif stored or not is_copy:
        stored = [*stored, *table.get("PartitionKeys", [])]
    no_comment = None if is_copy else ""
    columns = {
        column["Name"]: _column(column, table_format, no_comment)
        for column in stored
        # Iceberg goes on listing the columns that were dropped or renamed.
        if column.get("Parameters", {}).get("iceberg.field.current") != "false"
    }
    comment = table.get("Parameters", {}).get("comment") or table.get("Description")
    definition = None if table_format else table.get("ViewOriginalText")
    return TableInfo(
        table["Name"],
        Readability.READABLE,
        None,
        _relation_type(table_format),
        table_format,
        made_storable(comment) if comment else no_comment,
        made_storable(definition) if definition else None,
        list(columns.values()),
    )


def _column(column: Any, table_format: TableFormat | None, no_comment: str | None) -> Field:
    marks = column.get("Parameters", {})
    if exact := marks.get("trino_type_id"):
        field = _trino_type(exact)
    elif column.get("Type"):
        field = hive_type(made_storable(column["Type"]), table_format)
    else:
        field = Field("", None)
    is_nullable = {"true": True, "false": False}.get(marks.get("iceberg.field.optional"))
    if marks.get("trino_not_null") == "true":
        is_nullable = False
    return field._replace(
        name=made_storable(column["Name"]),
        is_nullable=True if table_format is TableFormat.HIVE else is_nullable,
        comment=made_storable(column["Comment"]) if column.get("Comment") else no_comment,
    )


def _encoded_view(name: str, encoded: re.Match[str]) -> TableInfo:
    view = json.loads(b64decode(encoded[2]))
    columns = [
        _trino_type(column["type"])._replace(
            name=made_storable(column["name"]), comment=made_storable(column.get("comment") or "")
        )
        for column in view["columns"]
    ]
    return TableInfo(
        name,
        Readability.READABLE,
        None,
        RelationType.MATERIALIZED_VIEW if encoded[1] else RelationType.VIEW,
        comment=made_storable(view.get("comment") or ""),
        view_definition=made_storable(view["originalSql"]),
        columns=columns,
    )


def _trino_type(type_id: str) -> Field:
    return Field("", made_storable(type_id), members=members_of(made_storable(type_id)))
