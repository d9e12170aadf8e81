"""Managed bindings: the catalogs that the gateway itself creates and drops in an engine."""

import logging
from collections.abc import Mapping
from functools import partial

from lakegraph.connections.hosted_catalog import HostedCatalog, federated_engine
from lakegraph.connections.repository import Change, ConnectionRepository
from lakegraph.connections.rows import grant_if_first
from lakegraph.connectors.engine import Service
from lakegraph.connectors.hosting import CatalogDefinition
from lakegraph.model.caller import Caller
from lakegraph.model.connections import BindingRecord
from lakegraph.model.entities import BindingMode, TableFormat
from lakegraph.model.errors import (
    Conflict,
    DependencyUnavailable,
    LakegraphError,
    for_operator,
    outcome_of,
)
from lakegraph.model.workspace import AuditAction
from lakegraph.store.tables import bindings
from lakegraph.topology.model import Topology

log = logging.getLogger(__name__)


class ManagedBindings:
    def __init__(self, repository: ConnectionRepository) -> None:
        self._repository = repository

    async def create(
        self, caller: Caller, hosted: HostedCatalog, properties: Mapping[str, str]
    ) -> None:
        hosted = await hosted.with_version(properties)
        definition = hosted.definition(properties)
        if hosted.name in await hosted.connectors():
            raise Conflict("The engine has a catalog of that name. Adopt it, or choose another.")
        state = {"mode": BindingMode.MANAGED, "is_ready": False, "connector": definition.connector}
        change = partial(self._repository.change, caller)
        row = {**state, "properties": properties}
        topology = await change(lambda it: hosted.insert_binding(it, row))
        binding = topology.binding(hosted.catalog.name, hosted.engine.name)
        refused = await outcome_of(hosted.create(definition))
        if error := refused or await outcome_of(hosted.verify_created(definition)):
            may_exist = not refused or isinstance(refused, DependencyUnavailable)
            if may_exist and (await outcome_of(hosted.drop())) is not None:
                message = f"{error.message} The binding is left UNFINISHED: unbind or repair it."
                raise DependencyUnavailable(hosted.engine.name, message) from None
            await change(lambda it: it.tx.delete(bindings, [binding.row_id]))
            raise error
        await change(partial(_finish_binding, hosted, binding, properties))

    async def drop(self, caller: Caller, binding: BindingRecord) -> None:
        """Drop a catalog. This does not need its connection, which may no longer load."""
        engine, binder = federated_engine(self._repository, binding.engine.name)
        seconds = self._repository.loader.limits.binding_seconds
        hosted = await engine.within(seconds, engine.client.describe_catalogs(Service.IDENTITY))
        _require_ours(binding, dict(hosted))
        await self._repository.change(caller, lambda it: withdraw_binding(it, binding))
        await engine.within(seconds, binder.drop_catalog(binding.name_in_engine))

    async def recreate(
        self,
        caller: Caller,
        hosted: HostedCatalog,
        binding: BindingRecord,
        properties: Mapping[str, str],
    ) -> None:
        """Drop and create a catalog, since Trino cannot alter one. Failed properties are undone."""
        hosted = await hosted.with_version(properties)
        definition = hosted.definition(properties)
        _require_ours(binding, await hosted.connectors())
        await self._set_digest(caller, binding, None)
        await hosted.drop()
        try:
            await self._make(hosted, definition)
        except LakegraphError as error:
            may_go_back = binding.is_ready and properties != binding.properties
            if not (may_go_back and await self._is_restored(caller, hosted, binding)):
                error.message += " The catalog was dropped first, and needs a repair that succeeds."
                error.args = (error.message,)
            raise
        await self._repository.change(caller, partial(_finish_binding, hosted, binding, properties))

    async def redirect(self, caller: Caller, catalog: str, engine: str) -> Topology:
        """Recreate the Hive catalog that redirects to a catalog which was bound or unbound."""
        topology = await self._repository.topology(caller)
        changed = topology.catalog(catalog)
        for each in topology.engine(engine).bindings:
            other = each.registration
            is_sibling = other is not changed and other.connection is changed.connection
            is_live = each.is_ready and each.mode is BindingMode.MANAGED
            redirects = is_sibling and is_live and other.table_format is TableFormat.HIVE
            if redirects and (error := await outcome_of(self._refresh(caller, each))):
                log.warning("%s is outdated: %s", each.name_in_engine, for_operator(error))
        return await self._repository.topology(caller)

    async def _refresh(self, caller: Caller, binding: BindingRecord) -> None:
        hosted = await HostedCatalog.of(self._repository, binding)
        hosted = await hosted.with_version(binding.properties)
        if hosted.digest(binding.properties) != binding.digest:
            await self.recreate(caller, hosted, binding, binding.properties)

    async def _make(self, hosted: HostedCatalog, definition: CatalogDefinition) -> None:
        await hosted.create(definition)
        await hosted.verify_created(definition)

    async def _is_restored(
        self, caller: Caller, hosted: HostedCatalog, binding: BindingRecord
    ) -> bool:
        try:
            await hosted.drop()
            await self._make(hosted, hosted.definition(binding.properties))
        except LakegraphError:
            return False
        await self._set_digest(caller, binding, hosted.digest(binding.properties))
        return True

    async def _set_digest(self, caller: Caller, binding: BindingRecord, digest: str | None) -> None:
        state = {binding.row_id: {"digest": digest}}
        await self._repository.change(caller, lambda it: it.tx.update(bindings, state))


def _require_ours(binding: BindingRecord, connectors: Mapping[str, str | None]) -> None:
    if connectors.get(binding.name_in_engine) not in (None, binding.connector):
        raise Conflict("Someone has put another catalog under that name. It is left alone.")


def _finish_binding(
    hosted: HostedCatalog, binding: BindingRecord, properties: Mapping[str, str], change: Change
) -> None:
    state = {"is_ready": True, "properties": properties, "digest": hosted.digest(properties)}
    change.tx.update(bindings, {binding.row_id: state})
    if not binding.is_ready:
        grant_if_first(change, binding.registration.row_id, binding.row_id)
    before = logged_binding(binding) if binding.is_ready else None
    after = {**logged_binding(binding), "properties": properties, "isRemade": binding.is_ready}
    change.log(AuditAction.BINDING_CHANGED, before, after)


def withdraw_binding(change: Change, earlier: BindingRecord) -> BindingRecord:
    """Mark a binding as not ready, so that no workspace can take it as its target."""
    binding = change.topology.binding(earlier.registration.name, earlier.engine.name)
    if binding.workspaces:
        raise Conflict(f"It is the target of the workspace {binding.workspaces[0]}.")
    change.tx.update(bindings, {binding.row_id: {"is_ready": False}})
    return binding


def logged_binding(binding: BindingRecord) -> dict[str, object]:
    place = {"catalog": binding.registration.name, "engine": binding.engine.name}
    state = {"mode": binding.mode, "properties": binding.properties}
    return {**place, "nameInEngine": binding.name_in_engine, **state}
