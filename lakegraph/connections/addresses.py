"""Keeps each database behind one connection, and each catalog on one database."""

from collections.abc import Iterator

from sqlalchemy import select

from lakegraph.catalog.syncs import reset_sync
from lakegraph.connections.repository import ConnectionRepository
from lakegraph.connections.rows import empty_snapshot
from lakegraph.connectors.config import ConnectionConfig
from lakegraph.identity.parsing import parse_address
from lakegraph.model.connections import ConnectionProfile, DatabaseAddress, Origin
from lakegraph.model.entities import BindingMode
from lakegraph.model.errors import Conflict, attempt
from lakegraph.model.health import SyncKey, SyncSubject
from lakegraph.store.column_types import among
from lakegraph.store.tables import schemas
from lakegraph.store.transaction import Transaction
from lakegraph.topology.loader import is_same_file
from lakegraph.topology.model import Topology


def require_unique_address(
    repository: ConnectionRepository, topology: Topology, name: str, config: ConnectionConfig
) -> None:
    """Refuse a second connection to a database, which would give its tables two identities."""
    keys = {key for address in config.addresses for key in _keys(address)}
    for other in (each for each in topology.connections.values() if each.name != name):
        other_keys = (key for address in other.addresses for key in _keys(address))
        if keys.intersection(other_keys) or _shares_a_file(repository, config, other):
            message = f"The connection {other.name} leads to the same place already."
            if other.origin is Origin.CONFIG_FILE and not other.is_declared:
                message += " It has left the config file: put it back, or call deleteCatalog."
            raise Conflict(message)
    for namespace, _ in config.addresses:
        if repository.entity_resolver.name_resolver.declared.is_declared(namespace):
            raise Conflict(f"An engine in the config file serves {namespace} already.")


def follow_move(
    repository: ConnectionRepository,
    tx: Transaction,
    connection: ConnectionProfile,
    config: ConnectionConfig,
) -> None:
    """Check that new settings lead to the connection's database, or else forget its snapshots.

    Otherwise the snapshot, the bindings and lineage would each describe a different database.
    """
    if connection.addresses:
        earlier = connection.addresses[0]
        is_kept = any({*_keys(earlier)}.intersection(_keys(each)) for each in config.addresses)
        if not is_kept and (user := _built_on(tx, connection)):
            where = ", database ".join(filter(None, earlier))
            raise Conflict(
                f"The catalog {user} depends on {where}. If that has only moved, keep its old "
                "address in `namespaces`. To serve another, unbind and delete the catalog first."
            )
        if config.settings.lineage_address:
            return
    # Nothing tells whether it is the same database, so it is read again.
    for catalog in connection.catalogs:
        repository.entity_resolver.follow_snapshot(tx, empty_snapshot(tx, catalog.row_id))
        reset_sync(tx, SyncKey(SyncSubject.CATALOG, catalog.name))


def _keys(at: DatabaseAddress) -> Iterator[object]:
    database = (at.database or "").lower()
    yield (address := parse_address(at.namespace)), database
    yield from ((server, database) for server in address.servers)


def _shares_a_file(
    repository: ConnectionRepository, config: ConnectionConfig, other: ConnectionProfile
) -> bool:
    if not (files := config.settings.data_files) or other.kind != config.connector.kind:
        return False
    declared = repository.router.declared.get(other.name)
    loaded = declared.config if declared else attempt(repository.loader.from_store, other)
    other_files = loaded.settings.data_files if isinstance(loaded, ConnectionConfig) else ()
    return any(is_same_file(one, another) for one in files for another in other_files)


def _built_on(tx: Transaction, connection: ConnectionProfile) -> str | None:
    """Name a catalog that was read or bound through a connection. With none, it may still move."""
    bound = [binding for catalog in connection.catalogs for binding in catalog.bindings]
    bound += connection.engine.bindings if connection.engine else []
    used = [each.registration for each in bound if each.mode is not BindingMode.NATIVE]
    by_id = {catalog.row_id: catalog for catalog in connection.catalogs}
    read = select(schemas.c.catalog_id).where(among(schemas.c.catalog_id, by_id))
    read = read.where(schemas.c.removed_at.is_(None))
    used += [by_id[id_] for id_ in tx.db.scalars(read.limit(1))]
    return used[0].name if used else None
