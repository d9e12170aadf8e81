"""Reads an entry's config, tags and owners, whose place in the manifest varies by dbt version."""

from collections.abc import Iterable
from typing import Any

from lakegraph.model.annotations import Owner, OwnerKind
from lakegraph.sources.loose import first_label, flattened, labels, mapping, text


def unquoted(name: str) -> str:
    """Strip the quotes that people write into a name that needs them."""
    return name[1:-1] if len(name) > 2 and name[0] + name[-1] in ('""', "``", "[]") else name


def first_text(entries: Iterable[dict[str, Any]], key: str) -> str | None:
    return next((found for entry in entries if (found := text(entry.get(key)))), None)


def config(entry: dict[str, Any], key: str) -> object:
    return mapping(entry.get("config")).get(key)


def meta(entry: dict[str, Any], key: str) -> object:
    """Look up a `meta` key in each place where it can be. dbt has moved `meta` between versions,
    and a source's tables inherit their source's.
    """
    places = (entry.get("meta"), config(entry, "meta"), entry.get("source_meta"))
    return next((value for place in places if (value := mapping(place).get(key))), None)


def tags(entry: dict[str, Any]) -> list[str]:
    return labels(entry.get("tags"), config(entry, "tags"))


def owners(value: object, kind: OwnerKind = OwnerKind.USER) -> list[Owner]:
    """Read owners from a name, an object with a name or email address, or a list of either."""
    names = labels(
        [
            first_label(item.get("name"), item.get("email")) if isinstance(item, dict) else item
            for item in flattened([value])
        ]
    )
    return [
        Owner(OwnerKind.GROUP if name.startswith("@") else kind, bare)
        for name in names
        if (bare := name.removeprefix("@").strip())
    ]
