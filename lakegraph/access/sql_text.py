"""Shows the SQL of a view, job or query only to a caller who sees every table and column in it.

Each name in the text must resolve to something visible. A name that matches nothing withholds the
text just as a hidden one does, so that the two cannot be told apart.
"""

import asyncio
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import partial

from sqlalchemy import Connection

from lakegraph.access.graph import GraphVisibility
from lakegraph.access.lookup import Lookup
from lakegraph.access.paths import PathFinder
from lakegraph.access.tree import Tree
from lakegraph.identity.matching import SPARK_CATALOG
from lakegraph.model.caller import Caller
from lakegraph.model.entities import DataJob, Entity, Table
from lakegraph.model.errors import BadInput, BrokenTable, Forbidden, unwrap
from lakegraph.model.lineage import LineageDirection
from lakegraph.model.paths import TablePath, folded_path, qualified_name
from lakegraph.sql.references import mentions, tables_named
from lakegraph.store.graph import Vertex, read_neighbours
from lakegraph.store.names import Fact, read_facts
from lakegraph.store.snapshot import read_view_definitions
from lakegraph.store.store import Store
from lakegraph.topology.router import Router

WITHHELD = "The SQL is shown only where all that it touches is known to be visible to you."


@dataclass(eq=False)
class SqlText:
    """Reads the SQL of views and jobs, after checking every name in it."""

    _store: Store
    _router: Router
    _tree: Tree
    _paths: PathFinder
    _graph: GraphVisibility
    _lookup: Lookup

    async def read(self, caller: Caller, entity: Table | DataJob) -> str | None:
        """Return the SQL, or None if none is known. Raises `Forbidden` if it is withheld."""
        if isinstance(entity, Table):
            sql = (await self._store.read(read_view_definitions, [entity.row_id]))[entity.row_id]
            touched = await self._touched_by_view(caller, entity, sql) if sql else []
        else:
            sql, dialect, datasets = await self._store.read(_sql_and_datasets, entity)
            touched = await self._touched_by_job(caller, sql, dialect, datasets) if sql else []
        await self._require_visible(caller, sql or "", touched)
        return sql or None

    async def allows_query(
        self,
        caller: Caller,
        sql: str,
        dialect: str | None,
        used: Collection[tuple[Vertex, Collection[str]]],
    ) -> bool:
        """Tell whether a query may be shown. `used` has the datasets that it names, with columns.

        A column that has since been dropped may have been hidden, so it withholds the query too.
        """
        datasets = {dataset for dataset, _ in used}
        found = await self._graph.visible_entities(caller, datasets)
        tables = {id_: table for id_, table in found.items() if isinstance(table, Table)}
        listed = await self._tree.columns(caller, tables.values())
        try:
            shown = {id_: {c.name.lower() for c in unwrap(listed[t])} for id_, t in tables.items()}
            others = {c for v, columns in used if v.id in shown for c in {*columns} - shown[v.id]}
            # This much is told without parsing.
            if any(mentions(sql, column) for column in others):
                return False
            touched = await self._touched_by_job(caller, sql, dialect, datasets)
            await self._require_visible(caller, sql, touched)
        except (Forbidden, BrokenTable):
            return False
        return True

    async def _require_visible(
        self, caller: Caller, sql: str, touched: Collection[Entity | None]
    ) -> None:
        if not all(touched):
            raise Forbidden(WITHHELD)
        tables = [table for table in touched if isinstance(table, Table)]
        hidden = await self._tree.hidden_column_names(caller, tables) if tables else ()
        if any(mentions(sql, column) for column in hidden):
            raise Forbidden(WITHHELD)

    async def _touched_by_view(self, caller: Caller, view: Table, sql: str) -> list[Entity | None]:
        engine, catalog, _ = self._router.source(view.schema.catalog)
        named = await _parse_table_names(sql, engine.connector.dialect)
        if any(len(parts) > 3 for parts in named):
            raise Forbidden(WITHHELD)
        context = (catalog, view.schema.name)
        paths = [TablePath(*context[: 3 - len(parts)], *parts) for parts in named]
        in_tree = partial(self._router.catalog_named, engine)
        homes = {path._replace(catalog=in_tree(path.catalog) or "") for path in paths}
        return [view, *await self._readable(caller, homes)]

    async def _touched_by_job(
        self, caller: Caller, sql: str, dialect: str | None, datasets: Collection[Vertex]
    ) -> list[Entity | None]:
        found = await self._graph.visible_entities(caller, datasets)
        touched = [unwrap(each) for each in found.values()]
        declared = [f".{dataset.qualified_name.lower()}" for dataset in datasets]
        for parts in await _parse_table_names(sql, dialect):
            if _is_in_jobs_database(parts, datasets):
                continue
            if parts[0].lower() == SPARK_CATALOG and parts[1:]:
                parts = parts[1:]
            if not any(name.endswith(f".{folded_path(parts)}") for name in declared):
                touched += await self._undeclared(caller, parts) or [None]
        return touched

    async def _undeclared(self, caller: Caller, parts: Sequence[str]) -> list[Entity | None]:
        """Find the visible datasets that a name could mean. Spark can name one by its path."""
        is_path = "/" in parts[-1]
        if len(parts) == 2 and not is_path:
            homes = [TablePath(c.name, *parts) for c in await self._tree.catalogs(caller)]
            if tables := [table for table in await self._readable(caller, homes) if table]:
                return list(tables)
        name = parts[-1] if is_path else qualified_name(parts)
        found = await self._lookup.dataset_named(caller, name)
        return [] if isinstance(found, BadInput) else [_unless_foreign(unwrap(found))]

    async def _readable(self, caller: Caller, homes: Collection[TablePath]) -> list[Entity | None]:
        found = await self._paths.find_tables(caller, homes)
        tables = {home: unwrap(table) for home, table in found.items()}
        # A visible table does not stand in for a hidden one that differs from it by case alone.
        other_case = [home for home, t in tables.items() if t and t.path[1:] != home[1:]]
        stored = await self._paths.stored_listings(other_case)
        hidden = {home for home, listings in stored.items() if listings}
        return [None if home in hidden else _unless_foreign(each) for home, each in tables.items()]


def _is_in_jobs_database(parts: Sequence[str], datasets: Collection[Vertex]) -> bool:
    """Tell whether this is a short name, in a job on a database that no engine governs."""
    if "/" in parts[-1] or any(dataset.is_governed for dataset in datasets):
        return False
    schemas = {dataset.schema_name.lower() for dataset in datasets if dataset.schema_name}
    return bool(schemas) if len(parts) == 1 else len(parts) == 2 and parts[0].lower() in schemas


def _unless_foreign(entity: Entity | None) -> Entity | None:
    return None if isinstance(entity, Table) and entity.is_foreign else entity


async def _parse_table_names(sql: str, dialect: str | None) -> Collection[tuple[str, ...]]:
    named = await asyncio.to_thread(tables_named, sql, dialect)
    if named is None:
        raise Forbidden("The SQL could not be parsed, so what it touches is unknown.")
    return named


def _sql_and_datasets(db: Connection, job: DataJob) -> tuple[str | None, str, set[Vertex]]:
    sql, dialect = (
        read_facts(db, [job.name_id], fact).get(job.name_id)
        for fact in (Fact.SQL, Fact.SQL_DIALECT)
    )
    sides = (LineageDirection.UPSTREAM, LineageDirection.DOWNSTREAM)
    datasets = {vertex for side in sides for _, vertex in read_neighbours(db, [job.row_id], side)}
    return sql.value if sql else None, dialect.value if dialect else job.platform, datasets
