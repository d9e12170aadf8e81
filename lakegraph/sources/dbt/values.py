"""Reads the parts of an artifact that may be absent, or of any shape, without harm."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from lakegraph.model.annotations import Owner, OwnerKind
from lakegraph.model.errors import BadInput
from lakegraph.model.labels import label
from lakegraph.model.text import made_storable


def mapping(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def text(value: object) -> str | None:
    return made_storable(value) if isinstance(value, str) and value.strip() else None


def unquoted(name: str) -> str:
    """People write the quotes into a name that needs them."""
    return name[1:-1] if len(name) > 2 and name[0] + name[-1] in ('""', "``", "[]") else name


def first_text(entries: Iterable[dict[str, Any]], key: str) -> str | None:
    return next((found for entry in entries if (found := text(entry.get(key)))), None)


def first_label(*values: object) -> str | None:
    return next(iter(labels(*values)), None)


def labels(*values: object) -> list[str]:
    """The distinct valid names among values that are each one name or a list of them."""
    found: dict[str, None] = {}
    for item in _flattened(values):
        with suppress(BadInput):
            found[label(text(item) or "", ())] = None
    return list(found)


def config(entry: dict[str, Any], key: str) -> object:
    return mapping(entry.get("config")).get(key)


def meta(entry: dict[str, Any], key: str) -> object:
    """dbt has moved `meta` between versions, and a source's tables inherit their source's."""
    places = (entry.get("meta"), config(entry, "meta"), entry.get("source_meta"))
    return next((value for place in places if (value := mapping(place).get(key))), None)


def tags(entry: dict[str, Any]) -> list[str]:
    return labels(entry.get("tags"), config(entry, "tags"))


def owners(value: object, kind: OwnerKind = OwnerKind.USER) -> list[Owner]:
    """From a name, an object with a name or an email address, or a list of either."""
    names = labels(
        [
            first_label(item.get("name"), item.get("email")) if isinstance(item, dict) else item
            for item in _flattened([value])
        ]
    )
    return [
        Owner(OwnerKind.GROUP if name.startswith("@") else kind, bare)
        for name in names
        if (bare := name.removeprefix("@").strip())
    ]


def _flattened(values: Iterable[object]) -> list[object]:
    return [item for value in values for item in (value if isinstance(value, list) else [value])]
