"""The p95 of everyday requests: at ten times the data, under ingest, and beside a heavy client."""

import multiprocessing
import random
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import UTC, datetime
from itertools import cycle, islice
from multiprocessing.synchronize import Event

import orjson

from benchmarks.figures import Figure, as_long, in_turns, p95
from benchmarks.large import lakehouse, queries
from benchmarks.large.events import events
from benchmarks.large.stores import on_a_copy, on_sqlite
from benchmarks.servers import Ask, Client, Gateway, serving

TARGETS = 200
EVENTS_PER_SECOND = 50
REQUESTS_PER_SECOND = 30
CONNECTIONS = 64
USER = "some-reader"
KINDS = {"a table page": queries.page, "a depth-3 graph": queries.around}


def measure() -> Iterator[Figure]:
    with on_a_copy(1) as small:
        with serving(on_sqlite(10)) as large:
            yield from at_ten_times(small.client(USER), large.client(USER))
        producer = small.client("all-producer", "ingester")
        for what, make in KINDS.items():
            asks = list(map(make, visible_tables(1)))
            busy, quiet = with_and_without(small, asks, lambda on: post_events(producer, on))
            yield as_long(
                f"p95 of {what}, under {EVENTS_PER_SECOND} events a second", busy, quiet, 2
            )
        asks, heavy = list(map(queries.page, visible_tables(1))), small.client("all-heavy")
        busy, quiet = with_and_without(small, asks, lambda on: pull_graphs(heavy, on))
        yield as_long("p95 of a table page, while another pulls 10,000-node graphs", busy, quiet)


def at_ten_times(small: Client, large: Client) -> Iterator[Figure]:
    tables = list(zip(visible_tables(10), visible_tables(1), strict=True))
    timers = {"large": lambda p: large.seconds(p[0]), "small": lambda p: small.seconds(p[1])}
    for what, make in KINDS.items():
        pairs = [tuple(map(make, pair)) for pair in tables]
        first = map(p95, in_turns(timers, pairs).values())
        warm = map(p95, in_turns(timers, pairs, 5).values())
        yield as_long(f"p95 of {what}, at ten times the data", *warm, 1.5)
        yield as_long("The same, the first time that each is asked for", *first)


def visible_tables(regions: int) -> list[int]:
    tables = random.Random(5).sample(range(regions * lakehouse.REGION), 2 * TARGETS)
    return list(islice((t for t in tables if lakehouse.is_shown(t, USER)), TARGETS))


def with_and_without(
    gateway: Gateway, asks: list[Ask], load: Callable[[Event], None]
) -> tuple[float, float]:
    """Requests start on time whatever became of the last, so a stall counts for all it holds up."""
    taken: dict[bool, list[float]] = {True: [], False: []}
    idle = [gateway.client(USER) for _ in range(CONNECTIONS)]

    def seconds(ask: Ask) -> float:
        client = idle.pop()
        try:
            return client.seconds(ask)
        finally:
            idle.append(client)

    with in_background(load) as is_on, ThreadPoolExecutor(CONNECTIONS) as pool:
        list(map(seconds, asks))
        for is_busy in (True, False) * 3:
            is_on.set() if is_busy else is_on.clear()
            time.sleep(1)
            started = []
            for ask in asks:
                started.append(pool.submit(seconds, ask))
                time.sleep(1 / REQUESTS_PER_SECOND)
            taken[is_busy] += [each.result() for each in started]
    return p95(taken[True]), p95(taken[False])


@contextmanager
def in_background(load: Callable[[Event], None]) -> Iterator[Event]:
    forking = multiprocessing.get_context("fork")
    process = forking.Process(target=load, args=(is_on := forking.Event(),))
    process.start()
    try:
        yield is_on
        if not process.is_alive():
            raise RuntimeError("The background load failed.")
    finally:
        process.terminate()
        process.join()


def post_events(client: Client, is_on: Event) -> None:
    """In five batches a second. They are newer than any that were posted before."""
    stream = events(since=datetime.now(UTC))
    while is_on.wait():
        body = orjson.dumps(list(islice(stream, EVENTS_PER_SECOND // 5)))
        time.sleep(max(0, 0.2 - client.post("/api/v1/lineage/batch", body)[0]))


def pull_graphs(client: Client, is_on: Event) -> None:
    for table in cycle(range(20)):
        is_on.wait()
        client.seconds(queries.downstream(table, None))
