"""What moves a hit up or down, whatever it matched by."""

from collections import defaultdict

from lakegraph.model.caller import Caller
from lakegraph.search.activity import USAGE_DAYS
from lakegraph.search.facts import Facts
from lakegraph.search.ranking import Factor, Tier
from lakegraph.store.documents import Flag, Key
from lakegraph.store.postings import NOTHING, Documents, union

# For each level of use.
USE_POINTS = 3
LEVEL_DAYS = 7
POINTS_PER_WORD = -3


def signals(facts: Facts, caller: Caller, today: int) -> list[Factor]:
    deprecated = facts.flagged(Flag.DEPRECATED)
    certified = facts.flagged(Flag.CERTIFIED) - deprecated
    temporary = facts.flagged(Flag.TEMPORARY) - certified
    intermediate = facts.flagged(Flag.INTERMEDIATE) - certified
    theirs = union(facts.owners.get(str(each), NOTHING) for each in caller.as_owners)
    trust = [
        Tier(40, certified, "It is certified."),
        Tier(-50, deprecated, "It is deprecated."),
    ]
    naming = [
        Tier(-8, intermediate, "Its name looks raw or intermediate."),
        Tier(-40, temporary, "Its name looks temporary, or like a backup."),
    ]
    ownership = [
        Tier(13, theirs, "You or your team own it."),
        Tier(5, facts.owned, "It has an owner."),
    ]
    recency = [
        Tier(6, facts.since(Key.WRITTEN, today - 1), "It was written today or yesterday."),
        Tier(3, facts.since(Key.WRITTEN, today - 30), "It was written in the last 30 days."),
    ]
    return list(map(Factor, (trust, naming, _use(facts, today), ownership, recency)))


def quality(facts: Facts) -> Factor:
    """It costs a check for each hit, so a listing of everything goes without."""
    return Factor(
        [Tier(5, facts.flagged(Flag.CHECKED), "Its quality checks pass.", is_doubtful=True)]
    )


def brevity(facts: Facts) -> Factor:
    """Of two names that hold a word, the shorter is more about it."""
    lengths = facts.filed[Key.NAME_LENGTH].items()
    return Factor([Tier(POINTS_PER_WORD * int(words), some) for words, some in lengths])


def _use(facts: Facts, today: int) -> list[Tier]:
    by_level = defaultdict[int, list[Documents]](list)
    for value, some in facts.filed[Key.USED].items():
        day, level = map(int, value.split())
        if today - day <= USAGE_DAYS:
            # A level is of the month up to the last query, and says little once that is past.
            by_level[level if today - day <= LEVEL_DAYS else 1].append(some)
    lately = f"It was queried in the last {USAGE_DAYS} days."
    return [
        Tier(USE_POINTS * level, union(some), "It is queried often." if level > 2 else lately)
        for level, some in by_level.items()
    ]
