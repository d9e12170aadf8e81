"""Reads the annotations of an entity and of its ancestors, for attributes that are inherited."""

from collections.abc import Collection, Sequence
from functools import lru_cache

from lakegraph.model.annotations import Attribute
from lakegraph.model.entities import Column, Entity, Schema, Table
from lakegraph.model.urn import UrnScheme
from lakegraph.store.annotations import NOTES, Annotation, Subject
from lakegraph.store.store import Store


async def notes_upwards(
    store: Store, workspace: str, attribute: Attribute, entities: Collection[Entity]
) -> dict[Entity, list[Sequence[Annotation]]]:
    """Return each entity's annotations, then those of its dataset, schema and catalog in turn."""
    chains = {entity: _with_ancestors(entity) for entity in entities}
    urns = {subject.urn for ancestry in chains.values() for subject in ancestry}
    by_subject = {
        Subject(urn, path): stored
        for urn, by_kind in (await store.cached(NOTES, urns)).items()
        for path, stored in by_kind.get((workspace, attribute), {}).items()
    }
    return {
        e: [by_subject.get(subject, ()) for subject in ancestry] for e, ancestry in chains.items()
    }


def _with_ancestors(entity: Entity) -> list[Subject]:
    ancestors: list[Subject] = []
    match entity:
        case Column():
            ancestors = _with_ancestors(entity.dataset)
        case Table():
            # The table's home is used, so that a shared view has the same owners through every
            # catalog.
            scheme, (catalog, schema, _) = entity.schema.catalog.scheme, entity.named_path
            ancestors = list(_containers(scheme, catalog, schema))
        case Schema():
            ancestors = [Subject(entity.catalog.urn)]
    return [Subject.of(entity), *ancestors]


@lru_cache(maxsize=4096)
def _containers(scheme: UrnScheme, catalog: str, schema: str) -> tuple[Subject, Subject]:
    return Subject(scheme.container(catalog, schema)), Subject(scheme.container(catalog))
