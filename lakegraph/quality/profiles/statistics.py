"""Reads each column's statistics from the rows of a profile's statement, and from the store."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from itertools import accumulate
from typing import Any, NamedTuple

from lakegraph.connectors.reading import Row
from lakegraph.model.batches import grouped
from lakegraph.model.entities import Column
from lakegraph.model.profiles import HistogramBucket, Quantile, Statistics, ValueCount
from lakegraph.model.text import made_storable
from lakegraph.quality.profiles.statement import (
    BUCKETS,
    LARGEST_SUMMED,
    NON_FINITE,
    NULLS,
    ORDINARY,
    PERCENTS,
    TEXT_CHARACTERS,
    TOP_VALUES,
    ProfileStatement,
)
from lakegraph.sql.literals import HAS_LITERALS, ORDERED
from lakegraph.sql.types import NUMBERS, Family, family_of

_LISTS = {"quantiles": Quantile, "histogram": HistogramBucket, "top_values": ValueCount}


class Cell(NamedTuple):
    """One distinct value of one column. Its group is the column's values of the same kind."""

    position: int
    kind: int
    rows: int
    # The rows of its group that have this value or a lower one.
    upto: int
    # These are about its whole group.
    total: int
    different: int
    low: float | None
    high: float | None
    summed: float | None
    width: float | None
    bucket: float | None
    value: str

    @classmethod
    def of(cls, row: Row) -> "Cell":
        counts = [int(text or 0) for text in row[:6]]
        numbers = [None if text is None else float(text) for text in row[6:11]]
        value = next((text for text in row[11:] if text is not None), "")
        if len(value) > TEXT_CHARACTERS:
            value = value[:TEXT_CHARACTERS] + "…"
        return cls._make([*counts, *numbers, made_storable(value)])


def read_statistics(
    statement: ProfileStatement, rows: Sequence[Row]
) -> tuple[int, list[Statistics]]:
    """Return how many of the table's rows were read, and the statistics of each column."""
    groups = grouped(sorted(map(Cell.of, rows)), lambda cell: (cell.position, cell.kind))
    row_count = sum(cells[0].total for (position, _), cells in groups.items() if position == 0)

    def of_column(position: int, column: Column) -> Statistics:
        nulls, ordinary, non_finite = (
            sorted(groups.get((position, kind), ()), key=lambda cell: cell.upto)
            for kind in (NULLS, ORDINARY, NON_FINITE)
        )
        found = Statistics(_total(nulls))
        if (family := family_of(column.data_type)) in HAS_LITERALS:
            distinct = sum(cells[0].different for cells in (ordinary, non_finite) if cells)
            found = replace(found, distinct_count=distinct)
        if column in statement.classified:
            return found.without_values()
        if statement.syntax.holds_nan(column.data_type or ""):
            found = replace(found, non_finite_count=_total(non_finite))
        if family in HAS_LITERALS:
            commonest = sorted([*ordinary, *non_finite], key=lambda cell: -cell.rows)[:TOP_VALUES]
            found = replace(found, top_values=[ValueCount(c.value, c.rows) for c in commonest])
        return _with_order(found, family, ordinary) if ordinary and family in ORDERED else found

    return row_count, [of_column(*each) for each in enumerate(statement.columns)]


def to_json(statistics: Statistics) -> dict[str, Any]:
    return {name: value for name, value in asdict(statistics).items() if value is not None}


def from_json(stored: dict[str, Any]) -> Statistics:
    lists: dict[str, Any] = {
        name: [type_(**each) for each in stored[name]]
        for name, type_ in _LISTS.items()
        if name in stored
    }
    return Statistics(**stored | lists)


def _total(cells: Sequence[Cell]) -> int:
    return cells[0].total if cells else 0


def _with_order(found: Statistics, family: Family, cells: Sequence[Cell]) -> Statistics:
    """Add the figures that come from the order of the values, which `cells` are in."""
    first, last = cells[0], cells[-1]
    found = replace(found, min=first.value, max=last.value)
    if family is Family.TEXT:
        return found
    quantiles = [
        Quantile(percent, next(c.value for c in cells if c.upto * 100 >= percent * c.total))
        for percent in PERCENTS
    ]
    found = replace(found, quantiles=quantiles)
    if family not in NUMBERS or any(abs(float(c.value)) >= LARGEST_SUMMED for c in (first, last)):
        return found
    histogram = _histogram(cells, is_whole=family is Family.INTEGER)
    return replace(found, mean=(last.summed or 0) / last.total, histogram=histogram)


def _histogram(cells: Sequence[Cell], *, is_whole: bool) -> list[HistogramBucket]:
    last = cells[-1]
    low, high, width = last.low or 0, last.high or 0, last.width
    if not width:
        return [HistogramBucket(low, high, last.total)]
    # The highest value lies on the last bucket's upper edge, and belongs to that bucket.
    ends = {min(int(cell.bucket or 0), BUCKETS - 1): cell.upto for cell in cells}
    upto = [0, *accumulate((ends.get(at, 0) for at in range(max(ends) + 1)), max)]
    edges = [low + at * width for at in range(len(upto))]
    if not is_whole:
        edges[-1] = high
    return [
        HistogramBucket(edges[at], edges[at + 1], upto[at + 1] - upto[at])
        for at in range(len(upto) - 1)
    ]
