"""Tracks each job's watermark: the time up to which its runs may have been pruned.

Every run that is in effect after the watermark is still stored, so from there on the job's edges
can be recomputed. Before it they cannot, and are left as they are.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from datetime import datetime

from sqlalchemy import Connection, or_, select

from lakegraph.lineage.writing.runs import RunFacts, mark_superseded
from lakegraph.model.batches import grouped
from lakegraph.store.column_types import among
from lakegraph.store.tables import run_horizons, runs
from lakegraph.store.transaction import Transaction

_H = run_horizons.c


def read_watermarks(db: Connection, source: str, jobs: Collection[int]) -> dict[int, datetime]:
    query = select(_H.job_id, _H.at).where(among(_H.job_id, jobs), _H.source == source)
    return dict(db.execute(query).all())


def advance_watermark(tx: Transaction, job_id: int, source: str, at: datetime) -> None:
    latest = max([at, *read_watermarks(tx.db, source, [job_id]).values()])
    tx.upsert(run_horizons, {"job_id": job_id, "source": source}, {"at": latest})


def runs_behind_watermarks(
    db: Connection, source: str, new: Sequence[RunFacts], watermarks: Mapping[int, datetime]
) -> set[RunFacts]:
    """Return the new runs that may repeat a pruned one, and were superseded by the watermark."""
    old = (r for r in new if r.job_id in watermarks and r.last_event_at <= watermarks[r.job_id])
    behind = set()
    for job, job_runs in grouped(old, lambda run: run.job_id).items():
        r, watermark = runs.c, watermarks[job]
        query = select(runs).where(
            r.job_id == job, r.source == source, r.first_event_at <= watermark
        )
        in_effect = query.where(or_(r.superseded_at.is_(None), r.superseded_at >= watermark))
        marked = {run: replace(run) for run in job_runs}
        mark_superseded([*marked.values(), *map(RunFacts.of_row, db.execute(in_effect))])
        behind |= {
            run
            for run, copy in marked.items()
            if copy.superseded_at and copy.superseded_at <= watermark
        }
    return behind
