"""What people vouch for about an entity, and what they have yet to."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from lakegraph.model.annotations import Owner
from lakegraph.model.entities import Entity
from lakegraph.model.vocabulary import PropertyDefinition


@dataclass(frozen=True, slots=True)
class Certification:
    actor: str
    at: datetime
    note: str | None


@dataclass(frozen=True, slots=True)
class Deprecation:
    actor: str
    at: datetime
    note: str | None
    removal_at: datetime | None
    replacement: Entity | None


@dataclass(frozen=True, slots=True)
class Confirmation:
    actor: str
    at: datetime
    due_at: datetime


@dataclass(frozen=True, slots=True)
class Property:
    definition: PropertyDefinition
    values: Sequence[str]


@dataclass(frozen=True, slots=True)
class OwnerSuggestion:
    owner: Owner
    reason: str


@dataclass(frozen=True, slots=True)
class RecentView:
    dataset: Entity
    at: datetime
