"""Reads any DataHub entity's annotations: description, tags, owners and structured properties."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any, TypedDict
from urllib.parse import unquote

from lakegraph.model.annotations import EditedText, Owner, OwnerKind
from lakegraph.model.errors import BadInput
from lakegraph.model.vocabulary import PropertyDefinition, PropertyType
from lakegraph.sources import loose
from lakegraph.sources.datahub.entities import Entities, Entity, is_removed
from lakegraph.sources.datahub.urns import Urn
from lakegraph.sources.records import Properties

_OWNER_KINDS = {"corpuser": OwnerKind.USER, "corpGroup": OwnerKind.GROUP}
# These ownership types are ignored: owners may edit an entity, and mere interest should not.
_ONLOOKERS = ("CONSUMER", "STAKEHOLDER")
_PROPERTY_TYPES = {"number": PropertyType.NUMBER, "date": PropertyType.DATE}


class Said(TypedDict):
    """The annotations that DataHub reports for one entity."""

    description: str | None
    tags: list[str]
    owners: list[Owner]
    properties: Properties


class Notes:
    """Reads annotations from entities, and collects the structured properties' definitions."""

    def __init__(self, entities: Entities, doubt: Callable[[Entity, str], None]) -> None:
        self._entities = entities
        self._doubt = doubt
        # Definitions by key. A property that is used but not defined in the input is added later.
        self.definitions = {
            entity.urn.parts[0]: _definition(entity)
            for entity in entities.values()
            if entity.urn.type == "structuredProperty" and entity.ingested and not entity.is_removed
        }

    def on(self, entity: Entity) -> Said:
        return Said(
            description=description_in([entity.editable], [entity.ingested]),
            tags=self.tags(entity["globalTags"]),
            owners=self.owners(entity),
            properties=self.properties(entity),
        )

    def tags(self, *aspects: object) -> list[str]:
        entries = (e for each in aspects for e in loose.mappings(loose.mapping(each).get("tags")))
        urns = filter(None, (self._live(entry.get("tag"), "tag") for entry in entries))
        return loose.labels(*(tag_name(self._entities, urn) for urn in urns))

    def owners(self, *entities: Entity) -> list[Owner]:
        entries = (e for each in entities for e in loose.mappings(each["ownership"].get("owners")))
        return list(dict.fromkeys(filter(None, map(owner_in, entries))))

    def properties(self, *entities: Entity) -> Properties:
        """Merge the entities' structured properties. Where several have one, the first wins."""
        return {k: v for each in reversed(entities) for k, v in self._properties(each).items()}

    def _properties(self, entity: Entity) -> Properties:
        found: dict[str, list[str]] = {}
        for entry in loose.mappings(entity["structuredProperties"].get("properties")):
            if not (urn := self._live(entry.get("propertyUrn"), "structuredProperty")):
                continue
            key = urn.parts[0]
            if key not in self.definitions:
                self.definitions[key] = PropertyDefinition(key, _name(key), is_multiple=True)
            values = [*found.get(key, ()), *_texts(entry.get("values"))]
            try:
                found[key] = self.definitions[key].checked(values, ())
            except BadInput:
                self._doubt(entity, "A structured property's values do not fit its definition.")
        return {key: values for key, values in found.items() if values}

    def _live(self, text: object, type_: str) -> Urn | None:
        urn = Urn.parse(text)
        return urn if urn and urn.type == type_ and not is_removed(self._entities, urn) else None


def description_in(
    edited: Iterable[Mapping[str, Any]], ingested: Iterable[Mapping[str, Any]]
) -> str | None:
    text, original = (
        next(filter(None, (loose.text(each.get("description")) for each in holders)), None)
        for holders in (edited, ingested)
    )
    return EditedText(text, original) if text else original


def tag_name(entities: Entities, tag: Urn) -> str | None:
    """Return a tag's display name. A tag created in DataHub's UI can have a random id."""
    defined = entities.get(tag.text)
    return loose.first_label(defined and defined.ingested.get("name"), tag.parts[0])


def owner_in(entry: Mapping[str, Any]) -> Owner | None:
    urn = Urn.parse(entry.get("owner"))
    if not urn or urn.type not in _OWNER_KINDS or entry.get("type") in _ONLOOKERS:
        return None
    # Groups from an identity provider have their names URL-encoded.
    name = loose.first_label(unquote(urn.parts[0]))
    return Owner(_OWNER_KINDS[urn.type], name) if name else None


def _definition(entity: Entity) -> PropertyDefinition:
    aspect, key = entity.ingested, entity.urn.parts[0]
    type_name = str(aspect.get("valueType")).replace(".", ":").rpartition(":")[2]
    definition = PropertyDefinition(
        key,
        loose.first_label(aspect.get("displayName"), aspect.get("qualifiedName")) or _name(key),
        loose.text(aspect.get("description")),
        _PROPERTY_TYPES.get(type_name, PropertyType.TEXT),
        is_multiple=aspect.get("cardinality") == "MULTIPLE",
    )
    allowed = []
    for text in _texts([each.get("value") for each in loose.mappings(aspect.get("allowedValues"))]):
        with suppress(BadInput):
            allowed.append(definition.spell(text, ()))
    return replace(definition, allowed_values=tuple(dict.fromkeys(allowed)))


def _name(key: str) -> str:
    return loose.first_label(key, " ".join(key.split())[:100]) or "property"


def _texts(values: object) -> list[str]:
    scalars = (each for each in loose.flattened([values]) if isinstance(each, str | int | float))
    return list(filter(None, (loose.text(str(each)) for each in scalars)))
