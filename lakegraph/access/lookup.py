"""Finds the entity that a ref names. A hidden entity is None, exactly like a missing one."""

from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from lakegraph.access.column_lookup import ColumnLookup
from lakegraph.access.external_columns import ExternalColumns
from lakegraph.access.former_names import FormerNames
from lakegraph.access.graph import GraphVisibility
from lakegraph.access.paths import Found, PathFinder
from lakegraph.access.reserved import ReservedSchemas
from lakegraph.access.tree import Tree
from lakegraph.access.typed_names import column_readings, container_reading, only_match
from lakegraph.identity.aliases import as_reported, urns_matching
from lakegraph.identity.name_resolver import NameResolver
from lakegraph.model.batches import batched
from lakegraph.model.caller import Caller
from lakegraph.model.entities import Entity, Reported, Table
from lakegraph.model.errors import (
    BadInput,
    Forbidden,
    InputPath,
    LakegraphError,
    NotFound,
    ReservedSchema,
    attempt,
    input_at,
    outcome_of,
    split_errors,
    unwrap,
)
from lakegraph.model.paths import TablePath, split_name
from lakegraph.model.urn import CONTAINER_PREFIX, DatasetUrn, Ref, UrnScheme, split_column, urn_of
from lakegraph.store.graph import vertices_by_any_urn
from lakegraph.store.graph_cache import cached_vertices_by_urn
from lakegraph.store.names import Name, NameKind
from lakegraph.store.snapshot import container_paths
from lakegraph.store.store import Store
from lakegraph.topology.router import Router

MAX_PATH_PARTS = 64


@dataclass(eq=False)
class Lookup:
    """Resolves ids, URNs, paths and names to the entities that a caller sees."""

    _store: Store
    _engine_schemes: Iterable[UrnScheme]
    _router: Router
    _name_resolver: NameResolver
    _reserved: ReservedSchemas
    _tree: Tree
    _paths: PathFinder
    _graph: GraphVisibility
    _external_columns: ExternalColumns
    _former_names: FormerNames

    def __post_init__(self) -> None:
        self._schemes = {(scheme.platform, scheme.instance) for scheme in self._engine_schemes}
        self._columns = ColumnLookup(self._paths, self._external_columns, self._former_names)

    async def find(
        self, caller: Caller, refs: Sequence[Ref], *, recheck: bool = True
    ) -> list[Found]:
        """With `recheck`, the engine is asked again about what its cached listing lacks."""
        found: dict[int, Found] = {}
        targets, malformed = split_errors({i: attempt(_urn_or_path, r) for i, r in enumerate(refs)})
        urns = {index: target for index, target in targets.items() if isinstance(target, str)}
        by_urn = await self.by_urns(caller, urns.values(), recheck=recheck)
        found.update((index, by_urn[urn]) for index, urn in urns.items())
        paths = {index: (None, path) for index, path in targets.items() if isinstance(path, tuple)}
        by_path = await self._paths.find(caller, [*paths.values()], recheck=recheck)
        found.update(zip(paths, by_path, strict=True))
        if reported := {index: ref.reported for index, ref in enumerate(refs) if ref.reported}:
            datasets = await self._by_reported_names(caller, [*reported.values()])
            found.update(zip(reported, datasets, strict=True))
        names = {index: ref.name for index, ref in enumerate(refs) if ref.name is not None}
        by_name = await self._by_names(caller, set(names.values()), recheck) if names else {}
        found.update((index, by_name[name]) for index, name in names.items())
        return [malformed.get(index) or found[index] for index in range(len(refs))]

    async def one(self, caller: Caller, ref: Ref, at: InputPath) -> Entity | None:
        """Find one entity. `at` is the ref's path in the request's input, for errors."""
        with input_at(*at):
            (found,) = await self.find(caller, [ref])
            return unwrap(found)

    async def require(self, caller: Caller, ref: Ref, at: InputPath = ("input", "ref")) -> Entity:
        """Find the entity that a mutation is to change, or raise."""
        if entity := await self.one(caller, ref, at):
            return entity
        await self.refuse_reserved(caller, ref)
        raise NotFound("Nothing that you can see has that ref.", inputPath=list(at))

    async def refuse_reserved(self, caller: Caller, ref: Ref) -> None:
        """Raise if the ref names a reserved schema, whether or not anything exists there."""
        schemas = await self._schemas_named_by(caller, ref)
        if any(self._reserved.is_reserved(*path[:2]) for path in schemas):
            raise ReservedSchema("Nothing in a reserved schema can be changed.")

    async def by_urns(
        self, caller: Caller, urns: Iterable[str], *, recheck: bool
    ) -> dict[str, Found]:
        if not (split := {urn: split_column(urn) for urn in urns}):
            return {}
        parents = await self._by_entity_urns(caller, {urn for urn, _ in split.values()}, recheck)
        found = {urn: parents[parent] for urn, (parent, _) in split.items()}
        if not (columns := {urn: (found[urn], path) for urn, (_, path) in split.items() if path}):
            return found
        return found | await self._columns.find(caller, columns, recheck)

    async def by_reported_name(self, caller: Caller, namespace: str, name: str) -> Found:
        return (await self._by_reported_names(caller, [(namespace, name)]))[0]

    async def _by_reported_names(
        self, caller: Caller, wanted: Sequence[tuple[str, str]]
    ) -> list[Found]:
        kinds = (NameKind.DATASET, NameKind.TABLE)
        urns = await self._urns_of_names(caller, [Name(k, *each) for each in wanted for k in kinds])
        found = await self.by_urns(caller, urns, recheck=True)
        return [found[one] or found[other] for one, other in batched(urns, len(kinds))]

    async def _urns_of_names(
        self, caller: Caller, names: Sequence[Name], recheck: bool = True
    ) -> list[str]:
        """Return each name's URN, after asking the engine about those that match no table."""
        resolved = await self._store.read(self._name_resolver.resolve, dict(enumerate(names)))
        if unmatched := {p.unmatched_path for p in resolved.values() if p.unmatched_path}:
            for found in (
                await self._paths.find_tables(caller, unmatched, recheck=recheck)
            ).values():
                unwrap(found)
            resolved = await self._store.read(self._name_resolver.resolve, dict(enumerate(names)))
        return [resolved[index].urn for index in range(len(names))]

    async def _by_entity_urns(
        self, caller: Caller, urns: set[str], recheck: bool
    ) -> dict[str, Found]:
        """Find the entities of URNs that are not columns'."""
        found: dict[str, Found] = dict.fromkeys(urns)
        containers = [urn for urn in urns if urn.startswith(CONTAINER_PREFIX)]
        if containers:
            found |= await self._by_container_urns(caller, containers, recheck)
        homes = {urn: path for urn in urns if (path := self._table_path(urn))}
        found |= await self._tree.tables_by_urn(caller, homes)
        # The rest may be new, foreign or in a system schema, so their paths are followed.
        homes = {urn: path for urn, path in homes.items() if found[urn] is None}
        tables = await self._paths.find_tables(caller, set(homes.values()), recheck=recheck)
        for urn, home in homes.items():
            table = tables[home]
            if not isinstance(table, Table) or table.schema.catalog.scheme.table(*home) == urn:
                found[urn] = table
        if rest := [urn for urn in urns.difference(containers) if found[urn] is None]:
            vertices = await cached_vertices_by_urn(self._store, caller.workspace, rest)
            if former := [urn for urn in rest if urn not in vertices]:
                moved = await self._store.read(vertices_by_any_urn, caller.workspace, former)
                hidden = await self._former_names.hidden_among(caller, moved) if moved else ()
                vertices |= {urn: vertex for urn, vertex in moved.items() if urn not in hidden}
            revealed = await self._graph.visible_entities(caller, vertices.values())
            for urn, vertex in vertices.items():
                # An engine may still list a table that its source has removed.
                if not (vertex.is_removed and isinstance(revealed[vertex.id], Reported)):
                    found[urn] = revealed[vertex.id]
        return found

    async def _by_container_urns(
        self, caller: Caller, urns: Sequence[str], recheck: bool
    ) -> dict[str, Found]:
        paths = await self._store.read(container_paths, urns)
        outage = None
        if len(paths) < len(urns):
            # It may be new, and its URN is a hash that no engine knows, so list all containers.
            catalogs = await outcome_of(self._tree.catalogs(caller))
            if isinstance(catalogs, LakegraphError):
                return dict.fromkeys(urns, catalogs)
            _, failed = split_errors(await self._tree.schemas(caller, catalogs))
            outage = next((e for e in failed.values() if not isinstance(e, Forbidden)), None)
            paths = await self._store.read(container_paths, urns)
        from_root = [(None, path) for path in paths.values()]
        found = await self._paths.find(caller, from_root, recheck=recheck)
        known = dict(zip(paths, found, strict=True))
        return {urn: known.get(urn, outage) for urn in urns}

    async def dataset_named(self, caller: Caller, name: str) -> Found:
        """Find a dataset by name, and never a column, a schema or a catalog."""
        matches = await self._datasets_named(caller, [name], recheck=True)
        return attempt(partial(only_match, name), matches[name])

    async def _by_names(
        self, caller: Caller, names: Collection[str], recheck: bool
    ) -> dict[str, Found]:
        """Find datasets by name. A name that is no dataset's may be a column's or a container's."""
        matches = await self._datasets_named(caller, names, recheck)
        if rest := [name for name in names if not matches[name]]:
            readings = {name: list(column_readings(name)) for name in rest}
            parents = {parent for each in readings.values() for parent, _ in each}
            datasets = await self._datasets_named(caller, parents, recheck)
            columns = {
                (name, parent, index): (dataset, path)
                for name in rest
                for parent, path in readings[name]
                for index, dataset in enumerate(datasets[parent])
            }
            found = await self._columns.find(caller, columns, recheck)
            paths = {name: (None, path) for name in rest if (path := container_reading(name))}
            containers = await self._paths.find(caller, [*paths.values()], recheck=recheck)
            for (name, *_), column in found.items():
                matches[name].append(column)
            for name, container in zip(paths, containers, strict=True):
                # An engine's outage must not hide the column of a dataset that no engine lists.
                if not (isinstance(container, LakegraphError) and any(matches[name])):
                    matches[name].append(container)
        return {name: attempt(partial(only_match, name), matches[name]) for name in names}

    async def _datasets_named(
        self, caller: Caller, names: Collection[str], recheck: bool
    ) -> dict[str, list[Found]]:
        """List the datasets that each name could mean, with the failures to find out."""
        if not names:
            return {}
        homes = {name: self._table_paths_in(name) for name in names}
        urns = await self._store.read(urns_matching, caller.workspace, names)
        matches: dict[str, list[Found]] = {name: [] for name in names}
        for name in names:
            if reported := as_reported(name):
                aliased = await outcome_of(self._urns_of_names(caller, reported, recheck))
                if isinstance(aliased, LakegraphError):
                    matches[name].append(aliased)
                else:
                    urns[name].update(aliased)
        every_home = {home for each in homes.values() for home in each}
        tables = await self._paths.find_tables(caller, every_home, recheck=recheck)
        others = await self.by_urns(caller, set().union(*urns.values()), recheck=False)
        for name in names:
            matches[name] += filter(None, (tables[home] for home in homes[name]))
            matches[name] += filter(None, (others[urn] for urn in urns[name]))
        return matches

    def _table_paths_in(self, name: str) -> Collection[TablePath]:
        with suppress(BadInput):
            parts = split_name(name)
            schemes = self._schemes_of(parts[-3]) if parts[2:] else ()
            has_platform = any(parts[0].lower() == platform for platform, _ in schemes)
            if len(parts) == 3 or (len(parts) == 4 and has_platform):
                return [TablePath(*parts[-3:])]
        return []

    def _table_path(self, urn: str) -> TablePath | None:
        dataset = DatasetUrn.parse(urn)
        if not (dataset and dataset.scheme):
            return None
        scheme, path = (dataset.platform, dataset.scheme.instance), TablePath(*dataset.parts[-3:])
        return path if scheme in self._schemes_of(path.catalog) else None

    def _schemes_of(self, catalog: str) -> Collection[tuple[str, str | None]]:
        if registered := self._router.topology.catalogs.get(catalog.lower()):
            return [(registered.scheme.platform, registered.scheme.instance)]
        return self._schemes

    async def _schemas_named_by(self, caller: Caller, ref: Ref) -> Collection[Sequence[str]]:
        """Return the catalog and schema that a ref itself names, not one behind an alias."""
        target = _urn_or_path(ref)
        if isinstance(target, tuple):
            return [target] if len(target) > 1 else []
        if target is None:
            name = ref.name or ""
            tables = (name, *(parent for parent, _ in column_readings(name)))
            schema = [path] if (path := container_reading(name)) and path[1:] else []
            return [*schema, *(home for each in tables for home in self._table_paths_in(each))]
        entity_urn, _ = split_column(target)
        if home := self._table_path(entity_urn):
            return [home]
        stored = await self._store.read(container_paths, [entity_urn])
        schemas = [path for path in stored.values() if path[1:]]
        catalogs = await self._paths.find(caller, [(None, s[:1]) for s in schemas], recheck=False)
        return schemas if any(map(unwrap, catalogs)) else []


def _urn_or_path(ref: Ref) -> str | tuple[str, ...] | None:
    """Validate a ref, and return its URN or path. Returns None for a name, which may be either."""
    try:
        if ref.path is not None:
            if not 0 < len(ref.path) <= MAX_PATH_PARTS or not all(ref.path):
                raise BadInput(f"A path needs 1 to {MAX_PATH_PARTS} parts, none of them empty.")
            return tuple(ref.path)
        urn = ref.urn if ref.id is None else urn_of(ref.id)
        if urn is not None:
            split_column(urn)
        return urn
    except BadInput as error:
        field = "path" if ref.path is not None else "urn" if ref.id is None else "id"
        raise error.under(field) from None
