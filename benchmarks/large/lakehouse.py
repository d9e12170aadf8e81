"""A seeded lakehouse of any size: its tables, who sees them, and its lineage.

It is made of regions of 50,000 tables, all alike in shape. A region has ten layers in each of ten
domains, and a table is made from four or five tables of the layer before it.
"""

import random
import zlib
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import NamedTuple

from lakegraph.model.entities import Field

CATALOG = "bench"
NAMESPACE = "bench://engine"
REGION = 50_000
LAYERS = DOMAINS = 10
LAYER = REGION // LAYERS
SCHEMA_TABLES = 200
# The first two layers of the first region are one schema.
LARGE_SCHEMA, LARGE_TABLES = "landing", 2 * LAYER
EDGES = 200_000
LINKS_PER_EDGE = 25
JOB_SHARE = 0.1
BUILT_AT = datetime(2025, 1, 1, tzinfo=UTC)

_TYPES = ("bigint", "varchar", "decimal(12,2)", "timestamp(3)", "boolean", "double", "date")
_SUBJECTS = ("order", "customer", "invoice", "payment", "product", "shipment", "store", "visit")
_ASPECTS = ("id", "name", "total", "status", "code", "at", "count", "ssn")
COLUMN_NAMES = [f"{subject}_{aspect}" for subject in _SUBJECTS for aspect in _ASPECTS]
COLUMNS = 30


class Build(NamedTuple):
    """How one table is made."""

    target: int
    origins: list[int]
    has_job: bool
    # For each origin: pairs of its column and the target's.
    links: list[list[tuple[str, str]]]


def schema_of(table: int) -> str:
    return LARGE_SCHEMA if table < LARGE_TABLES else f"s{table // SCHEMA_TABLES:04}"


def name_of(table: int) -> str:
    return f"{_SUBJECTS[table % 7]}_{table}"


def path_of(table: int) -> list[str]:
    return [CATALOG, schema_of(table), name_of(table)]


def number_of(name: str) -> int:
    return int(name.rpartition("_")[2])


def schemas(tables: int) -> list[str]:
    return [LARGE_SCHEMA, *map(schema_of, range(LARGE_TABLES, tables, SCHEMA_TABLES))]


def tables_in(schema: str) -> range:
    first = 0 if schema == LARGE_SCHEMA else int(schema[1:]) * SCHEMA_TABLES
    return range(first, first + (LARGE_TABLES if schema == LARGE_SCHEMA else SCHEMA_TABLES))


def column_names(table: int) -> list[str]:
    """The tables of one domain share most of theirs."""
    first = table % LAYER // (LAYER // DOMAINS) + table % 3
    return COLUMN_NAMES[first : first + COLUMNS]


def is_restricted(user: str) -> bool:
    return not user.startswith("all-")


def is_shown(table: int, user: str) -> bool:
    if user.startswith("few-"):
        return table % 100 == 0
    return not is_restricted(user) or table % 10 != zlib.crc32(user.encode()) % 10


def fields_of(table: int) -> list[Field]:
    return [
        Field(name, _TYPES[len(name) % 7], at > 0, f"The {name}." if at % 3 == 0 else None)
        for at, name in enumerate(column_names(table))
    ]


def builds(region: int, *, with_links: bool) -> Iterator[Build]:
    shape, mapping = random.Random(region), random.Random(-region - 1)
    per_domain = LAYER // DOMAINS
    # A job's table has one edge more, from the job.
    mean_origins = EDGES / (REGION - LAYER) - JOB_SHARE
    for target in range(region * REGION + LAYER, (region + 1) * REGION):
        before = target - target % LAYER - LAYER
        own_domain = before + target % LAYER // per_domain * per_domain
        origins: set[int] = set()
        count = int(mean_origins) + (shape.random() < mean_origins % 1)
        while len(origins) < count:
            is_near = shape.random() < 0.7
            first, size = (own_domain, per_domain) if is_near else (before, LAYER)
            origins.add(first + shape.randrange(size))
        links = (
            [_links(mapping, origin, target) for origin in sorted(origins)] if with_links else []
        )
        yield Build(target, sorted(origins), shape.random() < JOB_SHARE, links)


def _links(chance: random.Random, origin: int, target: int) -> list[tuple[str, str]]:
    """A column keeps its name where the target has that, but for one in twenty."""
    targets = column_names(target)
    return [
        (name, name if name in targets and chance.random() > 0.05 else chance.choice(targets))
        for name in chance.sample(column_names(origin), LINKS_PER_EDGE)
    ]
