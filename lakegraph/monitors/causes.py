"""Follows lineage upstream from a dataset whose monitor is failing, to the trouble that came first.

Nothing here knows who is asking. `access` decides later what each caller is shown of the result.
"""

from collections.abc import Callable, Collection, Iterable, Mapping
from datetime import datetime
from functools import cache
from typing import Any, NamedTuple

from sqlalchemy import Connection, bindparam, select

from lakegraph.model.entities import EntityKind
from lakegraph.model.lineage import LineageDirection, RunState
from lakegraph.model.monitors import (
    IncidentKind,
    MonitorKind,
    MonitorSettings,
    MonitorStatus,
    Write,
)
from lakegraph.monitors.freshness import expectation
from lakegraph.monitors.history import CLOCK_SLACK, read_reported, until, without_repeats
from lakegraph.monitors.loads import LONGEST_PAUSE
from lakegraph.monitors.rows import read_monitors, read_name_ids, read_unclosed
from lakegraph.sources.pipelines import reachable
from lakegraph.store.graph import Vertex, read_neighbours
from lakegraph.store.tables import runs

# The nearest so many jobs and datasets are looked at.
MAX_VISITED = 1_000
# A job's failures are counted back through so many of its runs at most.
LATEST_RUNS = 50

_R = runs.c
_RUNS = (
    select(_R.id, _R.state, _R.ended_at)
    .where(_R.job_id == bindparam("job_id"), ~_R.is_declaration)
    .order_by(_R.first_event_at.desc())
    .limit(LATEST_RUNS)
)


class Cause(NamedTuple):
    """A job or dataset that is in trouble."""

    vertex: Vertex
    kind: IncidentKind
    since: float
    run_row_id: int | None = None
    verdict: Any = None


class Symptom(NamedTuple):
    """A dataset whose monitor is failing."""

    vertex: Vertex
    monitor: MonitorKind
    # Trouble that began before then is not its cause, since it was loaded in spite of that.
    unharmed_at: float


class _State(NamedTuple):
    """How a job or dataset stands."""

    # When it last completed, or was last written.
    succeeded_at: float = 0
    trouble: Cause | None = None
    failed_at: float = 0


class CauseFinder:
    """Finds causes in one state of one workspace, and reads each job and dataset once."""

    def __init__(self, db: Connection, workspace: str, now: datetime) -> None:
        self._db = db
        self._now = now.timestamp()
        self._unclosed = {
            (row.entity_id, IncidentKind(row.kind).monitor): row
            for row in read_unclosed(db, workspace)
        }
        self._neighbours = cache(self._read_neighbours)
        self._state = cache(self._read_state)
        self._monitor = cache(lambda vertex: read_monitors(db, [vertex.id]).get(vertex.id))

    def cause_of(self, symptom: Symptom) -> Cause:
        if symptom.monitor is MonitorKind.VOLUME:
            return self._of_unusual_volume(symptom)
        return self._of_lateness(symptom)

    def _of_unusual_volume(self, symptom: Symptom) -> Cause:
        """Blame the first dataset upstream whose load was unusual too."""

        def trouble(vertex: Vertex) -> Cause | None:
            row = None if vertex.is_job else self._monitor(vertex)
            if row is None or row.volume != MonitorStatus.FAILING:
                return None
            at = Write(*row.verdict[0]).at
            return Cause(vertex, IncidentKind.UNUSUAL_VOLUME, at, verdict=row.verdict)

        def may_pass_on(vertex: Vertex) -> bool:
            row = None if vertex.is_job else self._monitor(vertex)
            return row is None or row.volume != MonitorStatus.OK

        upstreams = self._walk(symptom.vertex, may_pass_on)
        found = [cause for vertex in upstreams if (cause := trouble(vertex))]
        related = [it for it in found if self._is_related(it, symptom)]
        own = Cause(symptom.vertex, IncidentKind.UNUSUAL_VOLUME, self._now)
        return _first(related or [own], upstreams)

    def _of_lateness(self, symptom: Symptom) -> Cause:
        late = symptom.vertex
        written_at = self._state(late).succeeded_at

        def trouble(vertex: Vertex) -> Cause | None:
            state = self._state(vertex)
            is_its_job = state.failed_at > written_at and vertex in self._upstream(late)
            is_related = state.trouble and (is_its_job or self._is_related(state.trouble, symptom))
            return state.trouble if is_related else None

        def is_suspect(vertex: Vertex) -> bool:
            return bool(trouble(vertex) or (vertex.id, symptom.monitor) in self._unclosed)

        def may_pass_on(vertex: Vertex) -> bool:
            """A dataset that was loaded as usual clears all that is upstream of it."""
            if vertex.is_job or self._state(vertex).succeeded_at <= written_at + CLOCK_SLACK:
                return True
            return any(map(is_suspect, [vertex, *self._upstream(vertex)]))

        upstreams = self._walk(late, may_pass_on)
        found = {vertex: cause for vertex in upstreams if (cause := trouble(vertex))}
        found.setdefault(late, Cause(late, IncidentKind.DATASET_LATE, self._now))
        # A cause that has recovered keeps its incident while what follows it catches up, unless a
        # job has failed since.
        failed_at = max(self._state(vertex).failed_at for vertex in found)
        for vertex in upstreams.keys() - found.keys():
            row = self._unclosed.get((vertex.id, symptom.monitor))
            if row and failed_at <= self._state(vertex).succeeded_at:
                since = row.opened_at.timestamp()
                found[vertex] = Cause(vertex, IncidentKind(row.kind), since, row.run_row_id)
        return self._or_its_job(_first(found.values(), upstreams))

    def _is_related(self, cause: Cause, symptom: Symptom) -> bool:
        return cause.vertex == symptom.vertex or cause.since >= symptom.unharmed_at

    def _or_its_job(self, cause: Cause) -> Cause:
        """Blame the job that has not run, if a late dataset is one of several that it writes."""
        jobs = [vertex for vertex in self._upstream(cause.vertex) if vertex.is_job]
        if cause.kind is not IncidentKind.DATASET_LATE or len(jobs) != 1:
            return cause
        ran_at, written_at = (self._state(it).succeeded_at for it in (jobs[0], cause.vertex))
        is_shared = len(self._neighbours(jobs[0], LineageDirection.DOWNSTREAM)) > 1
        if is_shared and 0 < ran_at <= written_at + LONGEST_PAUSE:
            return Cause(jobs[0], IncidentKind.JOB_LATE, cause.since)
        return cause

    def _walk(
        self, start: Vertex, may_pass_on: Callable[[Vertex], bool]
    ) -> dict[Vertex, list[Vertex]]:
        """Return what could have passed trouble on to `start`, each with its direct upstreams."""
        upstreams: dict[Vertex, list[Vertex]] = {}
        queue, seen = [start], {start}
        for vertex in queue:
            upstreams[vertex] = self._upstream(vertex)
            for each in upstreams[vertex]:
                if each not in seen and len(seen) < MAX_VISITED:
                    seen.add(each)
                    queue += [each] if may_pass_on(each) else []
        return upstreams

    def _upstream(self, vertex: Vertex) -> list[Vertex]:
        return self._neighbours(vertex, LineageDirection.UPSTREAM)

    def _read_neighbours(self, vertex: Vertex, side: LineageDirection) -> list[Vertex]:
        found = {far for _, far in read_neighbours(self._db, [vertex.id], side)}
        kinds = (EntityKind.DATASET, EntityKind.DATA_JOB)
        return sorted(far for far in found if far.kind in kinds and not far.is_removed)

    def _read_state(self, vertex: Vertex) -> _State:
        name_ids = read_name_ids(self._db, [vertex.id]).get(vertex.id, [])
        if vertex.is_job:
            return self._read_job(vertex, name_ids)
        if (row := self._monitor(vertex)) and row.last_write:
            written_at = Write(*row.last_write).at
            expected_at = row.expected_at and row.expected_at.timestamp()
        else:
            # With no monitor of its own, it is judged by its reported runs alone.
            writes = without_repeats(until(read_reported(self._db, name_ids).writes, self._now))
            expected = expectation(writes, MonitorSettings())
            written_at, expected_at = writes[-1].at if writes else 0, expected and expected[0]
        if expected_at and expected_at < self._now:
            return _State(written_at, Cause(vertex, IncidentKind.DATASET_LATE, expected_at))
        return _State(written_at)

    def _read_job(self, job: Vertex, name_ids: Iterable[int]) -> _State:
        rows = [row for id_ in name_ids for row in self._db.execute(_RUNS, {"job_id": id_})]
        ended = sorted((r.ended_at.timestamp(), r.id, r.state) for r in rows if r.ended_at)
        ran_at = max((at for at, _, state in ended if state == RunState.COMPLETED), default=0)
        failed = [(at, id_) for at, id_, state in ended if at > ran_at]
        if not failed:
            return _State(ran_at)
        cause = Cause(job, IncidentKind.JOB_FAILED, failed[0][0], run_row_id=failed[-1][1])
        return _State(ran_at, cause, failed[-1][0])


def _first(causes: Collection[Cause], upstreams: Mapping[Vertex, list[Vertex]]) -> Cause:
    """Choose a cause that has no other upstream of it: a failed job, or else the earliest."""
    above = {
        cause.vertex: reachable([cause.vertex], lambda it: upstreams.get(it, ()))
        for cause in causes
    }

    def is_root(cause: Cause) -> bool:
        # In a cycle, each is upstream of the others.
        return all(cause.vertex in above[it] for it in above[cause.vertex] & above.keys())

    def rank(cause: Cause) -> tuple[bool, float, int]:
        return cause.kind is not IncidentKind.JOB_FAILED, cause.since, cause.vertex.id

    return min(filter(is_root, causes), key=rank)
