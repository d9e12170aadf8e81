"""What moves a hit up or down, whatever it matched by."""

from lakegraph.model.caller import Caller
from lakegraph.search.activity import USAGE_DAYS
from lakegraph.search.facts import Facts
from lakegraph.search.ranking import Factor, Tier
from lakegraph.store.documents import Flag, Key
from lakegraph.store.postings import NOTHING, union

# For each level of use.
USE_POINTS = 3
POINTS_PER_WORD = -3


def signals(facts: Facts, caller: Caller, today: int) -> list[Factor]:
    deprecated = facts.flagged(Flag.DEPRECATED)
    certified = facts.flagged(Flag.CERTIFIED) - deprecated
    temporary = facts.flagged(Flag.TEMPORARY) - certified
    intermediate = facts.flagged(Flag.INTERMEDIATE) - certified
    theirs = union(facts.nearest_owners.get(str(each), NOTHING) for each in caller.as_owners)
    trust = [
        Tier(40, certified, "It is certified."),
        Tier(-50, deprecated, "It is deprecated."),
    ]
    naming = [
        Tier(-8, intermediate, "Its name marks it as raw or intermediate."),
        Tier(-40, temporary, "Its name marks it as temporary or a backup."),
    ]
    ownership = [
        Tier(13, theirs, "You or your team own it."),
        Tier(5, facts.owned, "It has an owner."),
    ]
    recency = [
        Tier(6, facts.since(Key.WRITTEN, today - 1), "It was written today or yesterday."),
        Tier(3, facts.since(Key.WRITTEN, today - 30), "It was written in the last 30 days."),
    ]
    quality = [Tier(5, facts.flagged(Flag.CHECKED), "Its quality checks pass.", doubt=True)]
    return list(map(Factor, (trust, naming, _use(facts, today), ownership, recency, quality)))


def brevity(facts: Facts) -> Factor:
    """Of two names that hold a word, the shorter is more about it."""
    lengths = facts.filed[Key.NAME_LENGTH].items()
    return Factor([Tier(POINTS_PER_WORD * int(words), some) for words, some in lengths])


def _use(facts: Facts, today: int) -> list[Tier]:
    recent = [
        (int(value.split()[1]), some)
        for value, some in facts.filed[Key.USED].items()
        if int(value.split()[0]) >= today - USAGE_DAYS
    ]
    return [
        Tier(
            USE_POINTS * level,
            union(some for its_level, some in recent if its_level == level),
            f"It was queried{' often' * (level > 2)} in the last {USAGE_DAYS} days.",
        )
        for level in {level for level, _ in recent}
    ]
