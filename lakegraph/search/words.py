"""Text as words. The index and a search split and fold it alike, and nothing in it is syntax."""

import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise

MAX_WORD_CHARACTERS = 64
# Letters that Unicode does not take apart.
_PLAIN = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "\u0131": "i", "æ": "ae", "œ": "oe"})
# Chinese and Japanese have no spaces, so each character stands alone.
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
_CHUNK = re.compile(rf"[{_UNSPACED}]|[^\W_{_UNSPACED}]+")
_RUNS = re.compile(r"\d+|\D+")


def chunks(text: str) -> Iterator[tuple[str, ...]]:
    """What stands between spaces and punctuation, each as its words: `orderId` has two."""
    if not text.isascii():
        apart = unicodedata.normalize("NFKD", text)
        text = "".join(letter for letter in apart if not unicodedata.combining(letter))
    return map(_split, (chunk[:MAX_WORD_CHARACTERS] for chunk in _CHUNK.findall(text)))


def words_in_order(text: str) -> list[str]:
    return [word for chunk in chunks(text) for word in chunk]


def words_of(text: str) -> frozenset[str]:
    """With each chunk whole as well, so that `hubspot` finds `HubSpot`."""
    return _remembered_words(text) if len(text) <= MAX_WORD_CHARACTERS else _words(text)


def run_together(text: str) -> str:
    """The same for `Order Items` and `order_item`."""
    return "".join(map(singular, words_in_order(text)))


def singular(word: str) -> str:
    """Only for comparing: both numbers give the same, which need not be a word."""
    if len(word) <= 2:
        return word
    if word.endswith(("ies", "ie")):
        return word.removesuffix("s")[:-2] + "y"
    if word.endswith(("ses", "xes", "zes", "ches", "shes")):
        word = word[:-2]
    elif word.endswith(("se", "xe", "ze", "che", "she")):
        word = word[:-1]
    return word if word.endswith("ss") else word.removesuffix("s")


def _words(text: str) -> frozenset[str]:
    return frozenset(word for chunk in chunks(text) for word in (*chunk, "".join(chunk)))


_remembered_words = lru_cache(maxsize=8192)(_words)


@lru_cache(maxsize=8192)
def _split(chunk: str) -> tuple[str, ...]:
    starts = [at for at in range(1, len(chunk)) if _starts_a_word(chunk, at)]
    words: list[str] = []
    for start, end in pairwise([0, *starts, len(chunk)]):
        runs = _RUNS.findall(part := chunk[start:end].casefold().translate(_PLAIN))
        # `s3` and `b2b` stay whole, and `sales2024` does not.
        words += runs if min(map(len, runs)) > 1 else [part]
    return tuple(words)


def _starts_a_word(chunk: str, at: int) -> bool:
    """As in `orderId` and `HTTPLog`, and not in `URLs`."""
    before, rest = chunk[at - 1], chunk[at + 1 :]
    follows_acronym = before.isupper() and rest[:1].islower() and rest != "s"
    return chunk[at].isupper() and (before.islower() or follows_acronym)
