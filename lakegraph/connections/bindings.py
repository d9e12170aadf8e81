"""The service through which admins bind catalogs into federated engines."""

import asyncio
import secrets
from collections.abc import Awaitable, Callable, Sequence
from typing import Any, TypeVar

from lakegraph.access.access import Access
from lakegraph.connections.adoption import adopt
from lakegraph.connections.hosted_catalog import EngineState, HostedCatalog, federated_engine
from lakegraph.connections.managed import ManagedBindings, logged_binding, withdraw_binding
from lakegraph.connections.repository import Change, ConnectionRepository
from lakegraph.model.caller import Caller
from lakegraph.model.connections import (
    BindingDrift,
    BindingRecord,
    CatalogRegistration,
    SecretVariable,
)
from lakegraph.model.entities import BindingMode
from lakegraph.model.errors import BadInput, Conflict, Outcome, Unsupported, outcome_of, unwrap
from lakegraph.model.text import label
from lakegraph.model.workspace import AuditAction
from lakegraph.store.installation import take_lease
from lakegraph.store.tables import bindings
from lakegraph.topology.loader import checked_name
from lakegraph.topology.model import Topology

T = TypeVar("T")

# The most statements that one change sends, each with its own deadline.
STEPS = 14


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
    ) -> BindingRecord:
        async def work(topology: Topology) -> BindingRecord:
            registration, owner = topology.catalog(catalog), topology.engine(engine)
            live, binder = federated_engine(self._repository, owner.name)
            config = await self._repository.config(registration.connection)
            if config.connector.is_engine and (
                mode is not BindingMode.ADOPTED or owner.connection is not registration.connection
            ):
                raise Unsupported("An engine's own catalog can only be adopted, in that engine.")
            bound_as = _checked_name(catalog if name is None else name, mode)
            if not live.served([bound_as]):
                raise BadInput("The config file excludes that name.", ["input", "nameInEngine"])
            hosted = HostedCatalog(self._repository, registration, config, live, binder, bound_as)
            self._require_free(topology, hosted)
            if mode is BindingMode.MANAGED:
                await self._managed.create(caller, hosted, _checked_properties(properties))
            elif mode is BindingMode.ADOPTED and not properties:
                await adopt(self._access, caller, hosted)
            else:
                message = "It must be MANAGED, or ADOPTED with no properties."
                raise BadInput(message, ["input", "mode"])
            return (await self._managed.redirect(caller, catalog, engine)).binding(catalog, engine)

        return await self._under_lease(caller, engine, work)

    async def unbind(
        self, caller: Caller, catalog: str, engine: str, *, forget: bool
    ) -> CatalogRegistration:
        async def work(topology: Topology) -> CatalogRegistration:
            binding = topology.binding(catalog, engine)
            if binding.mode is BindingMode.NATIVE:
                raise Conflict("A native binding goes with its engine or its catalog.")
            if binding.mode is BindingMode.MANAGED and not forget:
                await self._managed.drop(caller, binding)

            def write(change: Change) -> None:
                change.tx.delete(bindings, [withdraw_binding(change, binding).row_id])
                change.log(AuditAction.BINDING_CHANGED, logged_binding(binding), None)

            await self._repository.change(caller, write)
            return (await self._managed.redirect(caller, catalog, engine)).catalog(catalog)

        return await self._under_lease(caller, engine, work)

    async def repair(
        self, caller: Caller, catalog: str, engine: str, properties: Any
    ) -> BindingRecord:
        async def work(topology: Topology) -> BindingRecord:
            binding = topology.binding(catalog, engine)
            if binding.mode is not BindingMode.MANAGED:
                raise Unsupported("Only a managed binding is the gateway's to make anew.")
            wanted = binding.properties if properties is None else _checked_properties(properties)
            hosted = await HostedCatalog.of(self._repository, binding)
            await self._managed.recreate(caller, hosted, binding, wanted)
            return (await self._managed.redirect(caller, catalog, engine)).binding(catalog, engine)

        return await self._under_lease(caller, engine, work)

    async def drift(
        self, caller: Caller, records: Sequence[BindingRecord]
    ) -> list[Outcome[list[BindingDrift]]]:
        """Compare bindings with what their engines have now. Each engine is asked once."""
        self._repository.authorize(caller)
        states: dict[str, Outcome[EngineState]] = {}

        async def of(binding: BindingRecord) -> list[BindingDrift]:
            if binding.mode is BindingMode.NATIVE:
                return []
            hosted = await HostedCatalog.of(self._repository, binding)
            if binding.engine.name not in states:
                states[binding.engine.name] = await outcome_of(hosted.engine_state())
            return hosted.drift(binding, unwrap(states[binding.engine.name]))

        return [await outcome_of(of(binding)) for binding in records]

    async def variables(self, caller: Caller, binding: BindingRecord) -> list[SecretVariable]:
        if binding.mode is not BindingMode.MANAGED:
            return []
        self._repository.authorize(caller)
        hosted = await HostedCatalog.of(self._repository, binding)
        return [SecretVariable(*each) for each in hosted.definition({}).variables.items()]

    async def _under_lease(
        self, caller: Caller, engine: str, work: Callable[[Topology], Awaitable[T]]
    ) -> T:
        """Run `work` under the engine's lease. It goes on even if its request is cancelled."""
        (await self._repository.topology(caller)).engine(engine)
        store, lease = self._repository.store, (f"bindings {engine}", secrets.token_hex(8))

        async def leased() -> T:
            seconds = STEPS * self._repository.loader.limits.binding_seconds
            if not await store.write(take_lease, *lease, seconds):
                raise Conflict(f"Another change to the bindings of {engine} is under way.")
            try:
                await store.catch_up()
                return await work(await self._repository.topology(caller))
            finally:
                await store.write(take_lease, *lease, 0)

        return await asyncio.shield(leased())

    def _require_free(self, topology: Topology, hosted: HostedCatalog) -> None:
        engine, name_resolver = hosted.engine.name, self._repository.entity_resolver.name_resolver
        if any(each.engine.name == engine for each in hosted.catalog.bindings):
            raise Conflict(f"The catalog is bound to {engine} already.")
        # Lineage's URNs do not tell apart the catalogs that two engines have under one name.
        tree_names = name_resolver.own_names([(engine, hosted.name)])
        for other in (b for each in topology.engines.values() for b in each.bindings):
            pair = (other.engine.name, other.name_in_engine)
            is_same = pair == (engine, hosted.name) or tree_names & name_resolver.own_names([pair])
            if is_same and other.registration is not hosted.catalog:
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
