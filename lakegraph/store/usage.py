"""Reads the queries that ran. Nothing here knows who is asking."""

from collections.abc import Collection, Mapping, Sequence
from datetime import datetime
from typing import Any, NamedTuple

from sqlalchemy import Connection, bindparam, func, select

from lakegraph.model.batches import grouped_pairs
from lakegraph.model.intervals import EPOCH
from lakegraph.model.usage import Tally
from lakegraph.store.column_types import Instant, among
from lakegraph.store.tables import entities, entity_names, observed_days, query_shapes, reads

_E, _R, _D = entities.c, reads.c, observed_days.c
# A query has a row for each name of a dataset and each source that reported it, and counts once.
_QUERY = (
    select(
        *(_E.workspace, _E.urn),
        *(func.max(it).label(it.name) for it in _R["shape_id", "reader", "reader_name"]),
        func.max(_R.query_count).label("query_count"),
        func.min(func.coalesce(_R.first_at, _R.at)).label("first_at"),
        func.max(_R.at).label("last_at"),
    )
    .select_from(entities.join(entity_names).join(reads, _R.name_id == entity_names.c.name_id))
    .where(among(_E.urn), _R.at >= bindparam("since", type_=Instant))
    .group_by(_E.workspace, _E.urn, _R.query)
    .subquery()
    .c
)
_TALLY_KEY = _QUERY["workspace", "urn", "shape_id", "reader", "reader_name"]
_TALLIES = select(
    *_TALLY_KEY, func.sum(_QUERY.query_count), func.min(_QUERY.first_at), func.max(_QUERY.last_at)
).group_by(*_TALLY_KEY)
_SHAPES = select(*query_shapes.c["id", "tables", "joins", "writes"]).where(among(query_shapes.c.id))


class Shape(NamedTuple):
    """What the queries of one shape read, by the ids of names."""

    # The columns used of each table, or None if they are not known.
    columns: Mapping[int, list[str] | None]
    # The tables that the text names.
    named: set[int]
    joins: list[list[int]]
    writes: list[int]


def read_tallies(
    db: Connection, workspace: str, urns: Collection[str], since: datetime | None
) -> dict[str, list[Tally]]:
    """Read each dataset's queries under any of its names. One that none read is left out."""
    rows: Sequence[Any] = db.execute(_TALLIES, {"keys": urns, "since": since or EPOCH}).all()
    return grouped_pairs(
        (urn, Tally(shape_id, reader, name, int(count), first_at, last_at))
        for its_workspace, urn, shape_id, reader, name, count, first_at, last_at in rows
        if its_workspace == workspace
    )


def read_shapes(db: Connection, ids: Collection[int]) -> dict[int, Shape]:
    return {
        id_: Shape(
            {name_id: columns for name_id, columns, _ in tables},
            {name_id for name_id, _, is_named in tables if is_named},
            joins,
            writes,
        )
        for id_, tables, joins, writes in db.execute(_SHAPES, {"keys": ids})
    }


def read_shape_texts(db: Connection, ids: Collection[int]) -> dict[int, tuple[str, str | None]]:
    """Read the SQL and the dialect of the shapes that have a text."""
    s = query_shapes.c
    query = select(s.id, s.sql, s.dialect).where(among(s.id, ids), s.sql.is_not(None))
    return {id_: (sql, dialect) for id_, sql, dialect in db.execute(query)}


def read_observed_days(
    db: Connection, workspace: str, since: datetime | None
) -> dict[tuple[str, str], list[Any]]:
    """Read the days on which queries were seen, by source and namespace."""
    query = select(observed_days).where(_D.workspace == workspace)
    if since:
        query = query.where(_D.day >= since.toordinal() - 1, _D.last_at >= since)
    return grouped_pairs(((row.source, row.namespace), row) for row in db.execute(query))


def read_last_observed(db: Connection, source: str, namespace: str) -> dict[str, datetime]:
    """Read when a source last saw a query run in a system, by workspace."""
    query = select(_D.workspace, func.max(_D.last_at)).filter_by(source=source, namespace=namespace)
    return dict(db.execute(query.group_by(_D.workspace)).all())
