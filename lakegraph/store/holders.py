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
    chains = {entity: _with_holders(entity) for entity in entities}
    urns = {subject.urn for chain in chains.values() for subject in chain}
    by_subject = {
        Subject(urn, path): some
        for urn, notes in (await store.cached(NOTES, urns)).items()
        for path, some in notes.get((workspace, attribute), {}).items()
    }
    return {e: [by_subject.get(subject, ()) for subject in chain] for e, chain in chains.items()}


def _with_holders(entity: Entity) -> list[Subject]:
    holders: list[Subject] = []
    match entity:
        case Column():
            holders = _with_holders(entity.dataset)
        case Table():
            # The table's home is used, so that a shared view has the same owners through every
            # catalog.
            scheme, (catalog, schema, _) = entity.schema.catalog.scheme, entity.named_path
            holders = list(_containers(scheme, catalog, schema))
        case Schema():
            holders = [Subject(entity.catalog.urn)]
    return [Subject.of(entity), *holders]


@lru_cache(maxsize=4096)
def _containers(scheme: UrnScheme, catalog: str, schema: str) -> tuple[Subject, Subject]:
    return Subject(scheme.container(catalog, schema)), Subject(scheme.container(catalog))
