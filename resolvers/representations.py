"""The keys of the types that federation can fetch, and the reading of a router's references."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any, NamedTuple

from lakegraph.model import annotations, entities, vocabulary
from lakegraph.model.annotations import OwnerKind
from lakegraph.model.errors import BadInput
from lakegraph.model.paths import TablePath, split_name
from lakegraph.model.text import is_storable
from lakegraph.model.urn import Ref, split_column, urn_of
from loaders.base import CallerLoader
from loaders.catalog import EntityByRefLoader, TableByQualifiedNameLoader
from loaders.search import OwnerByNameLoader, TagByNameLoader
from loaders.vocabulary import DefinitionByNameLoader, DefinitionByUrnLoader

_ENTITIES = (
    *(entities.Catalog, entities.Schema, entities.Table, entities.Column),
    *entities.REPORTED_TYPES.values(),
)
_DEFINITIONS = (vocabulary.GlossaryTerm, vocabulary.Domain, vocabulary.PropertyDefinition)
_INTERFACES = {
    "Entity": entities.Entity,
    "Traceable": entities.Traceable,
    "Dataset": entities.Dataset,
    "Asset": entities.Asset,
}
# The library's classes for each keyed type and interface, by its name in the schema.
CLASSES: Mapping[str, Any] = _INTERFACES | {
    each.__name__: each for each in (*_ENTITIES, *_DEFINITIONS, annotations.Tag, annotations.Owner)
}
# Each key is the names of its fields, as `@key` has them.
KEYS: Mapping[str, Sequence[str]] = {
    **dict.fromkeys(CLASSES, ("id", "urn")),
    **dict.fromkeys((each.__name__ for each in _DEFINITIONS), ("id", "urn", "name")),
    "Table": ("id", "urn", "qualifiedName"),
    "Tag": ("name",),
    "Owner": ("kind name",),
}


class Reference(NamedTuple):
    """How to fetch what a representation stands for, and the class that it must have."""

    loader: type[CallerLoader[Any, Any]]
    key: Hashable
    expected: Any


def read_representation(given: object) -> Reference:
    """Read one representation, by the first of its type's keys that it has. Raises `BadInput`."""
    if not isinstance(given, dict) or not isinstance(name := given.get("__typename"), str):
        raise BadInput("A representation must be an object with a `__typename`.")
    if name not in KEYS:
        raise BadInput(f"{name[:100]!r} is not a type with a key.", ["__typename"], sorted(KEYS))
    for key in KEYS[name]:
        if all(given.get(field) is not None for field in key.split()):
            values = [_text(given, field) for field in key.split()]
            try:
                return Reference(*_lookup(CLASSES[name], key, *values), CLASSES[name])
            except BadInput as error:
                raise BadInput(error.message, key.split()[:1]) from None
    listed = " or ".join(f"`{key}`" for key in KEYS[name])
    raise BadInput(f"A representation of {name} needs one of its keys: {listed}.")


def _text(given: Mapping[str, object], field: str) -> str:
    if not isinstance(value := given[field], str) or not is_storable(value):
        raise BadInput(f"`{field}` must be a string.", [field])
    return value


def _lookup(class_: Any, key: str, *values: str) -> tuple[type[CallerLoader[Any, Any]], Hashable]:
    value, is_definition = values[-1], class_ in _DEFINITIONS
    match key:
        case "name" if is_definition:
            return DefinitionByNameLoader, (class_, value)
        case "name":
            return TagByNameLoader, value
        case "kind name":
            if values[0] not in OwnerKind.__members__:
                raise BadInput(f"`kind` must be {' or '.join(OwnerKind)}.")
            return OwnerByNameLoader, annotations.Owner(OwnerKind(values[0]), value)
        case "qualifiedName":
            if len(parts := split_name(value)) != len(TablePath._fields):
                raise BadInput("A table's `qualifiedName` is `catalog.schema.table`.")
            return TableByQualifiedNameLoader, TablePath(*parts)
    split_column(urn := urn_of(value) if key == "id" else value)
    return (DefinitionByUrnLoader, urn) if is_definition else (EntityByRefLoader, Ref(urn=urn))
