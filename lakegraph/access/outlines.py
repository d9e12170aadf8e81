"""Decides which of a workspace's entities a caller sees, all at once and as a set of ids.

The set serves to count, and to choose what a page has. It follows the rules of `GraphVisibility`,
which still checks each entity that is shown.
"""

import hashlib
from collections.abc import AsyncIterator, Callable, Collection
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, TypeAlias, TypeVar

from pyroaring import AbstractBitMap, BitMap, FrozenBitMap
from sqlalchemy import Connection

from lakegraph.access.documents import VisibleTree
from lakegraph.access.graph import GraphVisibility
from lakegraph.access.paths import Found
from lakegraph.access.posters import PosterConfinement
from lakegraph.access.reserved import ReservedSchemas
from lakegraph.access.visibility import VisibilityResolver
from lakegraph.access.visibility_cache import Visibility
from lakegraph.model.batches import batched
from lakegraph.model.caller import Caller, Role
from lakegraph.model.entities import ASSET_TYPES, EntityKind
from lakegraph.model.errors import split_errors
from lakegraph.model.idset import IdSet
from lakegraph.sources.records import is_query_job
from lakegraph.store.graph import Vertex
from lakegraph.store.graph_cache import cached_vertices
from lakegraph.store.mirrors import Mirrors
from lakegraph.store.outline import BATCH, Outline
from lakegraph.store.search_index import union
from lakegraph.store.store import Store

T = TypeVar("T")
_NO_IDS = IdSet.of(())


class VisibleOutline(NamedTuple):
    """An outline, and the ids in it that a caller sees. What an engine failed on is not seen."""

    outline: Outline
    # Callers who see the same have the same object, so it can key what is worked out from it.
    ids: IdSet

    def of_kind(self, kind: EntityKind) -> AbstractBitMap:
        return self.outline.kinds[kind] & self.ids.bitmap

    @property
    def tables(self) -> AbstractBitMap:
        return self.outline.tables.up.near_ends & self.ids.bitmap

    def listed(self, kind: EntityKind) -> AbstractBitMap:
        """Return the entities of one kind that sources still report, and that are no tables."""
        return (self.of_kind(kind) & self.outline.present) - self.tables


Selection: TypeAlias = Callable[[VisibleOutline], AbstractBitMap]


@dataclass(eq=False)
class OutlineVisibility:
    """Gives each caller the outline of their workspace, with the ids that they see."""

    _store: Store
    _visibility: VisibilityResolver
    _graph: GraphVisibility
    _posters: PosterConfinement
    _reserved: ReservedSchemas

    def __post_init__(self) -> None:
        def build(db: Connection, key: tuple[str, object]) -> Outline:
            return Outline(db, key[0], self._reserved.is_reserved, is_query_job)

        self._outlines = Mirrors(self._store, build)

    async def read(
        self, caller: Caller, listing: VisibleTree, query: Callable[[VisibleOutline], T]
    ) -> T:
        """Run `query` as `Mirrors.read` does. `listing` is the caller's whole tree."""
        key, shown_names = (caller.workspace, frozenset(self._reserved.internal)), _NO_IDS
        sees_names = caller.has(Role.PLATFORM_ADMIN) and not await self._posters.applies_to(caller)
        if sees_names and (unmatched := await self._outlines.read(key, _unmatched)):
            shown_names = await self._check_unmatched(caller, listing, unmatched)

        def run(outline: Outline) -> T:
            allows = partial(self._graph.allows_platform, caller)
            restricted = frozenset(name for name in outline.platforms if not allows(name))
            given = (listing.ids, shown_names, restricted)
            ids = outline.remembered(given, partial(_visible_ids, outline, *given))
            return query(VisibleOutline(outline, ids))

        return await self._outlines.read(key, run)

    async def by_urn(
        self,
        caller: Caller,
        listing: VisibleTree,
        kind: EntityKind,
        select: Selection,
        *,
        start: str,
        batch_size: int,
    ) -> AsyncIterator[dict[Vertex, Found]]:
        """Yield the selected entities of one kind in batches, in URN order from `start` on."""

        def first(start: str, visible: VisibleOutline) -> list[int]:
            return visible.outline.first_by_urn(kind, select(visible), start, batch_size)

        while ids := await self.read(caller, listing, partial(first, start)):
            vertices = sorted(await self._vertices(ids), key=lambda vertex: vertex.urn)
            found = await self._graph.visible_entities(caller, vertices)
            yield {vertex: found[vertex.id] for vertex in vertices}
            if len(ids) < batch_size:
                return
            if vertices:
                start = max(start, vertices[-1].urn + "\0")
            else:
                await self._store.catch_up()

    async def _check_unmatched(self, caller: Caller, listing: VisibleTree, ids: IdSet) -> IdSet:
        """Find which names that match no table an admin sees. Only their engines can tell."""

        async def check() -> Visibility:
            shown, fault = [], None
            for batch in batched(ids, BATCH):
                outcomes = await self._graph.visible_entities(caller, await self._vertices(batch))
                found, failed = split_errors(outcomes)
                shown += [id_ for id_, entity in found.items() if entity]
                fault = next(iter(failed.values()), fault)
            return Visibility(IdSet.of(shown), listing.revision, fault, listing.asked_at)

        subject = f"unmatched {caller.permissions_key} {hashlib.blake2b(bytes(ids)).hexdigest()}"
        return (await self._visibility.combined(caller, subject, check)).ids

    async def _vertices(self, ids: Collection[int]) -> list[Vertex]:
        return list((await cached_vertices(self._store, ids)).values())


def _unmatched(outline: Outline) -> IdSet:
    names = outline.governed & outline.reported & outline.kinds[EntityKind.DATASET]
    return IdSet.of(names - outline.tables.up.near_ends)


def _visible_ids(
    outline: Outline, documents: IdSet, shown_names: IdSet, restricted: Collection[str]
) -> IdSet:
    kinds, excluded = outline.kinds, union(outline.platforms[name] for name in restricted)
    datasets, assets = kinds[EntityKind.DATASET], union(kinds[kind] for kind in ASSET_TYPES)
    visible = ((datasets & outline.reported) - outline.governed | assets) - excluded
    visible |= outline.tables.down.beyond(documents.bitmap) | shown_names.bitmap
    processes = _visible_processes(outline, (datasets | assets) - visible)
    return IdSet.of(FrozenBitMap(visible | (processes - excluded)))


def _visible_processes(outline: Outline, hidden: AbstractBitMap) -> BitMap:
    """Find the visible jobs and flows, given the hidden datasets and assets."""
    current, retired, flows = outline.current, outline.retired, outline.flows
    all_jobs, jobs = outline.kinds[EntityKind.DATA_JOB], BitMap()
    undecided = all_jobs.copy()
    # A job's outputs decide or, with none, its inputs. Retired ones stand in for current.
    for onward, back in (
        *((edges.down, edges.up) for edges in (current, retired)),
        *((edges.up, edges.down) for edges in (current, retired)),
    ):
        if decided := undecided & onward.near_ends:
            jobs |= decided - back.beyond(hidden)
            undecided -= decided
    hidden_flows = flows.up.beyond(all_jobs - undecided - jobs)
    hidden_flows -= flows.up.beyond(flows.down.beyond(hidden_flows) & jobs)
    jobs |= undecided - outline.query_jobs - flows.down.beyond(hidden_flows)
    return jobs | (outline.kinds[EntityKind.DATA_FLOW] - hidden_flows)
