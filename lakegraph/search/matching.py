"""Looks each typed word up in the index, as the ways in which a document can match it."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from typing import TypeAlias

from sqlalchemy import Connection

from lakegraph.search.checking import Checker
from lakegraph.search.fields import ColumnMatch, Field
from lakegraph.search.query import Closeness, Sought, corrections_of
from lakegraph.search.ranking import Factor, Tier
from lakegraph.store.documents import Key
from lakegraph.store.postings import (
    Documents,
    Postings,
    read_starting,
    read_values,
    union,
    weigh_all,
)
from lakegraph.store.query_cache import CachedQuery
from lakegraph.store.store import Store
from lakegraph.store.transaction import Revision

# What a match earns in each field, and how a reason calls that.
FIELDS = {
    Field.NAME: (100, "Its name"),
    Field.TERM: (70, "A glossary term"),
    Field.TAG: (65, "A tag"),
    Field.COLUMN: (45, "Its column {column}"),
    Field.COLUMN_LABEL: (45, "A tag or term of its column {column}"),
    Field.PLACE: (40, "Its schema or catalog"),
    Field.DESCRIPTION: (35, "Its description"),
    Field.COMMENT: (35, "Its description"),
    Field.COLUMN_DESCRIPTION: (20, "The description of its column {column}"),
}

# A workspace, and some words or the start of one.
Asked: TypeAlias = tuple[str, str]


def _beginning(db: Connection, keys: Collection[Asked]) -> Mapping[Asked, Postings]:
    return {key: read_starting(db, key[0], Key.WORD, key[1]) for key in keys}


def _spelt(db: Connection, keys: Collection[Asked]) -> Mapping[Asked, Postings]:
    return {key: _read_words(db, key[0], key[1].split()) for key in keys}


def _resembling(db: Connection, keys: Collection[Asked]) -> Mapping[Asked, Postings]:
    return {key: _read_words(db, key[0], corrections_of(key[1])) for key in keys}


def _read_words(db: Connection, workspace: str, words: Iterable[str]) -> Postings:
    return read_values(db, workspace, Key.WORD, (f"{word} {f}" for word in words for f in Field))


_SPELT = CachedQuery(Revision.SEARCH, _spelt, weigh_all)
_BEGINNING = CachedQuery(Revision.SEARCH, _beginning, weigh_all)
_RESEMBLING = CachedQuery(Revision.SEARCH, _resembling, weigh_all)


class Matcher:
    def __init__(
        self,
        store: Store,
        workspace: str,
        fields: Collection[Field],
        visible: Documents,
        redescribed: Documents,
        checker: Checker,
    ) -> None:
        self._store = store
        self._workspace = workspace
        self._fields = fields
        self._visible = visible
        self._redescribed = redescribed
        self._checker = checker

    async def factor(self, sought: Sought) -> Factor:
        found = await self._read(_SPELT, " ".join(sorted(sought.forms)))
        if start := sought.start:
            found |= await self._read(_BEGINNING, start)
        # Only what is surely seen decides this, or a hidden word could be told by its effect.
        if sought.may_be_misspelt and all(
            sought.closeness(w) is None for w in self._seen_words(found)
        ):
            resembling = await self._read(_RESEMBLING, sought.word)
            sought.corrections = {word for word, _ in resembling}
            found |= resembling
        ways = defaultdict[tuple[Field, Closeness], dict[str, Documents]](dict)
        for (word, field), documents in found.items():
            if (closeness := sought.closeness(word)) is not None:
                ways[field, closeness][word] = documents
        tiers = [_tier(sought, *way, ways[way]) for way in sorted(ways)]
        # Too many numbers begin with a digit or two to look them all up.
        is_too_short = sought.is_unfinished and not sought.may_be_prefix
        return Factor(self._checker.with_doubts(tiers), is_required=not is_too_short)

    async def in_place(self, word: str) -> Documents:
        found = await self._read(_SPELT, word)
        return union(some for (_, field), some in found.items() if field is Field.PLACE)

    def _seen_words(self, found: Mapping[tuple[str, Field], Documents]) -> set[str]:
        return {
            word
            for (word, field), documents in found.items()
            if not field.is_of_a_column and documents.intersect(self._visible)
        }

    async def _read(
        self, cached_query: CachedQuery[Asked, Postings], word: str
    ) -> dict[tuple[str, Field], Documents]:
        key, found = (self._workspace, word), {}
        for value, documents in (await self._store.cached(cached_query, [key]))[key].items():
            its_word, _, name = value.partition(" ")
            if (field := Field(name)) in self._fields:
                is_comment = field is Field.COMMENT
                found[its_word, field] = documents - self._redescribed if is_comment else documents
        return found


def _tier(sought: Sought, field: Field, closeness: Closeness, by_word: Postings) -> Tier:
    points, where = FIELDS[field]
    verb = "nearly matches" if closeness is Closeness.TYPO else "matches"
    column = ColumnMatch(field, frozenset(by_word)) if field.is_of_a_column else None
    reason = f'{where} {verb} "{sought.word}".'
    return Tier(points + closeness, union(by_word.values()), reason, column)
