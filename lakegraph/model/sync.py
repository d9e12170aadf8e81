"""How the last refresh of an engine or source went."""

from dataclasses import dataclass, field
from datetime import UTC, datetime
from enum import StrEnum
from typing import NamedTuple

OVERDUE_AFTER_INTERVALS = 3


class SyncSubject(StrEnum):
    ENGINE = "ENGINE"
    SOURCE = "SOURCE"


class SyncState(StrEnum):
    SUCCEEDED = "SUCCEEDED"
    HELD = "HELD"
    FAILED = "FAILED"


class SyncKey(NamedTuple):
    subject: SyncSubject
    name: str
    # Empty for an engine, which belongs to the installation.
    workspace: str = ""


@dataclass(slots=True)
class SyncReport:
    """For the operator: it counts and names objects whoever may see them."""

    counts: dict[str, int] = field(default_factory=dict)
    failures: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    # Catalog name to the number of tables that would have been removed.
    held: dict[str, int] = field(default_factory=dict)
    # The failures that name no table, which an admin may be shown.
    problems: list[str] = field(default_factory=list)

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
    problems: tuple[str, ...] = ()

    def staleness(self, interval_seconds: float) -> str | None:
        """Why what it gave may be out of date. With no interval, it is never overdue."""
        patience = interval_seconds * OVERDUE_AFTER_INTERVALS
        if self.finished_at is None:
            return "It has not been synced yet."
        if self.state is SyncState.FAILED:
            return "Its last sync failed."
        if patience and (datetime.now(UTC) - self.finished_at).total_seconds() > patience:
            return "Its sync is overdue."
        return None
