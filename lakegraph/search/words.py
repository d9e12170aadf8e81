"""Splits text into words, in the same way for the index and for a query. Nothing is syntax."""

import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise

MAX_WORD_CHARACTERS = 64
# Letters that Unicode does not decompose.
_PLAIN = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "\u0131": "i", "æ": "ae", "œ": "oe"})
# Chinese and Japanese have no spaces, so each character stands alone.
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
# In the scripts of India and Thailand, and in kana, a mark makes another word.
_SPELT_WITH_MARKS = "\u0900-\u0963\u0966-\u0eff"
_KEPT_MARK = re.compile(f"[{_SPELT_WITH_MARKS}\u3099\u309a]")
_CHUNK = re.compile(rf"[{_UNSPACED}]|(?:[^\W_{_UNSPACED}]|[{_SPELT_WITH_MARKS}])+")
_NOT_PLURAL = ("news", "https", "ios", "its", "has", "was")
_RUNS = re.compile(r"\d+|\D+")


def chunks(text: str) -> Iterator[tuple[str, ...]]:
    """Split at spaces and punctuation, and yield each chunk as its words: `orderId` has two."""
    if not text.isascii():
        decomposed = unicodedata.normalize("NFKD", text)
        kept = (
            each for each in decomposed if not unicodedata.combining(each) or _KEPT_MARK.match(each)
        )
        text = unicodedata.normalize("NFC", "".join(kept))
    return map(_split, (chunk[:MAX_WORD_CHARACTERS] for chunk in _CHUNK.findall(text)))


def words_in_order(text: str) -> list[str]:
    return [word for chunk in chunks(text) for word in chunk]


def words_of(text: str) -> frozenset[str]:
    """Return the words, and each chunk as one word too, so that `hubspot` finds `HubSpot`."""
    return _cached_words(text) if len(text) <= MAX_WORD_CHARACTERS else _words(text)


@lru_cache(maxsize=8192)
def name_words(name: str) -> frozenset[str]:
    """Return the words, and each adjacent pair joined, so that `userid` finds `user_id`."""
    pairs = pairwise(words_in_order(name))
    return words_of(name).union(a + b for a, b in pairs if not (a.isdigit() or b.isdigit()))


def normalized_name(text: str) -> str:
    """Join a name's words in the singular, so that `Order Items` equals `order_item`."""
    return "".join(map(singular, words_in_order(text)))


def initials(name: str) -> str:
    """Return the start of a name's sort key. Sorting by this first keeps the order of names."""
    return name.casefold()[:2]


def singular(word: str) -> str:
    """Return the likeliest singular. `forms_of` returns every possible one."""
    if len(word) < 3 or not word.endswith("s") or word.endswith("ss") or word in _NOT_PLURAL:
        return word
    if len(word) > 4 and word.endswith("ies"):
        return word[:-3] + "y"
    return word[:-2] if word.endswith(("sses", "xes", "ches", "shes")) else word[:-1]


def plural(word: str) -> str:
    if word.endswith("y") and word[-2:-1] not in "aeiou":
        return word[:-1] + "ies"
    return word + "es" if word.endswith(("s", "x", "z", "ch", "sh")) else word + "s"


def forms_of(word: str) -> set[str]:
    """Return the possible singulars and plurals. Those that are not real words match nothing."""
    forms = {word, plural(word), f"{word}s"}.difference(_NOT_PLURAL) | {word}
    if singular(word) != word:
        forms |= {singular(word), word[:-1]}
    return forms | ({word[:-2]} if len(word) > 4 and word.endswith(("ses", "oes")) else set())


def _words(text: str) -> frozenset[str]:
    return frozenset(word for chunk in chunks(text) for word in (*chunk, "".join(chunk)))


_cached_words = lru_cache(maxsize=8192)(_words)


@lru_cache(maxsize=8192)
def _split(chunk: str) -> tuple[str, ...]:
    starts = [at for at in range(1, len(chunk)) if _starts_a_word(chunk, at)]
    words: list[str] = []
    for start, end in pairwise([0, *starts, len(chunk)]):
        runs = _RUNS.findall(chunk[start:end].casefold().translate(_PLAIN))
        words.append(runs[0])
        for before, run in pairwise(runs):
            # `s3` and `b2b` stay whole, and `sales2024q1` has three.
            if min(len(before), len(run)) > 1 or (before.isdigit() and len(before) > 3):
                words.append(run)
            else:
                words[-1] += run
    return tuple(words)


def _starts_a_word(chunk: str, at: int) -> bool:
    """Tell whether a word starts here, as in `orderId`, `HTTPLog` and `S3Bucket`, not `URLs`."""
    before, rest = chunk[at - 1], chunk[at + 1 :]
    is_capitalized = rest[:1].islower() and rest != "s"
    return chunk[at].isupper() and (before.islower() or is_capitalized)
