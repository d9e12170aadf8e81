"""Matches the address in a reported name to the catalogs that could hold that table."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

from lakegraph.identity.parsing import Address, NameForm, ParsedName, parse_address
from lakegraph.model.connections import CatalogRegistration, Origin
from lakegraph.model.urn import DatasetUrn, UrnScheme
from lakegraph.platforms import NAME_PARTS
from lakegraph.topology.engines import ConfiguredEngine
from lakegraph.topology.model import Topology

# What Spark calls whichever metastore it was given.
SPARK_CATALOG = "spark_catalog"
# Producers leave out Oracle's service, and the warehouse of an Iceberg REST catalog.
OMITS_DATABASE = ("oracle", "http", "https")
# A proxy puts many systems behind these.
SHARED_PORTS = (":80", ":443")


@dataclass(frozen=True, slots=True)
class CatalogMatch:
    """The catalogs in which a reported name's table is, if it exists at all."""

    catalogs: Sequence[str]
    schema: str
    table: str
    # Set when the name spells out its catalog, so that it has a URN even if no table exists.
    scheme: UrnScheme | None = None
    # Set when the name's host identifies an engine of the config file.
    engine: str | None = None

    @classmethod
    def of_urn(cls, urn: DatasetUrn) -> "CatalogMatch":
        catalog, schema, table = urn.parts[-3:]
        return cls([catalog], schema, table, urn.scheme)

    @classmethod
    def in_catalog(cls, catalog: CatalogRegistration, schema: str, table: str) -> "CatalogMatch":
        return cls([catalog.name, *catalog.siblings], schema, table, catalog.scheme)


# One entry for each system that a name may belong to. None is a name there that is no table's.
Matches: TypeAlias = list[CatalogMatch | None]


class _Database(NamedTuple):
    """A database or metastore, at one of its addresses."""

    address: Address
    # With None, tables are named `schema.table`, perhaps after one of `prefixes`.
    database: str | None
    catalogs: tuple[str, ...]
    prefixes: Collection[str]
    scheme: UrnScheme | None = None
    # Each `host:port` by which it is recognised under any platform's name.
    servers: Collection[str] = ()


class CatalogMatcher:
    """An index of the addresses of the config file's engines, and of one topology's connections."""

    def __init__(self, engines: Iterable[ConfiguredEngine], topology: Topology) -> None:
        self._engines = list(engines)
        self._topology = topology
        self._hosts: dict[Address, ConfiguredEngine] = {}
        self._metastores: dict[Address, _Database] = {}
        self._locations: list[tuple[Address, _Database]] = []
        # For each catalog on a metastore of the config file, all of that metastore's catalogs.
        self.siblings: dict[str, tuple[str, ...]] = {}
        for engine in self._engines:
            self._add_engine(engine)
        self._locations.sort(key=lambda location: -len(location[0].folder))
        self._added_hosts: dict[Address, str] = {}
        self._registered: list[_Database] = []
        for connection in topology.connections.values():
            addresses = [(parse_address(at), database) for at, database in connection.addresses]
            if connection.is_federated and connection.engine:
                self._added_hosts |= {at: connection.engine.name for at, _ in addresses}
            # A declared database whose catalogs are all excluded still hides its names.
            elif (catalogs := connection.catalogs) or connection.origin is Origin.CONFIG_FILE:
                names = tuple(catalog.name for catalog in catalogs)
                prefixes = {*names, *(name for c in catalogs for name in c.bound_as.values())}
                scheme = catalogs[0].scheme if catalogs else None
                self._registered += [
                    _Database(at, database, names, prefixes, scheme, at.servers)
                    for at, database in addresses
                ]

    def matches(self, name: ParsedName) -> Matches:
        """Find the systems that a name may belong to. It is external if there are none."""
        registered = self._registered_matches(name)
        if registered and name.address.host:
            return registered
        return registered + self._declared_matches(name)

    def is_in_unknown_account(self, name: ParsedName) -> bool:
        """Whether it is a Glue name, while a Glue catalog is registered with no account id."""
        return name.address.platform == "glue" and any(
            each.scheme.platform == "glue" and not each.connection.addresses
            for each in self._topology.catalogs.values()
        )

    def is_declared(self, namespace: str) -> bool:
        """Whether the config file gives this namespace to an engine or to one of its metastores."""
        return (address := parse_address(namespace)) in self._hosts or address in self._metastores

    def _add_engine(self, engine: ConfiguredEngine) -> None:
        addresses = engine.client.addresses
        self._hosts |= dict.fromkeys(map(parse_address, addresses.namespaces), engine)
        scheme = engine.config.scheme if addresses.is_laid_out_by_name else None
        for metastore in addresses.metastores:
            catalogs = tuple(map(engine.catalog_name, metastore.catalogs))
            self.siblings |= dict.fromkeys(catalogs, catalogs)
            for at in map(parse_address, metastore.namespaces):
                self._metastores[at] = _Database(at, None, catalogs, catalogs)
            for at in map(parse_address, metastore.locations):
                self._locations.append((at, _Database(at, None, catalogs, catalogs, scheme)))

    def _registered_matches(self, name: ParsedName) -> Matches:
        form, address, parts = name
        if form is NameForm.TABLE and (engine := self._added_hosts.get(address)):
            bound = self._topology.bound(engine, parts[0]) if len(parts) == 3 else None
            return [CatalogMatch.in_catalog(bound, *parts[1:]) if bound else None]
        return _database_matches(self._registered, name)

    def _declared_matches(self, name: ParsedName) -> Matches:
        form, address, parts = name
        exact = self._metastores.get(address)
        if found := _database_matches([exact] if exact else self._metastores.values(), name):
            return found
        if form is NameForm.TABLE and (engine := self._engine_at(address)):
            if len(parts) != 3:
                return [None]
            named = engine.catalog_name(parts[0])
            catalogs = [named, *self.siblings.get(named.lower(), ())]
            return [CatalogMatch(catalogs, parts[1], parts[2], engine.config.scheme, engine.name)]
        for root, metastore in self._locations:
            if (rest := address.below(root)) is None:
                continue
            if not metastore.scheme:
                return [_table_in(metastore, name) if form is NameForm.TABLE else None]
            # Here only the path names a table. A producer's own name for it may be another's.
            if form is NameForm.TABLE or not rest[1:]:
                return [None]
            return [CatalogMatch(metastore.catalogs, rest[0], rest[1], metastore.scheme)]
        return []

    def _engine_at(self, address: Address) -> ConfiguredEngine | None:
        if address in self._hosts:
            return self._hosts[address]
        match [each for each in self._engines if each.config.scheme.platform == address.platform]:
            case [only] if only.client.addresses.is_host_uncertain or not address.host:
                return only
        return None


def _database_matches(databases: Iterable[_Database], name: ParsedName) -> Matches:
    form, address, parts = name
    if form is not NameForm.TABLE:
        return []
    found: dict[tuple[str, ...], CatalogMatch | None] = {}
    servers = {each for each in address.servers if not each.endswith(SHARED_PORTS)}
    for each in databases:
        is_there = address in (each.address, Address(each.address.platform))
        if is_there or not servers.isdisjoint(each.servers):
            match = _table_in(each, name)
            # A name that is too short to tell its database may still be in this one.
            is_short = address.host and len(parts) < NAME_PARTS.get(each.address.platform, 0)
            if match or each.database is None or is_short:
                usable = match if each.catalogs else None
                found[each.catalogs] = found.get(each.catalogs) or usable
    return list(found.values())


def _table_in(database: _Database, name: ParsedName) -> CatalogMatch | None:
    _, address, parts = name
    if len(parts) == 2:
        may_omit = bool(address.host) and address.platform in OMITS_DATABASE
        is_table = database.database is None or may_omit
    elif database.database is None:
        is_table = len(parts) == 3 and parts[0].lower() in (*database.prefixes, SPARK_CATALOG)
    else:
        is_table = len(parts) == 3 and parts[0].lower() == database.database.lower()
    catalogs, scheme = database.catalogs, database.scheme
    return CatalogMatch(catalogs, parts[-2], parts[-1], scheme) if is_table else None
