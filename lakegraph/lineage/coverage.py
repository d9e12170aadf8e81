"""Counts how many of each platform's visible datasets have lineage."""

from collections import Counter
from collections.abc import Iterable, Set
from dataclasses import dataclass
from functools import partial
from itertools import chain

from pyroaring import AbstractBitMap, BitMap

from lakegraph.access.access import Access
from lakegraph.access.outlines import VisibleOutline
from lakegraph.access.partial import PartialList
from lakegraph.model.caller import Caller
from lakegraph.model.entities import EntityKind
from lakegraph.model.limits import Limits
from lakegraph.model.lineage import Coverage
from lakegraph.model.mappings import Hop
from lakegraph.store.outline import Outline
from lakegraph.store.store import Store
from lakegraph.store.table_order import table_order


@dataclass(frozen=True, slots=True)
class CoverageRow(Coverage):
    """One platform's coverage, with whether every catalog answered for it."""

    is_exact: bool


@dataclass(eq=False)
class CoverageService:
    _store: Store
    _access: Access
    _limits: Limits

    async def report(self, caller: Caller) -> list[CoverageRow]:
        partial_list = PartialList(self._access, caller)
        listing = await partial_list.whole_tree()
        read = partial(self._access.outlines.read, caller, listing)
        withheld: Set[int] = frozenset()
        if await self._access.posters.may_have_posted(caller):
            parsed = await read(self._parsed_jobs)
            withheld = frozenset(await self._access.parsed_jobs.withheld(caller, set(parsed)))
        external, connected, mapped = await read(partial(self._count, withheld))
        tables = (await table_order(self._store)).platforms.items()
        seen = listing.ids.bitmap
        totals = external + Counter({name: seen.intersection_cardinality(i) for name, i in tables})
        partial_list.raise_if_unavailable(totals)
        is_exact = not partial_list.warnings
        return [
            CoverageRow(platform, total, connected[platform], mapped[platform], is_exact)
            for platform, total in sorted(totals.items())
        ]

    def _parsed_jobs(self, visible: VisibleOutline) -> AbstractBitMap:
        def find() -> BitMap:
            groups = visible.outline.mapped_hops(self._store)
            return BitMap([h.job for hops in groups for h in hops if h.job and hops[h]])

        return visible.outline.remembered("parsed jobs", find) & visible.ids.bitmap

    def _count(self, withheld: Set[int], visible: VisibleOutline) -> list[Counter[str]]:
        """Count the external datasets, all those with an edge, and those with column lineage."""
        outline = visible.outline
        size = len(outline.labels) - len(outline.kinds[EntityKind.DATA_FLOW])
        self._limits.check("impact_nodes", size, "The size of the workspace's lineage")
        external = visible.listed(EntityKind.DATASET)
        datasets = external | visible.tables
        key = ("mapped", visible.ids, withheld)
        mapped = outline.remembered(key, partial(self._mapped, visible, datasets, withheld))
        groups = (external, datasets & outline.current.ends, datasets & mapped)
        return [_by_platform(outline, ids) for ids in groups]

    def _mapped(
        self, visible: VisibleOutline, datasets: AbstractBitMap, withheld: Set[int]
    ) -> BitMap:
        """Find the ends of the hops whose column lineage the caller is shown.

        As in a graph, an edge with a hidden end shows, and its columns do not.
        """
        outline = visible.outline
        seen = datasets | (visible.ids.bitmap - outline.kinds[EntityKind.DATASET])
        hidden, groups = set(outline.current.ends - seen), outline.mapped_hops(self._store)
        hops: Iterable[Hop] = chain.from_iterable(groups)
        if withheld:
            hops = (h for g in groups for h in g if not (g[h] and h.job in withheld))
        return BitMap(filter(None, set(chain.from_iterable(filter(hidden.isdisjoint, hops)))))


def _by_platform(outline: Outline, ids: AbstractBitMap) -> Counter[str]:
    return Counter({name: ids.intersection_cardinality(i) for name, i in outline.platforms.items()})
