"""The roles and groups of each user's latest token, for asking about a user who is not there."""

from typing import NamedTuple

from sqlalchemy import Connection, select

from lakegraph.model.caller import Caller
from lakegraph.model.text import is_storable
from lakegraph.store.store import Store
from lakegraph.store.tables import seen_memberships
from lakegraph.store.transaction import Transaction

# A workspace, and a user's name.
_User = tuple[str, str]


class Membership(NamedTuple):
    roles: tuple[str, ...]
    groups: tuple[str, ...]


class SeenMemberships:
    """Remembers memberships. They are stored in the background, so no read waits to write."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._unsaved: dict[_User, Membership] = {}

    def note(self, caller: Caller) -> None:
        roles, groups = (tuple(filter(is_storable, its)) for its in (caller.roles, caller.groups))
        self._unsaved[caller.workspace, caller.username] = Membership(roles, groups)

    async def of(self, workspace: str, username: str) -> Membership | None:
        user = workspace, username
        return self._unsaved.get(user) or await self._store.read(_read, user)

    async def save(self) -> None:
        noted = dict(self._unsaved)
        if noted and (new := await self._store.read(_changed, noted)):
            await self._store.write(_write, new)
        self._unsaved = {user: it for user, it in self._unsaved.items() if noted.get(user) != it}


def _read(db: Connection, user: _User) -> Membership | None:
    query = select(*seen_memberships.c["roles", "groups"])
    row = db.execute(query.filter_by(workspace=user[0], username=user[1])).first()
    return Membership(tuple(row.roles), tuple(row.groups)) if row else None


def _changed(db: Connection, noted: dict[_User, Membership]) -> dict[_User, Membership]:
    return {user: membership for user, membership in noted.items() if _read(db, user) != membership}


def _write(tx: Transaction, memberships: dict[_User, Membership]) -> None:
    for (workspace, username), (roles, groups) in memberships.items():
        values = {"roles": list(roles), "groups": list(groups)}
        tx.upsert(seen_memberships, {"workspace": workspace, "username": username}, values)
