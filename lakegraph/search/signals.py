"""The ranking signals, which move a hit up or down whatever it matched."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Collection, Mapping
from datetime import datetime, timedelta

from sqlalchemy import Connection, bindparam, exists, func, select

from lakegraph.model.batches import grouped
from lakegraph.model.caller import Caller
from lakegraph.model.search import SearchOrder
from lakegraph.search.facts import IndexFacts
from lakegraph.search.ranking import Factor, Tier
from lakegraph.store.column_types import among
from lakegraph.store.search_index import NO_DOCUMENTS, Documents, Flag, Key, union
from lakegraph.store.tables import (
    edge_facts,
    entities,
    entity_names,
    quality_configs,
    quality_results,
    reads,
)

USAGE_DAYS = 30
# Where each level of use begins, in queries. A reader counts for several.
USAGE_LEVELS = (0, 20, 100, 500, 2_500)
QUERIES_PER_READER = 5
# The points for each level of use.
USE_POINTS = 3
LEVEL_DAYS = 7
POINTS_PER_WORD = -3
# More than any text can earn.
ORDER_POINTS = 10**9

_E, _NAME_ID, _R = entities.c, entity_names.c.name_id, reads.c
# For each name of some datasets: its last write, its last read, and whether it has rules or checks.
_READ_ACTIVITY = (
    select(
        *(_E.workspace, _E.urn, _E.id),
        select(func.max(edge_facts.c.last_completed_at))
        .where(edge_facts.c.to_id == _NAME_ID)
        .scalar_subquery(),
        select(func.max(_R.at)).where(_R.name_id == _NAME_ID).scalar_subquery(),
        exists().where(quality_results.c.name_id == _NAME_ID, quality_results.c.is_latest)
        | exists().where(quality_configs.c.name_id == _NAME_ID),
    )
    .select_from(entities.join(entity_names))
    .where(among(_E.urn))
)
# No more are needed to reach the top level, even if two sources report each query.
_SOME_READS = (
    select(_R.query, _R.query_count, _R.reader)
    .where(_R.name_id.in_(select(_NAME_ID).where(entity_names.c.entity_id == bindparam("entity"))))
    .where(_R.at > bindparam("since"))
    .limit(2 * USAGE_LEVELS[-1])
)


def read_activity(db: Connection, urns: Collection[str]) -> Mapping[tuple[str, str], set[str]]:
    """Read the activity terms of these datasets, by workspace and URN."""
    terms = defaultdict[tuple[str, str], set[str]](set)
    rows = db.execute(_READ_ACTIVITY, {"keys": urns}).all()
    for (workspace, urn, id_), names in grouped(rows, lambda row: row[:3]).items():
        if written_at := max(filter(None, (row[3] for row in names)), default=None):
            terms[workspace, urn].add(Key.WRITTEN.term(written_at.toordinal()))
        if read_at := max(filter(None, (row[4] for row in names)), default=None):
            level = _usage_level(db, id_, read_at)
            terms[workspace, urn].add(Key.USED.term(f"{read_at.toordinal()} {level}"))
        if any(row[5] for row in names):
            terms[workspace, urn].add(Key.FLAG.term(Flag.CHECKED))
    return terms


def _usage_level(db: Connection, entity_id: int, last_read_at: datetime) -> int:
    since = last_read_at - timedelta(days=USAGE_DAYS)
    rows = db.execute(_SOME_READS, {"entity": entity_id, "since": since}).all()
    queries = sum({query: count for query, count, _ in rows}.values())
    readers = {reader for _, _, reader in rows if reader}
    return bisect_right(USAGE_LEVELS, queries + QUERIES_PER_READER * len(readers))


def signals(facts: IndexFacts, caller: Caller, today: int) -> list[Factor]:
    deprecated = facts.flagged(Flag.DEPRECATED)
    certified = facts.flagged(Flag.CERTIFIED) - deprecated
    temporary = facts.flagged(Flag.TEMPORARY) - certified
    intermediate = facts.flagged(Flag.INTERMEDIATE) - certified
    owned_by_caller = union(facts.owners.get(str(each), NO_DOCUMENTS) for each in caller.as_owners)
    trust = [Tier(40, certified, "It is certified."), Tier(-50, deprecated, "It is deprecated.")]
    name_tiers = [
        Tier(-8, intermediate, "Its name looks raw or intermediate."),
        Tier(-40, temporary, "Its name looks temporary, or like a backup."),
    ]
    ownership = [
        Tier(13, owned_by_caller, "You or your team own it."),
        Tier(5, facts.owned, "It has an owner."),
    ]
    recency = [
        Tier(6, facts.since(Key.WRITTEN, today - 1), "It was written today or yesterday."),
        Tier(3, facts.since(Key.WRITTEN, today - 30), "It was written in the last 30 days."),
    ]
    return list(map(Factor, (trust, name_tiers, _usage_tiers(facts, today), ownership, recency)))


def ordering(facts: IndexFacts, order: SearchOrder, today: int) -> list[Factor]:
    """Make the factor that outweighs all others, so that they only break its ties."""
    if order is SearchOrder.LAST_WRITTEN:
        steps = [(int(day), documents) for day, documents in facts.postings[Key.WRITTEN].items()]
    elif order is SearchOrder.MOST_USED:
        steps = [(tier.points, tier.documents) for tier in _usage_tiers(facts, today)]
    else:
        return []
    return [Factor(Tier(step * ORDER_POINTS, documents) for step, documents in steps)]


def quality(facts: IndexFacts) -> Factor:
    """Reward passing checks. That costs a check for each hit, so a search with no text skips it."""
    checked = facts.flagged(Flag.CHECKED)
    return Factor([Tier(5, checked, "Its quality checks pass.", needs_check=True)])


def brevity(facts: IndexFacts) -> Factor:
    """Reward short names, since a word says more about a shorter name."""
    lengths = facts.postings[Key.NAME_LENGTH].items()
    return Factor([Tier(POINTS_PER_WORD * int(words), documents) for words, documents in lengths])


def _usage_tiers(facts: IndexFacts, today: int) -> list[Tier]:
    by_level = defaultdict[int, list[Documents]](list)
    for value, documents in facts.postings[Key.USED].items():
        day, level = map(int, value.split())
        if today - day <= USAGE_DAYS:
            # A level measures the month up to the last query, so it fades once that is long past.
            by_level[level if today - day <= LEVEL_DAYS else 1].append(documents)
    lately = f"It was queried in the last {USAGE_DAYS} days."
    return [
        Tier(USE_POINTS * level, union(documents), "It is queried often." if level > 2 else lately)
        for level, documents in by_level.items()
    ]
