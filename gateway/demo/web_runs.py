"""The runs of the web shop's analytics: two good weeks, then a short load and a failing job."""

import uuid
from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import NamedTuple

from gateway.demo.events import METASTORE, PRODUCER, SPECIFICATION, Event

DAYS = 16
FLOW = "web_analytics"
LOGS = {"namespace": "s3://shop-logs", "name": "web/access"}
PAGE_VIEWS = {"namespace": METASTORE, "name": "raw.page_views"}
SESSIONS = {"namespace": METASTORE, "name": "curated.sessions"}
TRAFFIC = {"namespace": "postgres://reports-db:5432", "name": "reports.public.traffic"}
# For each dataset that is made from another: the source of each of its columns.
COLUMNS = {
    SESSIONS["name"]: {
        "session_id": "view_id",
        "customer_id": "customer_id",
        "pages": "view_id",
        "landing_page": "page",
    },
    TRAFFIC["name"]: {"page": "landing_page", "visits": "session_id"},
}
ERROR = (
    "[CAST_INVALID_INPUT] The value 'n/a' of the type STRING cannot be cast to INT.\n"
    "Stage 3 failed 4 times, so the job was aborted."
)


class Run(NamedTuple):
    job: str
    start: datetime
    minutes: float
    source: Event | None = None
    target: Event | None = None
    rows: int | None = None
    # The type of its last event. One that is still running has none.
    end: str | None = "COMPLETE"


def runs_until_yesterday(now: datetime) -> Iterator[Event]:
    for days_ago in range(DAYS, 0, -1):
        start = now - timedelta(days=days_ago, hours=5)
        rows, slower = 48_000 + days_ago * 7 % 5 * 900, days_ago * 3 % 4
        sessions = Run("build_sessions", start + timedelta(minutes=10), 9 + slower, PAGE_VIEWS)
        export = Run("export_traffic", start + timedelta(minutes=25), 2, SESSIONS, TRAFFIC, 24)
        if days_ago == 1:
            export = export._replace(minutes=0.2, rows=None, end="ABORT")
        yield from _flow(
            Run("load_page_views", start, 4 + slower / 2, LOGS, PAGE_VIEWS, rows),
            sessions._replace(target=SESSIONS, rows=rows // 6)
            if days_ago > 1
            else sessions._replace(target=SESSIONS, minutes=3, end="FAIL"),
            export,
        )


def runs_of_today(now: datetime) -> Iterator[Event]:
    """The load is four hours late, and has a twentieth of its usual rows."""
    start = now - timedelta(hours=1)
    yield from _flow(
        Run("load_page_views", start, 1, LOGS, PAGE_VIEWS, 2_310),
        Run("build_sessions", start + timedelta(minutes=10), 2, PAGE_VIEWS, SESSIONS, end="FAIL"),
    )
    yield from _events(
        Run(f"{FLOW}.find_bots", now - timedelta(minutes=6), 0, PAGE_VIEWS, end=None)
    )


def _flow(*tasks: Run) -> Iterator[Event]:
    end = "COMPLETE" if all(task.end == "COMPLETE" for task in tasks) else "FAIL"
    first, last = _events(Run(FLOW, tasks[0].start - timedelta(minutes=1), 30, end=end))
    parent = {
        "run": {"runId": first["run"]["runId"]},
        "job": {"namespace": "airflow", "name": FLOW},
    }
    yield first
    for task in tasks:
        yield from _events(task._replace(job=f"{FLOW}.{task.job}"), parent=parent)
    yield last


def _column_lineage(run: Run) -> Event:
    if not (run.source and run.target and (columns := COLUMNS.get(run.target["name"]))):
        return {}
    fields = {to: {"inputFields": [run.source | {"field": of}]} for to, of in columns.items()}
    return {"facets": {"columnLineage": {"fields": fields}}}


def _events(run: Run, **facets: Event) -> Iterator[Event]:
    def event(kind: str, at: datetime, written: Event, **more_facets: Event) -> Event:
        return {
            "eventType": kind,
            "eventTime": at.isoformat(),
            "run": {
                "runId": str(uuid.uuid5(uuid.NAMESPACE_URL, f"{run.job} {run.start}")),
                "facets": facets | more_facets,
            },
            "job": {
                "namespace": "airflow",
                "name": run.job,
                "facets": {"jobType": {"integration": "AIRFLOW", "processingType": "BATCH"}},
            },
            "inputs": [run.source] if run.source else [],
            "outputs": [run.target | _column_lineage(run) | written] if run.target else [],
            "producer": PRODUCER,
            "schemaURL": f"{SPECIFICATION}/RunEvent",
        }

    yield event("START", run.start, {})
    if run.end:
        counts = {"outputStatistics": {"rowCount": run.rows, "size": (run.rows or 0) * 84}}
        error = {"errorMessage": {"message": ERROR}} if run.end == "FAIL" and run.target else {}
        at = run.start + timedelta(minutes=run.minutes)
        yield event(run.end, at, {"outputFacets": counts} if run.rows else {}, **error)
