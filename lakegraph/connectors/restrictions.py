"""Finds out whether an engine masks or filters what one person reads."""

import re
from collections.abc import Collection, Mapping
from typing import NamedTuple, Protocol, runtime_checkable

from lakegraph.connectors.engine import Engine
from lakegraph.connectors.reading import Query, fetch_one_row
from lakegraph.model.caller import Caller
from lakegraph.model.paths import TablePath

_READER = re.compile(r"\bcurrent_(?:user|groups)\b", re.IGNORECASE)


class Restrictions(NamedTuple):
    """The masks and row filters that would apply to one statement."""

    # A row filter, or a mask behind a view. Any value may then differ from person to person.
    on_rows: bool = False
    masked_columns: frozenset[str] = frozenset()
    # All that the statement would read, through views too. A view can filter by its reader's name.
    tables: frozenset[TablePath] = frozenset()


@runtime_checkable
class ReportsRestrictions(Protocol):
    """A reader whose engine can tell which masks and row filters a statement gets."""

    async def restrictions(
        self, who: Caller, reads: Mapping[TablePath, Collection[str]]
    ) -> Restrictions: ...


async def read_restrictions(
    engine: Engine, who: Caller, reads: Mapping[TablePath, Collection[str]]
) -> Restrictions:
    """Find the masks and row filters for these columns, without reading rows.

    Raises `Forbidden` unless `who` may read them all. An engine that has no way to tell is assumed
    to filter everything.
    """
    reader = engine.reader
    if isinstance(reader, ReportsRestrictions):
        return await reader.restrictions(who, reads)
    for table, columns in reads.items():
        await engine.check_read(who, table, sorted(columns))
    tests = [reader.syntax.has_row_filter(table) for table in reads]
    sql = f"SELECT CASE WHEN {' OR '.join(tests)} THEN 1 ELSE 0 END"
    (is_filtered,) = await fetch_one_row(reader, who, Query(sql, reads))
    return Restrictions(on_rows=is_filtered != "0")


def depends_on_user(sql: str) -> bool:
    """Check whether a view's or a filter's SQL can give each user different rows."""
    return _READER.search(sql) is not None
