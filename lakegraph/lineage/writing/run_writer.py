"""Merges run events into the stored runs, and works out what that changes in their jobs' lineage.

An event changes its own run, and the time until which the runs just before it hold. Only those
are read: usually one, however many the job has had, and however late the event is.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from sqlalchemy import select

from lakegraph.identity.entity_resolver import ChangedNames
from lakegraph.lineage.writing.run_edges import ReportedColumns, RunEdges
from lakegraph.lineage.writing.run_history import StoredRuns, add_to_lanes, remove_from_lanes
from lakegraph.lineage.writing.runs import (
    Claim,
    ClaimChange,
    Ends,
    RunFacts,
    RunKey,
    claims_of,
    ends_of,
    superseded_at,
)
from lakegraph.model.intervals import EPOCH, microseconds, without
from lakegraph.model.lineage import Lifecycle, RunDetail
from lakegraph.sources.records import JobRecord
from lakegraph.store.column_types import among
from lakegraph.store.tables import drops, runs, writes
from lakegraph.store.transaction import Transaction, Values

_RUN_KEY = ("job_id", "run_id")
_OUTCOME_KEY = ("run_row_id", "name_id")
_WRITES = select(writes).where(among(writes.c.run_row_id))
_DROPS = select(drops).where(among(drops.c.run_row_id))


class RunEvent(NamedTuple):
    """A record, with the ids of the names in it."""

    record: JobRecord
    job_id: int
    inputs: Sequence[int]
    outputs: Sequence[int]
    # For an output and a digest: a row of column facts for each origin.
    columns: Mapping[tuple[int, str], Sequence[Values]]
    parent_id: int | None

    @property
    def key(self) -> RunKey:
        return self.job_id, self.record.run_id or f"declared at {self.record.at.isoformat()}"

    @property
    def details(self) -> Iterator[tuple[str, Any]]:
        """What it says of its run, as JSON."""
        record = self.record
        if record.error:
            yield RunDetail.ERROR.value, record.error
        if self.parent_id and record.parent_run_id:
            yield RunDetail.PARENT.value, [self.parent_id, record.parent_run_id]
        if record.nominal_times:
            yield (
                RunDetail.NOMINAL_TIMES.value,
                [it and it.isoformat() for it in record.nominal_times],
            )
        if record.run_tags:
            yield RunDetail.TAGS.value, sorted(record.run_tags)
        for side, ids, datasets in (
            (RunDetail.READ, self.inputs, record.inputs),
            (RunDetail.WRITTEN, self.outputs, record.outputs),
        ):
            for id_, dataset in zip(ids, datasets, strict=True):
                if dataset.volume:
                    yield f"{side}{id_}", list(dataset.volume)


def write_runs(
    tx: Transaction, source: str, events: Sequence[RunEvent], touched: ChangedNames
) -> list[RunFacts]:
    """Write the events, and return the runs that they changed."""
    history = StoredRuns(tx.db, source)
    history.read({event.key for event in events if event.job_id not in touched.new})
    changed = _changed_runs(events, history)
    known = [run for run in changed.values() if run.job_id not in touched.new]
    versions = known + [history.runs[key] for key in changed if key in history.runs]
    history.read_around(
        ((run, run.lanes) for run in versions), (run for run in versions if run.is_completed)
    )
    if not (changed := _without_repeats_of_pruned(changed, history)):
        return []
    before, after = _ends_of_affected(changed, history)
    claims = _changed_claims(changed, history, before, after)
    _save_runs(tx, source, changed, history, after, touched)
    reported: ReportedColumns = {
        (event.job_id, *key): rows for event in events for key, rows in event.columns.items()
    }
    RunEdges(tx, source, history, touched).write(changed, claims, reported)
    return list(changed.values())


def _changed_runs(events: Sequence[RunEvent], history: StoredRuns) -> dict[RunKey, RunFacts]:
    """Add the events to their runs. A run whose events were all repeats is left out."""
    added_up = {key: RunFacts.of_row(row) for key, row in history.rows.items()}
    for event in events:
        record, key = event.record, event.key
        if (run := added_up.get(key)) is None:
            run = added_up[key] = RunFacts(*key, record.run_id is None, record.at, record.at)
        run.add(record, event.inputs, event.outputs)
        run.add_details(record.at, event.details)
        run.column_digests.update(event.columns)
    return {key: run for key, run in added_up.items() if run != history.runs.get(key)}


def _without_repeats_of_pruned(
    changed: dict[RunKey, RunFacts], history: StoredRuns
) -> dict[RunKey, RunFacts]:
    """Leave out the new runs that may repeat a pruned one, and were superseded by the watermark."""
    watermarks = history.watermarks
    old = [
        key
        for key, run in changed.items()
        if run.job_id in watermarks and run.last_event_at <= watermarks[run.job_id]
        if key not in history.runs
    ]
    ends = ends_of(history.runs | changed) if old else {}
    times = ((key, superseded_at(changed[key], ends[key])) for key in old)
    repeats = {key for key, at in times if at and at <= watermarks[key[0]]}
    return {key: run for key, run in changed.items() if key not in repeats}


def _ends_of_affected(
    changed: Mapping[RunKey, RunFacts], history: StoredRuns
) -> tuple[dict[RunKey, Ends], dict[RunKey, Ends]]:
    """Return the ends, before and after, of the changed runs and of those whose ends they move."""
    before, after = ends_of(history.runs), ends_of({**history.runs, **changed})
    moved = [
        key
        for key, row in history.rows.items()
        if key not in changed and before[key] != after[key]
        if not row.superseded_at or row.superseded_at >= history.watermarks.get(key[0], EPOCH)
    ]
    # An end that moves is exact, since the runs around it were read. Any other may not be.
    unsure = [
        (history.runs[key], lanes)
        for key in moved
        if (lanes := [lane for lane, end in before[key].items() if end == after[key][lane]])
    ]
    if unsure:
        history.read_around(unsure)
        before, after = ends_of(history.runs), ends_of({**history.runs, **changed})
    affected = [*changed, *moved]
    return {k: before[k] for k in affected if k in before}, {k: after[k] for k in affected}


def _changed_claims(
    changed: Mapping[RunKey, RunFacts],
    history: StoredRuns,
    before: Mapping[RunKey, Ends],
    after: Mapping[RunKey, Ends],
) -> dict[Claim, ClaimChange]:
    """Work out when each claim no longer holds, and when it now does, from the watermark on."""
    old, new = claims_of(history.runs, before), claims_of({**history.runs, **changed}, after)
    pruned = {job: [[0, microseconds(at)]] for job, at in history.watermarks.items()}
    changes = {}
    for claim in {**old, **new}:
        was, is_now, settled = old.get(claim, []), new.get(claim, []), pruned.get(claim.job, [])
        if was != is_now or claim not in old:
            lost = without(without(was, is_now), settled)
            changes[claim] = ClaimChange(lost, without(is_now, settled))
    # Some other run may make the same claim for the time that was lost.
    spans = [(c.job, c.lane, span) for c, each in changes.items() for span in each.lost]
    if spans and (others := [key for key in history.read_overlapping(spans) if key not in after]):
        history.read_around((history.runs[key], history.runs[key].lanes) for key in others)
        ends = ends_of({**history.runs, **changed})
        for claim, held in claims_of(history.runs, {key: ends[key] for key in others}).items():
            if change := changes.get(claim):
                changes[claim] = change._replace(lost=without(change.lost, held))
    return changes


def _save_runs(
    tx: Transaction,
    source: str,
    changed: Mapping[RunKey, RunFacts],
    history: StoredRuns,
    ends: Mapping[RunKey, Ends],
    touched: ChangedNames,
) -> None:
    wanted = []
    for key, its_ends in ends.items():
        if run := changed.get(key):
            values = run.as_row() | {"source": source, "aging_since": tx.now}
        else:
            run, values = history.runs[key], dict(zip(_RUN_KEY, key, strict=True))
        wanted.append(values | {"superseded_at": superseded_at(run, its_ends)})
    stored = [history.rows[key] for key in ends if key in history.rows]
    added = tx.reconcile(runs, _RUN_KEY, stored, wanted, needs_ids=True).added
    earlier = {history.rows[key].id: run for key, run in changed.items() if key in history.rows}
    by_row_id = {row["id"]: changed[row["job_id"], row["run_id"]] for row in added} | earlier
    remove_from_lanes(tx, earlier)
    add_to_lanes(tx, source, by_row_id)
    _write_outcomes(tx, source, by_row_id, earlier, touched)


def _write_outcomes(
    tx: Transaction,
    source: str,
    by_row_id: Mapping[int, RunFacts],
    earlier: Collection[int],
    touched: ChangedNames,
) -> None:
    """Write what each run wrote and dropped. Only the `earlier` runs have such rows already."""

    def stored(query: Any, row_ids: Collection[int]) -> Sequence[Any]:
        return tx.db.execute(query, {"keys": row_ids}).all() if row_ids else ()

    written = [
        {"run_row_id": row_id, "name_id": id_, "job_id": run.job_id, "source": source}
        | {"first_event_at": run.first_event_at, "last_event_at": run.last_event_at}
        | {"completed_at": run.written_at}
        | {"is_overwrite": id_ in run.outputs_with(Lifecycle.OVERWRITTEN)}
        for row_id, run in by_row_id.items()
        for id_ in run.outputs
    ]
    tx.reconcile(writes, _OUTCOME_KEY, stored(_WRITES, earlier), written)
    dropped = [
        {"run_row_id": row_id, "name_id": id_, "source": source, "dropped_at": run.last_event_at}
        | {"is_final": True}
        for row_id, run in by_row_id.items()
        for id_ in run.outputs_with(Lifecycle.DROPPED)
    ]
    with_lifecycle = [row_id for row_id in earlier if by_row_id[row_id].lifecycle]
    difference = tx.reconcile(drops, _OUTCOME_KEY, stored(_DROPS, with_lifecycle), dropped)
    touched.add_ended(difference.values("name_id"))
