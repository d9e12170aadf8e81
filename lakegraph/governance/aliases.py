"""Finds the tables that may be one table under the names of two catalogs.

That happens when catalogs of one engine share a metastore that was not declared.
"""

from collections import defaultdict
from collections.abc import Collection
from itertools import permutations

from sqlalchemy import Connection, func, select

from lakegraph.model.batches import grouped
from lakegraph.model.entities import TableFormat
from lakegraph.store.column_types import among
from lakegraph.store.snapshot import IS_DATASET, read_catalogs
from lakegraph.store.tables import relations, schemas
from lakegraph.topology.router import Router

# A view has no format.
_UNVERIFIED = {None, TableFormat.UNKNOWN}


def possible_aliases(
    db: Connection, router: Router, urns: Collection[str] | None = None
) -> dict[str, set[str]]:
    """Map some tables, or all, to the same-named tables in other catalogs that they could be."""
    r, own = relations.c, relations.alias()
    keys = select(own.c.table_key)
    if urns is None:
        keys = keys.group_by(own.c.table_key).having(func.count() > 1)
    else:
        keys = keys.where(among(own.c.urn, urns))
    query = select(r.urn, r.table_key, r.table_format, schemas.c.catalog_id).join(schemas)
    rows = db.execute(query.where(r.table_key.in_(keys), IS_DATASET)).all()
    if len({row.table_key for row in rows}) == len({row.urn for row in rows}):
        return {}
    engines, declared = {}, set()
    for catalog in read_catalogs(db):
        if not catalog.connection and (route := router.source_if_any(catalog)):
            engines[catalog.row_id] = route.engine.name
            metastores = route.engine.client.addresses.metastores
            if any(route.catalog in metastore.catalogs for metastore in metastores):
                declared.add(catalog.row_id)
    found = defaultdict[str, set[str]](set)
    rows = [row for row in rows if row.catalog_id in engines]
    for alike in grouped(rows, lambda row: (row.table_key, engines[row.catalog_id])).values():
        for one, other in permutations(alike, 2):
            formats = {one.table_format, other.table_format}
            may_be_one = len(formats - _UNVERIFIED) < 2 and TableFormat.NATIVE not in formats
            if may_be_one and not {one.catalog_id, other.catalog_id} <= declared:
                found[one.urn].add(other.urn)
    return found
