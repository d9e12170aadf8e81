"""Seeded synthetic histories of a table's loads, with faults at known times."""

import math
import random
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from typing import NamedTuple

from dateutil.relativedelta import relativedelta

from lakegraph.model.monitors import MonitorKind, Write
from lakegraph.monitors.loads import DAY, HOUR, MINUTE, is_weekend

# A Monday.
START = datetime(2024, 1, 1, tzinfo=UTC)
BEGIN = START.timestamp()
FACTORS = (0, 0.1, 0.3, 3, 10)


class Fault(NamedTuple):
    monitor: MonitorKind
    start: float
    end: float


class History(NamedTuple):
    writes: list[Write]
    faults: list[Fault]
    # Results count from then on, until the last write.
    judged_from: float


class Pattern(NamedTuple):
    times: Callable[[random.Random, float], Iterator[float]]
    # The days before results count, the days that follow, and the mean days between faults.
    warm_days: int
    days: int
    days_between_faults: int
    # How long an outage lasts, at least and at most, and how long loads have the wrong size.
    outage: tuple[float, float]
    wrong_size: float


def _delay(chance: random.Random, usual: float) -> float:
    """A run's duration, which has a long tail."""
    return usual * chance.lognormvariate(0, 0.35)


def _hourly(chance: random.Random, end: float) -> Iterator[float]:
    usual = chance.uniform(2, 10) * MINUTE
    return (at + _delay(chance, usual) for at in range(int(BEGIN), int(end), HOUR))


def _daily(chance: random.Random, end: float) -> Iterator[float]:
    first, usual = BEGIN + chance.randrange(20) * HOUR, chance.uniform(10, 90) * MINUTE
    return (at + _delay(chance, usual) for at in range(int(first), int(end), DAY))


def _weekdays(chance: random.Random, end: float) -> Iterator[float]:
    return (at for at in _daily(chance, end) if not is_weekend(at))


def _monthly(chance: random.Random, end: float) -> Iterator[float]:
    first = START.replace(day=chance.randint(1, 28), hour=chance.randrange(20))
    starts = ((first + relativedelta(months=n)).timestamp() for n in range(1_000))
    return (at + _delay(chance, 2 * HOUR) for at in starts if at < end)


def _irregular(chance: random.Random, end: float) -> Iterator[float]:
    at, mean = BEGIN, chance.uniform(2, 12) * HOUR
    while (at := at + chance.expovariate(1 / mean)) < end:
        yield at


PATTERNS = {
    "Hourly": Pattern(_hourly, 21, 63, 12, (3 * HOUR, DAY), 12 * HOUR),
    "Daily": Pattern(_daily, 21, 252, 20, (6 * HOUR, 2 * DAY), DAY),
    "Weekdays only": Pattern(_weekdays, 21, 252, 20, (6 * HOUR, 2 * DAY), DAY),
    "Monthly": Pattern(_monthly, 240, 730, 150, (5 * DAY, 20 * DAY), DAY),
    "Irregular": Pattern(_irregular, 21, 126, 20, (DAY, 5 * DAY), DAY),
}


def history_of(name: str, seed: int) -> History:
    """Make a table that has its own size, noise and growth, and may have daily or weekly cycles."""
    pattern, chance = PATTERNS[name], random.Random(f"{name} {seed}")
    judged_from = BEGIN + pattern.warm_days * DAY
    end = judged_from + pattern.days * DAY
    size, noise = 10 ** chance.uniform(3, 7), chance.uniform(0.02, 0.15)
    if name == "Irregular":
        noise *= 2
    growth, swing = chance.uniform(0, 0.002), chance.choice((0, 0.5))
    weekend = 1 if name == "Monthly" else chance.choice((1, 1, 0.7, 0.3))

    def rows_at(at: float) -> float:
        cycles = (1 + swing * math.sin(2 * math.pi * at / DAY)) * (weekend if is_weekend(at) else 1)
        return size * cycles * math.exp(growth * (at - BEGIN) / DAY + chance.gauss(0, noise))

    loads, faults = {at: rows_at(at) for at in pattern.times(chance, end)}, []
    after = judged_from
    while True:
        after += pattern.days_between_faults * DAY * chance.uniform(0.5, 1.5)
        start = next((at for at in sorted(loads) if at > after), end)
        if start + pattern.outage[1] + 2 * DAY > max(loads):
            break
        if chance.random() < 0.5:
            # Nothing is written until it is repaired, and then one load is.
            until = start + chance.uniform(*pattern.outage)
            loads = {at: n for at, n in loads.items() if not start <= at < until}
            loads[until] = rows_at(until)
            faults.append(Fault(MonitorKind.FRESHNESS, start, until))
        else:
            factor, until = chance.choice(FACTORS), start + pattern.wrong_size * 0.9
            loads |= {at: n * factor for at, n in loads.items() if start <= at < until}
            faults.append(Fault(MonitorKind.VOLUME, start, until))
    writes = [Write(at, at, round(rows)) for at, rows in sorted(loads.items())]
    return History(writes, faults, judged_from)
