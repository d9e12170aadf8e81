"""The deadlines and ranges that are learned from histories of known shapes."""

from datetime import UTC, datetime, timedelta

import pytest
from cronsim import CronSim
from dateutil.tz import gettz

from benchmarks.measures.detection import compared
from benchmarks.write_histories import history_of
from lakegraph.model.monitors import MonitorSettings, Write
from lakegraph.monitors.assessment import assess
from lakegraph.monitors.history import merged

# A cron line in Oslo, the days of history, and by how many hours a missed load is found at most.
# The clocks change on 30 March.
SCHEDULES = {
    "every five minutes in office hours": ("*/5 8-17 * * MON-FRI", 30, 4),
    "hourly in office hours": ("0 8-17 * * MON-FRI", 30, 4),
    "twice each morning": ("0 6,8 * * *", 30, 5),
    "daily": ("0 6 * * *", 8, 5),
    "Tuesday to Saturday": ("30 0 * * TUE-SAT", 22, 5),
    "weekly": ("0 6 * * MON", 60, 24),
    "at the end of each month": ("0 22 L * *", 300, 100),
}


def times_of(line, start, end):
    for at in CronSim(line, start.astimezone(gettz("Europe/Oslo"))):
        if at > end:
            return
        yield at.timestamp()


@pytest.mark.parametrize("name", SCHEDULES)
def test_a_schedule_is_learned_with_its_pauses_and_a_change_of_the_clocks(name):
    line, days, hours = SCHEDULES[name]
    first = datetime(2025, 3, 24, tzinfo=UTC)
    end = first + timedelta(days=max(14, days))
    times = list(times_of(line, first - timedelta(days=days), end))
    judged = [index for index, at in enumerate(times) if at > first.timestamp()]
    before_pauses = [index for index in judged if times[index] - times[index - 1] > 3_600]

    for index in {*judged[:: 1 + len(judged) // 8], *before_pauses}:
        history = merged(Write(at, at, version=str(at)) for at in times[:index])
        due_at = assess(history, MonitorSettings(), times[index]).expected.due_at
        assert 0 < due_at - times[index] <= hours * 3_600, datetime.fromtimestamp(times[index], UTC)


def test_the_monitors_find_more_faults_than_a_z_score_with_under_half_its_false_alarms():
    counts = compared(history_of(name, 100) for name in ("Daily", "Weekdays only", "Monthly"))

    assert counts["our found"] >= max(counts["their found"], 0.8 * counts["faults"])
    assert counts["our false"] <= min(2, counts["their false"] / 2)
