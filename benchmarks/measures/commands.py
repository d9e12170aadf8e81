"""The command line: its start, and each command that fills a store, first and unchanged."""

import statistics
import subprocess
import sys
import time
from collections.abc import Iterator

from benchmarks.figures import Figure, ms
from benchmarks.fleet import SIZES, STORES, built, new_folder

COLUMNS = ["First", "Unchanged", "Unchanged against first"]
# A company so small that a command on it takes only the time to start.
TINY = 20
# A load that adds less to the start is lost in how much that varies, and is left out.
SHORTEST_SECONDS = 0.5
ROUNDS = 3
LIBRARIES = "import sqlalchemy, pydantic, typer"


def measure() -> Iterator[Figure]:
    for store in STORES:
        start = built(store, TINY)
        for size in SIZES:
            full = built(store, size)
            for name in full.first:
                first = full.first[name].seconds - start.first[name].seconds
                unchanged = max(0, full.unchanged[name].seconds - start.unchanged[name].seconds)
                if first < SHORTEST_SECONDS:
                    continue
                cells = f"{ms(first)} | {ms(unchanged)} | {unchanged / first:.2f}×"
                yield Figure(f"`{name}`, {full.deployment}", cells, None, 0.15, unchanged / first)
    yield from starts()


def starts() -> Iterator[Figure]:
    tiny, folder = built("SQLite", TINY), new_folder()
    deployment = tiny.deployment
    with deployment.serving() as served:
        server = ["--url", f"http://127.0.0.1:{served.gateway.port}"]
        token = {"LAKEGRAPH_TOKEN": served.gateway.token("steward")}
        table = ".".join(deployment.company.lake_tables[-1].path)
        commands = {
            "--version": ["--version"],
            "token": ["token", "ada"],
            "check --url": ["check", "drop", table, *server],
            **deployment.loads(),
        }
        for name, arguments in commands.items():
            ours, theirs = [], []
            for _ in range(ROUNDS):
                ours.append(deployment.run(folder, *arguments, statuses=(0, 1), env=token).seconds)
                theirs.append(_import_libraries())
            seconds, yardstick = statistics.median(ours), statistics.median(theirs)
            cells = f"{ms(seconds)}, {seconds / yardstick:.1f}× importing three libraries | |"
            yield Figure(f"The start of `{name}`", cells)


def _import_libraries() -> float:
    began = time.perf_counter()
    subprocess.run([sys.executable, "-c", LIBRARIES], check=True)
    return time.perf_counter() - began
