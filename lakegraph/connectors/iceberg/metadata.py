"""Reads the metadata of a table or a view, as Iceberg's specifications lay it out."""

from collections.abc import Iterable, Iterator
from typing import Any

from lakegraph.connectors.engine import ObjectIds, TableInfo
from lakegraph.connectors.metastores import SCALAR_TYPES
from lakegraph.model.entities import Field, Readability, RelationType, TableFormat
from lakegraph.model.keys import DeclaredKeys
from lakegraph.model.text import made_storable
from lakegraph.sql.types import array_of, map_of, row_of

_TYPES = {
    **SCALAR_TYPES,
    "fixed": "varbinary",
    "time": "time(6)",
    "timestamp": "timestamp(6)",
    "timestamptz": "timestamp(6) with time zone",
    "timestamp_ns": "timestamp(9)",
    "timestamptz_ns": "timestamp(9) with time zone",
}


def table_info(name: str, metadata: Any) -> TableInfo:
    if "current-schema-id" in metadata and metadata.get("schemas"):
        schema = _find_by("schema-id", metadata["current-schema-id"], metadata["schemas"])
    else:
        # All that the format's first version requires.
        schema = metadata["schema"]
    return TableInfo(
        name,
        Readability.READABLE,
        None,
        RelationType.TABLE,
        TableFormat.ICEBERG,
        _comment(metadata),
        columns=_type(schema).members,
        ids=_ids(metadata.get("table-uuid"), schema),
        keys=_keys(schema),
    )


def view_info(name: str, metadata: Any) -> TableInfo:
    version = _find_by("version-id", metadata["current-version-id"], metadata["versions"])
    texts = {
        each["dialect"].lower(): made_storable(each["sql"])
        for each in version["representations"]
        if each["type"] == "sql"
    }
    return TableInfo(
        name,
        Readability.READABLE,
        None,
        RelationType.VIEW,
        comment=_comment(metadata),
        view_definition=texts.get("trino") or next(iter(texts.values()), None),
        columns=_type(_find_by("schema-id", version["schema-id"], metadata["schemas"])).members,
        # A view's fields are numbered anew in each of its versions.
        ids=_ids(metadata.get("view-uuid"), None),
    )


def _keys(schema: Any) -> DeclaredKeys:
    """Take the identifier fields for the primary key. They are a set, so in the schema's order."""
    ids = set(map(str, schema.get("identifier-field-ids") or ()))
    paths = tuple(path for id_, path in _field_ids(schema, ()) if id_ in ids) if ids else ()
    return DeclaredKeys(paths if len(paths) == len(ids) else ())


def _ids(uuid: str | None, schema: Any) -> ObjectIds | None:
    return ObjectIds(made_storable(uuid), dict(_field_ids(schema, ()))) if uuid else None


def _field_ids(type_: Any, within: tuple[str, ...]) -> Iterator[tuple[str, tuple[str, ...]]]:
    match type_:
        case {"type": "struct", "fields": fields}:
            for field in fields:
                path = (*within, made_storable(field["name"]))
                yield str(field["id"]), path
                yield from _field_ids(field["type"], path)
        case {"element": inner} | {"value": inner}:
            yield from _field_ids(inner, within)


def _find_by(key: str, value: object, items: Iterable[Any]) -> Any:
    return {item.get(key, 0): item for item in items}[value]


def _comment(metadata: Any) -> str:
    return made_storable((metadata.get("properties") or {}).get("comment") or "")


def _field(field: Any) -> Field:
    return _type(field["type"])._replace(
        name=made_storable(field["name"]),
        is_nullable=not field["required"],
        comment=made_storable(field.get("doc") or ""),
    )


def _type(type_: Any) -> Field:
    match type_:
        case {"type": "struct", "fields": fields}:
            return row_of(map(_field, fields))
        case {"type": "list", "element": element}:
            return array_of(_type(element))
        case {"type": "map", "key": key, "value": value}:
            return map_of(_type(key), _type(value))
    name = made_storable(type_).replace(" ", "")
    return Field("", _TYPES.get(name.partition("[")[0], name))
