"""Looks up each word of a query in the index, and scores the ways in which it can match."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import TypeAlias

from sqlalchemy import Connection

from lakegraph.search.checker import Checker
from lakegraph.search.fields import ColumnMatch, Field
from lakegraph.search.query import Closeness, QueryWord, corrections_of
from lakegraph.search.ranking import Factor, Tier
from lakegraph.store.query_cache import CachedQuery
from lakegraph.store.search_index import (
    Documents,
    Key,
    Postings,
    read_by_prefix,
    read_values,
    union,
    weigh_all,
)
from lakegraph.store.store import Store
from lakegraph.store.transaction import Revision

# The points for a match in each field, and the field's name in a hit's reasons.
FIELDS = {
    Field.NAME: (100, "Its name"),
    Field.TERM: (70, "A glossary term"),
    Field.TAG: (65, "A tag"),
    Field.COLUMN: (45, "Its column {column}"),
    Field.COLUMN_LABEL: (45, "A tag or term of its column {column}"),
    Field.CONTAINER: (40, "Its schema or catalog"),
    Field.DESCRIPTION: (35, "Its description"),
    Field.COMMENT: (35, "Its description"),
    Field.COLUMN_DESCRIPTION: (20, "The description of its column {column}"),
}

# A workspace, and some words or the start of one.
_WordKey: TypeAlias = tuple[str, str]


def _read_by_prefix(db: Connection, keys: Collection[_WordKey]) -> Mapping[_WordKey, Postings]:
    return {key: read_by_prefix(db, key[0], Key.WORD, key[1]) for key in keys}


def _read_exact(db: Connection, keys: Collection[_WordKey]) -> Mapping[_WordKey, Postings]:
    return {key: _read_words(db, key[0], key[1].split()) for key in keys}


def _read_corrections(db: Connection, keys: Collection[_WordKey]) -> Mapping[_WordKey, Postings]:
    return {key: _read_words(db, key[0], corrections_of(key[1])) for key in keys}


def _read_words(db: Connection, workspace: str, words: Iterable[str]) -> Postings:
    return read_values(db, workspace, Key.WORD, (f"{word} {f}" for word in words for f in Field))


_EXACT = CachedQuery(Revision.SEARCH, _read_exact, weigh_all)
_BY_PREFIX = CachedQuery(Revision.SEARCH, _read_by_prefix, weigh_all)
_CORRECTIONS = CachedQuery(Revision.SEARCH, _read_corrections, weigh_all)


@dataclass(eq=False)
class WordMatcher:
    """Finds the documents that each query word matches, in the given fields."""

    _store: Store
    _workspace: str
    _fields: Collection[Field]
    _visible: Documents
    _redescribed: Documents
    _checker: Checker

    async def factor(self, query_word: QueryWord) -> Factor:
        """Make the factor of one query word, with a tier for each field and closeness."""
        found = await self._read(_EXACT, " ".join(sorted(query_word.forms)))
        if start := query_word.start:
            found |= await self._read(_BY_PREFIX, start)
        # Only documents known to be visible decide this, or its effect would reveal a hidden word.
        if query_word.may_be_misspelt and all(
            query_word.closeness(w) is None for w in self._seen_words(found)
        ):
            corrections = await self._read(_CORRECTIONS, query_word.word)
            query_word.corrections = {word for word, _ in corrections}
            found |= corrections
        ways = defaultdict[tuple[Field, Closeness], dict[str, Documents]](dict)
        for (word, field), documents in found.items():
            if (closeness := query_word.closeness(word)) is not None:
                ways[field, closeness][word] = documents
        tiers = [_tier(query_word, *way, ways[way]) for way in sorted(ways)]
        # Too many numbers begin with a digit or two to look them all up.
        is_too_short = query_word.is_unfinished and not query_word.may_be_prefix
        return Factor(self._checker.split_by_check(tiers), is_required=not is_too_short)

    async def in_container(self, word: str) -> Documents:
        found = await self._read(_EXACT, word)
        return union(ids for (_, field), ids in found.items() if field is Field.CONTAINER)

    def _seen_words(self, found: Mapping[tuple[str, Field], Documents]) -> set[str]:
        return {
            word
            for (word, field), documents in found.items()
            if not field.is_column_field and documents.intersect(self._visible)
        }

    async def _read(
        self, cached_query: CachedQuery[_WordKey, Postings], word: str
    ) -> dict[tuple[str, Field], Documents]:
        key, found = (self._workspace, word), {}
        for value, ids in (await self._store.cached(cached_query, [key]))[key].items():
            indexed_word, _, name = value.partition(" ")
            if (field := Field(name)) in self._fields:
                is_comment = field is Field.COMMENT
                found[indexed_word, field] = ids - self._redescribed if is_comment else ids
        return found


def _tier(query_word: QueryWord, field: Field, closeness: Closeness, by_word: Postings) -> Tier:
    points, where = FIELDS[field]
    verb = "nearly matches" if closeness is Closeness.TYPO else "matches"
    column = ColumnMatch(field, frozenset(by_word)) if field.is_column_field else None
    reason = f'{where} {verb} "{query_word.word}".'
    return Tier(points + closeness, union(by_word.values()), reason, column)
