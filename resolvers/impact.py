"""Impact analysis, and the check of a planned change."""

from typing import Annotated

import strawberry

from lakegraph.model import impact as model
from lakegraph.model.capability import Capability
from lakegraph.model.impact import PlannedChange
from resolvers.context import Info
from resolvers.fields import argument, described, root_field
from resolvers.lineage import WARNINGS, LineageNode, SourceWarning
from resolvers.paging import Connection
from resolvers.refs import RefInput
from resolvers.vocabulary import Owner

PATH = "A shortest path from the root, both ends and jobs included."
TRUNCATED = "The walk ran out of its budget, so more is affected than is listed."
ColumnArgument = Annotated[
    str | None,
    argument(
        "Follows only this column, spelt as in `Column.path`. "
        "One that the dataset lacks is NOT_FOUND."
    ),
]


@strawberry.type(
    description="Something downstream that a change reaches. Jobs appear on paths, not as entries."
)
class Impact:
    node: LineageNode = described("What is reached.")
    path: list[LineageNode] = described(PATH)
    columns: list[str] | None = described(
        "With `column`: the columns reached. "
        "Null where a hop has no column lineage, so it may be hit."
    )
    known_columns: list[str] = described("Those known to be reached, even where `columns` is null.")
    certain: bool = described("False where every path to it has a hop with no column lineage.")
    whole: bool = described(
        "All of it is reached, as when the column filters or joins it or something that it reads."
    )


@strawberry.type(description="A page of what a change reaches.")
class ImpactConnection(Connection[Impact]):
    total_count: int | None = described("How many are reached, restricted ones included.")
    truncated: bool = described(TRUNCATED)
    warnings: list[SourceWarning] = described(WARNINGS)


@strawberry.type(description="A dataset, job or asset that depends on what is to change.")
class Breakage:
    node: LineageNode = described("What depends on it.")
    path: list[LineageNode] = described(PATH)
    columns: list[str] = described("Its columns that are known to be made from the changed one.")
    owners: list[Owner] = described("Its owners or, with none, its schema's or catalog's.")


@strawberry.type(
    description="A statement that names the dataset and gave no edge from it, so it may break."
)
class UntracedUse:
    source: str = described("The source that has it.")
    place: str | None = described(
        "Its file and line, or its job or model. Null where that would name something hidden."
    )
    cause: str = described("Why it gave no edge.")


@strawberry.type(description="A source that a change check consulted.")
class ConsultedSource:
    name: str = described("Its name.")
    is_watching: bool = described(
        "It has lineage out of the dataset's catalog, or has logged a query there in the last "
        "30 days. Unless one source is watching, the change is in doubt."
    )


@strawberry.type(description="What a planned change would do. Each list is nearest first.")
class ChangeCheck:
    safe: bool = described(
        "A source watches its catalog, nothing depends on it, the walk was complete, "
        "and nothing is stale or in doubt."
    )
    breaks: list[Breakage] = described("Known to depend on it, directly or through others.")
    may_break: list[Breakage] = described(
        "Reached only over a hop with no column lineage or, for RETYPE, reached at all."
    )
    owners: list[Owner] = described("The owners of everything that is listed.")
    truncated: bool = described(TRUNCATED)
    warnings: list[SourceWarning] = described(WARNINGS)
    doubts: list[str] = described("Why the lists may be incomplete, such as queries that read it.")
    untraced: list[UntracedUse] = described(
        "Statements that may break too, up to `limits.page_size`. `doubts` counts them all."
    )
    sources: list[ConsultedSource] = described("The sources that were consulted, by name.")


@strawberry.type
class ImpactQuery:
    @root_field(ChangeCheck | None, needs=Capability.LINEAGE)
    async def check_change(
        self,
        info: Info,
        ref: Annotated[RefInput, argument("A dataset, or a column.")],
        change: Annotated[PlannedChange, argument("What is planned.")],
        column: ColumnArgument = None,
    ) -> model.ChangeCheck | None:
        """What a change to a table or column would break.

        Nothing is changed. Null where `ref` finds nothing.
        """
        impacts = info.services.lineage.impacts
        return await impacts.check(info.caller, ref.to_model(), column, change)
