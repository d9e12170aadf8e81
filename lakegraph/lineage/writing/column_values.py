"""Column lineage as it is stored."""

import hashlib
from typing import Any

import orjson

from lakegraph.sources.records import ColumnLineage


def column_values(lineage: ColumnLineage) -> dict[str, Any]:
    """In one order and one JSON form, so that equal lineage compares equal with a stored row."""
    links = sorted(lineage.links, key=lambda link: (link.to or (), link.column, link.is_indirect))
    return {
        "links": [[list(column), to and list(to), indirect] for column, to, indirect in links],
        "is_complete": lineage.is_complete,
        "confidence": lineage.confidence,
    }


def digest_of(value: object) -> str:
    return hashlib.blake2b(orjson.dumps(value), digest_size=12).hexdigest()
