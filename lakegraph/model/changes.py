"""The change log's entries, and the notices that warn owners of a planned change."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import Any

from lakegraph.model.annotations import Attribute, Owner
from lakegraph.model.entities import Entity


class ChangeAction(StrEnum):
    CREATED = "CREATED"
    REMOVED = "REMOVED"
    COLUMNS_CHANGED = "COLUMNS_CHANGED"
    # The edits of annotations, such as TAGS_CHANGED, are declared with their kinds.
    vars().update({kind.action: kind.action for kind in Attribute if kind.action})
    LINEAGE_CHANGED = "LINEAGE_CHANGED"
    METADATA_MOVED = "METADATA_MOVED"
    RENAME_REJECTED = "RENAME_REJECTED"
    MONITOR_FIRED = "MONITOR_FIRED"
    INCIDENT_OPENED = "INCIDENT_OPENED"
    INCIDENT_ACKNOWLEDGED = "INCIDENT_ACKNOWLEDGED"
    INCIDENT_CLOSED = "INCIDENT_CLOSED"
    NOTICE_SENT = "NOTICE_SENT"
    DEFINITION_CHANGED = "DEFINITION_CHANGED"
    VALUES_SAMPLED = "VALUES_SAMPLED"
    ACCESS_GRANTED = "ACCESS_GRANTED"
    ACCESS_REVOKED = "ACCESS_REVOKED"


@dataclass(frozen=True, slots=True)
class Change:
    """One entry in the change log: who changed an entity, and the values before and after."""

    id: str
    cursor: str
    at: datetime
    actor: str | None
    action: ChangeAction
    urn: str
    entity: Entity | None
    before: Any
    after: Any


class DeliveryState(StrEnum):
    PENDING = "PENDING"
    DELIVERED = "DELIVERED"
    FAILED = "FAILED"


@dataclass(frozen=True, slots=True)
class Delivery:
    """The delivery of one owner's part of a notice to one webhook."""

    owner: Owner
    webhook: str
    state: DeliveryState
    attempts: int
    problem: str | None


@dataclass(frozen=True, slots=True)
class ChangeNotice:
    """A notice of a planned change, sent to the owners of what the change affects."""

    id: str
    sent_at: datetime
    deliveries: Sequence[Delivery]
    restricted_count: int
    unowned_count: int
    truncated: bool
