"""Spans of event time, in microseconds. A span that is still open ends in None."""

import math
from collections.abc import Iterable, Sequence
from typing import Any, TypeAlias

# [start, end]. Lists, because that is how they come back from the store.
Interval: TypeAlias = Sequence[Any]


def spliced(before: Iterable[Interval], after: Iterable[Interval], cut: int) -> list[Interval]:
    """What `before` covers up to the cut and what `after` covers from it, as few spans."""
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
