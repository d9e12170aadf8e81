"""Reads the free-form `meta` of a node or a column, in a form that can be stored and sent."""

import math
from collections.abc import Sequence

from lakegraph.model.text import made_storable
from lakegraph.sources import coerce
from lakegraph.sources.coerce import Json
from lakegraph.sources.dbt.manifest import config_of

MAX_DEPTH = 32


def whole_meta(entries: Sequence[Json]) -> dict[str, object]:
    """Merge the `meta` of several entries. The first that has a key decides, as in `meta_of`."""
    merged: dict[str, object] = {}
    for entry in entries:
        for place in (entry.get("meta"), config_of(entry, "meta"), entry.get("source_meta")):
            for key, value in coerce.mapping(place).items():
                merged.setdefault(made_storable(key), _storable(value, 1))
    return merged


def _storable(value: object, depth: int) -> object:
    """Turn the numbers that JSON cannot carry into text, and what is nested too deep into null."""
    match value:
        case str():
            return made_storable(value)
        case dict() | list() if depth >= MAX_DEPTH:
            return None
        case dict():
            return {made_storable(key): _storable(each, depth + 1) for key, each in value.items()}
        case list():
            return [_storable(each, depth + 1) for each in value]
        case int() if abs(value) >= 2**63:
            return str(value)
        case float() if not math.isfinite(value):
            return str(value)
    return value
