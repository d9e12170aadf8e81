"""Translates between quality rules and those of the Open Data Contract Standard, version 3."""

import math
from collections.abc import Mapping
from dataclasses import replace
from decimal import Decimal
from typing import Annotated, Any

from pydantic import ConfigDict, Field
from pydantic.alias_generators import to_camel

from lakegraph.exchange.formats.documents import Lenient, Texts, present
from lakegraph.exchange.formats.rules import RuleEntry, rule_entry
from lakegraph.model.errors import Unsupported
from lakegraph.model.quality import (
    AcceptedValuesRule,
    NotNullRule,
    PatternRule,
    QualityRule,
    RowCountRule,
    Severity,
    Tolerance,
    UniqueRule,
)

# A rule that the standard has no metric for is a custom one of this engine.
ENGINE = "lakegraph"
# A tolerance includes its bound, so "less than 1%" is 1% less this much.
_PERCENT_STEP = Decimal("0.000001")
# Version 3.0 has other names for some metrics.
_FORMER_METRICS = {
    "nullCheck": "nullValues",
    "duplicateCount": "duplicateValues",
    "validValues": "invalidValues",
    "countCheck": "rowCount",
}
Number = Annotated[Decimal, Field(allow_inf_nan=False, gt=-(10**18), lt=10**18)]


class Part(Lenient):
    """A mapping in a contract."""

    model_config = ConfigDict(alias_generator=to_camel)


class _Arguments(Part):
    valid_values: Texts | None = None
    pattern: str | None = None
    properties: Texts | None = None
    missing_values: Texts | None = None


class Check(Part):
    """One item of a `quality` list."""

    id: str | None = None
    name: str | None = None
    type: str = "library"
    metric: str | None = None
    rule: str | None = None
    arguments: _Arguments = Field(default_factory=_Arguments)
    valid_values: Texts | None = None
    engine: str | None = None
    implementation: Any = None
    unit: str = "rows"
    severity: str = "error"
    scheduler: str = "cron"
    schedule: str | None = None
    must_be: Number | None = None
    must_not_be: Number | None = None
    must_be_greater_than: Number | None = None
    must_be_greater_or_equal_to: Number | None = None
    must_be_less_than: Number | None = None
    must_be_less_or_equal_to: Number | None = None
    must_be_between: tuple[Number, Number] | None = None
    must_not_be_between: Any = None

    def to_rule(self, column: str | None, paths: Mapping[str, str]) -> QualityRule:
        """Raises `Unsupported` if no rule means the same. `paths` has each property's column."""
        if self.type == "custom" and self.engine == ENGINE:
            return RuleEntry.model_validate(self.implementation).to_model()
        if self.type != "library":
            raise Unsupported(f"a {self.type[:40]} rule")
        metric = self.metric or self.rule or ""
        metric = _FORMER_METRICS.get(metric, metric)
        common: dict[str, Any] = {
            "name": self.name or self.id or " ".join(filter(None, (column, metric))),
            "severity": Severity.WARNING if self.severity.lower() in _MILD else Severity.ERROR,
        }
        if metric == "rowCount" and self.unit != "percent":
            low, high = self._bounds(Decimal(1))
            if low is None and high is None:
                raise Unsupported("a rowCount rule with no bound")
            return RowCountRule(**common, min_rows=_whole(low), max_rows=_whole(high))
        return replace(self._of_values(metric, column, paths, common), tolerance=self._tolerance())

    def _of_values(
        self, metric: str, column: str | None, paths: Mapping[str, str], common: dict[str, Any]
    ) -> QualityRule:
        arguments = self.arguments
        values = arguments.valid_values or self.valid_values
        if metric == "duplicateValues" and (column or arguments.properties):
            named = [paths.get(each, each) for each in arguments.properties or ()]
            return UniqueRule(**common, columns=[column] if column else named)
        # A null is left out of a list, so an empty one names only nulls as missing.
        is_of_nulls = metric == "missingValues" and arguments.missing_values == []
        if column and (metric == "nullValues" or is_of_nulls):
            return NotNullRule(**common, column=column)
        if column and metric == "invalidValues" and values and not arguments.pattern:
            return AcceptedValuesRule(**common, column=column, values=values)
        if column and metric == "invalidValues" and arguments.pattern and not values:
            return PatternRule(**common, column=column, regex=arguments.pattern)
        raise Unsupported(f"this {metric[:40] or 'library'} rule")

    def _tolerance(self) -> Tolerance | None:
        if self.unit not in ("rows", "percent"):
            raise Unsupported(f"a rule in {self.unit[:40]}")
        low, high = self._bounds(_PERCENT_STEP if self.unit == "percent" else Decimal(1))
        if low:
            raise Unsupported("a rule that wants some rows to fail")
        if not high:
            return None
        return Tolerance(percent=float(high)) if self.unit == "percent" else Tolerance(int(high))

    def _bounds(self, step: Decimal) -> tuple[Decimal | None, Decimal | None]:
        """Return the inclusive bounds of the metric, whose values are multiples of `step`."""
        if self.must_not_be_between or self.must_not_be:
            raise Unsupported("a rule that excludes some values of its metric")
        # The standard's "between" excludes both ends.
        above, below = self.must_be_between or (None, None)
        over = _given(above, self.must_be_greater_than, self.must_not_be)
        lows = [math.floor(each / step) + 1 for each in over]
        lows += [
            math.ceil(it / step) for it in _given(self.must_be, self.must_be_greater_or_equal_to)
        ]
        highs = [math.ceil(each / step) - 1 for each in _given(below, self.must_be_less_than)]
        highs += [
            math.floor(it / step) for it in _given(self.must_be, self.must_be_less_or_equal_to)
        ]
        return max(lows) * step if lows else None, min(highs) * step if highs else None


_MILD = ("warning", "warn", "info", "low", "minor")


def _given(*numbers: Decimal | None) -> list[Decimal]:
    return [each for each in numbers if each is not None]


def _whole(number: Decimal | None) -> int | None:
    return None if number is None else int(number)


def check_of(rule: QualityRule, is_on_property: bool) -> dict[str, Any]:
    """Write a rule as an item of a `quality` list."""
    common = {"name": rule.name, "severity": rule.severity.lower()}
    if metric := _metric_of(rule, is_on_property):
        return common | {"type": "library"} | metric
    return common | {"type": "custom", "engine": ENGINE, "implementation": rule_entry(rule)}


def _metric_of(rule: QualityRule, is_on_property: bool) -> dict[str, Any] | None:
    tolerance = rule.tolerance
    bound: dict[str, Any] = {"mustBe": 0}
    if tolerance and tolerance.percent is not None:
        bound = {"mustBeLessOrEqualTo": tolerance.percent, "unit": "percent"}
    elif tolerance:
        bound = {"mustBeLessOrEqualTo": tolerance.rows, "unit": "rows"}
    match rule:
        case RowCountRule(min_rows=int(low), max_rows=int(high)):
            return {"metric": "rowCount", "mustBeBetween": [low - 1, high + 1]}
        case RowCountRule(min_rows=low_or_none, max_rows=high_or_none):
            bounds = present(mustBeGreaterOrEqualTo=low_or_none, mustBeLessOrEqualTo=high_or_none)
            return {"metric": "rowCount"} | bounds
        case UniqueRule() if not is_on_property:
            return {
                "metric": "duplicateValues",
                "arguments": {"properties": [*rule.columns]},
            } | bound
        case UniqueRule():
            return {"metric": "duplicateValues"} | bound
        case NotNullRule() if is_on_property:
            return {"metric": "nullValues"} | bound
        case AcceptedValuesRule() if is_on_property:
            return {"metric": "invalidValues", "arguments": {"validValues": [*rule.values]}} | bound
        case PatternRule() if is_on_property:
            return {"metric": "invalidValues", "arguments": {"pattern": rule.regex}} | bound
    return None
