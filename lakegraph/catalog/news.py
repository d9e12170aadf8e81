"""Logs what the service identity finds changed in a catalog that has been synced before.

A dropped column also leaves a tombstone, from the first description on.
"""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any

from sqlalchemy import select

from lakegraph.model.changes import ChangeAction
from lakegraph.model.entities import SYSTEM_SCHEMAS, Catalog, Readability, Schema
from lakegraph.store.change_log import Entry, append
from lakegraph.store.column_types import among
from lakegraph.store.tables import catalogs, columns, dropped_columns
from lakegraph.store.transaction import Transaction, Values


def is_own_listing(catalog: Catalog, schema: str, table: Values) -> bool:
    """A dataset that several catalogs list is told of once, by its home."""
    is_home = table["home"] in (None, catalog.name) and table["readability"] != Readability.FOREIGN
    return is_home and schema.lower() not in SYSTEM_SCHEMAS


class SyncNews:
    def __init__(self, tx: Transaction, described: Collection[Catalog]) -> None:
        self._tx = tx
        synced = select(catalogs.c.id).where(catalogs.c.synced_at.is_not(None))
        ids = {catalog.row_id for catalog in described}
        self._synced = ids.intersection(tx.db.scalars(synced)) if ids else ids
        self._entries: list[Entry] = []
        # The URNs of the tables that were described before, by id, and those of them that are news.
        self._stored: dict[int, str] = {}
        self._known: set[int] = set()

    def note_table(self, schema: Schema, values: Values, stored: Any) -> None:
        catalog, urn = schema.catalog, values["urn"]
        if stored is not None:
            self._stored[stored.id] = urn
        if catalog.row_id not in self._synced:
            return
        was_there = stored is not None and stored.seen_by_service and not stored.removed_at
        was_own = was_there and is_own_listing(catalog, schema.name, stored._mapping)
        match was_own, is_own_listing(catalog, schema.name, values):
            case True, True:
                self._known.add(stored.id)
            case True, False:
                self._entries.append(Entry(stored.urn, ChangeAction.REMOVED))
            case False, True:
                self._entries.append(Entry(urn, ChangeAction.CREATED))

    @contextmanager
    def watching_columns(self) -> Iterator[None]:
        """Logs all that was noted, with the columns that were added, dropped or retyped inside."""
        before = self._columns()
        yield
        dropped = []
        for table_id, now in self._columns().items():
            urn, kept = self._stored[table_id], {column["id"] for column in now}
            dropped += [_tombstone(urn, it) for it in before[table_id] if it["id"] not in kept]
            gone = [column for column in before[table_id] if column not in now]
            new = [column for column in now if column not in before[table_id]]
            if (gone or new) and table_id in self._known:
                self._entries.append(Entry(urn, ChangeAction.COLUMNS_CHANGED, gone, new))
        self._tx.insert(dropped_columns, dropped)
        append(self._tx, self._entries)

    def _columns(self) -> dict[int, list[Values]]:
        found: dict[int, list[Values]] = {id_: [] for id_ in self._stored}
        c = columns.c
        query = select(c.relation_id, c.id, c.name, c.data_type).order_by(c.position)
        query = query.where(among(c.relation_id, found), c.seen_by_service)
        for table_id, id_, name, data_type in self._tx.db.execute(query) if found else ():
            found[table_id].append({"id": id_, "name": name, "dataType": data_type})
        return found


def _tombstone(urn: str, column: Values) -> Values:
    details = {"name": column["name"], "data_type": column["dataType"]}
    return {"urn": urn, "column_id": column["id"], **details}
