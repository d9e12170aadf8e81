"""Remembers which tables and columns an engine has listed for each caller.

An engine cannot be asked about what is gone, so this history decides who is told of a drop. When a
caller's listing lacks a table or column, it was either dropped or revoked. It was revoked if a
later sync still finds it.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum

from pyroaring import BitMap
from sqlalchemy import Connection, select

from lakegraph.store.column_types import among
from lakegraph.store.snapshot import IS_LISTED, mark_changed
from lakegraph.store.tables import catalogs, columns, relations, schemas, sightings
from lakegraph.store.transaction import Transaction

_S = sightings.c


class Level(StrEnum):
    """What the ids in one row of a caller's history refer to."""

    TABLES = "tables"
    COLUMNS = "columns"
    # The tables whose columns the change log has had listed for the caller.
    OPENED = "opened"


@dataclass
class ListedIds:
    """The ids that an engine has listed for one caller, at one level."""

    seen: BitMap = field(default_factory=BitMap)
    # The ids that the latest listing lacked.
    missed: BitMap = field(default_factory=BitMap)

    def add(self, later: "ListedIds") -> None:
        self.seen |= later.seen
        self.missed -= later.seen
        self.missed |= later.missed


def read_seen(db: Connection, viewer: str, level: Level) -> BitMap:
    stored = db.scalar(select(_S.seen).filter_by(viewer=viewer, level=level))
    return BitMap.deserialize(stored) if stored else BitMap()


def save_visibility_history(
    tx: Transaction, listings: Mapping[tuple[str, Level], ListedIds]
) -> None:
    rows = tx.db.execute(select(sightings).where(among(_S.viewer, {key[0] for key in listings})))
    stored = {key: row for row in rows if (key := (row.viewer, row.level)) in listings}
    wanted = []
    for (viewer, level), new in listings.items():
        row = stored.get((viewer, level))
        old = ListedIds(*map(BitMap.deserialize, (row.seen, row.missed))) if row else ListedIds()
        seen = old.seen | new.seen
        missed = ((old.missed - new.seen) | new.missed) & seen
        missed_at = tx.now if missed - old.missed or not row else row.missed_at
        wanted.append({"viewer": viewer, "level": level, **_values(seen, missed, missed_at)})
    tx.reconcile(sightings, ["viewer", "level"], stored.values(), wanted)


def forget_revoked(tx: Transaction, catalog_id: int, sync_began_at: datetime) -> None:
    """Remove from callers' histories what they stopped seeing though it still exists.

    Call this after a sync has removed from the catalog what is gone.
    """
    for row in tx.db.execute(select(sightings).where(_S.missed_at < sync_began_at)).all():
        seen, missed = map(BitMap.deserialize, (row.seen, row.missed))
        tree = relations.join(schemas)
        ids = relations.c.id if row.level == Level.TABLES else columns.c.id
        query = select(ids).select_from(tree if ids is relations.c.id else tree.join(columns))
        query = query.where(among(ids, missed), IS_LISTED)
        listed = tx.db.execute(query.add_columns(schemas.c.catalog_id)).all()
        revoked = BitMap(id_ for id_, in_catalog in listed if in_catalog == catalog_id)
        undecided = BitMap(id_ for id_, _ in listed) - revoked
        tx.update(sightings, {row.id: _values(seen - revoked, undecided, row.missed_at)})
        if revoked and row.level == Level.TABLES:
            _invalidate_listings(tx, catalog_id, revoked)


def _invalidate_listings(tx: Transaction, catalog_id: int, table_ids: BitMap) -> None:
    """Make callers' listings of these tables stale, so that the engine is asked again.

    A table that was only missing for a while would otherwise look hidden.
    """
    schema_ids = select(relations.c.schema_id).where(among(relations.c.id, table_ids))
    mark_changed(tx, schemas, schemas.c.id.in_(schema_ids))
    mark_changed(tx, catalogs, catalogs.c.id == catalog_id)


def _values(seen: BitMap, missed: BitMap, missed_at: datetime | None) -> dict[str, object]:
    seen.run_optimize()
    return {
        "seen": seen.serialize(),
        "missed": missed.serialize(),
        "missed_at": missed_at if missed else None,
    }
