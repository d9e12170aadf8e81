"""Works out when a dataset's next write is due, from its rhythm or from a fixed deadline.

Each rhythm predicts a write from earlier ones: those at this time of earlier days, weeks or months,
or the latest gaps. The rhythm that predicted the recent loads best is used, and its errors set the
margin. Medians and quantiles keep a past outage from counting as usual.
"""

from bisect import bisect_right
from collections.abc import Callable, Sequence
from datetime import UTC, datetime, timedelta, tzinfo
from functools import partial
from itertools import pairwise
from statistics import median, median_high, quantiles
from typing import NamedTuple, TypeAlias
from zoneinfo import ZoneInfo

from cronsim import CronSim
from dateutil.relativedelta import relativedelta

from lakegraph.model.monitors import MonitorSettings, Write
from lakegraph.monitors.loads import DAY, MINUTE, WEEK, is_enough, is_weekend, loads_of

# How many earlier cycles, or gaps, a prediction looks at.
CYCLES = 8
# On how many of the latest loads each rhythm is tried, at most and at least.
TRIALS, FEWEST_TRIALS = 100, 4
# How far the margin reaches past the errors' ninth decile, in units of their spread.
SPREADS = 3.5
LEAST_MARGIN = 20 * MINUTE
MARGIN_AFTER_A_PAUSE = 90 * MINUTE
# A schedule may follow any of these clocks. Between them they have the usual dates of summer time.
_CLOCKS = [UTC, *map(ZoneInfo, ("Europe/Paris", "America/New_York", "Australia/Sydney"))]

# Moves a time by some cycles.
Shift: TypeAlias = Callable[[float, int], float]
# Takes a load's end and a time to look from, and gives the candidates for the next write.
Rhythm: TypeAlias = Callable[[float, float], list[float]]


class Expectation(NamedTuple):
    """When the next write usually comes, and when it counts as late."""

    expected_at: float
    due_at: float


def expectation(writes: Sequence[Write], settings: MonitorSettings) -> Expectation | None:
    """Return what is expected after these writes, or None if they are too few to tell."""
    writes = [write for write in writes if not write.is_deletion]
    if writes and settings.max_age_minutes:
        return _fixed(writes[-1].at, settings)
    return _learned(writes)


def _fixed(written_at: float, settings: MonitorSettings) -> Expectation | None:
    age = timedelta(minutes=settings.max_age_minutes or 0)
    due: datetime | None = datetime.fromtimestamp(written_at, UTC) + age
    if due and settings.schedule:
        local = due.astimezone(ZoneInfo(settings.time_zone or "UTC"))
        due = next(CronSim(settings.schedule, local), None)
    return Expectation(due.timestamp(), due.timestamp()) if due else None


def _learned(writes: Sequence[Write]) -> Expectation | None:
    if not is_enough(loads := loads_of(writes)):
        return None
    times, last = [write.at for write in writes], writes[-1].at
    steps = [(earlier.end, later.start) for earlier, later in pairwise(loads)]
    gaps = [start - end for end, start in steps[-TRIALS:]]
    # In an earlier cycle, a write this soon after the same time is the same load, a little later.
    same_load, usual_gap = quantiles(gaps, method="inclusive")[0] / 3, median(gaps)
    weekly = partial(_in_earlier_cycles, times, partial(_by_seconds, WEEK))
    rhythms: list[Rhythm] = [partial(_after_latest_gaps, steps)]
    if usual_gap > 3 * WEEK:
        rhythms.append(partial(_in_earlier_cycles, times, _by_months))
    else:
        rhythms += [partial(_in_earlier_cycles, times, partial(_by_seconds, DAY)), weekly]
    margins = [(_margin(each, steps[-TRIALS:], same_load), each) for each in rhythms]
    margin, rhythm = min(margins, key=lambda pair: pair[0])

    arrivals = rhythm(last, last + same_load) or rhythms[0](last, last)
    expected = median_high(arrivals)
    # A weekend is too rare among the trials to choose the rhythm, so the weeks always have a say.
    start = last + max(same_load, margin / 2)
    if usual_gap < 1.25 * DAY and weekly(last, start):
        expected = max(expected, *(_by_the_clock(zone, times, start) for zone in _CLOCKS))
    elif last - times[0] < WEEK and not any(map(is_weekend, times)):
        while is_weekend(expected):
            expected += DAY
    least = min((expected - last) / 10, max(MARGIN_AFTER_A_PAUSE, usual_gap / 10))
    return Expectation(expected, expected + max(margin, least, LEAST_MARGIN))


def _by_the_clock(zone: tzinfo, times: Sequence[float], start: float) -> float:
    """Return a late one of the times at which earlier weeks, by a zone's clock, had their write."""

    def shift(at: float, weeks: int) -> float:
        return (datetime.fromtimestamp(at, zone) + timedelta(weeks=weeks)).timestamp()

    arrivals = sorted(_in_earlier_cycles(times, shift, times[-1], start))
    return arrivals[len(arrivals) * 2 // 3] if arrivals else start


def _margin(rhythm: Rhythm, steps: Sequence[tuple[float, float]], same_load: float) -> float:
    """Return how late a load can be by this rhythm, going by how it predicted those before."""
    errors = [
        start - median_high(arrivals)
        for end, start in steps
        if (arrivals := rhythm(end, end + same_load))
    ]
    if len(errors) < max(FEWEST_TRIALS, len(steps) // 2):
        return float("inf")
    deciles = quantiles(errors, n=10, method="inclusive")
    # A rhythm that is often far too late is no better than one that is often too early.
    spread = max(deciles[8] - deciles[4], (deciles[4] - deciles[0]) / 2)
    return max(0, deciles[8]) + SPREADS * spread


def _after_latest_gaps(steps: Sequence[tuple[float, float]], end: float, _: float) -> list[float]:
    known = bisect_right(steps, end, key=lambda step: step[1])
    return [end + start - before for before, start in steps[max(0, known - CYCLES) : known]]


def _in_earlier_cycles(
    times: Sequence[float], shift: Shift, end: float, start: float
) -> list[float]:
    """Find the first write after `start` in each earlier cycle, and move it to this one."""
    arrivals = []
    for back in range(1, CYCLES + 1):
        if (then := shift(start, -back)) < times[0]:
            break
        if then < end:
            arrivals.append(shift(times[bisect_right(times, then)], back))
    return arrivals


def _by_seconds(cycle: float, at: float, cycles: int) -> float:
    return at + cycle * cycles


def _by_months(at: float, months: int) -> float:
    return (datetime.fromtimestamp(at, UTC) + relativedelta(months=months)).timestamp()
