"""Logs the jobs that begin or cease to fail. Runs count by when they ended, not when reported."""

from collections.abc import Collection
from datetime import datetime

from sqlalchemy import select

from lakegraph.lineage.writing.runs import RunFacts
from lakegraph.model.batches import grouped
from lakegraph.model.changes import ChangeAction
from lakegraph.model.lineage import RunState
from lakegraph.store.change_log import Entry, append
from lakegraph.store.graph import vertices_by_name_id
from lakegraph.store.logged_states import LoggedStates, StateKind
from lakegraph.store.tables import runs
from lakegraph.store.transaction import Transaction

_R = runs.c


def log_job_changes(
    tx: Transaction, workspace: str, changed: Collection[RunFacts], new_names: Collection[int]
) -> None:
    """Compare each job's latest completed or failed run with what was last logged of the job."""
    deciding = (
        run
        for run in changed
        if run.state in (RunState.COMPLETED, RunState.FAILED) and not run.is_declaration
    )
    latest = {
        job: run
        for job, its_runs in grouped(deciding, lambda run: run.job_id).items()
        if not (run := max(its_runs, key=_recency)).is_completed or job not in new_names
    }
    if not latest:
        return
    states = LoggedStates(tx.db, workspace, StateKind.FAILING_JOB, latest)
    saved, logged = dict[int, object](), []
    for job, run in latest.items():
        failure, now = states.get(job), {"runId": run.run_id, "endedAt": run.at.isoformat()}
        if failure and run.at <= datetime.fromisoformat(failure["endedAt"]):
            continue
        if run.is_completed and failure:
            saved[job] = None
            logged.append((job, ChangeAction.JOB_RECOVERED, failure, now))
        elif not run.is_completed and (failure or not _has_completed_since(tx, run)):
            saved[job] = now
            if not failure:
                logged.append((job, ChangeAction.JOB_FAILED, None, now))
    states.save(tx, saved)
    vertices = vertices_by_name_id(tx.db, [job for job, *_ in logged]) if logged else {}
    entries = (
        Entry(vertices[job].urn, action, before, after, workspace, None, job)
        for job, action, before, after in logged
        if job in vertices
    )
    append(tx, entries)


def _recency(run: RunFacts) -> tuple[datetime, bool]:
    return run.at, not run.is_completed


def _has_completed_since(tx: Transaction, run: RunFacts) -> bool:
    later = select(_R.id).where(_R.job_id == run.job_id, _R.ended_at > run.at, ~_R.is_declaration)
    return tx.db.scalar(later.where(_R.state == RunState.COMPLETED).limit(1)) is not None
