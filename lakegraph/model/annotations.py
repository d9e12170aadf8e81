"""What people and sources say about an entity, and the record of who changed it."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

from lakegraph.model.entities import Entity
from lakegraph.model.paging import Order


class Attribute(StrEnum):
    DESCRIPTION = "description"
    TAGS = "tags"
    OWNERS = "owners"
    QUALITY = "quality"


@dataclass(frozen=True, slots=True)
class Tag:
    name: str


class OwnerKind(StrEnum):
    USER = "USER"
    GROUP = "GROUP"


@dataclass(frozen=True, slots=True)
class Owner:
    kind: OwnerKind
    name: str

    def __str__(self) -> str:
        return f"{self.kind}:{self.name}"

    @classmethod
    def parse(cls, text: str) -> "Owner":
        kind, _, name = text.partition(":")
        return cls(OwnerKind(kind), name)


class ChangeAction(StrEnum):
    CREATED = "CREATED"
    REMOVED = "REMOVED"
    COLUMNS_CHANGED = "COLUMNS_CHANGED"
    DESCRIPTION_CHANGED = "DESCRIPTION_CHANGED"
    TAGS_CHANGED = "TAGS_CHANGED"
    OWNERS_CHANGED = "OWNERS_CHANGED"
    QUALITY_CONFIG_CHANGED = "QUALITY_CONFIG_CHANGED"
    LINEAGE_CHANGED = "LINEAGE_CHANGED"


@dataclass(frozen=True, slots=True)
class Change:
    token: str
    at: datetime
    actor: str | None
    action: ChangeAction
    urn: str
    entity: Entity | None

    @property
    def cursor(self) -> str:
        return BY_COMMIT.cursor(self)


BY_COMMIT: Order[Change] = Order("changes", lambda change: (change.token,), (str,))
