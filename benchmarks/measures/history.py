"""What an event costs for a job with a long history, against one for a new job."""

from collections.abc import Callable, Iterator
from datetime import datetime, timedelta
from functools import partial
from typing import Any

import orjson

from benchmarks.company import BEGAN_AT, BUSY_JOB, Table, run_event
from benchmarks.deployment import Served
from benchmarks.figures import Figure, in_turns, medians, ms
from benchmarks.fleet import SIZES, STORES, built
from lakegraph.model.batches import batched

COLUMNS = [f"{store}, {when}" for store in STORES for when in ("on time", "late")]
PAST_RUNS, ROUNDS, BATCH = 3_000, 20, 500
Event = dict[str, Any]


def measure() -> Iterator[Figure]:
    by_store = []
    for store in STORES:
        with built(store, SIZES[-1]).deployment.serving() as served:
            by_store.append(dict(of_server(served)))
    for name in by_store[0]:
        pairs = [pair for figures in by_store for pair in figures[name]]
        cells = (f"{ours / new:.1f}×, {ms(ours)}" for ours, new in pairs)
        yield Figure(name, " | ".join(cells), None, 3, max(ours / new for ours, new in pairs))


def of_server(served: Served) -> Iterator[tuple[str, list[tuple[float, float]]]]:
    """Yield each kind of job, with the seconds of its events and of a new job's."""
    producer, table = served.gateway.client("producer", "ingester"), served.company.built_tables[0]
    busy_runs = served.company.size * 5 // 2
    jobs: dict[str, tuple[Callable[[datetime], Event], int]] = {
        f"{busy_runs:,} runs": (partial(_run, table, BUSY_JOB), busy_runs),
        f"{PAST_RUNS:,} runs that all failed": (partial(_failed_run, table), PAST_RUNS),
        f"{PAST_RUNS:,} past outputs": (partial(_run_to_new_path, table), PAST_RUNS),
    }

    def post(event_at: Callable[[datetime], Event], first: float, number: int) -> float:
        body = orjson.dumps(event_at(BEGAN_AT + timedelta(minutes=first + number)))
        return producer.post("/api/v1/lineage", body)[0]

    def of_new_job(at: datetime) -> Event:
        return _run(table, f"new {name} {at}", at)

    for name, (event_at, runs) in jobs.items():
        past = (event_at(BEGAN_AT + timedelta(minutes=number)) for number in range(runs))
        for batch in batched(past if runs == PAST_RUNS else (), BATCH):
            producer.post("/api/v1/lineage/batch", orjson.dumps(batch))
        served.gateway.seconds_until_idle()
        timers = {
            "on time": partial(post, event_at, runs),
            "late": partial(post, event_at, runs // 2 + 0.5),
            "new": partial(post, of_new_job, 0),
        }
        on_time, late, new = medians(in_turns(timers, range(ROUNDS))).values()
        yield f"A job with {name}", [(on_time, new), (late, new)]


def _run(table: Table, job: str, at: datetime) -> Event:
    return run_event(table, at, job=job, has_columns=False)


def _failed_run(table: Table, at: datetime) -> Event:
    return _run(table, "always_fails", at) | {"eventType": "FAIL"}


def _run_to_new_path(table: Table, at: datetime) -> Event:
    output = {"namespace": "s3://exports", "name": f"run_{at:%Y%m%d%H%M%S}"}
    return _run(table, "writes_new_paths", at) | {"outputs": [output]}
