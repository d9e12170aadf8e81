"""Describes a Data Catalog entry, by the parameters that each kind of writer leaves on it."""

import json
import re
from base64 import b64decode
from collections.abc import Mapping
from typing import Any

from lakegraph.connectors.engine import TableInfo
from lakegraph.connectors.metastores import MALFORMED, SCALAR_TYPES
from lakegraph.model.entities import Field, Readability, RelationType, TableFormat
from lakegraph.model.text import made_storable
from lakegraph.sql.types import array_of, map_of, members_of, row_of, split_arguments

# How Trino and Athena store a view.
_ENCODED_VIEW = re.compile(r"/\* Presto (Materialized )?View: (.*) \*/", re.DOTALL)
# What Spark and Trino put in place of the columns of a Delta table, which are in its log.
_PLACEHOLDER = [("col", "array<string>")]
_CONTAINER = re.compile(r"(\w+)\s*<(.*)>", re.DOTALL)
_PUNCTUATION = re.compile(r"[<(,)>]")
_HIVE_TYPES = {**SCALAR_TYPES, "decimal": "decimal(10,0)"}
# For Iceberg, Glue has `timestamp` both with a time zone and without, so that is left as it is.
_HIVE_TYPES_BY_FORMAT: Mapping[TableFormat | None, Mapping[str, str]] = {
    None: {"timestamp": "timestamp(3)"},
    TableFormat.HIVE: {"timestamp": "timestamp(3)"},
    TableFormat.DELTA: {
        "timestamp": "timestamp(3) with time zone",
        "timestamp_ntz": "timestamp(6)",
    },
}


def table_info(table: Any) -> TableInfo:
    is_view = table.get("TableType") == "VIRTUAL_VIEW"
    table_format = None if is_view else _format_of(table)
    kind = RelationType.VIEW if is_view else RelationType.TABLE
    try:
        if encoded := is_view and _ENCODED_VIEW.fullmatch(table.get("ViewOriginalText", "")):
            return _encoded_view(table["Name"], encoded)
        return _from_glue(table, kind, table_format)
    except MALFORMED:
        return TableInfo(table["Name"], Readability.BROKEN, None, kind, table_format)


def _format_of(table: Any) -> TableFormat:
    parameters = table.get("Parameters", {})
    providers = {
        parameters.get(k, "").lower() for k in ("table_type", "spark.sql.sources.provider")
    }
    reader = table.get("StorageDescriptor", {}).get("InputFormat", "")
    if "iceberg" in providers:
        return TableFormat.ICEBERG
    if "delta" in providers:
        return TableFormat.DELTA
    if "hudi" in providers or ".Hoodie" in reader:
        return TableFormat.HUDI
    return TableFormat.HIVE


def _from_glue(table: Any, kind: RelationType, table_format: TableFormat | None) -> TableInfo:
    # These two formats keep their schema in their own files, and Glue has at most a copy.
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
        kind,
        table_format,
        made_storable(comment) if comment else no_comment,
        made_storable(definition) if definition else None,
        list(columns.values()),
    )


def _column(column: Any, table_format: TableFormat | None, no_comment: str | None) -> Field:
    parameters = column.get("Parameters", {})
    if exact := parameters.get("trino_type_id"):
        field = _trino_type(exact)
    elif column.get("Type"):
        field = _hive_type(made_storable(column["Type"]), table_format)
    else:
        field = Field("", None)
    is_nullable = {"true": True, "false": False}.get(parameters.get("iceberg.field.optional"))
    if parameters.get("trino_not_null") == "true":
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


def _hive_type(text: str, table_format: TableFormat | None) -> Field:
    """Translate a Hive type into Trino's. Text that cannot be read is kept as it is.

    sqlglot cannot read these: a member's name is never quoted, as in `struct<post code:string>`.
    """
    scalars = {**_HIVE_TYPES, **_HIVE_TYPES_BY_FORMAT.get(table_format, {})}
    try:
        return _parse_hive_type(text, scalars)
    except (ValueError, RecursionError):
        return Field("", text)


def _parse_hive_type(text: str, scalars: Mapping[str, str]) -> Field:
    if not (container := _CONTAINER.fullmatch(text.strip())):
        if not re.fullmatch(r"[\w ]+(\([\d, ]+\))?", text.strip()):
            raise ValueError(text)
        scalar = re.sub(r"\s*([(,)])\s*", r"\1", text.strip().lower())
        return Field("", scalars.get(scalar, scalar))
    match container[1].lower(), split_arguments(container[2], _PUNCTUATION):
        case "array", [element]:
            return array_of(_parse_hive_type(element, scalars))
        case "map", [key, value]:
            return map_of(_parse_hive_type(key, scalars), _parse_hive_type(value, scalars))
        case "struct", members:
            named = (member.split(":", 1) for member in members)
            return row_of(
                _parse_hive_type(t, scalars)._replace(name=name.strip(" `")) for name, t in named
            )
    raise ValueError(text)
