"""What one reported name means on its own: an engine's table, or something outside."""

import hashlib
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cached_property

from sqlalchemy import Connection

from lakegraph.engines.registry import ConfiguredEngine
from lakegraph.identity.claims import (
    Claim,
    in_metastore,
    may_be_in_unknown_account,
    registered_claims,
)
from lakegraph.identity.spelling import Address, Form, Spelling, read_address, read_name
from lakegraph.model.batches import grouped
from lakegraph.model.entities import EntityKind
from lakegraph.model.paths import TablePath, folded_path, qualified_name
from lakegraph.model.register import Register
from lakegraph.model.urn import DatasetUrn, UrnScheme, dataset_urn, dotted, escaped
from lakegraph.platforms import FILE_SYSTEMS, FOLDS_CASE
from lakegraph.store.column_types import among
from lakegraph.store.names import Name, NameKind
from lakegraph.store.register import read_register
from lakegraph.store.snapshot import Listing, read_catalogs, read_listings
from lakegraph.store.tables import relations

# Raise it when a change here gives stored names another meaning: stores are then derived anew.
RULES_VERSION = 4
# DataHub lists a model as a dataset of its own, beside the table that it builds.
MODELLING_TOOLS = ("dbt", "sqlmesh")


class Rank(IntEnum):
    """An entity takes the URN of its best name."""

    ENGINE_TABLE = 0
    # Spelt as an engine's table that the snapshot does not have.
    ENGINE_NAME = 1
    TABLE = 2
    HOSTLESS_TABLE = 3
    # A table's name, qualified only by the folder of its warehouse or by what builds it.
    WAREHOUSE_TABLE = 4
    PATH = 5
    TOPIC = 6


@dataclass(frozen=True, slots=True)
class Placement:
    urn: str
    rank: Rank
    platform: str
    name: str
    qualified_name: str
    kind: str = EntityKind.DATASET
    is_governed: bool = False
    catalog: str | None = None
    schema: str | None = None
    # For a table on a host: the URN of the same name with no host.
    hostless_urn: str | None = None

    @property
    def table_key(self) -> str | None:
        return folded_path([self.schema, self.name]) if self.schema else None

    @property
    def unmatched_path(self) -> TablePath | None:
        """Where an engine would list it, if the snapshot has no such table."""
        if self.catalog and self.schema and self.rank is not Rank.ENGINE_TABLE:
            return TablePath(self.catalog, self.schema, self.name)
        return None


class Naming:
    """The configured engines, as lineage events name them."""

    def __init__(self, engines: Iterable[ConfiguredEngine]) -> None:
        self._engines = list(engines)
        self._hosts: dict[Address, ConfiguredEngine] = {}
        self._metastores: dict[Address, list[str]] = {}
        self._siblings: dict[str, list[str]] = {}
        self._locations: list[tuple[Address, list[str], UrnScheme | None]] = []
        for engine in self._engines:
            addresses = engine.client.addresses
            self._hosts |= dict.fromkeys(map(read_address, addresses.namespaces), engine)
            for metastore in addresses.metastores:
                catalogs = list(map(engine.catalog_name, metastore.catalogs))
                self._siblings |= dict.fromkeys(catalogs, catalogs)
                self._metastores |= dict.fromkeys(map(read_address, metastore.namespaces), catalogs)
                scheme = engine.scheme if addresses.is_laid_out_by_name else None
                self._locations += [
                    (read_address(at), catalogs, scheme) for at in metastore.locations
                ]
        self._locations.sort(key=lambda location: -len(location[0].folder))

    @cached_property
    def schemes(self) -> frozenset[UrnScheme]:
        return frozenset(engine.scheme for engine in self._engines)

    @property
    def fingerprint(self) -> str:
        """Changes when the same names could resolve differently."""
        engines = [
            (e.scheme, e.settings.catalog_prefix, replace(e.client.addresses, own_schemas=()))
            for e in self._engines
        ]
        return hashlib.sha256(
            repr((RULES_VERSION, sorted(map(repr, engines)))).encode()
        ).hexdigest()

    def place(self, db: Connection, names: Mapping[int, Name]) -> dict[int, Placement]:
        register = read_register(db)
        read = {id_: self._read(name, register) for id_, name in names.items()}
        claims = [claim for _, claim in read.values() if claim]
        if not claims:
            return {id_: outside for id_, (outside, _) in read.items()}
        keys = {folded_path([claim.schema, claim.table]) for claim in claims}
        listings = read_listings(db, among(relations.c.table_key, keys))
        by_path = grouped(listings, lambda listing: folded_path(listing.path))
        catalogs = read_catalogs(db, with_removed=True)
        schemes = {catalog.name: catalog.scheme for catalog in catalogs}
        own = {c.name for c in catalogs if not (c.is_removed or c.connection)}

        def settled(outside: Placement, claim: Claim) -> Placement:
            if followed := self._through_binding(claim, register, own):
                return _settle(followed, outside, by_path, schemes)
            return replace(outside, is_governed=True)

        return {
            id_: settled(outside, claim) if claim else outside
            for id_, (outside, claim) in read.items()
        }

    @property
    def declared_catalogs(self) -> Collection[str]:
        """Those that the config file says are on a metastore."""
        return self._siblings

    def holds(self, namespace: str) -> bool:
        """Whether the config file gives that namespace to an engine or to one of its metastores."""
        return (address := read_address(namespace)) in self._hosts or address in self._metastores

    def own_names(self, bound_as: Iterable[tuple[str, str]]) -> set[str]:
        """What the engines would call these catalogs, were they their own."""
        engines = {engine.name: engine for engine in self._engines}
        return {engines[e].catalog_name(name) for e, name in bound_as if e in engines}

    def _through_binding(
        self, claim: Claim, register: Register, own: Collection[str]
    ) -> Claim | None:
        """An engine's name for a registered catalog means that catalog. A namesake does not."""
        name = claim.catalogs[0].lower()
        namesake = register.catalogs.get(name)
        if not claim.scheme or (namesake and namesake.scheme == claim.scheme and not claim.engine):
            return claim
        for engine in self._engines:
            is_meant = engine.scheme == claim.scheme and name not in own
            prefix = engine.settings.catalog_prefix
            if (claim.engine == engine.name or (is_meant and not claim.engine)) and (
                bound := name.startswith(prefix)
                and register.bound(engine.name, name[len(prefix) :])
            ):
                return Claim.on(register, bound, claim.schema, claim.table)
        return None if namesake else claim

    def _read(self, name: Name, register: Register) -> tuple[Placement, Claim | None]:
        if name.kind == NameKind.URN:
            return _catalog_object(name)
        spelling = read_name(name.namespace, name.name, is_table=name.kind == NameKind.TABLE)
        outside = _outside(spelling)
        if claims := registered_claims(register, spelling):
            # Which of several it means cannot be told, and any of them may hide it.
            is_certain = not claims[1:] and (spelling.address.host or not self._claim(spelling)[0])
            return replace(outside, is_governed=True), claims[0] if is_certain else None
        is_governed, claim = self._claim(spelling)
        is_governed |= may_be_in_unknown_account(register, spelling)
        if not is_governed and (urn := DatasetUrn.parse(outside.urn)):
            urn = _in_own_env(urn)
            # However it was spelt, a name with the URN of an engine's table is that table.
            namesake = register.catalogs.get(urn.parts[-3]) if urn.scheme else None
            if urn.scheme in self.schemes or (namesake and namesake.scheme == urn.scheme):
                return outside, Claim.of(urn)
        return replace(outside, is_governed=is_governed), claim

    def _claim(self, spelling: Spelling) -> tuple[bool, Claim | None]:
        form, address, parts = spelling
        if form is Form.TABLE and (catalogs := self._metastores.get(address)):
            return True, _in_metastore(catalogs, parts)
        if form is Form.TABLE and not address.host and (declared := self._declared(address)):
            # Which of several it means cannot be told, and any of them may hide it.
            return True, None if declared[1:] else _in_metastore(list(declared[0]), parts)
        if form is Form.TABLE and (engine := self._engine_at(address)):
            if len(parts) != 3:
                return True, None
            named = engine.catalog_name(parts[0])
            catalogs = [named, *self._siblings.get(named.lower(), ())]
            return True, Claim(catalogs, parts[1], parts[2], engine.scheme, engine.name)
        for root, catalogs, scheme in self._locations:
            if (rest := address.below(root)) is None:
                continue
            if form is Form.TABLE:
                # Where a path names its table, a producer's own name for it may be another table's.
                return True, None if scheme else _in_metastore(catalogs, parts)
            return True, Claim(catalogs, rest[0], rest[1], scheme) if scheme and rest[1:] else None
        return False, None

    def _declared(self, hostless: Address) -> list[tuple[str, ...]]:
        """The catalogs of each metastore of that platform."""
        alike = [at for at in self._metastores if Address(at.platform) == hostless]
        return list({tuple(self._metastores[at]) for at in alike})

    def _engine_at(self, address: Address) -> ConfiguredEngine | None:
        if address in self._hosts:
            return self._hosts[address]
        match [engine for engine in self._engines if engine.kind.platform == address.platform]:
            case [only] if only.client.addresses.is_host_uncertain or not address.host:
                return only
        return None


def _in_own_env(urn: DatasetUrn) -> DatasetUrn:
    """A namespace has no place for an environment but after its platform, as in `trino+dev`."""
    platform, _, env = urn.platform.partition("+")
    return DatasetUrn(platform, urn.parts, env.upper().replace("-", "_")) if env else urn


def _in_metastore(catalogs: list[str], parts: tuple[str, ...]) -> Claim | None:
    return Claim(catalogs, parts[-2], parts[-1]) if in_metastore(catalogs, parts) else None


def _catalog_object(name: Name) -> tuple[Placement, Claim | None]:
    placement = Placement(
        name.name, Rank.ENGINE_TABLE, "", "", "", name.namespace, is_governed=True
    )
    if urn := DatasetUrn.parse(name.name):
        return placement, Claim.of(urn)
    return placement, None


def _settle(
    claim: Claim,
    outside: Placement,
    listings: Mapping[str, list[Listing]],
    schemes: Mapping[str, UrnScheme],
) -> Placement:
    candidates = [
        listing
        for catalog in claim.catalogs
        for listing in listings.get(folded_path([catalog, claim.schema, claim.table]), ())
    ]
    if candidates:
        spelt = (claim.schema, claim.table)
        best = min(
            candidates, key=lambda it: (it.is_removed, it.path[1:] != spelt, it.home is None)
        )
        path = best.path._replace(catalog=best.home or best.path.catalog)
        scheme = schemes.get(path.catalog, schemes[best.path.catalog])
        return _engine_table(scheme, path, Rank.ENGINE_TABLE)
    path = TablePath(claim.catalogs[0], claim.schema, claim.table)
    folded = TablePath(*map(str.lower, path))
    if claim.scheme:
        return _engine_table(schemes.get(folded.catalog, claim.scheme), folded, Rank.ENGINE_NAME)
    return replace(outside, is_governed=True, catalog=path.catalog)


def _engine_table(scheme: UrnScheme, path: TablePath, rank: Rank) -> Placement:
    return Placement(
        scheme.table(*path),
        rank,
        scheme.platform,
        path.table,
        qualified_name(path),
        is_governed=True,
        catalog=path.catalog,
        schema=path.schema,
    )


def _outside(spelling: Spelling) -> Placement:
    form, address, parts = spelling
    platform = address.platform
    if form is Form.PATH:
        path = "/".join(address.segments)
        shown = path if address.host else f"/{path}"
        urn = dataset_urn(platform, escaped(shown))
        return Placement(urn, Rank.PATH, platform, shown.rpartition("/")[2] or shown, shown)
    instance = "/".join(address.segments)
    if form is Form.TOPIC:
        urn = dataset_urn(platform, f"{dotted([instance])}.{escaped(parts[0])}".removeprefix("."))
        return Placement(urn, Rank.TOPIC, platform, parts[0], parts[0])
    rank = Rank.TABLE if instance else Rank.HOSTLESS_TABLE
    if platform in MODELLING_TOOLS:
        rank = Rank.WAREHOUSE_TABLE
    if platform in FILE_SYSTEMS:
        rank, platform, instance = Rank.WAREHOUSE_TABLE, "hive", f"{platform}:/{instance}"
    folded = [part.lower() for part in parts] if platform in FOLDS_CASE else parts
    urn = dataset_urn(platform, dotted([instance, *folded] if instance else folded))
    schema = parts[-2] if len(parts) > 1 else None
    hostless = dataset_urn(platform, dotted(folded)) if rank is Rank.TABLE else None
    return Placement(
        urn, rank, platform, parts[-1], qualified_name(parts), schema=schema, hostless_urn=hostless
    )
