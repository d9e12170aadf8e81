"""Lists the latest quality results of many tables, which a search's filter picks."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from lakegraph.model.caller import Caller
from lakegraph.model.entities import Table
from lakegraph.model.limits import Limits
from lakegraph.model.paging import Order, PageRequest, PartialPage
from lakegraph.model.quality import (
    QualityResultFilter,
    QualitySummary,
    QualityTotals,
    TableQualityResult,
    gravity,
)
from lakegraph.model.search import SearchFilter
from lakegraph.search.service import SearchService

RESULTS: Order[TableQualityResult] = Order(
    "quality results",
    lambda it: (
        *(gravity(it.result), it.table.qualified_name),
        *(it.result.rule_name, it.result.source or "", it.namesakes_before),
    ),
    (int, str, str, str, int),
)


@dataclass(eq=False)
class QualityResultPage(PartialPage[TableQualityResult]):
    totals: QualityTotals


@dataclass(eq=False)
class QualityResultList:
    """The latest result of each current rule and check that a caller sees, across tables."""

    _search: SearchService
    _limits: Limits

    async def page(
        self,
        caller: Caller,
        wanted: QualityResultFilter,
        tables: SearchFilter,
        request: PageRequest,
    ) -> QualityResultPage:
        RESULTS.start(request, self._limits)
        name = wanted.rule_name_contains or ""
        self._limits.check("search_characters", len(name), "`ruleNameContains`")
        self._limits.check("page_size", len(wanted.sources or ()), "The number of `sources`")
        summaries, warnings = await self._search.quality_summaries(caller, tables)
        found = [each for each in _results(summaries) if wanted.matches(each.result)]
        page = RESULTS.slice(found, request, self._limits)
        return QualityResultPage(**vars(page), warnings=warnings, totals=QualityTotals.of(found))


def _results(summaries: Mapping[Table, QualitySummary]) -> Iterator[TableQualityResult]:
    for table, summary in summaries.items():
        seen = Counter[tuple[str, str | None]]()
        for result in summary.latest:
            yield TableQualityResult(table, result, seen[result.rule_name, result.source])
            seen[result.rule_name, result.source] += 1
