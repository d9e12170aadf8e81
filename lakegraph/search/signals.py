"""The ranking signals, which move a hit up or down whatever it matched."""

from collections import defaultdict

from lakegraph.model.caller import Caller
from lakegraph.search.activity import USAGE_DAYS
from lakegraph.search.facts import IndexFacts
from lakegraph.search.ranking import Factor, Tier
from lakegraph.store.documents import Flag, Key
from lakegraph.store.postings import NO_DOCUMENTS, Documents, union

# The points for each level of use.
USE_POINTS = 3
LEVEL_DAYS = 7
POINTS_PER_WORD = -3


def signals(facts: IndexFacts, caller: Caller, today: int) -> list[Factor]:
    deprecated = facts.flagged(Flag.DEPRECATED)
    certified = facts.flagged(Flag.CERTIFIED) - deprecated
    temporary = facts.flagged(Flag.TEMPORARY) - certified
    intermediate = facts.flagged(Flag.INTERMEDIATE) - certified
    owned_by_caller = union(facts.owners.get(str(each), NO_DOCUMENTS) for each in caller.as_owners)
    trust = [Tier(40, certified, "It is certified."), Tier(-50, deprecated, "It is deprecated.")]
    name_resolver = [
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
    return list(map(Factor, (trust, name_resolver, _usage_tiers(facts, today), ownership, recency)))


def quality(facts: IndexFacts) -> Factor:
    """Reward passing checks. That costs a check for each hit, so a search with no text skips it."""
    return Factor(
        [Tier(5, facts.flagged(Flag.CHECKED), "Its quality checks pass.", needs_check=True)]
    )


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
