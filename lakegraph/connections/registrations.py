"""The service through which admins register catalogs, and set their grants."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from lakegraph.connections.repository import Change, ConnectionRepository, added_connection
from lakegraph.connections.rows import (
    bind_natively,
    grant_if_first,
    register_catalog,
    unregister_catalog,
)
from lakegraph.connectors.config import ConnectionConfig
from lakegraph.connectors.contract import Connector
from lakegraph.model.caller import Caller
from lakegraph.model.connections import CatalogRegistration, ConnectionProfile
from lakegraph.model.entities import TableFormat
from lakegraph.model.errors import BadInput, Conflict, Unsupported
from lakegraph.model.grants import Grant
from lakegraph.model.workspace import AuditAction
from lakegraph.runtime.validation import validate_settings
from lakegraph.store.tables import catalogs
from lakegraph.topology.loader import checked_name


class RegistrationService:
    def __init__(self, repository: ConnectionRepository) -> None:
        self._repository = repository

    async def listed(self, caller: Caller) -> list[CatalogRegistration]:
        return list((await self._repository.topology(caller)).catalogs.values())

    async def create(
        self, caller: Caller, name: str, connection: str, table_format: TableFormat | None
    ) -> CatalogRegistration:
        topology = await self._repository.topology(caller)
        checked_name(name)
        config = await self._repository.config(added_connection(topology, connection, "connection"))
        connector = config.connector
        if table_format not in ([*connector.table_formats] or (None,)):
            wanted = " or ".join(connector.table_formats) or "left out"
            raise BadInput(f"For this kind, it must be {wanted}.", ["input", "tableFormat"])

        def write(change: Change) -> None:
            owner = added_connection(change.topology, connection, "connection")
            if connector.is_engine and not owner.engine:
                raise Conflict("Make the connection an engine first.")
            for other in () if connector.is_engine else owner.catalogs:
                if other.table_format == table_format:
                    raise Conflict(f"The catalog {other.name} has those tables already.")
            register_and_log(self._repository, change, name, owner, config, table_format)
            serve_directly(self._repository, change, connection, connector)

        return (await self._repository.change(caller, write)).catalogs[name]

    async def delete(self, caller: Caller, name: str) -> None:
        def write(change: Change) -> None:
            catalog = _changeable(change.topology.catalog(name, "name"))
            unregister_catalog(change.tx, self._repository.entity_resolver, catalog)
            before = {"name": name, "connection": catalog.connection.name}
            change.log(AuditAction.CATALOG_CHANGED, before, None)

        await self._repository.change(caller, write)

    async def set_grants(
        self, caller: Caller, name: str, given: Sequence[Mapping[str, object]]
    ) -> CatalogRegistration:
        catalog = _changeable((await self._repository.topology(caller)).catalog(name))
        config = await self._repository.config(catalog.connection)
        if given and not config.takes_grants:
            raise Unsupported("Its engine's own rules decide who sees this catalog.")
        self._repository.loader.limits.check("catalog_grants", len(given), "The number of grants")
        grants = []
        for index, values in enumerate(given):
            try:
                grants.append(validate_settings(Grant, values, Path()))
            except BadInput as error:
                raise BadInput(f"A grant {error.message}", ["input", "grants", index]) from None

        def write(change: Change) -> None:
            catalog = change.topology.catalog(name)
            before, after = (
                [grant.model_dump(mode="json") for grant in some]
                for some in (catalog.grants, grants)
            )
            change.tx.update(catalogs, {catalog.row_id: {"grants": after}})
            logged = ({"name": name, "grants": some} for some in (before, after))
            change.log(AuditAction.CATALOG_CHANGED, *logged)

        return (await self._repository.change(caller, write)).catalogs[name]


def register_and_log(
    repository: ConnectionRepository,
    change: Change,
    name: str,
    connection: ConnectionProfile,
    config: ConnectionConfig,
    table_format: TableFormat | None,
) -> None:
    repository.require_undeclared(name)
    register_catalog(change.tx, name, connection, config.scheme, table_format)
    logged = {"name": name, "connection": connection.name, "tableFormat": table_format}
    change.log(AuditAction.CATALOG_CHANGED, None, logged)


def serve_directly(
    repository: ConnectionRepository, change: Change, connection: str, connector: Connector
) -> None:
    """Bind a connection's catalogs to its direct engine, if it has one by now."""
    owner = repository.router.reader.read(change.tx.db).connections[connection]
    if owner.engine and not connector.is_engine:
        for catalog_id, binding_id in bind_natively(change.tx, owner, connector):
            grant_if_first(change, catalog_id, binding_id)


def _changeable(catalog: CatalogRegistration) -> CatalogRegistration:
    if catalog.connection.is_declared:
        raise Conflict(f"{catalog.name} is in the config file, and cannot be changed from here.")
    return catalog
