"""Answers what is downstream of a table or a column, and what a planned change would break."""

from collections.abc import Iterable, Sequence
from functools import partial

from lakegraph.access.access import Access
from lakegraph.access.columns import visible_columns
from lakegraph.lineage.doubts import doubts_about
from lakegraph.lineage.presenting import display_order, node_key, nodes_of
from lakegraph.lineage.walker import Start, Walker
from lakegraph.lineage.walking.following import NOTHING, Columns, Reach, RealPairs
from lakegraph.lineage.walking.subgraph import subgraph_of
from lakegraph.lineage.walking.walk import Bounds, Walk
from lakegraph.model.batches import grouped
from lakegraph.model.caller import Caller
from lakegraph.model.capability import Capability
from lakegraph.model.entities import Column, Dataset, Traceable
from lakegraph.model.errors import BadInput, unwrap
from lakegraph.model.impact import Breakage, ChangeCheck, Impact, ImpactPage, PlannedChange
from lakegraph.model.limits import Limits
from lakegraph.model.lineage import LineageDirection
from lakegraph.model.paging import Order, PageRequest, SortKey
from lakegraph.model.ref import Ref

IMPACTS: Order[Impact] = Order(
    "impacts",
    lambda impact: (impact.node.hops, *display_order(impact.node.key, impact.node.entity)),
    (int, int, str, str),
)


class ImpactService:
    def __init__(self, access: Access, walker: Walker, limits: Limits, secret: bytes) -> None:
        self._access = access
        self._walker = walker
        self._limits = limits
        self._secret = secret

    async def impact(
        self, caller: Caller, root: Traceable, asked: tuple[str | None, PageRequest]
    ) -> ImpactPage:
        column, request = asked
        await self._access.capabilities.require(caller, root, Capability.LINEAGE)
        after = IMPACTS.start(request, self._limits) or (0,)
        start = await self._walker.start(caller, root, column)
        return await self._walker.settled(partial(self._page, caller, start, after, request))

    async def check(
        self, caller: Caller, ref: Ref, column: str | None, change: PlannedChange
    ) -> ChangeCheck | None:
        """None where `ref` finds nothing."""
        if (start := await self._subject(caller, ref, column)) is None:
            return None
        return await self._walker.settled(partial(self._check, caller, start, change))

    async def _page(
        self, caller: Caller, start: Start, after: SortKey, request: PageRequest
    ) -> ImpactPage:
        walk = await self._downstream(caller, start, self._limits.impact_nodes)
        warnings = await self._walker.warnings(caller)
        if walk is None:
            nothing = IMPACTS.page([], request, 0)
            return ImpactPage(**vars(nothing), truncated=False, warnings=warnings)
        affected = [id_ for id_ in _reached(walk) if not walk.vertices[id_].is_job]
        following = await self._following(caller, walk, affected, after, request.first + 1)
        page = IMPACTS.page(
            await self._impacts(caller, start, walk, following), request, len(affected)
        )
        return ImpactPage(**vars(page), truncated=walk.is_truncated, warnings=warnings)

    async def _check(self, caller: Caller, start: Start, change: PlannedChange) -> ChangeCheck:
        walk = await self._downstream(caller, start, self._limits.lineage_nodes)
        warnings = await self._walker.warnings(caller)
        doubts = await self._walker.read(caller, None, partial(doubts_about, caller, start))
        if walk is None:
            return ChangeCheck([], [], False, warnings, doubts)
        impacts = sorted(await self._impacts(caller, start, walk, _reached(walk)), key=IMPACTS.key)
        entities = [impact.node.entity for impact in impacts if impact.node.entity]
        owners = await self._access.capabilities.nearest_owners(caller, entities)
        verdicts: dict[bool, list[Breakage]] = {True: [], False: []}
        for each in impacts:
            its_owners = owners[each.node.entity] if each.node.entity else []
            # Whether a reader copes with another type cannot be told from lineage.
            breaks = each.certain and change is not PlannedChange.RETYPE
            verdicts[breaks].append(Breakage(each.node, each.path, each.known_columns, its_owners))
        return ChangeCheck(verdicts[True], verdicts[False], walk.is_truncated, warnings, doubts)

    async def _subject(self, caller: Caller, ref: Ref, column: str | None) -> Start | None:
        try:
            entity = unwrap((await self._access.lookup.find(caller, [ref]))[0])
        except BadInput as error:
            raise error.under("ref") from None
        if entity is None:
            return None
        if isinstance(entity, Column) and column is None:
            column, entity = entity.path, entity.dataset
        if not isinstance(entity, Dataset):
            raise BadInput("`ref` must name a dataset or, with no `column`, a column.", ["ref"])
        await self._access.capabilities.require(caller, entity, Capability.LINEAGE)
        return await self._walker.start(caller, entity, column)

    async def _downstream(self, caller: Caller, start: Start, max_nodes: int) -> Walk | None:
        bounds = Bounds(LineageDirection.DOWNSTREAM, None, max_nodes, self._limits.walk_seconds)
        return await self._walker.read(
            caller, None, lambda graph: start.walk(graph, caller, bounds, RealPairs())
        )

    async def _following(
        self,
        caller: Caller,
        walk: Walk,
        affected: Iterable[int],
        after: SortKey,
        count: int,
    ) -> list[int]:
        """Only the levels that the page touches are put to the engine."""
        following: list[int] = []
        for steps, level in sorted(grouped(affected, walk.hops).items()):
            if steps >= int(after[0]) and len(following) < count:
                shown = await self._walker.reveal(caller, [walk.vertices[id_] for id_ in level])
                keys = {
                    id_: (steps, *display_order(node_key(self._secret, walk.vertices[id_], e), e))
                    for id_, e in shown.items()
                }
                following += sorted((i for i in level if keys[i] > after), key=keys.__getitem__)
        return following[:count]

    async def _impacts(
        self, caller: Caller, start: Start, walk: Walk, ids: Sequence[int]
    ) -> list[Impact]:
        (side,) = walk.sides
        paths = {id_: side.arrivals[id_][0].path for id_ in ids}
        on_paths = {id_ for path in paths.values() for id_ in path}
        cut = partial(subgraph_of, walk, ids=on_paths, collapses=False)
        subgraph = await self._walker.read(caller, None, cut)
        root = (walk.root.id, start.root)
        shown = await self._walker.reveal(caller, subgraph.vertices.values(), root)
        nodes = nodes_of(subgraph, self._secret, shown)
        hit = {id_: [m for m in side.marks.get(id_, ()) if isinstance(m, tuple)] for id_ in ids}
        named = {id_: entity for id_ in ids if hit[id_] and (entity := shown[id_])}
        visible = await visible_columns(self._access.tree, caller, named.values())
        certain = _certain(walk)
        impacts = []
        for id_ in ids:
            marks = side.marks.get(id_, NOTHING)
            columns = unwrap(visible[named[id_]]) if id_ in named else None
            known = columns.spell_all(hit[id_]) if columns else []
            is_told = shown[id_] and Reach.UNKNOWN not in marks and (columns or not hit[id_])
            path = [nodes[each] for each in paths[id_]]
            all_known = known if start.column and is_told else None
            impacts.append(
                Impact(nodes[id_], path, all_known, known, id_ in certain, Reach.WHOLE in marks)
            )
        return impacts


def _reached(walk: Walk) -> list[int]:
    return [id_ for id_ in walk.vertices if id_ != walk.root.id]


def _certain(walk: Walk) -> set[int]:
    """What is reached on some path where no step lacks column lineage."""
    (side,) = walk.sides
    if not isinstance(walk.follower, Columns):
        return set(walk.vertices)
    whole = {id_ for id_, marks in side.marks.items() if Reach.WHOLE in marks}
    return {
        *(id_ for id_, marks in side.marks.items() if marks - {Reach.UNKNOWN}),
        *(
            c.job
            for c, links in walk.follower.taken.items()
            if c.job and (links or c.origin in whole)
        ),
        *(job for job, inputs in side.dead_ends.items() if inputs & whole),
    }
