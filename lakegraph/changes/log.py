"""Pages and follows the change log, narrowed to what the caller sees now."""

import asyncio
import math
import time
from collections.abc import AsyncIterator, Sequence
from itertools import islice
from operator import attrgetter
from typing import Any

from sqlalchemy import ColumnElement, Connection, select, true

from lakegraph.access.access import Access
from lakegraph.access.partial import PartialList
from lakegraph.changes.cursors import BY_TOKEN, Cursors, Mark
from lakegraph.changes.reader import Reader
from lakegraph.changes.showing import ChangeVisibility
from lakegraph.model.caller import Caller
from lakegraph.model.changes import Change
from lakegraph.model.entities import Entity
from lakegraph.model.errors import BadInput
from lakegraph.model.limits import Limits
from lakegraph.model.paging import PageRequest, PartialPage
from lakegraph.model.ref import Ref
from lakegraph.store.annotations import Subject
from lakegraph.store.column_types import among
from lakegraph.store.installation import read_hashing_secret
from lakegraph.store.store import Store
from lakegraph.store.tables import EVERY_WORKSPACE, changes, entities, entity_names

SCAN_BATCH = 500
POLL_SECONDS = 0.25
DELIVERY_SECONDS = 1
# How often a subscription looks again at the entries that wait.
RETRY_SECONDS = 3.0
_C = changes.c
_WHY_GONE = "It may have been pruned, or be from before the store was restored."


class ChangeLog:
    def __init__(self, store: Store, access: Access, limits: Limits) -> None:
        self._store = store
        self._access = access
        self._limits = limits
        self._visibility = ChangeVisibility(access)
        self._polling = asyncio.Lock()
        self._end, self._polled_at = Mark(), -POLL_SECONDS

    async def page(
        self, caller: Caller, ref: Ref | None, request: PageRequest, *, newest_first: bool
    ) -> PartialPage[Change] | None:
        """A dataset's changes include its columns'. None if `ref` finds nothing."""
        position = mark.id if (mark := await self._mark(caller, request)) else None
        reader = await self._reader(mark or Mark(), request.after)
        entity = await self._access.lookup.one(caller, ref, ["ref"]) if ref else None
        if ref and entity is None:
            return None
        about = await self._about(entity) if entity else true()
        partial_list = PartialList(self._access, caller)
        if entity is None:
            await self._visibility.look_ahead(caller)
        visible: list[Change] = []
        while len(visible) <= request.first:
            rows = await self._store.read(_following, caller, about, position, newest_first)
            is_retry = not newest_first and reader.must_retry_before(rows)
            waiting = await self._waiting(caller, about, reader) if is_retry else ()
            verdicts = await self._visibility.verdicts(caller, partial_list, [*waiting, *rows])
            outage = await self._visibility.outage(caller, partial_list, entity)
            if newest_first:
                visible += [each.change for each in verdicts if each.change]
            else:
                due = islice(reader.take(verdicts, outage), request.first + 1 - len(visible))
                visible += [change for _, change in due]
            if len(rows) < SCAN_BATCH:
                break
            position = rows[-1].id
        partial_list.require_answer(visible)
        has_more = (len(visible) > request.first, request.after is not None)
        nodes = visible[: request.first]
        return PartialPage(nodes, None, *has_more, attrgetter("cursor"), partial_list.warnings)

    async def follow(self, caller: Caller, after: str | None) -> AsyncIterator[Change]:
        """From now on, with no cursor. A failure ends it, and never skips a change."""
        mark = await self._mark(caller, PageRequest(0, after)) or await self._store.read(_last)
        reader, retry_at = await self._reader(mark, after), 0.0
        while True:
            is_busy = await self._visibility.look_ahead(caller)
            wake_at = 0 if is_busy else retry_at if reader.waiting_ids else math.inf
            end = await self._end_other_than(mark, wake_at)
            await self._store.catch_up()
            rows = await self._store.read(_between, caller, mark, end)
            waiting: Sequence[Any] = ()
            if time.monotonic() >= retry_at or reader.must_retry_before(rows):
                waiting = await self._waiting(caller, true(), reader)
                retry_at = time.monotonic() + RETRY_SECONDS
            partial_list = PartialList(self._access, caller)
            verdicts = await self._visibility.verdicts(caller, partial_list, [*waiting, *rows])
            is_due = any(each.change or not each.is_final for each in verdicts)
            outage = await self._visibility.outage(caller, partial_list, None) if is_due else b""
            partial_list.require_answer([each for each in verdicts if each.change])
            marks = [mark, *(Mark(row.id, row.token) for row in rows)]
            mark = marks[-1] if len(rows) == SCAN_BATCH else max(mark, end)
            deadline = time.monotonic() + DELIVERY_SECONDS
            for id_, change in reader.take(verdicts, outage):
                yield change
                if time.monotonic() > deadline:
                    # A slow reader must not be served from an old answer of the engine.
                    mark, retry_at = max([marks[0], *(m for m in marks if m.id <= id_)]), 0
                    break

    async def _end_other_than(self, mark: Mark, wake_at: float) -> Mark:
        """Wait until the log has moved, or until `wake_at` by the monotonic clock.

        Any process may write. One query serves all the subscribers that wait.
        """
        began = time.monotonic()
        while True:
            async with self._polling:
                if time.monotonic() - self._polled_at >= POLL_SECONDS:
                    self._end, self._polled_at = await self._store.read(_last), time.monotonic()
            if self._end.id > mark.id or (self._end != mark and self._polled_at > began):
                return self._end
            if time.monotonic() >= wake_at:
                return mark
            await asyncio.sleep(POLL_SECONDS)

    async def _mark(self, caller: Caller, request: PageRequest) -> Mark | None:
        place = request.after and request.after.partition(".")[0]
        key = BY_TOKEN.start(request._replace(after=place), self._limits)
        return await self._store.read(_mark_of, caller, str(key[0])) if key else None

    async def _reader(self, mark: Mark, after: str | None) -> Reader:
        return Reader(Cursors(await self._store.read(read_hashing_secret)), mark, after)

    async def _waiting(
        self, caller: Caller, about: ColumnElement[bool], reader: Reader
    ) -> Sequence[Any]:
        ids = reader.waiting_ids
        rows = await self._store.read(_among, caller, about, ids) if ids else ()
        reader.keep_only(rows)
        return rows

    async def _about(self, entity: Entity) -> ColumnElement[bool]:
        urn, column_path = Subject.of(entity)
        of_it = select(entity_names.c.name_id).join(entities).where(entities.c.urn == urn)
        if column_path:
            return _C.name_id.in_(of_it) & (_C.column_path == column_path)
        names = await self._store.read(lambda db: db.scalars(of_it).all())
        return among(_C.name_id, names) | ((_C.urn == urn) & _C.name_id.is_(None))


def _last(db: Connection) -> Mark:
    return Mark(*db.execute(select(_C.id, _C.token).order_by(_C.id.desc()).limit(1)).first() or ())


def _is_for(caller: Caller) -> ColumnElement[bool]:
    return _C.workspace.in_([caller.workspace, EVERY_WORKSPACE])


def _mark_of(db: Connection, caller: Caller, token: str) -> Mark:
    id_: int | None = db.scalar(select(_C.id).where(_C.token == token, _is_for(caller)))
    if id_ is None:
        message = f"`after` is not a cursor from this workspace's changes. {_WHY_GONE}"
        raise BadInput(message, ["after"])
    return Mark(id_, token)


def _between(db: Connection, caller: Caller, mark: Mark, end: Mark) -> Sequence[Any]:
    if mark.id and db.scalar(select(_C.token).where(_C.id == mark.id)) != mark.token:
        raise BadInput(f"The log no longer has this subscription's place. {_WHY_GONE}", ["after"])
    return _following(db, caller, _C.id <= end.id, mark.id, False)


def _among(
    db: Connection, caller: Caller, about: ColumnElement[bool], ids: Sequence[int]
) -> Sequence[Any]:
    query = select(changes).where(_is_for(caller), about, among(_C.id, ids))
    return db.execute(query.order_by(_C.id)).all()


def _following(
    db: Connection, caller: Caller, about: ColumnElement[bool], after: int | None, backwards: bool
) -> Sequence[Any]:
    query = select(changes).where(_is_for(caller), about).limit(SCAN_BATCH)
    if after is not None:
        query = query.where(_C.id < after if backwards else _C.id > after)
    return db.execute(query.order_by(_C.id.desc() if backwards else _C.id)).all()
