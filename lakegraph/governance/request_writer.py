"""Creates and withdraws access requests. No reply reveals whether something hidden exists."""

import secrets
from collections.abc import Collection, Sequence
from dataclasses import asdict
from typing import Any

from sqlalchemy import Connection, select

from lakegraph.access.access import Access
from lakegraph.lineage.results import RESTRICTED_PREFIX, node_key
from lakegraph.model.caller import Caller
from lakegraph.model.changes import ChangeAction
from lakegraph.model.entities import Column, Entity, EntityKind, Schema, Table
from lakegraph.model.errors import (
    BadInput,
    BrokenTable,
    Conflict,
    LakegraphError,
    NotFound,
    Outcome,
    Unsupported,
    attempt,
    input_at,
)
from lakegraph.model.governance import AccessRequestState
from lakegraph.model.limits import Limits
from lakegraph.model.paths import qualified_name, split_name
from lakegraph.model.text import MAX_ADDRESS_CHARACTERS
from lakegraph.model.urn import DatasetUrn, Ref, split_column, urn_of
from lakegraph.store.change_log import Entry, append
from lakegraph.store.graph import read_vertices
from lakegraph.store.store import Store
from lakegraph.store.tables import access_requests, entities
from lakegraph.store.transaction import Transaction

NO_SUCH_REQUEST = "No request that is yours, or yours to decide, has that id."


class AccessRequestWriter:
    def __init__(self, store: Store, access: Access, limits: Limits, secret: bytes) -> None:
        self._store = store
        self._access = access
        self._limits = limits
        self._secret = secret

    async def ask(
        self, caller: Caller, ref: Ref | None, key: str | None, reason: str
    ) -> tuple[Any, bool]:
        """Store a request. Returns its row, and whether it only changed an open one's reason."""
        if not reason.strip():
            raise BadInput("Say why you need it.", ["input", "reason"])
        self._limits.check("description_characters", len(reason), "The reason's length")
        repeated: Collection[int] = ()
        if ref is not None and key is None:
            seen, repeated = await self._seen(caller, ref)
            with input_at("input", "ref"):
                asked_for = _requested_name(ref, seen)
            await self._access.lookup.refuse_reserved(caller, ref)
            if seen and not is_requestable(seen):
                raise Unsupported("Only an engine's schemas, tables and columns can be asked for.")
        elif key is not None and ref is None:
            if not key.startswith(RESTRICTED_PREFIX) or len(key) > MAX_ADDRESS_CHARACTERS:
                raise BadInput("That is not the key of a restricted node.", ["input", "nodeKey"])
            asked_for, ref = key, await self._store.read(self._table_behind, caller.workspace, key)
        else:
            raise BadInput("Give either `ref` or `nodeKey`.", ["input"])
        return await self._store.write(self._save, caller, asked_for, ref, reason.strip(), repeated)

    async def withdraw(self, caller: Caller, token: str) -> Any:
        def write(tx: Transaction) -> Any:
            row = read_request(tx.db, caller, token)
            if row is None or row.person != caller.person:
                raise NotFound(NO_SUCH_REQUEST, inputPath=["input", "id"])
            require_open(row)
            return close_request(tx, caller, row, AccessRequestState.WITHDRAWN, None)

        return await self._store.write(write)

    async def _seen(self, caller: Caller, ref: Ref) -> tuple[Entity | None, list[int]]:
        """Find the entity that the caller sees, and their open requests for it by other names."""
        (seen,) = await find_requested(self._access, caller, [ref])
        if seen is None or isinstance(seen, LakegraphError):
            return None, []
        rows = [row for row in await self._store.read(_open_requests, caller) if row.ref]
        found = await find_requested(self._access, caller, [Ref(**row.ref) for row in rows])
        urns = (getattr(each, "urn", None) for each in found)
        return seen, [row.id for row, urn in zip(rows, urns, strict=True) if urn == seen.urn]

    def _table_behind(self, db: Connection, workspace: str, key: str) -> Ref | None:
        """Find the table behind a restricted node's key.

        The key is a hash, so every table is tried. The search never stops early, lest its duration
        tell.
        """
        e = entities.c
        tables = (e.workspace == workspace) & (e.kind == EntityKind.DATASET) & e.is_governed
        urns = [v.urn for v in read_vertices(db, tables) if node_key(self._secret, v, None) == key]
        return Ref(urn=urns[0]) if urns else None

    def _save(
        self,
        tx: Transaction,
        caller: Caller,
        asked_for: str,
        ref: Ref | None,
        reason: str,
        repeated: Collection[int],
    ) -> tuple[Any, bool]:
        key = {"person": caller.person, "state": AccessRequestState.OPEN}
        waiting = _open_requests(tx.db, caller)
        for row in waiting:
            if row.id in repeated or row.asked_for.lower() == asked_for.lower():
                tx.update(access_requests, {row.id: {"reason": reason}})
                return read_request(tx.db, caller, row.token), True
        self._limits.check("open_access_requests", len(waiting) + 1, "The number of open requests")
        token = secrets.token_hex(16)
        who = {"token": token, "workspace": caller.workspace, "requester": caller.username}
        what = {"asked_for": asked_for, "ref": ref and asdict(ref), "reason": reason}
        tx.insert(access_requests, [{**key, **who, **what, "requested_at": tx.now}])
        _log(tx, caller, token, ChangeAction.ACCESS_REQUESTED)
        return read_request(tx.db, caller, token), False


def read_request(db: Connection, caller: Caller, token: str) -> Any:
    query = select(access_requests).filter_by(token=token, workspace=caller.workspace)
    return db.execute(query).first()


def require_open(row: Any) -> None:
    if row.state != AccessRequestState.OPEN:
        raise Conflict(f"The request is {row.state} already.")


def close_request(
    tx: Transaction, caller: Caller, row: Any, state: AccessRequestState, note: str | None
) -> Any:
    decision = {"state": state, "decided_by": caller.username, "decided_at": tx.now, "note": note}
    tx.update(access_requests, {row.id: {**decision, "problem": None}})
    is_withdrawn = state is AccessRequestState.WITHDRAWN
    action = ChangeAction.ACCESS_WITHDRAWN if is_withdrawn else ChangeAction.ACCESS_DECIDED
    _log(tx, caller, row.token, action, state=state, note=note)
    return read_request(tx.db, caller, row.token)


def _log(tx: Transaction, caller: Caller, token: str, action: ChangeAction, **details: Any) -> None:
    """Log a request without resolving it, so that the write is the same whatever exists."""
    after = {"id": token, "state": AccessRequestState.OPEN, "note": None} | details
    urn = f"urn:lakegraph:accessRequest:{token}"
    append(tx, [Entry(urn, action, None, after, caller.workspace, caller.username)])


def _open_requests(db: Connection, caller: Caller) -> Sequence[Any]:
    query = select(access_requests).filter_by(person=caller.person, state=AccessRequestState.OPEN)
    return db.execute(query.order_by(access_requests.c.id)).all()


def _requested_name(ref: Ref, seen: Entity | None) -> str:
    """Name what is requested in the requester's own words.

    A schema's URN holds no name, so it can be requested by URN only by someone who sees it.
    """
    if ref.name is not None:
        name = ref.name.strip()
        is_named = "/" in name or len(split_name(name)) > 1
    elif ref.path is not None:
        name, is_named = qualified_name(ref.path), len(ref.path) > 1 and all(ref.path)
    else:
        whole, column = split_column(ref.urn if ref.urn is not None else urn_of(ref.id or ""))
        parsed = DatasetUrn.parse(whole)
        name = qualified_name([*parsed.parts, *column]) if parsed else ""
        name = name or (seen.qualified_name if seen else "")
        is_named = bool(name)
    if not is_named or len(name) > MAX_ADDRESS_CHARACTERS:
        raise BadInput("Name a schema, a table or a column, such as catalog.schema.table.")
    return name


def is_requestable(found: Outcome[Entity | None]) -> bool:
    """Whether it is a schema, a table or a table's column."""
    return isinstance(found.dataset if isinstance(found, Column) else found, Schema | Table)


async def find_requested(
    access: Access, caller: Caller, refs: Sequence[Ref], *, recheck: bool = True
) -> list[Outcome[Entity | None]]:
    """Resolve what each request is about, as this caller sees it.

    A name is tried as a dataset's, and then as a dotted path. A foreign name stands for the real
    table.
    """
    found = [
        # A name that could be any of several datasets is none of them.
        None if isinstance(each, BadInput | BrokenTable) else each
        for each in await access.lookup.find(caller, refs, recheck=recheck)
    ]
    paths = {
        index: Ref(path=parts)
        for index, ref in enumerate(refs)
        if ref.name
        and not (is_requestable(found[index]) or isinstance(found[index], LakegraphError))
        if isinstance(parts := attempt(split_name, ref.name), tuple)
    }
    by_path = await access.lookup.find(caller, [*paths.values()], recheck=recheck)
    for index, each in zip(paths, by_path, strict=True):
        if each and not isinstance(each, BadInput | BrokenTable):
            found[index] = each
    tables = {index: each for index, each in enumerate(found) if isinstance(each, Table)}
    real = dict(zip(tables, await access.resolve_foreign(caller, [*tables.values()]), strict=True))
    return [real.get(index, each) for index, each in enumerate(found)]
