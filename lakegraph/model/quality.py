"""Data-quality rules. Each kind of check is a type of its own, and none holds SQL."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import ClassVar

from lakegraph.model.entities import Table
from lakegraph.model.ref import Ref
from lakegraph.model.urn import public_id, quality_config_urn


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
