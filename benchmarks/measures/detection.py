"""The monitors' detection rate and false alarms, beside those of Elementary's default method.

That method is rebuilt here from its description: for each UTC day, the rows written and the longest
gap between writes, each scored against the last 14 days and itself, with a threshold of 3.
"""

import statistics
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

from benchmarks.figures import Figure
from benchmarks.write_histories import BEGIN, PATTERNS, Fault, History, history_of
from lakegraph.model.monitors import MonitorKind, MonitorSettings, MonitorStatus
from lakegraph.monitors.assessment import assess
from lakegraph.monitors.history import WHOLE
from lakegraph.monitors.loads import DAY, LONGEST_PAUSE

COLUMNS = ["Faults", "Found", "Found by z-score", "False alarms", "False alarms by z-score"]
# The monitors' constants were chosen on seeds below 100.
FIRST_SEED = 100
TABLES = {"Hourly": 6, "Daily": 20, "Weekdays only": 20, "Monthly": 20, "Irregular": 10}
TRAINING_DAYS, THRESHOLD = 14, 3

# A monitor, and the start and end of the data that it flagged.
Alarm = Fault


def measure(first_seed: int = FIRST_SEED) -> Iterator[Figure]:
    totals = Counter[str]()
    for name in PATTERNS:
        seeds = range(first_seed, first_seed + TABLES[name])
        counts = compared(history_of(name, seed) for seed in seeds)
        totals += counts
        yield Figure(name, _cells(counts))
    ratio = totals["our false"] / totals["their false"]
    yield Figure("All", _cells(totals))
    yield Figure(
        "False alarms, as a share of the z-score's", f"| | | {ratio:.3f} |", None, 0.5, ratio
    )


def compared(histories: Iterable[History]) -> Counter[str]:
    counts = Counter[str]()
    for history in histories:
        counts["faults"] += len(history.faults)
        for whose, alarms in (("our", _our_alarms(history)), ("their", _z_score_alarms(history))):
            counts[f"{whose} found"] += sum(
                any(it.monitor is fault.monitor and _overlap(it, fault) for it in alarms)
                for fault in history.faults
            )
            false = [it for it in alarms if not any(_overlap(it, f) for f in history.faults)]
            counts[f"{whose} false"] += _episodes(false)
    return counts


def _cells(counts: Counter[str]) -> str:
    rates = (f"{counts[f'{whose} found'] / counts['faults']:.0%}" for whose in ("our", "their"))
    return " | ".join(
        map(str, [counts["faults"], *rates, counts["our false"], counts["their false"]])
    )


def _overlap(alarm: Alarm, fault: Fault) -> bool:
    """Tell whether an alarm is about a fault's time. That includes the load that repairs it."""
    return alarm.start <= fault.end + LONGEST_PAUSE and fault.start <= alarm.end


def _episodes(alarms: Sequence[Alarm]) -> int:
    """Count alarms, where those of one monitor that follow each other without a break are one."""
    pairs = pairwise(sorted(alarms))
    return len(alarms) - sum(a.monitor is b.monitor and b.start <= a.end for a, b in pairs)


def _our_alarms(history: History) -> list[Alarm]:
    """Judge the history just before each write, as it was known then."""
    alarms, writes = [], history.writes
    for count, (last, following) in enumerate(pairwise(writes), 1):
        if following.at >= history.judged_from:
            known = writes[max(0, count - WHOLE) : count]
            result = assess(known, MonitorSettings(), following.at - 1)
            if result.freshness is MonitorStatus.FAILING and result.expected:
                alarms.append(Alarm(MonitorKind.FRESHNESS, result.expected.due_at, following.at))
            if result.volume is MonitorStatus.FAILING and result.verdict:
                start = min(result.verdict.write.at, last.at)
                alarms.append(Alarm(MonitorKind.VOLUME, start, following.at))
    return alarms


def _z_score_alarms(history: History) -> list[Alarm]:
    times, alarms = [write.at for write in history.writes], []
    metrics: dict[MonitorKind, list[float]] = {kind: [] for kind in MonitorKind}
    for start in range(int(times[0] - (times[0] - BEGIN) % DAY), int(times[-1]) - DAY, DAY):
        first, last = bisect_left(times, start), bisect_left(times, start + DAY)
        gaps = [b - a for a, b in pairwise([*times[max(0, first - 1) : last], start + DAY])]
        metrics[MonitorKind.FRESHNESS].append(max(gaps))
        metrics[MonitorKind.VOLUME].append(sum(w.rows or 0 for w in history.writes[first:last]))
        for kind, values in metrics.items():
            if start >= history.judged_from:
                training = values[-TRAINING_DAYS - 1 :]
                deviation = statistics.stdev(training)
                if abs(values[-1] - statistics.fmean(training)) > THRESHOLD * deviation > 0:
                    alarms.append(Alarm(kind, start, start + DAY))
    return alarms
