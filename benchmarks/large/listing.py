"""What access rules add to listing a large schema."""

import sys
from collections.abc import Iterator

from benchmarks.figures import Figure, as_long, in_turns, medians
from benchmarks.large import lakehouse, queries
from benchmarks.large.stores import on_sqlite
from benchmarks.servers import Ask, Client, serving

UNGUARDED = (sys.executable, "-m", "benchmarks.large.unguarded")


def measure() -> Iterator[Figure]:
    with serving(on_sqlite(1)) as guarded, serving(on_sqlite(1), UNGUARDED) as bare:
        clients = {"with": guarded.client("some-reader"), "without": bare.client("all-reader")}
        pages = {name: list(pages_of(client)) for name, client in clients.items()}

        def for_each_page(name: str) -> float:
            """The rules hide a tenth of the tables, which would flatter the total."""
            return sum(map(clients[name].seconds, pages[name])) / len(pages[name])

        timers = {name: lambda _, name=name: for_each_page(name) for name in clients}
        taken = medians(in_turns(timers, [None], 40))
    measure = "Listing 10,000 tables, each page of 1,000, against no access checks"
    yield as_long(measure, taken["with"], taken["without"], 1.2)


def pages_of(client: Client) -> Iterator[Ask]:
    at = {"hasNextPage": True, "endCursor": None}
    while at["hasNextPage"]:
        yield (ask := queries.listing(lakehouse.LARGE_SCHEMA, at["endCursor"]))
        at = client.data(ask)["catalog"]["schema"]["tables"]["pageInfo"]
