"""Checks the columns and values that a caller names, and formats values for SQL."""

import math
import re
from collections.abc import Callable, Collection, Sequence
from datetime import UTC, date, datetime, time
from fractions import Fraction
from typing import Any, NamedTuple
from uuid import UUID

from lakegraph.model.entities import Column
from lakegraph.model.errors import BadInput, InputPath, input_at
from lakegraph.model.naming import pick_column
from lakegraph.model.paths import split_name
from lakegraph.sql.types import INTEGER_BITS, Family, base_name, family_of

# Python's own parsers also accept underscores, other scripts' digits and week dates.
_INTEGER = re.compile(r"[+-]?[0-9]+")
_NUMBER = re.compile(r"[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]{1,3})?")
_DAY = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}(?:[T ].+)?")
_CLOCK = re.compile(r"[0-9]{2}:[0-9]{2}(?::[0-9]{2}(?:\.[0-9]+)?)?")
_FINER_DIGITS = re.compile(r"[.,][0-9]{6}([0-9]*[1-9])")


class PreciseTime(NamedTuple):
    """A time or timestamp that may be more precise than a microsecond."""

    clock: datetime | time
    # The digits past the microsecond, which Python's own types drop.
    finer_digits: str


def named_column(columns: Sequence[Column], path: str, at: InputPath) -> Column:
    with input_at(*at):
        parts = split_name(path)
    column = pick_column(columns, parts)
    if column is None:
        raise BadInput(f"There is no column {path!r}.", at)
    for depth in range(1, len(parts)):
        outer = pick_column(columns, parts[:depth])
        if outer and family_of(outer.data_type) is Family.COLLECTION:
            message = f"{path!r} is inside an array or map, so a row has no one value for it."
            raise BadInput(message, at)
    return column


def require_type(column: Column, families: Collection[Family], wanted: str) -> None:
    if family_of(column.data_type) not in families:
        raise BadInput(f"This needs {wanted}, and {column.path} is {column.data_type}.", ["column"])


def typed_value(text: str, column: Column, at: InputPath) -> Any:
    try:
        return read_literal(text, column.data_type or "")
    except ValueError:
        message = f"{text!r} is not a value of {column.path}, which is {column.data_type}."
        raise BadInput(message, at) from None


def read_literal(text: str, data_type: str) -> Any:
    """Parse text as a value of the type. Raises ValueError if the type cannot hold it."""
    family = family_of(data_type)
    if family is Family.INTEGER:
        value = int(_require_match(_INTEGER, text))
        bound = 2 ** (INTEGER_BITS[base_name(data_type)] - 1)
        if not -bound <= value < bound:
            raise ValueError(text)
        return value
    if family is Family.DECIMAL:
        return _decimal(text, data_type)
    if family is Family.TIMESTAMP:
        return PreciseTime(_instant(text, data_type), _finer_digits(text, data_type))
    if family is Family.TIME:
        clock = time.fromisoformat(_require_match(_CLOCK, text))
        return PreciseTime(clock, _finer_digits(text, data_type))
    return _READERS[family](text)


def is_zoned(timestamp_type: str) -> bool:
    """Check whether a timestamp type is an instant, not a wall-clock time.

    Delta's `timestamp` is an instant, and Trino's `timestamp(3)` is a wall-clock time.
    """
    return timestamp_type == "timestamp" or "with time zone" in timestamp_type


def wall_time(moment: datetime, separator: str = " ") -> str:
    """Format a timestamp to the microsecond, without its zone, which engines write differently."""
    return moment.replace(tzinfo=None).isoformat(separator, "microseconds")


def _require_match(shape: re.Pattern[str], text: str) -> str:
    if not shape.fullmatch(text):
        raise ValueError(text)
    return text


def _instant(text: str, data_type: str) -> datetime:
    instant = datetime.fromisoformat(_require_match(_DAY, text))
    if instant.tzinfo and not is_zoned(data_type):
        raise ValueError(text)
    try:
        return instant.astimezone(UTC) if instant.tzinfo else instant.replace(tzinfo=UTC)
    except OverflowError:
        raise ValueError(text) from None


def _finer_digits(text: str, data_type: str) -> str:
    if not (found := _FINER_DIGITS.search(text)):
        return ""
    precision = re.search(r"\((\d+)\)", data_type)
    if not precision or 6 + len(found[1]) > int(precision[1]):
        raise ValueError(text)
    return found[1]


def _decimal(text: str, data_type: str) -> Fraction:
    value = Fraction(_require_match(_NUMBER, text))
    if size := re.search(r"\((\d+), ?(\d+)\)", data_type):
        units = value * 10 ** int(size[2])
        if units.denominator != 1 or abs(units) >= 10 ** int(size[1]):
            raise ValueError(text)
    return value


def _finite(text: str) -> float:
    if not math.isfinite(number := float(_require_match(_NUMBER, text))):
        raise ValueError(text)
    return number


_READERS: dict[Family, Callable[[str], Any]] = {
    Family.FLOAT: _finite,
    Family.TEXT: str,
    Family.BOOLEAN: lambda text: bool(["false", "true"].index(text.lower())),
    Family.DATE: lambda text: date.fromisoformat(_require_match(_DAY, text)),
    Family.UUID: UUID,
}
HAS_LITERALS = frozenset({Family.INTEGER, Family.DECIMAL, Family.TIME, Family.TIMESTAMP, *_READERS})
ORDERED = HAS_LITERALS - {Family.BOOLEAN, Family.UUID}
