"""Which of a job's runs can go without changing the graph, now or at any date.

Edges and mappings keep their own intervals, and `writes` and `drops` outlive their runs. What is
left to keep is what `lineage/writing/runs.py` and `store/column_facts.py` need.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, func, select

from lakegraph.lineage.writing.runs import (
    RunFacts,
    advance_watermark,
    mark_superseded,
    read_watermarks,
)
from lakegraph.model.lineage import RunState
from lakegraph.store.column_types import among
from lakegraph.store.tables import column_facts, runs
from lakegraph.store.transaction import Transaction

_R = runs.c


class RunHistory(NamedTuple):
    """The runs that one source has reported of one job."""

    job_id: int
    source: str

    @property
    def rows(self) -> ColumnElement[bool]:
        return (_R.job_id == self.job_id) & (_R.source == self.source)


@dataclass
class PruningPlan:
    """Which of a job's old runs are deleted, and which are kept."""

    history: RunHistory
    cutoff: datetime
    # By row id: the time from which none of its events could change the graph.
    pruned: dict[int, datetime] = field(default_factory=dict)
    kept: list[int] = field(default_factory=list)
    # By row id: until when a run stands in for pruned ones that mapped the same columns.
    extended: dict[int, datetime] = field(default_factory=dict)

    def __bool__(self) -> bool:
        return bool(self.pruned or self.kept)


def histories_with_old_runs(db: Connection, cutoff: datetime) -> list[RunHistory]:
    query = select(_R.job_id, _R.source).where(_is_old(cutoff)).distinct()
    return list(map(RunHistory._make, db.execute(query)))


def plan_pruning(db: Connection, history: RunHistory, cutoff: datetime, count: int) -> PruningPlan:
    plan = PruningPlan(history, cutoff)
    oldest = select(_R.id, _R.superseded_at).where(history.rows, _is_old(cutoff))
    candidates = dict(db.execute(oldest.order_by(_R.superseded_at).limit(count)).all())
    if not candidates:
        return plan
    watermark = read_watermarks(db, history.source, [history.job_id])
    until = max([*candidates.values(), *watermark.values()])
    begun = select(runs).where(history.rows, _R.first_event_at <= until)
    ids = {RunFacts.of_row(row): row.id for row in db.execute(begun)}
    in_order = sorted(ids, key=lambda run: (run.at, run.run_id))
    silent_from = _silent_from(in_order)
    newest_at = db.scalar(select(func.max(_R.first_event_at)).where(history.rows))
    may_have_renamed = _maps_several_names(db, history)

    last_mapping: RunFacts | None = None
    for run in in_order:
        id_, silent_at = ids[run], silent_from[run]
        has_mappings = may_have_renamed and bool(run.column_digests)
        stand_in = last_mapping if has_mappings and _stands_for(last_mapping, run) else None
        is_needed = run.first_event_at == newest_at or (has_mappings and not stand_in)
        if id_ in candidates and silent_at and silent_at <= cutoff and not is_needed:
            plan.pruned[id_] = max(silent_at, candidates[id_])
            if stand_in and stand_in.superseded_at:
                stand_in.superseded_at = max(stand_in.superseded_at, candidates[id_])
                plan.extended[ids[stand_in]] = stand_in.superseded_at
        elif has_mappings:
            last_mapping = run
    plan.kept = [id_ for id_ in candidates if id_ not in plan.pruned]
    return plan


def delete_runs(tx: Transaction, plan: PruningPlan) -> int:
    """Delete the runs, and return how many. None is deleted if a late event has changed one."""
    old = select(func.count()).where(among(_R.id, plan.pruned), _is_old(plan.cutoff))
    if tx.db.scalar(old) != len(plan.pruned):
        return 0
    # They are judged again when another period has passed.
    tx.update(runs, {id_: {"aging_since": tx.now} for id_ in plan.kept})
    ends = tx.db.execute(select(_R.id, _R.superseded_at).where(among(_R.id, plan.extended)))
    later = {id_: max(at, plan.extended[id_]) for id_, at in ends if at}
    tx.update(runs, {id_: {"superseded_at": at} for id_, at in later.items()})
    if plan.pruned:
        tx.delete(runs, plan.pruned)
        advance_watermark(tx, *plan.history, max(plan.pruned.values()))
    return len(plan.pruned)


def _is_old(cutoff: datetime) -> ColumnElement[bool]:
    return (_R.superseded_at <= cutoff) & (_R.aging_since <= cutoff)


def _silent_from(job_runs: Sequence[RunFacts]) -> dict[RunFacts, datetime | None]:
    """Find when each run would be superseded even if its end were never reported.

    An event from after a run's end, if it is sent again alone, looks like an unfinished run.
    """
    unended = {run: replace(run, state=RunState.UNKNOWN, ended_at=None) for run in job_runs}
    # At a tie the first is marked first, so none is superseded by the run that it copies.
    mark_superseded([*unended.values(), *map(replace, job_runs)])
    return {run: copy.superseded_at for run, copy in unended.items()}


def _maps_several_names(db: Connection, history: RunHistory) -> bool:
    c = column_facts.c
    names = select(c.to_id).where(c.job_id == history.job_id, c.source == history.source)
    return len(db.scalars(names.distinct().limit(2)).all()) > 1


def _stands_for(earlier: RunFacts | None, run: RunFacts) -> bool:
    if earlier is None or not earlier.is_completed:
        return False
    is_same_mapping = earlier.column_digests == run.column_digests
    return is_same_mapping and earlier.first_event_at <= run.first_event_at
