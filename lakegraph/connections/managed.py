"""The catalogs that the gateway itself makes in an engine, and drops there."""

import logging
from collections.abc import Mapping

from lakegraph.connections.binders.contract import BINDERS, Blueprint
from lakegraph.connections.binding_rows import (
    finish_binding,
    insert_binding,
    withdraw_binding,
)
from lakegraph.connections.hosting import Hosting, federated_engine
from lakegraph.connections.inventory import Inventory
from lakegraph.connections.repository import ConnectionRepository
from lakegraph.engines.contract import Service
from lakegraph.model.bindings import BindingMode
from lakegraph.model.caller import Caller
from lakegraph.model.connections import Binding
from lakegraph.model.entities import TableFormat
from lakegraph.model.errors import (
    Conflict,
    DependencyUnavailable,
    LakegraphError,
    for_operator,
    outcome_of,
)
from lakegraph.store.tables import bindings

log = logging.getLogger(__name__)


class ManagedBindings:
    def __init__(self, repository: ConnectionRepository) -> None:
        self._repository = repository

    async def create(self, caller: Caller, hosting: Hosting, properties: Mapping[str, str]) -> None:
        blueprint = hosting.blueprint(properties)
        if hosting.name in await hosting.connectors():
            raise Conflict("The engine has a catalog of that name. Adopt it, or choose another.")
        state = {"mode": BindingMode.MANAGED, "is_ready": False, "connector": blueprint.connector}
        inventory = await self._repository.change(
            caller, lambda it: insert_binding(it, hosting, {**state, "properties": properties})
        )
        binding = inventory.binding(hosting.catalog.name, hosting.engine.name)
        refused = await outcome_of(hosting.create(blueprint))
        if error := refused or await outcome_of(hosting.verify()):
            may_exist = not refused or isinstance(refused, DependencyUnavailable)
            if may_exist and (await outcome_of(hosting.drop())) is not None:
                message = f"{error.message} The binding is left UNFINISHED: unbind or repair it."
                raise DependencyUnavailable(hosting.engine.name, message) from None
            await self._repository.change(
                caller, lambda it: it.tx.delete(bindings, [binding.row_id])
            )
            raise error
        await self._repository.change(
            caller, lambda it: finish_binding(it, hosting, binding, properties)
        )

    async def drop(self, caller: Caller, binding: Binding) -> None:
        """It needs nothing of the connection, which may no longer open."""
        engine, name = (
            federated_engine(self._repository, binding.engine.name),
            binding.name_in_engine,
        )
        seconds = self._repository.opener.limits.binding_seconds
        hosted = await engine.within(seconds, engine.client.describe_catalogs(Service.IDENTITY))
        _require_ours(binding, dict(hosted))
        await self._repository.change(caller, lambda it: withdraw_binding(it, binding))
        await engine.within(seconds, BINDERS.load(engine.kind.kind).drop(engine.client, name))

    async def recreate(
        self, caller: Caller, hosting: Hosting, binding: Binding, properties: Mapping[str, str]
    ) -> None:
        """Trino cannot alter a catalog. If new properties fail, it is made with its old ones."""
        blueprint = hosting.blueprint(properties)
        _require_ours(binding, await hosting.connectors())
        await self._set_digest(caller, binding, None)
        await hosting.drop()
        try:
            await self._make(hosting, blueprint)
        except LakegraphError as error:
            may_go_back = binding.is_ready and properties != binding.properties
            if not (may_go_back and await self._is_restored(caller, hosting, binding)):
                error.message += " The catalog was dropped first, and needs a repair that succeeds."
                error.args = (error.message,)
            raise
        await self._repository.change(
            caller, lambda it: finish_binding(it, hosting, binding, properties)
        )

    async def redirect(self, caller: Caller, catalog: str, engine: str) -> Inventory:
        """A Hive catalog names its siblings, so it follows when one comes or goes."""
        inventory = await self._repository.inventory(caller)
        changed = inventory.catalog(catalog)
        siblings = [
            each
            for each in inventory.engine(engine).bindings
            if each.registration is not changed and each.is_ready
            if each.registration.table_format is TableFormat.HIVE
            if each.registration.connection is changed.connection
            and each.mode is BindingMode.MANAGED
        ]
        for each in siblings:
            if error := await outcome_of(self._refresh(caller, inventory, each)):
                log.warning("%s is outdated: %s", each.name_in_engine, for_operator(error))
        return await self._repository.inventory(caller)

    async def _refresh(self, caller: Caller, inventory: Inventory, binding: Binding) -> None:
        hosting = await Hosting.of(self._repository, inventory, binding)
        if hosting.digest(binding.properties) != binding.digest:
            await self.recreate(caller, hosting, binding, binding.properties)

    async def _make(self, hosting: Hosting, blueprint: Blueprint) -> None:
        await hosting.create(blueprint)
        await hosting.verify()

    async def _is_restored(self, caller: Caller, hosting: Hosting, binding: Binding) -> bool:
        try:
            await hosting.drop()
            await self._make(hosting, hosting.blueprint(binding.properties))
        except LakegraphError:
            return False
        await self._set_digest(caller, binding, hosting.digest(binding.properties))
        return True

    async def _set_digest(self, caller: Caller, binding: Binding, digest: str | None) -> None:
        state = {binding.row_id: {"digest": digest}}
        await self._repository.change(caller, lambda it: it.tx.update(bindings, state))


def _require_ours(binding: Binding, connectors: Mapping[str, str | None]) -> None:
    if connectors.get(binding.name_in_engine) not in (None, binding.connector):
        raise Conflict("Someone has put another catalog under that name. It is left alone.")
