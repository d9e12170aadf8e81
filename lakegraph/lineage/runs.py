"""What the events of one run add up to, and for how long a run speaks for its job.

Everything here is a function of the set of events: order and repeats change nothing.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Any

from lakegraph.model.lineage import RunState
from lakegraph.sources.records import JobRecord

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
# Of two endings at one instant, the later in this list stands.
ENDINGS = (RunState.COMPLETED, RunState.ABORTED, RunState.FAILED)


def microseconds(instant: datetime) -> int:
    return (instant - EPOCH) // timedelta(microseconds=1)


@dataclass(eq=False)
class RunFacts:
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
    superseded_at: datetime | None = None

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
            row.superseded_at,
        )

    def as_row(self) -> dict[str, Any]:
        return vars(self) | {
            "inputs": sorted(self.inputs),
            "outputs": sorted(self.outputs),
            "lifecycle": [[output, *said] for output, said in sorted(self.lifecycle.items())],
        }

    @property
    def at(self) -> datetime:
        return self.ended_at or self.last_event_at

    @property
    def is_completed(self) -> bool:
        return self.state is RunState.COMPLETED

    @property
    def drops(self) -> list[int]:
        """A run that failed, or has not ended, dropped nothing."""
        return [
            id_ for id_, (_, is_drop) in self.lifecycle.items() if is_drop and self.is_completed
        ]

    def add(self, event: JobRecord, inputs: Iterable[int], outputs: Iterable[int]) -> None:
        self.first_event_at = min(self.first_event_at, event.at)
        self.last_event_at = max(self.last_event_at, event.at)
        self.inputs.update(inputs)
        for id_, dataset in zip(outputs, event.outputs, strict=True):
            self.outputs.add(id_)
            if dataset.is_dropped is not None:
                said = (microseconds(event.at), dataset.is_dropped)
                self.lifecycle[id_] = max(self.lifecycle.get(id_, said), said)
        if event.is_start:
            self.started_at = min(self.started_at or event.at, event.at)
        self._add_state(RunState.COMPLETED if self.is_declaration else event.state, event.at)

    def _add_state(self, state: RunState, at: datetime) -> None:
        if state not in ENDINGS:
            if self.state is RunState.UNKNOWN:
                self.state = state
        elif not self.ended_at or (at, ENDINGS.index(state)) > (
            self.ended_at,
            ENDINGS.index(self.state),
        ):
            self.state, self.ended_at = state, at


def mark_superseded(runs: Iterable[RunFacts]) -> None:
    """A run speaks for its job's inputs until each of its outputs has a later completed run.

    With no outputs, any later completed run ends it. A run that names no dataset ends nothing:
    missing information never overwrites known information.
    """
    next_write: dict[int, datetime] = {}
    next_completion: datetime | None = None
    for run in sorted(runs, key=lambda run: (run.at, run.run_id), reverse=True):
        if not run.inputs and not run.outputs:
            run.superseded_at = run.at
            continue
        if not run.outputs:
            run.superseded_at = next_completion
        elif run.outputs <= next_write.keys():
            run.superseded_at = max(next_write[output] for output in run.outputs)
        else:
            run.superseded_at = None
        if run.is_completed:
            next_completion = run.at
            next_write |= dict.fromkeys(run.outputs, run.at)
