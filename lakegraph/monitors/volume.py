"""Judges the rows of a dataset's latest load against those of comparable earlier ones.

Loads are compared by the logarithm of their rows, so that half and double are equally far off. Each
pattern says which loads are comparable. The one that predicted the recent loads best is used, and
the median of its errors sets the range.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from itertools import groupby, pairwise
from math import ceil, expm1, floor, inf, log, log1p, sqrt
from statistics import fmean, median, median_high, median_low
from typing import NamedTuple, TypeAlias

from lakegraph.model.batches import grouped_pairs
from lakegraph.model.monitors import VolumeVerdict
from lakegraph.monitors.loads import (
    DAY,
    FEWEST_LOADS,
    HOUR,
    WEEK,
    Load,
    is_enough,
    is_weekend,
    weekday,
)

# Of how many days with comparable loads a prediction is the median.
COMPARED = 7
# On how many of the latest loads each pattern is tried. It is over a week of hourly ones.
TRIALS = 200
# The range, in median absolute errors. That is 5.4 standard deviations of a normal distribution.
ERRORS = 8
# A load within this factor of the prediction is always usual.
LEAST_FACTOR = 1.6
# A table has shrunk if it keeps less than this share of its rows.
SHRUNK = 0.5
MOST_ROWS = 2**62

# Maps a load's time to what the loads that are comparable to it share.
Pattern: TypeAlias = Callable[[float], Hashable]


class _Trial(NamedTuple):
    """How far off a pattern was for the earlier loads, and what it compares the last one with."""

    errors: list[float]
    compared: list[float]


def judge_volume(loads: Sequence[Load]) -> VolumeVerdict | None:
    """Judge the last of these loads that has a count. Returns None if there is too little to."""
    counted = [(load, min(n, MOST_ROWS)) for load in loads if (n := load.rows) is not None]
    if shrunk := _shrinkage(loads):
        return shrunk
    if not is_enough([load for load, _ in counted[:-1]]):
        return None
    load, rows = counted[-1]
    times, sizes = [each.start for each, _ in counted], [log1p(n) for _, n in counted]
    if is_weekend(times[-1]) and not is_weekend(times[0]) and times[-1] - times[0] < WEEK:
        # The first weekend may be unlike the days before it.
        return None
    trials = (_trial(times, sizes, pattern) for pattern in _patterns(times[-1]))
    errors, compared = min(trials, key=_misfit)
    if len(errors) < FEWEST_LOADS - 1:
        return None
    least, most = median_low(compared), median_high(compared)
    # The spread of a short history is uncertain, and small counts vary by their square root.
    spread = ERRORS * median(errors) * (1 + 4 / len(errors))
    reach = max(spread, log(LEAST_FACTOR), 4 / sqrt(expm1(least) + 1))
    # An empty load is unusual however much the others vary, if none of them was nearly empty.
    low = max(floor(expm1(least - reach)), int(min(sizes[-TRIALS:-1]) > log(100)))
    # Two loads can happen to come so close together that they look like one.
    parts = max(1, len(load.writes) / median(len(each.writes) for each, _ in counted[-TRIALS:]))
    high = min(ceil(expm1(min(most + reach, log(MOST_ROWS))) * parts), MOST_ROWS)
    if _is_like_last_week(times, sizes, reach):
        low, high = min(low, rows), max(high, rows)
    return VolumeVerdict(load.writes[-1], rows, low, high)


def _patterns(at: float) -> list[Pattern]:
    """List the patterns. Hours and days are centred on `at`, so that jitter crosses no edge."""

    def hour(time: float) -> int:
        return round((time - at) / HOUR) % 24

    def day(time: float) -> int:
        return round((time - at) / DAY) % 7

    return [
        lambda _: None,
        is_weekend,
        weekday,
        day,
        hour,
        lambda time: (is_weekend(time), hour(time)),
        lambda time: (weekday(time), hour(time)),
    ]


def _trial(times: Sequence[float], sizes: Sequence[float], pattern: Pattern) -> _Trial:
    """Predict each load from the comparable ones of earlier days.

    Each day has one vote, its median, so that a bad day of many loads is outvoted.
    """
    votes, errors = defaultdict[Hashable, list[float]](list), list[float]()
    compared: list[float] = []
    first_day = times[-TRIALS - 1 :][0] // DAY
    for day, loads in groupby(zip(times, sizes, strict=True), lambda load: load[0] // DAY):
        of_day = [(pattern(at), size) for at, size in loads]
        for key, size in of_day if day >= first_day else ():
            if compared := votes[key][-COMPARED:]:
                errors.append(abs(size - median(compared)))
        for key, alike in grouped_pairs(of_day).items():
            votes[key].append(median(alike))
    return _Trial(errors[-TRIALS - 1 : -1], compared)


def _misfit(trial: _Trial) -> tuple[bool, float]:
    """Rank a pattern. An outlier counts for no more than a miss by a factor of two."""
    is_young = len(trial.compared) < 2 or len(trial.errors) < FEWEST_LOADS - 1
    if not (trial.compared and trial.errors):
        return True, inf
    return is_young, fmean(min(error, log(2)) for error in trial.errors)


def _is_like_last_week(times: Sequence[float], sizes: Sequence[float], reach: float) -> bool:
    """Tell whether the last load repeats a weekly pattern that is too young to be chosen."""
    if times[-1] - times[0] > 3 * WEEK:
        return False
    distance, size = min((abs(times[-1] - WEEK - t), s) for t, s in zip(times, sizes, strict=True))
    return distance < DAY / 4 and abs(sizes[-1] - size) <= reach


def _shrinkage(loads: Sequence[Load]) -> VolumeVerdict | None:
    """Return a verdict if the last load deleted most of a table's rows, which it seldom does."""
    totals = [load.writes[-1].total_rows for load in loads[-TRIALS:]]
    shares = [after / before for before, after in pairwise(totals) if before and after is not None]
    if not is_enough(loads[:-1]) or not totals[-2] or totals[-1] is None:
        return None
    # Totals also fall when files are rewritten and their delete files stay.
    if not any(write.is_deletion for write in loads[-1].writes):
        return None
    if shares[-1] >= SHRUNK or sum(share < SHRUNK for share in shares[:-1]) > 1:
        return None
    least = ceil(totals[-2] * SHRUNK)
    return VolumeVerdict(loads[-1].writes[-1], totals[-1], least, None, is_total=True)
