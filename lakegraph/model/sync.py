"""How the last refresh of an engine or source went."""

from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from typing import NamedTuple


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
