"""How each engine's and source's last sync went."""

from collections.abc import Iterable

from sqlalchemy import ColumnElement, Connection, and_, delete, select

from lakegraph.model.sync import SyncKey, SyncReport, SyncState, SyncStatus
from lakegraph.model.text import made_storable
from lakegraph.store.tables import syncs
from lakegraph.store.transaction import Revision, Transaction

KEPT_PROBLEMS = 20


def record_sync(tx: Transaction, key: SyncKey, report: SyncReport) -> None:
    row = {
        **key._asdict(),
        "state": report.state,
        "finished_at": tx.now,
        "held_catalogs": sorted(report.held),
        "problems": list(map(made_storable, report.problems[:KEPT_PROBLEMS])),
    }
    if report.state is SyncState.SUCCEEDED:
        row["succeeded_at"] = tx.now
    tx.advance(Revision.SOURCES)
    tx.reconcile(syncs, SyncKey._fields, tx.db.execute(select(syncs).where(_is(key))), [row])


def forget_sync(tx: Transaction, key: SyncKey) -> bool:
    """Answers whether there had been one."""
    tx.advance(Revision.SOURCES)
    return tx.db.execute(delete(syncs).where(_is(key))).rowcount > 0


def read_statuses(db: Connection, wanted: Iterable[SyncKey]) -> list[SyncStatus]:
    stored = {(row.subject, row.name, row.workspace): row for row in db.execute(select(syncs))}
    return [
        SyncStatus(
            key.subject,
            key.name,
            SyncState(row.state),
            row.finished_at,
            row.succeeded_at,
            tuple(row.held_catalogs),
            tuple(row.problems),
        )
        if (row := stored.get(key))
        else SyncStatus(key.subject, key.name)
        for key in wanted
    ]


def _is(key: SyncKey) -> ColumnElement[bool]:
    return and_(*(syncs.c[field] == value for field, value in key._asdict().items()))
