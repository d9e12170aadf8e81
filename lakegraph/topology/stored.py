"""Reads the topology from the store, and tells every process when it has changed."""

import secrets
import threading
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any, TypeVar

from cachetools import LRUCache, cachedmethod
from sqlalchemy import Connection, Table, select

from lakegraph.connectors.config import ConnectionConfig
from lakegraph.connectors.contract import CONNECTORS, Connector
from lakegraph.model.connections import (
    BindingRecord,
    CatalogRegistration,
    ConnectionProfile,
    DatabaseAddress,
    EngineRecord,
    Origin,
    ProviderRole,
)
from lakegraph.model.entities import BindingMode, TableFormat
from lakegraph.model.errors import attempt
from lakegraph.model.grants import Grant
from lakegraph.model.urn import UrnScheme
from lakegraph.store import tables
from lakegraph.store.installation import read_value, write_value
from lakegraph.store.transaction import Revision, Transaction, current_revision
from lakegraph.topology.model import Topology

T = TypeVar("T", ConnectionProfile, EngineRecord, CatalogRegistration)

# The key of a random value that each change replaces. Unlike a revision number, it cannot come to
# mean another topology after a rollback or a restore.
TOKEN_KEY = "topology"


def begin_topology_change(tx: Transaction) -> None:
    """Keep what this transaction reads from here on out of the cache, until it is published."""
    write_value(tx, TOKEN_KEY, "")


def publish_topology(tx: Transaction) -> None:
    tx.advance(Revision.CONNECTIONS)
    write_value(tx, TOKEN_KEY, secrets.token_hex(16))


class TopologyReader:
    """Reads the topology as a transaction sees it, in one statement while it is unchanged."""

    def __init__(self, declared: Mapping[str, ConnectionConfig]) -> None:
        self._declared = declared
        self._cache: LRUCache[str, Topology] = LRUCache(4)
        self._lock = threading.Lock()

    def read(self, db: Connection) -> Topology:
        token = read_value(db, TOKEN_KEY)
        return self._cached(token, db) if token else self._read(db)

    @cachedmethod(lambda self: self._cache, lambda _, token, db: token, lambda self: self._lock)
    def _cached(self, token: str, db: Connection) -> Topology:
        return self._read(db)

    def _read(self, db: Connection) -> Topology:
        # A record is made before its children, so it is given a list that they are added to.
        engines_of, catalogs_of, bindings_in, bindings_of, workspaces_of = (
            defaultdict[int, list[Any]](list) for _ in range(5)
        )
        connections, engines, catalogs = {}, {}, {}
        for row in _rows(db, tables.connections):
            connections[row.id] = ConnectionProfile(
                row.id, row.name, row.kind, Origin(row.origin), row.name in self._declared,
                row.settings, row.secret_keys, row.sealed, row.version,
                tuple(map(DatabaseAddress._make, row.places)),
                engines_of[row.id], catalogs_of[row.id],
            )  # fmt: skip
        for row in _rows(db, tables.engines):
            owner = connections[row.connection_id]
            is_federated, hosted = _is_federated(owner.kind), bindings_in[row.id]
            engines[row.id] = EngineRecord(row.id, row.name, owner, is_federated, hosted)
            engines_of[owner.row_id].append(engines[row.id])
        for row in (each for each in _rows(db, tables.catalogs) if each.connection_id):
            owner = connections[row.connection_id]
            scheme = UrnScheme(row.platform, row.env, row.platform_instance)
            table_format = TableFormat(row.table_format) if row.table_format else None
            grants = tuple(Grant(**each) for each in row.grants or ())
            if owner.is_declared:
                grants = self._declared[owner.name].declared_grants
            catalogs[row.id] = CatalogRegistration(
                row.id, row.name, scheme, owner, table_format, grants, bindings_of[row.id]
            )
            catalogs_of[owner.row_id].append(catalogs[row.id])
        for row in (each for each in _rows(db, tables.bindings) if each.catalog_id in catalogs):
            binding = BindingRecord(
                row.id, catalogs[row.catalog_id], engines[row.engine_id], row.name_in_engine,
                row.connector, BindingMode(row.mode), row.is_ready, row.properties or {},
                row.digest, workspaces_of[row.id],
            )  # fmt: skip
            bindings_of[row.catalog_id].append(binding)
            bindings_in[row.engine_id].append(binding)
        for row in _rows(db, tables.targets):
            workspaces_of[row.binding_id].append(row.workspace)

        present = list(filter(_is_present, connections.values()))
        return Topology(
            current_revision(db, Revision.CONNECTIONS),
            _by_name(present),
            _by_name(engine for each in present for engine in each.engines),
            _by_name(catalogs.values()),
            frozenset({*_by_name(connections.values()), *_by_name(engines.values())}),
        )


def _is_present(connection: ConnectionProfile) -> bool:
    """Whether a connection counts. One that has left the config file does while it is in use."""
    is_in_use = connection.catalogs or any(engine.bindings for engine in connection.engines)
    return connection.origin is Origin.API or connection.is_declared or bool(is_in_use)


def _is_federated(kind: str) -> bool:
    connector = attempt(CONNECTORS.load, kind)
    return isinstance(connector, Connector) and connector.role is ProviderRole.FEDERATED


def _rows(db: Connection, table: Table) -> list[Any]:
    return list(db.execute(select(table).order_by(table.c.id)))


def _by_name(records: Iterable[T]) -> dict[str, T]:
    return {each.name: each for each in sorted(records, key=lambda each: each.name)}
