"""How much of each platform has lineage."""

import strawberry

from lakegraph.lineage.coverage import CoverageRow
from resolvers.context import Info
from resolvers.fields import Guard, described, root_field


@strawberry.type(description="How many of one platform's datasets have lineage.")
class LineageCoverage:
    platform: str = described("Such as `kafka`.")
    dataset_count: int = described("How many datasets you see. At least one.")
    with_lineage_count: int = described("How many are at either end of a current edge.")
    with_column_lineage_count: int = described(
        "How many are at either end of a column mapping between things that you see."
    )
    lineage_share: float = described("From 0 to 1.")
    column_lineage_share: float = described("From 0 to 1, of all that you see.")
    is_exact: bool = described("False if a catalog is left out, which `catalogWarnings` names.")


@strawberry.type
class CoverageQuery:
    @root_field(
        list[LineageCoverage] | None,
        needs=Guard.VISIBLE,
        description="By platform. It reads all of your workspace's lineage.",
    )
    async def lineage_coverage(self, info: Info) -> list[CoverageRow]:
        return await info.services.lineage.coverage.report(info.caller)
