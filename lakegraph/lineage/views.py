"""Keeps a workspace's lineage of the engines' views up to date with the snapshot.

Workspaces are named by tokens, so none is known beforehand: each catches up when it is read.
"""

import asyncio
from collections.abc import Collection, Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

from sqlalchemy import Connection, select

from lakegraph.identity.entity_resolver import ChangedNames, EntityResolver
from lakegraph.identity.known_columns import engine_columns
from lakegraph.lineage.writing.direct_edges import (
    DeclaredEdge,
    DirectEdges,
    ReadScope,
    edge_subjects,
)
from lakegraph.lineage.writing.untraced import add_untraced, withdraw_untraced
from lakegraph.model.batches import grouped_pairs
from lakegraph.model.caller import DEFAULT_WORKSPACE
from lakegraph.model.connections import CatalogRegistration
from lakegraph.model.entities import Catalog, EntityKind, Field
from lakegraph.model.health import SyncKey, SyncReport, SyncStatus, SyncSubject
from lakegraph.model.limits import Limits
from lakegraph.model.lineage import VIEWS_SOURCE, Confidence, LineageDirection, LineageEdgeKind
from lakegraph.model.paths import TablePath, qualified_name
from lakegraph.sources.flows import lineage_by_origin
from lakegraph.sources.records import ColumnLineage, ContainerName, Mentions, UntracedStatement
from lakegraph.sql.lineage.extractor import analyse
from lakegraph.sql.lineage.results import TableName, folded
from lakegraph.store.column_types import among
from lakegraph.store.graph import read_neighbours, vertices_by_urn
from lakegraph.store.installation import read_workspace_values, write_workspace_value
from lakegraph.store.names import Name, NameKind, ensure_names
from lakegraph.store.snapshot import IS_DATASET, read_catalogs
from lakegraph.store.store import Store
from lakegraph.store.syncs import read_statuses
from lakegraph.store.tables import relations, schemas
from lakegraph.store.transaction import Revision, Transaction, current_revision
from lakegraph.topology.router import Router

REVISION_KEY = "views_revision"


class _View(NamedTuple):
    urn: str
    definition: str
    fed_by: Mapping[str, ColumnLineage]
    problem: str | None
    # Set if it may read other tables too.
    untraced: UntracedStatement | None


class ViewOrigins(NamedTuple):
    """The URNs of what one view reads."""

    # Those whose every use is in the view's column lineage.
    traced: set[str]
    # Those that it reads, or may read, in a way that is not known.
    untraced: set[str]


class _ChangedViews(NamedTuple):
    """The views to write again, as of one snapshot revision."""

    revision: int
    # The URNs of all that changed. Those that are not among `views` have no definition now.
    changed: set[str]
    views: list[_View]


class ViewLineage:
    """Parses view definitions from the snapshot, and writes their edges as the source `views`."""

    def __init__(
        self, store: Store, entity_resolver: EntityResolver, router: Router, limits: Limits
    ) -> None:
        self._store = store
        self._entity_resolver = entity_resolver
        self._router = router
        self._limits = limits
        self._catching_up = asyncio.Lock()
        # The revision at which each workspace was last found up to date.
        self._followed: dict[str, int] = {}
        store.on_restore.append(self._followed.clear)

    async def catch_up(self, workspace: str) -> list[str]:
        """Parse the views that changed. Returns a message for each that could not be parsed."""
        revision = self._store.revision(Revision.SNAPSHOT)
        if self._followed.get(workspace) == revision >= 0:
            return []
        if await self._store.read(_is_up_to_date, workspace):
            self._followed[workspace] = revision
            return []
        async with self._catching_up:
            batch = await self._store.read(self._read_changes, workspace)
            await self._store.write(self._write, workspace, batch)
        return [f"The view {view.urn}: {view.problem}" for view in batch.views if view.problem]

    async def follow_sync(self, report: SyncReport) -> None:
        """Catch up the workspaces in use after a sync, so that their next read need not wait."""
        in_use = await self._store.read(read_workspace_values, REVISION_KEY)
        problems = [await self.catch_up(each) for each in {DEFAULT_WORKSPACE, *in_use}]
        report.warnings += sorted({line for lines in problems for line in lines})

    def health(self, db: Connection, workspace: str) -> list[tuple[float, SyncStatus]]:
        """Read the interval and status of the syncs, without which views may be missing."""
        router = self._router
        intervals = {
            SyncKey(SyncSubject.ENGINE, engine.name): engine.config.settings.sync_interval_seconds
            for engine in router.discovering
            if engine.connector.dialect and engine.is_granted_to(workspace)
        }
        intervals |= {
            SyncKey(SyncSubject.CATALOG, each.name): router.sync_interval(each)
            for each in (read_catalogs(db) if router.topology.catalogs else ())
            if each.connection and router.serving(workspace, each)
            if router.source(each).engine.connector.dialect
        }
        statuses = read_statuses(db, intervals) if intervals else []
        return list(zip(intervals.values(), statuses, strict=True))

    def origins(
        self, db: Connection, workspace: str, urns: Collection[str]
    ) -> dict[str, ViewOrigins]:
        """Find what each view among these datasets reads, by its definition in the snapshot."""
        found = {}
        for view in self._views(db, workspace, urns):
            traced = {urn for urn, lineage in view.fed_by.items() if lineage.is_complete}
            untraced = view.fed_by.keys() - traced
            for name in view.untraced.mentions.tables if view.untraced else ():
                untraced.update(urn for urn, *_ in _tables_ending_in(db, name))
            found[view.urn] = ViewOrigins(traced, untraced - {view.urn})
        return found

    def unneeded_columns(
        self, db: Connection, workspace: str, used: Mapping[str, Collection[str]]
    ) -> dict[str, set[str]]:
        """Find the columns behind some views that feed only view columns which a query leaves out.

        `used` has the columns that the query uses of each dataset that it names, by URN.
        """
        views: dict[str, _View] = {}
        seen: set[str] = set()
        while waiting := {*used}.union(*(view.fed_by for view in views.values())) - seen:
            views |= {view.urn: view for view in self._views(db, workspace, waiting)}
            seen |= waiting
        hops = [(view.urn, *origin) for view in views.values() for origin in view.fed_by.items()]
        if any(view.untraced for view in views.values()) or not all(h[2].is_complete for h in hops):
            return {}
        links = [
            ((origin, link.column[0].lower()), link.to and (view, link.to[0].lower()))
            for view, origin, lineage in hops
            for link in lineage.links
        ]
        needed = {(urn, column) for urn, columns in used.items() for column in columns}
        while more := {start for start, end in links if not end or end in needed} - needed:
            needed |= more
        unneeded = grouped_pairs({start for start, _ in links} - needed)
        return {urn: set(columns) for urn, columns in unneeded.items()}

    def _read_changes(self, db: Connection, workspace: str) -> _ChangedViews:
        r = relations.c
        since = _revision_of(db, workspace)
        changed = set(db.scalars(select(r.urn).where(r.revision > since)))
        # A view's stars and bare columns mean something else when a table that it reads changes.
        ids = [vertex.id for vertex in vertices_by_urn(db, workspace, changed).values()]
        readers = read_neighbours(db, ids, LineageDirection.DOWNSTREAM, with_retired=True)
        changed.update(view.urn for edge, view in readers if VIEWS_SOURCE in edge.sources)
        views = self._views(db, workspace, changed)
        return _ChangedViews(current_revision(db, Revision.SNAPSHOT), changed, views)

    def _views(self, db: Connection, workspace: str, urns: Collection[str]) -> list[_View]:
        r = relations.c
        catalogs = {
            catalog.row_id: catalog
            for catalog in read_catalogs(db)
            if self._router.serving(workspace, catalog)
        }
        query = select(r.urn, r.home, r.view_definition, schemas.c.name, schemas.c.catalog_id)
        query = query.add_columns(r.name.label("view_name")).join(schemas)
        query = query.where(among(r.urn, urns), IS_DATASET, r.view_definition.is_not(None))
        # Catalogs on one metastore each list a view, and it is read as its home has it.
        rows = sorted(
            (row for row in db.execute(query) if row.catalog_id in catalogs),
            key=lambda row: row.home == catalogs[row.catalog_id].name,
        )
        return [
            self._parse(db, row, catalogs[row.catalog_id], catalogs.values())
            for row in {row.urn: row for row in rows}.values()
        ]

    def _parse(
        self, db: Connection, row: Any, catalog: Catalog, catalogs: Collection[Catalog]
    ) -> _View:
        engine, engine_name, _ = self._router.source(catalog)
        engine_catalogs = {c.row_id: name for c in catalogs if (name := c.name_in(engine.name))}
        engine_catalogs[catalog.row_id] = engine_name
        home = TablePath(engine_name, row.name, "")

        ambiguous: set[TableName] = set()

        @cache
        def urn_of(table: TableName) -> str | None:
            parts = tuple(map(engine.connector.fold, table))
            path, is_ambiguous = _resolve_name(db, parts, home, engine_catalogs)
            ambiguous.update([folded(table)] if is_ambiguous else ())
            if not path or not (path := engine.connector.table_behind(path)):
                return None
            if not (named := self._router.catalog_named(engine, path.catalog)):
                return None
            registered = self._router.topology.catalogs.values()
            known: list[Catalog | CatalogRegistration] = [*catalogs, *registered]
            scheme = next((c.scheme for c in known if c.name == named), catalog.scheme)
            urn_name = Name(NameKind.URN, EntityKind.DATASET, scheme.table(named, *path[1:]))
            return self._entity_resolver.name_resolver.resolve(db, {0: urn_name})[0].urn

        def columns_of(table: TableName) -> Sequence[Field] | None:
            urn = None if "$" in table[-1] else urn_of(table)
            return engine_columns(db, [urn]).get(urn) if urn else None

        analysis = analyse(
            # Only of a statement with a target are the tables found when it cannot be parsed.
            # The target's name is looked up like the others, so it must be no table's.
            f"CREATE VIEW lakegraph_parsed_view AS {row.view_definition}",
            dialect=engine.connector.dialect,
            columns_of=columns_of,
            seconds=self._limits.parse_seconds,
        )
        fed_by = lineage_by_origin(analysis.flows[0], urn_of) if analysis.flows else {}
        untraced = None
        if tables := analysis.mentions | ambiguous:
            untraced = UntracedStatement(
                Mentions(catalog.platform, tables),
                qualified_name([catalog.name, row.name, row.view_name]),
                analysis.problem or "The view has a short name that several tables end in.",
                row.urn,
                within=ContainerName(EntityKind.DATASET, row.urn),
            )
        return _View(row.urn, row.view_definition, fed_by, analysis.problem, untraced)

    def _write(self, tx: Transaction, workspace: str, batch: _ChangedViews) -> None:
        if _revision_of(tx.db, workspace) >= batch.revision:
            return
        named = {
            urn: Name(NameKind.URN, EntityKind.DATASET, urn)
            for view in batch.views
            if view.fed_by or view.untraced
            for urn in (view.urn, *view.fed_by)
        }
        ids, new = ensure_names(tx, workspace, named.values())
        declared = [
            DeclaredEdge(
                ids[named[origin]],
                ids[named[view.urn]],
                LineageEdgeKind.DERIVES,
                view.urn,
                Confidence.PARSED,
                columns,
                view.definition,
            )
            for view in batch.views
            for origin, columns in view.fed_by.items()
        ]
        unparsed = {view.urn for view in batch.views if view.problem and not view.fed_by}
        parsed_views = ReadScope((batch.changed - unparsed).__contains__)
        touched = ChangedNames(datasets=new)
        subjects = edge_subjects(tx.db, workspace, VIEWS_SOURCE, parsed_views)
        DirectEdges(tx, VIEWS_SOURCE, touched).replace(declared, parsed_views, subjects)
        untraced = [view.untraced for view in batch.views if view.untraced]
        changed_views = ReadScope(batch.changed.__contains__)
        add_untraced(tx, workspace, VIEWS_SOURCE, untraced, ids)
        withdraw_untraced(tx, workspace, VIEWS_SOURCE, untraced, changed_views)
        self._entity_resolver.update(tx, workspace, touched)
        write_workspace_value(tx, workspace, REVISION_KEY, str(batch.revision))


def _resolve_name(
    db: Connection, parts: TableName, home: TablePath, catalogs: Mapping[int, str]
) -> tuple[TablePath | None, bool]:
    """Resolve a table name in a view. Returns its path, and whether it is ambiguous.

    A short name is relative to the schema that the view's author was in, which the engine does not
    tell. It is taken for the only table with that ending, or else for the one beside the view.
    """
    if len(parts) >= 3:
        return TablePath(*parts) if len(parts) == 3 else None, False
    candidates = {
        urn: TablePath(catalogs[catalog_id], *rest)
        for urn, catalog_id, *rest in _tables_ending_in(db, folded(parts))
        if catalog_id in catalogs
    }
    # A database may have tables that differ by case alone.
    exact = {urn: at for urn, at in candidates.items() if at[-len(parts) :] == parts} or candidates
    if len(exact) == 1:
        return exact.popitem()[1], False
    return TablePath(*home[: 3 - len(parts)], *parts), bool(exact)


def _tables_ending_in(db: Connection, ending: TableName) -> list[Any]:
    """Read the URN, catalog id, schema and name of each table with that short, lower-case name."""
    r = relations.c
    query = select(r.urn, schemas.c.catalog_id, schemas.c.name, r.name).join(schemas)
    rows = db.execute(query.where(r.folded_name == ending[-1], IS_DATASET))
    return [row for row in rows if ending[:-1] in ((), (row[2].lower(),))]


def reparse_views(tx: Transaction, workspace: str) -> None:
    """Have all views parsed again, for a workspace that gained a catalog with older views."""
    write_workspace_value(tx, workspace, REVISION_KEY, "0")


def _revision_of(db: Connection, workspace: str) -> int:
    return int(read_workspace_values(db, REVISION_KEY).get(workspace, 0))


def _is_up_to_date(db: Connection, workspace: str) -> bool:
    return _revision_of(db, workspace) == current_revision(db, Revision.SNAPSHOT)
