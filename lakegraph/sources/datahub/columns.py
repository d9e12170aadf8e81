"""Turns a dataset's fields, which DataHub lists flat, into columns with nested members."""

from collections.abc import Iterator
from typing import Any

from lakegraph.model.batches import grouped
from lakegraph.model.entities import Field
from lakegraph.sources import loose
from lakegraph.sources.datahub.entities import Entity
from lakegraph.sources.datahub.field_paths import column_of, is_in_key
from lakegraph.sources.datahub.notes import description_in
from lakegraph.sources.records import ColumnPath

_Entry = dict[str, Any]


class Columns:
    """The columns of one DataHub dataset, from its ingested and its edited schema."""

    def __init__(self, dataset: Entity) -> None:
        self._dataset = dataset
        self._ingested = _by_path(dataset["schemaMetadata"].get("fields"))
        self._edited = _by_path(dataset["editableSchemaMetadata"].get("editableSchemaFieldInfo"))
        self.are_all = bool(self._ingested)
        # DataHub keeps an edit after its column is gone, so the ingested schema takes precedence.
        self._paths = list(self._ingested or self._edited)

    @property
    def fields(self) -> tuple[Field, ...]:
        return self._members((), self._paths)

    def tag_aspects(self) -> Iterator[tuple[ColumnPath, list[object]]]:
        for path in self._paths:
            yield path, [entry.get("globalTags") for entry in self._entries(path)]

    @property
    def field_paths(self) -> list[str]:
        listed = self._ingested or self._edited
        return [entry["fieldPath"] for entries in listed.values() for entry in entries]

    def entities(self) -> dict[ColumnPath, list[Entity]]:
        fields = self._dataset.fields
        paths = grouped((path for path in self.field_paths if path in fields), column_of)
        return {column: [fields[path] for path in paths[column]] for column in paths}

    def _entries(self, path: ColumnPath) -> list[_Entry]:
        return [*self._edited.get(path, ()), *self._ingested.get(path, ())]

    def _members(self, within: ColumnPath, paths: list[ColumnPath]) -> tuple[Field, ...]:
        inside = [path for path in paths if len(path) > len(within)]
        by_name = grouped(inside, lambda path: path[len(within)])
        return tuple(self._field((*within, name), below) for name, below in by_name.items())

    def _field(self, path: ColumnPath, below: list[ColumnPath]) -> Field:
        entry = self._ingested.get(path, [{}])[0]
        nullable = entry.get("nullable")
        return Field(
            path[-1],
            loose.text(entry.get("nativeDataType")),
            nullable if isinstance(nullable, bool) else None,
            description_in(self._edited.get(path, ()), self._ingested.get(path, ())),
            self._members(path, below),
        )


def _by_path(entries: object) -> dict[ColumnPath, list[_Entry]]:
    """Group schema entries by column path.

    A path is repeated for each type of a union, and where a message's key has the field too.
    """
    ordered = sorted(loose.mappings(entries), key=lambda entry: is_in_key(entry.get("fieldPath")))
    found = grouped(ordered, lambda entry: column_of(entry.get("fieldPath")))
    found.pop((), None)
    return found
