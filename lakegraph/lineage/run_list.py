"""Lists the runs of all the jobs and flows that a caller sees, newest first."""

from functools import partial

from pyroaring import AbstractBitMap, BitMap
from sqlalchemy import ColumnElement, Connection, exists, func, select, tuple_

from lakegraph.access.access import Access
from lakegraph.access.outlines import VisibleOutline
from lakegraph.access.partial import PartialList
from lakegraph.lineage.run_pages import IS_REPEAT, RUN_COLUMNS, run_of, time_in_cursor
from lakegraph.model.caller import Caller
from lakegraph.model.entities import DataFlow, EntityKind
from lakegraph.model.errors import BadInput
from lakegraph.model.intervals import microseconds
from lakegraph.model.limits import Limits
from lakegraph.model.lineage import Run, RunFilter
from lakegraph.model.paging import Count, CountedPage, Order, PageRequest
from lakegraph.store.column_types import among
from lakegraph.store.search_index import union
from lakegraph.store.store import Store
from lakegraph.store.tables import entity_names, runs

ALL_RUNS: Order[Run] = Order(
    "all runs",
    lambda run: (microseconds(run.first_event_at), run.run_id, run.job_id),
    (int, str, int),
)
# The runs of this many jobs are found job by job. With more, all runs are read in time order.
FEW_JOBS = 200
_R, _N = runs.c, entity_names.c


class RunListService:
    def __init__(self, store: Store, access: Access, limits: Limits) -> None:
        self._store = store
        self._access = access
        self._limits = limits

    async def page(
        self, caller: Caller, wanted: RunFilter, request: PageRequest
    ) -> CountedPage[Run]:
        after = ALL_RUNS.start(request, self._limits)
        flow_id = await self._flow_id(caller, wanted)
        partial_list = PartialList(self._access, caller)
        listing = await partial_list.whole_tree()
        select_ids = partial(_processes, wanted, flow_id)
        ids = await self._access.outlines.read(caller, listing, select_ids)
        where = on_page = _conditions(wanted, ids)
        if after:
            at, key = time_in_cursor(after), tuple_(_R.run_id, _R.job_id)
            is_older = (_R.first_event_at < at) | (key < tuple_(*after[1:]))
            on_page = [*where, _R.first_event_at <= at, is_older]
        following = await self._store.read(_read_newest, on_page, request.first + 1)
        partial_list.raise_if_unavailable(following)

        async def count() -> Count:
            return Count(await self._store.read(_count, where), partial_list.warnings)

        page = ALL_RUNS.page(following, request, None)
        return CountedPage.counting(page, partial_list.warnings, count)

    async def _flow_id(self, caller: Caller, wanted: RunFilter) -> int | None:
        if wanted.flow is None:
            return None
        flow = await self._access.lookup.require(caller, wanted.flow, ["flow"])
        if not isinstance(flow, DataFlow):
            raise BadInput("`flow` must name a flow.", ["flow"])
        return flow.row_id


def _processes(wanted: RunFilter, flow_id: int | None, visible: VisibleOutline) -> AbstractBitMap:
    """Select the visible jobs and flows whose runs are wanted."""
    outline = visible.outline
    ids = visible.listed(EntityKind.DATA_JOB) | visible.listed(EntityKind.DATA_FLOW)
    if flow_id is not None:
        ids &= BitMap([flow_id, *outline.flows.down.of(flow_id)])
    if wanted.platforms is not None:
        ids &= union(of for name, of in outline.platforms.items() if name in wanted.platforms)
    return ids


def _conditions(wanted: RunFilter, processes: AbstractBitMap) -> list[ColumnElement[bool]]:
    is_wanted: ColumnElement[bool]
    if len(processes) <= FEW_JOBS:
        is_wanted = _R.job_id.in_(select(_N.name_id).where(among(_N.entity_id, processes)))
    else:
        # Adding 0 keeps the planner from starting at the jobs.
        is_wanted = exists().where(_N.name_id == _R.job_id + 0, among(_N.entity_id + 0, processes))
    where = [is_wanted, ~_R.is_declaration, ~IS_REPEAT]
    if wanted.states is not None:
        where.append(_R.state.in_(sorted(wanted.states)))
    if wanted.since:
        where.append(_R.first_event_at >= wanted.since)
    if wanted.until:
        where.append(_R.first_event_at < wanted.until)
    return where


def _read_newest(db: Connection, where: list[ColumnElement[bool]], count: int) -> list[Run]:
    order = (_R.first_event_at.desc(), _R.run_id.desc(), _R.job_id.desc())
    query = select(*_R[*RUN_COLUMNS]).where(*where).order_by(*order).limit(count)
    return list(map(run_of, db.execute(query)))


def _count(db: Connection, where: list[ColumnElement[bool]]) -> int:
    return db.scalar(select(func.count()).select_from(runs).where(*where)) or 0
