"""Pages the tables of many schemas in one statement."""

from collections.abc import Mapping
from itertools import chain

from sqlalchemy import Connection, func, select

from lakegraph.model.batches import grouped
from lakegraph.model.entities import Schema, Table
from lakegraph.model.idset import IdSet
from lakegraph.model.paging import Order, Page, PageRequest, SortKey
from lakegraph.store.column_types import among
from lakegraph.store.snapshot import TABLE_COLUMNS, table_of
from lakegraph.store.tables import relations

TABLES: Order[Table] = Order("tables", lambda table: (table.name,), (str,))


def read_table_pages(
    db: Connection, visible: Mapping[Schema, IdSet], request: PageRequest, after: SortKey | None
) -> dict[Schema, Page[Table]]:
    r = relations.c
    totals = {schema.row_id: len(ids) for schema, ids in visible.items()}
    where = [among(r.id, chain.from_iterable(set(visible.values())))]
    if request.name_contains:
        # Not LIKE: SQLite limits a pattern's length, and `_` is common in names.
        without = func.replace(r.folded_name, request.name_contains.lower(), "")
        where.append(without != r.folded_name)
        counts = select(r.schema_id, func.count()).where(*where).group_by(r.schema_id)
        totals = dict(db.execute(counts).all())
    if after:
        where.append(r.name > after[0])
    place = func.row_number().over(partition_by=r.schema_id, order_by=r.name).label("place")
    ranked = select(r.id, place).where(*where).subquery()
    query = select(*TABLE_COLUMNS).join(ranked, ranked.c.id == r.id)
    rows = db.execute(query.where(ranked.c.place <= request.first + 1).order_by(r.name))
    by_schema = grouped(rows, lambda row: row.schema_id)
    return {
        schema: TABLES.page(
            [table_of(row, schema) for row in by_schema.get(schema.row_id, ()) if row.id in ids],
            request,
            totals.get(schema.row_id, 0),
        )
        for schema, ids in visible.items()
    }
