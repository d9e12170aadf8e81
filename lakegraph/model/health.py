"""The health of an engine, catalog or source: what a check found, and how its last sync went."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from enum import StrEnum
from typing import NamedTuple

OVERDUE_AFTER_INTERVALS = 3


class Health(StrEnum):
    OK = "ok"
    WARNING = "warning"
    FAILED = "failed"


class Finding(NamedTuple):
    """The result of one health check, with what to do about it."""

    health: Health
    detail: str
    remedy: str = ""


class ProbeResult(NamedTuple):
    """What a dependency reported when it answered a probe."""

    version: str | None = None


class SyncSubject(StrEnum):
    ENGINE = "ENGINE"
    CATALOG = "CATALOG"
    SOURCE = "SOURCE"


class SyncState(StrEnum):
    SUCCEEDED = "SUCCEEDED"
    HELD = "HELD"
    FAILED = "FAILED"


class SyncKey(NamedTuple):
    """Identifies what is synced: an engine, a catalog, or one workspace's source."""

    subject: SyncSubject
    name: str
    # Empty for an engine or catalog, which belongs to the installation.
    workspace: str = ""


class Remark(NamedTuple):
    """A problem from a sync: input that a source refused or, if minor, could not resolve."""

    text: str
    is_minor: bool = False
    # The stored names of the entities in the text. It is shown only to an admin who can see them
    # all.
    about: Sequence[Sequence[str]] = ()


@dataclass(slots=True)
class SyncReport:
    """The result of one sync, for the operator. It counts and names hidden objects too."""

    counts: dict[str, int] = field(default_factory=dict)
    failures: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    # Catalog name to the number of tables that would have been removed.
    held: dict[str, int] = field(default_factory=dict)
    remarks: list[Remark] = field(default_factory=list)
    checkpoint: object = None

    def count(self, what: str, amount: int) -> None:
        self.counts[what] = self.counts.get(what, 0) + amount

    @property
    def state(self) -> SyncState:
        if self.failures:
            return SyncState.FAILED
        return SyncState.HELD if self.held else SyncState.SUCCEEDED


@dataclass(frozen=True, slots=True)
class SyncStatus:
    subject: SyncSubject
    name: str
    state: SyncState | None = None
    finished_at: datetime | None = None
    succeeded_at: datetime | None = None
    held_catalogs: tuple[str, ...] = ()
    remarks: tuple[Remark, ...] = ()

    @property
    def problems(self) -> list[str]:
        return [remark.text for remark in self.remarks if not remark.is_minor]

    @property
    def unresolved(self) -> list[str]:
        return [remark.text for remark in self.remarks if remark.is_minor]

    def staleness(self, interval_seconds: float) -> str | None:
        """Say why the data may be out of date, if it may. An interval of 0 is never overdue."""
        patience = interval_seconds * OVERDUE_AFTER_INTERVALS
        if self.finished_at is None:
            return "It has not been synced yet."
        if self.state is SyncState.FAILED:
            return "Its last sync failed."
        if patience and (datetime.now(UTC) - self.finished_at).total_seconds() > patience:
            return "Its sync is overdue."
        return None
