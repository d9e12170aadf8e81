"""The service that reads and changes a policy engine's grants, for what the caller sees."""

import asyncio
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeVar

from lakegraph.access.access import Access
from lakegraph.annotations.targets import stored_name
from lakegraph.annotations.writer import log_change
from lakegraph.catalog.readable_columns import readable_columns
from lakegraph.governance.enforcers import Enforcer, Enforcers, enforcer_of, resource_of
from lakegraph.governance.grant_limits import lifts_row_filter, sees_all_of, unmasked_columns
from lakegraph.identity.entity_resolver import EntityResolver
from lakegraph.model.caller import Caller
from lakegraph.model.capability import Capability
from lakegraph.model.changes import ChangeAction
from lakegraph.model.entities import (
    Catalog,
    Column,
    Entity,
    Schema,
    Table,
    TableFormat,
    dataset_or_self,
)
from lakegraph.model.errors import (
    BadInput,
    BrokenTable,
    DependencyUnavailable,
    Forbidden,
    Outcome,
    Unsupported,
    outcome_of,
)
from lakegraph.model.permissions import (
    GRANTABLE,
    Mask,
    Permissions,
    PolicyItem,
    Principal,
    PrincipalKind,
    Privilege,
    RowFilter,
)
from lakegraph.model.text import label
from lakegraph.model.urn import Ref
from lakegraph.sql.references import mentions
from lakegraph.store.store import Store
from lakegraph.store.transaction import Revision, Transaction
from lakegraph.store.tree_queries import TABLES_IN

Item = TypeVar("Item", bound=PolicyItem)
Expressed = TypeVar("Expressed", Mask, RowFilter)
# An expression with one of these words reads another table, which may be hidden.
_SUBQUERY_WORDS = ("select", "table")


@dataclass(eq=False)
class GrantService:
    _store: Store
    _access: Access
    _entity_resolver: EntityResolver
    _enforcers: Enforcers

    async def permissions(
        self, caller: Caller, tables: Sequence[Table]
    ) -> list[Outcome[Permissions]]:
        """Read each table's policies in turn. A policy engine that is down is tried only once."""
        found: list[Outcome[Permissions]] = []
        outages: dict[str, DependencyUnavailable] = {}
        for table in tables:
            engine = self._access.reads.route(caller, table).engine.name
            if engine in outages:
                found.append(outages[engine])
                continue
            answer = await outcome_of(self._permissions(caller, table))
            if isinstance(answer, DependencyUnavailable) and not isinstance(answer, BrokenTable):
                outages[engine] = answer
            found.append(answer)
        return found

    async def _permissions(self, caller: Caller, table: Table) -> Permissions:
        self._access.reads.count(caller)
        await self._access.capabilities.require(caller, table, Capability.MANAGE_ACCESS)
        listed = await self._access.tree.columns_of(caller, table)
        hidden = await self._access.tree.hidden_column_names(caller, [table])
        enforcer, names = self._enforcer(caller, table), [column.name for column in listed]
        path = self._access.reads.route(caller, table).path(table)
        found = await enforcer.threads.run(enforcer.client.permissions, path, names)

        def narrowed(item: Item) -> Item:
            """Withhold a policy's name where it could name something hidden."""
            name = item.policy.name or ""
            is_withheld = item.is_inherited or any(w.lower() in name.lower() for w in hidden)
            return replace(item, policy=replace(item.policy, name=None)) if is_withheld else item

        def censored(item: Expressed) -> Expressed:
            words = (*hidden, *_SUBQUERY_WORDS)
            is_withheld = any(mentions(item.expression or "", word) for word in words)
            return narrowed(replace(item, expression=None) if is_withheld else item)

        return Permissions(
            [narrowed(grant) for grant in found.grants],
            [censored(mask) for mask in found.masks],
            [censored(row_filter) for row_filter in found.row_filters],
        )

    async def change(
        self,
        caller: Caller,
        ref: Ref,
        principal: Principal,
        privileges: Collection[Privilege],
        *,
        is_grant: bool,
    ) -> tuple[Entity, bool]:
        """Grant or revoke. Returns the entity, and whether the policy engine changed."""
        entity = await self._access.authorize_change(caller, ref, Capability.MANAGE_ACCESS)
        label(principal.name, ["input", "principal", "name"])
        if not privileges:
            raise BadInput("Name at least one privilege.", ["input", "privileges"])
        if is_grant and not set(privileges).issubset(GRANTABLE):
            message = "That privilege can only be revoked here. Grant it in the policy engine."
            raise BadInput(message, ["input", "privileges"], GRANTABLE)
        if is_grant:
            calls = await self._plan_grant(caller, entity, principal, privileges, must_read=False)
        else:
            enforcer = self._enforcer(caller, entity)
            resource = resource_of(enforcer.engine, entity)
            calls = [partial(enforcer.client.revoke, resource, principal, privileges)]
        return entity, await self._apply(caller, entity, principal, privileges, calls, is_grant)

    async def share(self, caller: Caller, entity: Entity, principal: Principal) -> None:
        """Grant SELECT on as much as the caller may read. The caller must be authorized already."""
        privileges = [Privilege.SELECT]
        calls = await self._plan_grant(caller, entity, principal, privileges, must_read=True)
        await self._apply(caller, entity, principal, privileges, calls, True)

    async def _apply(
        self,
        caller: Caller,
        entity: Entity,
        principal: Principal,
        privileges: Collection[Privilege],
        calls: Sequence[Callable[[], bool]],
        is_grant: bool,
    ) -> bool:
        """Make the calls to the policy engine in turn. Returns whether any of them changed it."""
        threads = self._enforcer(caller, entity).threads
        logged = {"principal": principal._asdict(), "privileges": sorted(set(privileges))}

        async def call_and_log() -> bool:
            has_changed = False
            try:
                for call in calls:
                    has_changed |= await threads.run(call)
            except DependencyUnavailable:
                # The change may have been made, and only the reply lost.
                await self._store.write(Transaction.advance, Revision.GRANTS)
                raise
            finally:
                if has_changed:
                    await self._store.write(self._log, caller, entity, logged, is_grant)
            return has_changed

        # A caller who hangs up must not leave a policy changed and the log silent.
        return await asyncio.shield(call_and_log())

    async def _plan_grant(
        self,
        caller: Caller,
        entity: Entity,
        to: Principal,
        privileges: Collection[Privilege],
        *,
        must_read: bool,
    ) -> list[Callable[[], bool]]:
        """Plan the calls that make a grant. Nobody can grant what is hidden from them."""
        enforcer, whole = self._enforcer(caller, entity), dataset_or_self(entity)
        client, resource = enforcer.client, resource_of(enforcer.engine, whole)
        if isinstance(whole, Catalog | Schema):
            await self._require_all_of(caller, whole, to, must_read=must_read)
            return [partial(client.grant, resource, to, privileges)]
        assert isinstance(whole, Table)
        listed = [c.name for c in await self._access.tree.columns_of(caller, whole, max_age=0)]
        has_hidden = await self._access.tree.hidden_column_names(caller, [whole])
        wanted = [entity.parts[0]] if isinstance(entity, Column) else listed
        seen = wanted if has_hidden or wanted != listed else None
        if Privilege.SELECT not in privileges:
            return [partial(client.grant, resource, to, privileges, seen)]
        readable = wanted
        if must_read:
            readable = await self._shareable(caller, whole, wanted, to)
        else:
            # An admin may manage a table that they do not read at all.
            with suppress(Forbidden, Unsupported, BrokenTable):
                readable = await readable_columns(self._access, caller, whole, wanted)
        selected = seen if readable == wanted else readable
        parts = [(privileges, selected)]
        if selected != seen and (others := set(privileges) - {Privilege.SELECT}):
            parts = [(others, seen), ([Privilege.SELECT], selected)]
        calls = [partial(client.grant, resource, to, *part) for part in parts]
        if whole.table_format in (TableFormat.DELTA, TableFormat.ICEBERG):
            calls.append(partial(client.grant_history, resource, to, is_whole=selected is None))
        return [*calls]

    async def _shareable(
        self, caller: Caller, table: Table, names: Sequence[str], to: Principal
    ) -> list[str]:
        """Return the columns of which a grant would show this user no more than the caller sees."""
        readable = await readable_columns(self._access, caller, table, names)
        enforcer = self._enforcer(caller, table)
        client, path = enforcer.client, self._access.reads.route(caller, table).path(table)
        permissions = await enforcer.threads.run(client.permissions, path, readable)
        if not (permissions.masks or permissions.row_filters):
            return readable
        granter = await enforcer.threads.run(client.principals, caller.username)
        granter |= {Principal(PrincipalKind.GROUP, name) for name in caller.groups}
        grantee = await enforcer.threads.run(client.principals, to.name)
        if lifts_row_filter(permissions, granter, grantee):
            raise Forbidden("A row filter binds the decider, and would not bind the requester.")
        unmasked = unmasked_columns(permissions, granter, grantee)
        if shareable := [name for name in readable if name not in unmasked]:
            return shareable
        raise Forbidden("A mask binds the decider, and would not bind the requester.")

    async def _require_all_of(
        self, caller: Caller, holder: Catalog | Schema, to: Principal, *, must_read: bool
    ) -> None:
        if not await sees_all_of(self._store, self._access, caller, holder):
            raise Forbidden("Only someone who sees all of it can grant it whole. Grant its tables.")
        if not must_read:
            return
        assert isinstance(holder, Schema)
        for table in (await self._store.cached(TABLES_IN, [holder]))[holder]:
            if not table.is_foreign:
                names = [c.name for c in await self._access.tree.columns_of(caller, table)]
                if await self._shareable(caller, table, names, to) != names:
                    raise Forbidden("Only someone who may read all of it can grant it whole.")

    def _log(
        self, tx: Transaction, caller: Caller, entity: Entity, what: Any, is_grant: bool
    ) -> None:
        tx.advance(Revision.GRANTS)
        name_id = stored_name(tx, self._entity_resolver, caller.workspace, dataset_or_self(entity))
        action = ChangeAction.ACCESS_GRANTED if is_grant else ChangeAction.ACCESS_REVOKED
        before, after = (None, what) if is_grant else (what, None)
        log_change(tx, caller, entity, name_id, action, before, after)

    def _enforcer(self, caller: Caller, entity: Entity) -> Enforcer:
        if enforcer := enforcer_of(self._enforcers.by_name(), caller, entity):
            return enforcer
        raise Unsupported("Its engine has no policy engine that this workspace manages.")
