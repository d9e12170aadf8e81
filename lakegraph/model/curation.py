"""Business metadata as callers read it: deprecation, confirmation, properties and ownership."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from lakegraph.model.annotations import Owner
from lakegraph.model.entities import Entity, EntityKind
from lakegraph.model.vocabulary import PropertyDefinition


@dataclass(frozen=True, slots=True)
class Deprecation:
    actor: str
    at: datetime
    note: str | None
    removal_at: datetime | None
    replacement: Entity | None


@dataclass(frozen=True, slots=True)
class Confirmation:
    """The last time that someone confirmed an entity's owners and metadata."""

    actor: str
    at: datetime
    due_at: datetime


@dataclass(frozen=True, slots=True)
class Property:
    """An entity's values for one structured property."""

    definition: PropertyDefinition
    values: Sequence[str]


@dataclass(frozen=True, slots=True)
class EffectiveOwner:
    owner: Owner
    is_inherited: bool
    source_kind: EntityKind
    # None where the caller does not see it, as with the home of a view that catalogs share.
    source: Entity | None


@dataclass(frozen=True, slots=True)
class OwnerSuggestion:
    owner: Owner
    reason: str


@dataclass(frozen=True, slots=True)
class RecentView:
    dataset: Entity
    at: datetime
