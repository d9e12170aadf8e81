"""Trino's query events: their cost against an OpenLineage event's, and the usage that they give.

A real Trino makes one event of each kind. Copies of those get other ids, users, times and texts.
"""

import statistics
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from itertools import count
from threading import Lock
from typing import Any

import orjson
from sqlalchemy import NullPool, create_engine, text

from benchmarks.company import Company, run_event
from benchmarks.figures import Figure, in_turns, medians, ms
from benchmarks.fleet import STORES, new_folder, new_store
from benchmarks.servers import Ask, Client, Gateway, new_key, serving
from tests.services.listening_trino import EventRecorder, ListeningTrino

COLUMNS = list(STORES)
ROUTE = "/api/v1/trino/trino/events"
ROUNDS, POSTERS = 150, 16
# A day's queries on two tables, and ten times as many shapes and queries.
BURSTS = ((20, 1_000), (200, 10_000))
USERS = 10
RULES = {"impersonation": [{"original_user": ".*", "new_user": ".*"}]}
SET_UP = (
    "CREATE SCHEMA shop",
    "CREATE TABLE orders AS SELECT 1 id, 1 customer_id, 2e0 amount, varchar 'paid' status",
    "CREATE TABLE customers AS SELECT 1 id, varchar 'Ann' name, varchar 'NO' country",
    "CREATE TABLE spend (name varchar, total double)",
)
JOIN = """SELECT c.name AS label, sum(o.amount) FROM orders o JOIN customers c
    ON c.id = o.customer_id WHERE o.status = 'paid' AND c.country IN ('NO', 'SE') GROUP BY 1"""
STATEMENTS = {
    "plain": "SELECT id, amount FROM orders WHERE status = 'paid' ORDER BY amount DESC LIMIT 10",
    "join": JOIN,
    "insert": f"INSERT INTO spend {JOIN}",
    "own": "SELECT table_name FROM information_schema.tables /* sent by lakegraph */",
}
USAGE = """{ table(catalog: "lake", schema: "shop", name: "orders") {
    usage { queryCount userCount observed { start end } frequentQueries { sql queryCount }
        joinedWith { dataset { name } } }
    columns { nodes { usage { queryCount } } } } }"""
Event = dict[str, Any]
_numbers = count()


def measure() -> Iterator[Figure]:
    with ExitStack() as stack:
        trino = ListeningTrino((folder := new_folder()) / "trino", RULES)
        recorder = stack.enter_context(EventRecorder())
        trino.listen(recorder.listener_file(folder))
        stack.callback(trino.stop)
        for sql in (*SET_UP, *STATEMENTS.values()):
            trino.run(sql, catalog="lake", schema="shop")
        events = {name: recorder.event_of(sql, 0) for name, sql in STATEMENTS.items()}
        engine = {"kind": "trino", "url": trino.url, "identity": "impersonate"}
        by_store = []
        for store in STORES:
            url = new_store(store)
            with serving({"store": {"url": url}, "engines": {"trino": engine}}) as gateway:
                by_store.append(list(of_server(gateway, url, events)))
    for figures in zip(*by_store, strict=True):
        worst = max(figures, key=lambda figure: figure.value)
        yield worst._replace(result=" | ".join(figure.result for figure in figures))


def of_server(gateway: Gateway, url: str, events: dict[str, Event]) -> Iterator[Figure]:
    key, reader = new_key(gateway), gateway.client("ann", "platform_admin")
    reader.data(Ask("mutation { sync(input: {}) { syncs { state } } }", {}))
    gateway.seconds_until_idle()
    yield from _one_by_one(Client(gateway.port, key), events)
    for shapes, queries in BURSTS:
        numbers = range(queries)
        bodies = (_copy(events["join"], n % shapes, f"user{n // shapes % USERS}") for n in numbers)
        seconds = _post_at_once(gateway, key, bodies)
        about = f"{queries:,} queries of {shapes} shapes by {USERS} users"
        yield Figure(f"{about}, from {POSTERS} senders", f"{queries / seconds:,.0f} a second")
        yield Figure("The rows of `reads` after that", f"{_count_reads(url):,}")
        gateway.seconds_until_idle()
        first, *warm = (reader.seconds(Ask(USAGE, {})) for _ in range(8))
        result = f"{ms(first)}, then {ms(statistics.median(warm))}"
        yield Figure("All of a table's usage, with that of each column", result)


def _one_by_one(producer: Client, events: dict[str, Event]) -> Iterator[Figure]:
    table = Company(200).built_tables[0]

    def of(event: Event, *, is_new: bool = False) -> Callable[[int], float]:
        return lambda number: producer.post(ROUTE, _copy(event, 1_000 + number if is_new else 0))[0]

    def openlineage(_: int) -> float:
        return producer.post("/api/v1/lineage", orjson.dumps(run_event(table, datetime.now(UTC))))[
            0
        ]

    kinds = {
        "A SELECT from one table": (events["plain"], False, 1),
        "A SELECT with a join": (events["join"], False, 1),
        "The same, of a shape not seen before": (events["join"], True, 1),
        "One of the gateway's own": (events["own"], False, 1),
        "An INSERT with a join": (events["insert"], False, None),
    }
    timers = {name: of(event, is_new=is_new) for name, (event, is_new, _) in kinds.items()}
    taken = medians(in_turns(timers | {"yardstick": openlineage}, range(ROUNDS)))
    yield Figure("An OpenLineage event of a known job, posted alone", ms(taken["yardstick"]))
    for name, (event, _, target) in kinds.items():
        ratio, size = taken[name] / taken["yardstick"], len(orjson.dumps(event)) // 1000
        yield Figure(f"{name} ({size} kB)", f"{ratio:.2f}×, {ms(taken[name])}", None, target, ratio)


def _copy(event: Event, shape: int, user: str = "ann") -> bytes:
    number, now = next(_numbers), datetime.now(UTC)
    sql = event["metadata"]["query"].replace("label", f"label{shape}")
    metadata = {"queryId": f"{now:%Y%m%d_%H%M%S}_{number % 100_000:05}_bench"}
    metadata["query"] = sql.replace("'paid'", f"'paid {number}'")
    times = {"createTime": (now - timedelta(seconds=1)).isoformat(), "endTime": now.isoformat()}
    changed = {
        "metadata": event["metadata"] | metadata,
        "context": event["context"] | {"user": user},
    }
    return orjson.dumps(event | changed | times)


def _post_at_once(gateway: Gateway, key: str, bodies: Iterator[bytes]) -> float:
    lock = Lock()

    def post_until_done(_: int) -> None:
        client = Client(gateway.port, key)
        while True:
            with lock:
                body = next(bodies, None)
            if body is None:
                return
            client.post(ROUTE, body)

    began = time.perf_counter()
    with ThreadPoolExecutor(POSTERS) as pool:
        list(pool.map(post_until_done, range(POSTERS)))
    return time.perf_counter() - began


def _count_reads(url: str) -> int:
    database = create_engine(url.replace("postgresql:", "postgresql+psycopg:"), poolclass=NullPool)
    with database.connect() as db:
        return int(db.execute(text("SELECT count(*) FROM reads")).scalar_one())
