"""The service that shows access requests to requesters and deciders, and carries out decisions.

Someone can request a hidden table twice, by name and by a lineage node. Deciders get one request.
The requester keeps two, since merging them would reveal the node's name.
"""

import asyncio
import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, func, select, true

from lakegraph.access.access import Access
from lakegraph.access.partial import PartialList
from lakegraph.governance.grants import GrantService
from lakegraph.governance.request_writer import (
    NO_SUCH_REQUEST,
    AccessRequestWriter,
    close_request,
    find_requested,
    is_requestable,
    read_request,
    require_open,
)
from lakegraph.model.batches import grouped_pairs
from lakegraph.model.caller import Caller
from lakegraph.model.capability import Capability
from lakegraph.model.entities import Entity, dataset_or_self
from lakegraph.model.errors import BadInput, Forbidden, LakegraphError, NotFound, unwrap
from lakegraph.model.governance import AccessDecision, AccessRequest, AccessRequestState
from lakegraph.model.limits import Limits
from lakegraph.model.paging import Count, CountedPage, Order, PageRequest
from lakegraph.model.permissions import Principal, PrincipalKind
from lakegraph.model.urn import Ref
from lakegraph.store.column_types import among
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


class _ResolvedRequest(NamedTuple):
    """A stored request, with its entity if the caller sees that."""

    row: Any
    entity: Entity | None
    may_decide: bool
    # An engine failed to say whether the caller sees its entity.
    is_undecided: bool = False

    @property
    def subject(self) -> Hashable:
        """A key shared by one person's open requests for an entity, or those closed together."""
        return self.row.person, self.entity and self.entity.urn, self.row.state, self.row.decided_at

    def shown(self, together: Sequence[Any] = ()) -> AccessRequest:
        """Build the API's value, with the reasons of all the rows that it stands for."""
        r = self.row
        reason = "\n\n".join(dict.fromkeys(each.reason for each in together or [r]))
        made = (r.token, r.requester, r.asked_for, self.entity, reason, r.requested_at)
        decided = (AccessRequestState(r.state), r.decided_by, r.decided_at, r.note)
        return AccessRequest(*made, *decided, r.problem if self.may_decide else None)


@dataclass(eq=False)
class AccessRequestService:
    _store: Store
    _access: Access
    _writer: AccessRequestWriter
    _grants: GrantService
    _limits: Limits

    async def ask(
        self, caller: Caller, ref: Ref | None, key: str | None, reason: str
    ) -> tuple[AccessRequest, bool]:
        """Returns the request, and whether the caller had it open already."""
        row, is_repeat = await self._writer.ask(caller, ref, key, reason)
        return await self._as_requester(caller, row), is_repeat

    async def withdraw(self, caller: Caller, token: str) -> AccessRequest:
        return await self._as_requester(caller, await self._writer.withdraw(caller, token))

    async def page(
        self,
        caller: Caller,
        state: AccessRequestState | None,
        request: PageRequest,
        *,
        are_own: bool,
    ) -> CountedPage[AccessRequest]:
        """List the caller's own requests, or those that they may decide."""
        cursor, before = _NEWEST_FIRST.start(request, self._limits), None
        if cursor and not (before := await self._store.read(read_request, caller, str(cursor[0]))):
            raise BadInput("`after` is not a cursor from a list of access requests.", ["after"])
        wanted = _R.person == caller.person if are_own else _R.workspace == caller.workspace
        wanted &= _R.state == state if state else true()
        partial_list = PartialList(self._access, caller)
        if not are_own:
            await partial_list.whole_tree()
        scan = partial(self._scan, caller, wanted, partial_list, are_own=are_own)
        found = await scan(before, request.first)
        partial_list.raise_if_unavailable(found)

        async def count() -> Count:
            if are_own:
                return Count(await self._store.read(_count, wanted), ())
            is_whole = before is None and len(found) <= request.first
            return Count(
                len(found if is_whole else await scan(None, math.inf)), partial_list.warnings
            )

        page = _NEWEST_FIRST.page(found, request, None)
        return CountedPage.counting(page, partial_list.warnings, count)

    async def one(self, caller: Caller, token: str) -> AccessRequest | None:
        """Find a request that the caller made, or that is listed for them to decide."""
        if not (row := await self._store.read(read_request, caller, token)):
            return None
        shown, _ = await self.shown_to(caller, [row], PartialList(self._access, caller))
        return shown.get(token)

    async def _scan(
        self,
        caller: Caller,
        wanted: ColumnElement[bool],
        partial_list: PartialList,
        before: Any,
        enough: float,
        *,
        are_own: bool,
    ) -> list[AccessRequest]:
        """Read the requests older than the row `before`, until there are more than `enough`."""
        found: list[AccessRequest] = []
        while len(found) <= enough:
            rows = await self._store.read(_older, wanted, before and before.id)
            seen = await self._seen(caller, rows, partial_list)
            if are_own:
                found += [each.shown() for each in seen]
            else:
                decidable = [each for each in seen if each.may_decide]
                together = await self._with_duplicates(caller, decidable, partial_list)
                found += [r.shown(alike) for r, alike in together if alike[0].id == r.row.id]
            if len(rows) < SCAN_BATCH:
                break
            before = rows[-1]
        return found

    async def decide(
        self, caller: Caller, token: str, decision: AccessDecision, note: str | None
    ) -> AccessRequest:
        self._limits.check("description_characters", len(note or ""), "The note's length")
        row = await self._store.read(read_request, caller, token)
        seen = (await self._seen(caller, [row]))[0] if row else None
        if seen is None or (entity := seen.entity) is None:
            raise NotFound(NO_SUCH_REQUEST, inputPath=["input", "id"])
        whole = dataset_or_self(entity)
        await self._access.capabilities.require(caller, whole, Capability.DECIDE_ACCESS)
        if row.requester.lower() == caller.username.lower():
            raise Forbidden("Nobody decides their own request.")
        require_open(row)
        ((_, together),) = await self._with_duplicates(caller, [seen])

        def write(tx: Transaction) -> Any:
            # A grant that was made is recorded, whatever has happened to the request meanwhile.
            if decision is not AccessDecision.GRANT:
                require_open(read_request(tx.db, caller, token))
            for other in (read_request(tx.db, caller, each.token) for each in together):
                if other.id != row.id and other.state == AccessRequestState.OPEN:
                    close_request(tx, caller, other, _STATES[decision], note)
            return close_request(tx, caller, row, _STATES[decision], note)

        async def carry_out() -> Any:
            if decision is AccessDecision.GRANT:
                await self._grant(caller, entity, together)
            return await self._store.write(write)

        decided = await asyncio.shield(carry_out())
        return _ResolvedRequest(decided, entity, may_decide=True).shown(together)

    async def shown_to(
        self, caller: Caller, rows: Sequence[Any], partial_list: PartialList
    ) -> tuple[dict[str, AccessRequest], set[str]]:
        """Show the requests that the caller made or may decide, by token, from cached listings.

        Also returns the tokens of those that an engine failed on.
        """
        seen = await self._seen(caller, rows, partial_list, recheck=False)
        decidable = [each for each in seen if each.may_decide]
        together = await self._with_duplicates(caller, decidable, partial_list, recheck=False)
        shown = {r.row.token: r.shown(alike) for r, alike in together if alike[0].id == r.row.id}
        shown |= {each.row.token: each.shown() for each in seen if each.row.person == caller.person}
        return shown, {each.row.token for each in seen if each.is_undecided}

    async def _grant(self, caller: Caller, entity: Entity, rows: Sequence[Any]) -> None:
        requester = Principal(PrincipalKind.USER, rows[0].requester)
        try:
            await self._grants.share(caller, entity, requester)
        except LakegraphError as error:
            problem = {row.id: {"problem": error.message} for row in rows}
            await self._store.write(Transaction.update, access_requests, problem)
            raise

    async def _as_requester(self, caller: Caller, row: Any) -> AccessRequest:
        return (await self._seen(caller, [row]))[0].shown()

    async def _seen(
        self,
        caller: Caller,
        rows: Sequence[Any],
        partial_list: PartialList | None = None,
        *,
        recheck: bool = True,
    ) -> list[_ResolvedRequest]:
        """Resolve requests for a caller. With `partial_list`, an outage leaves out the entity."""
        named = [row for row in rows if row.ref]
        refs = [Ref(**row.ref) for row in named]
        found = await find_requested(self._access, caller, refs, recheck=recheck)
        outcomes = {row.id: each for row, each in zip(named, found, strict=True)}
        if partial_list:
            outcomes = {**await partial_list.drop_undecided(outcomes)}
        found_by_id = {id_: unwrap(each) for id_, each in outcomes.items()}
        entities = {id_: e for id_, e in found_by_id.items() if e and is_requestable(e)}
        checks = [(dataset_or_self(e), Capability.DECIDE_ACCESS) for e in entities.values()]
        refusals = await self._access.capabilities.refusals(caller, checks)
        decidable = {id_ for id_, refused in zip(entities, refusals, strict=True) if not refused}
        undecided = {row.id for row in named} - outcomes.keys()
        return [
            _ResolvedRequest(row, entities.get(row.id), row.id in decidable, row.id in undecided)
            for row in rows
        ]

    async def _with_duplicates(
        self,
        caller: Caller,
        requests: Sequence[_ResolvedRequest],
        partial_list: PartialList | None = None,
        *,
        recheck: bool = True,
    ) -> list[tuple[_ResolvedRequest, list[Any]]]:
        """Pair each request with all the rows that have its `subject`, oldest first."""
        rows, known = [each.row for each in requests], {each.row.id for each in requests}
        related = await self._store.read(_related, rows) if rows else []
        unknown = [row for row in related if row.id not in known]
        others = await self._seen(caller, unknown, partial_list, recheck=recheck)
        oldest_first = sorted([*requests, *others], key=lambda each: each.row.id)
        by_subject = grouped_pairs((each.subject, each.row) for each in oldest_first)
        return [(each, by_subject[each.subject]) for each in requests]


def _related(db: Connection, rows: Sequence[Any]) -> Sequence[Any]:
    """Read the same people's other requests that are open too, or were decided with these."""
    wanted = {(row.person, row.decided_at) for row in rows}
    query = select(access_requests).where(among(_R.person, {person for person, _ in wanted}))
    return [row for row in db.execute(query) if (row.person, row.decided_at) in wanted]


def _count(db: Connection, wanted: ColumnElement[bool]) -> int:
    return db.execute(select(func.count()).where(wanted)).scalar_one()


def _older(db: Connection, wanted: ColumnElement[bool], than: int | None) -> Sequence[Any]:
    query = select(access_requests).where(wanted, _R.id < than if than else true())
    return db.execute(query.order_by(_R.id.desc()).limit(SCAN_BATCH)).all()
