"""Adds up the events of a run, in any order, and works out when later runs supersede it.

A run stands in several lanes of its job: that of all runs, that of each output which it writes,
and that of each output whose columns it maps. In each it holds until the next run there completes.

A job's watermark is the time up to which its runs may have been pruned. From there on every run in
effect is stored, so its edges can be recomputed. Before it they are left as they are.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, NamedTuple, TypeAlias, TypeVar

from lakegraph.model.batches import grouped_pairs
from lakegraph.model.intervals import Interval, microseconds, span, united, without
from lakegraph.model.lineage import Confidence, Lifecycle, RunState, strongest
from lakegraph.sources.records import JobRecord

K = TypeVar("K")
# The id of a job's name, and the run's own id.
RunKey: TypeAlias = tuple[int, str]
# For each of a run's lanes: when the next run there completed, if one has.
Ends: TypeAlias = dict[int, datetime | None]

# The lane of all runs. That of an output is its name's id, and that of its mappings is minus that.
ANY_RUN = 0
# Of two endings at one instant, the later in this list wins.
ENDINGS = (RunState.COMPLETED, RunState.ABORTED, RunState.FAILED)


@dataclass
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
    # For each output whose lifecycle was mentioned: when last, and as which `Lifecycle`.
    lifecycle: dict[int, tuple[int, int]] = field(default_factory=dict)
    # Each output, with the digest of a column lineage that was reported for it.
    column_digests: set[tuple[int, str]] = field(default_factory=set)
    confidence: Confidence = Confidence.PARSED
    # By `RunDetail`: when the latest value was reported, and that value.
    details: dict[str, list[Any]] = field(default_factory=dict)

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
            {output: (at, int(change)) for output, at, change in row.lifecycle},
            {(output, digest) for output, digest in row.column_digests},
            Confidence(row.confidence),
            dict(row.details or {}),
        )

    def as_row(self) -> dict[str, Any]:
        return vars(self) | {
            "inputs": sorted(self.inputs),
            "outputs": sorted(self.outputs),
            "lifecycle": [[output, *last] for output, last in sorted(self.lifecycle.items())],
            "column_digests": list(map(list, sorted(self.column_digests))),
            "details": self.details or None,
        }

    @property
    def at(self) -> datetime:
        return self.ended_at or self.last_event_at

    @property
    def lanes(self) -> list[int]:
        """A run that names no dataset has none, and so ends nothing."""
        if not self.inputs and not self.outputs:
            return []
        return [ANY_RUN, *self.outputs, *{-output for output, _ in self.column_digests}]

    @property
    def is_completed(self) -> bool:
        return self.state is RunState.COMPLETED

    @property
    def written_at(self) -> datetime | None:
        """When it finished writing its outputs. A declaration writes nothing."""
        return self.at if self.is_completed and not self.is_declaration else None

    def outputs_with(self, change: Lifecycle) -> list[int]:
        """The outputs that it did this to. A run that failed, or has not ended, did nothing."""
        changed = [id_ for id_, (_, last) in self.lifecycle.items() if last == change]
        return changed if self.is_completed else []

    def add(self, event: JobRecord, inputs: Iterable[int], outputs: Iterable[int]) -> None:
        self.first_event_at = min(self.first_event_at, event.at)
        self.last_event_at = max(self.last_event_at, event.at)
        self.inputs.update(inputs)
        for id_, dataset in zip(outputs, event.outputs, strict=True):
            self.outputs.add(id_)
            if dataset.lifecycle is not None:
                mention = (microseconds(event.at), int(dataset.lifecycle))
                self.lifecycle[id_] = max(self.lifecycle.get(id_, mention), mention)
        reported = Confidence.DECLARED if self.is_declaration else Confidence.OBSERVED
        if not event.is_parsed:
            self.confidence = strongest([self.confidence, reported])
        if event.is_start:
            self.started_at = min(self.started_at or event.at, event.at)
        self._add_state(RunState.COMPLETED if self.is_declaration else event.state, event.at)

    def add_details(self, at: datetime, details: Iterable[tuple[str, Any]]) -> None:
        """Keep the latest value of each. Ties go by value, so arrival order never decides."""
        for key, value in details:
            reported = [microseconds(at), value]
            rivals = (self.details.get(key, reported), reported)
            self.details[key] = max(rivals, key=lambda each: (each[0], repr(each[1])))

    def _add_state(self, state: RunState, at: datetime) -> None:
        if state not in ENDINGS:
            if self.state is RunState.UNKNOWN:
                self.state = state
        elif not self.ended_at or _sort_key(at, state) > _sort_key(self.ended_at, self.state):
            self.state, self.ended_at = state, at


def _sort_key(at: datetime, ending: RunState) -> tuple[datetime, int]:
    return at, ENDINGS.index(ending)


def ends_of(runs: Mapping[K, RunFacts]) -> dict[K, Ends]:
    """Find when later completed runs took each run's place. At a tie, the first is the later.

    A run with no column lineage for an output is not in that lane: missing information never
    overwrites known information.
    """
    completions: dict[tuple[int, int], datetime] = {}
    found = {}
    for key, run in sorted(runs.items(), key=lambda it: (it[1].at, it[1].run_id), reverse=True):
        job = run.job_id
        found[key] = ends = {lane: completions.get((job, lane)) for lane in run.lanes}
        if run.is_completed:
            completions.update(dict.fromkeys([(job, lane) for lane in ends], run.at))
    return found


def superseded_at(run: RunFacts, ends: Ends) -> datetime | None:
    """Return the time from which the run says nothing any more."""
    return None if None in ends.values() else max(filter(None, ends.values()), default=run.at)


class Claim(NamedTuple):
    """Something that runs say of their job, each while it holds in one lane."""

    job: int
    lane: int
    # In the lane of all runs: an input. In an output's: an input that holds longer, since no later
    # run rewrote that output. In the lane of an output's mappings: their digest.
    subject: Any


class ClaimChange(NamedTuple):
    lost: Sequence[Interval]
    gained: Sequence[Interval]

    def applied_to(self, intervals: Sequence[Interval]) -> list[Interval]:
        return united([*without(intervals, self.lost), *self.gained])


def claims_of(runs: Mapping[K, RunFacts], ends: Mapping[K, Ends]) -> dict[Claim, list[Interval]]:
    """Return when each claim holds, going by the runs that are in `ends`."""
    spans = []
    for key, until in ends.items():
        if not until:
            continue
        run, followed_at = runs[key], until[ANY_RUN]
        job, held = run.job_id, span(run.first_event_at, followed_at)
        spans += [(Claim(job, ANY_RUN, id_), held) for id_ in run.inputs]
        for output in run.outputs:
            if followed_at and until[output] != followed_at:
                longer = span(followed_at, until[output])
                spans += [(Claim(job, output, id_), longer) for id_ in run.inputs]
        for output, digest in run.column_digests:
            spans.append((Claim(job, -output, digest), span(run.first_event_at, until[-output])))
    return {claim: united(held) for claim, held in grouped_pairs(spans).items()}
