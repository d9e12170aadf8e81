"""Splits a query into words, and measures how closely an indexed word matches one of them."""

import os
import string
from dataclasses import dataclass, field
from enum import IntEnum
from functools import lru_cache
from itertools import pairwise

from Stemmer import Stemmer

from lakegraph.search.words import chunks, forms_of, plural, singular

SHORTEST_PREFIX = 2
SHORTEST_DIGIT_PREFIX = 3
SHORTEST_STEM = 4
MISSPELT_LENGTHS = range(5, 25)
_STOP_WORDS = frozenset(
    {"a", "an", "and", "are", "between", "by", "for", "from", "in", "is", "not", "of", "on", "or"}
    | {"per", "the", "to", "with"}
)


class Closeness(IntEnum):
    """The points added to a field's. As a multiplier, it would let trust outweigh the field."""

    SAME = 0
    # As `bounced` is to `bounce`.
    RELATED = -15
    PREFIX = -25
    TYPO = -40


@dataclass(eq=False)
class QueryWord:
    """One word of a query, with the indexed words that count as matching it."""

    word: str
    # Its singular and plural, also joined with its neighbours: `hubspot` matches both words of
    # `HubSpot` and of `hub spot`.
    forms: set[str]
    # It is the last word in a search box, and may be incomplete.
    is_unfinished: bool = False
    # The words that it may be a misspelling of.
    corrections: set[str] = field(default_factory=set)

    @property
    def may_be_prefix(self) -> bool:
        if self.word.isdigit():
            return self.is_unfinished and len(self.word) >= SHORTEST_DIGIT_PREFIX
        return self.is_unfinished or len(self.word) >= SHORTEST_PREFIX

    @property
    def may_be_misspelt(self) -> bool:
        return len(self.word) in MISSPELT_LENGTHS and self.word.isalpha()

    @property
    def start(self) -> str | None:
        """The prefix of every word that begins with this one, or that shares its stem."""
        if not self.may_be_prefix:
            return None
        root = os.path.commonprefix([self.word, _stem(self.word)]).removesuffix("i")  # noqa: RUF071
        return root if len(root) >= SHORTEST_STEM else self.word

    def closeness(self, word: str) -> Closeness | None:
        if word in self.forms:
            return Closeness.SAME
        may_be_related = len(self.word) >= SHORTEST_STEM and len(word) <= len(self.word) + 5
        if may_be_related and _stem(word) == _stem(self.word):
            return Closeness.RELATED
        if self.may_be_prefix and word.startswith(self.word):
            return Closeness.PREFIX
        return Closeness.TYPO if word in self.corrections else None


def parse_query(text: str, *, is_being_typed: bool = False) -> list[QueryWord]:
    parts = list(chunks(text))
    words = [word for chunk in parts for word in chunk]
    found = {word: QueryWord(word, forms_of(word)) for word in words}
    for neighbours in (*parts, *pairwise(words), words):
        if not all(map(str.isdigit, neighbours)):
            for word in neighbours:
                found[word].forms |= forms_of("".join(neighbours))
    if is_being_typed and words and text[-1].isalnum():
        found[words[-1]].is_unfinished = True
    significant = [s for s in found.values() if s.is_unfinished or s.word not in _STOP_WORDS]
    return significant or list(found.values())


def corrections_of(word: str) -> set[str]:
    """Return the words that are one typing error away, each in singular and plural."""
    letters = {*string.ascii_lowercase, *word}
    cuts = [(word[:at], word[at:]) for at in range(len(word) + 1)]
    near = {
        *(left + right[1:] for left, right in cuts),
        *(left + right[1:2] + right[:1] + right[2:] for left, right in cuts),
        *(left + new + right[skip:] for left, right in cuts for new in letters for skip in (0, 1)),
    }
    return near.union(map(singular if word.endswith("s") else plural, near))


@lru_cache(maxsize=50_000)
def _stem(word: str) -> str:
    # A stemmer keeps state, and this may run on any thread.
    return str(Stemmer("english").stemWord(word))
