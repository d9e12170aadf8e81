"""Pages and counts the runs of jobs and flows, without reading a long history."""

from collections.abc import Collection, Sequence
from datetime import datetime, timedelta
from operator import itemgetter
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, exists, func, select, true

from lakegraph.model.batches import grouped_pairs
from lakegraph.model.entities import DataFlow, DataJob
from lakegraph.model.errors import BadInput, Outcome, attempt, outcome_of
from lakegraph.model.intervals import EPOCH, microseconds
from lakegraph.model.limits import Limits
from lakegraph.model.lineage import Run, RunState
from lakegraph.model.paging import Order, Page, PageRequest, SortKey
from lakegraph.store.column_types import among
from lakegraph.store.store import Store
from lakegraph.store.tables import names, runs
from lakegraph.store.transaction import Revision

RUNS: Order[Run] = Order(
    "runs", lambda run: (microseconds(run.first_event_at), run.run_id), (int, str)
)
# The total of a job with this many runs is kept, and only later runs are added to it.
MANY_RUNS = 500
_R, _OTHER = runs.c, runs.alias().c
# The sum keeps the planner from the job's index, which has all of its runs.
_SAME_RUN = exists().where(_OTHER.run_id == _R.run_id, _OTHER.job_id + 0 == _R.job_id)
# A run that reached us through two sources is listed once, as the one that heard from it last.
IS_REPEAT = _SAME_RUN.where(
    (_OTHER.last_event_at > _R.last_event_at)
    | ((_OTHER.last_event_at == _R.last_event_at) & (_OTHER.source < _R.source))
)
RUN_COLUMNS = ("id", "job_id", "run_id", "state", "started_at", "ended_at", "first_event_at")
_LAST_ID = select(func.coalesce(func.max(_R.id), 0))


class _Total(NamedTuple):
    """How many runs a job had when `last_id` was the store's latest."""

    runs: int
    last_id: int
    # The revision that deleting any run advances.
    revision: int


class RunService:
    def __init__(self, store: Store, limits: Limits) -> None:
        self._store = store
        self._limits = limits
        self._totals: dict[int, _Total] = {}
        store.on_restore.append(self._totals.clear)

    async def pages(
        self, keys: Sequence[tuple[DataJob | DataFlow, PageRequest]]
    ) -> list[Outcome[Page[Run]]]:
        pages: dict[tuple[int, PageRequest], Outcome[Page[Run]]] = {}
        revision = self._store.revision(Revision.SOURCES)
        for request, ids in grouped_pairs((r, process.name_id) for process, r in keys).items():
            read = await outcome_of(self._store.read(self._read, ids, request, revision))
            pages |= {(id_, request): attempt(itemgetter(id_), read) for id_ in ids}
        return [pages[process.name_id, request] for process, request in keys]

    def _read(
        self, db: Connection, jobs: Collection[int], request: PageRequest, revision: int
    ) -> dict[int, Page[Run]]:
        found = _read_newest(db, jobs, self._before_cursor(request), request.first + 1)
        longer = [job for job in jobs if request.after or len(found[job]) > request.first]
        totals = {job: len(found[job]) for job in jobs} | self._count(db, longer, revision)
        return {job: RUNS.page(found[job], request, totals[job]) for job in jobs}

    def _before_cursor(self, request: PageRequest) -> ColumnElement[bool]:
        if not (after := RUNS.start(request, self._limits)):
            return true()
        at = time_in_cursor(after)
        return (_R.first_event_at <= at) & ((_R.first_event_at < at) | (_R.run_id < after[1]))

    def _count(self, db: Connection, jobs: Collection[int], revision: int) -> dict[int, int]:
        if not jobs:
            return {}
        last_id, totals = db.scalar(_LAST_ID) or 0, {}
        for job in jobs:
            if (known := self._totals.get(job)) and known.revision == revision >= 0:
                later = last_id - known.last_id
                # Adding reads every job's later runs, so with many it is cheaper to count anew.
                if 0 <= later < known.runs:
                    totals[job] = known.runs + (_added(db, job, known) if later else 0)
        if others := [job for job in jobs if job not in totals]:
            query = select(_R.job_id, func.count(_R.run_id.distinct())).group_by(_R.job_id)
            counted = db.execute(query.where(among(_R.job_id, others), ~_R.is_declaration)).all()
            totals |= dict.fromkeys(others, 0) | dict(counted)
        many = {job: count for job, count in totals.items() if count >= MANY_RUNS}
        self._totals.update({job: _Total(count, last_id, revision) for job, count in many.items()})
        return totals


def run_of(row: Sequence[Any]) -> Run:
    """Build a run from its `RUN_COLUMNS`."""
    row_id, job_id, run_id, state, *times = row
    return Run(row_id, job_id, run_id, RunState(state), *times)


def time_in_cursor(after: SortKey) -> datetime:
    try:
        return EPOCH + timedelta(microseconds=int(after[0]))
    except OverflowError:
        raise BadInput("`after` is not a cursor from a list of runs.", ["after"]) from None


def _added(db: Connection, job: int, known: _Total) -> int:
    """Count a job's runs since a total. Ids follow commit order."""
    is_first = ~_SAME_RUN.where(_OTHER.id < _R.id)
    where = (_R.id > known.last_id, _R.job_id + 0 == job, ~_R.is_declaration, is_first)
    return db.scalar(select(func.count()).where(*where)) or 0


def _read_newest(
    db: Connection, jobs: Collection[int], where: ColumnElement[bool], count: int
) -> dict[int, list[Run]]:
    """Read the newest runs of each job in one statement, which follows the index of each."""
    newest = select(runs).where(_R.job_id == names.c.id, ~_R.is_declaration, ~IS_REPEAT, where)
    newest = newest.order_by(_R.first_event_at.desc(), _R.run_id.desc()).limit(count)
    newest = newest.correlate(names)
    if db.dialect.name == "postgresql":
        # The planner expects an average job, and would sort all the runs of a busy one.
        db.exec_driver_sql("SET LOCAL enable_sort = off")
        lateral = newest.with_only_columns(*_R[*RUN_COLUMNS]).lateral()
        query = select(lateral).join_from(names, lateral, true())
    else:
        shown = runs.alias()
        is_newest = shown.c.id.in_(newest.with_only_columns(_R.id))
        query = select(*shown.c[*RUN_COLUMNS]).join_from(names, shown, is_newest)
    found: dict[int, list[Run]] = {job: [] for job in jobs}
    for run in map(run_of, db.execute(query.where(among(names.c.id, jobs)))):
        found[run.job_id].append(run)
    return {job: sorted(listed, key=RUNS.key, reverse=True) for job, listed in found.items()}
