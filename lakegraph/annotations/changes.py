"""The change log, narrowed to what the caller sees now."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection, select

from lakegraph.access.access import Access
from lakegraph.model.annotations import BY_COMMIT, Change, ChangeAction
from lakegraph.model.caller import Caller
from lakegraph.model.errors import BadInput, BrokenTable, unwrap
from lakegraph.model.limits import Limits
from lakegraph.model.paging import Page, PageRequest
from lakegraph.model.ref import Ref
from lakegraph.store.annotations import Subject
from lakegraph.store.store import Store
from lakegraph.store.tables import changes, entities, entity_names

SCAN_BATCH = 500


class ChangeLog:
    def __init__(self, store: Store, access: Access, limits: Limits) -> None:
        self._store = store
        self._access = access
        self._limits = limits

    async def page(
        self, caller: Caller, ref: Ref | None, request: PageRequest
    ) -> Page[Change] | None:
        """Oldest first. A dataset's changes include its columns'. None if `ref` finds nothing."""
        cursor = BY_COMMIT.start(request, self._limits)
        after = await self._store.read(_id_of, caller.workspace, str(cursor[0])) if cursor else 0
        subject = None
        if ref is not None:
            try:
                entity = unwrap((await self._access.lookup.find(caller, [ref]))[0])
            except BadInput as error:
                raise error.under("ref") from None
            if entity is None:
                return None
            subject = Subject.of(entity)
        visible: list[Change] = []
        while len(visible) <= request.first:
            rows = await self._store.read(_changes_after, caller.workspace, subject, after)
            found = await self._access.lookup.by_urns(
                caller, {row.urn for row in rows}, recheck=False
            )
            visible += [
                Change(row.token, row.at, row.actor, ChangeAction(row.action), row.urn, entity)
                for row in rows
                # The engine lists no column of a broken table, so their changes are hidden.
                if not isinstance(found[row.urn], BrokenTable)
                and (entity := unwrap(found[row.urn]))
            ]
            if len(rows) < SCAN_BATCH:
                break
            after = rows[-1].id
        return BY_COMMIT.page(visible, request, None)


def _id_of(db: Connection, workspace: str, token: str) -> int:
    query = select(changes.c.id).where(changes.c.token == token, changes.c.workspace == workspace)
    id_: int | None = db.scalar(query)
    if id_ is None:
        raise BadInput("`after` is not a cursor from this workspace's changes.", ["after"])
    return id_


def _changes_after(
    db: Connection, workspace: str, subject: Subject | None, after: int
) -> Sequence[Any]:
    c = changes.c
    query = select(c.id, c.token, c.at, c.actor, c.action, c.urn).where(
        c.workspace == workspace, c.id > after
    )
    if subject:
        its_names = (
            select(entity_names.c.name_id).join(entities).where(entities.c.urn == subject.urn)
        )
        query = query.where(c.name_id.in_(its_names))
    if subject and subject.column_path:
        query = query.where(c.column_path == subject.column_path)
    return db.execute(query.order_by(c.id).limit(SCAN_BATCH)).all()
