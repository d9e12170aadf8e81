"""Previews of a table's rows, its commits, and the cancelling of a request that reads them."""

from datetime import datetime
from typing import Annotated

import strawberry

from lakegraph.model.table_data import PartitionFilter, PreviewMode, PreviewRequest
from resolvers.context import Info
from resolvers.datasets import Column
from resolvers.fields import Guard, Input, argument, described, mutation, optional
from resolvers.paging import Paged

DEFAULT_ROWS = 10


@strawberry.input(
    name="PartitionFilter",
    description="Keeps the rows whose partition column has one of `values`, or lies between "
    "inclusive bounds. Each is read as the column's type.",
)
class PartitionFilterInput:
    column: str = described("One of `partitionColumns`; where those are unknown, any column.")
    values: list[str | None] | None = optional("A null among them matches SQL NULL.")
    min: str | None = optional("Keeps the rows with at least this value.")
    max: str | None = optional("Keeps the rows with at most this value.")

    def to_model(self) -> PartitionFilter:
        values = None if self.values is None else tuple(self.values)
        return PartitionFilter(self.column, values, self.min, self.max)


def preview_arguments(
    columns: Annotated[
        list[str] | None, argument("As in `Column.path`. Left out: those that you see.")
    ] = None,
    limit: Annotated[int, argument("How many rows to return, at most.")] = DEFAULT_ROWS,
    mode: Annotated[PreviewMode, argument("How the rows are chosen.")] = PreviewMode.FIRST_ROWS,
    partitions: Annotated[
        list[PartitionFilterInput] | None,
        argument("Keeps the rows that pass every one of these filters."),
    ] = None,
) -> PreviewRequest:
    filters = tuple(each.to_model() for each in partitions or ())
    return PreviewRequest(None if columns is None else tuple(columns), limit, mode, filters)


@strawberry.type(description="The position of a value in a preview, from 0.")
class CellPosition:
    row: int = described("The index of its row in `rows`.")
    column: int = described("The index of its column in `columns`.")


@strawberry.type(description="Some rows, read as you, with your masks and row filters.")
class Preview:
    columns: list[Column] = described("The columns of each row.")
    rows: list[list[str | None]] = described(
        "Values as text, as the engine spells them; null is SQL NULL. "
        "Rows, arrays and maps are JSON, and binary values hex."
    )
    truncated_cells: list[CellPosition] = described("The values that were cut short.")
    masked_columns: list[Column] = described(
        "The columns that have a governed tag, or take their values from one that "
        "does. Each value is `***`."
    )
    denied_columns: list[Column] = described(
        "The columns that the engine lists and does not let you read. They are not in `columns`."
    )
    omitted_column_count: int = described("How many were left out to stay within the limit.")
    truncated: bool = described("Rows were left out to stay within the byte limit.")
    sql: str = described("The statement that was run.")
    query_id: str | None = described("The engine's id for it, if it has one.")
    sample_percent: int | None = described(
        "For a sample: the share that was drawn from. It is raised while no row is found."
    )


@strawberry.type(description="One change to a table.")
class Commit:
    version: str = described("The Delta version or the Iceberg snapshot id.")
    committed_at: datetime | None = described("When it was made. Null where that is not known.")
    operation: str | None = described("As its writer calls it.")
    user_name: str | None = described("Null where its writer did not say.")


@strawberry.type(description="A page of commits.")
class CommitConnection(Paged[Commit]):
    pass


@strawberry.input(description="A request of your own.")
class CancelRequestInput:
    request_id: str = described("What it sent as `X-Request-Id`.")


@strawberry.type(description="The result, which is the same whether or not it was running.")
class CancelRequestPayload:
    request_id: str = described("The `requestId` of the input, unchanged.")


@strawberry.type
class RequestMutation:
    @mutation(needs=Guard.VISIBLE)
    async def cancel_request(
        self, info: Info, input: Input[CancelRequestInput]
    ) -> CancelRequestPayload:
        """Ends the queries of a request of yours, and a quality run that it started.

        Their fields are CANCELLED.
        """
        await info.services.catalog.cancellations.cancel(info.caller, input.request_id)
        return CancelRequestPayload(request_id=input.request_id)
