"""100 mixed clients on two replicas, for five minutes: their errors, and the replicas' memory."""

import random
import statistics
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from itertools import islice
from pathlib import Path

import orjson
from websockets.sync.client import connect

from benchmarks.figures import Figure, ms, p95
from benchmarks.large import lakehouse, queries
from benchmarks.large.events import events
from benchmarks.large.search import searches
from benchmarks.large.stores import STATE, postgresql_store, sections
from benchmarks.servers import Ask, Client, Gateway, serving
from tests.services.valkey import Valkey

MINUTES = 5
# Before those, so that the caches are full. Errors count from the start.
WARM_UP_MINUTES = 2
THINKING_SECONDS = 4
# Half the default, which would still be filling when the warm-up ends.
RECORD_BYTES = 96 * 2**20
TAGGING = """mutation($path: [String!]!, $tag: String!) {
    addTags(input: {ref: {path: $path}, tags: [$tag]}) { __typename } }"""


class Person:
    """Each request goes to either replica, as through a load balancer."""

    def __init__(self, name: str, replicas: Sequence[Gateway]) -> None:
        self.name, self.chance, self.seconds = name, random.Random(name), list[float]()
        self._replicas = replicas
        self._clients = [each.client(name, "steward", "ingester") for each in replicas]

    def browse(self) -> Iterator[None]:
        while True:
            table = self._table()
            listing = queries.listing(lakehouse.schema_of(table), None)
            for ask in (listing, queries.page(table), queries.around(table)):
                yield self._ask(ask)

    def search(self) -> Iterator[None]:
        asks = searches(1, self.name)
        while True:
            yield self._ask(self.chance.choice(asks))

    def edit(self) -> Iterator[None]:
        while True:
            table, tag = self._table(), f"tag-{self.chance.randrange(50)}"
            writer, reader = self.chance.sample(self._clients, 2)
            yield self._ask(Ask(TAGGING, {"path": lakehouse.path_of(table), "tag": tag}), writer)
            if {"name": tag} not in reader.data(queries.page(table))["table"]["tags"]:
                raise RuntimeError("An edit did not show on the other replica.")

    def produce(self) -> Iterator[None]:
        stream = events(lakehouse.BUILT_AT.replace(hour=self.chance.randrange(24)))
        while True:
            body, client = orjson.dumps(list(islice(stream, 10))), self.chance.choice(self._clients)
            yield self.seconds.append(client.post("/api/v1/lineage/batch", body)[0])

    def follow(self) -> Iterator[None]:
        replica = self.chance.choice(self._replicas)
        login = {"Authorization": f"Bearer {replica.token(self.name)}"}
        query = {"query": "subscription { changes { action urn } }"}
        address = f"ws://127.0.0.1:{replica.port}/graphql"
        with connect(address, subprotocols=["graphql-transport-ws"], max_queue=None) as feed:
            feed.send(orjson.dumps({"type": "connection_init", "payload": login}).decode())
            feed.recv()
            feed.send(orjson.dumps({"type": "subscribe", "id": "1", "payload": query}).decode())
            while True:
                yield
                # There are edits all the time, so silence is an error too.
                if (message := orjson.loads(feed.recv(60)))["type"] != "next":
                    raise RuntimeError(message)

    def _table(self) -> int:
        tables = self.chance.sample(range(lakehouse.REGION), 20)
        return next(table for table in tables if lakehouse.is_shown(table, self.name))

    def _ask(self, ask: Ask, client: Client | None = None) -> None:
        self.seconds.append((client or self.chance.choice(self._clients)).seconds(ask))


MIX = {Person.browse: 70, Person.search: 10, Person.edit: 10, Person.produce: 5, Person.follow: 5}


def measure() -> Iterator[Figure]:
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(dir=STATE)))
        valkey = Valkey(folder)
        stack.callback(valkey.stop)
        config = sections(1, stack.enter_context(postgresql_store())) | {
            "cache": {"url": valkey.url, "record_bytes": RECORD_BYTES},
            "limits": {"requests_per_minute": 600},
        }
        yield from _soak([stack.enter_context(serving(config)) for _ in range(2)])


def _soak(replicas: Sequence[Gateway]) -> Iterator[Figure]:
    habits = [habit for habit, count in MIX.items() for _ in range(count)]
    people = [Person(f"user-{number}", replicas) for number in range(len(habits))]
    errors, is_over = list[object](), threading.Event()

    def live(person: Person, habit: Callable[[Person], Iterator[None]]) -> None:
        steps = habit(person)
        pause = 0 if habit is Person.follow else 2 * THINKING_SECONDS
        while not is_over.wait(person.chance.uniform(0, pause)):
            try:
                next(steps)
            except Exception as error:
                errors.append(error)
                steps = habit(person)

    threads = [
        threading.Thread(target=live, args=each, daemon=True)
        for each in zip(people, habits, strict=True)
    ]
    for thread in threads:
        thread.start()
    time.sleep(60 * WARM_UP_MINUTES)
    for person in people:
        person.seconds.clear()
    megabytes = [_mean_megabytes(replicas, 60) for _ in range(MINUTES)]
    is_over.set()
    errors += [line for each in replicas for line in each.logged_problems()]
    for error in errors[:10]:
        print(repr(error), file=sys.stderr)

    seconds = [each for person in people for each in person.seconds]
    what = f"{len(people)} mixed clients on two replicas, for {MINUTES} minutes"
    times = f"median {ms(statistics.median(seconds))}, p95 {ms(p95(seconds))}"
    result = f"{len(errors)} errors; {len(seconds):,} requests, {times}"
    yield Figure(what, result, at_most=0, value=len(errors))
    growth, by_minute = megabytes[-1] / megabytes[0], ", ".join(f"{mb:.0f}" for mb in megabytes)
    result = f"{growth:.2f}×: {by_minute} MB"
    yield Figure("A replica's memory, the last minute against the first", result, None, 1.1, growth)


def _mean_megabytes(replicas: Sequence[Gateway], seconds: int) -> float:
    samples = []
    for _ in range(seconds):
        time.sleep(1)
        samples += [each.resident_megabytes() for each in replicas]
    return statistics.mean(samples)
