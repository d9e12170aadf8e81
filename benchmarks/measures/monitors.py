"""A monitoring pass, as the monitored and the due tables grow, and what it asks a real Trino."""

import statistics
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from typing import Any

from benchmarks.figures import Figure, ms
from benchmarks.fleet import new_folder, new_store
from tests.harness.events import outside
from tests.harness.gateway import Gateway
from tests.monitors.asking import certify, check, daily, health, incidents, run
from tests.services.listening_trino import ListeningTrino

COLUMNS = ["200 monitored", "2,000", "Ratio"]
SIZES, DUE, LATE, DAYS, ROUNDS = (200, 2_000), 20, 40, 30, 5
TRINO_TABLES, NAMESPACE = 20, "trino://warehouse:443"
RULES = {"impersonation": [{"original_user": ".*", "new_user": ".*"}]}
# The figures that must not grow with the monitored tables.
STEADY = ("nothing due", f"{DUE} due", f"{LATE} late")


def measure() -> Iterator[Figure]:
    small, large = map(_of_size, SIZES)
    for name, seconds in small.items():
        ratio = large[name] / seconds
        target = 2 if any(word in name for word in STEADY) else None
        yield Figure(name, f"{ms(seconds)} | {ms(large[name])} | {ratio:.1f}×", None, target, ratio)
    yield from _on_trino()


def _seconds(action: Callable[[], object]) -> float:
    began = time.perf_counter()
    action()
    return time.perf_counter() - began


def _pass(gateway: Gateway, due: int, in_hours: float = 0) -> float:
    began = time.perf_counter()
    if (checked := check(gateway, in_hours)) != due:
        raise RuntimeError(f"{checked} monitors were checked, and not {due}.")
    return time.perf_counter() - began


def _without_background(stack: ExitStack, sections: dict[str, Any]) -> Gateway:
    gateway = stack.enter_context(Gateway(new_folder(), sections))
    gateway.call(gateway._stop_background_work)
    return gateway


def _of_size(size: int) -> dict[str, float]:
    """Each table has a daily job, and a month of runs. The first few read one table."""
    with ExitStack() as stack:
        gateway = _without_background(stack, {"store": {"url": new_store("PostgreSQL")}})
        admin, source = gateway.admin, outside("db.source")
        tables = [outside(f"db.t{number}") for number in range(size)]
        admin.post(*daily("load", [], [source], 23, days=DAYS))
        for number, table in enumerate(tables):
            inputs, hours = ([source], 22) if number < LATE else ([], 3)
            admin.post(*daily(f"make_{number}", inputs, [table], hours, rows=1_000, days=DAYS))
        certify(admin, *({"name": table["name"]} for table in tables))
        taken = {"The first pass, which learns every table": _pass(gateway, size)}
        idle = [_pass(gateway, 0) for _ in range(ROUNDS * 4)]
        taken["A pass with nothing due"] = statistics.median(idle)
        written = []
        for start in range(LATE, LATE + DUE * ROUNDS, DUE):
            numbers = range(start, start + DUE)
            admin.post(*(run(f"make_{n}", [], [tables[n]], 1, rows=1_000) for n in numbers))
            written.append(_pass(gateway, DUE, 0.1))
        taken[f"A pass with {DUE} due, the first time"] = written[0]
        taken[f"A pass with {DUE} due, warm"] = statistics.median(written[1:])
        admin.post(run("load", [], [source], 0, "FAIL"))
        taken[f"A pass that traces {LATE} late tables to one job"] = _pass(gateway, LATE, 6)
        (incident,) = incidents(admin)
        if (incident["cause"], incident["affected"]["totalCount"]) != ({"name": "load"}, LATE):
            raise RuntimeError(f"The incident is wrong: {incident}")
        for name, read in {
            "`incidents`": lambda: incidents(admin),
            "`health`": lambda: health(admin, {"name": "db.t0"}, "status incidents { id }"),
        }.items():
            warm = statistics.median(_seconds(read) for _ in range(ROUNDS))
            taken[f"{name} with those {LATE} late, warm"] = warm
        return taken


def _on_trino() -> Iterator[Figure]:
    """Count the statements for Iceberg tables whose runs are reported, and for the others."""
    with ExitStack() as stack:
        trino = ListeningTrino(new_folder() / "trino", RULES)
        trino.listen()
        stack.callback(trino.stop)
        engine = {"kind": "trino", "url": trino.url, "identity": "impersonate"}
        engine_settings = engine | {"namespaces": [NAMESPACE], "sync_interval_seconds": 0}
        gateway = _without_background(stack, {"engines": {"trino": engine_settings}})

        def statements() -> int:
            query = "SELECT count(*) FROM system.runtime.queries WHERE source = 'lakegraph'"
            return int(trino.run(query)[0][0])

        for schema, target in (("reported", 0), ("unreported", None)):
            trino.run(f"CREATE SCHEMA lake.{schema}")
            names = [f"lake.{schema}.t{number}" for number in range(TRINO_TABLES)]
            for name in names:
                trino.run(f"CREATE TABLE {name} AS SELECT 1 AS id")
            certify(gateway.admin, *names)
            for name in names if schema == "reported" else ():
                gateway.admin.post(*daily(name, [], [{"namespace": NAMESPACE, "name": name}], 3))
            before = statements()
            seconds = _pass(gateway, TRINO_TABLES)
            count = statements() - before
            about = f"Trino's statements for {TRINO_TABLES} due tables whose writes are {schema}"
            yield Figure(about, f"{count}, in {ms(seconds)} | |", None, target, count)
