"""Reads what a Delta table's log says about it."""

import json
import logging
import os
import re
from datetime import datetime, timedelta
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from lakegraph.connectors.lake.folders import LOG_FOLDER, address_of
from lakegraph.connectors.lake.worker import is_unsupported
from lakegraph.connectors.reading import UnsupportedTable
from lakegraph.model.entities import Field
from lakegraph.model.errors import BrokenTable
from lakegraph.model.intervals import EPOCH
from lakegraph.model.paths import column_path
from lakegraph.model.text import made_storable
from lakegraph.sql.row_types import distinct_members

_FIELD_NAME = re.compile(r'("(?:[^"]|"")*"|\w+):')

log = logging.getLogger(__name__)


class DeltaMetadata(NamedTuple):
    description: str
    columns: tuple[Field, ...]
    partition_columns: tuple[str, ...]
    created_at: datetime | None
    # Whether reading its rows takes features that the library may lack.
    has_reader_features: bool


def read_metadata(engine: str, table: Path) -> DeltaMetadata | BrokenTable:
    """The error stands in for a log that is broken, or that needs an unknown feature."""
    # Imported on first use, to keep a start on an existing snapshot quick and small.
    from deltalake.exceptions import DeltaError

    try:
        with os.scandir(table / LOG_FOLDER) as entries:
            files = sorted((e.name, e.stat().st_size, e.stat().st_mtime_ns) for e in entries)
        return _read_version(table, hash(tuple(files)))
    except (DeltaError, OSError) as error:
        log.warning("Cannot open the Delta table at %s: %s", table, error)
        return UnsupportedTable(engine) if is_unsupported(error) else BrokenTable(engine)


@lru_cache(maxsize=10_000)
def _read_version(table: Path, _state_of_log: int) -> DeltaMetadata:
    from deltalake import DeltaTable

    with address_of(table) as address:
        opened = DeltaTable(address)
    metadata = opened.metadata()
    is_dated = metadata.created_time and 0 < metadata.created_time < 2**47
    return DeltaMetadata(
        made_storable(metadata.description or ""),
        _members(json.loads(opened.schema().to_json())),
        tuple(metadata.partition_columns),
        EPOCH + timedelta(milliseconds=metadata.created_time) if is_dated else None,
        bool(opened.protocol().reader_features),
    )


def names_in(data_type: str) -> list[str]:
    """The names of the fields, at every depth, in a type as it is spelt here."""
    return [name.replace('"', "") for name in _FIELD_NAME.findall(data_type)]


def _members(type_: Any) -> tuple[Field, ...]:
    match type_:
        case {"type": "struct", "fields": fields}:
            return tuple(map(_field, fields))
        case {"type": "array", "elementType": element}:
            return _members(element)
        case {"type": "map", "keyType": key, "valueType": value}:
            return distinct_members(_members(key), _members(value))
    return ()


def _field(field: Any) -> Field:
    comment = field["metadata"].get("comment")
    return Field(
        made_storable(field["name"]),
        made_storable(_spelling(field["type"])),
        field["nullable"],
        made_storable(comment) if isinstance(comment, str) else None,
        _members(field["type"]),
    )


def _spelling(type_: Any) -> str:
    match type_:
        case {"type": "struct", "fields": fields}:
            members = (f"{column_path([f['name']])}:{_spelling(f['type'])}" for f in fields)
            return f"struct<{','.join(members)}>"
        case {"type": "array", "elementType": element}:
            return f"array<{_spelling(element)}>"
        case {"type": "map", "keyType": key, "valueType": value}:
            return f"map<{_spelling(key)},{_spelling(value)}>"
    return str(type_)
