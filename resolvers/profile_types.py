"""The types of column profiles."""

from datetime import datetime
from typing import TYPE_CHECKING, Annotated

import strawberry

from lakegraph.model.profiles import ProfileStatus
from lakegraph.model.quality import QualityTrigger
from loaders.profiles import ColumnsByProfileLoader
from resolvers.enums import publish
from resolvers.fields import Guard, argument, batched_field, described
from resolvers.nodes import Node
from resolvers.scalars import BigInt

if TYPE_CHECKING:
    from resolvers.datasets import Column

VALUE = "As a preview shows it. Text beyond 200 characters is cut, and ends in `…`."
COLUMNS = "As in `Column.path`. Null is every top-level column."
SAMPLE = "Each row is read with this chance, in percent. Null is every row."
FIRST_ROWS = (
    "Of a table with more than `maxRows`, takes the first rows that the engine gives. That saves "
    "scanning it, and they may not be typical."
)
MAX_ROWS = "The most rows to measure. Null is the largest power of ten that the limits allow."

publish(
    ProfileStatus,
    "How far a profile has come.",
    RUNNING="It has not ended.",
    COMPLETED="It has its figures.",
    ERRORED="It failed, timed out or was cancelled, and has no figures.",
)


def profile_id(
    id: Annotated[strawberry.ID | None, argument("Left out: the latest completed one.")] = None,
) -> str | None:
    return id


@strawberry.type(description="The lowest value that some share of the values is at or below.")
class Quantile:
    percent: int = described("The share. The median is 50.")
    value: str = described(VALUE)


@strawberry.type(description="One range of a histogram.")
class HistogramBucket:
    lower: float = described("The lower bound, which is inside the range.")
    upper: float = described("Exclusive, except where it is the column's maximum.")
    row_count: BigInt = described("The rows whose value is in the range.")


@strawberry.type(description="A value, and how often it occurs.")
class ValueCount:
    value: str = described(VALUE)
    row_count: BigInt = described("The rows that have it.")


@strawberry.type(
    description="One column's statistics. They are exact for the rows that were read. "
    "A figure is null if the column's type has none, or with `countsOnly`."
)
class ColumnProfile:
    column: Annotated["Column", strawberry.lazy("resolvers.datasets")] = described(
        "The column that these statistics are of."
    )
    profile: "TableProfile" = described("The run that measured it, and which rows that read.")
    counts_only: bool = described(
        "It is classified, or previews are off, so only its nulls and distinct values are counted."
    )
    null_count: BigInt = described("The rows in which it is null.")
    null_fraction: float | None = described("From 0 to 1. Null if no row was read.")
    distinct_count: BigInt | None = described("How many different values it has, without null.")
    non_finite_count: BigInt | None = described(
        "The rows with NaN or an infinity. `min`, `max`, `mean`, `quantiles` and `histogram` "
        "leave those out."
    )
    min: str | None = described(f"Its lowest value. {VALUE}")
    max: str | None = described(f"Its highest value. {VALUE}")
    mean: float | None = described("The average of its values. Only numbers have one.")
    quantiles: list[Quantile] | None = described(
        "For numbers, dates and times: at 1, 5, 25, 50, 75, 95 and 99 percent."
    )
    histogram: list[HistogramBucket] | None = described("For numbers: up to 20 equal ranges.")
    top_values: list[ValueCount] | None = described("Up to 10, the commonest first.")


@strawberry.type(description="The statistics of a table's columns at one time.")
class TableProfile(Node):
    id: strawberry.ID = described("For `Table.profile` and `node`.")
    status: ProfileStatus = described("How far it has come.")
    message: str | None = described("Why it is ERRORED.")
    trigger: QualityTrigger = described("What started it.")
    ran_as: str = described("The user whose masks and row filters applied.")
    started_at: datetime = described("When it was started.")
    ended_at: datetime | None = described("Null while it runs.")
    row_count: BigInt | None = described(
        "How many rows were measured. That is the whole table unless it is sampled or `truncated`."
    )
    sample_percent: float | None = described(SAMPLE)
    truncated: bool = described(
        "It reached `maxRows`, so its figures are about a random sample of that many rows or, with "
        "`firstRows`, about the first ones."
    )
    first_rows: bool = described(FIRST_ROWS)
    columns: list[ColumnProfile] | None = batched_field(
        ColumnsByProfileLoader,
        needs=Guard.VISIBLE,
        description="Those that you see. Of another user's profile, only those that the engine "
        "gives both of you with no mask and no row filter.",
    )


@strawberry.type(description="When a table is profiled, and what is read then.")
class ProfileSchedule:
    schedule: str = described("Cron, in UTC.")
    author: str = described("Who saved it. It runs as them, unless there is a `quality_user`.")
    next_run_at: datetime | None = described("When it is next due.")
    columns: list[str] | None = described(f"Those that you see. {COLUMNS}")
    sample_percent: float | None = described(SAMPLE)
    max_rows: BigInt | None = described(MAX_ROWS)
    first_rows: bool = described(FIRST_ROWS)
