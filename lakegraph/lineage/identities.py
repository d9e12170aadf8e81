"""Lets an admin merge datasets, undo a merge, and list the names that matched no table."""

from collections.abc import Sequence
from functools import partial

from pyroaring import AbstractBitMap
from sqlalchemy import or_, select

from lakegraph.access.access import Access
from lakegraph.access.capabilities import require_role
from lakegraph.access.outlines import VisibleOutline
from lakegraph.access.partial import PartialList
from lakegraph.annotations.targets import stored_name
from lakegraph.annotations.writer import log_change
from lakegraph.identity.aliases import alias_text
from lakegraph.identity.edges import entities_of, names_of
from lakegraph.identity.entity_resolver import ChangedNames, EntityResolver
from lakegraph.lineage.walker import find_vertices
from lakegraph.lineage.writing.name_facts import write_alias_claims
from lakegraph.model.batches import grouped
from lakegraph.model.caller import Caller, Role
from lakegraph.model.capability import Capability
from lakegraph.model.changes import ChangeAction
from lakegraph.model.entities import Dataset, Entity, EntityKind, ExternalDataset, Table
from lakegraph.model.errors import BadInput, Conflict, NotFound, unwrap
from lakegraph.model.limits import Limits
from lakegraph.model.lineage import MANUAL_SOURCE, UnmatchedName, UnmatchedReason
from lakegraph.model.paging import Count, CountedPage, Order, PageRequest
from lakegraph.model.paths import folded_path
from lakegraph.model.urn import Ref
from lakegraph.store.column_types import among
from lakegraph.store.graph import Vertex, read_vertices
from lakegraph.store.snapshot import read_listings
from lakegraph.store.store import Store
from lakegraph.store.tables import entities, entity_names, names, relations, separations
from lakegraph.store.transaction import Transaction

UNMATCHED: Order[UnmatchedName] = Order("unmatched names", lambda each: (each.dataset.urn,), (str,))


class IdentityService:
    def __init__(
        self, store: Store, access: Access, entity_resolver: EntityResolver, limits: Limits
    ) -> None:
        self._store = store
        self._access = access
        self._entity_resolver = entity_resolver
        self._limits = limits

    async def merge(self, caller: Caller, ref: Ref, other: Ref) -> Entity | None:
        """Merge two datasets, and return the one that results."""
        ends = [await self._dataset(caller, *each) for each in ((ref, "ref"), (other, "other"))]
        urn = await self._store.write(self._merge, caller, *ends)
        return unwrap((await self._access.lookup.by_urns(caller, [urn], recheck=False))[urn])

    async def separate(self, caller: Caller, ref: Ref, alias: str) -> Entity:
        dataset = await self._dataset(caller, ref, "ref")
        await self._store.write(self._separate, caller, dataset, alias)
        return dataset

    async def unmatched(
        self, caller: Caller, reason: UnmatchedReason | None, request: PageRequest
    ) -> CountedPage[UnmatchedName]:
        require_role(caller, Role.PLATFORM_ADMIN)
        after = str((UNMATCHED.start(request, self._limits) or ("",))[0])
        following: list[tuple[Vertex, ExternalDataset]] = []
        partial_list = PartialList(self._access, caller)
        listing = await partial_list.whole_tree()
        async for outcomes in self._access.outlines.by_urn(
            caller,
            listing,
            EntityKind.DATASET,
            partial(_unmatched_ids, reason),
            start=after + "\0",
            batch_size=request.first + 1,
        ):
            found = await partial_list.drop_undecided(outcomes)
            following += [(v, d) for v, d in found.items() if isinstance(d, ExternalDataset)]
            if len(following) > request.first:
                break
        following = following[: request.first + 1]
        partial_list.raise_if_unavailable(following)
        vertices = [vertex for vertex, _ in following]
        candidates = await self._candidates(caller, partial_list, vertices)
        unmatched = [
            UnmatchedName(dataset, _reason(vertex), candidates.get(_table_key(vertex), []))
            for vertex, dataset in following
        ]

        async def count() -> Count:
            ids = await self._access.outlines.read(caller, listing, partial(_unmatched_ids, reason))
            return Count(len(ids), partial_list.warnings)

        page = UNMATCHED.page(unmatched, request, None)
        return CountedPage.counting(page, partial_list.warnings, count)

    async def _candidates(
        self, caller: Caller, partial_list: PartialList, vertices: Sequence[Vertex]
    ) -> dict[str, list[Table]]:
        keys = among(relations.c.table_key, set(map(_table_key, vertices)))
        listings = await self._store.read(read_listings, keys)
        urns = sorted({each.urn for each in listings if not (each.is_foreign or each.is_removed)})
        outcomes = await self._access.lookup.by_urns(caller, urns, recheck=False)
        found = await partial_list.drop_undecided(outcomes)
        tables = [table for urn in urns if isinstance(table := found.get(urn), Table)]
        return grouped(tables, lambda table: folded_path(table.path[1:]))

    async def _dataset(self, caller: Caller, ref: Ref, field: str) -> Dataset:
        entity = await self._access.lookup.require(caller, ref, ("input", field))
        await self._access.capabilities.require(caller, entity, Capability.LINEAGE)
        if not isinstance(entity, Dataset):
            raise BadInput(f"`{field}` must name a dataset.", ["input", field])
        require_role(caller, Role.PLATFORM_ADMIN)
        return entity

    def _merge(self, tx: Transaction, caller: Caller, dataset: Dataset, other: Dataset) -> str:
        ids = [
            stored_name(tx, self._entity_resolver, caller.workspace, e) for e in (dataset, other)
        ]
        if len(entities_of(tx.db, ids)) > 1:
            ones, others = (names_of(tx.db, entities_of(tx.db, [id_])) for id_ in ids)
            s = separations.c
            between = (
                among(s.name_id, these) & among(s.other_id, those)
                for these, those in ((ones, others), (others, ones))
            )
            tx.delete_where(separations, or_(*between))
            write_alias_claims(tx, MANUAL_SOURCE, [(tuple(ids), tx.now)])
            self._entity_resolver.update(tx, caller.workspace, ChangedNames(datasets=set(ids)))
            both = [dataset.urn, other.urn]
            log_change(tx, caller, dataset, ids[0], ChangeAction.LINEAGE_CHANGED, both, both[:1])
        merged, *apart = read_vertices(tx.db, among(entities.c.id, entities_of(tx.db, ids)))
        if apart:
            raise Conflict("Two tables of an engine never merge, and nor does a topic.")
        return merged.urn

    def _separate(self, tx: Transaction, caller: Caller, dataset: Dataset, alias: str) -> None:
        vertex = find_vertices(tx.db, caller.workspace, [dataset]).get(dataset)
        query = select(names, entity_names.c.own_urn, entity_names.c.reason).join(entity_names)
        rows = tx.db.execute(query.where(entity_names.c.entity_id == (vertex and vertex.id)))
        found = [row for row in rows if row.reason and alias_text(row.namespace, row.name) == alias]
        if vertex is None or not found:
            raise NotFound("The dataset has no such alias.", inputPath=["input", "alias"])
        if any(row.own_urn == vertex.urn for row in found):
            raise Conflict(
                "That is the dataset's own name, or one that an engine's configuration gives it. "
                "No merge brought it in."
            )
        tx.insert(separations, [{"name_id": r.id, "other_id": vertex.name_id} for r in found])
        self._entity_resolver.update(tx, caller.workspace, ChangedNames(datasets={vertex.name_id}))
        before, after = [dataset.urn], [dataset.urn, found[0].own_urn]
        log_change(tx, caller, dataset, vertex.name_id, ChangeAction.LINEAGE_CHANGED, before, after)


def _unmatched_ids(reason: UnmatchedReason | None, visible: VisibleOutline) -> AbstractBitMap:
    ids, governed = visible.listed(EntityKind.DATASET), visible.outline.governed
    if reason is None:
        return ids
    return ids & governed if reason is UnmatchedReason.NOT_LISTED else ids - governed


def _reason(vertex: Vertex) -> UnmatchedReason:
    return UnmatchedReason.NOT_LISTED if vertex.is_governed else UnmatchedReason.OTHER_SYSTEM


def _table_key(vertex: Vertex) -> str:
    return folded_path([vertex.schema_name, vertex.name]) if vertex.schema_name else ""
