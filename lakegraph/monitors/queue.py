"""The queue of monitors to check. It follows the change log and new writes, and scans nothing."""

from collections.abc import Collection
from datetime import datetime, timedelta
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, Table, func, select

from lakegraph.model.annotations import Attribute
from lakegraph.model.entities import EntityKind
from lakegraph.model.monitors import MonitorGap, MonitorStatus
from lakegraph.store.column_types import among
from lakegraph.store.graph import vertices_by_name_id
from lakegraph.store.installation import read_value, write_value
from lakegraph.store.tables import annotations, changes, entity_names, monitors, writes
from lakegraph.store.transaction import Transaction

# If a process dies during a check, another takes it over after this long.
CLAIM = timedelta(minutes=10)
LEAST_PAUSE = timedelta(minutes=2)
# The position is stored when it has moved so far, even if nothing concerned a monitor.
LONGEST_LAG = 1_000
_POSITION = "monitors_position"
_ATTRIBUTES = (Attribute.CERTIFICATION, Attribute.MONITOR)
_M = monitors.c


class News(NamedTuple):
    """What has happened since the stored position in the change log and the writes."""

    edited_names: set[int]
    written_monitors: set[int]
    position: str


def read_news(db: Connection) -> News | None:
    """Read what concerns the monitors, or None if there is nothing worth a write."""
    stored = read_value(db, _POSITION)
    ends = _last_id(db, changes), _last_id(db, writes)
    position = " ".join(map(str, ends))
    if stored is None:
        a = annotations.c
        query = select(a.name_id).where(a.attribute.in_(_ATTRIBUTES), a.column_path == "")
        return News(set(db.scalars(query)), set(), position)
    change_id, write_id = map(int, stored.split())
    if (change_id, write_id) == ends:
        return None
    c, actions = changes.c, [attribute.action for attribute in _ATTRIBUTES]
    edits = select(c.name_id).where(c.id > change_id, c.action.in_(actions), c.column_path == "")
    edited = set(db.scalars(edits))
    # No DISTINCT, for which SQLite would scan the index of names.
    written = _monitors_of(
        db, set(db.scalars(select(writes.c.name_id).where(writes.c.id > write_id)))
    )
    is_far = sum(ends) - change_id - write_id > LONGEST_LAG
    return News(edited, written, position) if edited or written or is_far else None


def follow_news(tx: Transaction, news: News, now: datetime) -> None:
    enqueue(tx, news.edited_names, now)
    # A table that is written all the time, and is sound, is not checked at every write.
    is_sound = (_M.freshness == MonitorStatus.OK) & (_M.volume != MonitorStatus.FAILING)
    can_wait = is_sound & (_M.checked_at > now - LEAST_PAUSE)
    written = among(_M.id, news.written_monitors) & (_M.freshness != MonitorGap.OFF)
    _make_due(tx, written & can_wait, now + LEAST_PAUSE)
    _make_due(tx, written & ~can_wait, now)
    write_value(tx, _POSITION, news.position)


def enqueue(tx: Transaction, name_ids: Collection[int], now: datetime) -> set[int]:
    """Give the datasets of these names monitors, which are due now. Returns those monitors' ids."""
    vertices = vertices_by_name_id(tx.db, name_ids)
    wanted = {id_ for id_, vertex in vertices.items() if vertex.kind == EntityKind.DATASET}
    stored = set(tx.db.scalars(select(_M.name_id).where(among(_M.name_id, wanted))))
    new = dict.fromkeys(("freshness", "volume"), MonitorGap.NOT_CHECKED) | {"next_check_at": now}
    tx.insert(monitors, [new | {"name_id": id_} for id_ in sorted(wanted - stored)])
    _make_due(tx, among(_M.id, ids := _monitors_of(tx.db, wanted)), now)
    return ids


def has_due(db: Connection, now: datetime) -> bool:
    return bool(db.scalar(select(select(_M.id).where(_M.next_check_at <= now).exists())))


def claim(tx: Transaction, now: datetime, count: int, only: Collection[int] | None) -> list[int]:
    """Take the monitors that have been due longest, so that no other process checks them."""
    due = select(_M.id).where(_M.next_check_at <= now).order_by(_M.next_check_at).limit(count)
    ids = list(tx.db.scalars(due if only is None else due.where(among(_M.id, only))))
    tx.update_where(monitors, among(_M.id, ids), {"next_check_at": now + CLAIM})
    return ids


def _make_due(tx: Transaction, which: ColumnElement[bool], at: datetime) -> None:
    tx.update_where(monitors, which & (_M.next_check_at > at), {"next_check_at": at})


def _monitors_of(db: Connection, name_ids: Collection[int]) -> set[int]:
    """Find the monitors of these names' datasets, under whichever names they are."""
    n, other = entity_names.c, entity_names.alias().c
    query = select(_M.id).where(n.entity_id == other.entity_id, other.name_id == _M.name_id)
    return set(db.scalars(query.where(among(n.name_id, name_ids)))) if name_ids else set()


def _last_id(db: Connection, table: Table) -> int:
    return db.scalar(select(func.max(table.c.id))) or 0
