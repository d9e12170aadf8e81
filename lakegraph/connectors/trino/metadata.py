"""Reads, in bulk, what several catalogs say about the same table names."""

from collections.abc import Awaitable, Collection, Mapping, Sequence
from dataclasses import dataclass, field

from lakegraph.connectors.engine import RunAs, SchemaPath, TableSelection
from lakegraph.connectors.trino.client import Denied, Rows, TrinoClient
from lakegraph.connectors.trino.information_schema import (
    PUSHDOWN_LIMIT,
    InformationSchema,
    pushdown_filter,
    pushdown_groups,
)
from lakegraph.model.batches import batched, grouped
from lakegraph.model.entities import Field
from lakegraph.model.errors import LakegraphError, Outcome, StatementFailed
from lakegraph.model.paths import TablePath
from lakegraph.sql.quoting import literal, one_of

MAY_HOLD_MATERIALIZED_VIEWS = (None, "iceberg", "lakehouse")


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
                rows = await self._system_metadata(
                    "table_comments", "table_name, comment", catalog, where
                )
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
            rows = await self._system_metadata(
                "materialized_views", "name, definition", catalog, where
            )
            if rows is None:
                self.untyped.update(SchemaPath(catalog, schema) for schema in schemas)
            self.materialized_views.update(found := _by_table(catalog, rows))
            self.definitions |= found

    async def _system_metadata(
        self, table: str, columns: str, catalog: str, where: str
    ) -> Rows | None:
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
