"""Finds what is downstream of a table or column, and what a planned change would break."""

from collections.abc import Collection, Mapping, Sequence, Set
from dataclasses import astuple, replace
from datetime import UTC, datetime
from functools import partial
from typing import Any

from lakegraph.access.access import Access
from lakegraph.access.columns import visible_columns
from lakegraph.access.locations import StatementLocation
from lakegraph.identity.name_resolver import NameResolver
from lakegraph.lineage.change_risks import ChangeRisks, read_change_risks
from lakegraph.lineage.event_gaps import LastEvent, read_last_events
from lakegraph.lineage.results import build_nodes, build_subgraph, display_order, node_key
from lakegraph.lineage.trails import Path, trails_to
from lakegraph.lineage.walker import Walker, WalkStart, count_walk, within_budget
from lakegraph.lineage.walking.graph import Graph
from lakegraph.lineage.walking.walk import Bounds, ColumnWalk, Effect, Extent, Walk
from lakegraph.model.caller import Caller
from lakegraph.model.capability import Capability
from lakegraph.model.entities import Column, Dataset, Table, Traceable
from lakegraph.model.errors import BadInput, unwrap
from lakegraph.model.impact import (
    RECENT,
    Breakage,
    ChangeCheck,
    ConsultedSource,
    Impact,
    ImpactPage,
    PlannedChange,
    UntracedUse,
)
from lakegraph.model.limits import Limits
from lakegraph.model.lineage import LineageDirection
from lakegraph.model.paging import Order, PageRequest, SortKey
from lakegraph.model.urn import Ref
from lakegraph.store.graph_cache import DOWN

IMPACTS: Order[Impact] = Order(
    "impacts",
    lambda impact: (impact.node.hops, *display_order(impact.node.key, impact.node.entity)),
    (int, int, str, str),
)


class ImpactService:
    def __init__(
        self,
        access: Access,
        walker: Walker,
        name_resolver: NameResolver,
        limits: Limits,
        secret: bytes,
    ) -> None:
        self._name_resolver = name_resolver
        self._access = access
        self._walker = walker
        self._limits = limits
        self._secret = secret

    async def impact(
        self, caller: Caller, root: Traceable, arguments: tuple[str | None, PageRequest]
    ) -> ImpactPage:
        column, request = arguments
        await self._access.capabilities.require(caller, root, Capability.LINEAGE)
        after = IMPACTS.start(request, self._limits) or (0,)
        start = await self._walker.start(caller, root, column)
        count_walk(caller, self._limits)
        return await self._walker.retry_on_merge(partial(self._page, caller, start, after, request))

    async def check(
        self, caller: Caller, ref: Ref, column: str | None, change: PlannedChange
    ) -> ChangeCheck | None:
        """Check a planned change. Returns None if `ref` finds nothing."""
        if (start := await self._subject(caller, ref, column)) is None:
            return None
        count_walk(caller, self._limits)
        return await self._walker.retry_on_merge(partial(self._check, caller, start, change))

    async def _page(
        self, caller: Caller, start: WalkStart, after: SortKey, request: PageRequest
    ) -> ImpactPage:
        walk = await self._downstream(caller, start, self._limits.impact_nodes)
        warnings = await self._walker.warnings(caller)
        if walk is None:
            nothing = IMPACTS.page([], request, 0)
            return ImpactPage(**vars(nothing), truncated=False, warnings=warnings)
        (side,) = walk.sides
        jobs = {job for level in side.levels for job in level.jobs}
        affected = side.steps.keys() - jobs - {walk.root.id}
        following = await self._page_ids(caller, walk, affected, after, request.first + 1)
        impacts = await self._impacts(caller, start, walk, following)
        page = IMPACTS.page(impacts, request, len(affected))
        return ImpactPage(**vars(page), truncated=walk.is_truncated, warnings=warnings)

    async def _check(self, caller: Caller, start: WalkStart, change: PlannedChange) -> ChangeCheck:
        walk = await self._downstream(caller, start, self._limits.lineage_nodes)
        warnings = await self._walker.warnings(caller)

        def read_risks(graph: Graph) -> ChangeRisks:
            return graph.read(read_change_risks, self._name_resolver, caller.workspace, start)

        risks = await self._walker.read_for_caller(caller, None, read_risks)
        risks.reasons.extend(await self._event_gaps(caller, start))
        untraced = await self._untraced(caller, start, risks.untraced[: self._limits.page_size])
        if untraced:
            where = f", first at {untraced[0].place}" if untraced[0].place else ""
            count = len(risks.untraced)
            risks.reasons.append(f"Statements that name it and gave no lineage: {count:,}{where}.")
        watching = risks.watching_sources
        consulted = sorted({*watching, *await self._walker.source_names(caller)})
        sources = [ConsultedSource(name, name in watching) for name in consulted]
        checked = ChangeCheck([], [], False, warnings, risks.reasons, untraced, sources)
        if walk is None:
            return checked
        reached = [id_ for id_ in walk.graph_nodes if id_ != walk.root.id]
        impacts = sorted(await self._impacts(caller, start, walk, reached), key=IMPACTS.key)
        entities = [impact.node.entity for impact in impacts if impact.node.entity]
        owners = await self._access.capabilities.nearest_owners(caller, entities)
        verdicts: dict[bool, list[Breakage]] = {True: [], False: []}
        for each in impacts:
            node_owners = owners[each.node.entity] if each.node.entity else []
            # Whether a reader copes with another type cannot be told from lineage.
            breaks = each.certain and change is not PlannedChange.RETYPE
            verdicts[breaks].append(Breakage(each.node, each.path, each.known_columns, node_owners))
        return replace(
            checked, breaks=verdicts[True], may_break=verdicts[False], truncated=walk.is_truncated
        )

    async def _event_gaps(self, caller: Caller, start: WalkStart) -> list[str]:
        """Say so if the table's engine used to report its queries, and no longer does."""
        if not isinstance(table := start.root, Table):
            return []
        engine = self._access.router.route(caller.workspace, table.schema.catalog).engine

        def read(graph: Graph) -> LastEvent | None:
            return graph.read(read_last_events, engine).get(caller.workspace)

        last = await self._walker.read_for_caller(caller, None, read)
        if last and last.has_stopped and datetime.now(UTC) - last.at < RECENT:
            return [f"Its engine has reported no query since {last.at:%Y-%m-%d %H:%M} UTC."]
        return []

    async def _untraced(
        self, caller: Caller, start: WalkStart, rows: Sequence[Any]
    ) -> list[UntracedUse]:
        places = [StatementLocation(row.place, row.within_id) for row in rows]
        assert isinstance(start.root, Dataset)
        visible = await self._access.locations.visible(caller, places, start.root)
        uses = [
            UntracedUse(row.source, place.text if place in visible else None, row.cause)
            for row, place in zip(rows, places, strict=True)
        ]
        # Among the others, a withheld location would tell where its name sorts.
        withheld = [use for use in uses if use.place is None]
        return [use for use in uses if use.place] + sorted(withheld, key=astuple)

    async def _subject(self, caller: Caller, ref: Ref, column: str | None) -> WalkStart | None:
        entity = await self._access.lookup.one(caller, ref, ["ref"])
        if entity is None:
            return None
        if isinstance(entity, Column) and column is None:
            column, entity = entity.path, entity.dataset
        if not isinstance(entity, Dataset):
            raise BadInput("`ref` must name a dataset or, with no `column`, a column.", ["ref"])
        await self._access.capabilities.require(caller, entity, Capability.LINEAGE)
        return await self._walker.start(caller, entity, column)

    async def _downstream(self, caller: Caller, start: WalkStart, max_nodes: int) -> Walk | None:
        bounds = Bounds(LineageDirection.DOWNSTREAM, None, max_nodes, self._limits.walk_seconds)

        def walk(graph: Graph) -> Walk | None:
            run = partial(start.walk, graph, caller, bounds, every_pair=False)
            return within_budget(caller, self._limits, run)

        return await self._walker.read_for_caller(caller, None, walk)

    async def _page_ids(
        self, caller: Caller, walk: Walk, affected: Set[int], after: SortKey, count: int
    ) -> list[int]:
        """Return the ids on the page. The engine is asked only about the levels that it touches."""
        following: list[int] = []
        (side,) = walk.sides
        for steps, level in enumerate(side.levels, 1):
            if steps >= int(after[0]) and len(following) < count:
                ids = [i for i in level.sources if i in affected and side.steps[i] == steps]
                vertices = {id_: walk.graph_nodes[id_].vertex for id_ in ids}
                shown = await self._walker.reveal(caller, vertices.values())
                keys = {
                    id_: (steps, *display_order(node_key(self._secret, vertices[id_], e), e))
                    for id_, e in shown.items()
                }
                following += sorted((i for i in ids if keys[i] > after), key=keys.__getitem__)
        return following[:count]

    async def _impacts(
        self, caller: Caller, start: WalkStart, walk: Walk, ids: Sequence[int]
    ) -> list[Impact]:
        (side,) = walk.sides
        trails, on_paths = trails_to(side, ids)
        subgraph = await self._walker.read_for_caller(
            caller, None, lambda graph: build_subgraph(graph, walk, on_paths)
        )
        root = (walk.root.id, start.root)
        shown = await self._walker.reveal(caller, subgraph.vertices, root)
        nodes = build_nodes(subgraph, self._secret, shown)
        reached = _effects(walk, ids)
        hit = {id_: [m for m in reached[id_] if isinstance(m, tuple)] for id_ in ids}
        named = {id_: entity for id_ in ids if hit[id_] and (entity := shown[id_])}
        columns_hit = {entity: hit[id_] for id_, entity in named.items()}
        visible = await visible_columns(self._access, caller, columns_hit)
        certain = _certain(walk, reached)
        impacts = []
        for id_ in ids:
            effects = reached[id_]
            columns = unwrap(visible[named[id_]]) if id_ in named else None
            known = columns.spell_all(hit[id_]) if columns else []
            is_complete = shown[id_] and Extent.UNKNOWN not in effects and (columns or not hit[id_])
            path = Path(trails[id_], nodes)
            all_known = known if start.column and is_complete else None
            impacts.append(
                Impact(nodes[id_], path, all_known, known, id_ in certain, Extent.WHOLE in effects)
            )
        return impacts


def _effects(walk: Walk, ids: Collection[int]) -> Mapping[int, Set[Effect]]:
    """Return how each node is affected. The set is empty for a job."""
    if isinstance(walk, ColumnWalk):
        return {id_: walk.effects[DOWN].get(id_, set()) for id_ in ids}
    return {id_: set() if walk.graph_nodes[id_].vertex.is_job else {Extent.WHOLE} for id_ in ids}


def _certain(walk: Walk, reached: Mapping[int, Set[Effect]]) -> set[int]:
    """Return the nodes that are reached on some path where every hop has column lineage."""
    if not isinstance(walk, ColumnWalk):
        return set(reached)
    certain = {id_ for id_, effects in reached.items() if effects - {Extent.UNKNOWN}}
    if all(reached.values()):
        return certain
    whole = {id_ for id_, effects in walk.effects[DOWN].items() if Extent.WHOLE in effects}
    return certain.union(
        (job for (near, job, _), links in walk.taken.items() if job and (links or near in whole)),
        (job for job, inputs in walk.sides[0].dead_ends.items() if inputs & whole),
    )
