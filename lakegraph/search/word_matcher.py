"""Looks up each word of a query in the index, and scores the ways in which it can match."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from typing import NamedTuple, TypeAlias

from lakegraph.model.batches import grouped_pairs
from lakegraph.search.checker import Checker
from lakegraph.search.facts import held_by
from lakegraph.search.fields import ColumnMatch, Field
from lakegraph.search.query import Closeness, QueryWord, corrections_of
from lakegraph.search.ranking import Factor, Tier
from lakegraph.search.words import forms_of
from lakegraph.store.search_index import ColumnPostings, Documents, Key, Range, union
from lakegraph.store.search_parts import beginning_of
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
    Field.OWNER: (30, "An owner's name"),
    Field.COLUMN_DESCRIPTION: (20, "The description of its column {column}"),
}


class _Found(NamedTuple):
    """The indexed words that match a query word in one field and equally closely."""

    field: Field
    closeness: Closeness
    words: frozenset[str]
    postings: ColumnPostings


# The starts of some terms, each with a part that may have such terms.
_Lookups: TypeAlias = Iterable[tuple[str, str]]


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
            wanted += (part for key in self._keys for _, part in _whole(key, word.forms))
        await self._index.load(wanted)

    async def factor(self, query_word: QueryWord) -> Factor:
        """Make the factor of one loaded word, with a tier for each field and closeness."""
        alone = replace(query_word, forms=forms_of(query_word.word))
        found = [each for key in self._keys for each in await self._find_alone(key, alone)]
        for key in self._keys:
            found += self._read(query_word, _whole(key, query_word.forms - alone.forms))
        # Only documents known to be visible decide this, or its effect would reveal a hidden word.
        if query_word.may_be_misspelt and not any(map(self._is_seen, found)):
            found += [each for key in self._keys for each in await self._find_typos(key, alone)]
        found = [each for each in found if each.field in self._fields]
        ways = grouped_pairs(((each.field, each.closeness), each) for each in found)
        tiers = [self._tier(query_word, ways[way]) for way in sorted(ways)]
        # Too many numbers begin with a digit or two to look them all up.
        is_too_short = query_word.is_unfinished and not query_word.may_be_prefix
        return Factor(self._checker.split_by_check(tiers), is_required=not is_too_short)

    async def in_container(self, word: str) -> Documents:
        lookups = _whole(Key.WORD, [word])
        await self._index.load(part for _, part in lookups)
        found = self._read(QueryWord(word, {word}), lookups)
        return union(each.postings.documents for each in found if each.field is Field.CONTAINER)

    async def _find_alone(self, key: Key, query_word: QueryWord) -> list[_Found]:
        """Find what a word matches whatever its neighbours are. That is kept for other searches."""
        start = query_word.start
        lookups = _whole(key, (w for w in query_word.forms if not (start and w.startswith(start))))
        if start:
            lookups += ((key.term(start), p) for p in await self._index.parts_of_words(key, start))
        await self._index.load(parts := sorted({part for _, part in lookups}))
        name = (key, query_word.word, query_word.is_unfinished)
        return self._index.derived(name, parts, partial(self._read, query_word, lookups), _weigh)

    async def _find_typos(self, key: Key, query_word: QueryWord) -> list[_Found]:
        def read() -> list[_Found]:
            corrected = replace(query_word, corrections=corrections_of(query_word.word))
            words = corrected.corrections - query_word.forms
            return self._read(corrected, (each for each in _whole(key, words) if each[1] in known))

        parts = await self._index.existing(_parts_of_corrections(key, query_word.word))
        await self._index.load(known := set(parts))
        found = self._index.derived((key, query_word.word, "typos"), parts, read, _weigh)
        return [each for each in found if each.closeness is Closeness.TYPO]

    def _read(self, query_word: QueryWord, lookups: _Lookups) -> list[_Found]:
        ways = defaultdict[tuple[str, Closeness], list[tuple[str, str, Documents]]](list)
        for start, part in lookups:
            for term, documents in self._index.starting_with(start, part).items():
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
        if found.field is Field.OWNER:
            return documents | held_by(self._index, documents, Range.SCHEMAS, Range.ENTITIES)
        return documents - self._redescribed if found.field is Field.COMMENT else documents

    def _is_seen(self, found: _Found) -> bool:
        is_counted = found.field in self._fields and not found.field.is_column_field
        return is_counted and self._documents(found).intersect(self._visible)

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


def _whole(key: Key, words: Iterable[str]) -> list[tuple[str, str]]:
    """Return the lookups of whole words."""
    start = key.term("")
    return [(f"{start}{word} ", start + beginning_of(word)) for word in words]


@lru_cache(maxsize=256)
def _parts_of_corrections(key: Key, word: str) -> frozenset[str]:
    return frozenset(map(key.term, set(map(beginning_of, corrections_of(word)))))


def _weigh(found: Sequence[_Found]) -> int:
    return 600 + sum(100 * len(each.words) + each.postings.size_bytes for each in found)
