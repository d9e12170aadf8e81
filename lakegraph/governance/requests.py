"""Shows requests for access to their makers and their deciders, and carries out decisions."""

import asyncio
from collections.abc import Sequence
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, select, true

from lakegraph.access.access import Access
from lakegraph.governance.asking import NO_SUCH_REQUEST, Asking, read_request, require_open, settle
from lakegraph.governance.grants import GrantService
from lakegraph.model.caller import Caller
from lakegraph.model.capability import Capability
from lakegraph.model.entities import Table
from lakegraph.model.errors import BadInput, Forbidden, LakegraphError, NotFound, unwrap
from lakegraph.model.governance import AccessDecision, AccessRequest, AccessRequestState
from lakegraph.model.limits import Limits
from lakegraph.model.paging import Order, Page, PageRequest
from lakegraph.model.permissions import Principal, PrincipalKind
from lakegraph.model.ref import Ref
from lakegraph.store.store import Store
from lakegraph.store.tables import access_requests
from lakegraph.store.transaction import Transaction

SCAN_BATCH = 200
_R = access_requests.c
_NEWEST_FIRST: Order[AccessRequest] = Order("access requests", lambda each: (each.id,), (str,))
_STATES = {
    AccessDecision.GRANT: AccessRequestState.GRANTED,
    AccessDecision.APPROVE: AccessRequestState.APPROVED,
    AccessDecision.DECLINE: AccessRequestState.DECLINED,
}


class _Seen(NamedTuple):
    row: Any
    table: Table | None
    may_decide: bool

    @property
    def shown(self) -> AccessRequest:
        r = self.row
        asked = (r.token, r.requester, r.asked_for, self.table, r.reason, r.requested_at)
        decided = (AccessRequestState(r.state), r.decided_by, r.decided_at, r.note)
        return AccessRequest(*asked, *decided, r.problem if self.may_decide else None)


class AccessRequestService:
    def __init__(
        self, store: Store, access: Access, asking: Asking, grants: GrantService, limits: Limits
    ) -> None:
        self._store = store
        self._access = access
        self._asking = asking
        self._grants = grants
        self._limits = limits

    async def ask(
        self, caller: Caller, ref: Ref | None, key: str | None, reason: str
    ) -> AccessRequest:
        return await self._own(caller, await self._asking.ask(caller, ref, key, reason))

    async def withdraw(self, caller: Caller, token: str) -> AccessRequest:
        return await self._own(caller, await self._asking.withdraw(caller, token))

    async def page(
        self,
        caller: Caller,
        state: AccessRequestState | None,
        request: PageRequest,
        *,
        are_own: bool,
    ) -> Page[AccessRequest]:
        """The caller's own, or those that they may decide."""
        cursor, before = _NEWEST_FIRST.start(request, self._limits), None
        if cursor and not (before := await self._store.read(read_request, caller, str(cursor[0]))):
            raise BadInput("`after` is not a cursor from a list of access requests.", ["after"])
        wanted = _R.person == caller.person if are_own else _R.workspace == caller.workspace
        wanted &= _R.state == state if state else true()
        found: list[AccessRequest] = []
        while len(found) <= request.first:
            rows = await self._store.read(_older, wanted, before and before.id)
            found += [s.shown for s in await self._seen(caller, rows) if are_own or s.may_decide]
            if len(rows) < SCAN_BATCH:
                break
            before = rows[-1]
        return _NEWEST_FIRST.page(found, request, None)

    async def decide(
        self, caller: Caller, token: str, decision: AccessDecision, note: str | None
    ) -> AccessRequest:
        self._limits.check("description_characters", len(note or ""), "The note's length")
        row = await self._store.read(read_request, caller, token)
        table = (await self._seen(caller, [row]))[0].table if row else None
        if table is None:
            raise NotFound(NO_SUCH_REQUEST, inputPath=["input", "id"])
        await self._access.capabilities.require(caller, table, Capability.DECIDE_ACCESS)
        if row.requester.lower() == caller.username.lower():
            raise Forbidden("Nobody decides their own request.")
        require_open(row)

        def write(tx: Transaction) -> Any:
            # A grant that was made is recorded, whatever has happened to the request meanwhile.
            if decision is not AccessDecision.GRANT:
                require_open(read_request(tx.db, caller, token))
            return settle(tx, caller, row, _STATES[decision], note)

        async def carry_out() -> Any:
            if decision is AccessDecision.GRANT:
                await self._grant(caller, table, row)
            return await self._store.write(write)

        return _Seen(await asyncio.shield(carry_out()), table, may_decide=True).shown

    async def _grant(self, caller: Caller, table: Table, row: Any) -> None:
        requester = Principal(PrincipalKind.USER, row.requester)
        try:
            await self._grants.share(caller, table, requester)
        except LakegraphError as error:
            problem = {row.id: {"problem": error.message}}
            await self._store.write(Transaction.update, access_requests, problem)
            raise

    async def _own(self, caller: Caller, row: Any) -> AccessRequest:
        return (await self._seen(caller, [row]))[0].shown

    async def _seen(self, caller: Caller, rows: Sequence[Any]) -> list[_Seen]:
        named = [row for row in rows if row.ref]
        found = await self._access.lookup.find(caller, [Ref(**row.ref) for row in named])
        tables = {
            row.id: table
            for row, each in zip(named, found, strict=True)
            # A name that could be any of several datasets is none of them.
            if not isinstance(each, BadInput) and isinstance(table := unwrap(each), Table)
        }
        asked = [(table, Capability.DECIDE_ACCESS) for table in tables.values()]
        refusals = await self._access.capabilities.refusals(caller, asked)
        decidable = {id_ for id_, refused in zip(tables, refusals, strict=True) if not refused}
        return [_Seen(row, tables.get(row.id), row.id in decidable) for row in rows]


def _older(db: Connection, wanted: ColumnElement[bool], than: int | None) -> Sequence[Any]:
    query = select(access_requests).where(wanted, _R.id < than if than else true())
    return db.execute(query.order_by(_R.id.desc()).limit(SCAN_BATCH)).all()
