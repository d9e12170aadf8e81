"""Jobs, flows and their runs, and assets such as charts and dashboards."""

from typing import Any

import strawberry

from lakegraph.model.capability import Capability
from lakegraph.model.entities import ASSET_TYPES
from loaders.catalog import SqlByEntityLoader
from loaders.lineage import (
    CallersByJobLoader,
    CallsByJobLoader,
    CodeLocationByNameLoader,
    FlowByIdLoader,
    InputsByJobLoader,
    JobsByFlowLoader,
    OutputsByJobLoader,
    RunsByProcessLoader,
    ScheduleByNameLoader,
    SubtypeByNameLoader,
    UrlByNameLoader,
)
from resolvers.datasets import Dataset
from resolvers.entities import Entity
from resolvers.fields import Guard, batched_field, described
from resolvers.paging import Connection, page_arguments
from resolvers.runs import Run
from resolvers.traceable import Traceable


@strawberry.type(description="Where a job's or flow's code is, as its tool last reported.")
class CodeLocation:
    url: str | None = described("An http(s) link to it.")
    repository: str | None = described("The repository's address, with no login.")
    path: str | None = described("The file, in the repository or on the scheduler.")
    revision: str | None = described("The commit, else the tag, else the branch.")


def _schedule() -> Any:
    return batched_field(
        ScheduleByNameLoader,
        key="name_id",
        needs=Guard.VISIBLE,
        description="When it runs, in its scheduler's words, such as a cron line.",
    )


def _runs() -> Any:
    return batched_field(
        RunsByProcessLoader,
        arguments=page_arguments(20),
        needs=Guard.VISIBLE,
        description="Newest first. Those past `retention.run_days` may be gone.",
    )


def _code_location() -> Any:
    return batched_field(
        CodeLocationByNameLoader,
        key="name_id",
        needs=Guard.VISIBLE,
        description="Where its code is.",
    )


@strawberry.type(description="A step that reads and writes datasets.")
class DataJob(Traceable):
    flow: "DataFlow | None" = batched_field(
        FlowByIdLoader,
        key="flow_id",
        needs=Guard.VISIBLE,
        description="The pipeline that it is part of.",
    )
    inputs: Connection[Dataset] | None = batched_field(
        InputsByJobLoader,
        arguments=page_arguments(),
        needs=Guard.VISIBLE,
        description="What it reads now, as far as you see it, in name order.",
    )
    outputs: Connection[Dataset] | None = batched_field(
        OutputsByJobLoader,
        arguments=page_arguments(),
        needs=Guard.VISIBLE,
        description="What it writes now, in name order.",
    )
    calls: "Connection[DataJob] | None" = batched_field(
        CallsByJobLoader,
        arguments=page_arguments(),
        needs=Guard.VISIBLE,
        description="For a procedure or task: those that it calls and you see, in name order.",
    )
    called_by: "Connection[DataJob] | None" = batched_field(
        CallersByJobLoader,
        arguments=page_arguments(),
        needs=Guard.VISIBLE,
        description="The procedures and tasks that call it and that you see, in name order.",
    )
    schedule: str | None = _schedule()
    code_location: CodeLocation | None = _code_location()
    runs: Connection[Run] | None = _runs()
    sql: str | None = batched_field(
        SqlByEntityLoader,
        needs=Capability.READ_SQL,
        description="Its latest SQL, if you see every table and column that it touches.",
    )


@strawberry.type(description="A pipeline. It holds jobs; it is never a step on a lineage path.")
class DataFlow(Entity):
    jobs: Connection[DataJob] | None = batched_field(
        JobsByFlowLoader,
        arguments=page_arguments(),
        needs=Guard.VISIBLE,
        description="The jobs that you see, in name order.",
    )
    schedule: str | None = _schedule()
    code_location: CodeLocation | None = _code_location()
    runs: Connection[Run] | None = _runs()


@strawberry.interface(description="Something in another tool that is built on datasets.")
class Asset(Traceable):
    subtype: str | None = batched_field(
        SubtypeByNameLoader,
        key="name_id",
        needs=Guard.VISIBLE,
        description="What its own tool calls it, such as `notebook`.",
    )
    url: str | None = batched_field(
        UrlByNameLoader, key="name_id", needs=Guard.VISIBLE, description="Where to open it."
    )


ASSETS = [
    strawberry.type(type(model.__name__, (Asset,), {}), description=model.summary)
    for model in ASSET_TYPES.values()
]
