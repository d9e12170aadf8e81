"""The change log's entries, the inbox, channels, and notices of a planned change."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import Any

from lakegraph.model.annotations import Attribute, Owner
from lakegraph.model.caller import Role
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
    QUALITY_FAILED = "QUALITY_FAILED"
    QUALITY_RECOVERED = "QUALITY_RECOVERED"
    JOB_FAILED = "JOB_FAILED"
    JOB_RECOVERED = "JOB_RECOVERED"
    SYNC_STALE = "SYNC_STALE"
    SYNC_RECOVERED = "SYNC_RECOVERED"
    ACCESS_REQUESTED = "ACCESS_REQUESTED"
    ACCESS_DECIDED = "ACCESS_DECIDED"
    ACCESS_WITHDRAWN = "ACCESS_WITHDRAWN"
    TAG_SUGGESTED = "TAG_SUGGESTED"
    MONITOR_FIRED = "MONITOR_FIRED"
    INCIDENT_OPENED = "INCIDENT_OPENED"
    INCIDENT_ACKNOWLEDGED = "INCIDENT_ACKNOWLEDGED"
    INCIDENT_CLOSED = "INCIDENT_CLOSED"
    NOTICE_SENT = "NOTICE_SENT"
    DEFINITION_CHANGED = "DEFINITION_CHANGED"
    VALUES_SAMPLED = "VALUES_SAMPLED"
    ACCESS_GRANTED = "ACCESS_GRANTED"
    ACCESS_REVOKED = "ACCESS_REVOKED"


# Their entries have the URN of a request, since each reader resolves its entity for themselves.
REQUEST_ACTIONS = (
    ChangeAction.ACCESS_REQUESTED,
    ChangeAction.ACCESS_DECIDED,
    ChangeAction.ACCESS_WITHDRAWN,
)
# The actions that only one role is shown.
ROLES_NEEDED = {
    ChangeAction.ACCESS_GRANTED: Role.PLATFORM_ADMIN,
    ChangeAction.ACCESS_REVOKED: Role.PLATFORM_ADMIN,
    ChangeAction.SYNC_STALE: Role.PLATFORM_ADMIN,
    ChangeAction.SYNC_RECOVERED: Role.PLATFORM_ADMIN,
    ChangeAction.TAG_SUGGESTED: Role.STEWARD,
}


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


class InboxReason(StrEnum):
    OWNER = "OWNER"
    FOLLOWER = "FOLLOWER"
    REQUESTER = "REQUESTER"
    ROLE = "ROLE"


@dataclass(frozen=True, slots=True)
class InboxItem:
    """An entry of the change log that concerns one user."""

    change: Change
    reason: InboxReason
    is_read: bool
    summary: str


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


class ChannelFormat(StrEnum):
    JSON = "JSON"
    SLACK = "SLACK"
    TEAMS = "TEAMS"
    EMAIL = "EMAIL"


@dataclass(frozen=True, slots=True)
class AlertDelivery:
    """The delivery of one message of log entries to a channel."""

    queued_at: datetime
    state: DeliveryState
    attempts: int
    problem: str | None


@dataclass(frozen=True, slots=True)
class ChannelStatus:
    """A configured channel, without its address."""

    name: str
    format: ChannelFormat
    events: Sequence[ChangeAction]
    user: str | None
    last_alert: AlertDelivery | None


@dataclass(frozen=True, slots=True)
class ChannelTest:
    """The outcome of a test message."""

    delivered: bool
    problems: Sequence[str]


@dataclass(frozen=True, slots=True)
class ChangeNotice:
    """A notice of a planned change, sent to the owners of what the change affects."""

    id: str
    sent_at: datetime
    deliveries: Sequence[Delivery]
    restricted_count: int
    unowned_count: int
    truncated: bool
