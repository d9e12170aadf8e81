"""Tells stewards how much their workspace is used, and what people could not find in it.

A search's words may be private, or name what a steward must not see. Holding back only the latter
would reveal that it exists. So words are stored only when their searcher sends them.
"""

from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import Connection, distinct, func, select

from lakegraph.access.capabilities import require_role
from lakegraph.model.adoption import Adoption, ReportedSearch, period_start, today
from lakegraph.model.caller import Caller, Role
from lakegraph.model.errors import BadInput
from lakegraph.model.limits import Limits
from lakegraph.model.paging import Order, Page, PageRequest
from lakegraph.store.activity import ActivityLog
from lakegraph.store.store import Store
from lakegraph.store.tables import reported_searches
from lakegraph.store.transaction import Transaction

# A person's older reports make way for their newer ones.
KEPT_REPORTS = 50
_R = reported_searches.c
_MOST_WANTED: Order[ReportedSearch] = Order(
    "reported searches", lambda each: (-each.user_count, each.text), (int, str)
)


@dataclass(eq=False)
class AdoptionService:
    _store: Store
    _activity: ActivityLog
    _limits: Limits

    async def figures(self, caller: Caller, days: int) -> Adoption:
        require_role(caller, Role.STEWARD)
        return await self._activity.since(caller.workspace, period_start(days))

    async def reported(
        self, caller: Caller, days: int, request: PageRequest
    ) -> Page[ReportedSearch]:
        require_role(caller, Role.STEWARD)
        found = await self._store.read(_read_reports, caller.workspace, period_start(days))
        return _MOST_WANTED.slice(found, request, self._limits)

    async def report(self, caller: Caller, text: str) -> None:
        await self._store.write(_add_report, caller, self._words(text))

    async def withdraw(self, caller: Caller, text: str) -> None:
        await self._store.write(_remove_report, caller, self._words(text))

    def _words(self, text: str) -> str:
        self._limits.check("search_characters", len(text), "The text's length")
        if not (words := " ".join(text.lower().split())):
            raise BadInput("Give the words that you searched for.", ["input", "text"])
        return words


def _read_reports(db: Connection, workspace: str, start: datetime) -> list[ReportedSearch]:
    query = select(_R.text, func.count(distinct(_R.person)), func.max(_R.day))
    query = query.where(_R.workspace == workspace, _R.day >= start).group_by(_R.text)
    return [ReportedSearch(*row) for row in db.execute(query)]


def _add_report(tx: Transaction, caller: Caller, text: str) -> None:
    _remove_report(tx, caller, text)
    row = {"workspace": caller.workspace, "person": caller.person, "text": text, "day": today()}
    tx.insert(reported_searches, [row])
    newest_first = select(_R.id).filter_by(person=caller.person).order_by(_R.id.desc())
    tx.delete(reported_searches, tx.db.scalars(newest_first.offset(KEPT_REPORTS)))


def _remove_report(tx: Transaction, caller: Caller, text: str) -> None:
    tx.delete_where(reported_searches, (_R.person == caller.person) & (_R.text == text))
