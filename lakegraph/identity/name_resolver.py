"""Resolves one reported name to an engine's table, or to an external dataset."""

import hashlib
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import lru_cache, partial

from sqlalchemy import Connection

from lakegraph.identity.matching import CatalogMatch, CatalogMatcher
from lakegraph.identity.parsing import NameForm, ParsedName, parse_name
from lakegraph.model.batches import grouped
from lakegraph.model.entities import EntityKind
from lakegraph.model.partitions import dataset_folder
from lakegraph.model.paths import TablePath, folded_path, qualified_name, quoted
from lakegraph.model.urn import DatasetUrn, UrnScheme, dataset_urn, dotted, escaped
from lakegraph.platforms import FILE_SYSTEMS, FOLDS_CASE
from lakegraph.store.column_types import among
from lakegraph.store.names import Name, NameKind
from lakegraph.store.snapshot import StoredListing, read_catalogs, read_listings
from lakegraph.store.tables import relations
from lakegraph.topology.model import Topology
from lakegraph.topology.router import Router

# Raise it when a change here gives stored names another meaning: stores are then derived anew.
RULES_VERSION = 5
# DataHub lists a model as a dataset of its own, beside the table that it builds.
MODELLING_TOOLS = ("dbt", "sqlmesh")


class Rank(IntEnum):
    """How good a name is, best first. An entity takes the URN of its best name."""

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
class ResolvedName:
    """What one reported name means by itself."""

    urn: str
    rank: Rank
    platform: str
    name: str
    qualified_name: str
    kind: str = EntityKind.DATASET
    # Whether an engine decides who sees it, even if no table of that engine matches.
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


class NameResolver:
    """Resolves each reported name by itself, against the engines, the topology and the snapshot."""

    def __init__(self, router: Router) -> None:
        self._engines = router.discovering
        self._read_topology = router.reader.read
        self._matcher = lru_cache(maxsize=4)(partial(CatalogMatcher, self._engines))
        # The addresses that the config file gives to engines with catalogs of their own.
        self.declared = self._matcher(Topology())
        self.schemes = frozenset(engine.config.scheme for engine in self._engines)

    @property
    def fingerprint(self) -> str:
        """A hash that changes when the config file could give stored names another meaning."""
        engines = [
            (e.config.scheme, e.catalog_name(""), replace(e.client.addresses, storage_schemas=()))
            for e in self._engines
        ]
        basis = (RULES_VERSION, sorted(map(repr, engines)))
        return hashlib.sha256(repr(basis).encode()).hexdigest()

    def resolve(self, db: Connection, names: Mapping[int, Name]) -> dict[int, ResolvedName]:
        """Resolve names, keyed by any ids, as this transaction sees the store."""
        topology = self._read_topology(db)
        read = {id_: self._match(name, topology) for id_, name in names.items()}
        matches = [match for _, match in read.values() if match]
        if not matches:
            return {id_: external for id_, (external, _) in read.items()}
        keys = {folded_path([match.schema, match.table]) for match in matches}
        listings = read_listings(db, among(relations.c.table_key, keys))
        by_path = grouped(listings, lambda listing: folded_path(listing.path))
        catalogs = read_catalogs(db, with_removed=True)
        schemes = {catalog.name: catalog.scheme for catalog in catalogs}
        discovered = {c.name for c in catalogs if not (c.is_removed or c.connection)}

        def resolved(external: ResolvedName, match: CatalogMatch) -> ResolvedName:
            if followed := self._through_binding(match, topology, discovered):
                return _in_snapshot(followed, external, by_path, schemes)
            return replace(external, is_governed=True)

        return {
            id_: resolved(external, match) if match else external
            for id_, (external, match) in read.items()
        }

    def own_names(self, bound_as: Iterable[tuple[str, str]]) -> set[str]:
        """Return the names that these bound catalogs would have as their engines' own."""
        engines = {engine.name: engine for engine in self._engines}
        return {engines[e].catalog_name(name) for e, name in bound_as if e in engines}

    def _through_binding(
        self, match: CatalogMatch, topology: Topology, discovered: Collection[str]
    ) -> CatalogMatch | None:
        """Follow an engine's name for a registered catalog to that catalog.

        Returns None if a registered catalog only happens to have the same name.
        """
        name = match.catalogs[0].lower()
        namesake = topology.catalogs.get(name)
        if not match.scheme or (namesake and namesake.scheme == match.scheme and not match.engine):
            return match
        for engine in self._engines:
            is_meant = engine.config.scheme == match.scheme and name not in discovered
            prefix = engine.config.options.catalog_prefix
            if (match.engine == engine.name or (is_meant and not match.engine)) and (
                bound := name.startswith(prefix)
                and topology.bound(engine.name, name[len(prefix) :])
            ):
                return CatalogMatch.in_catalog(bound, match.schema, match.table)
        return None if namesake else match

    def _match(self, name: Name, topology: Topology) -> tuple[ResolvedName, CatalogMatch | None]:
        """Return what a name means if no table is found for it, and where to look for one."""
        if name.kind == NameKind.URN:
            return _catalog_object(name)
        parsed = parse_name(name.namespace, name.name, is_table=name.kind == NameKind.TABLE)
        external, matcher = _external(parsed, name.name), self._matcher(topology)
        matches = matcher.matches(parsed)
        if matches or matcher.is_in_unknown_account(parsed):
            # A name that fits several systems joins none of them, and any of them may hide it.
            return replace(external, is_governed=True), matches[0] if len(matches) == 1 else None
        if urn := DatasetUrn.parse(external.urn):
            urn = _in_own_env(urn)
            # However it was spelt, a name with the URN of an engine's table is that table.
            namesake = topology.catalogs.get(urn.parts[-3]) if urn.scheme else None
            if urn.scheme in self.schemes or (namesake and namesake.scheme == urn.scheme):
                return external, CatalogMatch.of_urn(urn)
        return external, None


def _in_own_env(urn: DatasetUrn) -> DatasetUrn:
    """Read the environment that a namespace gives after its platform, as in `trino+dev`."""
    platform, _, env = urn.platform.partition("+")
    return DatasetUrn(platform, urn.parts, env.upper().replace("-", "_")) if env else urn


def _catalog_object(name: Name) -> tuple[ResolvedName, CatalogMatch | None]:
    _, kind, text = name
    resolved = ResolvedName(text, Rank.ENGINE_TABLE, "", "", "", kind, is_governed=True)
    return resolved, CatalogMatch.of_urn(urn) if (urn := DatasetUrn.parse(text)) else None


def _in_snapshot(
    match: CatalogMatch,
    external: ResolvedName,
    listings: Mapping[str, list[StoredListing]],
    schemes: Mapping[str, UrnScheme],
) -> ResolvedName:
    candidates = [
        listing
        for catalog in match.catalogs
        for listing in listings.get(folded_path([catalog, match.schema, match.table]), ())
    ]
    if candidates:
        spelt = (match.schema, match.table)
        best = min(candidates, key=lambda c: (c.is_removed, c.path[1:] != spelt, c.home is None))
        path = best.path._replace(catalog=best.home or best.path.catalog)
        scheme = schemes.get(path.catalog, schemes[best.path.catalog])
        return _engine_table(scheme, path, Rank.ENGINE_TABLE)
    path = TablePath(match.catalogs[0], match.schema, match.table)
    folded = TablePath(*map(str.lower, path))
    if match.scheme:
        return _engine_table(schemes.get(folded.catalog, match.scheme), folded, Rank.ENGINE_NAME)
    return replace(external, is_governed=True, catalog=path.catalog)


def _engine_table(scheme: UrnScheme, path: TablePath, rank: Rank) -> ResolvedName:
    names = (scheme.table(*path), rank, scheme.platform, path.table, qualified_name(path))
    return ResolvedName(*names, is_governed=True, catalog=path.catalog, schema=path.schema)


def _external(spelling: ParsedName, text: str) -> ResolvedName:
    form, address, parts = spelling
    platform = address.platform
    if form is NameForm.PATH:
        path = "/".join(address._replace(folder=dataset_folder(address.folder)).segments)
        shown = path if address.host else f"/{path}"
        urn = dataset_urn(platform, escaped(shown))
        return ResolvedName(urn, Rank.PATH, platform, shown.rpartition("/")[2] or shown, shown)
    instance = "/".join(address.segments)
    if form is NameForm.TOPIC:
        urn = dataset_urn(platform, f"{dotted([instance])}.{escaped(parts[0])}".removeprefix("."))
        return ResolvedName(urn, Rank.TOPIC, platform, parts[0], parts[0])
    rank = Rank.TABLE if instance else Rank.HOSTLESS_TABLE
    if platform in MODELLING_TOOLS:
        rank = Rank.WAREHOUSE_TABLE
    if platform in FILE_SYSTEMS:
        rank, platform, instance = Rank.WAREHOUSE_TABLE, "hive", f"{platform}:/{instance}"
    # PostgreSQL keeps the case of a name in quotes.
    kept = {part for part in parts if quoted(part) in text} if platform == "postgres" else ()
    folded = [p if p in kept else p.lower() for p in parts] if platform in FOLDS_CASE else parts
    urn = dataset_urn(platform, dotted([instance, *folded] if instance else folded))
    schema = parts[-2] if len(parts) > 1 else None
    hostless = dataset_urn(platform, dotted(folded)) if rank is Rank.TABLE else None
    return ResolvedName(
        urn, rank, platform, parts[-1], qualified_name(parts), schema=schema, hostless_urn=hostless
    )
