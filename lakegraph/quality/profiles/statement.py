"""Builds the one statement that measures all of a profile's columns.

It reads the table once, turns each row into one cell for each column, and counts equal cells.
Window functions over those counts then pick the few values that tell a column's extremes,
quantiles, buckets and top values. So every figure is exact, and all are about the same rows.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from lakegraph.connectors.reading import Query
from lakegraph.model.batches import grouped_pairs
from lakegraph.model.entities import Column
from lakegraph.model.paths import TablePath
from lakegraph.model.profiles import ProfileOptions
from lakegraph.sql.literals import HAS_LITERALS
from lakegraph.sql.syntax import Syntax
from lakegraph.sql.types import NUMBERS, Family, base_name, family_of

PERCENTS = (1, 5, 25, 50, 75, 95, 99)
BUCKETS = 20
TOP_VALUES = 10
TEXT_CHARACTERS = 200
# The values of `kind` in the statement's rows.
NULLS, ORDINARY, NON_FINITE = range(3)
# Sums and differences of numbers below this cannot overflow.
LARGEST_SUMMED = 1e280
_LARGEST_DOUBLE = "1.7976931348623157e308"


class _Slot(NamedTuple):
    """A column of the cells. The table's columns of one type share one, and keep that type."""

    data_type: str
    # False if its values are counted, and never leave the engine.
    is_returned: bool


@dataclass(frozen=True)
class ProfileStatement:
    """The statement of one profile.

    A row of its result is one distinct value of one column. It has the fields of
    `statistics.Cell`, and then the value, in whichever of the remaining fields is not null.
    """

    syntax: Syntax
    table: TablePath
    columns: Sequence[Column]
    # The columns whose values must not be returned.
    classified: Collection[Column]
    max_rows: int
    options: ProfileOptions

    def query(self) -> Query:
        values = ", ".join(self._slots)
        group = "PARTITION BY k, kind"
        in_order = f"{group} ORDER BY {values}"
        steps = {
            "cells": self._cells(),
            "counted": f"SELECT k, {values}, count(*) AS n FROM cells GROUP BY k, {values}",
            "sorted": f"SELECT counted.*, {self._kind()} AS kind, {self._number()} AS x "
            "FROM counted",
            "ranked": f"""SELECT sorted.*,
  sum(n) OVER ({in_order} ROWS BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW) AS upto,
  lead(x) OVER ({in_order}) AS next_x,
  sum(n) OVER ({group}) AS total,
  count(*) OVER ({group}) AS different,
  min(x) OVER ({group}) AS low,
  max(x) OVER ({group}) AS high,
  sum(x * n) OVER ({group}) AS summed,
  row_number() OVER ({group} ORDER BY n DESC, {values}) AS place
FROM sorted""",
            "sized": f"SELECT ranked.*, {self._bucket_width()} AS width FROM ranked",
        }
        named = [self.syntax.materialized("scanned", self._scan())]
        named += [f"{name} AS (\n{sql})" for name, sql in steps.items()]
        sql = "WITH " + ",\n".join(named) + "\n" + self._result()
        return Query(sql, {self.table: {column.parts[0] for column in self.columns}})

    @cached_property
    def _slots(self) -> dict[str, tuple[_Slot, list[int]]]:
        """Each slot by its name, with the positions of its columns."""
        by_slot = grouped_pairs((self._slot(each), at) for at, each in enumerate(self.columns))
        return {f"v{at}": pair for at, pair in enumerate(by_slot.items())}

    def _slot(self, column: Column) -> _Slot:
        family = family_of(column.data_type)
        if family not in HAS_LITERALS:
            return _Slot("integer", is_returned=False)
        data_type = "varchar" if family is Family.TEXT else column.data_type or ""
        return _Slot(data_type, is_returned=column not in self.classified)

    def _scan(self) -> str:
        items = ",\n  ".join(f"{self._cell(each)} AS c{at}" for at, each in enumerate(self.columns))
        clauses = [f"FROM {self.syntax.aliased(self.syntax.table(self.table), 't')}"]
        if percent := self.options.sample_percent:
            # Row by row. A sample of whole files would be biased, and could miss a small table.
            clauses.append(f"WHERE random() < {percent / 100!r}")
        if not self.options.first_rows:
            # With `ORDER BY random()`, DataFusion's sample favours the early rows.
            items += ",\n  random() AS drawn"
            clauses.append("ORDER BY drawn")
        return self.syntax.limited(items, clauses, self.max_rows)

    def _cell(self, column: Column) -> str:
        name, family = self.syntax.column("t", column.parts), family_of(column.data_type)
        if family not in HAS_LITERALS:
            return f"CASE WHEN {name} IS NULL THEN NULL ELSE 1 END"
        value = self.syntax.compared(name, column.data_type or "")
        if family is not Family.TEXT:
            return value
        if base_name(column.data_type) == "char":
            value = self.syntax.unpadded(value)
        # The digest keeps long texts distinct, and the engine's memory bounded.
        cut = f"substr({value}, 1, {TEXT_CHARACTERS}) || {self.syntax.digest(value)}"
        return f"CASE WHEN length({value}) > {TEXT_CHARACTERS} THEN {cut} ELSE {value} END"

    def _cells(self) -> str:
        picks = (
            f"CASE k {' '.join(f'WHEN {at} THEN c{at}' for at in positions)} END AS {name}"
            for name, (_, positions) in self._slots.items()
        )
        numbers = ", ".join(f"({at})" for at in range(len(self.columns)))
        items = ",\n  ".join(["k", *picks])
        return f"SELECT {items}\nFROM (VALUES {numbers}) AS positions (k) CROSS JOIN scanned"

    def _returned(self, families: Collection[Family] = HAS_LITERALS) -> dict[str, str]:
        """Return the type of each slot that is returned and holds one of these families."""
        return {
            name: slot.data_type
            for name, (slot, _) in self._slots.items()
            if slot.is_returned and family_of(slot.data_type) in families
        }

    def _kind(self) -> str:
        is_null = " AND ".join(f"{name} IS NULL" for name in self._slots)
        # A NaN is either above every number, or not comparable with any.
        non_finite = (
            f"WHEN NOT (abs({self.syntax.as_double(name)}) <= {_LARGEST_DOUBLE}) THEN {NON_FINITE} "
            for name, data_type in self._returned().items()
            if self.syntax.holds_nan(data_type)
        )
        return f"CASE WHEN {is_null} THEN {NULLS} {''.join(non_finite)}ELSE {ORDINARY} END"

    def _number(self) -> str:
        doubles = map(self.syntax.as_double, self._returned(NUMBERS))
        cases = " ".join(f"WHEN abs({each}) < {LARGEST_SUMMED} THEN {each}" for each in doubles)
        return f"CASE {cases} END" if cases else self.syntax.as_double("NULL")

    def _bucket_width(self) -> str:
        """Build the width of a histogram's buckets. For integers it is a whole number."""
        integers = " OR ".join(f"{name} IS NOT NULL" for name in self._returned([Family.INTEGER]))
        whole = f"WHEN {integers} THEN ceil((high - low + 1) / {BUCKETS}) " if integers else ""
        return f"CASE {whole}WHEN high > low THEN (high - low) / {BUCKETS} END"

    def _result(self) -> str:
        def bucket(number: str) -> str:
            return f"floor(({number} - low) / nullif(width, 0))"

        is_telling = [
            "upto = n",
            f"place <= {TOP_VALUES}",
            f"{bucket('x')} <> {bucket('next_x')}",
            *(f"(upto * 100 >= {p} * total AND (upto - n) * 100 < {p} * total)" for p in PERCENTS),
        ]
        returned = self._returned()
        has_value = " OR ".join(f"{name} IS NOT NULL" for name in returned) or "1 = 0"
        items = ["k", "kind", "n", "upto", "total", "different", "low", "high", "summed", "width"]
        items.append(f"{bucket('x')} AS bucket")
        for name, data_type in returned.items():
            # One character more than fits shows that a text goes on.
            items.append(f"{self.syntax.shown(name, data_type, TEXT_CHARACTERS + 1)} AS t{name}")
        return (
            f"SELECT {', '.join(items)}\nFROM sized\n"
            f"WHERE upto = total OR (({has_value}) AND ({' OR '.join(is_telling)}))"
        )
