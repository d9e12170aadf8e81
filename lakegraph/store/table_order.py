"""The ids of the snapshot's tables in URN order. Nothing here knows who is asking."""

from array import array
from collections.abc import Collection, Iterator, Mapping
from itertools import islice
from typing import NamedTuple

from pyroaring import AbstractBitMap, FrozenBitMap
from sqlalchemy import Connection, bindparam, select

from lakegraph.model.batches import grouped_pairs
from lakegraph.store.query_cache import CachedQuery
from lakegraph.store.snapshot import IS_DATASET
from lakegraph.store.store import Store
from lakegraph.store.tables import catalogs, relations, schemas
from lakegraph.store.transaction import Revision

_IN_ORDER = select(relations.c.id).where(IS_DATASET).order_by(relations.c.urn, relations.c.id)
_FIRST_FROM = _IN_ORDER.where(relations.c.urn >= bindparam("start")).limit(1)


class TableOrder(NamedTuple):
    """The tables that are datasets, as a name that its catalog cannot read is not."""

    ids: "array[int]"
    platforms: Mapping[str, FrozenBitMap]


def _read(db: Connection, _: Collection[None]) -> Mapping[None, TableOrder]:
    query = _IN_ORDER.add_columns(catalogs.c.platform).select_from(
        relations.join(schemas).join(catalogs)
    )
    rows = db.execute(query).all()
    by_platform = grouped_pairs((platform, id_) for id_, platform in rows)
    platforms = {platform: FrozenBitMap(ids) for platform, ids in by_platform.items()}
    return {None: TableOrder(array("q", (id_ for id_, _ in rows)), platforms)}


_TABLE_ORDER = CachedQuery(Revision.SNAPSHOT, _read, lambda order: 500 + 10 * len(order.ids))


async def table_order(store: Store) -> TableOrder:
    return (await store.cached(_TABLE_ORDER, [None]))[None]


async def tables_by_urn(store: Store, ids: AbstractBitMap, start: str) -> Iterator[int]:
    """Iterate over these tables in URN order, from `start` on.

    If the snapshot is changing, some earlier ones may come first.
    """
    order, at = (await table_order(store)).ids, 0
    if start:
        first = await store.read(lambda db: db.scalar(_FIRST_FROM, {"start": start}))
        at = len(order) if first is None else order.index(first) if first in order else 0
    return filter(ids.__contains__, islice(order, at, None))
