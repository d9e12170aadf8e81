"""Pages and follows the change log, narrowed to what the caller sees now."""

import asyncio
import time
from collections.abc import AsyncIterator, Sequence
from typing import Any

from sqlalchemy import ColumnElement, Connection, func, select, true

from lakegraph.access.access import Access
from lakegraph.changes.showing import ChangeSight
from lakegraph.model.caller import Caller
from lakegraph.model.changes import BY_COMMIT, Change
from lakegraph.model.errors import BadInput, outcome_of, unwrap
from lakegraph.model.limits import Limits
from lakegraph.model.paging import Page, PageRequest
from lakegraph.model.ref import Ref
from lakegraph.store.annotations import Subject
from lakegraph.store.column_types import among
from lakegraph.store.store import Store
from lakegraph.store.tables import EVERY_WORKSPACE, changes, entities, entity_names

SCAN_BATCH = 500
POLL_SECONDS = 0.25
DELIVERY_SECONDS = 1
_C = changes.c


class ChangeLog:
    def __init__(self, store: Store, access: Access, limits: Limits) -> None:
        self._store = store
        self._access = access
        self._limits = limits
        self._sight = ChangeSight(access)
        self._polling = asyncio.Lock()
        self._end, self._polled_at = 0, -POLL_SECONDS

    async def page(
        self, caller: Caller, ref: Ref | None, request: PageRequest, *, newest_first: bool
    ) -> Page[Change] | None:
        """A dataset's changes include its columns'. None if `ref` finds nothing."""
        position = await self._position(caller, request)
        if (about := await self._about(caller, ref)) is None:
            return None
        visible: list[Change] = []
        while len(visible) <= request.first:
            rows = await self._store.read(_following, caller, about, position, newest_first)
            visible += await self._sight.shown(caller, rows)
            if len(rows) < SCAN_BATCH:
                break
            position = rows[-1].id
        return BY_COMMIT.page(visible, request, None)

    async def follow(self, caller: Caller, after: str | None) -> AsyncIterator[Change]:
        """From now on, with no cursor. A failure ends it, and never skips a change."""
        position = await self._position(caller, PageRequest(0, after))
        position = position or await self._store.read(_last_id)
        while True:
            await self._note_what_is_listed(caller)
            end = await self._end_beyond(position)
            await self._store.catch_up()
            rows = await self._store.read(_following, caller, _C.id <= end, position, False)
            position = rows[-1].id if len(rows) == SCAN_BATCH else end
            shown = await self._sight.shown(caller, rows)
            deadline = time.monotonic() + DELIVERY_SECONDS
            for change in shown:
                if time.monotonic() > deadline:
                    # A slow reader must not be served from an old answer of the engine.
                    position = next(row.id for row in rows if row.token == change.token) - 1
                    break
                yield change

    async def _end_beyond(self, position: int) -> int:
        """Any process may write. One query serves all the subscribers that wait."""
        while True:
            async with self._polling:
                if time.monotonic() - self._polled_at >= POLL_SECONDS:
                    self._end, self._polled_at = await self._store.read(_last_id), time.monotonic()
            if self._end > position:
                return self._end
            await asyncio.sleep(POLL_SECONDS)

    async def _position(self, caller: Caller, request: PageRequest) -> int | None:
        cursor = BY_COMMIT.start(request, self._limits)
        return await self._store.read(_id_of, caller, str(cursor[0])) if cursor else None

    async def _about(self, caller: Caller, ref: Ref | None) -> ColumnElement[bool] | None:
        if ref is None:
            await self._note_what_is_listed(caller)
            return true()
        try:
            entity = unwrap((await self._access.lookup.find(caller, [ref]))[0])
        except BadInput as error:
            raise error.under("ref") from None
        if entity is None:
            return None
        urn, column_path = Subject.of(entity)
        of_it = select(entity_names.c.name_id).join(entities).where(entities.c.urn == urn)
        if column_path:
            return _C.name_id.in_(of_it) & (_C.column_path == column_path)
        names = await self._store.read(lambda db: db.scalars(of_it).all())
        return among(_C.name_id, names) | ((_C.urn == urn) & _C.name_id.is_(None))

    async def _note_what_is_listed(self, caller: Caller) -> None:
        """So that a reader of nothing but the feed is told when one of their tables goes."""
        await outcome_of(self._access.documents.listed(caller))


def _last_id(db: Connection) -> int:
    return db.scalar(select(func.max(_C.id))) or 0


def _is_for(caller: Caller) -> ColumnElement[bool]:
    return _C.workspace.in_([caller.workspace, EVERY_WORKSPACE])


def _id_of(db: Connection, caller: Caller, token: str) -> int:
    id_: int | None = db.scalar(select(_C.id).where(_C.token == token, _is_for(caller)))
    if id_ is None:
        raise BadInput("`after` is not a cursor from this workspace's changes.", ["after"])
    return id_


def _following(
    db: Connection, caller: Caller, about: ColumnElement[bool], after: int | None, backwards: bool
) -> Sequence[Any]:
    query = select(changes).where(_is_for(caller), about).limit(SCAN_BATCH)
    if after is not None:
        query = query.where(_C.id < after if backwards else _C.id > after)
    return db.execute(query.order_by(_C.id.desc() if backwards else _C.id)).all()
