"""The outline of a workspace: the ids of its entities in sets, and how they are linked.

Lists count and page with it, and read only the entities that they show. Nothing here knows who is
asking: `access` filters it.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import chain, islice
from sys import intern
from typing import Any, NamedTuple, TypeAlias, TypeVar, cast

import orjson
from pyroaring import AbstractBitMap, BitMap
from sqlalchemy import ColumnElement, Connection, Text, select
from sqlalchemy import cast as cast_to

from lakegraph.model.batches import batched, grouped_pairs
from lakegraph.model.entities import REPORTED_TYPES, EntityKind
from lakegraph.model.mappings import Hop
from lakegraph.store.column_facts import read_hops_with_links
from lakegraph.store.column_types import among
from lakegraph.store.graph import IS_GONE
from lakegraph.store.mirrors import Touched
from lakegraph.store.names import Fact
from lakegraph.store.snapshot import IS_DATASET
from lakegraph.store.store import Store
from lakegraph.store.tables import edges, entities, entity_names, name_facts, relations

T = TypeVar("T")
_Row: TypeAlias = tuple[Any, ...]

# Details are read for this many entities at a time, which bounds the memory that a build takes.
BATCH = 5_000
REMEMBERED_RESULTS = 64
_JOB = EntityKind.DATA_JOB
_E = entities.c
_ENTITY = (
    *_E["id", "urn", "kind", "platform", "qualified_name", "name", "flow_id"],
    *(_E.is_governed, _E.is_reported, IS_GONE),
    *_E["catalog_name", "schema_name", "workspace"],
)


class Links:
    """Edges in one direction, by their near end."""

    def __init__(self) -> None:
        self.near_ends = BitMap()
        # Those with an edge to themselves.
        self.loops = BitMap()
        self._far_ends: dict[int, list[int]] = {}

    def of(self, near: int) -> Sequence[int]:
        return self._far_ends.get(near, ())

    def beyond(self, ids: AbstractBitMap) -> BitMap:
        """Return the far ends of the edges of these entities."""
        lists = map(self._far_ends.__getitem__, ids & self.near_ends)
        return BitMap(list(chain.from_iterable(lists)))

    def add(self, near: int, far: int) -> None:
        self._far_ends.setdefault(near, []).append(far)
        self.near_ends.add(near)
        if near == far:
            self.loops.add(near)

    def remove(self, near: int, far: int) -> None:
        (far_ends := self._far_ends[near]).remove(far)
        if near not in far_ends:
            self.loops.discard(near)
        if not far_ends:
            del self._far_ends[near]
            self.near_ends.remove(near)


class EdgeSet:
    """Some edges, which can be followed both ways."""

    def __init__(self, pairs: Iterable[Sequence[int]] = ()) -> None:
        self.down, self.up = Links(), Links()
        for origin, target in pairs:
            self.add(origin, target)

    @property
    def ends(self) -> BitMap:
        return self.down.near_ends | self.up.near_ends

    def add(self, origin: int, target: int) -> None:
        self.down.add(origin, target)
        self.up.add(target, origin)

    def remove(self, origin: int, target: int) -> None:
        self.down.remove(origin, target)
        self.up.remove(target, origin)


class EdgeInto(NamedTuple):
    origin: int
    kind: str
    is_current: bool
    sources: frozenset[str]


class Labels(NamedTuple):
    """What entities are sorted by."""

    urn: str
    qualified_name: str
    # A hash of its row, which tells whether that has changed.
    fingerprint: int


class Outline:
    """A mirror of one workspace's datasets, jobs, flows and assets, outside reserved schemas."""

    def __init__(
        self,
        db: Connection,
        workspace: str,
        is_reserved: Callable[[str, str], bool],
        is_query_job: Callable[[str], bool],
    ) -> None:
        self.workspace = workspace
        self._is_reserved = lru_cache(maxsize=4096)(is_reserved)
        self._is_query_job = is_query_job
        self.labels: dict[int, Labels] = {}
        self._ids: dict[str, int] = {}
        self._in_urn_order: dict[str, list[int]] = {kind: [] for kind in REPORTED_TYPES}
        self.kinds: dict[str, BitMap] = {kind: BitMap() for kind in REPORTED_TYPES}
        self.platforms = defaultdict[str, BitMap](BitMap)
        self.governed, self.reported, self.removed = BitMap(), BitMap(), BitMap()
        self.query_jobs = BitMap()
        # From each flow to its jobs.
        self.flows = EdgeSet()
        # From each table of the snapshot to its entity.
        self.tables = EdgeSet()
        self.current, self.retired = EdgeSet(), EdgeSet()
        self.edges_into: dict[int, tuple[EdgeInto, ...]] = {}
        # The datasets that a project's model builds, by source.
        self.models = defaultdict[str, BitMap](BitMap)
        self._mapped: dict[int, dict[Hop, bool]] | None = None
        self._results: dict[Hashable, Any] = {}
        self._read_details(db, self._add_entities(_read_rows(db, _E.workspace == workspace)))

    @property
    def present(self) -> BitMap:
        return self.reported - self.removed

    def remembered(self, key: Hashable, compute: Callable[[], T]) -> T:
        """Return what `compute` gave for this key, unless the outline has changed since."""
        result = self._results[key] = self._results.pop(key) if key in self._results else compute()
        if len(self._results) > REMEMBERED_RESULTS:
            del self._results[next(iter(self._results))]
        return cast("T", result)

    def first_by_urn(self, kind: str, ids: AbstractBitMap, start: str, count: int) -> list[int]:
        """Return the first of these entities of one kind, in URN order from `start` on."""
        order = self._in_urn_order[kind] if ids else []
        at = bisect_left(order, start, key=self._urn_of)
        return list(islice(filter(ids.__contains__, islice(order, at, None)), count))

    def mapped_hops(self, store: Store) -> Collection[dict[Hop, bool]]:
        """Return the current hops with column lineage, each with whether all of that was parsed.

        They are grouped by target. Few lists need them, so they are read only on first use.
        """
        if self._mapped is None:
            mapped: dict[int, dict[Hop, bool]] = {}
            for batch in batched(self.current.up.near_ends - self.kinds[_JOB], BATCH):
                mapped |= store.read_blocking(self._read_mapped, batch)
            self._mapped = mapped
        return self._mapped.values()

    def follow(self, db: Connection, touched: Touched) -> bool:
        ids = touched.ids | self._ids_of(touched.urns)
        ids.update(self.tables.down.beyond(BitMap(touched.table_ids)))
        new_urns = touched.urns - self._ids.keys()
        known = {id_ for id_ in ids if id_ in self.labels}
        rows = _read_rows(db, among(_E.id, ids))
        rows += _read_rows(db, among(_E.urn, new_urns)) if new_urns else []
        if {row[0] for row in rows if self._is_unchanged(row)} != known:
            return False
        self._read_details(db, [*known, *self._add_entities(rows)])
        return True

    def _is_unchanged(self, row: _Row) -> bool:
        return row[0] in self.labels and self.labels[row[0]].fingerprint == hash(row)

    def _ids_of(self, urns: Iterable[str]) -> set[int]:
        return {self._ids[urn] for urn in urns if urn in self._ids}

    def _urn_of(self, id_: int) -> str:
        return self.labels[id_].urn

    def _add_entities(self, rows: Iterable[_Row]) -> list[int]:
        """Add the entities that are new and belong here, and return their ids."""
        added: dict[str, list[int]] = {kind: [] for kind in REPORTED_TYPES}
        for row in rows:
            id_, urn, kind, platform, qualified_name, _, flow_id, *flags = row[:10]
            catalog, schema, workspace = row[10:]
            if workspace != self.workspace or kind not in added or id_ in self.labels:
                continue
            if self._is_reserved(catalog or "", schema or ""):
                continue
            self.labels[id_], self._ids[urn] = Labels(urn, qualified_name, hash(row)), id_
            added[kind].append(id_)
            self.platforms[platform].add(id_)
            for flagged, is_set in zip((self.governed, self.reported, self.removed), flags):  # noqa: B905
                if is_set:
                    flagged.add(id_)
            if flow_id:
                self.flows.add(flow_id, id_)
            if kind == _JOB and self._is_query_job(qualified_name):
                self.query_jobs.add(id_)
        for kind, ids in added.items():
            self._add_in_order(kind, ids)
        return list(chain.from_iterable(added.values()))

    def _add_in_order(self, kind: str, ids: Sequence[int]) -> None:
        order = self._in_urn_order[kind]
        if len(ids) > len(order) // 50:
            order[:] = sorted([*order, *ids], key=self._urn_of)
        else:
            for id_ in ids:
                order.insert(bisect_left(order, self._urn_of(id_), key=self._urn_of), id_)
        self.kinds[kind].update(ids)
        if ids:
            self._results.clear()

    def _read_details(self, db: Connection, ids: Collection[int]) -> None:
        relinked = BitMap()
        for batch in batched(ids, BATCH):
            self._read_tables(db, [id_ for id_ in batch if id_ in self.governed])
            self._read_models(db, batch)
            relinked.update(self._read_edges(db, batch))
        if self._mapped is not None:
            targets = BitMap(ids) | self.current.down.beyond(relinked & self.kinds[_JOB])
            for batch in batched(targets - self.kinds[_JOB], BATCH):
                found = self._read_mapped(db, batch)
                for id_ in batch:
                    if self._mapped.pop(id_, None) != found.get(id_):
                        self._results.clear()
                self._mapped |= found

    def _read_tables(self, db: Connection, ids: Collection[int]) -> None:
        urns = among(relations.c.urn, map(self._urn_of, ids))
        rows = db.execute(select(relations.c.id, relations.c.urn).where(urns, IS_DATASET))
        now = {(table_id, self._ids[urn]) for table_id, urn in rows}
        before = {(table_id, id_) for id_ in ids for table_id in self.tables.up.of(id_)}
        for pair in before ^ now:
            (self.tables.add if pair in now else self.tables.remove)(*pair)
            self._results.clear()

    def _read_models(self, db: Connection, ids: Collection[int]) -> None:
        f, n = name_facts.c, entity_names.c
        query = select(f.source, n.entity_id).join_from(
            name_facts, entity_names, f.name_id == n.name_id
        )
        rows = db.execute(query.where(f.attribute == Fact.MODEL, among(n.entity_id, ids))).all()
        now, asked = grouped_pairs(rows), BitMap(ids)
        for source in {*now, *self.models}:
            if changed := (self.models[source] & asked) ^ BitMap(now.get(source, ())):
                self.models[source] ^= changed
                self._results.clear()

    def _read_edges(self, db: Connection, targets: Collection[int]) -> Iterator[int]:
        """Read the edges into these entities, and yield those for which they have changed."""
        query = select(*edges.c["to_id", "from_id", "kind", "is_current"])
        query = query.add_columns(cast_to(edges.c.sources, Text)).where(
            among(edges.c.to_id, targets)
        )
        found = grouped_pairs(
            (target, EdgeInto(origin, intern(kind), is_current, _sources(sources)))
            for target, origin, kind, is_current, sources in db.execute(query)
            if origin in self.labels
        )
        for target in targets:
            before, now = set(self.edges_into.pop(target, ())), set(found.get(target, ()))
            for edge in before ^ now:
                edge_set = self.current if edge.is_current else self.retired
                (edge_set.add if edge in now else edge_set.remove)(edge.origin, target)
            if now:
                self.edges_into[target] = tuple(now)
            if before != now:
                self._results.clear()
                yield target

    def _read_mapped(self, db: Connection, targets: Collection[int]) -> dict[int, dict[Hop, bool]]:
        found: dict[int, dict[Hop, bool]] = {}
        origins = lru_cache(maxsize=None)(lambda id_: set(self.current.up.of(id_)))
        for hop, is_parsed in read_hops_with_links(db, targets).items():
            origin, job, target = hop
            if (job or origin) in origins(target) and (not job or origin in origins(job)):
                found.setdefault(target, {})[hop] = is_parsed
        return found


def _read_rows(db: Connection, where: ColumnElement[bool]) -> list[_Row]:
    return list(map(tuple, db.execute(select(*_ENTITY).where(where))))


@lru_cache(maxsize=1024)
def _sources(stored: str) -> frozenset[str]:
    return frozenset(orjson.loads(stored))
