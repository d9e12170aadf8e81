"""Batched OpenLineage events, against only parsing and storing them."""

import sqlite3
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing
from itertools import islice
from pathlib import Path

import orjson

from benchmarks.figures import Figure, as_long, in_turns, medians
from benchmarks.large.events import JOBS, events
from benchmarks.large.stores import on_a_copy
from benchmarks.servers import STATE

BATCH = 500
PATH = "/api/v1/lineage/batch"


def measure() -> Iterator[Figure]:
    with (
        on_a_copy(1) as small,
        on_a_copy(10) as large,
        tempfile.TemporaryDirectory(dir=STATE) as folder,
        closing(sqlite3.connect(Path(folder) / "raw.db")) as raw,
    ):
        raw.executescript("PRAGMA journal_mode = WAL; CREATE TABLE events (run, job, at, body)")
        clients = [gateway.client("all-producer", "ingester") for gateway in (small, large)]
        timers = {
            "small": lambda body: clients[0].post(PATH, body)[0],
            "large": lambda body: clients[1].post(PATH, body)[0],
            "raw": lambda body: insert_raw(raw, body),
        }
        stream = events()
        for what in ("new jobs", "jobs that run again"):
            bodies = [orjson.dumps(list(islice(stream, BATCH))) for _ in range(2 * JOBS // BATCH)]
            taken = {name: s / BATCH for name, s in medians(in_turns(timers, bodies)).items()}
            measure = f"Ingest of {what}, for each event, against a raw insert"
            yield as_long(measure, taken["small"], taken["raw"], 15)
            yield as_long("The same, at ten times the data", taken["large"], taken["small"], 1)


def insert_raw(db: sqlite3.Connection, body: bytes) -> float:
    began = time.perf_counter()
    rows = [
        (event["run"]["runId"], event["job"]["name"], event["eventTime"], orjson.dumps(event))
        for event in orjson.loads(body)
    ]
    with db:
        db.executemany("INSERT INTO events VALUES (?, ?, ?, ?)", rows)
    return time.perf_counter() - began
