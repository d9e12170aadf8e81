"""The other kinds of source that read files, loaded by the `sync` mutation: first and unchanged."""

from collections.abc import Iterator

from benchmarks.company import Company
from benchmarks.figures import Figure, ms
from benchmarks.fleet import STORES, new_folder, new_store
from benchmarks.servers import Ask, Client, serving
from benchmarks.source_files import WRITERS

SIZES = (50, 500)
COLUMNS = [*(f"{store}, {size}" for store in STORES for size in SIZES), "Unchanged against first"]
SYNC = "mutation($name: String!) { sync(input: {names: [$name]}) { syncs { state } } }"


def measure() -> Iterator[Figure]:
    tables, sources = iter(Company(2 * (sum(SIZES) + 5)).built_tables), {}
    # The first of each kind is not timed, since it imports the reader.
    for size in (5, *SIZES):
        some = [next(tables) for _ in range(size)]
        for number, write in enumerate(WRITERS.values()):
            settings = write(folder := new_folder(), some) | {"path": folder}
            sources[f"s{number}_{size}"] = settings | {"sync_interval_seconds": 0}
    taken = {}
    for store in STORES:
        with serving({"store": {"url": new_store(store)}, "sources": sources}) as gateway:
            admin = gateway.client("ada", "platform_admin")
            taken |= {
                (store, name): (sync_seconds(admin, name), sync_seconds(admin, name))
                for name in sources
            }
    for number, kind in enumerate(WRITERS):
        pairs = [taken[store, f"s{number}_{size}"] for store in STORES for size in SIZES]
        worst = max(unchanged / first for first, unchanged in pairs)
        cells = [f"{ms(first)}, {ms(unchanged)}" for first, unchanged in pairs]
        yield Figure(kind, " | ".join([*cells, f"{worst:.2f}×"]), None, 0.15, worst)


def sync_seconds(admin: Client, name: str) -> float:
    seconds, reply = admin.ask(Ask(SYNC, {"name": name}))
    if reply["sync"]["syncs"] != [{"state": "SUCCEEDED"}]:
        raise RuntimeError(f"{name}: {reply}")
    return seconds
