"""A connection as an engine of its own: by the database's rules, or else by grants."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from lakegraph.connections.direct_reader import DirectReader
from lakegraph.connections.link import Link
from lakegraph.connections.providers.contract import Call, MetadataClient
from lakegraph.engines.contract import (
    Addresses,
    Asker,
    CatalogInfo,
    Metastore,
    SchemaPath,
    Scope,
    Service,
    TableInfo,
)
from lakegraph.engines.grants import (
    EVERYTHING,
    Grant,
    field_names,
    held_by,
    may_hide_columns,
    may_hide_fields,
    shows,
    unmatched_patterns,
)
from lakegraph.model.batches import grouped
from lakegraph.model.caller import Caller
from lakegraph.model.entities import Field, Readability, RelationType, TableFormat
from lakegraph.model.errors import Forbidden, LakegraphError, Outcome, attempt, outcome_of
from lakegraph.model.findings import Finding, Health, ProbeResult
from lakegraph.model.paths import TablePath
from lakegraph.sql.row_types import members_of


class Served(NamedTuple):
    table_format: TableFormat | None
    grants: Sequence[Grant]


class DirectEngine:
    quality_storage = None
    addresses = Addresses()

    def __init__(self, link: Link, catalogs: Mapping[str, Served]) -> None:
        """`catalogs` are in the order in which they were made."""
        self._link = link
        self._catalogs = catalogs
        self.reader = DirectReader(link, self._user, self._require_grants)

    async def list_catalogs(self, who: Asker) -> list[str]:
        if self._user(who):
            return [name for name in self._catalogs if await self.list_schemas(who, name)]
        return [name for name in self._catalogs if self._grants(who, name)]

    async def list_schemas(self, who: Asker, catalog: str) -> list[str]:
        grants = self._grants(who, catalog)

        def visible(client: MetadataClient, call: Call) -> list[str]:
            return [
                schema
                for schema in client.schemas(call)
                if shows(grants, schema, "*") or _tables(client, call, grants, schema)
            ]

        return await self._link.call(visible, self._user(who)) if grants else []

    async def list_tables(
        self, who: Asker, catalog: str, schemas: Collection[str]
    ) -> Mapping[str, Outcome[Collection[str]]]:
        grants, user = self._grants(who, catalog), self._user(who)

        async def one(schema: str) -> Collection[str]:
            return await self._link.call(lambda it, call: _tables(it, call, grants, schema), user)

        return {schema: await outcome_of(one(schema)) for schema in schemas}

    async def list_columns(
        self, who: Asker, tables: Collection[TablePath]
    ) -> Mapping[TablePath, Outcome[Sequence[Field]]]:
        found: dict[TablePath, Outcome[Sequence[Field]]] = {}
        for at, some in grouped(tables, lambda table: SchemaPath(*table[:2])).items():
            described = await outcome_of(self._describe(who, at, [each.table for each in some]))
            columns = attempt(lambda infos: {i.name: i.columns for i in infos}, described)
            found |= {
                each: columns
                if isinstance(columns, LakegraphError)
                else columns.get(each.table, ())
                for each in some
            }
        return found

    def hides_field(self, who: Caller, table: TablePath, data_type: str) -> bool:
        grants, names = self._grants(who, table.catalog), field_names(members_of(data_type))
        return may_hide_fields(grants, table.schema, table.table, names)

    async def check_read(self, who: Caller, table: TablePath, columns: Sequence[str]) -> None:
        await self.reader.probe(who, table, columns)

    async def describe_catalogs(self, who: Asker) -> list[CatalogInfo]:
        kind = self._link.opened.provider.kind
        return [CatalogInfo(name, kind) for name in await self.list_catalogs(who)]

    async def describe_tables(
        self, who: Asker, scope: Scope, shared: Sequence[Metastore] = ()
    ) -> Mapping[SchemaPath, Outcome[list[TableInfo]]]:
        """A name may come from an engine that folds case, so it is taken in any."""

        async def one(at: SchemaPath, names: Collection[str] | None) -> list[TableInfo]:
            if names is None:
                return await self._describe(who, at, None)
            listed = await self._link.call(
                lambda it, call: it.tables(call, at.schema), self._user(who)
            )
            wanted = set(map(str.lower, names))
            return await self._describe(
                who, at, [name for name in listed if name.lower() in wanted]
            )

        return {at: await outcome_of(one(at, names)) for at, names in scope.items()}

    async def probe(self) -> ProbeResult:
        return ProbeResult(self._link.redact(await self._link.call(lambda it, call: it.test(call))))

    async def diagnose(self) -> list[Finding]:
        return [Finding(Health.OK, (await self.probe()).version or "")]

    async def check_grants(self, catalog: str) -> list[Finding]:
        """A warning for each pattern of the catalog's grants that matches nothing."""
        grants, who = self._catalogs[catalog].grants, Service.IDENTITY
        tables = {
            (schema, info.name): info.columns
            for schema in await self.list_schemas(who, catalog)
            if any(grant.reaches(schema) for grant in grants)
            for info in await self._describe(who, SchemaPath(catalog, schema), None)
        }
        return list(unmatched_patterns(grants, tables))

    def close(self) -> None:
        """The link outlives it, since a change of grants needs no new login."""

    async def _describe(
        self, who: Asker, at: SchemaPath, names: Collection[str] | None
    ) -> list[TableInfo]:
        grants = self._grants(who, at.catalog)
        if not grants or names == []:
            return []
        infos: list[TableInfo] = await self._link.call(
            lambda client, call: client.describe(call, at.schema, names), self._user(who)
        )

        def shown(info: TableInfo) -> TableInfo:
            columns = [c for c in info.columns if shows(grants, at.schema, info.name, c)]
            return self._placed(at.catalog, replace(info, columns=columns))

        return [shown(info) for info in infos if shows(grants, at.schema, info.name)]

    def _placed(self, catalog: str, info: TableInfo) -> TableInfo:
        """A metastore's catalogs each list every name, and each holds the tables of its format."""
        if self._catalogs[catalog].table_format is None:
            return replace(info, home=catalog)
        if info.relation_type is RelationType.VIEW:
            return replace(info, home=next(iter(self._catalogs)))
        homes = {served.table_format: name for name, served in self._catalogs.items()}
        home = homes.get(info.table_format) if info.table_format else catalog
        if home == catalog:
            return replace(info, home=home)
        return TableInfo(
            info.name, Readability.FOREIGN, home, info.relation_type, info.table_format
        )

    def _user(self, who: Asker) -> str | None:
        is_as_caller = self._link.opened.settings.acts_as_caller
        return who.username if isinstance(who, Caller) and is_as_caller else None

    def _grants(self, who: Asker, catalog: str) -> Sequence[Grant]:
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


def _tables(client: MetadataClient, call: Call, grants: Sequence[Grant], schema: str) -> list[str]:
    if not any(grant.reaches(schema) for grant in grants):
        return []
    return [name for name in client.tables(call, schema) if shows(grants, schema, name)]
