"""What an engine provides for keeping a copy of quality configs and results, for others to read."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple, Protocol


class TableRow(NamedTuple):
    workspace: str
    # `catalog.schema.table` as the engine spells it, quoted where SQL needs that.
    table_name: str
    enabled: bool
    schedule: str | None
    version: int


class RuleRow(NamedTuple):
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


class Contract(NamedTuple):
    # For the operator and admins. They name no table but the storage's own.
    problems: Sequence[str]
    has_configs: bool = True
    has_results: bool = True


class QualityStorage(Protocol):
    """Every call can be repeated."""

    async def set_up(self) -> None: ...

    async def check(self) -> Contract: ...

    async def write_configs(self, tables: Sequence[TableRow], rules: Sequence[RuleRow]) -> None: ...

    async def write_results(self, results: Sequence[ResultRow]) -> None: ...
