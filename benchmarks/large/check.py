"""What the evidence behind a change check and behind `usage` costs, on PostgreSQL."""

import random
from collections.abc import Iterator

from benchmarks.figures import Figure, as_long, in_turns, medians
from benchmarks.large import lakehouse, queries
from benchmarks.large.stores import postgresql_store, sections
from benchmarks.servers import serving

TARGETS = 10
# Those of the last layer have nothing downstream, so a check of one is all evidence.
LEAVES = range(lakehouse.REGION * 9 // 10, lakehouse.REGION)


def measure() -> Iterator[Figure]:
    leaves = random.Random(4).sample(LEAVES, TARGETS)
    with postgresql_store() as url, serving(sections(1, url)) as gateway:
        client = gateway.client("all-reader")
        client.data(queries.page(0))
        timers = {
            "check": lambda table: client.seconds(queries.check(table)),
            "usage": lambda table: client.seconds(queries.of_table(table, "usage { queryCount }")),
            "page": lambda table: client.seconds(queries.page(table - 1)),
        }
        first, warm = (medians(in_turns(timers, leaves, rounds)) for rounds in (0, 5))
    for name, what in (("check", "A check that finds nothing"), ("usage", "Usage with no log")):
        yield as_long(f"{what}, on PostgreSQL, against a table page", warm[name], warm["page"])
        yield as_long("The same, the first time that each is asked for", first[name], first["page"])
