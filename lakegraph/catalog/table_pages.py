"""Pages the tables of a schema that a caller sees."""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import islice

from lakegraph.model.entities import Table
from lakegraph.model.idset import IdSet
from lakegraph.model.limits import Limits
from lakegraph.model.paging import Order, Page, PageRequest

TABLES: Order[Table] = Order("tables", lambda table: (table.name,), (str,))


def table_page(
    in_name_order: Sequence[Table], visible: IdSet, request: PageRequest, limits: Limits
) -> Page[Table]:
    after, tables, total = TABLES.start(request, limits), in_name_order, len(visible)
    if request.name_contains:
        tables = [t for t in tables if t.row_id in visible and request.matches(t.name)]
        total = len(tables)
    start = bisect_right(tables, after, key=TABLES.key) if after else 0
    following = (table for table in islice(tables, start, None) if table.row_id in visible)
    return TABLES.page(list(islice(following, request.first + 1)), request, total)
