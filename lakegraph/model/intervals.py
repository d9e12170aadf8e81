"""Intervals of event time, in microseconds. An interval that is still open ends in None."""

import math
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime, timedelta
from typing import Any, TypeAlias

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
# An interval is the list [start, end], because that is how it comes back from the store.
Interval: TypeAlias = Sequence[Any]


def microseconds(instant: datetime) -> int:
    return (instant - EPOCH) // timedelta(microseconds=1)


def span(start: datetime, end: datetime | None) -> Interval:
    return [microseconds(start), end and microseconds(end)]


def covers(intervals: Sequence[Interval], at: datetime | None) -> bool:
    """Check whether the intervals cover a time or, with no time, whether the last is open."""
    if at is None:
        return bool(intervals) and intervals[-1][1] is None
    instant = microseconds(at)
    return any(start <= instant < _end(end) for start, end in intervals)


def opened(intervals: Iterable[Interval], at: datetime) -> list[Interval]:
    return spliced(intervals, [span(at, None)], at)


def closed(intervals: Iterable[Interval], at: datetime) -> list[Interval]:
    return spliced(intervals, [], at)


def spliced(before: Iterable[Interval], after: Iterable[Interval], at: datetime) -> list[Interval]:
    """Join what `before` covers up to `at` with what `after` covers since, merging overlaps."""
    cut = microseconds(at)
    spans = [(start, min(_end(end), cut)) for start, end in before]
    spans += [(max(start, cut), _end(end)) for start, end in after]
    joined: list[list[float]] = []
    for start, end in sorted(spans):
        if joined and start <= joined[-1][1]:
            joined[-1][1] = max(joined[-1][1], end)
        elif start < end:
            joined.append([start, end])
    return [[start, None if end == math.inf else end] for start, end in joined]


def _end(end: int | None) -> float:
    return math.inf if end is None else end
