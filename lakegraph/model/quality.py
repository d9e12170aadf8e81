"""Data-quality rules and their results. Each kind of check is a type, and none holds SQL."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import ClassVar, NamedTuple

from lakegraph.model.entities import Table
from lakegraph.model.urn import Ref, public_id, quality_config_urn, quality_run_urn


class Severity(StrEnum):
    ERROR = "ERROR"
    WARNING = "WARNING"


@dataclass(frozen=True, kw_only=True)
class QualityRule:
    # The name of this rule type's field in the API's input, and its tag in the store.
    check: ClassVar[str]
    name: str
    severity: Severity


@dataclass(frozen=True, kw_only=True)
class ColumnRule(QualityRule):
    column: str


@dataclass(frozen=True, kw_only=True)
class NotNullRule(ColumnRule):
    check: ClassVar = "notNull"


@dataclass(frozen=True, kw_only=True)
class UniqueRule(QualityRule):
    check: ClassVar = "unique"
    columns: Sequence[str]


@dataclass(frozen=True, kw_only=True)
class RangeRule(ColumnRule):
    check: ClassVar = "range"
    min: str | None
    max: str | None


@dataclass(frozen=True, kw_only=True)
class PatternRule(ColumnRule):
    check: ClassVar = "pattern"
    regex: str


@dataclass(frozen=True, kw_only=True)
class AcceptedValuesRule(ColumnRule):
    check: ClassVar = "acceptedValues"
    values: Sequence[str]


@dataclass(frozen=True, kw_only=True)
class FreshnessRule(ColumnRule):
    check: ClassVar = "freshness"
    max_age_seconds: int


@dataclass(frozen=True, kw_only=True)
class RowCountRule(QualityRule):
    check: ClassVar = "rowCount"
    min_rows: int | None
    max_rows: int | None


@dataclass(frozen=True, kw_only=True)
class ReferencesRule(ColumnRule):
    check: ClassVar = "references"
    # The referenced table. In a saved rule, this is always a URN.
    to: Ref
    to_column: str


RULE_TYPES: dict[str, type[QualityRule]] = {
    rule_type.check: rule_type
    for rule_type in (
        *(NotNullRule, UniqueRule, RangeRule, PatternRule),
        *(AcceptedValuesRule, FreshnessRule, RowCountRule, ReferencesRule),
    )
}


def columns_of(rule: QualityRule) -> Sequence[str]:
    if isinstance(rule, UniqueRule):
        return rule.columns
    return [rule.column] if isinstance(rule, ColumnRule) else []


@dataclass(frozen=True, slots=True)
class QualityDraft:
    """A quality config as a client submits it, with the version that it expects to replace."""

    enabled: bool
    schedule: str | None
    rules: Sequence[QualityRule]
    expected_version: int


@dataclass(frozen=True, slots=True)
class QualityConfig:
    """A table's saved quality rules and their schedule."""

    table: Table
    enabled: bool
    schedule: str | None
    rules: Sequence[QualityRule]
    version: int

    @property
    def id(self) -> str:
        return public_id(quality_config_urn(self.table.urn))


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
