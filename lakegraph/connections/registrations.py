"""An admin's catalogs, and the grants that a direct engine serves them by."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from lakegraph.catalog.engine_sync import CatalogSync
from lakegraph.catalog.snapshot_sync import SnapshotSync
from lakegraph.connections.repository import Change, ConnectionRepository, checked_name
from lakegraph.connections.rows import bind_natively, register_catalog, retire_catalog
from lakegraph.engines.grants import Grant
from lakegraph.model.bindings import BindingMode
from lakegraph.model.caller import Caller
from lakegraph.model.connections import CatalogGrant, CatalogRegistration, ProviderRole
from lakegraph.model.entities import TableFormat
from lakegraph.model.errors import BadInput, Conflict, Unsupported
from lakegraph.model.sync import SyncKey, SyncSubject
from lakegraph.model.workspace import AuditAction
from lakegraph.runtime.validation import validated
from lakegraph.store.syncs import forget_sync
from lakegraph.store.tables import catalogs
from lakegraph.store.tree_queries import CONTAINERS


class RegistrationService:
    def __init__(self, repository: ConnectionRepository, snapshot: SnapshotSync) -> None:
        self._repository = repository
        self._snapshot = snapshot

    async def listed(self, caller: Caller) -> list[CatalogRegistration]:
        return list((await self._repository.inventory(caller)).catalogs.values())

    async def create(
        self, caller: Caller, name: str, connection: str, table_format: TableFormat | None
    ) -> CatalogRegistration:
        inventory = await self._repository.inventory(caller)
        checked_name(name)
        opened = await self._repository.opened(
            inventory, inventory.connection(connection, "connection")
        )
        provider = opened.provider
        if table_format not in ([*provider.table_formats] or (None,)):
            wanted = " or ".join(provider.table_formats) or "left out"
            raise BadInput(f"For this kind, it must be {wanted}.", ["input", "tableFormat"])
        self._repository.require_undeclared(name)

        def write(change: Change) -> None:
            owner = change.inventory.connection(connection, "connection")
            is_federated = provider.role is ProviderRole.FEDERATED
            if is_federated and not owner.engine:
                raise Conflict("Make the connection an engine first.")
            for other in () if is_federated else owner.catalogs:
                if other.table_format == table_format:
                    raise Conflict(f"The catalog {other.name} has those tables already.")
            id_ = register_catalog(change, name, owner, opened.platform, table_format)
            if owner.engine and not is_federated:
                bind_natively(change, (id_, name), owner.engine.row_id, owner.kind, provider.role)

        return (await self._repository.change(caller, write)).catalogs[name]

    async def delete(self, caller: Caller, name: str) -> None:
        def write(change: Change) -> None:
            catalog = change.inventory.catalog(name, "name")
            for binding in catalog.bindings:
                if binding.mode is not BindingMode.NATIVE:
                    raise Conflict(f"It is bound to the engine {binding.engine.name}.")
                if binding.workspaces:
                    raise Conflict(f"It is a target of the workspace {binding.workspaces[0]}.")
            self._repository.entity_resolver.follow_snapshot(
                change.tx, retire_catalog(change.tx, catalog.row_id)
            )
            forget_sync(change.tx, SyncKey(SyncSubject.CATALOG, name))
            before = {"name": name, "connection": catalog.connection.name}
            change.log(AuditAction.CATALOG_CHANGED, before, None)

        await self._repository.change(caller, write)

    async def set_grants(
        self, caller: Caller, name: str, grants: Sequence[CatalogGrant]
    ) -> CatalogRegistration:
        inventory = await self._repository.inventory(caller)
        opened = await self._repository.opened(inventory, inventory.catalog(name).connection)
        is_direct = opened.provider.role in (ProviderRole.METADATA, ProviderRole.QUERY)
        if grants and (opened.settings.acts_as_caller or not is_direct):
            raise Unsupported("Its engine's own rules decide who sees this catalog.")
        self._repository.opener.limits.check("catalog_grants", len(grants), "The number of grants")
        for index, grant in enumerate(grants):
            try:
                validated(Grant, asdict(grant), Path())
            except BadInput as error:
                raise BadInput(f"A grant {error.message}", ["input", "grants", index]) from None

        def write(change: Change) -> None:
            catalog = change.inventory.catalog(name)
            before, after = ([*map(asdict, some)] for some in (catalog.grants, grants))
            change.tx.update(catalogs, {catalog.row_id: {"grants": after}})
            logged = ({"name": name, "grants": some} for some in (before, after))
            change.log(AuditAction.CATALOG_CHANGED, *logged)

        return (await self._repository.change(caller, write)).catalogs[name]

    async def syncables(self) -> list[CatalogSync]:
        store, engines = self._repository.store, self._repository.engines
        await store.catch_up()
        if not engines.added.register.catalogs:
            return []
        return [
            CatalogSync(
                SyncKey(SyncSubject.CATALOG, catalog.name),
                engines.added.intervals.get(catalog.connection, 0),
                frozenset({self._repository.opener.settings.workspace, *catalog.targets}),
                self._snapshot,
            )
            for catalog in (await store.cached(CONTAINERS, [None]))[None].catalogs
            if catalog.connection and engines.source_if_any(catalog)
        ]
