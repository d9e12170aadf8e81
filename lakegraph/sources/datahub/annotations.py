"""Reads the descriptions, tags, owners and structured properties of entities and their columns."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any, TypedDict
from urllib.parse import unquote

from lakegraph.model.annotations import EditedText, Owner, OwnerKind
from lakegraph.model.batches import grouped
from lakegraph.model.entities import Field
from lakegraph.model.errors import BadInput
from lakegraph.model.vocabulary import PropertyDefinition, PropertyType
from lakegraph.sources import coerce
from lakegraph.sources.coerce import Json
from lakegraph.sources.datahub.entities import Entities, Entity, is_removed
from lakegraph.sources.datahub.urns import Urn, column_of, is_in_key
from lakegraph.sources.records import ColumnPath, Properties

_OWNER_KINDS = {"corpuser": OwnerKind.USER, "corpGroup": OwnerKind.GROUP}
# These ownership types are ignored: owners may edit an entity, and mere interest should not.
_ONLOOKERS = ("CONSUMER", "STAKEHOLDER")
_PROPERTY_TYPES = {"number": PropertyType.NUMBER, "date": PropertyType.DATE}


class Annotations(TypedDict):
    description: str | None
    tags: list[str]
    owners: list[Owner]
    properties: Properties


class AnnotationReader:
    """Reads annotations from entities, and collects the structured properties' definitions."""

    def __init__(self, entities: Entities, warn: Callable[[Entity, str], None]) -> None:
        self._entities = entities
        self._warn = warn
        # Definitions by key. A property that is used but not defined in the input is added later.
        self.definitions = {
            entity.urn.parts[0]: _definition(entity)
            for entity in entities.values()
            if entity.urn.type == "structuredProperty" and entity.ingested and not entity.is_removed
        }

    def on(self, entity: Entity) -> Annotations:
        return Annotations(
            description=description_in([entity.editable], [entity.ingested]),
            tags=self.tags(entity["globalTags"]),
            owners=self.owners(entity),
            properties=self.properties(entity),
        )

    def tags(self, *aspects: object) -> list[str]:
        entries = (e for each in aspects for e in coerce.mappings(coerce.mapping(each).get("tags")))
        urns = filter(None, (self._live(entry.get("tag"), "tag") for entry in entries))
        return coerce.labels(*(tag_name(self._entities, urn) for urn in urns))

    def owners(self, *entities: Entity) -> list[Owner]:
        entries = (e for each in entities for e in coerce.mappings(each["ownership"].get("owners")))
        return list(dict.fromkeys(filter(None, map(owner_in, entries))))

    def properties(self, *entities: Entity) -> Properties:
        """Merge the entities' structured properties. Where several have one, the first wins."""
        return {k: v for each in reversed(entities) for k, v in self._properties(each).items()}

    def _properties(self, entity: Entity) -> Properties:
        found: dict[str, list[str]] = {}
        for entry in coerce.mappings(entity["structuredProperties"].get("properties")):
            if not (urn := self._live(entry.get("propertyUrn"), "structuredProperty")):
                continue
            key = urn.parts[0]
            if key not in self.definitions:
                self.definitions[key] = PropertyDefinition(key, _name(key), is_multiple=True)
            values = [*found.get(key, ()), *_texts(entry.get("values"))]
            try:
                found[key] = self.definitions[key].checked(values, ())
            except BadInput:
                self._warn(entity, "A structured property's values do not fit its definition.")
        return {key: values for key, values in found.items() if values}

    def _live(self, text: object, type_: str) -> Urn | None:
        urn = Urn.parse(text)
        return urn if urn and urn.type == type_ and not is_removed(self._entities, urn) else None


def description_in(edited: Iterable[Json], ingested: Iterable[Json]) -> str | None:
    text, original = (coerce.first_text(each, "description") for each in (edited, ingested))
    return EditedText(text, original) if text else original


def tag_name(entities: Entities, tag: Urn) -> str | None:
    """Return a tag's display name. A tag created in DataHub's UI can have a random id."""
    defined = entities.get(tag.text)
    return coerce.first_label(defined and defined.ingested.get("name"), tag.parts[0])


def owner_in(entry: Mapping[str, Any]) -> Owner | None:
    urn = Urn.parse(entry.get("owner"))
    if not urn or urn.type not in _OWNER_KINDS or entry.get("type") in _ONLOOKERS:
        return None
    # Groups from an identity provider have their names URL-encoded.
    name = coerce.first_label(unquote(urn.parts[0]))
    return Owner(_OWNER_KINDS[urn.type], name) if name else None


def _definition(entity: Entity) -> PropertyDefinition:
    aspect, key = entity.ingested, entity.urn.parts[0]
    type_name = str(aspect.get("valueType")).replace(".", ":").rpartition(":")[2]
    definition = PropertyDefinition(
        key,
        coerce.first_label(aspect.get("displayName"), aspect.get("qualifiedName")) or _name(key),
        coerce.text(aspect.get("description")),
        _PROPERTY_TYPES.get(type_name, PropertyType.TEXT),
        is_multiple=aspect.get("cardinality") == "MULTIPLE",
    )
    allowed = []
    for text in _texts(
        [each.get("value") for each in coerce.mappings(aspect.get("allowedValues"))]
    ):
        with suppress(BadInput):
            allowed.append(definition.spell(text, ()))
    return replace(definition, allowed_values=tuple(dict.fromkeys(allowed)))


def _name(key: str) -> str:
    return coerce.first_label(key, " ".join(key.split())[:100]) or "property"


def _texts(values: object) -> list[str]:
    scalars = (each for each in coerce.flattened([values]) if isinstance(each, str | int | float))
    return list(filter(None, (coerce.text(str(each)) for each in scalars)))


class Columns:
    """A dataset's nested columns, from its ingested and its edited schema, which list them flat."""

    def __init__(self, dataset: Entity) -> None:
        self._dataset = dataset
        self._ingested = _by_path(dataset["schemaMetadata"].get("fields"))
        self._edited = _by_path(dataset["editableSchemaMetadata"].get("editableSchemaFieldInfo"))
        # An edit can be under an older version of its field's path too. DataHub shows the schema's.
        current = {entry["fieldPath"] for alike in self._ingested.values() for entry in alike}
        for alike in self._edited.values():
            alike.sort(key=lambda it: (is_in_key(it["fieldPath"]), it["fieldPath"] not in current))
        self.is_complete = bool(self._ingested)
        # DataHub keeps an edit after its column is gone, so the ingested schema takes precedence.
        self._paths = self._ingested or self._edited
        self.field_paths = [each["fieldPath"] for alike in self._paths.values() for each in alike]

    @property
    def fields(self) -> tuple[Field, ...]:
        return self._members((), list(self._paths))

    def tag_aspects(self) -> Iterator[tuple[ColumnPath, list[object]]]:
        for path in self._paths:
            entries = [*self._edited.get(path, ()), *self._ingested.get(path, ())]
            yield path, [entry.get("globalTags") for entry in entries]

    def entities(self) -> dict[ColumnPath, list[Entity]]:
        fields = self._dataset.fields
        paths = grouped((path for path in self.field_paths if path in fields), column_of)
        return {column: [fields[path] for path in paths[column]] for column in paths}

    def _members(self, within: ColumnPath, paths: list[ColumnPath]) -> tuple[Field, ...]:
        inside = [path for path in paths if len(path) > len(within)]
        by_name = grouped(inside, lambda path: path[len(within)])
        return tuple(self._field((*within, name), below) for name, below in by_name.items())

    def _field(self, path: ColumnPath, below: list[ColumnPath]) -> Field:
        entry = self._ingested.get(path, [{}])[0]
        nullable = entry.get("nullable")
        return Field(
            path[-1],
            coerce.text(entry.get("nativeDataType")),
            nullable if isinstance(nullable, bool) else None,
            description_in(self._edited.get(path, ()), self._ingested.get(path, ())),
            self._members(path, below),
        )


def _by_path(entries: object) -> dict[ColumnPath, list[Json]]:
    """Group entries by column. A union's types, and a message's key, repeat a column's path."""
    ordered = sorted(coerce.mappings(entries), key=lambda entry: is_in_key(entry.get("fieldPath")))
    found = grouped(ordered, lambda entry: column_of(entry.get("fieldPath")))
    found.pop((), None)
    return found
