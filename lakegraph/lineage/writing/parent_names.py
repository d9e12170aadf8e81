"""Finds the job behind a parent's name, where a producer calls it other than the job itself does.

Spark names an application one way in its own events, and another in those of its actions. The
run's id is the same in both.
"""

from collections.abc import Collection, Mapping, Sequence
from datetime import datetime

from sqlalchemy import exists, select

from lakegraph.lineage.writing.name_facts import Key
from lakegraph.lineage.writing.stored_forms import job_name
from lakegraph.model.intervals import EPOCH
from lakegraph.sources.records import JobRecord
from lakegraph.store.column_types import among
from lakegraph.store.names import Fact, Name
from lakegraph.store.tables import name_facts, names, parent_runs, runs
from lakegraph.store.transaction import Transaction

_JOBS = select(runs.c.run_id, runs.c.job_id, names.c.workspace)
_JOBS = _JOBS.where(among(runs.c.run_id), names.c.id == runs.c.job_id)
_PARENTS = select(parent_runs.c.name_id, parent_runs.c.run_id, names.c.workspace)
_PARENTS = _PARENTS.where(among(parent_runs.c.run_id), names.c.id == parent_runs.c.name_id)
_SILENT = select(names.c.id).where(
    among(names.c.id),
    ~exists().where(name_facts.c.name_id == names.c.id, name_facts.c.attribute == Fact.PLATFORM),
)


def misnamed_parents(
    tx: Transaction,
    workspace: str,
    source: str,
    events: Sequence[JobRecord],
    ids: Mapping[Name, int],
    new: Collection[int],
) -> list[tuple[Key, datetime]]:
    """Return links from such names to their jobs, for `write_parents`. Store the runs first."""
    named = {
        (ids[job_name(name)], run_id)
        for job in events
        for name, run_id in ((job.parent, job.parent_run_id), (job.root, job.root_run_id))
        if name and run_id
    }
    first = {id_: run_id for id_, run_id in sorted(named) if id_ in new}
    tx.insert(parent_runs, [{"name_id": i, "source": source, "run_id": first[i]} for i in first])
    if runs_of_new := {job.run_id for job in events if ids[job_name(job.name)] in new} - {None}:
        rows = tx.db.execute(_PARENTS, {"keys": runs_of_new})
        named.update((id_, run_id) for id_, run_id, its in rows if its == workspace)
    if not named:
        return []
    rows = tx.db.execute(_JOBS, {"keys": {run_id for _, run_id in named}})
    jobs = {run_id: job_id for run_id, job_id, its in rows if its == workspace}
    links = {(id_, jobs[run_id]) for id_, run_id in named if jobs.get(run_id, id_) != id_}
    silent = set(tx.db.scalars(_SILENT, {"keys": {id_ for id_, _ in links}})) if links else ()
    # Dated at the epoch, such a link yields to any parent that is reported for the name.
    return [((id_, job, False), EPOCH) for id_, job in links if id_ in silent]
