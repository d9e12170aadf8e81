"""SQLite's SQL, and the functions that it lacks for comparing values.

Any column can hold any value, so a function raises on one that does not fit, and fails the query.
"""

import sqlite3
from collections.abc import Callable
from datetime import UTC, date, datetime, time
from functools import lru_cache, partial
from typing import Any

from pydantic_core import SchemaValidator, core_schema

from lakegraph.connectors.database.syntax import DatabaseSyntax
from lakegraph.sql.literals import read_literal, wall_time
from lakegraph.sql.syntax import Sampling
from lakegraph.sql.types import Family, family_of

# A number there could count seconds, milliseconds or Julian days, so only ISO text is read.
_READERS = {Family.DATE: "as_day", Family.TIME: "as_clock", Family.TIMESTAMP: "as_instant"}
_NUMBERS = "typeof({0}) IN ('integer', 'real')"
_FITS = {
    **dict.fromkeys([Family.INTEGER, Family.DECIMAL, Family.FLOAT], _NUMBERS),
    Family.BOOLEAN: "{0} IN (0, 1)",
    Family.TEXT: "typeof({0}) = 'text'",
}


class SqliteSyntax(DatabaseSyntax):
    def compared(self, expression: str, data_type: str) -> str:
        family = family_of(data_type)
        if family in _READERS:
            return f"{_READERS[family]}({expression})"
        if family not in _FITS:
            return f"{expression} COLLATE BINARY"
        # A CASE also sheds the column's collation.
        fits = f"{expression} IS NULL OR {_FITS[family].format(expression)}"
        return f"CASE WHEN {fits} THEN {expression} ELSE misfit() END"

    def shown(self, expression: str, data_type: str, characters: int) -> str:
        """Show a value as it is stored, whatever its column's type."""
        is_long = f"typeof({expression}) IN ('text', 'blob')"
        cases = f"WHEN {is_long} AND length({expression}) > {characters} "
        cases += f"THEN substr({expression}, 1, {characters})"
        if family_of(data_type) is Family.BOOLEAN:
            cases += f" WHEN {expression} = 1 THEN 'true' WHEN {expression} = 0 THEN 'false'"
        return f"CASE {cases} ELSE {expression} END"

    def sampling(self, percent: int) -> Sampling:
        return Sampling(condition=f"abs(random() % 100) < {percent}")

    def matches(self, expression: str, regex: str) -> str:
        return f"({expression} REGEXP {self.literal(regex)})"

    def holds_nan(self, data_type: str) -> bool:
        return False

    def value(self, text: str, data_type: str) -> str:
        value = read_literal(text, data_type)
        match family_of(data_type):
            case Family.BOOLEAN:
                # TRUE would mean a column of that name, if there were one.
                return str(int(value))
            case Family.DATE:
                return self.literal(value.isoformat())
            case Family.TIME:
                return self.literal(value.clock.isoformat("microseconds"))
        return super().value(text, data_type)

    def timestamp(self, in_utc: datetime, finer_digits: str = "", *, is_zoned: bool) -> str:
        return self.literal(instant_text(in_utc))


def instant_text(moment: datetime) -> str:
    """Format an instant so that the texts sort by time. With no offset it is UTC, as in SQLite."""
    in_utc = moment.astimezone(UTC) if moment.tzinfo else moment
    return wall_time(in_utc)


def _day(text: str) -> str:
    return date.isoformat(datetime.fromisoformat(text))


def _clock(text: str) -> str:
    if (clock := time.fromisoformat(text)).tzinfo:
        raise ValueError("a time of day with an offset")
    return clock.isoformat("microseconds")


def _misfit() -> None:
    raise ValueError("a value that is not of its column's type")


@lru_cache(maxsize=512)
def _pattern(regex: str) -> SchemaValidator:
    # The very dialect that rules are written in, and it takes linear time.
    return SchemaValidator(core_schema.str_schema(pattern=regex, regex_engine="rust-regex"))


def _unless_null(function: Callable[..., Any], *values: Any) -> Any:
    return None if None in values else function(*values)


_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "regexp": lambda regex, text: _pattern(regex).isinstance_python(text),
    "as_day": _day,
    "as_clock": _clock,
    "as_instant": lambda text: instant_text(datetime.fromisoformat(text)),
    "misfit": _misfit,
}


def add_functions(connection: sqlite3.Connection) -> None:
    for name, function in _FUNCTIONS.items():
        count = function.__code__.co_argcount
        connection.create_function(name, count, partial(_unless_null, function))
