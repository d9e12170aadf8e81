"""The router, which follows the topology and finds the engine that answers for each catalog."""

import asyncio
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Generic, NamedTuple, TypeVar

from lakegraph.connectors.config import ConnectionConfig
from lakegraph.connectors.direct.engine import ServedCatalog
from lakegraph.model.batches import grouped_pairs
from lakegraph.model.connections import ConnectionProfile, Origin, ProviderRole
from lakegraph.model.entities import Catalog, Table
from lakegraph.model.errors import DependencyUnavailable, attempt
from lakegraph.model.paths import TablePath
from lakegraph.store.store import Store
from lakegraph.store.transaction import Revision
from lakegraph.topology.engines import ConfiguredEngine, OpenConnection
from lakegraph.topology.loader import ConnectionLoader
from lakegraph.topology.model import Topology
from lakegraph.topology.stored import TopologyReader

T = TypeVar("T")


class Rebound(DependencyUnavailable):
    """The topology changed between two steps of a request."""

    def __init__(self) -> None:
        super().__init__("connections", "The catalog's bindings changed during this request.")


class Route(NamedTuple):
    """The engine that answers for a catalog."""

    engine: ConfiguredEngine
    # The engine's name for the catalog.
    catalog: str
    # Whether the snapshot is read from this engine, and so has its spelling and its types.
    is_source: bool = True

    def spelt(self, name: str) -> str:
        return name if self.is_source else self.engine.connector.fold(name)

    def path(self, table: Table) -> TablePath:
        return TablePath(self.catalog, self.spelt(table.schema.name), self.spelt(table.name))

    def respelt(self, ids: Mapping[str, int]) -> Mapping[str, int]:
        """Key snapshot ids by the engine's spelling. Where names clash, the exact one stays."""
        if self.is_source:
            return ids
        alike = grouped_pairs((self.spelt(name), id_) for name, id_ in ids.items())
        return {n: ids.get(n, group[0]) for n, group in alike.items() if n in ids or not group[1:]}


class Router:
    """This process's engines, kept equal to the topology whichever process changes that."""

    def __init__(self, declared: Mapping[str, ConnectionConfig], loader: ConnectionLoader) -> None:
        self.loader = loader
        self.reader = TopologyReader(declared)
        self.topology = Topology()
        self._open: dict[object, OpenConnection] = {
            name: OpenConnection(name, config) for name, config in declared.items()
        }
        # Every section of the config file, by name.
        self.declared = {name: self._open[name].declared_engine() for name in declared}
        # The engines of the config file that add their own catalogs to the tree.
        self.discovering = [each for each in self.declared.values() if each.has_own_catalogs]
        # Every connection's client, by the connection's name, whether or not it backs an engine.
        self.connections: Mapping[str, ConfiguredEngine] = self.declared
        # The engines that serve callers, by the engine's name.
        self.engines: Mapping[str, ConfiguredEngine] = {
            name: each
            for name, each in self.declared.items()
            if each.connector.role is not ProviderRole.REACHABILITY
        }
        self._declared_engines = self.engines
        self._is_stale = False
        self._following = asyncio.Lock()

    async def follow(self, store: Store) -> None:
        """Switch to the store's topology, if that has changed."""
        if self._is_stale or store.revision(Revision.CONNECTIONS) != self.topology.revision:
            async with self._following:
                topology = await store.read(self.reader.read)
                if topology is not self.topology:
                    self._switch(topology, await asyncio.to_thread(self._open_added, topology))
                self._is_stale = False

    def forget(self) -> None:
        """Have the next `follow` read the topology again, whatever its revision."""
        self._is_stale = True

    def close(self) -> None:
        for connection in self._open.values():
            connection.close()

    def serving(self, workspace: str, catalog: Catalog) -> ConfiguredEngine | None:
        """Return the engine through which a workspace has a catalog, if it has that at all."""
        binding = catalog.binding_for(workspace)
        engine = self.engines.get(binding.engine) if binding else None
        is_served = engine and engine.is_granted_to(workspace)
        return engine if is_served and not self.is_withheld(catalog, workspace) else None

    def is_withheld(self, catalog: Catalog, workspace: str | None = None) -> bool:
        """Whether the config file keeps a catalog of its own from a workspace, or from everyone.

        That holds through every binding: the section is gone, excludes it, or names others.
        """
        connection = self.topology.connections.get(catalog.connection or "")
        if not connection or connection.origin is Origin.API:
            return False
        section = self.declared.get(connection.name)
        if not section or catalog.name not in section.config.declared_catalogs:
            return True
        return workspace is not None and not section.is_granted_to(workspace)

    def route(self, workspace: str, catalog: Catalog) -> Route:
        """Return the route to a catalog that the workspace is known to have."""
        engine = self.serving(workspace, catalog)
        if not engine or not (name := catalog.name_in(engine.name)):
            raise Rebound
        is_source = not catalog.connection or self.source(catalog).engine.client is engine.client
        return Route(engine, name, is_source)

    def source(self, catalog: Catalog) -> Route:
        """Return the route by which a catalog's snapshot is read."""
        if found := self.source_if_any(catalog):
            return found
        raise Rebound

    def source_if_any(self, catalog: Catalog) -> Route | None:
        """Prefer the catalog's own connection, and then its oldest binding."""
        if self.is_withheld(catalog):
            return None
        connection = self.connections.get(catalog.connection or "")
        if connection and connection.connector.reads_metadata:
            return Route(connection, catalog.name)
        bound = (each for each in catalog.bindings if each.engine in self.engines)
        return next((Route(self.engines[each.engine], each.name_in_engine) for each in bound), None)

    def sync_interval(self, catalog: Catalog) -> float:
        """Return the seconds between the syncs of a registered catalog. 0 is never."""
        connection = self.connections.get(catalog.connection or "")
        return connection.config.settings.sync_interval_seconds if connection else 0

    def policy_workspace(self, engine: str) -> str | None:
        """Return the workspace that may manage an engine's policies, if it has a policy engine."""
        found = self.engines.get(engine)
        return found.config.ranger.workspace if found and found.config.ranger else None

    def catalog_named(self, engine: ConfiguredEngine, name_in_engine: str) -> str | None:
        """Return the catalog that a name in an engine's listing or SQL stands for."""
        topology = self.topology
        if bound := topology.bound(engine.name, name_in_engine):
            return bound.name
        if engine.has_own_catalogs:
            name = engine.catalog_name(name_in_engine)
            return None if name.lower() in topology.catalogs else name
        connection = topology.connections.get(engine.connection)
        catalogs = connection.catalogs if connection and engine.connector.reads_metadata else ()
        for catalog in catalogs:
            databases = (each.database or "" for each in catalog.connection.addresses)
            names = (catalog.name, *databases, *catalog.bound_as.values())
            if name_in_engine.lower() in map(str.lower, names):
                return catalog.name
        return None

    def _open_added(self, topology: Topology) -> dict[ConnectionProfile, OpenConnection]:
        """Open the connections that admins added, reusing each one that has not changed."""
        return {
            each: self._open.get(_version_of(each))
            or OpenConnection(each.name, attempt(self.loader.from_store, each), _engine_name(each))
            for each in topology.connections.values()
            if each.origin is Origin.API and not each.is_declared
        }

    def _switch(
        self, topology: Topology, added: Mapping[ConnectionProfile, OpenConnection]
    ) -> None:
        connections, engines = dict(self.declared), dict(self._declared_engines)
        for profile, connection in added.items():
            served = {c.name: ServedCatalog(c.table_format, c.grants) for c in profile.catalogs}
            connections[profile.name] = engine = connection.engine(served)
            if profile.engine:
                name = profile.engine.name
                engines[name] = engine if engine.name == name else replace(engine, name=name)
        # The topology goes last, since other threads cache what they work out under it.
        self.connections, self.engines, self.topology = connections, engines, topology
        earlier = self._open
        self._open = {name: earlier[name] for name in self.declared}
        self._open |= {_version_of(profile): each for profile, each in added.items()}
        for key in earlier.keys() - self._open.keys():
            earlier[key].close()


def _version_of(connection: ConnectionProfile) -> object:
    """Identify a connection's settings. After a restore, a version number can mean other ones."""
    settings = (connection.kind, str(connection.settings), connection.encrypted_secrets)
    return connection.name, *settings, _engine_name(connection)


def _engine_name(connection: ConnectionProfile) -> str | None:
    return connection.engine.name if connection.engine else None


class PerEngine(Generic[T]):
    """Something that each engine may have, such as a Ranger client, made on first use."""

    def __init__(
        self,
        router: Router,
        make: Callable[[ConfiguredEngine], T | None],
        close: Callable[[T], None] = lambda _: None,
    ) -> None:
        self._router, self._make, self._close = router, make, close
        self._made: dict[ConfiguredEngine, T | None] = {}

    def by_name(self) -> dict[str, T]:
        earlier, engines = self._made, self._router.engines.values()
        self._made = {e: earlier.pop(e) if e in earlier else self._make(e) for e in engines}
        for each in filter(None, earlier.values()):
            self._close(each)
        return {engine.name: each for engine, each in self._made.items() if each}

    def close(self) -> None:
        for each in filter(None, self._made.values()):
            self._close(each)
