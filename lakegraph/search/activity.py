"""The index terms for what happens to a dataset: queries, writes and quality checks."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Collection, Mapping
from datetime import datetime, timedelta

from sqlalchemy import Connection, func, select

from lakegraph.store.column_types import among
from lakegraph.store.documents import Flag, Key
from lakegraph.store.tables import entities, entity_names, quality_results, reads, writes

USAGE_DAYS = 30
# Where each level of use begins, in queries. A reader counts for several.
USAGE_LEVELS = (0, 20, 100, 500, 2_500)
QUERIES_PER_READER = 5


def read_activity(db: Connection, urns: Collection[str]) -> Mapping[tuple[str, str], set[str]]:
    """Read the activity terms of these datasets, by workspace and URN."""
    e, name_id = entities.c, entity_names.c.name_id
    named = select(e.workspace, e.urn, e.id).select_from(entities.join(entity_names))
    named = named.where(among(e.urn, urns)).group_by(e.workspace, e.urn, e.id)
    terms = defaultdict[tuple[str, str], set[str]](set)

    written = named.add_columns(func.max(writes.c.completed_at))
    for workspace, urn, _, at in db.execute(written.join(writes, writes.c.name_id == name_id)):
        if at:
            terms[workspace, urn].add(Key.WRITTEN.term(at.toordinal()))
    checked = named.join(quality_results, quality_results.c.name_id == name_id)
    for workspace, urn, _ in db.execute(checked.where(quality_results.c.is_latest)):
        terms[workspace, urn].add(Key.FLAG.term(Flag.CHECKED))
    read = named.add_columns(func.max(reads.c.at)).join(reads, reads.c.name_id == name_id)
    for workspace, urn, id_, at in db.execute(read).all():
        terms[workspace, urn].add(Key.USED.term(f"{at.toordinal()} {_usage_level(db, id_, at)}"))
    return terms


def _usage_level(db: Connection, entity_id: int, last_read_at: datetime) -> int:
    r = reads.c
    names = select(entity_names.c.name_id).where(entity_names.c.entity_id == entity_id)
    query = select(func.count(r.query.distinct()), func.count(r.reader.distinct()))
    query = query.where(r.name_id.in_(names), r.at > last_read_at - timedelta(days=USAGE_DAYS))
    queries, readers = db.execute(query).one()
    return bisect_right(USAGE_LEVELS, queries + QUERIES_PER_READER * readers)
