"""Trino's spellings of a row type, across versions."""

import pytest

from lakegraph.sql.types import members_of


def outline(members):
    return [(m.name, outline(m.members) or m.data_type) for m in members]


@pytest.mark.parametrize(
    ("spelling", "expected"),
    [
        ("row(a bigint, b decimal(10, 2))", [("a", "bigint"), ("b", "decimal(10, 2)")]),
        ("row(post code varchar(5))", [("post code", "varchar(5)")]),
        ('row("a, ""b"" (c" varchar)', [('a, "b" (c', "varchar")]),
        (
            "row(timestamp timestamp(3) with time zone, date date)",
            [("timestamp", "timestamp(3) with time zone"), ("date", "date")],
        ),
        (
            "row(time(3) with time zone, interval day to second)",
            [("field0", "time(3) with time zone"), ("field1", "interval day to second")],
        ),
        ("array(array(row(x row(y Geometry))))", [("x", [("y", "Geometry")])]),
        ("map(varchar, row(v real))", [("v", "real")]),
        ("array(integer)", []),
        ("row(a(b varchar, c) date)", [("a(b", "varchar"), ("c)", "date")]),
        ('row(first name, last real, 5" real)', [("first name, last", "real"), ('5"', "real")]),
        ("row(date, time varchar, x real)", [("date, time", "varchar"), ("x", "real")]),
        ("row(g Geometry, h Custom)", [("g", "Geometry"), ("h", "Custom")]),
        ("row(a varchar", []),
        ("row(a)", []),
    ],
)
def test_members_are_read_or_left_out_and_never_guessed(spelling, expected):
    assert outline(members_of(spelling)) == expected
