"""The gateway with its access checks taken out of a listing, as a yardstick. Never serve this."""

from bisect import bisect_right
from typing import Any

from gateway.cli.main import main
from lakegraph.access.visibility import VisibilityResolver
from lakegraph.catalog import service
from lakegraph.catalog.service import TABLES

ask_engine = VisibilityResolver._resolve
answered: dict[frozenset[object], Any] = {}


async def first_answer(
    visibility_resolver: VisibilityResolver, caller: Any, topics: Any, *rest: Any
) -> Any:
    if (key := frozenset(topics)) not in answered:
        answered[key] = await ask_engine(visibility_resolver, caller, topics, *rest)
    return answered[key]


def unfiltered_page(tables: Any, _visible: Any, request: Any, limits: Any) -> Any:
    after = TABLES.start(request, limits)
    start = bisect_right(tables, after, key=TABLES.key) if after else 0
    return TABLES.page(tables[start : start + request.first + 1], request, len(tables))


VisibilityResolver._resolve, service.table_page = first_answer, unfiltered_page
main()
