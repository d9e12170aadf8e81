"""Reads which users and groups a workspace knows of, and which of them have left."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from sqlalchemy import Connection, select

from lakegraph.model.annotations import Owner, OwnerStatus
from lakegraph.store.query_cache import CachedQuery
from lakegraph.store.store import Store
from lakegraph.store.tables import provisioned_people, seen_people
from lakegraph.store.transaction import Revision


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


async def people_of(store: Store, workspace: str) -> People:
    return (await store.cached(_PEOPLE, [workspace]))[workspace]
