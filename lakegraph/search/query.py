"""What was typed, as words, and how closely each word of a document answers one of them."""

import os
import string
from dataclasses import dataclass, field
from enum import IntEnum
from functools import lru_cache

import snowballstemmer

from lakegraph.search.words import chunks, singular

SHORTEST_PREFIX = 2
MISSPELT_LENGTHS = range(5, 25)
_STOP_WORDS = frozenset(
    {"a", "an", "and", "are", "between", "by", "for", "from", "in", "is", "not", "of", "on", "or"}
    | {"per", "the", "to", "with"}
)


class Closeness(IntEnum):
    """Added to a field's points. As a share, it would let trust outweigh which field it is."""

    SAME = 0
    # As `bounced` is to `bounce`.
    RELATED = -15
    PREFIX = -25
    TYPO = -40


@dataclass(eq=False)
class Sought:
    word: str
    # The chunk that it was split from. `hubspot` answers both words of `HubSpot`.
    whole: str
    # The words that it may be a misspelling of.
    corrections: set[str] = field(default_factory=set)

    @property
    def may_be_prefix(self) -> bool:
        return len(self.word) >= SHORTEST_PREFIX and not self.word.isdigit()

    @property
    def may_be_misspelt(self) -> bool:
        return len(self.word) in MISSPELT_LENGTHS and self.word.isalpha()

    def closeness(self, word: str) -> Closeness | None:
        if word in (self.word, self.whole) or singular(word) == singular(self.word):
            return Closeness.SAME
        if _stem(word) == _stem(self.word):
            return Closeness.RELATED
        if self.may_be_prefix and word.startswith(self.word):
            return Closeness.PREFIX
        return Closeness.TYPO if word in self.corrections else None


def sought_in(text: str) -> list[Sought]:
    found = {word: Sought(word, "".join(chunk)) for chunk in chunks(text) for word in chunk}
    return [each for each in found.values() if each.word not in _STOP_WORDS] or [*found.values()]


def root_of(word: str) -> str:
    """What all its forms begin with."""
    root = os.path.commonprefix([word, _stem(word), singular(word)])  # noqa: RUF071
    return root[:-1] if len(root) > 3 and root.endswith(("e", "i", "y")) else root


def corrections_of(word: str) -> set[str]:
    """With a letter left out, added, mistaken or swapped with the next, in either number."""
    letters = {*string.ascii_lowercase, *word}
    cuts = [(word[:at], word[at:]) for at in range(len(word) + 1)]
    near = {
        *(left + right[1:] for left, right in cuts),
        *(left + right[1:2] + right[:1] + right[2:] for left, right in cuts),
        *(left + new + right[skip:] for left, right in cuts for new in letters for skip in (0, 1)),
    }
    return near.union(map(_other_number, near))


def _other_number(word: str) -> str:
    if word.endswith("ies"):
        return word[:-3] + "y"
    if word.endswith("s"):
        return word[:-1]
    return word[:-1] + "ies" if word.endswith("y") and word[-2] not in "aeiou" else word + "s"


@lru_cache(maxsize=50_000)
def _stem(word: str) -> str:
    # A stemmer keeps state, and this may run on any thread.
    return str(snowballstemmer.stemmer("english").stemWord(word))
