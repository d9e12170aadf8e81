"""Applying a sheet against single mutations, what another writer waits meanwhile, and exports."""

import random
import statistics
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx

from benchmarks.company import SEED
from benchmarks.deployment import Deployment, Served
from benchmarks.figures import Figure, as_long, ms, p95
from benchmarks.fleet import STORES, company_with_files, new_folder, new_store
from benchmarks.servers import Ask
from lakegraph.client import Client

# The number of datasets, and of a sheet's rows.
SIZES = {2_000: 1_000, 20_000: 10_000}
SINGLES = 200
DESCRIBE = """mutation($path: [String!]!, $text: String) {
    setDescription(input: {ref: {path: $path}, description: $text}) { __typename } }"""
BULK = """mutation($edits: [EntityEditInput!]!) {
    editEntities(input: {edits: $edits}) { applied } }"""


def measure() -> Iterator[Figure]:
    for store in STORES:
        for size, rows in SIZES.items():
            deployment, folder = (
                Deployment(*company_with_files(size), new_store(store)),
                new_folder(),
            )
            deployment.run(folder, "sync")
            with deployment.serving() as served:
                yield from _figures(served, rows, folder)


def _figures(served: Served, rows: int, folder: Path) -> Iterator[Figure]:
    paths = [[*t.path, c] for t in served.company.lake_tables for c in t.columns if "." not in c]
    random.Random(SEED).shuffle(paths)
    chosen, singles = sorted(paths[:rows]), paths[rows : rows + SINGLES]
    url, token = (
        f"http://127.0.0.1:{served.gateway.port}",
        served.gateway.token("steward", "steward"),
    )
    client, about = Client(url, token), f"{rows:,} rows, {served.deployment}"

    def describe(path: list[str]) -> float:
        return served.steward.seconds(Ask(DESCRIBE, {"path": path, "text": str(time.time())}))

    def apply(text: str, header: str = "description", suffix: str = "csv") -> float:
        lines = (f"{'.'.join(path)},{text.format(at)}\n" for at, path in enumerate(chosen))
        (file := folder / f"sheet.{suffix}").write_text(f"name,{header}\n{''.join(lines)}")
        began = time.perf_counter()
        report = client.apply(file)
        if not report.applied or len({each.subject for each in report.changes}) != rows:
            raise RuntimeError(report.problems[:5])
        return (time.perf_counter() - began) / rows

    for state in ("cold", "warm"):
        served.gateway.seconds_until_idle()
        single = statistics.median(map(describe, singles))
        served.gateway.seconds_until_idle()
        row = apply(f"Column {{}} when {state}")
        yield as_long(f"A row against `setDescription`, {state}, {about}", row, single, 0.2)

    served.gateway.seconds_until_idle()
    edits = [{"ref": {"path": path}, "description": "In bulk"} for path in chosen[:1_000]]
    edit = served.steward.seconds(Ask(BULK, {"edits": edits})) / len(edits)
    yield as_long(f"One of 1,000 edits of `editEntities`, {served.deployment}", edit, single, 0.2)

    served.gateway.seconds_until_idle()
    with ThreadPoolExecutor(1) as pool:
        applying, waits = (
            pool.submit(apply, "Text {0},t{0},user:ann", "description,tags,owners"),
            [],
        )
        while not applying.done():
            waits.append(describe(singles[len(waits) % SINGLES]))
            time.sleep(0.02)
    result = f"median {ms(statistics.median(waits))}, p95 {ms(p95(waits))}, most {ms(max(waits))}"
    yield Figure(f"Another writer during three cells a row, {about}", result)

    served.gateway.seconds_until_idle()
    for name in ("csv", "yaml", "xlsx"):
        first, whole = _exported(url, token, name)
        yield Figure(f"Export as {name}, {about}", f"first byte {ms(first)}, all {ms(whole)}")


def _exported(url: str, token: str, name: str) -> tuple[float, float]:
    with httpx.Client(headers={"Authorization": f"Bearer {token}"}, timeout=600) as http:
        began = time.perf_counter()
        with http.stream("GET", f"{url}/api/v1/metadata", params={"format": name}) as reply:
            times = [time.perf_counter() - began for _ in reply.raise_for_status().iter_bytes()]
    return times[0], times[-1]
