"""Finds a column in a dataset's schema, and adds the columns that the schema lacks."""

from collections.abc import Iterable, Iterator

from lakegraph.model.entities import Field
from lakegraph.model.paths import folded_path
from lakegraph.sources import loose
from lakegraph.sources.datahub.drafts import Draft, Value
from lakegraph.sources.datahub.field_paths import column_of, is_in_key
from lakegraph.sources.datahub.urns import simple_urn
from lakegraph.sources.records import ColumnPath
from lakegraph.sources.write_back import Subject
from lakegraph.sql.type_families import Family, base_name, family_of

# Marks a schema as the gateway's own. Ingestion replaces the whole aspect, this mark included.
_OUR_MARK = {"com.linkedin.schema.OtherSchema": {"rawSchema": "Written by Lakegraph."}}
_TYPES = {
    **dict.fromkeys([Family.INTEGER, Family.DECIMAL, Family.FLOAT], "Number"),
    **dict.fromkeys([Family.TEXT, Family.UUID], "String"),
    **dict.fromkeys([Family.TIME, Family.TIMESTAMP], "Time"),
    Family.BOOLEAN: "Boolean",
    Family.DATE: "Date",
    Family.ROW: "Record",
}
_TYPES_BY_NAME = {"array": "Array", "map": "Map", "binary": "Bytes", "varbinary": "Bytes"}


def is_spellable(column: ColumnPath) -> bool:
    """Check whether the column can be written as a field path, which cannot quote a dot."""
    return column_of(".".join(column)) == column


def ingested_entries(dataset: Draft, column: ColumnPath) -> list[Value]:
    return _matching(dataset["schemaMetadata"].get("fields"), column)


def edited_entries(dataset: Draft, column: ColumnPath) -> list[Value]:
    return _matching(dataset["editableSchemaMetadata"].get("editableSchemaFieldInfo"), column)


def field_paths(dataset: Draft, column: ColumnPath) -> list[str]:
    """Return the column's field paths as DataHub spells them. An edit goes to the first."""
    entries = ingested_entries(dataset, column) or edited_entries(dataset, column)
    return [entry["fieldPath"] for entry in entries]


def entry_to_edit(dataset: Draft, column: ColumnPath) -> Value:
    path = next(iter(field_paths(dataset, column)), ".".join(column))
    entries: list[Value] = dataset["editableSchemaMetadata"].setdefault(
        "editableSchemaFieldInfo", []
    )
    if not (entry := next((each for each in entries if each.get("fieldPath") == path), None)):
        entries.append(entry := {"fieldPath": path})
    return entry


def complete_schema(dataset: Draft, subject: Subject) -> None:
    """Add the subject's columns to the dataset's schema.

    This never removes a column, since the subject lacks those that are hidden from the caller.
    """
    schema, seen = dataset["schemaMetadata"], dict(_flattened(subject.columns))
    # Another source may list only some columns, and a schema is assumed to list them all.
    if not schema and subject.scheme and seen:
        schema.update(
            schemaName=subject.qualified_name,
            platform=simple_urn("dataPlatform", dataset.urn.parts[0]),
            version=0,
            hash="",
            platformSchema=_OUR_MARK,
            fields=[_entry(path, field) for path, field in seen.items()],
        )
        # An edit is read only while its column is in the schema.
        edited = loose.mappings(dataset["editableSchemaMetadata"].get("editableSchemaFieldInfo"))
        _add(schema, filter(None, (column_of(each.get("fieldPath")) for each in edited)), seen)
    elif schema.get("platformSchema") == _OUR_MARK:
        _add(schema, seen, seen)
        for entry in schema["fields"]:
            if field := seen.get(path := column_of(entry["fieldPath"])):
                entry.update(_entry(path, field))
    if schema.get("fields") and subject.column:
        _add(schema, (subject.column[: n + 1] for n in range(len(subject.column))), seen)
    elif subject.column:
        entry_to_edit(dataset, subject.column)


def _add(schema: Value, columns: Iterable[ColumnPath], seen: dict[ColumnPath, Field]) -> None:
    present = {folded_path(column_of(entry.get("fieldPath"))) for entry in schema["fields"]}
    for column in columns:
        if (key := folded_path(column)) not in present:
            present.add(key)
            schema["fields"].append(_entry(column, seen.get(column, Field(column[-1], None))))


def _matching(entries: object, column: ColumnPath) -> list[Value]:
    """Return the column's entries, ignoring case unless some match exactly.

    An entry in a message's value comes before one in its key.
    """
    key = folded_path(column)
    alike = [
        e for e in loose.mappings(entries) if folded_path(column_of(e.get("fieldPath"))) == key
    ]
    exact = [entry for entry in alike if column_of(entry["fieldPath"]) == column]
    return sorted(exact or alike, key=lambda entry: is_in_key(entry["fieldPath"]))


def _flattened(
    fields: Iterable[Field], within: ColumnPath = ()
) -> Iterator[tuple[ColumnPath, Field]]:
    for field in fields:
        if is_spellable(path := (*within, field.name)):
            yield path, field
            yield from _flattened(field.members, path)


def _entry(column: ColumnPath, field: Field) -> Value:
    by_name = _TYPES_BY_NAME.get(base_name(field.data_type))
    type_ = by_name or _TYPES.get(family_of(field.data_type), "Null")
    return {
        "fieldPath": ".".join(column),
        "type": {"type": {f"com.linkedin.schema.{type_}Type": {}}},
        "nativeDataType": field.data_type or "",
        "nullable": field.is_nullable is not False,
    }
