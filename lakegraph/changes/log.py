"""Pages and follows the change log, narrowed to what the caller sees now."""

import asyncio
import hashlib
import math
import time
from collections.abc import AsyncIterator, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from operator import attrgetter
from typing import Any

from sqlalchemy import ColumnElement, Connection, select, true

from lakegraph.access.access import Access
from lakegraph.access.partial import PartialList
from lakegraph.changes.cursors import BY_TOKEN, CursorCodec, PendingEntry, Position
from lakegraph.changes.visibility import ChangeVisibility, VisibleEntry
from lakegraph.model.caller import Caller
from lakegraph.model.changes import Change
from lakegraph.model.entities import Entity
from lakegraph.model.errors import BadInput
from lakegraph.model.limits import Limits
from lakegraph.model.paging import PageRequest, PartialPage
from lakegraph.model.urn import Ref
from lakegraph.store.annotation_rows import AnnotationTarget
from lakegraph.store.column_renames import read_column_histories_by_urn
from lakegraph.store.column_types import among
from lakegraph.store.graph import former_urns
from lakegraph.store.installation import read_hashing_secret
from lakegraph.store.store import Store
from lakegraph.store.tables import EVERY_WORKSPACE, changes, entities, entity_names

SCAN_BATCH = 500
POLL_SECONDS = 0.25
DELIVERY_SECONDS = 1
# How often a subscription checks its pending entries again.
RETRY_SECONDS = 3.0
_C = changes.c
_WHY_GONE = "It may have been pruned, or be from before the store was restored."


class LogReader:
    """The state of one page or one subscription. Each cursor that it gives out restores it."""

    def __init__(self, cursors: CursorCodec, position: Position, after: str | None) -> None:
        self._cursors = cursors
        self._after = after or ""
        # The latest entry that the client was sent.
        self._position = position
        self._pending = {each.id: each for each in cursors.pending(position, self._after)}
        # What the pending entries are about. None until they have been read.
        self._urns: set[str] | None = None if self._pending else set()

    @property
    def pending_ids(self) -> list[int]:
        return list(self._pending)

    def must_retry_before(self, rows: Sequence[Any]) -> bool:
        """Check whether these new entries could overtake a pending one about the same entity."""
        return self._urns is None or not self._urns.isdisjoint(row.urn for row in rows)

    def keep_only(self, rows: Sequence[Any]) -> None:
        """Forget the pending entries that are not among these, since they were pruned."""
        self._pending = {row.id: self._pending[row.id] for row in rows}
        self._urns = {row.urn for row in rows}

    def take(self, entries: Iterable[VisibleEntry], outage: bytes) -> Iterator[tuple[int, Change]]:
        """Yield each change that is due to the client, with its entry's id.

        `outage` describes what the caller cannot list now, and is empty if there is nothing.
        """
        salt = outage and hashlib.blake2b(self._after.encode() + outage, digest_size=16).digest()
        for row, change, is_final in entries:
            earlier = self._pending.pop(row.id, None)
            was_summarized = bool(earlier and earlier.was_summarized)
            if not is_final:
                self._pending[row.id] = PendingEntry(row.id, was_summarized or change is not None)
                self._urns = self._urns or set()
                self._urns.add(row.urn)
            if change and not (was_summarized and change.entity is None):
                self._position = max(self._position, Position(row.id, row.token))
                cursor = self._cursors.cursor(self._position, self._pending.values(), salt)
                yield row.id, replace(change, cursor=cursor)


class ChangeLog:
    def __init__(
        self, store: Store, access: Access, visibility: ChangeVisibility, limits: Limits
    ) -> None:
        self._store = store
        self._access = access
        self._limits = limits
        self._visibility = visibility
        self._polling = asyncio.Lock()
        self._end, self._polled_at = Position(), -POLL_SECONDS

    async def page(
        self, caller: Caller, ref: Ref | None, request: PageRequest, *, newest_first: bool
    ) -> PartialPage[Change] | None:
        """Page the log, or return None if `ref` finds nothing. A dataset includes its columns."""
        last_id = position.id if (position := await self._position(caller, request)) else None
        reader = await self._reader(position or Position(), request.after)
        entity = await self._access.lookup.one(caller, ref, ["ref"]) if ref else None
        if ref and entity is None:
            return None
        where = await self._filter_for(caller, entity) if entity else true()
        partial_list = PartialList(self._access, caller)
        if entity is None:
            await self._visibility.prefetch_listings(caller)
        visible: list[Change] = []
        # Few entries may be the caller's, so each batch is larger than the one before.
        size = min(request.first + 1, SCAN_BATCH)
        while len(visible) <= request.first:
            rows = await self._store.read(read_batch, caller, where, last_id, newest_first, size)
            is_retry = not newest_first and reader.must_retry_before(rows)
            pending = await self._pending(caller, where, reader) if is_retry else ()
            entries = await self._visibility.narrow(caller, partial_list, [*pending, *rows])
            outage = await self._visibility.outage(caller, partial_list, entity)
            if newest_first:
                visible += [each.change for each in entries if each.change]
            else:
                due = islice(reader.take(entries, outage), request.first + 1 - len(visible))
                visible += [change for _, change in due]
            if len(rows) < size:
                break
            last_id, size = rows[-1].id, min(4 * size, SCAN_BATCH)
        partial_list.raise_if_unavailable(visible)
        has_more = (len(visible) > request.first, request.after is not None)
        nodes = visible[: request.first]
        return PartialPage(nodes, None, *has_more, attrgetter("cursor"), partial_list.warnings)

    async def one(self, caller: Caller, token: str) -> Change | None:
        rows = await self._store.read(read_batch, caller, _C.token == token, None, False, 1)
        entries = await self._visibility.narrow(caller, PartialList(self._access, caller), rows)
        return next((each.change for each in entries), None)

    async def follow(self, caller: Caller, after: str | None) -> AsyncIterator[Change]:
        """Yield the changes after a cursor, or from now on. A failure ends it, and skips none."""
        position = await self._position(caller, PageRequest(0, after))
        position = position or await self._store.read(_read_end)
        reader, retry_at = await self._reader(position, after), 0.0
        while True:
            is_busy = await self._visibility.prefetch_listings(caller)
            wake_at = 0 if is_busy else retry_at if reader.pending_ids else math.inf
            end = await self._wait_for_new_end(position, wake_at)
            await self._store.catch_up()
            rows = await self._store.read(_read_between, caller, position, end)
            pending: Sequence[Any] = ()
            if time.monotonic() >= retry_at or reader.must_retry_before(rows):
                pending = await self._pending(caller, true(), reader)
                retry_at = time.monotonic() + RETRY_SECONDS
            partial_list = PartialList(self._access, caller)
            entries = await self._visibility.narrow(caller, partial_list, [*pending, *rows])
            is_due = any(each.change or not each.is_final for each in entries)
            outage = await self._visibility.outage(caller, partial_list, None) if is_due else b""
            partial_list.raise_if_unavailable([each for each in entries if each.change])
            positions = [position, *(Position(row.id, row.token) for row in rows)]
            position = positions[-1] if len(rows) == SCAN_BATCH else max(position, end)
            deadline = time.monotonic() + DELIVERY_SECONDS
            for id_, change in reader.take(entries, outage):
                yield change
                if time.monotonic() > deadline:
                    # A slow reader must not be served from an old answer of the engine.
                    position = max([positions[0], *(p for p in positions if p.id <= id_)])
                    retry_at = 0
                    break

    async def _wait_for_new_end(self, position: Position, wake_at: float) -> Position:
        """Wait until the log's end has moved, or until `wake_at` by the monotonic clock.

        Any process may write, so this polls. One query serves all the subscribers.
        """
        began = time.monotonic()
        while True:
            async with self._polling:
                if time.monotonic() - self._polled_at >= POLL_SECONDS:
                    self._end, self._polled_at = await self._store.read(_read_end), time.monotonic()
            if self._end.id > position.id or (self._end != position and self._polled_at > began):
                return self._end
            if time.monotonic() >= wake_at:
                return position
            await asyncio.sleep(POLL_SECONDS)

    async def _position(self, caller: Caller, request: PageRequest) -> Position | None:
        token_part = request.after and request.after.partition(".")[0]
        key = BY_TOKEN.start(request._replace(after=token_part), self._limits)
        return await self._store.read(_find_position, caller, str(key[0])) if key else None

    async def _reader(self, position: Position, after: str | None) -> LogReader:
        return LogReader(CursorCodec(await self._store.read(read_hashing_secret)), position, after)

    async def _pending(
        self, caller: Caller, where: ColumnElement[bool], reader: LogReader
    ) -> Sequence[Any]:
        ids = reader.pending_ids
        rows = await self._store.read(_read_by_id, caller, where, ids) if ids else ()
        reader.keep_only(rows)
        return rows

    async def _filter_for(self, caller: Caller, entity: Entity) -> ColumnElement[bool]:
        urn, column_path = AnnotationTarget.of(entity)
        name_ids = select(entity_names.c.name_id).join(entities).where(entities.c.urn == urn)
        if column_path:
            histories = await self._store.read(read_column_histories_by_urn, [urn])
            history = histories.get((caller.workspace, urn))
            paths = history.paths_of(column_path) if history else [column_path]
            return _C.name_id.in_(name_ids) & among(_C.column_path, paths)
        names = await self._store.read(lambda db: db.scalars(name_ids).all())
        urns = (await self._store.read(former_urns, caller.workspace, [urn]))[urn]
        return among(_C.name_id, names) | (among(_C.urn, urns) & _C.name_id.is_(None))


def _read_end(db: Connection) -> Position:
    last = db.execute(select(_C.id, _C.token).order_by(_C.id.desc()).limit(1)).first()
    return Position(*last or ())


def is_for(caller: Caller) -> ColumnElement[bool]:
    return _C.workspace.in_([caller.workspace, EVERY_WORKSPACE])


def _find_position(db: Connection, caller: Caller, token: str) -> Position:
    id_: int | None = db.scalar(select(_C.id).where(_C.token == token, is_for(caller)))
    if id_ is None:
        message = f"`after` is not a cursor from this workspace's changes. {_WHY_GONE}"
        raise BadInput(message, ["after"])
    return Position(id_, token)


def _read_between(db: Connection, caller: Caller, start: Position, end: Position) -> Sequence[Any]:
    if start.id and db.scalar(select(_C.token).where(_C.id == start.id)) != start.token:
        raise BadInput(f"The log no longer has this subscription's place. {_WHY_GONE}", ["after"])
    return read_batch(db, caller, _C.id <= end.id, start.id, False, SCAN_BATCH)


def _read_by_id(
    db: Connection, caller: Caller, where: ColumnElement[bool], ids: Sequence[int]
) -> Sequence[Any]:
    query = select(changes).where(is_for(caller), where, among(_C.id, ids))
    return db.execute(query.order_by(_C.id)).all()


def read_batch(
    db: Connection,
    caller: Caller,
    where: ColumnElement[bool],
    after: int | None,
    backwards: bool,
    size: int,
) -> Sequence[Any]:
    query = select(changes).where(is_for(caller), where).limit(size)
    if after is not None:
        query = query.where(_C.id < after if backwards else _C.id > after)
    return db.execute(query.order_by(_C.id.desc() if backwards else _C.id)).all()
