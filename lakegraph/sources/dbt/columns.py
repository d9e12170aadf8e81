"""Merges a table's columns in dbt's catalog with their documentation in the manifest."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from lakegraph.model.batches import grouped
from lakegraph.model.entities import Field
from lakegraph.sources import loose
from lakegraph.sources.dbt import values
from lakegraph.sources.records import ColumnPath
from lakegraph.sources.table_names import MAX_NAME_CHARACTERS
from lakegraph.sql.row_types import members_of

MAX_NESTING = 32


class Columns(NamedTuple):
    """A table's columns, and the tags on each."""

    fields: tuple[Field, ...]
    tags: Mapping[ColumnPath, Sequence[str]]


class _Documented(NamedTuple):
    path: ColumnPath
    entry: dict[str, Any]


def catalog_columns(catalog: dict[str, Any]) -> dict[str, tuple[Field, ...]]:
    """Return each table's columns by its unique id. A table with no columns is left out."""
    tables = loose.mapping(catalog.get("sources")) | loose.mapping(catalog.get("nodes"))
    return {
        unique_id: fields
        for unique_id, table in tables.items()
        if (fields := _listed(loose.mapping(loose.mapping(table).get("columns"))))
    }


def documented_columns(entries: Sequence[dict[str, Any]], listed: Sequence[Field]) -> Columns:
    """Add the entries' documentation to the catalog's `listed` columns.

    If the catalog lists none, the documented columns are used alone.
    """
    names = {field.name.lower() for field in listed}
    documented = [
        _Documented(_path(name, column, names), column)
        for entry in entries
        for name, column in _named(loose.mapping(entry.get("columns"))).items()
    ]
    tags: dict[ColumnPath, Sequence[str]] = {}
    return Columns(_described(listed, documented, (), tags), tags)


def _named(columns: dict[str, Any]) -> dict[str, dict[str, Any]]:
    return {
        name: column
        for key, column in columns.items()
        if isinstance(column, dict)
        and (name := loose.text(column.get("name")) or loose.text(key))
        and len(name) <= MAX_NAME_CHARACTERS
    }


def _listed(columns: dict[str, Any]) -> tuple[Field, ...]:
    named = _named(columns)
    in_order = sorted(named, key=lambda name: _index(named[name]))
    # BigQuery lists each member of a struct as one more column, under a dotted name.
    by_parent = grouped(in_order, lambda name: _parent(name, named))

    def field(name: str, parent: str) -> Field:
        data_type = loose.text(named[name].get("type"))
        members = tuple(field(member, name) for member in by_parent.get(name, ()))
        return Field(
            name.removeprefix(f"{parent}.") if parent else name,
            data_type,
            comment=loose.text(named[name].get("comment")),
            members=members or members_of(data_type or ""),
        )

    return tuple(field(name, "") for name in by_parent.get("", ()))


def _index(column: dict[str, Any]) -> float:
    index = column.get("index")
    return index if isinstance(index, int | float) else float("inf")


def _parent(name: str, named: Mapping[str, object]) -> str:
    parent = name.rpartition(".")[0]
    return parent if parent in named and name.count(".") <= MAX_NESTING else ""


def _path(name: str, column: dict[str, Any], listed_names: set[str]) -> ColumnPath:
    if name.lower() in listed_names:
        return (name,)
    if (bare := values.unquoted(name)) != name:
        return (bare,)
    parts = tuple(name.split(".", MAX_NESTING))
    return parts if all(parts) and not column.get("quote") else (name,)


def _described(
    listed: Sequence[Field],
    documented: Sequence[_Documented],
    parent: ColumnPath,
    tags: dict[ColumnPath, Sequence[str]],
) -> tuple[Field, ...]:
    depth = len(parent)
    if not listed:
        spellings = grouped((each.path[depth] for each in documented), str.lower)
        listed = [Field(names[0], None) for names in spellings.values()]
    # Snowflake's catalog is in upper case, and its users document in lower case.
    by_spelling = {field.name.lower(): field.name for field in listed}
    by_spelling |= {field.name: field.name for field in listed}
    by_column = grouped(
        documented,
        lambda each: by_spelling.get(each.path[depth]) or by_spelling.get(each.path[depth].lower()),
    )

    def described(field: Field) -> Field:
        path, about = (*parent, field.name), by_column.get(field.name, ())
        own = [each.entry for each in about if len(each.path) == len(path)]
        inner = [each for each in about if len(each.path) > len(path)]
        if own_tags := loose.labels(*map(values.tags, own)):
            tags[path] = own_tags
        return field._replace(
            data_type=field.data_type or values.first_text(own, "data_type"),
            comment=values.first_text(own, "description") or field.comment,
            members=_described(field.members, inner, path, tags) if inner else field.members,
        )

    return tuple(map(described, listed))
