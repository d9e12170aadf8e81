"""Adds up the events of a run, in any order, and works out when later runs supersede it.

A job's watermark is the time up to which its runs may have been pruned. From there on every run in
effect is stored, so its edges can be recomputed. Before it they are left as they are.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, or_, select

from lakegraph.model.batches import grouped
from lakegraph.model.intervals import microseconds
from lakegraph.model.lineage import Confidence, RunState, strongest
from lakegraph.sources.records import JobRecord
from lakegraph.store.column_types import among
from lakegraph.store.tables import run_horizons, runs
from lakegraph.store.transaction import Transaction

# Of two endings at one instant, the later in this list wins.
ENDINGS = (RunState.COMPLETED, RunState.ABORTED, RunState.FAILED)
_STORED = frozenset(runs.c.keys())
_H = run_horizons.c


@dataclass(eq=False)
class RunFacts:
    """What the events of one run add up to."""

    job_id: int
    run_id: str
    is_declaration: bool
    first_event_at: datetime
    last_event_at: datetime
    state: RunState = RunState.UNKNOWN
    started_at: datetime | None = None
    ended_at: datetime | None = None
    inputs: set[int] = field(default_factory=set)
    outputs: set[int] = field(default_factory=set)
    # For each output whose lifecycle was mentioned: when last, and whether as a drop.
    lifecycle: dict[int, tuple[int, bool]] = field(default_factory=dict)
    # Each output, with the digest of a column lineage that was reported for it.
    column_digests: set[tuple[int, str]] = field(default_factory=set)
    confidence: Confidence = Confidence.PARSED
    superseded_at: datetime | None = None
    # Not stored. When the next run completed; the next to write each output; and to map it.
    followed_at: datetime | None = None
    rewritten_at: dict[int, datetime | None] = field(default_factory=dict)
    columns_until: dict[int, datetime | None] = field(default_factory=dict)

    @classmethod
    def of_row(cls, row: Any) -> "RunFacts":
        return cls(
            row.job_id,
            row.run_id,
            row.is_declaration,
            row.first_event_at,
            row.last_event_at,
            RunState(row.state),
            row.started_at,
            row.ended_at,
            set(row.inputs),
            set(row.outputs),
            {output: (at, is_drop) for output, at, is_drop in row.lifecycle},
            {(output, digest) for output, digest in row.column_digests},
            Confidence(row.confidence),
            row.superseded_at,
        )

    def as_row(self) -> dict[str, Any]:
        stored = {name: value for name, value in vars(self).items() if name in _STORED}
        return stored | {
            "inputs": sorted(self.inputs),
            "outputs": sorted(self.outputs),
            "lifecycle": [[output, *last] for output, last in sorted(self.lifecycle.items())],
            "column_digests": list(map(list, sorted(self.column_digests))),
        }

    @property
    def at(self) -> datetime:
        return self.ended_at or self.last_event_at

    @property
    def is_completed(self) -> bool:
        return self.state is RunState.COMPLETED

    @property
    def written_at(self) -> datetime | None:
        """When it finished writing its outputs. A declaration writes nothing."""
        return self.at if self.is_completed and not self.is_declaration else None

    @property
    def drops(self) -> list[int]:
        """The outputs that it dropped. A run that failed, or has not ended, dropped nothing."""
        dropped = [id_ for id_, (_, is_drop) in self.lifecycle.items() if is_drop]
        return dropped if self.is_completed else []

    def add(self, event: JobRecord, inputs: Iterable[int], outputs: Iterable[int]) -> None:
        self.first_event_at = min(self.first_event_at, event.at)
        self.last_event_at = max(self.last_event_at, event.at)
        self.inputs.update(inputs)
        for id_, dataset in zip(outputs, event.outputs, strict=True):
            self.outputs.add(id_)
            if dataset.is_dropped is not None:
                mention = (microseconds(event.at), dataset.is_dropped)
                self.lifecycle[id_] = max(self.lifecycle.get(id_, mention), mention)
        reported = Confidence.DECLARED if self.is_declaration else Confidence.OBSERVED
        if not event.is_parsed:
            self.confidence = strongest([self.confidence, reported])
        if event.is_start:
            self.started_at = min(self.started_at or event.at, event.at)
        self._add_state(RunState.COMPLETED if self.is_declaration else event.state, event.at)

    def _add_state(self, state: RunState, at: datetime) -> None:
        if state not in ENDINGS:
            if self.state is RunState.UNKNOWN:
                self.state = state
        elif not self.ended_at or _sort_key(at, state) > _sort_key(self.ended_at, self.state):
            self.state, self.ended_at = state, at


def _sort_key(at: datetime, ending: RunState) -> tuple[datetime, int]:
    return at, ENDINGS.index(ending)


def mark_superseded(job_runs: Iterable[RunFacts]) -> None:
    """Set on each run of a job the times at which later completed runs took its place.

    A run that names no dataset ends nothing, and one with no column lineage for an output does not
    end that: missing information never overwrites known information.
    """
    next_write: dict[int, datetime] = {}
    next_mapping: dict[int, datetime] = {}
    next_completion: datetime | None = None
    for run in sorted(job_runs, key=lambda run: (run.at, run.run_id), reverse=True):
        if not run.inputs and not run.outputs:
            run.superseded_at = run.at
            continue
        run.followed_at = next_completion
        run.rewritten_at = {output: next_write.get(output) for output in run.outputs}
        run.columns_until = {output: next_mapping.get(output) for output, _ in run.column_digests}
        ends = [run.followed_at, *run.rewritten_at.values(), *run.columns_until.values()]
        run.superseded_at = None if None in ends else max(filter(None, ends))
        if run.is_completed:
            next_completion = run.at
            next_write |= dict.fromkeys(run.outputs, run.at)
            next_mapping |= dict.fromkeys(run.columns_until, run.at)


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
