"""Monitors of a dataset's freshness and volume, its health, and incidents."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from enum import StrEnum
from typing import NamedTuple

from lakegraph.model.annotations import Owner
from lakegraph.model.entities import Dataset, Entity
from lakegraph.model.paging import PartialPage
from lakegraph.model.urn import Ref


class MonitorKind(StrEnum):
    FRESHNESS = "FRESHNESS"
    VOLUME = "VOLUME"


class MonitorStatus(StrEnum):
    OK = "OK"
    FAILING = "FAILING"
    UNKNOWN = "UNKNOWN"


class MonitorGap(StrEnum):
    """Why a monitor's status is unknown."""

    OFF = "OFF"
    NOT_CHECKED = "NOT_CHECKED"
    TOO_LITTLE_HISTORY = "TOO_LITTLE_HISTORY"
    NO_ROW_COUNTS = "NO_ROW_COUNTS"
    AWAITING_SYNC = "AWAITING_SYNC"
    LOG_DENIED = "LOG_DENIED"
    LOG_UNAVAILABLE = "LOG_UNAVAILABLE"
    GONE = "GONE"


class HealthStatus(StrEnum):
    HEALTHY = "HEALTHY"
    UNHEALTHY = "UNHEALTHY"
    UPSTREAM_TROUBLE = "UPSTREAM_TROUBLE"
    UNKNOWN = "UNKNOWN"


class IncidentKind(StrEnum):
    JOB_FAILED = "JOB_FAILED"
    JOB_LATE = "JOB_LATE"
    DATASET_LATE = "DATASET_LATE"
    UNUSUAL_VOLUME = "UNUSUAL_VOLUME"

    @property
    def monitor(self) -> MonitorKind:
        is_volume = self is IncidentKind.UNUSUAL_VOLUME
        return MonitorKind.VOLUME if is_volume else MonitorKind.FRESHNESS


class IncidentState(StrEnum):
    OPEN = "OPEN"
    ACKNOWLEDGED = "ACKNOWLEDGED"
    CLOSED = "CLOSED"


class IncidentResolution(StrEnum):
    RECOVERED = "RECOVERED"
    SUPERSEDED = "SUPERSEDED"
    UNMONITORED = "UNMONITORED"


class Write(NamedTuple):
    """One write of a dataset: a commit, a completed run, or both. Times are seconds since 1970."""

    at: float
    started_at: float
    rows: int | None = None
    # The rows that the table had after it.
    total_rows: int | None = None
    # Set for a commit.
    version: str | None = None
    query_id: str | None = None
    # Set for a run.
    run_row_id: int | None = None
    is_deletion: bool = False
    # True if it was posted as it happened, and not found later in a source's files or API.
    is_live: bool = False


class VolumeVerdict(NamedTuple):
    """The rows of one load, and the range that was expected of it."""

    write: Write
    rows: int
    low: int
    high: int | None
    # True if the figures are the table's rows after the load, and not the rows written.
    is_total: bool = False

    @property
    def is_unusual(self) -> bool:
        return self.rows < self.low or (self.high is not None and self.rows > self.high)


@dataclass(frozen=True, slots=True)
class MonitorSettings:
    """What an owner has chosen for a dataset's monitors."""

    # None follows its certification.
    enabled: bool | None = None
    muted_until: datetime | None = None
    max_age_minutes: int | None = None
    schedule: str | None = None
    time_zone: str | None = None
    always_read_commits: bool = False
    is_certified: bool = False

    @property
    def is_on(self) -> bool:
        return self.is_certified if self.enabled is None else self.enabled

    def is_muted_at(self, now: datetime) -> bool:
        return self.muted_until is not None and now < self.muted_until


@dataclass(frozen=True, slots=True)
class MonitoredWrite:
    """A write that a monitor judged. Nobody has decided yet what the caller may be told of it."""

    dataset: Dataset
    write: Write
    verdict: VolumeVerdict | None = None

    @property
    def at(self) -> datetime:
        return datetime.fromtimestamp(self.write.at, UTC)

    @property
    def version(self) -> str | None:
        return self.write.version

    @property
    def query_id(self) -> str | None:
        return self.write.query_id


@dataclass(frozen=True, slots=True)
class Monitor:
    """The latest result of one of a dataset's two monitors."""

    status: MonitorStatus
    unknown_because: MonitorGap | None
    due_at: datetime | None = None
    judged: MonitoredWrite | None = None


@dataclass(frozen=True, slots=True)
class AffectedDataset:
    dataset: Dataset
    since: datetime
    ended_at: datetime | None
    resolution: IncidentResolution | None


@dataclass(frozen=True, slots=True)
class IncidentAcknowledgement:
    actor: str
    at: datetime
    note: str | None


@dataclass(eq=False)
class Incident:
    """An incident as one caller sees it. What tells of a hidden cause is None."""

    row_id: int
    id: str
    state: IncidentState
    opened_at: datetime
    closed_at: datetime | None
    resolution: IncidentResolution | None
    affected: Sequence[AffectedDataset]
    cause: Entity | None = None
    kind: IncidentKind | None = None
    acknowledgement: IncidentAcknowledgement | None = None
    run_row_id: int | None = None
    judged: MonitoredWrite | None = None

    @property
    def entities(self) -> list[Entity]:
        """Its cause and its affected datasets, each once."""
        named = [self.cause, *(each.dataset for each in self.affected)]
        return list({each.urn: each for each in named if each}.values())


class IncidentFilter(NamedTuple):
    states: frozenset[IncidentState] | None = None
    kinds: frozenset[IncidentKind] | None = None
    within: Ref | None = None
    owner: Owner | None = None
    since: datetime | None = None
    until: datetime | None = None


class IncidentTotals(NamedTuple):
    open: int
    acknowledged: int
    closed: int


@dataclass(eq=False)
class IncidentPage(PartialPage[Incident]):
    totals: IncidentTotals


@dataclass(frozen=True, slots=True)
class DatasetHealth:
    """A dataset's monitors, and the trouble at it and upstream of it."""

    settings: MonitorSettings
    checked_at: datetime | None
    freshness: Monitor
    volume: Monitor
    incidents: Sequence[Incident]
    upstream_incidents: Sequence[Incident]
    has_upstream_trouble: bool
    # Whether it is the cause of an open incident, which it can be with no monitor of its own.
    is_cause: bool

    @property
    def status(self) -> HealthStatus:
        is_fresh = self.freshness.status is MonitorStatus.OK
        statuses = (self.freshness.status, self.volume.status)
        if MonitorStatus.FAILING in statuses or (self.is_cause and not is_fresh):
            return HealthStatus.UNHEALTHY
        if self.has_upstream_trouble:
            return HealthStatus.UPSTREAM_TROUBLE
        return HealthStatus.HEALTHY if is_fresh else HealthStatus.UNKNOWN
