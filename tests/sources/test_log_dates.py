"""The dates of a query log, as people's locales write them."""

from datetime import UTC, datetime, timedelta
from unittest import mock

import pytest

from lakegraph.sources.sql.source import SQL
from tests.sources.reading import Reading

NOON = datetime(2026, 3, 14, 12, tzinfo=UTC)


@pytest.fixture
def read(tmp_path):
    def read(*times, **settings):
        rows = [f"q{number};{time};select x from a" for number, time in enumerate(times)]
        (file := tmp_path / "log.csv").write_text("\n".join(["id;start_time;query", *rows]))
        return Reading(SQL, file, platform="trino", **settings)

    return read


def days(reading):
    return {each.query_id: each.at.strftime("%Y %b %d") for each in reading.reads}


@pytest.mark.parametrize(
    "time",
    [
        "14.03.2026 12:00",
        "14 Mar 2026 12:00",
        "14/03/2026 13:00:00 Europe/Paris",
        "14. 3. 2026 12:00",
        "3/14/26 12:00 PM",
        "12:00 03-14-2026",
        "March 14, 2026 7:00 AM -0500",
        "14-MAR-26 12.00.00.000000 PM",
        "Sat, 14 Mar 2026 12:00:00 GMT",
        "Sat Mar 14 2026 15:00:00 GMT+0300 (MSK)",
        "2026.03.14 15:00 UTC+03",
        "14.03.2026 12.45 +0045",
        "2026-03-14T12.45+00:45",
        "14 Mar 2026 9.30 -0230",
        "12.00 14.03.2026",
        "12.00 14 Mar 2026",
        "2026-03-14-12.00.00.000000",
        "2026/03/14 -12:00",
        "2026-03-14 09:00:00 Etc/GMT+3",
        "14.03.2026 15:00 Etc/GMT-3",
        "2026-03-14 12:00:00 utc",
        "2026/3/14 12:00 pm gmt",
        "2026-03-14t12:00:00z",
        "2026-03-14 13:00 PM +01",
    ],
)
def test_a_date_that_can_be_read_only_one_way_is_read(read, time):
    reading = read(time)

    assert ([each.at for each in reading.reads], reading.problems) == ([NOON], [])


@pytest.mark.parametrize(
    ("settling", "day"), [("14/03/2026 09:00", "2026 Feb 01"), ("03/14/2026 09:00", "2026 Jan 02")]
)
def test_one_row_settles_the_order_of_the_whole_file(read, settling, day):
    reading = read("01/02/2026 09:00", "2026-04-05 09:00", settling)

    assert days(reading) == {"q0": day, "q1": "2026 Apr 05", "q2": "2026 Mar 14"}
    assert reading.problems == []


def test_a_reading_in_the_future_does_not_make_a_date_ambiguous(read):
    with mock.patch("lakegraph.sources.times.datetime", wraps=datetime) as clock:
        clock.now.return_value = datetime(2027, 1, 2, tzinfo=UTC)
        settling, alone = read("01.02.26 12:00", "31.12.26 12:00"), read("27.12.26 12:00")

    assert days(settling) == {"q0": "2026 Feb 01", "q1": "2026 Dec 31"}
    assert days(alone) == {"q0": "2026 Dec 27"}


def test_a_row_that_is_dated_ahead_does_not_turn_the_others_round(read):
    ahead = datetime.now(UTC) + timedelta(days=40)
    reading = read("01/02/2026", f"{ahead.month:02}/01/{ahead.year}", date_order="MDY")

    assert days(reading)["q0"] == "2026 Jan 02"


@pytest.mark.parametrize(
    "others", [[], ["03/03/2026"], ["2026-03-14"], ["14/03/2026", "03/14/2026"]], ids=str
)
def test_a_date_that_nothing_settles_is_refused_with_the_remedy(read, others):
    reading = read("01/02/2026", *others)

    (problem,) = reading.problems
    assert problem.place.endswith("line 2") and not problem.is_minor
    assert "01/02/2026" in problem.cause and "date_order" in problem.cause
    assert len(reading.reads) == len(others)


@pytest.mark.parametrize(
    ("order", "day"), [("DMY", "2012 Feb 11"), ("mdy", "2012 Nov 02"), ("YMD", "2011 Feb 12")]
)
def test_the_order_can_be_set(read, order, day):
    assert days(read("11.02.12 09:00", date_order=order)) == {"q0": day}


@pytest.mark.parametrize(
    "time",
    [
        "12:00",
        "March 2026",
        "2026-03",
        "14 Mar 12:00",
        "31/02/2026",
        "2026-14-03",
        "010226 1200",
        "14 Mar 2026 12:00 IST",
        "yesterday",
        "2026-03-14 12.5",
        "2026-03-14 12:30.5",
    ],
)
def test_no_part_of_a_time_is_guessed(read, time):
    reading = read(time)

    assert (len(reading.problems), reading.reads) == (1, [])
