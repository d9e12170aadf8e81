"""Lists catalogs in bulk through `information_schema`, which Trino filters for each user."""

from collections.abc import Awaitable, Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice, zip_longest
from typing import TypeVar

from lakegraph.connectors.engine import RunAs, SchemaPath, TableSelection
from lakegraph.connectors.trino.batching import BatchingClient
from lakegraph.connectors.trino.client import Denied, Rows, TrinoClient
from lakegraph.model.batches import batched, grouped
from lakegraph.model.entities import SYSTEM_SCHEMAS, Field
from lakegraph.model.errors import LakegraphError, Outcome, StatementFailed, split_errors
from lakegraph.model.paths import TablePath
from lakegraph.sql.syntax import identifier, literal, one_of

K = TypeVar("K")
T = TypeVar("T")

# With more values than this in a filter, Trino reads everything and filters afterwards.
PUSHDOWN_LIMIT = 100
# Enough to isolate several broken objects, and a bound on the cost of a metastore that is down.
MAX_SPLITS = 40
# How many schemas, and how many tables, a sample takes.
SAMPLE_SIZE = 20
MAY_HOLD_MATERIALIZED_VIEWS = (None, "iceberg", "lakehouse")


class InformationSchema:
    """One user's view of a catalog. A failing statement is split, to isolate the broken objects."""

    def __init__(self, client: TrinoClient | BatchingClient, who: RunAs, catalog: str) -> None:
        self._client = client
        self._who = who
        self._catalog = catalog
        self._splits_left = MAX_SPLITS

    async def schemas(self) -> list[str]:
        rows = await self._select("schema_name", "schemata", "true")
        # Access rules can leave out `information_schema` itself, though it has just been read.
        return sorted({"information_schema", *(name for (name,) in rows)})

    async def tables(self, schemas: Collection[str]) -> dict[str, Outcome[dict[str, str]]]:
        """Map each schema to its table names, with their `table_type`.

        This never filters by table name: Trino would then open each name, which drops the tables of
        other formats and admits `$` tables.
        """

        async def fetch(part: Sequence[str]) -> dict[str, dict[str, str]]:
            found: dict[str, dict[str, str]] = {schema: {} for schema in part}
            columns, where = "table_schema, table_name, table_type", one_of("table_schema", part)
            for schema, name, type_ in await self._select(columns, "tables", where):
                found[schema][name] = type_
            return found

        return await self._fetch_in_parts(batched(sorted(schemas), PUSHDOWN_LIMIT), fetch, _halves)

    async def columns(self, tables: Collection[TablePath]) -> dict[TablePath, Outcome[list[Field]]]:
        async def fetch(part: Sequence[TablePath]) -> dict[TablePath, list[Field]]:
            found: dict[TablePath, list[Field]] = {table: [] for table in part}
            # `comment` is a hidden column: it is there when asked for by name.
            columns = (
                "table_schema, table_name, ordinal_position,"
                " column_name, data_type, is_nullable, comment"
            )
            rows = await self._select(columns, "columns", pushdown_filter("table_schema", part))
            rows.sort(key=lambda row: row[2])
            for schema, table, _, name, type_, nullable, comment in rows:
                if (path := TablePath(self._catalog, schema, table)) in found:
                    found[path].append(Field(name, type_, nullable == "YES", comment))
            return found

        return await self._fetch_in_parts(pushdown_groups(tables), fetch, _split_tables)

    async def sample_tables(self) -> list[str]:
        """Return the quoted names of a few tables, or none if the catalog cannot be listed.

        Several are needed for any check, since a catalog cannot open those of another format.
        """
        try:
            schemas = [name for name in await self.schemas() if name not in SYSTEM_SCHEMAS]
            listed, _ = split_errors(await self.tables(schemas[:SAMPLE_SIZE]))
        except LakegraphError:
            return []
        by_schema = (
            [identifier(self._catalog, schema, name) for name in types if types[name] != "VIEW"]
            for schema, types in listed.items()
        )
        # One from each schema in turn, so that an abandoned schema does not stand for them all.
        in_turn = filter(None, chain.from_iterable(zip_longest(*by_schema)))
        return list(islice(in_turn, SAMPLE_SIZE))

    async def view_definitions(self, views: Sequence[TablePath]) -> Rows:
        columns = "table_schema, table_name, view_definition"
        return await self._select(columns, "views", pushdown_filter("table_schema", views))

    async def _select(self, columns: str, table: str, where: str) -> Rows:
        source = identifier(self._catalog, "information_schema", table)
        return await self._client.run(self._who, f"SELECT {columns} FROM {source} WHERE {where}")

    async def _fetch_in_parts(
        self,
        parts: Iterable[Sequence[K]],
        fetch: Callable[[Sequence[K]], Awaitable[dict[K, T]]],
        split: Callable[[Sequence[K]], Iterable[Sequence[K]]],
    ) -> dict[K, Outcome[T]]:
        found: dict[K, Outcome[T]] = {}
        for part in parts:
            try:
                found.update(await fetch(part))
            except StatementFailed as error:
                if len(part) > 1 and self._splits_left:
                    self._splits_left -= 1
                    found.update(await self._fetch_in_parts(split(part), fetch, split))
                else:
                    found.update(dict.fromkeys(part, error))
        return found


def pushdown_groups(tables: Iterable[TablePath]) -> Iterable[list[TablePath]]:
    """Split tables into groups that each span few enough schemas for one statement."""
    by_schema = grouped(sorted(tables), lambda table: table.schema).values()
    return map(_flatten, batched(by_schema, PUSHDOWN_LIMIT))


def pushdown_filter(schema_column: str, tables: Sequence[TablePath]) -> str:
    """Write the tightest filter for these tables that Trino still pushes down."""
    schemas, names = {table.schema for table in tables}, {table.table for table in tables}
    where = one_of(schema_column, schemas)
    if len(schemas) * len(names) <= PUSHDOWN_LIMIT:
        where += " AND " + one_of("table_name", names)
    return where


def _halves(items: Sequence[K]) -> list[Sequence[K]]:
    return [items[: len(items) // 2], items[len(items) // 2 :]]


def _split_tables(tables: Sequence[TablePath]) -> Iterable[Sequence[TablePath]]:
    by_schema = list(grouped(tables, lambda table: table.schema).values())
    if len(by_schema) > 1:
        return map(_flatten, _halves(by_schema))
    # Half of a large schema would still be read whole, and fail again.
    return batched(tables, PUSHDOWN_LIMIT) if len(tables) > PUSHDOWN_LIMIT else _halves(tables)


def _flatten(groups: Iterable[Sequence[K]]) -> list[K]:
    return [item for group in groups for item in group]


@dataclass
class CatalogMetadata:
    """The names, columns, comments and view definitions that one user was shown."""

    client: TrinoClient
    who: RunAs
    connectors: Mapping[str, str | None]
    names: dict[SchemaPath, Outcome[list[TablePath]]] = field(default_factory=dict)
    # Every name of each schema, whatever was asked about.
    all_names: dict[SchemaPath, Collection[str]] = field(default_factory=dict)
    views: set[TablePath] = field(default_factory=set)
    # Empty where the name is listed and its columns are not.
    columns: dict[TablePath, Outcome[list[Field]]] = field(default_factory=dict)
    materialized_views: set[TablePath] = field(default_factory=set)
    # Schemas that would not say which of their tables are materialized views.
    untyped: set[SchemaPath] = field(default_factory=set)
    comments: dict[TablePath, str] = field(default_factory=dict)
    definitions: dict[TablePath, str] = field(default_factory=dict)

    async def read_tables(self, selection: TableSelection) -> None:
        for catalog, paths in grouped(selection, lambda path: path.catalog).items():
            try:
                await self._read_catalog(catalog, {path.schema: selection[path] for path in paths})
            except Denied as denial:
                self.names.update(dict.fromkeys(paths, denial))

    async def read_details(self, tables: Collection[TablePath]) -> None:
        """Read comments and view definitions. What cannot be read is left unknown."""
        for catalog, in_catalog in grouped(tables, lambda table: table.catalog).items():
            for group in pushdown_groups(in_catalog):
                where = pushdown_filter("schema_name", group)
                rows = await self._select("table_comments", "table_name, comment", catalog, where)
                self.comments |= _by_table(catalog, rows)
                if views := [table for table in group if table in self.views]:
                    information_schema = InformationSchema(self.client, self.who, catalog)
                    rows = await _rows_or_none(information_schema.view_definitions(views))
                    self.definitions |= _by_table(catalog, rows)

    def readable_columns(self, table: TablePath) -> list[Field]:
        columns = self.columns.get(table, [])
        return [] if isinstance(columns, LakegraphError) else columns

    async def _read_catalog(
        self, catalog: str, wanted: Mapping[str, Collection[str] | None]
    ) -> None:
        information_schema = InformationSchema(self.client, self.who, catalog)
        tables: list[TablePath] = []
        for schema, types in (await information_schema.tables(wanted)).items():
            if isinstance(types, LakegraphError):
                self.names[SchemaPath(catalog, schema)] = types
                continue
            self.all_names[SchemaPath(catalog, schema)] = types.keys()
            only = wanted[schema]
            names = sorted(types if only is None else types.keys() & set(only))
            paths = [TablePath(catalog, schema, name) for name in names]
            self.names[SchemaPath(catalog, schema)] = paths
            self.views.update(path for path in paths if types[path.table] == "VIEW")
            tables += paths
        self.columns |= await information_schema.columns(tables)
        if self.connectors.get(catalog) in MAY_HOLD_MATERIALIZED_VIEWS:
            await self._read_materialized_views(catalog, tables)

    async def _read_materialized_views(self, catalog: str, tables: Sequence[TablePath]) -> None:
        for schemas in batched({table.schema for table in tables}, PUSHDOWN_LIMIT):
            where = one_of("schema_name", schemas)
            rows = await self._select("materialized_views", "name, definition", catalog, where)
            if rows is None:
                self.untyped.update(SchemaPath(catalog, schema) for schema in schemas)
            self.materialized_views.update(found := _by_table(catalog, rows))
            self.definitions |= found

    async def _select(self, table: str, columns: str, catalog: str, where: str) -> Rows | None:
        statement = (
            f"SELECT schema_name, {columns} FROM system.metadata.{table}"
            f" WHERE catalog_name = {literal(catalog)} AND {where}"
        )
        return await _rows_or_none(self.client.run(self.who, statement))


async def _rows_or_none(statement: Awaitable[Rows]) -> Rows | None:
    try:
        return await statement
    except (Denied, StatementFailed):
        return None


def _by_table(catalog: str, rows: Rows | None) -> dict[TablePath, str]:
    return {TablePath(catalog, schema, name): text or "" for schema, name, text in rows or ()}
