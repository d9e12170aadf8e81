"""The results of a table's quality rules, and of the checks that other tools ran on it."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import NamedTuple

from lakegraph.model.entities import Table
from lakegraph.model.quality import Severity
from lakegraph.model.urn import public_id, quality_run_urn


class QualityStatus(StrEnum):
    RUNNING = "RUNNING"
    PASSED = "PASSED"
    FAILED = "FAILED"
    ERRORED = "ERRORED"
    # This is never stored. It replaces PASSED or FAILED for a caller who may not learn which.
    WITHHELD = "WITHHELD"


_GRAVEST_FIRST = (
    QualityStatus.RUNNING,
    QualityStatus.FAILED,
    QualityStatus.ERRORED,
    QualityStatus.WITHHELD,
)


class QualityTrigger(StrEnum):
    REQUEST = "REQUEST"
    SCHEDULE = "SCHEDULE"
    SOURCE = "SOURCE"


class Verdict(NamedTuple):
    """The outcome of one rule or check, before anything is withheld from a caller."""

    status: QualityStatus
    failed_rows: int | None = None
    message: str | None = None
    # Replaces `message` for callers who may be shown figures.
    detail: str | None = None
    # The user whose masks and row filters applied.
    ran_as: str | None = None
    # True if any mask or row filter applied, so the verdict is not about the table's true values.
    was_restricted: bool = False


@dataclass(frozen=True, slots=True)
class QualityResult:
    rule_name: str
    severity: Severity
    status: QualityStatus
    failed_row_count: int | None
    message: str | None


def overall(results: Collection[QualityResult]) -> QualityStatus:
    """Return the gravest status among the results. A failed warning does not fail the whole."""
    statuses = {
        result.status
        for result in results
        if (result.status, result.severity) != (QualityStatus.FAILED, Severity.WARNING)
    }
    return next((status for status in _GRAVEST_FIRST if status in statuses), QualityStatus.PASSED)


@dataclass(frozen=True, slots=True)
class QualityRun:
    table: Table
    token: str
    trigger: QualityTrigger
    source: str | None
    actor: str | None
    started_at: datetime
    ended_at: datetime | None
    results: Sequence[QualityResult]

    @property
    def id(self) -> str:
        return public_id(quality_run_urn(self.token, self.table.urn))

    @property
    def status(self) -> QualityStatus:
        return overall(self.results)


@dataclass(frozen=True, slots=True)
class QualitySummary:
    """The latest result of each current rule and check that the caller can see."""

    latest: Sequence[QualityResult]
    not_run_count: int
    last_run_at: datetime | None

    @property
    def status(self) -> QualityStatus | None:
        return overall(self.latest) if self.latest else None

    @property
    def passed_count(self) -> int:
        return self._count(QualityStatus.PASSED, *Severity)

    @property
    def failed_count(self) -> int:
        return self._count(QualityStatus.FAILED, Severity.ERROR)

    @property
    def warning_count(self) -> int:
        return self._count(QualityStatus.FAILED, Severity.WARNING)

    @property
    def errored_count(self) -> int:
        return self._count(QualityStatus.ERRORED, *Severity)

    @property
    def withheld_count(self) -> int:
        return self._count(QualityStatus.WITHHELD, *Severity)

    def _count(self, status: QualityStatus, *severities: Severity) -> int:
        return sum(each.status is status and each.severity in severities for each in self.latest)


@dataclass(frozen=True, slots=True)
class QualityStorageStatus:
    """The state of an engine's copy of the quality configs and results."""

    engine: str
    problems: Sequence[str]
    pending_count: int
    last_write_failed: bool

    @property
    def ready(self) -> bool:
        return not self.problems
