"""The latest quality results across tables."""

from datetime import datetime
from typing import Annotated

import strawberry

from lakegraph.model import quality
from lakegraph.model.quality import QualityStatus, Severity
from lakegraph.search.quality_results import QualityResultPage
from resolvers.catalog import Table
from resolvers.context import Info
from resolvers.fields import Guard, argument, described, optional, root_field
from resolvers.paging import DEFAULT_PAGE, After, First, PartialConnection, page_request
from resolvers.quality_types import QualityResult
from resolvers.search import SearchFilter, to_filter


@strawberry.input(
    description="A result passes every field that is given, by having any one of that field's "
    "values. An empty list is as if left out."
)
class QualityResultFilter:
    statuses: list[QualityStatus] | None = optional("Its status, as you are shown it.")
    severities: list[Severity] | None = optional(
        "Keeps the results of rules and checks with one of these severities."
    )
    rule_name_contains: str | None = optional("Text in its name, in any case.")
    sources: list[str] | None = optional('The source that reported it, or "" for a rule.')
    ended_after: datetime | None = optional("Its run ended later than this.")


@strawberry.type(description="The latest result of one rule or check, with its table.")
class TableQualityResult:
    table: Table = described("The table or view that was checked.")
    result: QualityResult = described("How its latest run of that rule or check went.")


@strawberry.type(description="Counts of the results that pass the filters, on all pages.")
class QualityTotals:
    passed_count: int = described("How many passed.")
    failed_count: int = described("How many of severity ERROR failed.")
    warning_count: int = described("How many of severity WARNING failed.")
    errored_count: int = described("How many could not be evaluated.")
    withheld_count: int = described("How many are withheld from you. See `QualityStatus`.")
    table_count: int = described("The tables that have any of the results.")
    failed_table_count: int = described("The tables that have any of those in `failedCount`.")


@strawberry.type(description="A page of quality results, without what an engine fails on.")
class QualityResultConnection(PartialConnection[TableQualityResult]):
    totals: QualityTotals = described("With `warnings`, they are only lower bounds.")


@strawberry.type
class QualityResultQuery:
    @root_field(QualityResultConnection | None, needs=Guard.VISIBLE)
    async def quality_results(
        self,
        info: Info,
        filter: Annotated[QualityResultFilter | None, argument("Narrows the results.")] = None,
        tables: Annotated[SearchFilter | None, argument("Narrows their tables.")] = None,
        first: First = DEFAULT_PAGE,
        after: After = None,
    ) -> QualityResultPage:
        """The results that the tables' `qualitySummary` counts: failures first, then warnings,
        errors, withheld results and passes, each by table and name.
        """
        wanted = quality.QualityResultFilter(**vars(filter) if filter else {})
        service, request = info.services.search.quality_results, page_request(first, after)
        return await service.page(info.caller, wanted, to_filter(tables), request)
