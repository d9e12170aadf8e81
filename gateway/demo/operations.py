"""What the operations pages show: runs, incidents, quality results, profiles and usage."""

from collections.abc import Iterable
from datetime import UTC, datetime

from gateway.demo.events import Event
from gateway.demo.queries import query_log
from gateway.demo.steps import Steps
from gateway.demo.web_runs import runs_of_today, runs_until_yesterday
from lakegraph.model.caller import Caller, Role
from lakegraph.sources.openlineage.events import read_event

OPERATIONS = "operations.graphql"
# Not "openlineage", which is synced from a file here: only posted runs are taken to be current.
POSTED = "airflow"
AIRFLOW = Caller("airflow", roles=(Role.INGESTER,), groups=("data-platform",))
LOADS = 4
_PAGE = "['/', '/', '/', '/search', '/search', '/basket', '/checkout'][n % 7 + 1]"
# Each load has more views with no page than the one before, and slower ones.
PAGE_VIEWS = f"""SELECT n AS view_id, n % 30 + 1 AS customer_id,
        CASE WHEN n % 100 >= {{load}} * {{load}} * 2 THEN {_PAGE} END AS page,
        120 + (n * 37 % 41) * (n * 11 % 43) * (2 + {{load}}) / 2 AS load_ms,
        n % 3 = 0 AS is_mobile
    FROM generate_series({{load}} * 500 + 1, {{load}} * 500 + 500) AS t(n)"""
SESSIONS = f"""SELECT n AS session_id, n % 30 + 1 AS customer_id, n * n % 11 + 1 AS pages,
    {_PAGE} AS landing_page FROM generate_series(1, 300) AS t(n)"""


async def add_operations(steps: Steps) -> None:
    now = datetime.now(UTC)
    sessions = "One row for each visit to the web shop."
    steps.write_table("curated/sessions", SESSIONS, description=sessions)
    page_views = PAGE_VIEWS.format(load=0)
    steps.write_table("raw/page_views", page_views, description="The web servers' logs.")
    await steps.sync_lake()
    await steps.ingest_queries("queries", query_log(now))
    await steps.apply("sessions.odcs.yaml")

    # Today's load is late by now, which opens an incident. Its arrival closes that.
    await _post(steps, runs_until_yesterday(now))
    await steps.ask(OPERATIONS, "Watch")
    await _post(steps, runs_of_today(now))
    await steps.installation.services.monitors.checker.check_due()
    await steps.ask(OPERATIONS, "WatchDownstream")
    (short_load,) = (await steps.ask(OPERATIONS, "ShortLoad"))["incidents"]["nodes"]
    await steps.ask(OPERATIONS, "Acknowledge", id=short_load["id"])

    for table in ("raw.page_views", "curated.orders", "curated.sessions"):
        await _measure(steps, table)
    for load in range(1, LOADS):
        steps.write_table("raw/page_views", PAGE_VIEWS.format(load=load), mode="append")
        await _measure(steps, "raw.page_views")


async def _post(steps: Steps, events: Iterable[Event]) -> None:
    records = filter(None, map(read_event, events))
    await steps.installation.services.lineage.ingest.post(AIRFLOW, POSTED, records)


async def _measure(steps: Steps, table: str) -> None:
    for operation in ("Check", "Profile"):
        await steps.ask(OPERATIONS, operation, table=f"lake.{table}")
    await steps.installation.services.quality.background.wait()
