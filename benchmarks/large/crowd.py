"""500 callers at once: the server's memory, and what the engine is asked."""

import random
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.figures import Figure
from benchmarks.large import lakehouse, queries
from benchmarks.large.stores import on_sqlite
from benchmarks.servers import STATE, Client, serving

CALLERS = 500
MEGABYTES = {1: 500, 10: 1_500}


def measure() -> Iterator[Figure]:
    for regions, target in MEGABYTES.items():
        with tempfile.TemporaryDirectory(dir=STATE) as folder:
            config, tally = on_sqlite(regions), Path(folder) / "tally"
            config["engines"]["generated"]["tally"] = tally
            with serving(config) as gateway:
                users = [f"user-{number}" for number in range(CALLERS)]
                clients = {user: gateway.client(user) for user in users}
                for round_ in range(3):
                    for user, client in clients.items():
                        visit(client, user, regions, round_)
                peak = gateway.peak_megabytes()
                what = (
                    f"Peak memory with {CALLERS} callers, at {regions * lakehouse.REGION:,} tables"
                )
                yield Figure(what, f"{peak:.0f} MB", at_most=target, value=peak)
                if regions == 1:
                    yield statement_rate(clients, tally)


def visit(client: Client, user: str, regions: int, round_: int) -> None:
    """Lists a schema, opens one of its tables, and draws its lineage."""
    chance = random.Random(f"{user} {round_}")
    tables = chance.sample(range(regions * lakehouse.REGION), 20)
    table = next(table for table in tables if lakehouse.is_shown(table, user))
    client.seconds(queries.listing(lakehouse.schema_of(table), None))
    client.seconds(queries.page(table))
    client.seconds(queries.around(table))


def statement_rate(clients: dict[str, Client], tally: Path) -> Figure:
    before, began = tally.stat().st_size, time.monotonic()
    for number, (user, client) in enumerate(clients.items()):
        time.sleep(max(0, began + 60 * number / CALLERS - time.monotonic()))
        visit(client, user, 1, round_=3)
    rate = (tally.stat().st_size - before) * 60 / max(60, time.monotonic() - began)
    what = f"Engine statements, with each of {CALLERS} callers at a new table every minute"
    return Figure(what, f"{rate:,.0f} a minute")
