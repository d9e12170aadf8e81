"""The figures that tell stewards how much a workspace is used."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, time, timedelta

from lakegraph.model.errors import BadInput

MAX_DAYS = 366


@dataclass(frozen=True)
class ActiveDay:
    start: datetime
    user_count: int


@dataclass(frozen=True)
class Adoption:
    """The users and searches of one period."""

    days: Sequence[ActiveDay]
    active_user_count: int
    search_count: int
    empty_search_count: int


@dataclass(frozen=True)
class ReportedSearch:
    """Words that people sent to the stewards, since they did not find what they looked for."""

    text: str
    user_count: int
    last_day: datetime


@dataclass(frozen=True)
class AccessRequestTimes:
    """How long the requests for what a caller sees took to decide, and how many still wait."""

    decided_count: int
    median_seconds: float | None
    longest_seconds: float | None
    open_count: int
    oldest_open_at: datetime | None
    is_exact: bool


def today() -> datetime:
    """Return the start of the present UTC day."""
    return datetime.combine(datetime.now(UTC), time(), UTC)


def period_start(days: int) -> datetime:
    """Return the start of a period of whole UTC days, of which today is the last."""
    if not 0 < days <= MAX_DAYS:
        raise BadInput(f"`days` must be from 1 to {MAX_DAYS}.", ["days"])
    return today() - timedelta(days=days - 1)
