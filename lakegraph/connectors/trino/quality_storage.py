"""Keeps quality rules and results in Delta tables, which only a separate Trino user reaches."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from functools import partial
from typing import Any, NamedTuple

from lakegraph.connectors.contract import ConnectorContext
from lakegraph.connectors.engine import Service
from lakegraph.connectors.quality_storage import ResultRow, RuleRow, StorageCheck, TableRow
from lakegraph.connectors.trino.client import Rows, TrinoClient
from lakegraph.connectors.trino.information_schema import InformationSchema
from lakegraph.connectors.trino.settings import QualityStorageSettings, TrinoSettings
from lakegraph.model.entities import Field
from lakegraph.model.errors import BadInput, Forbidden, StatementFailed, unwrap
from lakegraph.model.paths import TablePath, split_name
from lakegraph.sql.syntax import identifier, literal

# Trino takes a million.
STATEMENT_CHARACTERS = 500_000
_INSTANT = "timestamp(3) with time zone"
_TYPES = {
    "enabled": "boolean",
    **dict.fromkeys(["version", "failed_row_count"], "bigint"),
    **dict.fromkeys(["started_at", "ended_at"], _INSTANT),
}


class _Layout(NamedTuple):
    name: str
    # The first of them are its key.
    columns: Sequence[str]
    key_length: int

    @property
    def types(self) -> Mapping[str, str]:
        return {column: _TYPES.get(column, "varchar") for column in self.columns}


TABLES = _Layout("dq_tables", TableRow._fields, 2)
RULES = _Layout("dq_rule_mapping", RuleRow._fields, 4)
RESULTS = _Layout("dq_results", ResultRow._fields, 4)
LAYOUTS = (TABLES, RULES, RESULTS)


class TrinoQualityStorage:
    def __init__(
        self, settings: TrinoSettings, storage: QualityStorageSettings, context: ConnectorContext
    ) -> None:
        identity = {
            "service_user": storage.user,
            "service_token": storage.token,
            "service_password": storage.password,
            "service_client": storage.client,
        }
        self._client = TrinoClient(settings.model_copy(update=identity), context)
        self._storage = storage
        self._listing = partial(InformationSchema, self._client, Service.IDENTITY, storage.catalog)

    async def set_up(self) -> None:
        """Create only what is missing, so that tables made by hand need no right to create."""
        catalog, schema = self._storage.catalog, self._storage.schema_name
        if schema not in await self._listing().schemas():
            await self._write(f"CREATE SCHEMA IF NOT EXISTS {identifier(catalog, schema)}")
        listed = unwrap((await self._listing().tables([schema]))[schema])
        for layout in (each for each in LAYOUTS if each.name not in listed):
            columns = (f"{identifier(name)} {type_}" for name, type_ in layout.types.items())
            sql = f"CREATE TABLE IF NOT EXISTS {self._name(layout)} ({', '.join(columns)})"
            if folder := self._storage.location:
                location = f"{folder.rstrip('/')}/{layout.name}"
                sql += f" WITH (location = {literal(location)})"
            await self._write(sql)

    async def check(self) -> StorageCheck:
        listed = await self._listing().columns([self._path(layout) for layout in LAYOUTS])
        problems, is_filled = [], {}
        for layout in LAYOUTS:
            try:
                if wrong := _column_problem(layout, unwrap(listed[self._path(layout)])):
                    problems.append(wrong)
                    continue
                names = await self._table_names(layout)
            except (StatementFailed, Forbidden) as error:
                cause = error.error_name if isinstance(error, StatementFailed) else "it is denied"
                problems.append(f"{layout.name} cannot be read: {cause}.")
                continue
            is_filled[layout] = bool(names)
            if malformed := sum(not _has_three_parts(name) for name, _ in names):
                problems.append(
                    f"{layout.name} has names that are not catalog.schema.table ({malformed:,})."
                )
        return StorageCheck(problems, is_filled.get(TABLES, True), is_filled.get(RESULTS, True))

    async def write_configs(self, tables: Sequence[TableRow], rules: Sequence[RuleRow]) -> None:
        """Write rules before tables, so that a join on `version` never sees half of a config."""
        await self._merge(RULES, rules)
        await self._merge(TABLES, tables)
        outdated = " OR ".join(
            f"(workspace = {literal(row.workspace)} AND table_name = {literal(row.table_name)}"
            f" AND version <> {row.version})"
            for row in tables
        )
        await self._write(f"DELETE FROM {self._name(RULES)} WHERE {outdated}")

    async def write_results(self, results: Sequence[ResultRow]) -> None:
        await self._merge(RESULTS, results)

    def close(self) -> None:
        self._client.close()

    async def _table_names(self, layout: _Layout) -> Rows:
        """Read the table names. The checksum makes Trino open every file, unlike a count."""
        last = identifier(layout.columns[-1])
        sql = f"SELECT table_name, checksum({last}) FROM {self._name(layout)} GROUP BY 1"
        return await self._client.run(Service.IDENTITY, sql)

    async def _merge(self, layout: _Layout, rows: Sequence[Sequence[Any]]) -> None:
        columns = [identifier(name) for name in layout.columns]
        key, rest = columns[: layout.key_length], columns[layout.key_length :]
        for values in _in_statements(_values(row, layout) for row in rows):
            await self._write(
                f"MERGE INTO {self._name(layout)} AS t"
                f" USING (VALUES {values}) AS s ({', '.join(columns)})"
                f" ON {' AND '.join(f't.{name} = s.{name}' for name in key)}"
                f" WHEN MATCHED THEN UPDATE SET {', '.join(f'{name} = s.{name}' for name in rest)}"
                f" WHEN NOT MATCHED THEN INSERT ({', '.join(columns)})"
                f" VALUES ({', '.join(f's.{name}' for name in columns)})"
            )

    async def _write(self, sql: str) -> None:
        await self._client.run(Service.IDENTITY, sql, writes=True)

    def _path(self, layout: _Layout) -> TablePath:
        return TablePath(self._storage.catalog, self._storage.schema_name, layout.name)

    def _name(self, layout: _Layout) -> str:
        return identifier(*self._path(layout))


def _column_problem(layout: _Layout, columns: Sequence[Field]) -> str | None:
    if not (found := {column.name: column.data_type for column in columns}):
        return f"{layout.name} is missing, or cannot be opened."
    lacking = [f"{n} {type_}" for n, type_ in layout.types.items() if found.get(n) != type_]
    return f"{layout.name} lacks these columns: {', '.join(lacking)}." if lacking else None


def _has_three_parts(name: str | None) -> bool:
    try:
        return len(split_name(name or "")) == 3
    except BadInput:
        return False


def _values(row: Sequence[Any], layout: _Layout) -> str:
    def value(item: Any, type_: str) -> str:
        text = item.isoformat(" ", "milliseconds") if isinstance(item, datetime) else str(item)
        return f"CAST({'NULL' if item is None else literal(text)} AS {type_})"

    return f"({', '.join(map(value, row, layout.types.values()))})"


def _in_statements(rows: Iterator[str]) -> Iterator[str]:
    batch: list[str] = []
    length = 0
    for row in rows:
        if batch and length + len(row) > STATEMENT_CHARACTERS:
            yield ", ".join(batch)
            batch, length = [], 0
        batch.append(row)
        length += len(row)
    if batch:
        yield ", ".join(batch)
