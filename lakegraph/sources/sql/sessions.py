"""Joins the rows of a log that make sense only together.

Those are the rows that fill a temporary table and read it, and those that build a table under one
name and then rename it, as dbt does.
"""

from collections.abc import Callable, Iterator, Sequence

from lakegraph.sources.sql.log_fields import LoggedQuery
from lakegraph.sources.sql.query_shapes import QueryShape
from lakegraph.sql.lineage.results import TableName

MOST_JOINED = 100

Shaped = tuple[LoggedQuery, QueryShape]


def joined(
    in_time_order: Sequence[Shaped], shape_of: Callable[[LoggedQuery], QueryShape]
) -> Iterator[tuple[LoggedQuery, QueryShape, set[TableName]]]:
    """Yield each query, the shape of all the statements that it completes, and its temporary
    tables.
    """
    staged = _staged(in_time_order)
    # A log does not tell connections apart, so a temporary table is taken to be its user's.
    temporary: dict[tuple[str | None, TableName], list[str]] = {}
    building: dict[TableName, list[str]] = {}
    for position, (query, shape) in enumerate(in_time_order):
        effects, user = shape.effects, query.user
        for table in (*effects.drops, effects.creates):
            temporary.pop((user, table), None)
        passing = {t for t in (*effects.reads, *effects.writes) if (user, t) in temporary}
        earlier = [text for table in sorted(passing) for text in temporary[user, table]]
        if effects.renames:
            earlier += building.pop(effects.renames, ())
        texts = [*dict.fromkeys([*earlier, query.text])][-MOST_JOINED:]
        filled = {effects.creates} if effects.is_temporary else passing & effects.writes
        if filled:
            temporary |= {(user, table): texts for table in filled}
        elif position in staged:
            building.setdefault(staged[position], []).extend(texts)
        elif earlier:
            shape = shape_of(query._replace(text="\n;\n".join(texts)))
        yield query, QueryShape() if filled or position in staged else shape, passing


def _staged(in_time_order: Sequence[Shaped]) -> dict[int, TableName]:
    """Find the rows that build a table which is renamed before anything else reads it."""
    staged: dict[int, TableName] = {}
    unread: dict[TableName, list[int]] = {}
    for position, (_, shape) in enumerate(in_time_order):
        effects = shape.effects
        for table in (*effects.drops, *effects.reads - effects.writes):
            unread.pop(table, None)
        if effects.creates and not effects.is_temporary:
            unread[effects.creates] = [position]
        elif len(effects.writes) == 1:
            unread.get(min(effects.writes), []).append(position)
        elif effects.renames:
            staged |= dict.fromkeys(unread.pop(effects.renames, ()), effects.renames)
    return staged
