"""Checks a rule against the columns that its author sees, and spells its names as they do."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

from cronsim import CronSim, CronSimError
from pydantic_core import SchemaError, SchemaValidator, core_schema

from lakegraph.model.entities import Column
from lakegraph.model.errors import BadInput, InputPath
from lakegraph.model.naming import pick_column
from lakegraph.model.paths import split_name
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
from lakegraph.quality.literals import HAS_LITERALS, read_literal
from lakegraph.sql.type_families import Family, family_of

MAX_REGEX_CHARACTERS = 1_000
MAX_ACCEPTED_VALUES = 1_000
NUMBERS = frozenset({Family.INTEGER, Family.DECIMAL, Family.FLOAT})
ORDERED = HAS_LITERALS - {Family.BOOLEAN, Family.UUID}


def checked_schedule(schedule: str) -> str:
    try:
        if len(schedule.split()) != 5:
            raise CronSimError("it needs five fields, as in '0 6 * * *'")
        next(CronSim(schedule, datetime.now(UTC)))
    except (CronSimError, StopIteration, ValueError) as error:
        cause = str(error) or "it never comes due"
        raise BadInput(
            f"{schedule!r} is not a cron line: {cause}.", ["input", "schedule"]
        ) from None
    return " ".join(schedule.split())


def checked_rule(
    rule: QualityRule, columns: Sequence[Column], referenced: Sequence[Column]
) -> QualityRule:
    """An error's path starts inside the rule's check."""
    if isinstance(rule, RowCountRule):
        _check_bounds({"minRows": rule.min_rows, "maxRows": rule.max_rows}, floor=0)
        return rule
    if isinstance(rule, UniqueRule):
        paths = [
            _column(columns, path, ["columns", index]).path
            for index, path in enumerate(rule.columns)
        ]
        if not paths or len(set(paths)) < len(paths):
            raise BadInput("Name at least one column, and each only once.", ["columns"])
        return replace(rule, columns=paths)
    assert isinstance(rule, ColumnRule)
    column = _column(columns, rule.column, ["column"])
    if isinstance(rule, ReferencesRule):
        target = _column(referenced, rule.to_column, ["toColumn"])
        _check_comparable(column, target)
        return replace(rule, column=column.path, to_column=target.path)
    _check_arguments(rule, column)
    return replace(rule, column=column.path)


def _check_arguments(rule: ColumnRule, column: Column) -> None:
    match rule:
        case RangeRule():
            _require_type(column, ORDERED, "a number, text, date or time")
            bounds = {"min": rule.min, "max": rule.max}
            _check_bounds(
                {
                    key: None if text is None else _value(text, column, [key])
                    for key, text in bounds.items()
                }
            )
        case PatternRule():
            _require_type(column, {Family.TEXT}, "text")
            _check_regex(rule.regex)
        case AcceptedValuesRule():
            _require_type(column, HAS_LITERALS, "a plain value")
            if not 0 < len(rule.values) <= MAX_ACCEPTED_VALUES:
                raise BadInput(f"Give 1 to {MAX_ACCEPTED_VALUES:,} values.", ["values"])
            for index, text in enumerate(rule.values):
                _value(text, column, ["values", index])
        case FreshnessRule():
            _require_type(column, {Family.DATE, Family.TIMESTAMP}, "a date or timestamp")
            if rule.max_age_seconds < 1:
                raise BadInput("`maxAgeSeconds` must be at least 1.", ["maxAgeSeconds"])


def _column(columns: Sequence[Column], path: str, at: InputPath) -> Column:
    try:
        parts = split_name(path)
    except BadInput as error:
        raise error.under(*at) from None
    column = pick_column(columns, parts)
    if column is None:
        raise BadInput(f"There is no column {path!r}.", at)
    for depth in range(1, len(parts)):
        outer = pick_column(columns, parts[:depth])
        if outer and family_of(outer.data_type) is Family.COLLECTION:
            raise BadInput(
                f"{path!r} is inside an array or map, so a row has no one value for it.", at
            )
    return column


def _require_type(column: Column, families: Collection[Family], wanted: str) -> None:
    if family_of(column.data_type) not in families:
        raise BadInput(
            f"This check needs {wanted}, and {column.path} is {column.data_type}.", ["column"]
        )


def _value(text: str, column: Column, at: InputPath) -> Any:
    try:
        return read_literal(text, column.data_type or "")
    except ValueError:
        raise BadInput(
            f"{text!r} is not a value of {column.path}, which is {column.data_type}.", at
        ) from None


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
    _require_type(column, HAS_LITERALS, "a plain value")
    families = {family_of(column.data_type), family_of(target.data_type)}
    if len(families) > 1 and not families <= NUMBERS:
        message = f"{column.path} is {column.data_type}, and {target.path} is {target.data_type}."
        raise BadInput(message, ["toColumn"])
