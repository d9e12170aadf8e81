"""Quotes identifiers and string literals, so that neither can inject SQL into a statement."""

from collections.abc import Iterable

from lakegraph.model.paths import quoted


def identifier(*parts: str) -> str:
    return ".".join(map(quoted, parts))


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def one_of(column: str, values: Iterable[str]) -> str:
    return f"{column} IN ({', '.join(map(literal, sorted(values)))})"
