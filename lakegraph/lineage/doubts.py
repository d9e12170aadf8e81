"""What speaks against a change besides the edges, and what the answer rests on."""

from collections.abc import Sequence
from datetime import UTC, datetime
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

from sqlalchemy import Connection, exists, select

from lakegraph.identity.name_resolver import Naming
from lakegraph.lineage.observation import Area, watching_sources
from lakegraph.lineage.untraced import read_untraced
from lakegraph.lineage.walker import Start
from lakegraph.model.entities import Table
from lakegraph.model.impact import RECENT
from lakegraph.store.tables import edges, entities
from lakegraph.store.usage import read_usage


class Doubts(NamedTuple):
    reasons: list[str]
    # Rows of `untraced_statements`, before anyone has decided what the caller is shown of them.
    untraced: Sequence[Any]
    watching_sources: set[str]


def doubts_about(db: Connection, naming: Naming, workspace: str, start: Start) -> Doubts:
    since, urn = datetime.now(UTC) - RECENT, start.root.urn
    reasons = []
    if not (watching := watching_sources(db, workspace, Area.around(start.root), since)):
        place = "catalog" if isinstance(start.root, Table) else "system"
        reasons.append(
            f"No source is known to watch its {place}: apart from views and edits, there is no "
            f"lineage out of it, and no query on it was logged in the last {RECENT.days} days."
        )
    if start.is_unverified:
        reasons.append("No source gave the dataset's columns, so the name could not be checked.")
    if usage := read_usage(db, workspace, [urn], since).get(urn):
        what = "its table, by columns that are not known" if start.column else "it"
        reasons.append(
            f"Logged queries in the last {RECENT.days} days read {what}: {usage.query_count:,}."
        )
    if _is_read_by_wildcard(db, workspace, start):
        reasons.append("Something reads it through a name with a wildcard, such as `events_*`.")
    return Doubts(reasons, read_untraced(db, naming, workspace, start, since), watching)


def _is_read_by_wildcard(db: Connection, workspace: str, start: Start) -> bool:
    """Paths and BigQuery's tables can be read so, and the pattern is a dataset of its own."""
    is_read = exists().where(edges.c.from_id == entities.c.id, edges.c.is_current)
    patterns = select(entities.c.urn).where(
        Area.around(start.root).holds_entity(workspace), entities.c.urn.contains("*"), is_read
    )
    urn = start.root.urn
    return any(
        pattern != urn and fnmatchcase(urn, pattern.replace("[", "[[]"))
        for pattern in db.scalars(patterns)
    )
