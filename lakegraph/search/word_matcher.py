"""Looks up each word of a query in the index, and scores the ways in which it can match."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple, TypeAlias

from lakegraph.model.batches import grouped_pairs
from lakegraph.search.checker import Checker
from lakegraph.search.fields import ColumnMatch, Field
from lakegraph.search.query import Closeness, QueryWord, corrections_of
from lakegraph.search.ranking import Factor, Tier
from lakegraph.search.words import forms_of
from lakegraph.store.search_index import ColumnPostings, Documents, Key, union
from lakegraph.store.search_parts import part_of
from lakegraph.store.search_view import IndexView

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


class _Found(NamedTuple):
    """The indexed words that match a query word in one field and equally closely."""

    field: Field
    closeness: Closeness
    words: frozenset[str]
    postings: ColumnPostings


# The starts of terms to look up, each with the parts that have those.
_Lookups: TypeAlias = Mapping[str, Sequence[str]]


@dataclass(eq=False)
class WordMatcher:
    """Finds the documents that each query word matches, in the given fields."""

    _index: IndexView
    _fields: Collection[Field]
    _visible: Documents
    _redescribed: Documents
    _checker: Checker

    def __post_init__(self) -> None:
        self._keys = sorted({field.key for field in self._fields})

    async def load(self, query_words: Iterable[QueryWord], other_parts: Iterable[str]) -> None:
        """Load at once the parts that these words are in, and any others."""
        wanted = list(other_parts)
        for word in query_words:
            for key in self._keys:
                wanted += _parts_in(await self._lookups(key, word.forms, word.start))
        await self._index.load(wanted)

    async def factor(self, query_word: QueryWord) -> Factor:
        """Make the factor of one loaded word, with a tier for each field and closeness."""
        alone = replace(query_word, forms=forms_of(query_word.word))
        found = await self._find(alone, alone.forms, alone.start)
        found += await self._find(query_word, query_word.forms - alone.forms)
        # Only documents known to be visible decide this, or its effect would reveal a hidden word.
        if query_word.may_be_misspelt and not any(map(self._is_seen, found)):
            query_word.corrections = corrections_of(query_word.word)
            found += await self._find(query_word, query_word.corrections)
        ways = grouped_pairs(((each.field, each.closeness), each) for each in found)
        tiers = [self._tier(query_word, ways[way]) for way in sorted(ways)]
        # Too many numbers begin with a digit or two to look them all up.
        is_too_short = query_word.is_unfinished and not query_word.may_be_prefix
        return Factor(self._checker.split_by_check(tiers), is_required=not is_too_short)

    async def in_container(self, word: str) -> Documents:
        found = await self._find(QueryWord(word, {word}), {word})
        return union(each.postings.documents for each in found if each.field is Field.CONTAINER)

    async def _lookups(self, key: Key, words: Iterable[str], start: str | None) -> _Lookups:
        whole = (key.term(f"{word} ") for word in words if not (start and word.startswith(start)))
        lookups = {term: [part_of(term)] for term in sorted(whole)}
        if start:
            lookups[key.term(start)] = await self._index.parts_of_words(key, start)
        return lookups

    async def _find(
        self, query_word: QueryWord, words: Collection[str], start: str | None = None
    ) -> list[_Found]:
        """Look up some whole words, and those that begin with `start`."""
        found: list[_Found] = []
        for key in self._keys:
            lookups = await self._lookups(key, words, start)
            await self._index.load(parts := _parts_in(lookups))
            name = (key, query_word.word, query_word.is_unfinished)
            read = partial(self._read, query_word, lookups)
            # A word's prefix matches many terms, and the same ones in any text, so those are kept.
            found += self._index.derived(name, parts, read, _weigh) if start else read()
        return [each for each in found if each.field in self._fields]

    def _read(self, query_word: QueryWord, lookups: _Lookups) -> list[_Found]:
        ways = defaultdict[tuple[str, Closeness], list[tuple[str, str, Documents]]](list)
        for start, parts in lookups.items():
            for term, documents in self._index.starting_with(start, parts).items():
                word_and_field, _, column = term.partition(":")[2].partition("\n")
                word, _, field = word_and_field.partition(" ")
                if (closeness := query_word.closeness(word)) is not None:
                    ways[field, closeness].append((word, column, documents))
        return [
            _Found(
                Field(field),
                closeness,
                frozenset(word for word, _, _ in terms),
                ColumnPostings((column, documents) for _, column, documents in terms),
            )
            for (field, closeness), terms in ways.items()
        ]

    def _documents(self, found: _Found) -> Documents:
        documents = found.postings.documents
        return documents - self._redescribed if found.field is Field.COMMENT else documents

    def _is_seen(self, found: _Found) -> bool:
        return not found.field.is_column_field and self._documents(found).intersect(self._visible)

    def _tier(self, query_word: QueryWord, alike: Sequence[_Found]) -> Tier:
        field, closeness, *_ = alike[0]
        points, where = FIELDS[field]
        verb = "nearly matches" if closeness is Closeness.TYPO else "matches"
        words = frozenset[str]().union(*(each.words for each in alike))
        column = ColumnMatch(field, words, [each.postings for each in alike])
        reason = f'{where} {verb} "{query_word.word}".'
        documents = union(map(self._documents, alike))
        return Tier(
            points + closeness, documents, reason, column if field.is_column_field else None
        )


def _parts_in(lookups: _Lookups) -> list[str]:
    return list(dict.fromkeys(part for parts in lookups.values() for part in parts))


def _weigh(found: Sequence[_Found]) -> int:
    return 600 + sum(100 * len(each.words) + each.postings.size_bytes for each in found)
