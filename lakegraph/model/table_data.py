"""What is read from a table itself: a preview of its rows, and the commits in its history."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import NamedTuple

from lakegraph.model.entities import Column


class PreviewMode(StrEnum):
    FIRST_ROWS = "FIRST_ROWS"
    APPROXIMATE_SAMPLE = "APPROXIMATE_SAMPLE"


class PartitionFilter(NamedTuple):
    column: str
    values: tuple[str | None, ...] | None
    min: str | None
    max: str | None


class PreviewRequest(NamedTuple):
    columns: tuple[str, ...] | None
    limit: int
    mode: PreviewMode
    partitions: tuple[PartitionFilter, ...]


class CellPosition(NamedTuple):
    row: int
    column: int


@dataclass(frozen=True, slots=True)
class Preview:
    columns: Sequence[Column]
    rows: Sequence[Sequence[str | None]]
    truncated_cells: Sequence[CellPosition]
    omitted_column_count: int
    truncated: bool
    sql: str
    query_id: str | None
    sample_percent: int | None
    masked_columns: Sequence[Column]
    denied_columns: Sequence[Column]


class CommitDetails(NamedTuple):
    """What a commit that changed rows records of that. None is unknown."""

    query_id: str | None = None
    # The rows that it wrote, and those that the table had after it.
    rows: int | None = None
    total_rows: int | None = None
    # True if it only removed rows.
    is_deletion: bool = False


@dataclass(frozen=True, slots=True)
class Commit:
    # The Delta version, or the Iceberg snapshot id.
    number: int
    # None if neither the commit nor the engine gives a time.
    committed_at: datetime | None
    operation: str | None = None
    user_name: str | None = None
    # None if it changed no rows, or if its details were not asked for.
    details: CommitDetails | None = None

    @property
    def key(self) -> tuple[int, datetime | None]:
        """Identifies the commit. A recreated table reuses its numbers, but at other times."""
        return self.number, self.committed_at

    @property
    def version(self) -> str:
        return str(self.number)
