"""Finds the DataHub entities and schema entries that hold an edit, and creates what they lack.

The primary entity takes the edit. It must have enough aspects to be read back as the same subject.
"""

from collections.abc import Iterable, Iterator, Sequence

from lakegraph.model.entities import EntityKind, Field
from lakegraph.model.paths import folded_path
from lakegraph.sources import coerce
from lakegraph.sources.coerce import Json
from lakegraph.sources.datahub.aspect_edits import EntityDraft
from lakegraph.sources.datahub.entities import TYPES
from lakegraph.sources.datahub.names import DatasetNames, is_model
from lakegraph.sources.datahub.urns import (
    Urn,
    column_of,
    escaped,
    is_in_key,
    is_too_long,
    simple_urn,
)
from lakegraph.sources.records import ColumnPath
from lakegraph.sources.write_back import Subject
from lakegraph.sql.types import Family, base_name, family_of

_SUBTYPES = {EntityKind.CATALOG: "Database", EntityKind.SCHEMA: "Schema"}
_OF_ANY = ("status", "dataPlatformInstance")
_DEFINING = {
    "container": (*_OF_ANY, "containerProperties", "subTypes"),
    "dataset": (*_OF_ANY, "datasetProperties", "schemaMetadata", "editableSchemaMetadata"),
}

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


class EditTargets:
    """The DataHub entities that represent the subject of one edit."""

    def __init__(self, subject: Subject, names: DatasetNames) -> None:
        self._subject = subject
        self._names = names
        # The first URN takes the edit. The rest are siblings, which must not contradict it.
        self.urns = self._urns()

    @property
    def aspects(self) -> Sequence[str]:
        """The aspects that `can_hold` and `complete` need."""
        return _DEFINING.get(self.urns[0].type) or TYPES[self.urns[0].type].aspects

    def can_hold(self, draft: EntityDraft) -> bool:
        """Check whether a later sync would find an edit that was written to this entity."""
        if draft.urn.type == "container" and (properties := draft["containerProperties"]):
            return self._names.kind_of_container(properties) is self._subject.kind
        # A delete is undone only if an engine confirms that the subject exists.
        is_gone = draft.is_removed or not (draft.stored or draft.urn.type == "dataset")
        return bool(self._subject.scheme) or not is_gone

    def complete(self, draft: EntityDraft) -> None:
        """Add the aspects that an entity lacks, without replacing anything that ingestion wrote."""
        subject = self._subject
        if draft.is_removed or not draft.stored:
            draft["status"]["removed"] = False
        if draft.urn.type == "container" and not draft["containerProperties"]:
            self._define_container(draft)
        elif draft.urn.type == "dataset":
            if not draft["datasetProperties"]:
                properties = {"name": subject.name, "qualifiedName": subject.qualified_name}
                draft["datasetProperties"].update(properties)
                _set_platform(draft, *self._names.split(draft.urn)[0][:2])
            complete_schema(draft, subject)

    def _urns(self) -> list[Urn]:
        subject = self._subject
        if subject.kind in _SUBTYPES:
            return list(filter(None, [Urn.parse(subject.urn)]))
        known = [urn for urn in map(Urn.parse, subject.parts) if urn and urn.type in TYPES]
        if subject.kind is not EntityKind.DATASET:
            return known
        known.sort(key=lambda urn: (urn.parts[0] != subject.platform, is_model(urn)))
        if known and (known[0].parts[0] == subject.platform or not is_model(known[0])):
            return known
        return [*self._new_urns()[:1], *known]

    def _new_urns(self) -> list[Urn]:
        """Return URNs for a new dataset. Those in a deployment that DataHub has come first."""
        subject, names = self._subject, self._names
        urns = [
            urn
            for name in subject.names
            for urn in names.spellings(name)
            if not subject.scheme or urn.parts[0] == subject.platform
            if not is_too_long(urn.text) and subject.is_named(names.of(urn))
            if names.admits(names.split(urn)[0])
        ]
        return sorted(urns, key=lambda urn: (is_model(urn), names.split(urn)[0] not in names.found))

    def _define_container(self, draft: EntityDraft) -> None:
        subject, scheme = self._subject, self._subject.scheme
        assert scheme
        key = {"platform": scheme.platform, "env": scheme.env}
        key |= {"instance": scheme.instance} if scheme.instance else {}
        key |= zip(("database", "schema"), subject.path, strict=False)
        draft["containerProperties"].update(name=subject.name, customProperties=key)
        draft["subTypes"].setdefault("typeNames", [_SUBTYPES[subject.kind]])
        _set_platform(draft, scheme.platform, scheme.instance)


def _set_platform(draft: EntityDraft, platform: str, instance: str | None) -> None:
    if not (aspect := draft["dataPlatformInstance"]):
        aspect["platform"] = urn = simple_urn("dataPlatform", platform)
        if instance:
            aspect["instance"] = f"urn:li:dataPlatformInstance:({urn},{escaped(instance)})"


def is_spellable(column: ColumnPath) -> bool:
    """Check whether the column can be written as a field path, which cannot quote a dot."""
    return column_of(".".join(column)) == column


def ingested_entries(dataset: EntityDraft, column: ColumnPath) -> list[Json]:
    return _matching(dataset["schemaMetadata"].get("fields"), column)


def edited_entries(dataset: EntityDraft, column: ColumnPath) -> list[Json]:
    return _matching(dataset["editableSchemaMetadata"].get("editableSchemaFieldInfo"), column)


def field_paths(dataset: EntityDraft, column: ColumnPath) -> list[str]:
    """Return the column's field paths as DataHub spells them. An edit goes to the first."""
    entries = ingested_entries(dataset, column) or edited_entries(dataset, column)
    return [entry["fieldPath"] for entry in entries]


def entry_to_edit(dataset: EntityDraft, column: ColumnPath) -> Json:
    path = next(iter(field_paths(dataset, column)), ".".join(column))
    edited = dataset["editableSchemaMetadata"]
    entries: list[Json] = edited.setdefault("editableSchemaFieldInfo", [])
    if not (entry := next((each for each in entries if each.get("fieldPath") == path), None)):
        entries.append(entry := {"fieldPath": path})
    return entry


def complete_schema(dataset: EntityDraft, subject: Subject) -> None:
    """Add the subject's columns to the schema. None is removed: the caller may not see them all."""
    schema, seen = dataset["schemaMetadata"], dict(_flattened(subject.columns, ()))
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
        edited = coerce.mappings(dataset["editableSchemaMetadata"].get("editableSchemaFieldInfo"))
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


def _add(schema: Json, columns: Iterable[ColumnPath], seen: dict[ColumnPath, Field]) -> None:
    present = {folded_path(column_of(entry.get("fieldPath"))) for entry in schema["fields"]}
    for column in columns:
        if (key := folded_path(column)) not in present:
            present.add(key)
            schema["fields"].append(_entry(column, seen.get(column, Field(column[-1], None))))


def _matching(entries: object, column: ColumnPath) -> list[Json]:
    """Return a column's entries, a value's before a key's, in any case unless one is exact."""
    key, listed = folded_path(column), coerce.mappings(entries)
    alike = [each for each in listed if folded_path(column_of(each.get("fieldPath"))) == key]
    exact = [entry for entry in alike if column_of(entry["fieldPath"]) == column]
    return sorted(exact or alike, key=lambda entry: is_in_key(entry["fieldPath"]))


def _flattened(fields: Iterable[Field], parent: ColumnPath) -> Iterator[tuple[ColumnPath, Field]]:
    for field in fields:
        if is_spellable(path := (*parent, field.name)):
            yield path, field
            yield from _flattened(field.members, path)


def _entry(column: ColumnPath, field: Field) -> Json:
    by_name = _TYPES_BY_NAME.get(base_name(field.data_type))
    type_ = by_name or _TYPES.get(family_of(field.data_type), "Null")
    return {
        "fieldPath": ".".join(column),
        "type": {"type": {f"com.linkedin.schema.{type_}Type": {}}},
        "nativeDataType": field.data_type or "",
        "nullable": field.is_nullable is not False,
    }
