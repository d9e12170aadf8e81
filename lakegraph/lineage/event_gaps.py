"""Tells whether an engine's query events have stopped arriving."""

from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from sqlalchemy import Connection

from lakegraph.model.health import SyncKey, SyncSubject
from lakegraph.model.lineage import TRINO_EVENTS_SOURCE
from lakegraph.store.syncs import read_statuses
from lakegraph.store.usage import read_last_observed
from lakegraph.topology.engines import ConfiguredEngine

# The event of a query is stored within this time, though those of the gateway's own are thinned.
DELAY = timedelta(minutes=3)
LONGEST_SILENCE = timedelta(hours=1)


class LastEvent(NamedTuple):
    at: datetime
    has_stopped: bool


def read_last_events(db: Connection, engine: ConfiguredEngine) -> dict[str, LastEvent]:
    """Read the last event that each workspace had from an engine, if it ever had one.

    A sync runs queries, so their events must arrive even while nobody else uses the engine.
    """
    if engine.connector.kind != "trino":
        return {}
    last = read_last_observed(db, TRINO_EVENTS_SOURCE, engine.config.addresses[0].namespace)
    if not last:
        return {}
    now, interval = datetime.now(UTC), engine.config.settings.sync_interval_seconds
    due = now - max(LONGEST_SILENCE, 2 * timedelta(seconds=interval))
    (sync,) = read_statuses(db, [SyncKey(SyncSubject.ENGINE, engine.name)])
    if sync.succeeded_at:
        due = max(due, sync.succeeded_at - DELAY)
    return {workspace: LastEvent(at, at < due) for workspace, at in last.items()}
