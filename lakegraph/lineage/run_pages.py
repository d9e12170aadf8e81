"""Pages the runs of many jobs in one statement, newest first."""

from collections.abc import Collection
from datetime import timedelta

from sqlalchemy import Connection, exists, func, select

from lakegraph.model.batches import grouped
from lakegraph.model.errors import BadInput
from lakegraph.model.intervals import EPOCH, microseconds
from lakegraph.model.limits import Limits
from lakegraph.model.lineage import Run, RunState
from lakegraph.model.paging import Order, Page, PageRequest
from lakegraph.store.column_types import among
from lakegraph.store.tables import runs

RUNS: Order[Run] = Order(
    "runs", lambda run: (microseconds(run.first_event_at), run.run_id), (int, str)
)


def read_run_pages(
    db: Connection, name_ids: Collection[int], request: PageRequest, limits: Limits
) -> dict[int, Page[Run]]:
    r, other = runs.c, runs.alias().c
    # A run that reached us through two sources is listed once, as the one that heard from it last.
    is_repeat = exists().where(
        other.run_id == r.run_id,
        other.job_id == r.job_id,
        (other.last_event_at > r.last_event_at)
        | ((other.last_event_at == r.last_event_at) & (other.source < r.source)),
    )
    where = [among(r.job_id, name_ids), ~r.is_declaration, ~is_repeat]
    totals = dict(db.execute(select(r.job_id, func.count()).where(*where).group_by(r.job_id)).all())
    if after := RUNS.start(request, limits):
        try:
            at = EPOCH + timedelta(microseconds=int(after[0]))
        except OverflowError:
            raise BadInput("`after` is not a cursor from a list of runs.", ["after"]) from None
        where.append((r.first_event_at < at) | ((r.first_event_at == at) & (r.run_id < after[1])))
    newest_first = (r.first_event_at.desc(), r.run_id.desc())
    place = func.row_number().over(partition_by=r.job_id, order_by=newest_first).label("place")
    shown = (r.job_id, r.run_id, r.state, r.started_at, r.ended_at, r.first_event_at)
    ranked = select(*shown, place).where(*where).subquery()
    rows = db.execute(
        select(ranked).where(ranked.c.place <= request.first + 1).order_by(ranked.c.place)
    )
    by_job = grouped(rows, lambda row: row.job_id)
    return {
        id_: RUNS.page(
            [Run(row.run_id, RunState(row.state), *row[3:6]) for row in by_job.get(id_, ())],
            request,
            totals.get(id_, 0),
        )
        for id_ in name_ids
    }
