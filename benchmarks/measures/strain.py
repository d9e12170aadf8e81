"""Edits and searches while a large dbt project loads, and a check of a very long chain."""

import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from functools import partial
from itertools import pairwise

import orjson

from benchmarks import explorer
from benchmarks.company import BEGAN_AT, DATABASE_NAMESPACE, Table, run_event
from benchmarks.company_files import write_manifest
from benchmarks.deployment import Served, urn_of
from benchmarks.figures import Figure, ms
from benchmarks.fleet import SIZES, built, new_folder, new_store
from benchmarks.measures.sources import SYNC
from benchmarks.mix import Mix
from benchmarks.servers import Ask, serving
from lakegraph.model.batches import batched

MODELS = CHAIN = 5_000
PAUSE_SECONDS = 0.1
CHECK = "query($urn: String!) { checkChange(ref: {urn: $urn}, change: DROP) { safe truncated } }"


def measure() -> Iterator[Figure]:
    yield from loading("SQLite", by_server=False)
    yield from loading("PostgreSQL", by_server=True)
    yield from long_chain()


def loading(store: str, *, by_server: bool) -> Iterator[Figure]:
    deployment, folder = built(store, SIZES[-1]).deployment, new_folder()
    write_manifest(deployment.company, manifest := folder / "manifest.json", MODELS, "large")
    source = {"kind": "dbt", "path": manifest, "namespace": DATABASE_NAMESPACE}
    sources = {"large": source | {"sync_interval_seconds": 0}} if by_server else {}
    with serving(deployment.config | {"sources": sources}) as gateway:
        served = Served(deployment, gateway)
        if by_server:
            load = partial(served.steward.data, Ask(SYNC, {"name": "large"}))
        else:
            options = ["--name", "large", "--set", f"namespace={DATABASE_NAMESPACE}"]
            load = partial(deployment.run, folder, "ingest", "dbt", manifest, *options)
        mix = Mix(served)
        for _ in range(20):
            mix.send("search")
        mix.costs.clear()
        began = time.perf_counter()
        with ThreadPoolExecutor(1) as thread:
            loaded = thread.submit(load)
            while not loaded.done():
                mix.send("edit")
                mix.send("search")
                time.sleep(PAUSE_SECONDS)
            loaded.result()
        seconds = time.perf_counter() - began
    edit, search = (max(cost.seconds for cost in mix.costs[it]) for it in ("edit", "search"))
    how = "in the server" if by_server else "by `ingest`"
    measured = f"The longest edit and search while {MODELS:,} models load {how}, {deployment}"
    result = f"{ms(edit)} and {ms(search)}, in a load of {ms(seconds)}"
    yield Figure(measured, result, None, 1, max(edit, search))


def long_chain() -> Iterator[Figure]:
    tables = [Table(False, 0, "chain", f"step_{number}") for number in range(CHAIN + 1)]
    for origin, table in pairwise(tables):
        table.inputs, table.columns, table.origins = [origin], ["id"], {"id": origin}
    events = (run_event(t, BEGAN_AT + timedelta(seconds=n)) for n, t in enumerate(tables[1:]))
    with serving({"store": {"url": new_store("PostgreSQL")}}) as gateway:
        admin = gateway.client("ada", "platform_admin")
        for batch in batched(events, 500):
            admin.post("/api/v1/lineage/batch", orjson.dumps(batch))
        admin.data(explorer.search("step"))
        ask = Ask(CHECK, {"urn": urn_of(tables[0])})
        taken = [admin.ask(ask) for _ in range(2)]
        first, second = (ms(s) + " (cut short)" * it["checkChange"]["truncated"] for s, it in taken)
        result = f"{first}, then {second}, with a peak of {gateway.peak_megabytes():.0f} MB"
    yield Figure(f"`checkChange` at the head of a chain of {CHAIN:,} jobs, PostgreSQL", result)
