"""Writes when each of a job's edges and column mappings held, as its runs show."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any

from sqlalchemy import select

from lakegraph.identity.entity_resolver import ChangedNames
from lakegraph.lineage.writing.runs import RunFacts
from lakegraph.model.batches import grouped
from lakegraph.model.intervals import covers, span, spliced
from lakegraph.model.lineage import LineageEdgeKind, strongest
from lakegraph.store.column_types import among
from lakegraph.store.tables import column_facts, edge_facts
from lakegraph.store.transaction import Transaction, Values


def write_edges(
    tx: Transaction,
    source: str,
    by_job: Mapping[int, Sequence[RunFacts]],
    since: Mapping[int, datetime],
    touched: ChangedNames,
) -> None:
    """Recompute the intervals of each job's input and output edges, from `since` on."""
    e = edge_facts.c
    rows = [
        row
        for end in (e.from_id, e.to_id)
        for row in tx.db.execute(select(edge_facts).where(among(end, by_job), e.source == source))
    ]
    stored = {(row.from_id, row.to_id): row for row in rows}
    wanted = {}
    for job, job_runs in by_job.items():
        uses = [((dataset, job), run) for run in job_runs for dataset in run.inputs]
        uses += [((job, dataset), run) for run in job_runs for dataset in run.outputs]
        for ends, pairs in grouped(uses, lambda use: use[0]).items():
            using, row = [run for _, run in pairs], stored.get(ends)
            wanted[ends] = {
                "from_id": ends[0],
                "to_id": ends[1],
                "source": source,
                "part": "",
                **_seen_values(using, row),
                **(_output if ends[0] == job else _input)(using, row, since[job]),
            }
    replaced = [row for ends, row in stored.items() if ends in wanted]
    difference = tx.reconcile(edge_facts, ["from_id", "to_id"], replaced, wanted.values())
    touched.edge_targets.update(row["to_id"] for row in difference.written)
    touched.edge_ends.update(end for ends in wanted.keys() - stored.keys() for end in ends)
    # A flow that gains its first dataset becomes a job as well.
    connected = {end for ends in stored for end in ends}
    touched.jobs.update({end for ends in wanted for end in ends}.intersection(by_job) - connected)


def write_columns(
    tx: Transaction,
    source: str,
    by_job: Mapping[int, Sequence[RunFacts]],
    since: Mapping[int, datetime],
    reported: Mapping[tuple[int, int, str], Sequence[Values]],
) -> None:
    """Recompute the intervals of each job's column lineage, from `since` on.

    `reported` has the rows that the new events gave, by job, output and digest.
    """
    spans = [
        ((job, output, digest), span(run.first_event_at, run.columns_until[output]))
        for job, job_runs in by_job.items()
        for run in job_runs
        for output, digest in run.column_digests
    ]
    if not spans:
        return
    c = column_facts.c
    query = select(c.id, c.job_id, c.to_id, c.digest, c.source, c.intervals)
    rows = tx.db.execute(query.where(among(c.job_id, by_job)))
    stored = grouped((row for row in rows if row.source == source), lambda row: tuple(row[1:4]))
    changed: dict[int, Values] = {}
    added: list[Values] = []
    for key, pairs in grouped(spans, lambda pair: pair[0]).items():
        before = stored[key][0].intervals if key in stored else []
        intervals = spliced(before, [each for _, each in pairs], since[key[0]])
        when = {"intervals": intervals, "is_current": covers(intervals, None)}
        if key not in stored:
            row_key = dict(zip(("job_id", "to_id", "digest"), key, strict=True))
            added += [{**row_key, "source": source, "part": "", **when, **v} for v in reported[key]]
        elif intervals != before:
            changed |= {row.id: when for row in stored[key]}
    tx.update(column_facts, changed)
    tx.insert(column_facts, added)


def _seen_values(using: Sequence[RunFacts], row: Any) -> Values:
    confidences: list[str] = [run.confidence for run in using]
    times = [run.last_event_at for run in using]
    if row:
        confidences.append(row.confidence)
        times.append(row.last_seen_at)
    return {"confidence": strongest(confidences), "last_seen_at": max(times)}


def _output(using: Sequence[RunFacts], row: Any, since: datetime) -> Values:
    """Return an output edge's values. `identity` retires it, as that depends on other writers."""
    completions = [run.written_at for run in using]
    # A later one is among the runs, unless it has been taken back.
    if row and row.last_completed_at and row.last_completed_at < since:
        completions.append(row.last_completed_at)
    spans = [span(run.first_event_at, None) for run in using]
    return {
        "kind": LineageEdgeKind.OUTPUT,
        "intervals": spliced(row.intervals if row else (), spans, since),
        "kept_for": None,
        "last_completed_at": max(filter(None, completions), default=None),
    }


def _input(using: Sequence[RunFacts], row: Any, since: datetime) -> Values:
    """Return an input edge's values. It holds longer for an output that no later run rewrote."""
    before = dict(row.kept_for or ()) if row else {}
    longer = grouped(
        (
            (output, span(run.followed_at, until))
            for run in using
            for output, until in run.rewritten_at.items()
            if run.followed_at and until != run.followed_at
        ),
        lambda pair: pair[0],
    )
    kept_for = []
    for output in sorted(before.keys() | longer.keys()):
        after = [each for _, each in longer.get(output, ())]
        if intervals := spliced(before.get(output, ()), after, since):
            kept_for.append([output, intervals])
    spans = [span(run.first_event_at, run.followed_at) for run in using]
    return {
        "kind": LineageEdgeKind.INPUT,
        "intervals": spliced(row.intervals if row else (), spans, since),
        "kept_for": kept_for or None,
        "last_completed_at": None,
    }
