"""Turns the text of a search into the factors that match and rank by it."""

import re
from collections.abc import Iterator

from lakegraph.search.fields import Field
from lakegraph.search.index import OpenIndex
from lakegraph.search.query import parse_query
from lakegraph.search.ranking import Factor, Tier
from lakegraph.search.signals import brevity, quality
from lakegraph.search.word_matcher import WordMatcher
from lakegraph.search.words import normalized_name, words_in_order
from lakegraph.store.search_index import Flag, Key
from lakegraph.store.search_parts import part_of

WHOLE_NAME_POINTS = 15
QUALIFIED_NAME_POINTS = 150
_SEPARATOR = re.compile(r"[.\s]+")


async def text_factors(index: OpenIndex, text: str, *, is_being_typed: bool) -> list[Factor]:
    redescribed = index.facts.flagged(Flag.REDESCRIBED)
    fields = [Field.NAME, Field.CONTAINER] if is_being_typed else list(Field)
    matcher = WordMatcher(index.view, fields, index.candidates.certain, redescribed, index.checker)
    query, splits = parse_query(text, is_being_typed=is_being_typed), dict(_splits(text))
    await matcher.load(query, (part_of(Key.NAME.term(n)) for n in (normalized_name(text), *splits)))
    words = [await matcher.factor(word) for word in query]
    if not any(word.is_required for word in words):
        return [Factor([tier for word in words for tier in word.tiers], is_required=True)]
    named = await index.filters.documents_with(Key.NAME, normalized_name(text))
    name_tiers = [Tier(WHOLE_NAME_POINTS, named, "That is its whole name.")]
    for name, container_words in reversed(splits.items()):
        qualified = await index.filters.documents_with(Key.NAME, name)
        for word in container_words if qualified else ():
            qualified &= await matcher.in_container(word)
        name_tiers.append(Tier(QUALIFIED_NAME_POINTS, qualified, "That is its qualified name."))
        # The reading with the shortest name wins. Only what is known to be visible decides that.
        if qualified.intersect(index.candidates.certain):
            break
    return [*words, Factor(name_tiers), brevity(index.facts), quality(index.facts)]


def _splits(text: str) -> Iterator[tuple[str, list[str]]]:
    """Yield each way to read the text as a name, and the words of its container before that.

    A space may stand for a dot, so `sales customers` is `sales.customers`.
    """
    for separator in _SEPARATOR.finditer(text):
        container, name = text[: separator.start()], normalized_name(text[separator.end() :])
        if name and (words := words_in_order(container)):
            yield name, words
