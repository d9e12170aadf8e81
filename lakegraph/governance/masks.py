"""Works out which columns of a table a preview masks.

A governed tag masks its own column, every column that lineage shows to take values from it, and
the same column under any name that may mean the same one. It masks the whole of a view that reads
its table in a way that is not known. The answer is the same for every caller, or seeing less of a
table's origins would show more of its values.
"""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from sqlalchemy import Connection, select

from lakegraph.access.access import Access
from lakegraph.governance.aliases import possible_aliases
from lakegraph.governance.copies import copies_into
from lakegraph.identity.known_columns import engine_columns
from lakegraph.lineage.views import ViewLineage
from lakegraph.lineage.walker import Walker
from lakegraph.model.annotations import Attribute
from lakegraph.model.batches import grouped
from lakegraph.model.caller import Caller
from lakegraph.model.entities import (
    Column,
    Dataset,
    RelationType,
    Table,
    with_members,
)
from lakegraph.model.errors import attempt, unwrap
from lakegraph.model.limits import Limits
from lakegraph.model.mappings import dotted
from lakegraph.model.paths import TablePath, overlap, split_name
from lakegraph.model.urn import DatasetUrn
from lakegraph.snapshot.refresh import TableRefresh
from lakegraph.store.annotations import ENTITY_ANNOTATIONS, EntityAnnotations, members
from lakegraph.store.column_types import among
from lakegraph.store.likely_renames import (
    read_likely_renames,
    read_possible_renames,
)
from lakegraph.store.snapshot import IS_DATASET, listed_among
from lakegraph.store.store import Store
from lakegraph.store.tables import relations


@dataclass(eq=False)
class ViewRefresh:
    _store: Store
    _tables: TableRefresh
    _views: ViewLineage

    async def run(self, workspace: str, view_urn: str) -> None:
        """Describe the view again, then whatever it reads that is a view or is new."""
        done: set[str] = set()
        waiting = {view_urn}
        while waiting:
            await self._tables.describe(_paths_of(waiting))
            done |= waiting
            origins = await self._store.read(self._views.origins, workspace, waiting)
            read = {urn for each in origins.values() for urn in each.traced | each.untraced}
            waiting = await self._store.read(_without_tables, read - done)

    async def check_lookalikes(self, workspace: str, urns: Collection[str]) -> None:
        """Ask whether the tables that these may have been renamed from are gone by now."""
        likely = await self._store.read(read_likely_renames, workspace, urns)
        origins = {each.urn for each in likely if each.urn != each.new_urn}
        if origins and (listed := await self._store.read(listed_among, origins)):
            await self._tables.describe_or_remove(_paths_of(listed))


def _paths_of(urns: Collection[str]) -> list[TablePath]:
    parsed = filter(None, map(DatasetUrn.parse, urns))
    return [TablePath(*each.parts[-3:]) for each in parsed if each.scheme]


def _without_tables(db: Connection, urns: set[str]) -> set[str]:
    r = relations.c
    query = select(r.urn).where(among(r.urn, urns), IS_DATASET)
    return urns - set(db.scalars(query.where(r.relation_type == RelationType.TABLE)))


class _Tagged(NamedTuple):
    """A column that carries a governed tag."""

    urn: str
    # Dotted, and in lower case.
    path: str
    tag: str


class _Flow(NamedTuple):
    """One way for values to go from a dataset to another. Paths are as in `_Tagged`."""

    origin: str
    # None stands for any column.
    path: str | None
    target: str
    target_path: str


@dataclass(eq=False)
class Masks:
    """Works out the masks of previews, from governed tags and column lineage."""

    _store: Store
    _access: Access
    _walker: Walker
    _views: ViewLineage
    _refresh: ViewRefresh
    _limits: Limits

    async def paths(self, caller: Caller, table: Table) -> set[str]:
        """Return the lower-case dotted paths to mask. Some may be hidden, so never show them."""
        if table.relation_type is not RelationType.TABLE:
            await self._refresh.run(caller.workspace, table.urn)
        return {each.path for each in await self._spread(caller, [table], only_visible=False)}

    async def tags(self, caller: Caller, columns: Collection[Column]) -> dict[Column, set[str]]:
        """Return the governed tags that reach each column from those that the caller sees."""
        spread = await self._spread(caller, {each.dataset for each in columns}, only_visible=True)
        by_urn = grouped(spread, lambda each: each.urn)
        return {
            column: {
                each.tag
                for each in by_urn.get(column.dataset.urn, ())
                if overlap(each.path, dotted(column.parts, False))
            }
            for column in columns
        }

    async def _spread(
        self, caller: Caller, datasets: Collection[Dataset], *, only_visible: bool
    ) -> list[_Tagged]:
        """Follow governed tags down to the columns of these datasets."""
        wanted = {dataset.urn for dataset in datasets}
        urns, flows = await self._upstream(caller, wanted)
        aliases = await self._store.read(possible_aliases, self._access.router, urns)
        annotations = await self._store.cached(ENTITY_ANNOTATIONS, {*urns, *aliases})
        onward = grouped(flows, lambda flow: flow.origin)

        def reached(origin: _Tagged) -> Iterable[_Tagged]:
            yield from (origin._replace(urn=urn) for urn in aliases.get(origin.urn, ()))
            for flow in onward.get(origin.urn, ()):
                if flow.path is None or overlap(flow.path, origin.path):
                    yield _Tagged(flow.target, flow.target_path, origin.tag)

        masked = self._tagged_columns(caller, annotations, Attribute.TAGS)
        masked = await self._visible(caller, masked) if only_visible else masked
        rejected = self._tagged_columns(caller, annotations, Attribute.REJECTED_TAGS)
        waiting = list(masked)
        while waiting:
            new = {*reached(waiting.pop())} - masked - rejected
            masked |= new
            waiting += new
        return [each for each in masked if each.urn in wanted]

    async def _visible(self, caller: Caller, tagged: Collection[_Tagged]) -> set[_Tagged]:
        found = await self._access.lookup.by_urns(caller, {t.urn for t in tagged}, recheck=False)
        datasets = [each for each in map(unwrap, found.values()) if isinstance(each, Dataset)]
        seen = {
            (dataset.urn, dotted(column.parts, False))
            for dataset, columns in (await self._access.columns(caller, datasets)).items()
            for column in with_members(unwrap(columns))
        }
        return {each for each in tagged if each[:2] in seen}

    async def _upstream(self, caller: Caller, roots: set[str]) -> tuple[set[str], set[_Flow]]:
        """Find the datasets whose values may reach these, and the ways in which they do."""
        urns, flows = set(roots), set[_Flow]()
        walked: set[str] = set()
        while roots:
            find_copies = partial(copies_into, caller.workspace, roots, self._limits)
            copies, vertices = await self._walker.read(caller, None, find_copies)
            urn_of = {vertex.id: vertex.urn for vertex in vertices}
            for hop, column, to in copies:
                origin, target = urn_of[hop.origin], urn_of[hop.target]
                flows.add(_Flow(origin, dotted(column, False), target, dotted(to, False)))
            walked |= roots
            urns |= {*roots, *urn_of.values()}
            await self._refresh.check_lookalikes(caller.workspace, urns)
            untraced = await self._store.read(self._untraced_flows, caller.workspace, urns)
            untraced |= await self._store.read(_rename_flows, caller.workspace, urns)
            flows |= untraced
            roots = {flow.origin for flow in untraced} - walked
        return urns, flows

    def _untraced_flows(self, db: Connection, workspace: str, urns: Collection[str]) -> set[_Flow]:
        """Assume that each column of an untraced table reaches every column of its view."""
        origins = self._views.origins(db, workspace, urns)
        views = [urn for urn, each in origins.items() if each.untraced]
        return {
            _Flow(origin, None, view, column.name.lower())
            for view, columns in engine_columns(db, views).items()
            for origin in origins[view].untraced
            for column in columns
        }

    def _tagged_columns(
        self, caller: Caller, annotations: Mapping[str, EntityAnnotations], attribute: Attribute
    ) -> set[_Tagged]:
        return {
            _Tagged(urn, _dotted(path), tag)
            for urn, each in annotations.items()
            for path, values in each.get((caller.workspace, attribute), {}).items()
            if path
            for tag in self._access.governed_tags.among(members(values))
        }


def _rename_flows(db: Connection, workspace: str, urns: Collection[str]) -> set[_Flow]:
    """Assume that each rename which may have happened did."""
    possible = read_possible_renames(db, workspace, urns)
    whole = {each.new_urn for each in possible if not each.new_path}
    columns = engine_columns(db, whole) if whole else {}
    return {
        _Flow(urn, dotted(old or new, False), new_urn, dotted(new, False))
        for urn, new_urn, old, new_path in possible
        for new in ([new_path] if new_path else [(c.name,) for c in columns.get(new_urn, ())])
    }


def _dotted(stored_path: str) -> str:
    """Normalize a stored column path. One with an empty part cannot be split, and is kept."""
    parts = attempt(split_name, stored_path)
    return dotted(parts, False) if isinstance(parts, tuple) else stored_path
