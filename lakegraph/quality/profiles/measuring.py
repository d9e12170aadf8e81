"""Measures a table's profile as one person, and finds out whom else it speaks for."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from lakegraph.access.access import Access
from lakegraph.access.readable import readable_among
from lakegraph.connectors.reading import Row, collect_into
from lakegraph.model.caller import Caller
from lakegraph.model.entities import Column, Table
from lakegraph.model.errors import Forbidden, NotFound
from lakegraph.model.limits import Limits
from lakegraph.model.naming import pick_column
from lakegraph.model.paths import split_name
from lakegraph.model.profiles import ProfileOptions, Statistics
from lakegraph.quality.evaluation import current_table
from lakegraph.quality.profiles.classified import ClassifiedColumns
from lakegraph.quality.profiles.options import row_limit
from lakegraph.quality.profiles.statement import ProfileStatement
from lakegraph.quality.profiles.statistics import read_statistics
from lakegraph.store.store import Store


class Measurement(NamedTuple):
    """The result of a profile's statement."""

    row_count: int
    truncated: bool
    # Each column's parts, and whether it was read with no mask and no row filter.
    columns: Sequence[tuple[Sequence[str], bool]]
    statistics: Sequence[Statistics]


@dataclass(eq=False)
class Profiler:
    """Runs the statement of a profile."""

    _store: Store
    _access: Access
    _classified: ClassifiedColumns
    _limits: Limits

    async def measure(self, who: Caller, urn: str, options: ProfileOptions) -> Measurement:
        """Profile the columns that `who` still sees and may read, among those of the options."""
        await self._store.catch_up()
        table, columns = await current_table(self._access, who, urn)
        if options.columns is not None:
            named = (pick_column(columns, split_name(path)) for path in options.columns)
            columns = [column for column in named if column]
        if not columns:
            raise NotFound("Whoever it ran as sees none of the columns to profile.")
        try:
            return await self._measure(who, table, columns, options)
        except Forbidden:
            # An engine can list a column, and deny reading it.
            route = self._access.reads.route(who, table)
            names = list(dict.fromkeys(column.parts[0] for column in columns))
            readable = await readable_among(route.engine.client, who, route.path(table), names)
            if readable == names:
                raise
        columns = [column for column in columns if column.parts[0] in readable]
        return await self._measure(who, table, columns, options)

    async def _measure(
        self, who: Caller, table: Table, columns: Sequence[Column], options: ProfileOptions
    ) -> Measurement:
        route = self._access.reads.route(who, table)
        reader = route.engine.client.reader
        max_rows = row_limit(options, len(columns), self._limits)
        classified = await self._classified.among(who, table, columns)
        statement = ProfileStatement(
            reader.syntax, route.path(table), columns, classified, max_rows, options
        )
        before, rows = await self._are_unmasked(who, table, columns), list[Row]()
        await reader.query(who, statement.query(), collect_into(rows))
        # A policy can change while the statement waits in the engine's queue.
        after = await self._are_unmasked(who, table, columns)
        row_count, statistics = read_statistics(statement, rows)
        read = [(c.parts, a and b) for c, a, b in zip(columns, before, after, strict=True)]
        return Measurement(row_count, row_count == max_rows, read, statistics)

    async def _are_unmasked(
        self, who: Caller, table: Table, columns: Sequence[Column]
    ) -> list[bool]:
        """Tell which columns are read unchanged. One that the engine does not answer for is not."""
        outcomes = await self._access.values.are_unmasked(
            who, [[(table, column.parts[0])] for column in columns], refresh=True
        )
        return [outcome is True for outcome in outcomes]
