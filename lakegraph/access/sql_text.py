"""SQL text, for a caller who sees every table and column that it touches."""

import asyncio
from collections.abc import Collection, Mapping

from sqlalchemy import Connection

from lakegraph.access.datasets import TableFinder
from lakegraph.access.graph import GraphSight
from lakegraph.access.tree import Tree
from lakegraph.engines.registry import ConfiguredEngine
from lakegraph.model.caller import Caller
from lakegraph.model.entities import DataJob, Entity, Table
from lakegraph.model.errors import Forbidden, unwrap
from lakegraph.model.lineage import LineageDirection
from lakegraph.model.paths import TablePath
from lakegraph.sql.references import mentions, possible_names, tables_named
from lakegraph.store.column_types import among
from lakegraph.store.graph import Vertex, read_neighbours
from lakegraph.store.names import Fact, read_facts
from lakegraph.store.snapshot import read_listings, read_view_definitions
from lakegraph.store.store import Store
from lakegraph.store.tables import relations

WITHHELD = "The SQL is shown only where all that it touches is known to be visible to you."


class SqlText:
    def __init__(
        self,
        store: Store,
        engines: Mapping[str, ConfiguredEngine],
        tree: Tree,
        tables: TableFinder,
        graph: GraphSight,
    ) -> None:
        self._store = store
        self._engines = engines
        self._tree = tree
        self._tables = tables
        self._graph = graph

    async def read(self, caller: Caller, holder: Table | DataJob) -> str | None:
        """None where no SQL is known."""
        touched: list[Entity | None] = []
        if isinstance(holder, Table):
            sql = (await self._store.read(read_view_definitions, [holder.row_id]))[holder.row_id]
            if sql:
                touched = await self._touched_by_view(caller, holder, sql)
        else:
            sql, datasets = await self._store.read(_sql_and_datasets, holder)
            if sql:
                touched = await self._touched_by_job(caller, holder, sql, datasets)
        if not all(touched):
            raise Forbidden(WITHHELD)
        tables = [table for table in touched if isinstance(table, Table) and not table.is_foreign]
        hidden = await self._tree.hidden_column_names(caller, tables) if tables else ()
        if any(mentions(sql or "", column) for column in hidden):
            raise Forbidden(WITHHELD)
        return sql or None

    async def _touched_by_view(self, caller: Caller, view: Table, sql: str) -> list[Entity | None]:
        catalog = view.schema.catalog
        engine = self._engines[catalog.engine]
        named = await asyncio.to_thread(tables_named, sql, engine.kind.dialect)
        if named is None or any(len(parts) > 3 for parts in named):
            raise Forbidden(WITHHELD)
        context = (catalog.name_in_engine, view.schema.name)
        paths = [TablePath(*context[: 3 - len(parts)], *parts) for parts in named]
        homes = {path._replace(catalog=engine.catalog_name(path.catalog)) for path in paths}
        return [view, *await self._visible(caller, homes)]

    async def _touched_by_job(
        self, caller: Caller, job: DataJob, sql: str, datasets: Collection[Vertex]
    ) -> list[Entity | None]:
        """Its datasets, and any engine's table that the text names beyond those."""
        touched = [unwrap(found) for found in (await self._graph.reveal(caller, datasets)).values()]
        named = await asyncio.to_thread(tables_named, sql, job.platform)
        if named is None:
            named = possible_names(sql)
        declared = {_tail((d.schema_name or "", d.table_name or d.name)) for d in datasets}
        declared |= {tail[-1:] for tail in declared}
        extra = {_tail(parts) for parts in named} - declared
        alike = among(relations.c.folded_name, {tail[-1] for tail in extra})
        homes = {
            listing.path._replace(catalog=listing.home or listing.path.catalog)
            for listing in await self._store.read(read_listings, alike)
            if not listing.is_removed
            and not extra.isdisjoint([_tail(listing.path), _tail(listing.path[-1:])])
        }
        return touched + await self._visible(caller, homes)

    async def _visible(self, caller: Caller, homes: Collection[TablePath]) -> list[Entity | None]:
        return [unwrap(found) for found in (await self._tables.find(caller, homes)).values()]


def _tail(parts: tuple[str, ...]) -> tuple[str, ...]:
    """Schema and table, folded: a job's own name for a catalog tells nothing."""
    return tuple(part.lower() for part in parts[-2:])


def _sql_and_datasets(db: Connection, job: DataJob) -> tuple[str | None, set[Vertex]]:
    statement = read_facts(db, [job.name_id], Fact.SQL).get(job.name_id)
    sides = (LineageDirection.UPSTREAM, LineageDirection.DOWNSTREAM)
    datasets = {vertex for side in sides for _, vertex in read_neighbours(db, [job.row_id], side)}
    return statement.value if statement else None, datasets
