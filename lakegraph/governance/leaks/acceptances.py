"""The leaks that stewards have accepted: one at a time, or all from one place into another."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import Any

from sqlalchemy import Connection, select

from lakegraph.access.access import Access
from lakegraph.access.capabilities import require_role
from lakegraph.access.partial import PartialList
from lakegraph.governance.grant_limits import sees_all_of
from lakegraph.governance.leaks.flow_graph import Place
from lakegraph.governance.leaks.visible_lineage import VisibleLineage
from lakegraph.lineage.walker import Walker
from lakegraph.model.batches import grouped
from lakegraph.model.caller import Caller, Role, checked_name
from lakegraph.model.capability import Capability
from lakegraph.model.entities import Catalog, Column, Entity, Schema, Table, catalog_of
from lakegraph.model.errors import BadInput, DependencyUnavailable, Forbidden, NotFound
from lakegraph.model.leaks import Leak, LeakAcceptance, Restriction, TableColumn, ValueFlow
from lakegraph.model.limits import Limits
from lakegraph.model.paths import folded_path
from lakegraph.model.urn import Ref
from lakegraph.model.workspace import AuditAction
from lakegraph.store.audit import audit
from lakegraph.store.column_types import among
from lakegraph.store.store import Store
from lakegraph.store.tables import accepted_leaks
from lakegraph.store.transaction import Transaction

_EVERY_USER = ""


@dataclass(eq=False)
class AcceptanceService:
    _store: Store
    _access: Access
    _walker: Walker
    _limits: Limits

    async def accept(
        self, caller: Caller, origin_ref: Ref, copy_ref: Ref, user: str | None, reason: str
    ) -> LeakAcceptance:
        origin, copy, key = await self._find(caller, origin_ref, copy_ref, user)
        if not (reason := reason.strip()):
            raise BadInput("Say why it is acceptable.", ["input", "reason"])
        self._limits.check("description_characters", len(reason), "The reason's length")
        if isinstance(origin, Column) and isinstance(copy, Column):
            flow = await self._flow_between(caller, origin, copy)
        else:
            flow = ValueFlow.COPIED
            for holder in (origin, copy):
                await self._require_all_of(caller, holder)
        values = {"flow": flow, "reason": reason, "actor": caller.username}
        return _acceptance(await self._store.write(_save, caller, key, values), origin, copy)

    async def withdraw(
        self, caller: Caller, origin_ref: Ref, copy_ref: Ref, user: str | None
    ) -> LeakAcceptance:
        origin, copy, key = await self._find(caller, origin_ref, copy_ref, user)
        return _acceptance(await self._store.write(_remove, caller, key), origin, copy)

    async def mark(self, caller: Caller, user: str, leaks: Iterable[Leak]) -> None:
        """Give each leak the narrowest acceptance that covers it, if any does."""
        if rows := await self._store.read(_read_for, caller.workspace, user):
            await self._walker.run_on_thread(caller, partial(_mark, leaks, rows))

    async def _find(
        self, caller: Caller, origin_ref: Ref, copy_ref: Ref, user: str | None
    ) -> tuple[Entity, Entity, dict[str, str]]:
        require_role(caller, Role.STEWARD)
        username = _EVERY_USER if user is None else checked_name(user, ["input", "user"])
        origin = await self._end(caller, origin_ref, "origin")
        copy = await self._end(caller, copy_ref, "copy")
        key = {"workspace": caller.workspace, "username": username}
        return origin, copy, key | {"origin": origin.urn, "copy": copy.urn}

    async def _end(self, caller: Caller, ref: Ref, field: str) -> Entity:
        entity = await self._access.lookup.require(caller, ref, ["input", field])
        await self._access.capabilities.require(caller, entity, Capability.CLASSIFY)
        if not catalog_of(entity) or (isinstance(entity, Column) and entity.parts[1:]):
            message = "It must be an engine's catalog, schema, table or top-level column."
            raise BadInput(message, ["input", field])
        return entity

    async def _require_all_of(self, caller: Caller, holder: Entity) -> None:
        """Refuse to accept leaks that the steward could not have been shown."""
        if isinstance(holder, Catalog | Schema):
            sees_all = await sees_all_of(self._store, self._access, caller, holder)
        else:
            tables = [holder] if isinstance(holder, Table) else []
            sees_all = not await self._access.tree.hidden_column_names(caller, tables)
        if not sees_all:
            raise Forbidden(f"You do not see all of {holder.qualified_name}. Name a part of it.")

    async def _flow_between(self, caller: Caller, origin: Column, copy: Column) -> ValueFlow:
        if _name_in_any_catalog(origin) == _name_in_any_catalog(copy):
            return ValueFlow.COPIED
        partial_list = PartialList(self._access, caller)
        lineage = VisibleLineage(
            self._store, self._access, self._walker, self._limits, caller, partial_list
        )
        key = origin.dataset.urn, origin.name
        flows, _ = await lineage.downstream_of([key])
        if trail := dict(flows.trails_into(Place(copy.dataset, copy.parts))).get(key):
            return trail.flow
        if warnings := partial_list.warnings:
            raise DependencyUnavailable("engine", warnings[0].message)
        message = "No values are known to flow from `origin` into `copy`."
        raise BadInput(message, ["input", "copy"])


def _mark(leaks: Iterable[Leak], rows: Iterable[Any]) -> None:
    by_ends = grouped(rows, lambda row: (row.origin, row.copy))
    for leak in leaks:
        ends = product(_holders(leak.denied), _holders(leak.readable))
        # What was singled out, by a rule or a tag, has to be accepted by itself.
        if leak.tags or leak.restriction is not Restriction.TABLE_DENIED:
            ends = product([leak.origin], [leak.copy])
        covering = (
            _acceptance(row, origin, copy)
            for origin, copy in ends
            for row in by_ends.get((origin.urn, copy.urn), ())
            if ValueFlow(row.flow).weakness <= leak.flow.weakness
        )
        leak.acceptance = next(covering, None)


def _name_in_any_catalog(column: Column) -> str:
    assert isinstance(column.dataset, Table)
    return folded_path([*column.dataset.path[1:], column.name])


def _holders(end: TableColumn) -> list[Entity]:
    return [end.column, end.table, end.table.schema, end.table.schema.catalog]


def _acceptance(row: Any, origin: Entity, copy: Entity) -> LeakAcceptance:
    return LeakAcceptance(origin, copy, row.username or None, row.reason, row.actor, row.at)


def _read_for(db: Connection, workspace: str, user: str) -> list[Any]:
    """Read the user's own acceptances, and then those for everyone."""
    username = accepted_leaks.c.username
    query = select(accepted_leaks).filter_by(workspace=workspace).order_by(username.desc())
    return list(db.execute(query.where(among(username, [user, _EVERY_USER]))))


def _stored(db: Connection, key: dict[str, str]) -> Any:
    return db.execute(select(accepted_leaks).filter_by(**key)).first()


def _save(tx: Transaction, caller: Caller, key: dict[str, str], values: dict[str, str]) -> Any:
    before = _logged(_stored(tx.db, key))
    if before is None or any(before[name] != values[name] for name in ("flow", "reason")):
        tx.upsert(accepted_leaks, key, {**values, "at": tx.now})
    row = _stored(tx.db, key)
    audit(tx, caller, AuditAction.LEAK_ACCEPTANCE_CHANGED, before, _logged(row))
    return row


def _remove(tx: Transaction, caller: Caller, key: dict[str, str]) -> Any:
    if (row := _stored(tx.db, key)) is None:
        raise NotFound("Nothing was accepted with that origin, copy and user.")
    tx.delete(accepted_leaks, [row.id])
    audit(tx, caller, AuditAction.LEAK_ACCEPTANCE_CHANGED, _logged(row), None)
    return row


def _logged(row: Any) -> dict[str, str | None] | None:
    if row is None:
        return None
    ends = {"origin": row.origin, "copy": row.copy}
    return {**ends, "user": row.username or None, "flow": row.flow, "reason": row.reason}
