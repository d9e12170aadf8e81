"""Ownership that includes what is inherited."""

from dataclasses import dataclass

from lakegraph.model.annotations import Owner
from lakegraph.model.entities import Entity, EntityKind


@dataclass(frozen=True, slots=True)
class EffectiveOwner:
    """An owner of an entity, with the entity that the ownership is recorded on."""

    owner: Owner
    is_inherited: bool
    source_kind: EntityKind
    # None where the caller does not see it, as with the home of a view that catalogs share.
    source: Entity | None
