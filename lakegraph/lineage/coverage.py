"""Counts how many of each platform's visible datasets have lineage."""

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from sqlalchemy import Connection, select

from lakegraph.access.access import Access
from lakegraph.access.partial import PartialList
from lakegraph.catalog.directory import Directory, EntityFilter
from lakegraph.model.batches import batched
from lakegraph.model.caller import Caller
from lakegraph.model.entities import Dataset, Entity, EntityKind, ExternalDataset
from lakegraph.model.limits import Limits
from lakegraph.model.lineage import Coverage
from lakegraph.model.mappings import Hop
from lakegraph.store.column_facts import read_hops_with_links
from lakegraph.store.graph import Vertex, read_vertices
from lakegraph.store.store import Store
from lakegraph.store.tables import edges, entities

# Other requests get their turn between batches.
BATCH = 2_000
_DATASETS = frozenset({EntityKind.DATASET})


@dataclass(frozen=True, slots=True)
class CoverageRow(Coverage):
    """One platform's coverage, with whether every catalog answered for it."""

    is_exact: bool


class _Graph(NamedTuple):
    """A workspace's current lineage, before any check of who is asking."""

    vertices: list[Vertex]
    connected: set[int]
    # The hops with column lineage, each with whether all of its links were parsed.
    mapped: dict[Hop, bool]


class CoverageService:
    def __init__(self, store: Store, access: Access, directory: Directory, limits: Limits) -> None:
        self._store = store
        self._access = access
        self._directory = directory
        self._limits = limits

    async def report(self, caller: Caller) -> list[CoverageRow]:
        graph = await self._store.read(self._read, caller.workspace)
        partial_list = PartialList(self._access, caller)
        listing = await partial_list.whole_tree()
        seen: dict[int, Entity] = {}
        for batch in batched(graph.vertices, BATCH):
            outcomes = await self._access.graph.visible_entities(caller, batch)
            found = await partial_list.drop_undecided(outcomes)
            for vertex in batch:
                entity = found.get(vertex.id)
                if entity and not (vertex.is_removed and isinstance(entity, ExternalDataset)):
                    seen[vertex.id] = entity
        totals = Counter(e.platform for e in seen.values() if isinstance(e, ExternalDataset))
        for platform in {catalog.platform for catalog in listing.catalogs}:
            tables = EntityFilter(_DATASETS, frozenset({platform}), only_tables=True)
            totals[platform] += (await self._directory.count(caller, tables)).total
        partial_list.raise_if_unavailable(+totals)
        is_exact = not partial_list.warnings
        # As in a graph, an edge with a hidden end shows, and its columns do not.
        shown = (ends for ends in graph.mapped if all(id_ in seen for id_ in ends if id_))
        parsed = {ends.job for ends, is_parsed in graph.mapped.items() if is_parsed and ends.job}
        withheld = await self._access.parsed_jobs.withheld(caller, parsed & seen.keys())
        shown = (ends for ends in shown if not (ends.job in withheld and graph.mapped[ends]))
        connected = _by_platform(graph.connected, seen)
        mapped = _by_platform({id_ for each in shown for id_ in (each.origin, each.target)}, seen)
        return [
            CoverageRow(platform, total, connected[platform], mapped[platform], is_exact)
            for platform, total in sorted(totals.items())
            if total
        ]

    def _read(self, db: Connection, workspace: str) -> _Graph:
        ours = (entities.c.workspace == workspace) & (entities.c.kind != EntityKind.DATA_FLOW)
        ids = db.scalars(select(entities.c.id).where(ours).limit(self._limits.impact_nodes + 1))
        self._limits.check("impact_nodes", len(ids.all()), "The size of the workspace's lineage")
        vertices = [v for v in read_vertices(db, ours) if not self._access.reserved.contains(v)]
        kept = {vertex.id for vertex in vertices}
        query = select(*edges.c["from_id", "to_id"]).join(entities, entities.c.id == edges.c.to_id)
        rows = db.execute(query.where(ours, edges.c.is_current))
        pairs = {(origin, target) for origin, target in rows if {origin, target} <= kept}

        def holds(hop: Hop) -> bool:
            origin, job, target = hop
            return pairs.issuperset([(origin, job), (job, target)] if job else [(origin, target)])

        connected = {id_ for pair in pairs for id_ in pair}
        mapped = read_hops_with_links(db, {target for _, target in pairs})
        return _Graph(
            [v for v in vertices if v.id in connected or v.kind == EntityKind.DATASET],
            connected,
            {hop: is_parsed for hop, is_parsed in mapped.items() if holds(hop)},
        )


def _by_platform(ids: Collection[int], seen: Mapping[int, Entity]) -> Counter[str]:
    datasets = {d.urn: d.platform for id_ in ids if isinstance(d := seen.get(id_), Dataset)}
    return Counter(datasets.values())
