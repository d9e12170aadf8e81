"""The users and groups that a workspace knows of, and which of them have left."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from sqlalchemy import Connection, select

from lakegraph.model.annotations import Owner, OwnerStatus
from lakegraph.model.batches import grouped_pairs
from lakegraph.model.caller import Caller
from lakegraph.store.activity import ActivityLog
from lakegraph.store.column_types import among
from lakegraph.store.memberships import SeenMemberships
from lakegraph.store.query_cache import CachedQuery
from lakegraph.store.store import Store
from lakegraph.store.tables import provisioned_people, seen_people
from lakegraph.store.transaction import Revision, Transaction


class People(NamedTuple):
    """One workspace's users and groups."""

    # Each is `KIND:name`.
    seen: frozenset[str]
    # Whether each is active, by kind and case-folded name. SCIM's names ignore case.
    provisioned: Mapping[tuple[str, str], bool]

    def status(self, owner: Owner) -> OwnerStatus:
        is_active = self.provisioned.get((owner.kind, owner.name.casefold()))
        if is_active is False:
            return OwnerStatus.DEPARTED
        return OwnerStatus.KNOWN if is_active or str(owner) in self.seen else OwnerStatus.UNKNOWN


def _read_people(db: Connection, workspaces: Collection[str]) -> Mapping[str, People]:
    def of(workspace: str) -> People:
        seen = db.scalars(select(seen_people.c.owner).filter_by(workspace=workspace))
        given = select(*provisioned_people.c["kind", "folded_name", "is_active"])
        rows = db.execute(given.filter_by(workspace=workspace))
        return People(frozenset(seen), {(kind, name): is_active for kind, name, is_active in rows})

    return {workspace: of(workspace) for workspace in workspaces}


_PEOPLE = CachedQuery(
    Revision.VOCABULARY, _read_people, lambda it: 300 + 200 * (len(it.seen) + len(it.provisioned))
)


async def _people_of(store: Store, workspace: str) -> People:
    return (await store.cached(_PEOPLE, [workspace]))[workspace]


class SeenPeople:
    """Remembers who has called. It is stored in the background, so that no read waits to write."""

    def __init__(self, store: Store) -> None:
        self._store = store
        # Each is a workspace, and an owner as `KIND:name`.
        self._unsaved: set[tuple[str, str]] = set()
        self.memberships = SeenMemberships(store)
        self.activity = ActivityLog(store)

    def note(self, caller: Caller) -> None:
        self.memberships.note(caller)
        self.activity.note_visit(caller)
        self._unsaved.update((caller.workspace, str(owner)) for owner in caller.as_owners)

    async def of(self, workspace: str) -> People:
        stored = await _people_of(self._store, workspace)
        new = {owner for its, owner in self._unsaved if its == workspace} - stored.seen
        return stored._replace(seen=stored.seen | new) if new else stored

    async def statuses(self, caller: Caller, owners: Sequence[Owner]) -> list[OwnerStatus]:
        return list(map((await self.of(caller.workspace)).status, owners))

    async def save(self) -> None:
        for workspace, owners in grouped_pairs(self._unsaved).items():
            if new := set(owners) - (await _people_of(self._store, workspace)).seen:
                await self._store.write(_add_seen, workspace, new)
            self._unsaved -= {(workspace, owner) for owner in owners}
        await self.memberships.save()
        await self.activity.save()


def _add_seen(tx: Transaction, workspace: str, owners: set[str]) -> None:
    query = select(seen_people.c.owner).filter_by(workspace=workspace)
    new = owners.difference(tx.db.scalars(query.where(among(seen_people.c.owner, owners))))
    tx.insert(seen_people, [{"workspace": workspace, "owner": owner} for owner in new])
