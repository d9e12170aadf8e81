"""Groups a dataset's writes into loads: the bursts in which one job updates it."""

from bisect import bisect_left
from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

from lakegraph.model.monitors import Write

MINUTE, HOUR, DAY, WEEK = 60, 3_600, 86_400, 604_800
# Writes that are further apart than this are never one load.
LONGEST_PAUSE = 10 * MINUTE
# With fewer loads, or less than a day of them, nothing is learned.
FEWEST_LOADS = 6


class Load(NamedTuple):
    """Writes that follow each other closely, oldest first."""

    writes: Sequence[Write]
    # From then on, no further write would belong to it.
    settled_at: float

    @property
    def start(self) -> float:
        return self.writes[0].at

    @property
    def end(self) -> float:
        return self.writes[-1].at

    @property
    def rows(self) -> int | None:
        known = [write.rows for write in self.writes if write.rows is not None]
        return sum(known) if known else None


def loads_of(writes: Sequence[Write]) -> list[Load]:
    """Group writes, which are in time order."""
    pause = min(LONGEST_PAUSE, _usual_silence(writes) / 6)
    groups: list[list[Write]] = []
    for write in writes:
        if groups and write.at - groups[-1][-1].at <= pause:
            groups[-1].append(write)
        else:
            groups.append([write])
    return [Load(group, group[-1].at + pause) for group in groups]


def is_enough(loads: Sequence[Load]) -> bool:
    return len(loads) >= FEWEST_LOADS and loads[-1].end - loads[0].start >= DAY


def weekday(at: float) -> int:
    """Return the day of the week in UTC, from 0 for Monday."""
    return int(at // DAY + 3) % 7


def is_weekend(at: float) -> bool:
    return weekday(at) >= 5


def _usual_silence(writes: Sequence[Write]) -> float:
    """Return the median gap, weighted by length, so that the gaps in a burst hardly count."""
    gaps = sorted(later.at - earlier.at for earlier, later in pairwise(writes))
    sums = list(accumulate(gaps))
    return gaps[bisect_left(sums, sums[-1] / 2)] if gaps else DAY
