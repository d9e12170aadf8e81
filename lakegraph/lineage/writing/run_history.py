"""Reads the few stored runs that a change of a job's history can affect, however long that is.

`run_lanes` lists each run in each of its lanes, by time. So the completed runs on either side of
any moment are one index lookup away.
"""

from collections import namedtuple
from collections.abc import Collection, Iterable, Mapping
from datetime import datetime
from typing import Any

from sqlalchemy import (
    ColumnElement,
    Connection,
    Select,
    Text,
    bindparam,
    false,
    func,
    literal_column,
    select,
    true,
    union_all,
)

from lakegraph.lineage.writing.runs import RunFacts, RunKey
from lakegraph.model.intervals import Interval, microseconds
from lakegraph.store.column_types import Id, among
from lakegraph.store.given_rows import given_rows
from lakegraph.store.tables import run_horizons, run_lanes, runs
from lakegraph.store.transaction import Transaction

_FOR_EVER = 2**62
_SOURCE = bindparam("source", type_=Text)
_R, _H, _L = runs.c, run_horizons.c, run_lanes.c
_OTHER = run_lanes.alias()
_Row: Any = namedtuple("_Row", _R.keys())  # type: ignore[misc]

_KEYS = given_rows("keys", job=Id, run=Text)
_STORED = select(runs, _KEYS.c.job, _H.at.label("watermark")).select_from(
    _KEYS.outerjoin(
        # Adding 0 keeps the planner from the indexes of `job_id`, which have all of a job's runs.
        runs,
        (_R.run_id == _KEYS.c.run) & (_R.job_id + 0 == _KEYS.c.job) & (_R.source == _SOURCE),
    ).outerjoin(run_horizons, (_H.job_id == _KEYS.c.job) & (_H.source == _SOURCE))
)


def _in_lane(row: Any, probe: Any, is_completed: bool) -> list[ColumnElement[bool]]:
    lane = [row.job_id == probe.job, row.lane == probe.lane, row.source == _SOURCE]
    return [*lane, row.is_completed == (true() if is_completed else false())]


def _last_completion(probe: Any, earliest: Any) -> ColumnElement[int]:
    """Select when a run last completed before the probe's time, going no further back."""
    query = select(func.max(_OTHER.c.at)).where(_OTHER.c.at < probe.at, _OTHER.c.at >= earliest)
    query = query.where(*_in_lane(_OTHER.c, probe, True)).correlate_except(_OTHER)
    return func.coalesce(query.scalar_subquery(), earliest)


def _next_completion(probe: Any) -> ColumnElement[int]:
    query = select(func.min(_OTHER.c.at)).where(_OTHER.c.at > probe.at)
    query = query.where(*_in_lane(_OTHER.c, probe, True)).correlate_except(_OTHER)
    return func.coalesce(query.scalar_subquery(), probe.at)


def _runs_in(*lanes: Select[Any]) -> Select[Any]:
    return select(runs).where(_R.id.in_(union_all(*lanes)))


def _since_completion(probe: Any, is_completed: bool, *where: ColumnElement[bool]) -> Select[Any]:
    since = _L.at >= _last_completion(probe, literal_column("0"))
    return select(_L.run_row_id).where(*_in_lane(_L, probe, is_completed), since, *where)


_MOMENT = given_rows("moments", job=Id, lane=Id, at=Id).c
_ENDING = given_rows("endings", job=Id, lane=Id, at=Id, after=Id).c
_AROUND = _runs_in(
    _since_completion(_MOMENT, True, _L.at <= _next_completion(_MOMENT)),
    select(_L.run_row_id).where(
        *_in_lane(_L, _ENDING, False),
        _L.at >= _last_completion(_ENDING, _ENDING.after),
        _L.at <= _ENDING.at,
    ),
)
_SPAN = given_rows("spans", job=Id, lane=Id, at=Id, until=Id).c
_OVERLAPPING = _runs_in(
    *(_since_completion(_SPAN, state, _L.first_at < _SPAN.until) for state in (True, False))
)


class StoredRuns:
    """The stored runs of one source that have been read so far."""

    def __init__(self, db: Connection, source: str) -> None:
        self.rows: dict[RunKey, Any] = {}
        self.runs: dict[RunKey, RunFacts] = {}
        self.watermarks: dict[int, datetime] = {}
        self._db = db
        self._source = source

    def read(self, keys: Collection[RunKey]) -> None:
        """Read these runs, and the watermarks of their jobs."""
        if keys:
            rows = self._db.execute(_STORED, {"keys": keys, "source": self._source}).all()
            self.watermarks |= {row.job: row.watermark for row in rows if row.watermark}
            self._add(row for row in rows if row.id)

    def read_around(
        self, placed: Iterable[tuple[RunFacts, Iterable[int]]], ending: Iterable[RunFacts] = ()
    ) -> None:
        """Read the completed runs on either side of each placed run, in the given lanes.

        For an `ending` run, read too the runs that it ends without their having completed.
        """
        moments = _moments(placed)
        endings, last = [], (0, 0, 0)
        for moment in _moments((run, run.lanes) for run in ending):
            # What the moment before it finds is not found again.
            endings.append((*moment, last[2] if last[:2] == moment[:2] else 0))
            last = moment
        if moments:
            given = {"moments": moments, "endings": endings, "source": self._source}
            self._add(self._db.execute(_AROUND, given).all())

    def read_overlapping(self, spans: Iterable[tuple[int, int, Interval]]) -> list[RunKey]:
        """Read the runs that may hold during these intervals, each of one job and lane."""
        probes = {(job, lane, start, end or _FOR_EVER) for job, lane, (start, end) in spans}
        rows = self._db.execute(_OVERLAPPING, {"spans": probes, "source": self._source}).all()
        self._add(rows)
        return [(row.job_id, row.run_id) for row in rows]

    def _add(self, rows: Iterable[Any]) -> None:
        for row in rows:
            if (key := (row.job_id, row.run_id)) not in self.rows:
                self.rows[key] = stored = _Row._make(row[: len(_R)])
                self.runs[key] = RunFacts.of_row(stored)


def _moments(placed: Iterable[tuple[RunFacts, Iterable[int]]]) -> list[tuple[int, int, int]]:
    return sorted({(r.job_id, lane, microseconds(r.at)) for r, lanes in placed for lane in lanes})


def add_to_lanes(tx: Transaction, source: str, by_row_id: Mapping[int, RunFacts]) -> None:
    rows = []
    for row_id, run in by_row_id.items():
        times = {"at": microseconds(run.at), "first_at": microseconds(run.first_event_at)}
        row = {"run_row_id": row_id, "job_id": run.job_id, "source": source, **times}
        rows += [{**row, "is_completed": run.is_completed, "lane": lane} for lane in run.lanes]
    tx.insert(run_lanes, rows)


def remove_from_lanes(tx: Transaction, row_ids: Collection[int]) -> None:
    if row_ids:
        tx.delete_where(run_lanes, among(_L.run_row_id, row_ids))
