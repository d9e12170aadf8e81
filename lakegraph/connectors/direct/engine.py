"""The direct engine: a connection served by itself, under its database's rules or under grants."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from functools import partial
from typing import NamedTuple, Self

from lakegraph.connectors.client import MetadataClient, VersionedClient
from lakegraph.connectors.direct.runner import ClientRunner
from lakegraph.connectors.engine import (
    Addresses,
    CatalogInfo,
    Metastore,
    RunAs,
    SchemaPath,
    Service,
    TableInfo,
    TableSelection,
)
from lakegraph.connectors.reading import Query, RowHandler, StoredTable
from lakegraph.model.batches import grouped
from lakegraph.model.caller import Caller
from lakegraph.model.connections import ProviderRole
from lakegraph.model.entities import Field, Readability, RelationType, TableFormat
from lakegraph.model.errors import (
    Forbidden,
    LakegraphError,
    Outcome,
    Unsupported,
    for_operator,
    outcome_of,
)
from lakegraph.model.grants import (
    EVERYTHING,
    Grant,
    field_names,
    held_by,
    may_hide_columns,
    may_hide_fields,
    shown_columns,
    shown_tables,
    shows,
    unmatched_patterns,
)
from lakegraph.model.health import Finding, Health, ProbeResult
from lakegraph.model.paths import TablePath
from lakegraph.model.table_data import Commit
from lakegraph.runtime.deadline import Call
from lakegraph.sql.syntax import Syntax
from lakegraph.sql.types import members_of


class ServedCatalog(NamedTuple):
    """What a direct engine knows of one of its catalogs."""

    table_format: TableFormat | None
    grants: Sequence[Grant]


class DirectEngine:
    """Serves a connection's catalogs through its client, and applies their grants."""

    quality_storage = None
    addresses = Addresses()

    def __init__(self, runner: ClientRunner, catalogs: Mapping[str, ServedCatalog]) -> None:
        """`catalogs` are given oldest first."""
        self._runner = runner
        self._catalogs = catalogs

    @property
    def reader(self) -> Self:
        """The engine reads rows itself. Its tables have no history or partitions."""
        return self

    async def list_catalogs(self, who: RunAs) -> list[str]:
        if self._user(who):
            return [name for name in self._catalogs if await self.list_schemas(who, name)]
        return [name for name in self._catalogs if self._grants(who, name)]

    async def list_schemas(self, who: RunAs, catalog: str) -> list[str]:
        grants = self._grants(who, catalog)

        def visible(client: MetadataClient, call: Call) -> list[str]:
            return [
                schema
                for schema in client.schemas(call)
                if shows(grants, schema, "*") or _tables(grants, schema, client, call)
            ]

        return await self._runner.call(visible, self._user(who)) if grants else []

    async def list_tables(
        self, who: RunAs, catalog: str, schemas: Collection[str]
    ) -> Mapping[str, Outcome[Collection[str]]]:
        grants, user = self._grants(who, catalog), self._user(who)

        return {
            schema: await outcome_of(self._runner.call(partial(_tables, grants, schema), user))
            for schema in schemas
        }

    async def list_columns(
        self, who: RunAs, tables: Collection[TablePath]
    ) -> Mapping[TablePath, Outcome[Sequence[Field]]]:
        found: dict[TablePath, Outcome[Sequence[Field]]] = {}
        for path, group in grouped(tables, lambda table: SchemaPath(*table[:2])).items():
            described = await outcome_of(self._describe(who, path, [each.table for each in group]))
            if isinstance(described, LakegraphError):
                found |= dict.fromkeys(group, described)
            else:
                columns = {info.name: info.columns for info in described}
                found |= {each: columns.get(each.table, ()) for each in group}
        return found

    def hides_field(self, who: Caller, table: TablePath, data_type: str) -> bool:
        grants, names = self._grants(who, table.catalog), field_names(members_of(data_type))
        return may_hide_fields(grants, table.schema, table.table, names)

    @property
    def syntax(self) -> Syntax:
        if self._runner.config.connector.role is not ProviderRole.QUERY:
            raise Unsupported("This catalog is served for its metadata only.")
        syntax: Syntax = self._runner.client.syntax
        return syntax

    async def query(self, who: Caller, query: Query, on_row: RowHandler) -> None:
        for table, columns in query.reads.items():
            await self._require_grants(who, table, columns)
        await self._runner.call(
            lambda client, call: client.query(call, query, on_row), self._user(who), reads_rows=True
        )

    async def check_read(self, who: Caller, table: TablePath, columns: Sequence[str]) -> None:
        syntax = self.syntax
        selected = ", ".join(syntax.column("t", [column]) for column in columns) or "1"
        sql = f"SELECT {selected} FROM {syntax.aliased(syntax.table(table), 't')} WHERE 1 = 0"
        await self.query(who, Query(sql, {table: columns}), lambda _: False)

    async def commits(
        self, who: Caller, table: StoredTable, after: Commit | None, count: int
    ) -> list[Commit]:
        raise Unsupported("A table's history needs a binding into a federated engine.")

    async def created_at(self, who: Caller, table: StoredTable) -> datetime | None:
        return None

    async def partition_columns(self, table: StoredTable) -> Sequence[str] | None:
        return None

    async def describe_catalogs(self, who: RunAs) -> list[CatalogInfo]:
        kind = self._runner.config.connector.kind
        return [CatalogInfo(name, kind) for name in await self.list_catalogs(who)]

    async def describe_tables(
        self, who: RunAs, selection: TableSelection, shared: Sequence[Metastore] = ()
    ) -> Mapping[SchemaPath, Outcome[list[TableInfo]]]:
        """Describe tables. Names match in any case, since another engine may have folded them."""

        async def describe(path: SchemaPath, names: Collection[str] | None) -> list[TableInfo]:
            if names is not None:
                listed = await self._runner.call(
                    lambda client, call: client.tables(call, path.schema), self._user(who)
                )
                wanted = set(map(str.lower, names))
                names = [name for name in listed if name.lower() in wanted]
            return await self._describe(who, path, names)

        return {path: await outcome_of(describe(path, names)) for path, names in selection.items()}

    async def describe_changed(
        self, versions: Mapping[SchemaPath, Mapping[str, str]]
    ) -> Mapping[SchemaPath, Outcome[list[TableInfo | str]]]:
        def describe(path: SchemaPath, client: MetadataClient, call: Call) -> list[TableInfo | str]:
            found: Sequence[TableInfo | str] = ()
            if path.catalog in self._catalogs and isinstance(client, VersionedClient):
                found = client.describe_changed(call, path.schema, versions[path])
            elif path.catalog in self._catalogs:
                found = client.describe(call, path.schema, None)
            return [
                it if isinstance(it, str) else self._with_home(path.catalog, it) for it in found
            ]

        return {p: await outcome_of(self._runner.call(partial(describe, p))) for p in versions}

    async def probe(self) -> ProbeResult:
        version = await self._runner.call(lambda client, call: str(client.test(call)))
        return ProbeResult(self._runner.config.redact(version))

    async def diagnose(self, excluded: Collection[str] = ()) -> list[Finding]:
        findings = [Finding(Health.OK, (await self.probe()).version or "")]
        for catalog in self._catalogs if self._runner.config.takes_grants else ():
            checked = await outcome_of(self._check_grants(catalog))
            if isinstance(checked, LakegraphError):
                detail = f"Its grants were not checked. {for_operator(checked)}"
                checked = [Finding(Health.WARNING, detail)]
            about = "" if catalog == self._runner.name else f"{catalog}: "
            findings += [each._replace(detail=about + each.detail) for each in checked]
        return findings

    def close(self) -> None:
        """Do nothing. The runner outlives the engine, so that new grants need no new login."""

    async def _check_grants(self, catalog: str) -> list[Finding]:
        """Return a warning for each pattern of the catalog's grants that matches nothing."""
        grants, who = self._catalogs[catalog].grants, Service.IDENTITY
        if not grants:
            return [Finding(Health.WARNING, "It has no grants, so nobody sees it directly.")]
        tables = {
            (schema, info.name): info.columns
            for schema in await self.list_schemas(who, catalog)
            if any(grant.reaches(schema) for grant in grants)
            for info in await self._describe(who, SchemaPath(catalog, schema), None)
        }
        return list(unmatched_patterns(grants, tables))

    async def _describe(
        self, who: RunAs, schema_path: SchemaPath, names: Collection[str] | None
    ) -> list[TableInfo]:
        grants = self._grants(who, schema_path.catalog)
        if not grants or names == []:
            return []
        infos: list[TableInfo] = await self._runner.call(
            lambda client, call: client.describe(call, schema_path.schema, names), self._user(who)
        )

        def shown(info: TableInfo) -> TableInfo:
            columns = shown_columns(grants, schema_path.schema, info.name, info.columns)
            return self._with_home(schema_path.catalog, replace(info, columns=columns))

        return [shown(info) for info in infos if shows(grants, schema_path.schema, info.name)]

    def _with_home(self, catalog: str, info: TableInfo) -> TableInfo:
        """Set a table's home. A metastore's catalogs list every name, and each holds one format."""
        if self._catalogs[catalog].table_format is None:
            return replace(info, home=catalog)
        if info.relation_type is RelationType.VIEW:
            return replace(info, home=next(iter(self._catalogs)))
        homes = {served.table_format: name for name, served in self._catalogs.items()}
        home = homes.get(info.table_format) if info.table_format else catalog
        if home == catalog:
            return replace(info, home=home)
        kind = info.relation_type, info.table_format
        return TableInfo(info.name, Readability.FOREIGN, home, *kind, version=info.version)

    def _user(self, who: RunAs) -> str | None:
        is_as_caller = self._runner.config.settings.acts_as_caller
        return who.username if isinstance(who, Caller) and is_as_caller else None

    def _grants(self, who: RunAs, catalog: str) -> Sequence[Grant]:
        if catalog not in self._catalogs:
            return []
        if not isinstance(who, Caller) or self._user(who):
            return [EVERYTHING]
        return held_by(who, self._catalogs[catalog].grants)

    async def _require_grants(
        self, who: Caller, table: TablePath, columns: Collection[str]
    ) -> None:
        grants = self._grants(who, table.catalog)
        is_shown = shows(grants, table.schema, table.table)
        if is_shown and columns and may_hide_columns(grants, table.schema, table.table):
            # A column may have gained a hidden field since it was listed.
            described = await self._describe(who, SchemaPath(*table[:2]), [table.table])
            is_shown = all({c.name for c in info.columns}.issuperset(columns) for info in described)
        if not is_shown:
            raise Forbidden("The catalog's grants do not let you read this table.")


class GrantedEngine(DirectEngine):
    """A direct engine that does not act as the caller.

    Its grants go by names, so it can say who may know of a table or column that is gone.
    """

    def grants_of(self, who: Caller, catalog: str) -> Sequence[Grant]:
        return self._grants(who, catalog)

    def would_list_catalog(self, who: Caller, catalog: str) -> bool:
        return bool(self._grants(who, catalog))

    def would_list(self, who: Caller, table: TablePath, column: str | None) -> bool:
        field = None if column is None else Field(column, None)
        return shows(self._grants(who, table.catalog), table.schema, table.table, field)


def _tables(grants: Sequence[Grant], schema: str, client: MetadataClient, call: Call) -> list[str]:
    if not any(grant.reaches(schema) for grant in grants):
        return []
    return list(shown_tables(grants, schema, list(client.tables(call, schema))))
