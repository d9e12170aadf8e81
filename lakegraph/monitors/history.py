"""A dataset's history of writes, from the runs that were reported and from its commit log."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Collection, Container, Iterable, Sequence
from operator import attrgetter
from typing import NamedTuple

from sqlalchemy import Connection, bindparam, func, select

from lakegraph.model.health import SyncSubject
from lakegraph.model.lineage import TRINO_EVENTS_SOURCE, RunDetail, RunState
from lakegraph.model.monitors import Write
from lakegraph.model.table_data import Commit
from lakegraph.monitors.loads import HOUR, MINUTE, is_enough, loads_of
from lakegraph.store.column_types import among
from lakegraph.store.tables import runs, syncs, writes

# So many of the latest writes are kept whole. Before those, one an hour is, up to twice as many.
WHOLE = 1_000
# The counts of so many of the latest runs are read again, since a later event can bring one.
REREAD = 5
# A table's writes are heard of if so many of its latest loads were posted as they happened.
HEARD_LOADS = 3
# How far a producer's clock and an engine's may differ.
CLOCK_SLACK = MINUTE

_W, _R = writes.c, runs.c
_LATEST = (
    select(_W.run_row_id, _W.first_event_at, _W.completed_at, _W.source)
    .where(_W.name_id == bindparam("name_id"))
    .order_by(_W.first_event_at.desc())
    .limit(WHOLE)
)
_RUNS = select(*_R["id", "source", "run_id", "details"]).where(among(_R.id))
_LATEST_START = select(func.max(_R.first_event_at)).where(
    among(_R.id), _R.state == RunState.RUNNING
)
_AT = attrgetter("at")


class Reported(NamedTuple):
    """What runs say of a dataset."""

    # The times of the completed ones, oldest first.
    writes: list[Write]
    # The start of the latest that is still running.
    running_since: float | None
    # The source of the latest write.
    source: str | None


def read_synced_at(db: Connection, workspace: str) -> dict[str, float]:
    """Read when each source that is synced or uploaded was last read whole. Never is 0."""
    query = select(syncs.c.name, syncs.c.succeeded_at)
    rows = db.execute(query.filter_by(workspace=workspace, subject=SyncSubject.SOURCE))
    return {name: at.timestamp() if at else 0 for name, at in rows}


def read_reported(
    db: Connection, name_ids: Collection[int], synced: Container[str] = ()
) -> Reported:
    rows = [row for id_ in name_ids for row in db.execute(_LATEST, {"name_id": id_})]
    ended = sorted((row for row in rows if row.completed_at), key=attrgetter("completed_at"))
    completed = {
        run: Write(at.timestamp(), start.timestamp(), run_row_id=run, is_live=source not in synced)
        for run, start, at, source in ended
    }
    unfinished = [row.run_row_id for row in rows if not row.completed_at]
    began = db.scalar(_LATEST_START, {"keys": unfinished}) if unfinished else None
    source = ended[-1].source if ended else None
    return Reported(list(completed.values()), began and began.timestamp(), source)


def until(history: Iterable[Write], now: float) -> list[Write]:
    """Leave out the writes that a wrong clock has dated in the future, or before 1970."""
    return [write for write in history if 0 < write.at <= now + CLOCK_SLACK]


def with_counts(
    db: Connection, name_ids: Collection[int], reported: Sequence[Write], known: Iterable[Write]
) -> list[Write]:
    """Add to each reported write the rows that its run gave, and Trino's id for the query."""
    by_run = {write.run_row_id: write for write in known}
    wanted = [w for w in reported[:-REREAD] if w.run_row_id not in by_run] + [*reported[-REREAD:]]
    ids = [write.run_row_id for write in wanted]
    stored = {row.id: row for row in db.execute(_RUNS, {"keys": ids})} if ids else {}
    for write in wanted:
        if run := stored.get(write.run_row_id):
            volumes = ((run.details or {}).get(f"{RunDetail.WRITTEN}{id_}") for id_ in name_ids)
            rows = next((volume[1][0] for volume in volumes if volume), None)
            query_id = run.run_id if run.source == TRINO_EVENTS_SOURCE else None
            by_run[run.id] = write._replace(rows=rows, query_id=query_id)
    return [by_run.get(write.run_row_id, write) for write in reported]


def writes_in(commits: Iterable[Commit]) -> list[Write]:
    """Return the commits that changed rows, and not those that compact files or edit metadata."""
    return [
        Write(at, at, version=commit.version, **commit.details._asdict())
        for commit in commits
        if commit.details and (at := commit.committed_at and commit.committed_at.timestamp())
    ]


def merged(*histories: Iterable[Write]) -> list[Write]:
    """Join histories, in time order and within bounds. Of a repeated write, the last wins."""
    by_key = {w.run_row_id or (w.version, w.at): w for history in histories for w in history}
    ordered = sorted(by_key.values(), key=_AT)
    hourly = {write.at // HOUR: write._replace(rows=None) for write in ordered[:-WHOLE]}
    return [*hourly.values()][-WHOLE:] + ordered[-WHOLE:]


def without_repeats(history: Sequence[Write]) -> list[Write]:
    """Count each write once, though the log and several producers may all tell of it."""
    commits = [write for write in history if write.version]
    makers, alone = defaultdict[Write, list[Write]](list), list[Write]()
    for run in (write for write in history if not write.version):
        first = bisect_left(commits, run.started_at - CLOCK_SLACK, key=_AT)
        last = bisect_right(commits, run.at + CLOCK_SLACK, key=_AT)
        made = [it for it in commits[first:last] if len({it.query_id, run.query_id} - {None}) < 2]
        # The run's count goes to its last commit, unless its commits have their own.
        is_counted = any(commit.rows is not None for commit in made)
        for commit in made:
            gets_count = commit is made[-1] and not is_counted
            makers[commit].append(run if gets_count else run._replace(rows=None))
        if made:
            continue
        if alone and _is_same_write(alone[-1], run):
            counted = run if alone[-1].rows is None else alone[-1]
            alone[-1] = counted._replace(at=run.at, is_live=run.is_live or alone[-1].is_live)
        else:
            alone.append(run)
    return sorted([*(_with_run(it, makers.get(it, ())) for it in commits), *alone], key=_AT)


def _with_run(commit: Write, candidates: Sequence[Write]) -> Write:
    """Add to a commit the run that most likely made it: its query, or else the nearest."""

    def unlikeness(run: Write) -> tuple[bool, float, float]:
        distance = max(0, run.started_at - commit.at, commit.at - run.at)
        return not (run.query_id and commit.query_id), distance, run.at - run.started_at

    if not (ranked := sorted(candidates, key=unlikeness)):
        return commit
    return commit._replace(
        run_row_id=ranked[0].run_row_id,
        rows=next((it.rows for it in (commit, *ranked) if it.rows is not None), None),
        is_live=any(run.is_live for run in ranked),
    )


def needs_log(history: Sequence[Write], now: float, *, was_read: bool) -> bool:
    """Tell whether a table's commit log could add to what was reported of it."""
    loads = loads_of(without_repeats(until(history, now)))
    latest = [any(write.is_live for write in load.writes) for load in loads[-HEARD_LOADS:]]
    return sum(latest) < HEARD_LOADS or not (was_read or is_enough(loads))


def _is_same_write(earlier: Write, later: Write) -> bool:
    """Tell whether one run encloses another that wrote the same, as a task does its query."""
    counts = {earlier.rows, later.rows} - {None}
    return later.started_at <= earlier.started_at and len(counts) <= 1
