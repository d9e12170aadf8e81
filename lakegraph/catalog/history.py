"""A table's commits, newest first, read as the caller."""

from datetime import timedelta

from lakegraph.access.access import Access
from lakegraph.model.caller import Caller
from lakegraph.model.capability import Capability
from lakegraph.model.entities import Table
from lakegraph.model.errors import BadInput
from lakegraph.model.history import Commit
from lakegraph.model.intervals import EPOCH, microseconds
from lakegraph.model.limits import Limits
from lakegraph.model.paging import Order, Page, PageRequest

COMMITS: Order[Commit] = Order(
    "commits",
    lambda commit: (commit.number, microseconds(commit.committed_at or EPOCH)),
    (int, int),
)


class HistoryService:
    def __init__(self, access: Access, limits: Limits) -> None:
        self._access = access
        self._limits = limits

    async def page(self, caller: Caller, table: Table, request: PageRequest) -> Page[Commit]:
        await self._access.capabilities.require(caller, table, Capability.HISTORY)
        after = None
        if key := COMMITS.start(request, self._limits):
            try:
                at = EPOCH + timedelta(microseconds=int(key[1]))
            except OverflowError:
                raise BadInput("`after` is not a cursor of commits.", ["after"]) from None
            after = Commit(int(key[0]), None if at == EPOCH else at)
        following = await self._access.reads.of_table(
            caller, table, lambda reader, it: reader.commits(caller, it, after, request.first + 1)
        )
        return COMMITS.page(following, request, None)
