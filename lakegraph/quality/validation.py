"""Checks a rule against the columns that its author sees, and spells its names as they do."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

from cronsim import CronSim, CronSimError
from pydantic_core import SchemaError, SchemaValidator, core_schema

from lakegraph.model.entities import Column
from lakegraph.model.errors import BadInput, InputPath
from lakegraph.model.quality import (
    AcceptedValuesRule,
    ColumnRule,
    FreshnessRule,
    PatternRule,
    QualityRule,
    RangeRule,
    ReferencesRule,
    RowCountRule,
    UniqueRule,
)
from lakegraph.sql.literals import HAS_LITERALS, ORDERED, named_column, require_type, typed_value
from lakegraph.sql.types import NUMBERS, Family, family_of

MAX_REGEX_CHARACTERS = 1_000
MAX_ACCEPTED_VALUES = 1_000


def checked_schedule(schedule: str) -> str:
    try:
        if len(schedule.split()) != 5:
            raise CronSimError("it needs five fields, as in '0 6 * * *'")
        next(CronSim(schedule, datetime.now(UTC)))
    except (CronSimError, StopIteration, ValueError) as error:
        cause = str(error) or "it never comes due"
        message = f"{schedule!r} is not a cron line: {cause}."
        raise BadInput(message, ["input", "schedule"]) from None
    return " ".join(schedule.split())


def check_tolerance(rule: QualityRule, at: InputPath) -> None:
    if (tolerance := rule.tolerance) is None:
        return
    if isinstance(rule, FreshnessRule | RowCountRule):
        raise BadInput(f"`{rule.check}` counts no failing rows, so it takes no tolerance.", at)
    if tolerance.rows is not None and tolerance.rows < 0:
        raise BadInput("`rows` cannot be below 0.", [*at, "rows"])
    if tolerance.percent is not None and not 0 <= tolerance.percent < 100:
        raise BadInput("`percent` must be at least 0, and below 100.", [*at, "percent"])


def checked_rule(
    rule: QualityRule, columns: Sequence[Column], referenced: Sequence[Column]
) -> QualityRule:
    """Validate a rule, and respell its columns. An error's path starts inside the rule's check."""
    if isinstance(rule, RowCountRule):
        _check_bounds({"minRows": rule.min_rows, "maxRows": rule.max_rows}, floor=0)
        return rule
    if isinstance(rule, UniqueRule):
        given = enumerate(rule.columns)
        paths = [named_column(columns, path, ["columns", index]).path for index, path in given]
        if not paths or len(set(paths)) < len(paths):
            raise BadInput("Name at least one column, and each only once.", ["columns"])
        return replace(rule, columns=paths)
    assert isinstance(rule, ColumnRule)
    column = named_column(columns, rule.column, ["column"])
    if isinstance(rule, ReferencesRule):
        target = named_column(referenced, rule.to_column, ["toColumn"])
        _check_comparable(column, target)
        return replace(rule, column=column.path, to_column=target.path)
    _check_arguments(rule, column)
    return replace(rule, column=column.path)


def _check_arguments(rule: ColumnRule, column: Column) -> None:
    match rule:
        case RangeRule():
            require_type(column, ORDERED, "a number, text, date or time")
            low = None if rule.min is None else typed_value(rule.min, column, ["min"])
            high = None if rule.max is None else typed_value(rule.max, column, ["max"])
            _check_bounds({"min": low, "max": high})
        case PatternRule():
            require_type(column, {Family.TEXT}, "text")
            _check_regex(rule.regex)
        case AcceptedValuesRule():
            require_type(column, HAS_LITERALS, "a plain value")
            if not 0 < len(rule.values) <= MAX_ACCEPTED_VALUES:
                raise BadInput(f"Give 1 to {MAX_ACCEPTED_VALUES:,} values.", ["values"])
            for index, text in enumerate(rule.values):
                typed_value(text, column, ["values", index])
        case FreshnessRule():
            require_type(column, {Family.DATE, Family.TIMESTAMP}, "a date or timestamp")
            if rule.max_age_seconds < 1:
                raise BadInput("`maxAgeSeconds` must be at least 1.", ["maxAgeSeconds"])


def _check_bounds(bounds: dict[str, Any], floor: int | None = None) -> None:
    (low_name, low), (high_name, high) = bounds.items()
    if low is None and high is None:
        raise BadInput(f"Give `{low_name}`, `{high_name}` or both.")
    for name, bound in bounds.items():
        if floor is not None and bound is not None and bound < floor:
            raise BadInput(f"`{name}` cannot be below {floor}.", [name])
    if low is not None and high is not None and low > high:
        raise BadInput(f"`{low_name}` is above `{high_name}`, so nothing could pass.", [low_name])


def _check_regex(regex: str) -> None:
    if not 0 < len(regex) <= MAX_REGEX_CHARACTERS:
        raise BadInput(f"A regex has 1 to {MAX_REGEX_CHARACTERS:,} characters.", ["regex"])
    try:
        # Rust's dialect, without look-around or back-references, is what every engine can run.
        SchemaValidator(core_schema.str_schema(pattern=regex, regex_engine="rust-regex"))
    except SchemaError as error:
        cause = str(error).splitlines()[-1].strip().removeprefix("error: ").rstrip(".")
        raise BadInput(f"{regex!r} is not a usable regex: {cause}.", ["regex"]) from None


def _check_comparable(column: Column, target: Column) -> None:
    require_type(column, HAS_LITERALS, "a plain value")
    families = {family_of(column.data_type), family_of(target.data_type)}
    if len(families) > 1 and not families <= NUMBERS:
        message = f"{column.path} is {column.data_type}, and {target.path} is {target.data_type}."
        raise BadInput(message, ["toColumn"])
