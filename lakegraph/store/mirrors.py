"""Keeps a summary of a whole workspace in memory, and reads only what writes have touched since.

A `CachedQuery` would drop such a summary at every event, and read all of it again.
"""

import asyncio
import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Generic, NamedTuple, Protocol, TypeVar

from sqlalchemy import Connection, bindparam, select

from lakegraph.store.store import Store
from lakegraph.store.tables import relations, revisions, touches
from lakegraph.store.transaction import Revision

# The mirrors of other workspaces, which were used longer ago, are dropped.
KEPT_MIRRORS = 8
_REVISIONS = select(revisions.c.name, revisions.c.value)
_TOUCHED = select(touches.c.entity_keys).where(touches.c.revision > bindparam("known"))
_CHANGED_TABLES = select(relations.c.id, relations.c.urn).where(
    relations.c.revision > bindparam("known")
)


class Touched(NamedTuple):
    """What writes may have changed, in any workspace."""

    ids: set[int]
    # Of entities, and of the tables below.
    urns: set[str]
    table_ids: set[int]


class Mirror(Protocol):
    def follow(self, db: Connection, touched: Touched) -> bool:
        """Read what was touched again. Returns False if the mirror must be built anew instead."""


K = TypeVar("K", bound=Hashable)
M = TypeVar("M", bound=Mirror)
T = TypeVar("T")


class _Position(NamedTuple):
    entities: int
    snapshot: int


@dataclass
class _Slot(Generic[M]):
    mirror: M | None = None
    at: _Position = _Position(-1, -1)  # noqa: RUF009
    # Requests wait here, and not on the store's threads.
    turn: asyncio.Lock = field(default_factory=asyncio.Lock)
    # A cancelled request gives up its turn while its thread still runs.
    in_use: threading.Lock = field(default_factory=threading.Lock)


class Mirrors(Generic[K, M]):
    """The mirrors of one kind. Each is built when it is first read."""

    def __init__(self, store: Store, build: Callable[[Connection, K], M]) -> None:
        self._store = store
        self._build = build
        self._slots = OrderedDict[K, _Slot[M]]()
        store.on_restore.append(self._slots.clear)

    async def read(self, key: K, query: Callable[[M], T]) -> T:
        """Run `query` on an up-to-date mirror, alone and on a thread.

        The result must share nothing with the mirror that a later write would change.
        """
        slot = self._slots.setdefault(key, _Slot())
        self._slots.move_to_end(key)
        if len(self._slots) > KEPT_MIRRORS:
            self._slots.popitem(last=False)
        wanted = _Position(*map(self._store.revision, (Revision.ENTITIES, Revision.SNAPSHOT)))

        def run() -> T:
            with slot.in_use:
                is_current = all(0 <= at <= own for at, own in zip(wanted, slot.at, strict=True))
                if slot.mirror is None or not is_current:
                    return query(self._store.read_blocking(self._catch_up, key, slot))
                return query(slot.mirror)

        async with slot.turn:
            return await self._store.on_thread(run)

    def _catch_up(self, db: Connection, key: K, slot: _Slot[M]) -> M:
        stored = dict(db.execute(_REVISIONS).all())
        latest = _Position(stored[Revision.ENTITIES], stored[Revision.SNAPSHOT])
        # One that fails halfway is not kept.
        mirror, slot.mirror = slot.mirror, None
        touched = mirror and _read_touched(db, slot.at, latest)
        if not (mirror and touched and mirror.follow(db, touched)):
            del mirror
            mirror = self._build(db, key)
        slot.mirror, slot.at = mirror, latest
        return mirror


def _read_touched(db: Connection, known: _Position, latest: _Position) -> Touched | None:
    """Read what changed between two positions, or return None if anything may have."""
    lists = db.scalars(_TOUCHED, {"known": known.entities}).all()
    if len(lists) != latest.entities - known.entities or None in lists:
        return None
    keys: set[int | str] = set().union(*lists)
    tables = {}
    if latest.snapshot != known.snapshot:
        tables = dict(db.execute(_CHANGED_TABLES, {"known": known.snapshot}).all())
    ids = {key for key in keys if isinstance(key, int)}
    return Touched(ids, {*(k for k in keys if isinstance(k, str)), *tables.values()}, set(tables))
