"""The audit log, which records who changed a workspace's configuration, and how."""

from functools import partial

from sqlalchemy import Connection, func, select

from lakegraph.access.access import Access
from lakegraph.access.capabilities import require_role
from lakegraph.model.caller import Caller, Role
from lakegraph.model.errors import unwrap
from lakegraph.model.limits import Limits
from lakegraph.model.paging import Count, CountedPage, Order, PageRequest, SortKey
from lakegraph.model.workspace import AuditAction, AuditEntry
from lakegraph.store.graph import vertices_by_any_urn
from lakegraph.store.store import Store
from lakegraph.store.tables import audit_entries

ENTRIES: Order[AuditEntry] = Order("audit entries", lambda entry: (entry.number,), (int,))
_OF_ENTITIES = (AuditAction.ENTITY_DELETED, AuditAction.ENTITY_RESTORED)


class AuditLog:
    def __init__(self, store: Store, access: Access, limits: Limits) -> None:
        self._store = store
        self._access = access
        self._limits = limits

    async def page(
        self, caller: Caller, request: PageRequest, *, newest_first: bool = False
    ) -> CountedPage[AuditEntry]:
        require_role(caller, Role.PLATFORM_ADMIN)
        after, count = ENTRIES.start(request, self._limits), request.first + 1
        read = partial(_read_after, newest_first=newest_first)
        following = await self._store.read(read, caller.workspace, after, count)
        await self._hide_acceptances(caller, following)
        page = ENTRIES.page(await self._without_hidden_urns(caller, following), request, None)
        return CountedPage.counting(page, (), partial(self._store.read, _count, caller.workspace))

    async def _without_hidden_urns(
        self, caller: Caller, entries: list[AuditEntry]
    ) -> list[AuditEntry]:
        """Null the URNs of deleted entities that an engine hides from this admin."""
        states = [e.before or e.after for e in entries if e.action in _OF_ENTITIES]
        urns = {state["urn"] for state in states}
        vertices = await self._store.read(vertices_by_any_urn, caller.workspace, urns)
        found = await self._access.graph.visible_entities(caller, set(vertices.values()))
        seen = {urn for urn, it in vertices.items() if it.urn == urn and unwrap(found[it.id])}
        for state in states:
            state["urn"] = state["urn"] if state["urn"] in seen else None
        return entries

    async def _hide_acceptances(self, caller: Caller, entries: list[AuditEntry]) -> None:
        """Null all but the user of an accepted leak, unless this admin sees both of its ends."""
        accepted = (e for e in entries if e.action is AuditAction.LEAK_ACCEPTANCE_CHANGED)
        states = [state for entry in accepted for state in (entry.before, entry.after) if state]
        urns = {state[end] for state in states for end in ("origin", "copy")}
        found = await self._access.lookup.by_urns(caller, urns, recheck=False)
        for state in states:
            if not (unwrap(found[state["origin"]]) and unwrap(found[state["copy"]])):
                state.update(dict.fromkeys(state.keys() - {"user"}))


def _count(db: Connection, workspace: str) -> Count:
    query = select(func.count()).where(audit_entries.c.workspace == workspace)
    return Count(db.execute(query).scalar_one(), ())


def _read_after(
    db: Connection, workspace: str, after: SortKey | None, count: int, *, newest_first: bool
) -> list[AuditEntry]:
    c = audit_entries.c
    query = select(audit_entries).where(c.workspace == workspace)
    if after:
        query = query.where(c.id < after[0] if newest_first else c.id > after[0])
    return [
        AuditEntry(row.id, row.at, row.actor, AuditAction(row.action), row.before, row.after)
        for row in db.execute(query.order_by(c.id.desc() if newest_first else c.id).limit(count))
    ]
