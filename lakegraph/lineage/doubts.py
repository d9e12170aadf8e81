"""Why a change that no edge speaks against may still be unsafe."""

from datetime import UTC, datetime, timedelta

from sqlalchemy import Connection, select

from lakegraph.lineage.walker import Start
from lakegraph.model.caller import Caller
from lakegraph.store.tables import edges, entities
from lakegraph.store.usage import read_usage

RECENT_DAYS = 30


def doubts_about(db: Connection, caller: Caller, start: Start) -> list[str]:
    doubts = []
    any_edge = select(edges.c.id).join(entities, entities.c.id == edges.c.to_id)
    if db.scalar(any_edge.where(entities.c.workspace == caller.workspace).limit(1)) is None:
        doubts.append("This workspace has no lineage at all.")
    if start.is_unverified:
        doubts.append("No source gave the dataset's columns, so the name could not be checked.")
    # A log is counted by table, so it says nothing against one column.
    since, urn = datetime.now(UTC) - timedelta(days=RECENT_DAYS), start.root.urn
    if not start.column and (usage := read_usage(db, caller.workspace, [urn], since).get(urn)):
        doubts.append(
            f"Logged queries in the last {RECENT_DAYS} days read it: {usage.query_count:,}."
        )
    return doubts
