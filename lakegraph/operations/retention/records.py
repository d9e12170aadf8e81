"""The kinds of record that no graph is derived from, and which of them are too old to keep."""

from collections.abc import Callable, Sequence
from datetime import datetime
from typing import Any, NamedTuple

from sqlalchemy import Select, Table, exists, func, select

from lakegraph.store.column_types import among
from lakegraph.store.quality import RESULT, RUN
from lakegraph.store.tables import changes, deliveries, notices, quality_runs, reads
from lakegraph.store.transaction import Transaction

_HOLDS_A_LATEST = exists().where(RESULT.run_id == RUN.id, RESULT.is_latest)


class RecordKind(NamedTuple):
    """A kind of record that is deleted by age."""

    name: str
    table: Table
    # Selects the ids of the rows that can be deleted.
    old: Callable[[datetime], Select[Any]]
    # Runs inside the write, and returns the ids that can still be deleted.
    before_deleting: Callable[[Transaction, Sequence[int]], Sequence[int]] = lambda _, ids: ids


def _old_quality_runs(cutoff: datetime) -> Select[Any]:
    return select(RUN.id).where(RUN.ended_at <= cutoff, ~_HOLDS_A_LATEST)


def _still_outdated(tx: Transaction, ids: Sequence[int]) -> Sequence[int]:
    return tx.db.scalars(select(RUN.id).where(among(RUN.id, ids), ~_HOLDS_A_LATEST)).all()


def _old_reads(cutoff: datetime) -> Select[Any]:
    """Select old reads. Each name keeps its last, or the table would seem never to be read."""
    r, later = reads.c, reads.alias().c
    is_not_last = exists().where(later.name_id == r.name_id, later.at > r.at)
    return select(r.id).where(r.at <= cutoff, is_not_last)


def _old_notices(cutoff: datetime) -> Select[Any]:
    d, n = deliveries.c, notices.c
    is_pending = exists().where(d.notice_id == n.id, d.due_at.is_not(None))
    return select(n.id).where(n.sent_at <= cutoff, ~is_pending)


def _old_changes(cutoff: datetime) -> Select[Any]:
    """Select only a prefix of the log, so that a cursor which is still found missed nothing."""
    c, other = changes.c, changes.alias().c
    first_young = select(other.id).where(other.at > cutoff).order_by(other.id).limit(1)
    last = select(func.max(other.id))
    end = func.coalesce(first_young.scalar_subquery(), last.scalar_subquery())
    return select(c.id).where(c.id < end).order_by(c.id)


QUALITY_RUNS = RecordKind("quality runs", quality_runs, _old_quality_runs, _still_outdated)
READS = RecordKind("reads", reads, _old_reads)
NOTICES = RecordKind("notices", notices, _old_notices)
CHANGES = RecordKind("changes", changes, _old_changes)
