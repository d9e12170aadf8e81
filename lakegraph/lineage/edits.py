"""Applies users' edits of lineage: adding manual edges, and suppressing a source's."""

from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

from sqlalchemy import Connection, select

from lakegraph.access.access import Access
from lakegraph.access.capabilities import refusal
from lakegraph.annotations.targets import stored_name
from lakegraph.annotations.writer import log_change
from lakegraph.identity.edges import entities_of, names_of, suppressed_into
from lakegraph.identity.entity_resolver import ChangedNames, EntityResolver
from lakegraph.lineage.views import ViewLineage
from lakegraph.lineage.walker import find_vertices
from lakegraph.lineage.writing.direct_edges import DeclaredEdge, DirectEdges
from lakegraph.model.batches import grouped_pairs
from lakegraph.model.caller import Caller
from lakegraph.model.capability import Capability
from lakegraph.model.changes import ChangeAction
from lakegraph.model.entities import Dataset, Entity, Traceable
from lakegraph.model.errors import BadInput, NotFound, Outcome, attempt, unwrap
from lakegraph.model.intervals import closed, covers, opened
from lakegraph.model.limits import Limits
from lakegraph.model.lineage import MANUAL_SOURCE, Confidence, LineageDirection, LineageEdgeKind
from lakegraph.model.urn import Ref
from lakegraph.store.column_types import among
from lakegraph.store.graph import Vertex, read_neighbours, read_vertices
from lakegraph.store.store import Store
from lakegraph.store.tables import entities, suppressions
from lakegraph.store.transaction import Transaction


class UpstreamsEdit(NamedTuple):
    dataset: Entity
    # The positions of the upstreams that resolved to nothing.
    skipped: list[int]


class EdgeEditService:
    def __init__(
        self,
        store: Store,
        access: Access,
        entity_resolver: EntityResolver,
        views: ViewLineage,
        limits: Limits,
    ) -> None:
        self._store = store
        self._access = access
        self._entity_resolver = entity_resolver
        self._views = views
        self._limits = limits

    async def change_upstreams(
        self, caller: Caller, ref: Ref, refs: Sequence[Ref], *, add: bool, dry_run: bool = False
    ) -> UpstreamsEdit:
        target = await self._access.authorize_change(caller, ref, Capability.EDIT_LINEAGE)
        if not isinstance(target, Dataset):
            raise BadInput("`ref` must name a dataset.", ["input", "ref"])
        self._limits.check("upstreams", len(refs), "The number of upstreams")
        found = []
        for index, outcome in enumerate(await self._access.lookup.find(caller, refs)):
            at: list[str | int] = ["input", "upstreams", index]
            if isinstance(outcome, BadInput):
                raise outcome.under(*at)
            if (entity := unwrap(outcome)) and not isinstance(entity, Dataset):
                raise BadInput("An upstream must be a dataset.", at)
            if entity and entity.urn == target.urn:
                raise BadInput("A dataset cannot be its own upstream.", at)
            # What lineage leaves out, such as a system table, is skipped like what is missing.
            is_skipped = not entity or refusal(caller, entity, Capability.LINEAGE)
            found.append(None if is_skipped else entity)
        if (upstreams := list(filter(None, found))) and not dry_run:
            await self._store.write(self._change_upstreams, caller, target, upstreams, add)
        skipped = [index for index, entity in enumerate(found) if entity is None]
        return UpstreamsEdit(target, skipped)

    async def suppress(
        self, caller: Caller, origin: Ref, target: Ref, *, is_wanted: bool
    ) -> Entity:
        """Suppress an edge, or restore it. Returns the edge's target."""
        ends = [
            await self._access.lookup.require(caller, ref, ("input", name))
            for ref, name in ((origin, "from"), (target, "to"))
        ]
        await self._access.capabilities.require(caller, ends[1], Capability.EDIT_LINEAGE)
        await self._access.capabilities.require(caller, ends[0], Capability.LINEAGE)
        await self._views.catch_up(caller.workspace)
        await self._store.write(self._suppress, caller, ends[0], ends[1], is_wanted)
        return ends[1]

    async def suppressed(
        self, caller: Caller, targets: Sequence[Traceable]
    ) -> list[Outcome[list[Entity]]]:
        return await self._origins(caller, targets, suppressed_into)

    async def manual_upstreams(
        self, caller: Caller, targets: Sequence[Traceable]
    ) -> list[Outcome[list[Entity]]]:
        return await self._origins(caller, targets, _manual_edges_into)

    async def _origins(
        self,
        caller: Caller,
        targets: Sequence[Traceable],
        read_edges: Callable[[Connection, Collection[int]], Collection[tuple[int, int]]],
    ) -> list[Outcome[list[Entity]]]:
        """List the origins that the caller sees, of some of the edges into each target."""
        vertices = await self._store.read(find_vertices, caller.workspace, targets)
        pairs = await self._store.read(read_edges, {v.id for v in vertices.values()})
        origins = await self._store.read(read_vertices, among(entities.c.id, {o for o, _ in pairs}))
        found = await self._access.graph.visible_entities(caller, origins)
        by_target = grouped_pairs((target, origin) for origin, target in pairs)

        def of(target: Traceable) -> list[Entity]:
            origin_ids = by_target.get(vertices[target].id, ()) if target in vertices else ()
            shown = filter(None, (unwrap(found.get(origin)) for origin in origin_ids))
            return sorted(shown, key=lambda entity: (entity.qualified_name, entity.urn))

        return [refusal(caller, t, Capability.LINEAGE) or attempt(of, t) for t in targets]

    def _change_upstreams(
        self, tx: Transaction, caller: Caller, target: Entity, upstreams: list[Entity], add: bool
    ) -> None:
        to_id, *from_ids = (
            stored_name(tx, self._entity_resolver, caller.workspace, each)
            for each in (target, *upstreams)
        )
        # Under any of their names, since they may have merged after the edge was made.
        targets, origins = (names_of(tx.db, entities_of(tx.db, ids)) for ids in ([to_id], from_ids))
        (target_id,) = entities_of(tx.db, [to_id])
        before = _manual_upstreams(tx, target_id)
        touched = ChangedNames()
        edges = DirectEdges(tx, MANUAL_SOURCE, touched)
        if add:
            kind, confidence = LineageEdgeKind.DERIVES, Confidence.DECLARED
            added = [DeclaredEdge(id_, to_id, kind, "", confidence) for id_ in from_ids]
            edges.edit(added, targets, ())
            touched.edge_targets |= _lift_suppressions(tx, origins, targets)
        else:
            edges.edit([], targets, origins)
        self._entity_resolver.update(tx, caller.workspace, touched)
        if (after := _manual_upstreams(tx, target_id)) != before:
            log_change(tx, caller, target, to_id, ChangeAction.LINEAGE_CHANGED, before, after)

    def _suppress(
        self, tx: Transaction, caller: Caller, origin: Entity, target: Entity, is_wanted: bool
    ) -> None:
        found = find_vertices(tx.db, caller.workspace, [origin, target])
        ends = (found[origin], found[target]) if len(found) == 2 else None
        is_suppressed = ends and (ends[0].id, ends[1].id) in suppressed_into(tx.db, [ends[1].id])
        if not ends or not (is_suppressed or _has_edge(tx, *ends)):
            raise NotFound(
                "No edge leads from the one to the other. Where a job is between them, "
                "name one of the job's two edges."
            )
        if is_wanted == is_suppressed:
            return
        from_id, to_id = ends[0].name_id, ends[1].name_id
        if is_wanted:
            pair = {"from_id": from_id, "to_id": to_id}
            stored = tx.db.execute(select(suppressions).filter_by(**pair)).all()
            intervals = opened(stored[0].intervals if stored else [], tx.now)
            tx.reconcile(suppressions, list(pair), stored, [{**pair, "intervals": intervals}])
        else:
            _lift_suppressions(tx, *(names_of(tx.db, [vertex.id]) for vertex in ends))
        self._entity_resolver.update(tx, caller.workspace, ChangedNames(edge_targets={to_id}))
        states = [{"from": origin.urn, "suppressed": is_} for is_ in (not is_wanted, is_wanted)]
        log_change(tx, caller, target, to_id, ChangeAction.LINEAGE_CHANGED, *states)


def _has_edge(tx: Transaction, origin: Vertex, target: Vertex) -> bool:
    neighbours = read_neighbours(tx.db, [target.id], LineageDirection.UPSTREAM)
    return any(far.id == origin.id for _, far in neighbours)


def _manual_edges_into(db: Connection, ids: Collection[int]) -> set[tuple[int, int]]:
    neighbours = read_neighbours(db, ids, LineageDirection.UPSTREAM)
    return {(edge.from_id, edge.to_id) for edge, _ in neighbours if MANUAL_SOURCE in edge.sources}


def _manual_upstreams(tx: Transaction, target_id: int) -> list[str]:
    neighbours = read_neighbours(tx.db, [target_id], LineageDirection.UPSTREAM)
    return sorted(far.urn for edge, far in neighbours if MANUAL_SOURCE in edge.sources)


def _lift_suppressions(tx: Transaction, origins: set[int], targets: set[int]) -> set[int]:
    """End the suppressions between these names. Returns the targets that regain an edge."""
    rows = tx.db.execute(select(suppressions).where(among(suppressions.c.to_id, targets)))
    lifted = [row for row in rows if row.from_id in origins and covers(row.intervals, None)]
    ended = {row.id: {"intervals": closed(row.intervals, tx.now)} for row in lifted}
    tx.update(suppressions, ended)
    return {row.to_id for row in lifted}
