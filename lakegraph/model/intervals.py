"""Intervals of event time, in microseconds. An interval that is still open ends in None."""

import math
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime, timedelta
from operator import itemgetter
from typing import Any, TypeAlias

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
# An interval is the list [start, end], because that is how it comes back from the store.
Interval: TypeAlias = Sequence[Any]


def microseconds(instant: datetime) -> int:
    return (instant - EPOCH) // timedelta.resolution


def span(start: datetime, end: datetime | None) -> Interval:
    return [microseconds(start), end and microseconds(end)]


def covers(intervals: Sequence[Interval], at: datetime | None) -> bool:
    """Check whether the intervals cover a time or, with no time, whether the last is open."""
    if at is None:
        return bool(intervals) and intervals[-1][1] is None
    instant = microseconds(at)
    return any(start <= instant < _end(end) for start, end in intervals)


def opened(intervals: Iterable[Interval], at: datetime) -> list[Interval]:
    return united([*intervals, span(at, None)])


def closed(intervals: Sequence[Interval], at: datetime) -> list[Interval]:
    return without(intervals, [span(at, None)])


def united(intervals: Iterable[Interval]) -> list[Interval]:
    """Sort intervals, merge those that touch, and drop those that are empty."""
    joined: list[Any] = []
    for start, end in sorted(intervals, key=itemgetter(0)):
        if joined and start <= (last_end := _end(joined[-1][1])):
            if _end(end) > last_end:
                joined[-1][1] = end
        elif start < _end(end):
            joined.append([start, end])
    return joined


def without(intervals: Sequence[Interval], removed: Sequence[Interval]) -> list[Interval]:
    """Return what `intervals` cover and `removed` do not. Both must be `united`."""
    if not removed:
        return list(intervals)
    left: list[Interval] = []
    for start, end in intervals:
        at = bisect_right(removed, start, key=lambda gap: _end(gap[1]))
        while start is not None and at < len(removed) and removed[at][0] < _end(end):
            if start < removed[at][0]:
                left.append([start, removed[at][0]])
            start, at = removed[at][1], at + 1
        if start is not None and start < _end(end):
            left.append([start, end])
    return left


def _end(end: int | None) -> float:
    return math.inf if end is None else end
