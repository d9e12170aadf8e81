"""How each engine's and source's last sync went."""

from collections.abc import Iterable

from sqlalchemy import Connection, select

from lakegraph.model.sync import SyncReport, SyncState, SyncStatus, SyncSubject
from lakegraph.store.tables import syncs
from lakegraph.store.transaction import Transaction


def record_sync(tx: Transaction, subject: SyncSubject, name: str, report: SyncReport) -> None:
    stored = tx.db.execute(select(syncs).where(syncs.c.subject == subject, syncs.c.name == name))
    row = {
        "subject": subject,
        "name": name,
        "state": report.state,
        "finished_at": tx.now,
        "held_catalogs": sorted(report.held),
    }
    if report.state is SyncState.SUCCEEDED:
        row["succeeded_at"] = tx.now
    tx.reconcile(syncs, ["subject", "name"], stored, [row])


def read_statuses(db: Connection, wanted: Iterable[tuple[SyncSubject, str]]) -> list[SyncStatus]:
    stored = {
        (row.subject, row.name): SyncStatus(
            SyncSubject(row.subject),
            row.name,
            SyncState(row.state),
            row.finished_at,
            row.succeeded_at,
            tuple(row.held_catalogs),
        )
        for row in db.execute(select(syncs))
    }
    return [stored.get(key) or SyncStatus(*key) for key in wanted]
