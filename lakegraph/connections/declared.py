"""Writes the config file's `[engines]` sections into the topology, when a process starts."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from lakegraph.connections.addresses import follow_move, require_unique_address
from lakegraph.connections.repository import ConnectionRepository
from lakegraph.connections.rows import bind_natively, register_catalog, unregister_catalog
from lakegraph.connectors.config import ConnectionConfig
from lakegraph.model.connections import ConnectionProfile, DatabaseAddress, Origin
from lakegraph.model.errors import BadConfig, Conflict
from lakegraph.store.installation import read_value
from lakegraph.store.tables import connections, engines
from lakegraph.store.transaction import Transaction
from lakegraph.topology.model import Topology
from lakegraph.topology.stored import TOKEN_KEY

_HOW_TO_DELETE = "An admin can call deleteCatalog while the server runs without this section."


def declare_engines(tx: Transaction, repository: ConnectionRepository) -> None:
    """Register each section's connection, engine and catalogs. Settings and grants are not stored.

    A section that has left the file keeps its rows. Its tables are then hidden from everyone, and
    get their annotations back if it returns.
    """
    configs = {name: engine.config for name, engine in repository.router.declared.items()}
    topology = repository.router.reader.read(tx.db)
    is_stored = (_is_stored(topology.connections.get(name), it) for name, it in configs.items())
    # Most starts change nothing, and must then invalidate nothing.
    if read_value(tx.db, TOKEN_KEY) and all(is_stored):
        return

    def step(tx: Transaction, topology: Topology) -> None:
        for check in (_declare, _require_unique_address):
            for name, config in configs.items():
                try:
                    check(repository, tx, name, config)
                except Conflict as error:
                    raise BadConfig(f"engines.{name}: {error.message}") from None

    repository.write(tx, step)


@contextmanager
def _advising(advice: str) -> Iterator[None]:
    try:
        yield
    except Conflict as error:
        raise Conflict(f"{error.message} {advice}") from None


def _addresses(config: ConnectionConfig) -> list[DatabaseAddress]:
    # An engine with catalogs of its own tells its addresses itself.
    return [] if config.connector.is_engine else config.addresses


def _with_excluded(config: ConnectionConfig) -> set[str]:
    """Return the catalogs that a section would register if it excluded none."""
    options = config.options.model_copy(update={"exclude_catalogs": ()})
    return set(replace(config, options=options).declared_catalogs)


def _is_stored(connection: ConnectionProfile | None, config: ConnectionConfig) -> bool:
    return (
        connection is not None
        and (connection.origin, connection.kind) == (Origin.CONFIG_FILE, config.connector.kind)
        and list(connection.addresses) == _addresses(config)
        and config.declared_catalogs.keys()
        <= {catalog.name for catalog in connection.catalogs}
        <= _with_excluded(config)
    )


def _declare(
    repository: ConnectionRepository, tx: Transaction, name: str, config: ConnectionConfig
) -> None:
    read = repository.router.reader.read
    for other in read(tx.db).connections.values():
        if other.origin is Origin.API and name in (other.name, other.engine and other.engine.name):
            raise Conflict("an admin has given that name to another.")
    wanted, earlier = config.declared_catalogs, read(tx.db).connections.get(name)
    for catalog in earlier.catalogs if earlier else ():
        # One that is only excluded stays registered, so that its lineage stays hidden.
        is_kept = catalog.name in _with_excluded(config)
        if not is_kept or catalog.scheme.platform != config.scheme.platform:
            with _advising("Undo the edit, and have an admin remove that first."):
                unregister_catalog(tx, repository.entity_resolver, catalog)
    if earlier and list(earlier.addresses) != _addresses(config):
        with _advising(_HOW_TO_DELETE):
            follow_move(repository, tx, read(tx.db).connections[name], config)

    row = {"kind": config.connector.kind, "origin": Origin.CONFIG_FILE, "version": 1}
    row |= {"places": list(map(list, _addresses(config))), "settings": {}, "secret_keys": []}
    tx.upsert(connections, {"name": name}, row)
    connection = read(tx.db).connections[name]
    has_engine = name in repository.router.engines
    if has_engine and not connection.engine:
        tx.insert(engines, [{"name": name, "connection_id": connection.row_id}])
    for catalog_name, table_format in wanted.items():
        if catalog_name not in {catalog.name for catalog in connection.catalogs}:
            with _advising("Set catalog_prefix."):
                repository.require_undeclared(catalog_name)
                register_catalog(tx, catalog_name, connection, config.scheme, table_format)
    if has_engine and wanted:
        bind_natively(tx, read(tx.db).connections[name], config.connector)


def _require_unique_address(
    repository: ConnectionRepository, tx: Transaction, name: str, config: ConnectionConfig
) -> None:
    if not config.connector.is_engine:
        require_unique_address(repository, repository.router.reader.read(tx.db), name, config)
