"""Impact analysis."""

from typing import Annotated

import strawberry

from resolvers.fields import argument, described
from resolvers.lineage import WARNINGS, LineageNode, SourceWarning
from resolvers.paging import Connection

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
    node: LineageNode = described(
        "The dataset or asset that is reached. It has no `entity` if it is hidden from you."
    )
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
