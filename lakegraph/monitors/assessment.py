"""Turns a dataset's history into its two monitors' results, and the time of the next check."""

from collections.abc import Sequence
from datetime import UTC, datetime
from math import inf
from typing import Any, NamedTuple

from lakegraph.model.monitors import (
    IncidentResolution,
    MonitorGap,
    MonitorKind,
    MonitorSettings,
    MonitorStatus,
    VolumeVerdict,
    Write,
)
from lakegraph.monitors.freshness import Expectation, expectation
from lakegraph.monitors.history import until, without_repeats
from lakegraph.monitors.loads import DAY, HOUR, MINUTE, loads_of
from lakegraph.monitors.rows import verdict_json
from lakegraph.monitors.volume import judge_volume

# The pauses between checks: during a run, during trouble, and at most when a log must be read.
WHILE_RUNNING, WHILE_FAILING, WHILE_POLLING = MINUTE, 5 * MINUTE, HOUR
# A run that has not ended after this long is no longer waited for.
LONGEST_RUN = 6 * HOUR
# These gaps pass, and say nothing of the data. An incident stays open through them.
_PASSING = (MonitorGap.AWAITING_SYNC, MonitorGap.LOG_DENIED, MonitorGap.LOG_UNAVAILABLE)
_PAUSES = {MonitorGap.LOG_UNAVAILABLE: WHILE_FAILING, MonitorGap.OFF: DAY}

Result = MonitorStatus | MonitorGap


class Assessment(NamedTuple):
    """The results of one check of one dataset."""

    freshness: Result
    volume: Result
    next_check_at: float
    expected: Expectation | None = None
    last_write: Write | None = None
    verdict: VolumeVerdict | None = None
    # For each monitor: a time at which the dataset was still being loaded as usual.
    unharmed_at: tuple[float, float] = (0, 0)

    @classmethod
    def unknown(cls, gap: MonitorGap, now: float) -> "Assessment":
        return cls(gap, gap, now + _PAUSES.get(gap, WHILE_POLLING))

    @property
    def results(self) -> dict[MonitorKind, Result]:
        return {MonitorKind.FRESHNESS: self.freshness, MonitorKind.VOLUME: self.volume}

    def as_row(self) -> dict[str, Any]:
        expected_at, due_at = map(instant, self.expected) if self.expected else (None, None)
        return {
            "freshness": self.freshness,
            "volume": self.volume,
            "next_check_at": instant(self.next_check_at),
            "expected_at": expected_at,
            "due_at": due_at,
            "last_write": self.last_write and list(self.last_write),
            "verdict": verdict_json(self.verdict),
        }


def assess(
    history: Sequence[Write],
    settings: MonitorSettings,
    now: float,
    *,
    is_polled: bool = False,
    running_since: float | None = None,
    known_until: float = inf,
) -> Assessment:
    """Judge a history at `now`. A write that is dated in the future does not count yet.

    Writes after `known_until` may be missing from it.
    """
    writes = without_repeats(until(history, now))
    last = next((write for write in reversed(writes) if not write.is_deletion), None)
    loads = loads_of(writes)
    settled = [load for load in loads if load.settled_at <= now]
    expected, verdict = expectation(writes, settings), judge_volume(settled)
    freshness: Result = MonitorGap.TOO_LITTLE_HISTORY
    volume: Result = MonitorGap.TOO_LITTLE_HISTORY
    if expected and now < expected.due_at:
        freshness = MonitorStatus.OK
    elif expected:
        is_certain = is_polled or known_until >= expected.due_at
        freshness = MonitorStatus.FAILING if is_certain else MonitorGap.AWAITING_SYNC
    latest = [load for load in settled if not all(write.is_deletion for write in load.writes)]
    if latest and latest[-1].rows is None and not (verdict and verdict.is_total):
        volume, verdict = MonitorGap.NO_ROW_COUNTS, None
    elif verdict:
        volume = MonitorStatus.FAILING if verdict.is_unusual else MonitorStatus.OK

    times = [now + DAY, *(load.settled_at for load in loads[-1:]), *(w.at for w in history)]
    times += [settings.muted_until.timestamp()] if settings.muted_until else []
    times += [expected.due_at] if expected else []
    troubles = [expected.due_at] if expected and now >= expected.due_at else []
    troubles += [verdict.write.at] if verdict and volume is MonitorStatus.FAILING else []
    if troubles:
        # A log is read less often as the trouble drags on.
        wait = min(WHILE_POLLING / 2, (now - max(troubles)) / 20) if is_polled else 0
        times.append(now + max(WHILE_FAILING, wait))
    elif is_polled:
        wait = (expected.due_at - last.at) / 2 if expected and last else WHILE_POLLING
        times.append(now + min(WHILE_POLLING, max(WHILE_FAILING, wait)))
    if not is_polled and running_since and running_since > now - LONGEST_RUN:
        times.append(now + WHILE_RUNNING)
    # A dataset can be loaded once more from what was there before the trouble began.
    before_last, before_judged = (it[-2].start if it[1:] else 0 for it in (loads, settled))
    next_check_at = min(time for time in times if time > now)
    return Assessment(
        freshness, volume, next_check_at, expected, last, verdict, (before_last, before_judged)
    )


def resolution_of(result: Result, *, is_muted: bool) -> IncidentResolution | None:
    """Return why a monitor with this result leaves its incident, or None if it stays."""
    if result is MonitorStatus.OK:
        return IncidentResolution.RECOVERED
    stays = not is_muted and (result is MonitorStatus.FAILING or result in _PASSING)
    return None if stays else IncidentResolution.UNMONITORED


def instant(seconds: float) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)
