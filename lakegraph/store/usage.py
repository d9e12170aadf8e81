"""Counts the queries that logs show to have read each dataset."""

from collections.abc import Collection
from datetime import datetime

from sqlalchemy import Connection, func, select

from lakegraph.model.lineage import Usage
from lakegraph.store.column_types import among
from lakegraph.store.tables import entities, entity_names, reads


def read_usage(
    db: Connection, workspace: str, urns: Collection[str], since: datetime | None
) -> dict[str, Usage]:
    """Read each dataset's usage under any of its names. One that no query read is left out."""
    r, e = reads.c, entities.c
    counts = (func.count(r.query.distinct()), func.count(r.reader.distinct()), func.max(r.at))
    query = select(e.workspace, e.urn, *counts).where(among(e.urn, urns))
    query = query.select_from(entities.join(entity_names))
    query = query.join(reads, r.name_id == entity_names.c.name_id).group_by(e.workspace, e.urn)
    rows = db.execute(query.where(r.at >= since) if since else query)
    return {row.urn: Usage(*row[2:]) for row in rows if row.workspace == workspace}
