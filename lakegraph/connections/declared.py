"""Writes the config file's `[engines]` sections into the topology, when a process starts."""

from sqlalchemy import select

from lakegraph.connections.addresses import require_unique_address
from lakegraph.connections.repository import ConnectionRepository
from lakegraph.connections.rows import bind_natively, register_catalog, unregister_catalog
from lakegraph.connectors.config import ConnectionConfig
from lakegraph.model.connections import Origin
from lakegraph.model.errors import BadConfig, Conflict
from lakegraph.store.installation import read_value, write_value
from lakegraph.store.tables import connections, engines
from lakegraph.store.transaction import Transaction, Values
from lakegraph.topology.model import Topology

DECLARED_KEY = "declared engines"


def declare_engines(tx: Transaction, repository: ConnectionRepository) -> None:
    """Register each section's connection, engine and catalogs. Settings and grants are not stored.

    A section that has left the file keeps its rows. Its tables are then hidden from everyone, and
    get their annotations back if it returns.
    """
    configs = {name: engine.config for name, engine in repository.router.declared.items()}
    declared = repr(
        [(_row(n, each), each.declared_catalogs) for n, each in sorted(configs.items())]
    )
    if read_value(tx.db, DECLARED_KEY) == declared:
        return

    def step(tx: Transaction, topology: Topology) -> None:
        for check in (_declare, _require_unique_address):
            for name, config in configs.items():
                try:
                    check(repository, tx, name, config)
                except Conflict as error:
                    raise BadConfig(f"engines.{name}: {error.message}") from None

    repository.write(tx, step)
    write_value(tx, DECLARED_KEY, declared)


def _row(name: str, config: ConnectionConfig) -> Values:
    # An engine with catalogs of its own tells its addresses itself.
    addresses = [] if config.connector.is_engine else list(map(list, config.addresses))
    empty = {"origin": Origin.CONFIG_FILE, "settings": {}, "secret_keys": [], "version": 1}
    return {"name": name, "kind": config.connector.kind, "places": addresses, **empty}


def _declare(
    repository: ConnectionRepository, tx: Transaction, name: str, config: ConnectionConfig
) -> None:
    read = repository.router.reader.read
    for other in read(tx.db).connections.values():
        if other.origin is Origin.API and name in (other.name, other.engine and other.engine.name):
            raise Conflict("an admin has given that name to another.")
    stored = select(connections).filter_by(name=name)
    tx.reconcile(connections, ["name"], tx.db.execute(stored), [_row(name, config)])
    connection = read(tx.db).connections[name]
    has_engine = name in repository.router.engines
    if has_engine and not connection.engine:
        tx.insert(engines, [{"name": name, "connection_id": connection.row_id}])
    wanted = config.declared_catalogs
    for catalog in connection.catalogs:
        is_same = catalog.scheme.platform == config.scheme.platform
        if catalog.name not in wanted or not is_same:
            unregister_catalog(tx, repository.entity_resolver, catalog)
    for catalog_name, table_format in wanted.items():
        if catalog_name not in read(tx.db).catalogs.keys() & {c.name for c in connection.catalogs}:
            try:
                repository.require_undeclared(catalog_name)
                register_catalog(tx, catalog_name, connection, config.scheme, table_format)
            except Conflict as error:
                raise Conflict(f"{error.message} Set catalog_prefix.") from None
    if has_engine and wanted:
        bind_natively(tx, read(tx.db).connections[name], config.connector)


def _require_unique_address(
    repository: ConnectionRepository, tx: Transaction, name: str, config: ConnectionConfig
) -> None:
    if not config.connector.is_engine:
        require_unique_address(repository, repository.router.reader.read(tx.db), name, config)
