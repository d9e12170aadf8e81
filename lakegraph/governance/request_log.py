"""Shows the change log's entries about access requests to their requesters and deciders."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from sqlalchemy import Connection, func, select

from lakegraph.access.partial import PartialList
from lakegraph.changes.subjects import SubjectReader
from lakegraph.changes.visibility import VisibleEntry, change_of
from lakegraph.governance.requests import AccessRequestService
from lakegraph.model.annotations import Attribute
from lakegraph.model.batches import grouped_pairs
from lakegraph.model.caller import Caller, Role
from lakegraph.model.errors import BadInput
from lakegraph.model.paths import folded_path, split_name
from lakegraph.store.column_types import among
from lakegraph.store.store import Store
from lakegraph.store.tables import access_requests, entities, entity_names, relations, schemas

# A table as `schema.table`, a dataset by any of its reported names, and a schema by its own.
_BY_SPELLING = (
    (relations.c.table_key, select(relations.c.urn)),
    (entity_names.c.spelling, select(entities.c.urn).join(entity_names)),
    (func.lower(schemas.c.name), select(schemas.c.urn)),
)


@dataclass(eq=False)
class RequestLog:
    _store: Store
    _requests: AccessRequestService
    _subjects: SubjectReader

    async def show(
        self, caller: Caller, partial_list: PartialList, entries: Sequence[Any]
    ) -> list[VisibleEntry]:
        rows = await self._store.read(_with_tokens, {entry.after["id"] for entry in entries})
        if not caller.has(Role.PLATFORM_ADMIN):
            rows = await self._without_others(caller, rows)
        shown, undecided = await self._requests.shown_to(caller, rows, partial_list)

        def visible(entry: Any) -> VisibleEntry:
            if (request := shown.get(token := entry.after["id"])) is None:
                return VisibleEntry(entry, None, is_final=token not in undecided)
            made = {"requester": request.requester, "askedFor": request.asked_for}
            after = entry.after | made | {"reason": request.reason}
            return VisibleEntry(entry, change_of(entry, request.entity, (None, after)))

        return list(map(visible, entries))

    async def _without_others(self, caller: Caller, rows: Sequence[Any]) -> list[Any]:
        """Leave out other people's requests for what the caller cannot own, to resolve fewer."""
        meant = await self._store.read(_read_possible_urns, rows)
        subjects = await self._subjects.read(caller.workspace, set[str]().union(*meant.values()))
        names = set(map(str, caller.as_owners))
        owned = {urn for urn, it in subjects.items() if names & it.members(Attribute.OWNERS)}
        return [
            row
            for row in rows
            if row.person == caller.person or row.id not in meant or meant[row.id] & owned
        ]


def _with_tokens(db: Connection, tokens: Collection[str]) -> Sequence[Any]:
    return db.execute(select(access_requests).where(among(access_requests.c.token, tokens))).all()


def _read_possible_urns(db: Connection, rows: Sequence[Any]) -> dict[int, set[str]]:
    """Read all that each request's dotted name could mean, hidden or not. Others are left out."""
    parts = {row.id: its for row in rows if len(its := _parts(row.asked_for)) > 1}
    spellings = {
        id_: {folded_path(it) for it in (its, its[1:], its[1:2], *pairwise(its))}
        for id_, its in parts.items()
    }
    wanted = set[str]().union(*spellings.values())
    urns = grouped_pairs(
        (spelling, urn)
        for spelt, query in _BY_SPELLING
        for urn, spelling in db.execute(query.add_columns(spelt).where(among(spelt, wanted)))
    )
    return {id_: {urn for it in its for urn in urns.get(it, ())} for id_, its in spellings.items()}


def _parts(name: str) -> Sequence[str]:
    with suppress(BadInput):
        return () if "/" in name else split_name(name)
    return ()
