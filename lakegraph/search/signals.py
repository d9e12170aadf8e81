"""The ranking signals, which move a hit up or down whatever it matched."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Collection, Mapping
from datetime import datetime, timedelta

from sqlalchemy import Connection, func, select

from lakegraph.model.caller import Caller
from lakegraph.search.facts import IndexFacts
from lakegraph.search.ranking import Factor, Tier
from lakegraph.store.column_types import among
from lakegraph.store.search_index import NO_DOCUMENTS, Documents, Flag, Key, union
from lakegraph.store.tables import entities, entity_names, quality_results, reads, writes

USAGE_DAYS = 30
# Where each level of use begins, in queries. A reader counts for several.
USAGE_LEVELS = (0, 20, 100, 500, 2_500)
QUERIES_PER_READER = 5
# The points for each level of use.
USE_POINTS = 3
LEVEL_DAYS = 7
POINTS_PER_WORD = -3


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
