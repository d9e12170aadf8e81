"""Chooses the current column lineage of an output that its job has written under several names.

The writer replaces column lineage name by name, since it cannot know which names will merge.
"""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, or_, select

from lakegraph.model.batches import grouped
from lakegraph.model.lineage import RunState
from lakegraph.store.column_types import among
from lakegraph.store.tables import runs


def without_replaced(db: Connection, facts: Sequence[Any], at: datetime | None) -> Sequence[Any]:
    """Drop the facts that a later run replaced under another of the output's names.

    `facts` must be all that hold at that time for each of their jobs and targets.
    """
    reported = (fact for fact in facts if fact.job_id and not fact.part)
    of_runs = grouped(reported, lambda fact: (fact.job_id, fact.source, fact.target))
    names = {key: {fact.to_id for fact in group} for key, group in of_runs.items() if group[1:]}
    if not (renamed := {key: ids for key, ids in names.items() if len(ids) > 1}):
        return facts
    live_runs = _unsuperseded_runs(db, {job for job, _, _ in renamed}, at)
    current = {
        key: _current_digests(live_runs.get(key[:2], ()), ids, at) for key, ids in renamed.items()
    }
    return [
        fact
        for fact in facts
        if (digests := current.get((fact.job_id, fact.source, fact.target))) is None
        or (fact.to_id, fact.digest) in digests
    ]


def _unsuperseded_runs(
    db: Connection, jobs: set[int], at: datetime | None
) -> dict[tuple[int, str], list[Any]]:
    """Read the runs not superseded at that time, by job and source, the latest first."""
    r = runs.c
    query = select(runs).where(among(r.job_id, jobs))
    if at is None:
        query = query.where(r.superseded_at.is_(None))
    else:
        query = query.where(
            r.first_event_at <= at, or_(r.superseded_at.is_(None), r.superseded_at > at)
        )
    rows = sorted(db.execute(query), key=lambda run: (_time(run), run.run_id), reverse=True)
    return grouped(rows, lambda run: (run.job_id, run.source))


def _current_digests(
    latest_first: Sequence[Any], names: set[int], at: datetime | None
) -> set[tuple[int, str]]:
    """Return the lineage digests of the last completed run that mapped any of the names.

    Those of the runs after it are included too.
    """
    current = set()
    for run in latest_first:
        mapped = {(name, digest) for name, digest in run.column_digests if name in names}
        current |= mapped
        if mapped and run.state == RunState.COMPLETED and (at is None or _time(run) <= at):
            break
    return current


def _time(run: Any) -> datetime:
    ended: datetime = run.ended_at or run.last_event_at
    return ended
