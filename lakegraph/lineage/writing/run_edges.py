"""Writes what changed runs mean for their jobs' edges and column lineage."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, TypeAlias

from sqlalchemy import Text, bindparam, case, func, select

from lakegraph.identity.entity_resolver import ChangedNames
from lakegraph.lineage.writing.run_history import StoredRuns
from lakegraph.lineage.writing.runs import ANY_RUN, Claim, ClaimChange, RunFacts, RunKey
from lakegraph.model.batches import grouped, grouped_pairs
from lakegraph.model.intervals import EPOCH, covers, span, united
from lakegraph.model.lineage import Lifecycle, LineageEdgeKind, strongest
from lakegraph.store.column_types import Id, among
from lakegraph.store.given_rows import given_rows
from lakegraph.store.tables import column_facts, edge_facts, kept_inputs, writes
from lakegraph.store.transaction import Transaction, Values

# The rows of column facts that events gave, by job, output and digest.
ReportedColumns: TypeAlias = Mapping[tuple[int, int, str], Sequence[Values]]

_E, _K, _C = edge_facts.c, kept_inputs.c, column_facts.c
_SOURCE = bindparam("source", type_=Text)
_ENDS = given_rows("keys", origin=Id, target=Id).c
_EDGES = select(edge_facts).where(
    _E.from_id == _ENDS.origin, _E.to_id == _ENDS.target, _E.source == _SOURCE
)
_KEPT_KEY = ("input_id", "job_id", "output_id")
_KEPT = select(kept_inputs).where(among(_K.output_id), _K.source == _SOURCE)
_COLUMNS = select(*_C["id", "from_id", "to_id", "job_id", "digest", "intervals", "is_current"])
_COLUMNS = _COLUMNS.where(among(_C.to_id), _C.source == _SOURCE)
_NEVER_WRITTEN = {"last_completed_at": None, "first_overwritten_at": None}


class RunEdges:
    def __init__(
        self, tx: Transaction, source: str, history: StoredRuns, touched: ChangedNames
    ) -> None:
        self._tx = tx
        self._source = source
        self._history = history
        self._touched = touched

    def write(
        self,
        changed: Mapping[RunKey, RunFacts],
        claims: Mapping[Claim, ClaimChange],
        reported: ReportedColumns,
    ) -> None:
        inputs, kept, columns = {}, {}, {}
        for (job, lane, subject), change in claims.items():
            if lane == ANY_RUN:
                inputs[subject, job] = change
            elif lane > 0:
                kept[subject, job, lane] = change
            else:
                columns[job, -lane, subject] = change
        self._write_edges(changed.values(), inputs)
        self._write_kept_inputs(kept)
        self._write_columns(columns, reported)

    def _write_edges(
        self, changed: Collection[RunFacts], inputs: Mapping[tuple[int, int], ClaimChange]
    ) -> None:
        readers = grouped_pairs(((id_, run.job_id), run) for run in changed for id_ in run.inputs)
        readers = {ends: [] for ends in inputs} | readers
        writers = grouped_pairs(((run.job_id, id_), run) for run in changed for id_ in run.outputs)
        touched, new = self._touched, self._touched.new
        rows = self._read(_EDGES, [e for e in (*readers, *writers) if new.isdisjoint(e)])
        stored = {(row.from_id, row.to_id): row for row in rows}
        wanted = []
        for ends, using in readers.items():
            row = stored.get(ends)
            intervals = row.intervals if row else []
            intervals = inputs[ends].applied_to(intervals) if ends in inputs else intervals
            values = {"kind": LineageEdgeKind.INPUT, "intervals": intervals}
            wanted.append(self._edge(ends, using, row) | values | _NEVER_WRITTEN)
        for ends, using in writers.items():
            row = stored.get(ends)
            wanted.append(self._edge(ends, using, row) | self._output(ends, using, row))
        for row in self._tx.reconcile(edge_facts, ["from_id", "to_id"], rows, wanted).written:
            if row["kind"] is LineageEdgeKind.INPUT:
                touched.inputs.add((row["from_id"], row["to_id"]))
            else:
                touched.edge_targets.add(row["to_id"])
        touched.edge_ends.update(id_ for e in (*readers, *writers) if e not in stored for id_ in e)
        # A flow that gains its first dataset becomes a job as well.
        jobs = {job for _, job in readers} | {job for job, _ in writers}
        touched.jobs |= jobs.difference(id_ for ends in stored for id_ in ends)

    def _edge(self, ends: tuple[int, int], using: Sequence[RunFacts], row: Any) -> dict[str, Any]:
        confidences: list[str] = [run.confidence for run in using]
        times = [run.last_event_at for run in using]
        if row:
            confidences.append(row.confidence)
            times.append(row.last_seen_at)
        key = {"from_id": ends[0], "to_id": ends[1], "source": self._source, "part": ""}
        return key | {"confidence": strongest(confidences), "last_seen_at": max(times)}

    def _output(self, ends: tuple[int, int], using: Sequence[RunFacts], row: Any) -> dict[str, Any]:
        """Return an output edge's values. `identity` retires it, as that depends on others."""
        history, last = self._history, row and row.last_completed_at
        keys = [key for run in using if (key := (run.job_id, run.run_id)) in history.runs]
        completions = [run.written_at for run in using if run.written_at]
        first = row and row.first_overwritten_at
        overwrites = [
            r.written_at for r in using if ends[1] in r.outputs_with(Lifecycle.OVERWRITTEN)
        ]
        earlier = {history.runs[key].written_at for key in keys}
        if (last and last in earlier and max(completions, default=EPOCH) < last) or (
            first and first in earlier and first not in overwrites
        ):
            # That run has failed after all, or ended at another time, which takes its write back.
            last, first = self._other_writes(ends, [history.rows[key].id for key in keys])
        began = min(run.first_event_at for run in using)
        since = span(max(began, history.watermarks.get(ends[0], EPOCH)), None)
        return {
            "kind": LineageEdgeKind.OUTPUT,
            "intervals": united([*(row.intervals if row else ()), since]),
            "last_completed_at": max(filter(None, [last, *completions]), default=None),
            "first_overwritten_at": min(filter(None, [first, *overwrites]), default=None),
        }

    def _other_writes(self, ends: tuple[int, int], but_runs: Sequence[int]) -> Any:
        """Read when the job's other runs last wrote the output, and first overwrote it."""
        w = writes.c
        query = select(func.max(w.completed_at), func.min(case((w.is_overwrite, w.completed_at))))
        query = query.where(w.job_id == ends[0], w.name_id == ends[1], w.source == self._source)
        return self._tx.db.execute(query.where(~among(w.run_row_id, but_runs))).one()

    def _write_kept_inputs(self, changes: Mapping[tuple[int, int, int], ClaimChange]) -> None:
        rows = self._read(_KEPT, {output for _, job, output in changes} - self._touched.new)
        stored = {key: r for r in rows if (key := (r.input_id, r.job_id, r.output_id)) in changes}
        wanted = [
            dict(zip(_KEPT_KEY, key, strict=True), source=self._source, intervals=intervals)
            for key, change in changes.items()
            if (intervals := change.applied_to(stored[key].intervals if key in stored else []))
        ]
        self._tx.reconcile(kept_inputs, _KEPT_KEY, stored.values(), wanted)
        self._touched.inputs.update(key[:2] for key in changes)

    def _write_columns(
        self, changes: Mapping[tuple[int, int, str], ClaimChange], reported: ReportedColumns
    ) -> None:
        new = self._touched.new
        rows = self._read(_COLUMNS, {to for job, to, _ in changes if new.isdisjoint((job, to))})
        stored = grouped(rows, lambda row: (row.job_id, row.to_id, row.digest))
        replaced, updated, added = [], [], []
        for key, change in changes.items():
            alike = stored.get(key, [])
            intervals = change.applied_to(alike[0].intervals if alike else [])
            when = {"intervals": intervals, "is_current": covers(intervals, None)}
            replaced += alike
            updated += [{"id": row.id, **when} for row in alike]
            if not alike:
                job, output, digest = key
                row = {"job_id": job, "to_id": output, "digest": digest, "source": self._source}
                added += [{**row, "part": "", **when, **values} for values in reported[key]]
        self._tx.reconcile(column_facts, ["id"], replaced, updated)
        self._tx.insert(column_facts, added)

    def _read(self, query: Any, keys: Collection[Any]) -> Sequence[Any]:
        given = {"keys": keys, "source": self._source}
        return self._tx.db.execute(query, given).all() if keys else ()
