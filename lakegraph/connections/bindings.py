"""Binds catalogs into federated engines, and leaves nothing half made."""

import asyncio
import secrets
from collections.abc import Awaitable, Callable, Collection, Sequence
from typing import Any, TypeVar

from lakegraph.access.access import Access
from lakegraph.connections.adoption import adopt
from lakegraph.connections.binding_rows import (
    logged_binding,
    withdraw_binding,
)
from lakegraph.connections.hosting import Hosting, federated_engine
from lakegraph.connections.inventory import Inventory
from lakegraph.connections.managed import ManagedBindings
from lakegraph.connections.repository import Change, ConnectionRepository, checked_name
from lakegraph.model.bindings import BindingMode
from lakegraph.model.caller import Caller
from lakegraph.model.connections import (
    Binding,
    BindingDrift,
    CatalogRegistration,
    ProviderRole,
    SecretVariable,
)
from lakegraph.model.errors import (
    BadInput,
    Conflict,
    Outcome,
    Unsupported,
    outcome_of,
    unwrap,
)
from lakegraph.model.labels import label
from lakegraph.model.workspace import AuditAction
from lakegraph.store.leases import take_lease
from lakegraph.store.tables import bindings

T = TypeVar("T")

# The most statements that one change sends, each with its own deadline.
STEPS = 12


class BindingService:
    def __init__(self, repository: ConnectionRepository, access: Access) -> None:
        self._repository = repository
        self._access = access
        self._managed = ManagedBindings(repository)

    async def bind(
        self,
        caller: Caller,
        catalog: str,
        engine: str,
        name: str | None,
        mode: BindingMode,
        properties: Any,
    ) -> Binding:
        async def work(inventory: Inventory) -> Binding:
            registration, owner = inventory.catalog(catalog), inventory.engine(engine)
            live = federated_engine(self._repository, owner.name)
            opened = await self._repository.opened(inventory, registration.connection)
            if opened.provider.role is ProviderRole.FEDERATED and (
                mode is not BindingMode.ADOPTED or owner.connection is not registration.connection
            ):
                raise Unsupported("An engine's own catalog can only be adopted, in that engine.")
            its_name = _checked_name(catalog if name is None else name, mode)
            if not live.served([its_name]):
                raise BadInput("The config file excludes that name.", ["input", "nameInEngine"])
            hosting = Hosting(self._repository, registration, opened, live, its_name)
            self._require_free(inventory, hosting)
            if mode is BindingMode.MANAGED:
                await self._managed.create(caller, hosting, _checked_properties(properties))
            elif mode is BindingMode.ADOPTED and not properties:
                await adopt(self._access, caller, hosting)
            else:
                message = "It must be MANAGED, or ADOPTED with no properties."
                raise BadInput(message, ["input", "mode"])
            return (await self._managed.redirect(caller, catalog, engine)).binding(catalog, engine)

        return await self._alone(caller, engine, work)

    async def unbind(
        self, caller: Caller, catalog: str, engine: str, *, forget: bool
    ) -> CatalogRegistration:
        async def work(inventory: Inventory) -> CatalogRegistration:
            binding = inventory.binding(catalog, engine)
            if binding.mode is BindingMode.NATIVE:
                raise Conflict("A native binding goes with its engine or its catalog.")
            if binding.mode is BindingMode.MANAGED and not forget:
                await self._managed.drop(caller, binding)

            def write(change: Change) -> None:
                change.tx.delete(bindings, [withdraw_binding(change, binding).row_id])
                change.log(AuditAction.BINDING_CHANGED, logged_binding(binding), None)

            await self._repository.change(caller, write)
            return (await self._managed.redirect(caller, catalog, engine)).catalog(catalog)

        return await self._alone(caller, engine, work)

    async def repair(self, caller: Caller, catalog: str, engine: str, properties: Any) -> Binding:
        async def work(inventory: Inventory) -> Binding:
            binding = inventory.binding(catalog, engine)
            if binding.mode is not BindingMode.MANAGED:
                raise Unsupported("Only a managed binding is the gateway's to make anew.")
            wanted = binding.properties if properties is None else _checked_properties(properties)
            hosting = await Hosting.of(self._repository, inventory, binding)
            await self._managed.recreate(caller, hosting, binding, wanted)
            return (await self._managed.redirect(caller, catalog, engine)).binding(catalog, engine)

        return await self._alone(caller, engine, work)

    async def drift(
        self, caller: Caller, some: Sequence[Binding]
    ) -> list[Outcome[list[BindingDrift]]]:
        """Each engine is asked once."""
        inventory = await self._repository.inventory(caller)
        asked: dict[str, Outcome[tuple[dict[str, str | None], Collection[str]]]] = {}

        async def ask(hosting: Hosting) -> tuple[dict[str, str | None], Collection[str]]:
            return await hosting.connectors(), await hosting.failing()

        async def of(binding: Binding) -> list[BindingDrift]:
            if binding.mode is BindingMode.NATIVE:
                return []
            hosting = await Hosting.of(self._repository, inventory, binding)
            if binding.engine.name not in asked:
                asked[binding.engine.name] = await outcome_of(ask(hosting))
            return hosting.drift(binding, *unwrap(asked[binding.engine.name]))

        return [await outcome_of(of(binding)) for binding in some]

    async def variables(self, caller: Caller, binding: Binding) -> list[SecretVariable]:
        if binding.mode is not BindingMode.MANAGED:
            return []
        hosting = await Hosting.of(
            self._repository, await self._repository.inventory(caller), binding
        )
        return [SecretVariable(*each) for each in hosting.blueprint({}).variables.items()]

    async def _alone(
        self, caller: Caller, engine: str, work: Callable[[Inventory], Awaitable[T]]
    ) -> T:
        """One change to an engine at a time, in all processes. It outlives its request."""
        (await self._repository.inventory(caller)).engine(engine)
        store, lease = self._repository.store, (f"bindings {engine}", secrets.token_hex(8))

        async def leased() -> T:
            seconds = STEPS * self._repository.opener.limits.binding_seconds
            if not await store.write(take_lease, *lease, seconds):
                raise Conflict(f"Another change to the bindings of {engine} is under way.")
            try:
                await store.catch_up()
                return await work(await self._repository.inventory(caller))
            finally:
                await store.write(take_lease, *lease, 0)

        return await asyncio.shield(leased())

    def _require_free(self, inventory: Inventory, hosting: Hosting) -> None:
        engine, naming = hosting.engine.name, self._repository.entity_resolver.naming
        if any(each.engine.name == engine for each in hosting.catalog.bindings):
            raise Conflict(f"The catalog is bound to {engine} already.")
        # Lineage's URNs do not tell apart the catalogs that two engines have under one name.
        as_own = naming.own_names([(engine, hosting.name)])
        for other in (b for each in inventory.engines.values() for b in each.bindings):
            its = (other.engine.name, other.name_in_engine)
            is_same = its == (engine, hosting.name) or as_own & naming.own_names([its])
            if is_same and other.registration is not hosting.catalog:
                raise Conflict(f"The catalog {other.registration.name} is bound under that name.")


def _checked_name(name: str, mode: BindingMode) -> str:
    if mode is BindingMode.ADOPTED:
        return label(name, ["input", "nameInEngine"]).lower()
    return checked_name(name, "nameInEngine")


def _checked_properties(given: Any) -> dict[str, str]:
    given = {} if given is None else given
    if not isinstance(given, dict) or not all(isinstance(each, str) for each in given.values()):
        raise BadInput("`properties` must be an object of strings.", ["input", "properties"])
    return given
