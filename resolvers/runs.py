"""Runs, and the root field that lists them across jobs."""

from datetime import datetime
from typing import Annotated, Any

import strawberry

from lakegraph.model import lineage as model
from lakegraph.model.lineage import RunFilter, RunState
from lakegraph.model.paging import CountedPage
from loaders.base import CallerLoader
from loaders.runs import (
    ByteCountLoader,
    ErrorByRunLoader,
    HasErrorByRunLoader,
    InputsByRunLoader,
    JobByRunLoader,
    NominalEndByRunLoader,
    NominalStartByRunLoader,
    OutputsByRunLoader,
    ParentByRunLoader,
    RowCountLoader,
    TagsByRunLoader,
)
from resolvers.context import Info
from resolvers.datasets import Dataset
from resolvers.entities import Entity
from resolvers.fields import Guard, argument, batched_field, described, root_field
from resolvers.paging import DEFAULT_PAGE, After, CountedConnection, First, page_request
from resolvers.refs import RefInput
from resolvers.scalars import BigInt

_WHO_IS_TOLD = (
    "Null unless it was reported, you own it or are a steward, and you read all its rows."
)


def _detail(loader: type[CallerLoader[Any, Any]], description: str) -> Any:
    return batched_field(loader, needs=Guard.VISIBLE, description=description)


@strawberry.type(description="A dataset that a run read or wrote.")
class RunDataset:
    dataset: Dataset = described("The dataset that the run read or wrote.")
    row_count: BigInt | None = _detail(RowCountLoader, f"The rows read or written. {_WHO_IS_TOLD}")
    byte_count: BigInt | None = _detail(ByteCountLoader, f"Their size. {_WHO_IS_TOLD}")


@strawberry.type(description="One run of a job or flow, summed up from its events.")
class Run:
    run_id: str = described("As its producer gave it.")
    state: RunState = described("Whether it is still running, or how it ended.")
    started_at: datetime | None = described("Null if no START event has arrived.")
    ended_at: datetime | None = described("Null until it ends.")
    duration_seconds: float | None = described("Null unless its start and end are both known.")
    job: Entity | None = _detail(JobByRunLoader, "The `DataJob` or `DataFlow` that ran.")
    parent: "Run | None" = _detail(
        ParentByRunLoader, "The run that started it, if that sent an event and you see its job."
    )
    inputs: list[RunDataset] | None = _detail(
        InputsByRunLoader, "What it read, as far as you see it, in name order."
    )
    outputs: list[RunDataset] | None = _detail(
        OutputsByRunLoader, "What it wrote, as far as you see it, in name order."
    )
    error_message: str | None = _detail(
        ErrorByRunLoader,
        "Why it failed. A message can quote data, so it is FORBIDDEN unless you can read all that "
        "the job touches. For a Trino query it is the name of the error code.",
    )
    has_error_message: bool | None = _detail(
        HasErrorByRunLoader, "Whether it has an `errorMessage`, even one that you may not read."
    )
    nominal_start_time: datetime | None = _detail(
        NominalStartByRunLoader, "The start of the interval that it was scheduled for."
    )
    nominal_end_time: datetime | None = _detail(NominalEndByRunLoader, "The end of that interval.")
    tags: list[str] | None = _detail(TagsByRunLoader, "Its producer's tags, as `key:value`.")


@strawberry.type(description="A page of the runs that you see, without what an engine fails on.")
class RunListConnection(CountedConnection[Run]):
    pass


@strawberry.type
class RunQuery:
    @root_field(RunListConnection | None, needs=Guard.VISIBLE)
    async def runs(
        self,
        info: Info,
        states: Annotated[list[RunState] | None, argument("Keeps those in these states.")] = None,
        since: Annotated[datetime | None, argument("Keeps those that began then or later.")] = None,
        until: Annotated[datetime | None, argument("Keeps those that began before then.")] = None,
        flow: Annotated[RefInput | None, argument("Keeps those of this flow and its jobs.")] = None,
        platforms: Annotated[
            list[str] | None, argument("Keeps those of these platforms, such as `airflow`.")
        ] = None,
        first: First = DEFAULT_PAGE,
        after: After = None,
    ) -> CountedPage[model.Run]:
        """The runs of the jobs and flows that you see, newest first. A run begins with its first
        event."""
        wanted = RunFilter(
            None if states is None else frozenset(states),
            since,
            until,
            flow.to_model() if flow else None,
            None if platforms is None else frozenset(map(str.lower, platforms)),
        )
        request = page_request(first, after)
        return await info.context.services.lineage.run_list.page(info.caller, wanted, request)
