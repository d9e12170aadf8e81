"""Formats and parses dotted names, such as `catalog.schema.table`."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from lakegraph.model.errors import BadInput

_PART = re.compile(r'\s*(?:"((?:[^"]|"")+)"\s*|`((?:[^`]|``)+)`\s*|([^."`\s][^."]*))(\.|\Z)')


class TablePath(NamedTuple):
    catalog: str
    schema: str
    table: str


def quoted(part: str) -> str:
    return '"' + part.replace('"', '""') + '"'


def qualified_name(parts: Iterable[str]) -> str:
    """Join parts with dots, quoting only a part that would not otherwise parse back."""
    return ".".join(
        quoted(part) if "." in part or '"' in part or part != part.strip(" `") else part
        for part in parts
    )


def column_path(parts: Iterable[str]) -> str:
    return ".".join([p if p.isidentifier() and p.isascii() else quoted(p) for p in parts])


def folded_path(parts: Iterable[str]) -> str:
    """Return a lower-cased key, under which names that differ only by case are the same."""
    return qualified_name(parts).lower()


def overlap(one: str, other: str) -> bool:
    """Tell whether two dotted paths are equal, or one is a field inside the other."""
    return f"{one}.".startswith(f"{other}.") or f"{other}.".startswith(f"{one}.")


def split_name(text: str) -> tuple[str, ...]:
    parts: list[str] = []
    position = 0
    while match := _PART.match(text, position):
        in_quotes, in_backticks, plain, separator = match.groups()
        if in_quotes:
            parts.append(in_quotes.replace('""', '"'))
        else:
            parts.append(plain.rstrip() if plain else in_backticks.replace("``", "`"))
        if not separator:
            return tuple(parts)
        position = match.end()
    raise BadInput(f"{text!r} has an empty part or an unmatched quote at character {position + 1}.")
