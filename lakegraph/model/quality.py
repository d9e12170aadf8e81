"""Data-quality rules and their results. Each kind of check is a type, and none holds SQL."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from enum import StrEnum
from typing import ClassVar, NamedTuple

from lakegraph.model.entities import Table
from lakegraph.model.urn import Ref, public_id, quality_config_urn, quality_run_urn


class Severity(StrEnum):
    ERROR = "ERROR"
    WARNING = "WARNING"


@dataclass(frozen=True)
class Tolerance:
    """How many rows may fail a rule that still passes. It has one of its two fields."""

    rows: int | None = None
    # Of all of the table's rows.
    percent: float | None = None

    def allows(self, failed: int, total: int) -> bool:
        if self.percent is None:
            return failed <= (self.rows or 0)
        # In decimal, so that 0.57% of 10,000 rows is 57 and not a little less.
        return failed * 100 <= Decimal(repr(self.percent)) * total


@dataclass(frozen=True, kw_only=True)
class QualityRule:
    # The name of this rule type's field in the API's input, and its tag in the store.
    check: ClassVar[str]
    name: str
    severity: Severity
    tolerance: Tolerance | None = None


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
    # Whether the rules that it does not name stay. Otherwise only those that are hidden do.
    keeps_others: bool = False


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
    # The source that reported it. None for a table's own rule.
    source: str | None = None
    ended_at: datetime | None = None


def gravity(result: QualityResult) -> int:
    """Return a result's place in a list that has failures first, then warnings, and passes last."""
    order = (*_GRAVEST_FIRST, QualityStatus.PASSED)
    return 2 * order.index(result.status) + (result.severity is Severity.WARNING)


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
class ResultCounts:
    """Some results, counted by how they went."""

    latest: Sequence[QualityResult]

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
class QualitySummary(ResultCounts):
    """The latest result of each current rule and check that the caller can see."""

    not_run_count: int
    last_run_at: datetime | None

    @property
    def status(self) -> QualityStatus | None:
        return overall(self.latest) if self.latest else None


class TableQualityResult(NamedTuple):
    """The latest result of one rule or check, with its table."""

    table: Table
    result: QualityResult
    # Two jobs of one source can each report a check of the same name.
    namesakes_before: int


@dataclass(frozen=True, slots=True)
class QualityTotals(ResultCounts):
    """The counts of results that are on many tables."""

    table_count: int
    failed_table_count: int

    @classmethod
    def of(cls, found: Sequence[TableQualityResult]) -> "QualityTotals":
        failure = QualityStatus.FAILED, Severity.ERROR
        failed = {it.table for it in found if (it.result.status, it.result.severity) == failure}
        return cls([it.result for it in found], len({it.table for it in found}), len(failed))


@dataclass(frozen=True, slots=True)
class QualityResultFilter:
    """Narrows a list of results. A result must match every field that is set."""

    statuses: Sequence[QualityStatus] | None = None
    severities: Sequence[Severity] | None = None
    rule_name_contains: str | None = None
    # The empty name stands for a table's own rules.
    sources: Sequence[str] | None = None
    ended_after: datetime | None = None

    def matches(self, result: QualityResult) -> bool:
        after, ended_at = self.ended_after, result.ended_at
        return (
            (not self.statuses or result.status in self.statuses)
            and (not self.severities or result.severity in self.severities)
            and (self.rule_name_contains or "").lower() in result.rule_name.lower()
            and (not self.sources or (result.source or "") in self.sources)
            and (after is None or (ended_at is not None and ended_at > after))
        )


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
