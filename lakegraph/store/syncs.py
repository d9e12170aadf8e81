"""Stores the result of each engine's and source's last sync."""

from collections.abc import Iterable
from typing import Any

from sqlalchemy import ColumnElement, Connection, and_, select

from lakegraph.model.health import Remark, SyncKey, SyncReport, SyncState, SyncStatus
from lakegraph.model.text import made_storable
from lakegraph.store.tables import syncs
from lakegraph.store.transaction import Transaction

KEPT_PROBLEMS = 20
KEPT_UNRESOLVED = 500


def record_sync(tx: Transaction, key: SyncKey, report: SyncReport) -> None:
    remarks = [[made_storable(text), *rest] for text, *rest in report.remarks]
    row = {
        "state": report.state,
        "finished_at": tx.now,
        "held_catalogs": sorted(report.held),
        "remarks": [
            *[remark for remark in remarks if not remark[1]][:KEPT_PROBLEMS],
            *[remark for remark in remarks if remark[1]][:KEPT_UNRESOLVED],
        ],
    }
    if report.state is SyncState.SUCCEEDED:
        row |= {"succeeded_at": tx.now, "checkpoint": report.checkpoint}
    tx.upsert(syncs, key._asdict(), row)


def forget_sync(tx: Transaction, key: SyncKey) -> bool:
    """Delete the record of a sync. Returns whether there was one."""
    return tx.delete_where(syncs, _has_key(key)) > 0


def read_statuses(db: Connection, wanted: Iterable[SyncKey]) -> list[SyncStatus]:
    stored = {(row.subject, row.name, row.workspace): row for row in db.execute(select(syncs))}
    return [_status(key, stored.get(key)) for key in wanted]


def read_checkpoint(db: Connection, key: SyncKey) -> Any:
    return db.scalar(select(syncs.c.checkpoint).where(_has_key(key)))


def _status(key: SyncKey, row: Any) -> SyncStatus:
    if row is None:
        return SyncStatus(key.subject, key.name)
    return SyncStatus(
        key.subject,
        key.name,
        SyncState(row.state),
        row.finished_at,
        row.succeeded_at,
        tuple(row.held_catalogs),
        tuple(map(Remark._make, row.remarks)),
    )


def _has_key(key: SyncKey) -> ColumnElement[bool]:
    return and_(*(syncs.c[field] == value for field, value in key._asdict().items()))
