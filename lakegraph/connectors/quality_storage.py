"""The interface through which an engine keeps a readable copy of quality rules and results."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple, Protocol


class TableRow(NamedTuple):
    """One table's quality configuration."""

    workspace: str
    # `catalog.schema.table` as the engine spells it, quoted where SQL needs that.
    table_name: str
    enabled: bool
    schedule: str | None
    version: int


class RuleRow(NamedTuple):
    """One rule of a table's configuration."""

    workspace: str
    table_name: str
    version: int
    rule_name: str
    check_type: str
    severity: str
    # The check's other fields, as JSON.
    parameters: str
    author: str


class ResultRow(NamedTuple):
    """One rule's result in one run."""

    workspace: str
    table_name: str
    run_id: str
    rule_name: str
    severity: str
    status: str
    failed_row_count: int | None
    message: str | None
    source: str | None
    started_at: datetime
    ended_at: datetime


class StorageCheck(NamedTuple):
    """What is wrong with the storage's tables, and whether they have rows."""

    # For the operator and admins. They name no table but the storage's own.
    problems: Sequence[str]
    has_configs: bool = True
    has_results: bool = True


class QualityStorage(Protocol):
    """An engine's tables for that copy. Every call is safe to repeat."""

    async def set_up(self) -> None: ...

    async def check(self) -> StorageCheck: ...

    async def write_configs(self, tables: Sequence[TableRow], rules: Sequence[RuleRow]) -> None: ...

    async def write_results(self, results: Sequence[ResultRow]) -> None: ...
