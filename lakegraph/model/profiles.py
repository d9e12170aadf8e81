"""Column profiles: statistics of a table's values at one time."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import NamedTuple

from lakegraph.model.entities import Column, Table
from lakegraph.model.quality import QualityTrigger


class ProfileStatus(StrEnum):
    RUNNING = "RUNNING"
    COMPLETED = "COMPLETED"
    ERRORED = "ERRORED"


class ProfileOptions(NamedTuple):
    """Which columns and rows a profile reads. None takes the default."""

    columns: Sequence[str] | None = None
    sample_percent: float | None = None
    max_rows: int | None = None
    # Past `max_rows`, take the first rows and not random ones.
    first_rows: bool = False


@dataclass(frozen=True, slots=True)
class Quantile:
    percent: int
    value: str


@dataclass(frozen=True, slots=True)
class HistogramBucket:
    lower: float
    upper: float
    row_count: int


@dataclass(frozen=True, slots=True)
class ValueCount:
    value: str
    row_count: int


@dataclass(frozen=True, slots=True)
class Statistics:
    """What was measured of one column. None is a figure that it does not have."""

    null_count: int
    distinct_count: int | None = None
    non_finite_count: int | None = None
    min: str | None = None
    max: str | None = None
    mean: float | None = None
    quantiles: Sequence[Quantile] | None = None
    histogram: Sequence[HistogramBucket] | None = None
    top_values: Sequence[ValueCount] | None = None
    counts_only: bool = False

    def without_values(self) -> "Statistics":
        return Statistics(self.null_count, self.distinct_count, counts_only=True)


@dataclass(frozen=True, slots=True, kw_only=True)
class ColumnProfile(Statistics):
    """One column's statistics in one profile, as a caller is shown them."""

    column: Column
    profile: "TableProfile"

    @property
    def null_fraction(self) -> float | None:
        return self.null_count / self.profile.row_count if self.profile.row_count else None


@dataclass(frozen=True, eq=False)
class TableProfile:
    """One run of a profile, without its columns' statistics."""

    table: Table
    id: str
    status: ProfileStatus
    trigger: QualityTrigger
    ran_as: str
    started_at: datetime
    ended_at: datetime | None
    message: str | None
    row_count: int | None
    sample_percent: float | None
    truncated: bool
    first_rows: bool
    # The columns that the caller is shown, by their position in the stored statistics.
    shown: Sequence[tuple[int, Column]]


@dataclass(frozen=True, slots=True)
class ProfileSchedule:
    """When a table is profiled, and what is read then."""

    schedule: str
    author: str
    next_run_at: datetime | None
    columns: Sequence[str] | None
    sample_percent: float | None
    max_rows: int | None
    first_rows: bool
