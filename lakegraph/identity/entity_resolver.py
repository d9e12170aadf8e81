"""Keeps entities and edges equal to what the facts imply, inside the writer's own transaction."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from sqlalchemy import select, true

from lakegraph.identity.absences import derive_absences, watched_names
from lakegraph.identity.column_renames import confirm_column_renames
from lakegraph.identity.datasets import derive_datasets
from lakegraph.identity.definitions import (
    ASSET_KINDS,
    DEFINED_KINDS,
    defined_in,
    derive_assets,
    derive_definitions,
)
from lakegraph.identity.edges import derive_edges, entities_of, names_of, with_readers
from lakegraph.identity.entity_rows import EntityRows, unlisted_names_of
from lakegraph.identity.jobs import derive_jobs, query_jobs_writing
from lakegraph.identity.name_resolver import NameResolver
from lakegraph.identity.parsing import parse_address
from lakegraph.identity.renames import Rename
from lakegraph.model.batches import batched, grouped
from lakegraph.model.connections import DatabaseAddress, Origin
from lakegraph.model.entities import EntityKind
from lakegraph.model.urn import UrnScheme
from lakegraph.store.column_types import among
from lakegraph.store.installation import read_value, write_value
from lakegraph.store.names import Name, NameKind, ensure_names, read_names
from lakegraph.store.tables import entities, entity_names, names, renames
from lakegraph.store.transaction import Transaction
from lakegraph.topology.model import Topology

REBUILD_BATCH = 5_000


@dataclass
class ChangedNames:
    """The names whose facts a write changed."""

    datasets: set[int] = field(default_factory=set)
    jobs: set[int] = field(default_factory=set)
    assets: set[int] = field(default_factory=set)
    definitions: set[int] = field(default_factory=set)
    # Names at which an edge became current, or was retired.
    edge_ends: set[int] = field(default_factory=set)
    # Names that an added, changed or retired edge points to.
    edge_targets: set[int] = field(default_factory=set)
    # The ends of such edges, where those are runs' inputs. The job's other inputs are not affected.
    inputs: set[tuple[int, int]] = field(default_factory=set)
    # Names that this write stored first, so that no earlier row can refer to them.
    new: set[int] = field(default_factory=set)
    # All the names in what was reported.
    mentioned: set[int] = field(default_factory=set)
    # Names that were dropped or deleted, or for which that was taken back.
    ended: set[int] = field(default_factory=set)
    has_column_renames: bool = False

    def add_ended(self, name_ids: Collection[int]) -> None:
        self.ended.update(name_ids)
        self.edge_targets.update(name_ids)

    def add(self, kind: str, name_id: int) -> None:
        if kind == NameKind.JOB:
            self.jobs.add(name_id)
        elif kind in DEFINED_KINDS:
            self.definitions.add(name_id)
        else:
            (self.assets if kind in ASSET_KINDS else self.datasets).add(name_id)


class _NameInput(NamedTuple):
    """What name resolution takes from one registered catalog, or from one engine's addresses."""

    catalog: str
    scheme: UrnScheme | None
    addresses: tuple[DatabaseAddress, ...]
    bound_as: tuple[tuple[str, str], ...]


def _name_inputs(topology: Topology) -> set[_NameInput]:
    inputs = {
        _NameInput(c.name, c.scheme, tuple(c.connection.addresses), tuple(c.bound_as.items()))
        for c in topology.catalogs.values()
    }
    for each in topology.connections.values():
        if each.addresses and (each.is_federated or each.origin is Origin.CONFIG_FILE):
            bound_as = ((each.engine.name, ""),) if each.engine else ()
            inputs.add(_NameInput("", None, tuple(each.addresses), bound_as))
    return inputs


class EntityResolver:
    """Derives entities and edges from the stored names and facts, as each write changes those."""

    def __init__(self, name_resolver: NameResolver) -> None:
        self.name_resolver = name_resolver

    def update(self, tx: Transaction, workspace: str, touched: ChangedNames) -> None:
        moved, left = set[int](), set[int]()
        rows = EntityRows(tx, workspace, touched.new)
        ends = touched.edge_ends - touched.datasets - touched.jobs
        # An entity that its source no longer lists stays while any of its names has an edge.
        if ends and (unlisted := unlisted_names_of(tx.db, ends)):
            for id_, name in read_names(tx.db, unlisted).items():
                touched.add(name.kind, id_)
        # A new report can bring an absent entity back, or put a former name to use again.
        watched = watched_names(tx.db, touched.mentioned - touched.new)
        touched.datasets.update(id_ for id_, is_former in watched.items() if is_former)
        if touched.datasets:
            moved, left = derive_datasets(rows, self.name_resolver, touched.datasets)
            touched.jobs |= query_jobs_writing(tx.db, moved - touched.new)
        if touched.jobs:
            moved_jobs, left_by_jobs = derive_jobs(rows, touched.jobs)
            moved, left = moved | moved_jobs, left | left_by_jobs
            if left_by_jobs:
                touched.definitions |= defined_in(tx.db, left_by_jobs)
        if touched.definitions:
            moved |= derive_definitions(rows, touched.definitions)
        if touched.assets:
            moved |= derive_assets(rows, touched.assets)
        watched |= watched_names(tx.db, moved & touched.new)
        moved -= touched.new
        if unsure := {*touched.ended, *watched, *moved}:
            deleted = derive_absences(tx, entities_of(tx.db, unsure) | left)
            moved |= names_of(tx.db, deleted) if deleted else set()
        derive_edges(tx, touched.edge_targets | with_readers(tx.db, moved), touched.inputs, left)
        if touched.has_column_renames or left:
            confirm_column_renames(tx)

    def name_of(self, tx: Transaction, workspace: str, kind: EntityKind, urn: str) -> int:
        return self.names_of(tx, workspace, {urn: kind})[urn]

    def names_of(
        self, tx: Transaction, workspace: str, kinds: Mapping[str, EntityKind]
    ) -> dict[str, int]:
        """Return the ids of the names under which catalog objects' annotations are stored.

        Both `kinds` and the result are keyed by URN.
        """
        wanted = (Name(NameKind.URN, kind, urn) for urn, kind in kinds.items())
        ids, new = ensure_names(tx, workspace, wanted)
        self.update(tx, workspace, ChangedNames(datasets=new, new=new))
        return {name.name: id_ for name, id_ in ids.items()}

    def rename(self, tx: Transaction, workspace: str, rename: Rename) -> None:
        tx.insert(renames, [rename._asdict()])
        self.update(tx, workspace, ChangedNames(datasets={rename.name_id, rename.new_id}))

    def follow_snapshot(self, tx: Transaction, table_keys: Collection[str]) -> None:
        """Resolve again the names that could mean tables which appeared, moved or were dropped."""
        query = select(names.c.workspace, names.c.id).join(entity_names)
        query = query.where(among(entity_names.c.table_key, table_keys))
        self._resolve_again(tx, tx.db.execute(query))

    def follow_topology(self, tx: Transaction, before: Topology, after: Topology) -> None:
        """Resolve again the names to which a change of the topology could give another meaning."""
        changed = _name_inputs(before) ^ _name_inputs(after)
        if not changed:
            return
        catalogs = {each.catalog for each in changed}
        catalogs |= self.name_resolver.own_names(pair for each in changed for pair in each.bound_as)
        places = [address.namespace for each in changed for address in each.addresses]
        named = [*places, *(each.scheme.platform for each in changed if each.scheme)]
        platforms = {parse_address(each).platform for each in named}
        servers = {server for at in places for server in parse_address(at).servers}
        namespaces = tx.db.scalars(select(names.c.namespace).distinct())
        parsed = {each: parse_address(each) for each in namespaces}
        alike = [n for n, at in parsed.items() if at.platform in platforms or at.servers & servers]
        e = entities.c
        query = select(names.c.workspace, names.c.id).select_from(names).join(entity_names)
        query = query.join(entities, e.id == entity_names.c.entity_id).where(
            e.kind == EntityKind.DATASET,
            among(names.c.namespace, alike)
            | among(e.catalog_name, catalogs)
            | (e.is_governed & e.catalog_name.is_(None)),
        )
        self._resolve_again(tx, tx.db.execute(query))
        tx.invalidate_entities()

    def _resolve_again(self, tx: Transaction, rows: Iterable[Any]) -> None:
        for workspace, named in grouped(rows, lambda row: row.workspace).items():
            ids = {row.id for row in named}
            self.update(tx, workspace, ChangedNames(datasets=ids, edge_targets=ids, ended=ids))

    def follow_config(self, tx: Transaction) -> None:
        if read_value(tx.db, "naming") != self.name_resolver.fingerprint:
            self.rebuild(tx)
            write_value(tx, "naming", self.name_resolver.fingerprint)

    def rebuild(self, tx: Transaction) -> None:
        tx.delete_where(entities, true())
        rows = tx.db.execute(select(names.c.workspace, names.c.id, names.c.kind))
        for workspace, named in grouped(rows, lambda row: row.workspace).items():
            for batch in batched(named, REBUILD_BATCH):
                touched = ChangedNames(ended={row.id for row in batch})
                for row in batch:
                    touched.add(row.kind, row.id)
                self.update(tx, workspace, touched)
