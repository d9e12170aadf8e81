"""The SQL functions that SQLite lacks for comparing values. One that raises fails its statement."""

import sqlite3
from collections.abc import Callable
from datetime import UTC, date, datetime, time
from functools import lru_cache, partial
from typing import Any

from pydantic_core import SchemaValidator, core_schema

from lakegraph.sql.literals import wall_time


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
