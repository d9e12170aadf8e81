"""Tolerant readers for the parts of an input that may be absent or have the wrong shape."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any, TypeAlias, TypeVar

from lakegraph.model.errors import BadInput
from lakegraph.model.text import is_web_address, label, made_storable
from lakegraph.sources.table_names import MAX_NAME_CHARACTERS

T = TypeVar("T")
Json: TypeAlias = dict[str, Any]


def mapping(value: object) -> Json:
    return value if isinstance(value, dict) else {}


def text(value: object) -> str | None:
    if not isinstance(value, str) or not value.strip():
        return None
    # Most text is printable, which is quicker to check.
    return value if value.isprintable() else made_storable(value)


def count(value: object) -> int | None:
    """Return a whole number that a client can hold exactly, or None for anything else."""
    return value if type(value) is int and 0 <= value < 2**53 else None


def mappings(value: object) -> list[Json]:
    """Return the objects in a list, ignoring anything else."""
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def first_text(objects: Iterable[Mapping[str, Any]], key: str) -> str | None:
    return next(filter(None, (text(each.get(key)) for each in objects)), None)


def only(items: Iterable[T]) -> T | None:
    """Return the one distinct item, or None if there are several or none."""
    distinct = set(items)
    return distinct.pop() if len(distinct) == 1 else None


def title(*values: object) -> str | None:
    """Return the first value that is text, cut to the maximum length of a name."""
    return next((found.strip()[:MAX_NAME_CHARACTERS] for v in values if (found := text(v))), None)


def link(value: object) -> str | None:
    address = (text(value) or "").strip()
    return address if is_web_address(address) else None


def first_label(*values: object) -> str | None:
    return next(iter(labels(*values)), None)


def labels(*values: object) -> list[str]:
    """Return the distinct valid names among values that are each one name or a list of them."""
    found: dict[str, None] = {}
    for item in flattened(values):
        with suppress(BadInput):
            found[label(text(item) or "", ())] = None
    return list(found)


def flattened(values: Iterable[object]) -> list[object]:
    return [item for value in values for item in (value if isinstance(value, list) else [value])]
