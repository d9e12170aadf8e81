"""Which of a job's runs can go without changing the graph, now or at any date.

Edges and mappings keep their own intervals, and `writes` and `drops` outlive their runs. What is
left to keep is what `lineage/writing/runs.py` and `store/column_facts.py` need.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, func, select

from lakegraph.lineage.writing.run_history import remove_from_lanes
from lakegraph.lineage.writing.runs import RunFacts, ends_of, superseded_at
from lakegraph.model.lineage import RunState
from lakegraph.store.column_types import among
from lakegraph.store.tables import column_facts, run_horizons, runs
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
    until = max([*candidates.values(), *_watermark(db, history)])
    rows = db.execute(select(runs).where(history.rows, _R.first_event_at <= until)).all()
    begun = {row.id: RunFacts.of_row(row) for row in rows}
    superseded = {row.id: row.superseded_at for row in rows}
    silent_from = _silent_from(begun)
    newest_at = db.scalar(select(func.max(_R.first_event_at)).where(history.rows))
    may_have_renamed = _maps_several_names(db, history)

    last_mapping = 0
    for id_, run in sorted(begun.items(), key=lambda it: (it[1].at, it[1].run_id)):
        silent_at = silent_from[id_]
        has_mappings = may_have_renamed and bool(run.column_digests)
        has_stand_in = has_mappings and _stands_for(begun.get(last_mapping), run)
        is_needed = run.first_event_at == newest_at or (has_mappings and not has_stand_in)
        if id_ in candidates and silent_at and silent_at <= cutoff and not is_needed:
            plan.pruned[id_] = max(silent_at, candidates[id_])
            if has_stand_in and (end := superseded[last_mapping]):
                superseded[last_mapping] = plan.extended[last_mapping] = max(end, candidates[id_])
        elif has_mappings:
            last_mapping = id_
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
        remove_from_lanes(tx, plan.pruned)
        watermark = max([*plan.pruned.values(), *_watermark(tx.db, plan.history)])
        tx.upsert(run_horizons, plan.history._asdict(), {"at": watermark})
    return len(plan.pruned)


def _watermark(db: Connection, history: RunHistory) -> list[datetime]:
    return list(db.scalars(select(run_horizons.c.at).filter_by(**history._asdict())))


def _is_old(cutoff: datetime) -> ColumnElement[bool]:
    return (_R.superseded_at <= cutoff) & (_R.aging_since <= cutoff)


def _silent_from(job_runs: Mapping[int, RunFacts]) -> dict[int, datetime | None]:
    """Find when each run would be superseded even if its end were never reported.

    An event from after a run's end, if it is sent again alone, looks like an unfinished run.
    """
    unended = {-i: replace(r, state=RunState.UNKNOWN, ended_at=None) for i, r in job_runs.items()}
    # The copies come first, so none is superseded by the run that it copies.
    ends = ends_of({**unended, **job_runs})
    return {-key: superseded_at(copy, ends[key]) for key, copy in unended.items()}


def _maps_several_names(db: Connection, history: RunHistory) -> bool:
    c = column_facts.c
    names = select(c.to_id).where(c.job_id == history.job_id, c.source == history.source)
    return len(db.scalars(names.distinct().limit(2)).all()) > 1


def _stands_for(earlier: RunFacts | None, run: RunFacts) -> bool:
    if earlier is None or not earlier.is_completed:
        return False
    is_same_mapping = earlier.column_digests == run.column_digests
    return is_same_mapping and earlier.first_event_at <= run.first_event_at
