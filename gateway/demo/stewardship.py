"""What the stewardship pages show: a vocabulary, a rename to decide, unused data and some use."""

import shutil
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta

from gateway.demo.steps import Steps
from lakegraph.model.adoption import today
from lakegraph.model.caller import Caller
from lakegraph.store.activity import Act, Kind, add_acts

DAYS = 31
SUPPLIERS = "SELECT 1 AS supplier_id, 'Supplier 1' AS company, 'PT' AS country"
RETURNS = "SELECT 7 AS order_id, 'Too small' AS reason, 68.9 AS paid_back"
BUYER = Caller("buyer")


async def add_stewardship(steps: Steps) -> None:
    """Run this before the lake's first sync, since a table that appears later is not unused."""
    steps.write_table("raw/suppliers", SUPPLIERS)
    steps.write_table("raw/returns", RETURNS)
    await steps.sync_lake()
    await steps.apply("stewardship.yaml")

    # Both are written anew, so no id shows that they were renamed.
    renamed = SUPPLIERS.replace("company", "company_name")
    steps.write_table("raw/suppliers", renamed, mode="overwrite", schema_mode="overwrite")
    shutil.rmtree(steps.state / "warehouse/raw/returns")
    steps.write_table("raw/refunds", RETURNS)
    await steps.sync_lake()

    await steps.ingest_queries("daily-checks", _daily_checks())
    asked = await steps.ask("stewardship.graphql", "Ask", BUYER)
    request = asked["requestAccess"]["request"]["id"]
    await steps.ask("stewardship.graphql", "Answer", request=request)
    # No visit can be dated in the past, so these go straight into the store.
    await steps.installation.store.write(add_acts, list(_past_acts(steps.admin.workspace)))


def _daily_checks() -> Iterator[dict[str, str]]:
    """A query for each day, by which the lake counts as observed for a month."""
    query = "SELECT max(customer_id) FROM raw.customers"
    for number in range(DAYS):
        at = datetime.now(UTC) - timedelta(days=number)
        yield {"query": query, "user": "admin", "created": at.isoformat()}


def _past_acts(workspace: str) -> Iterator[Act]:
    for number in range(1, DAYS):
        day = today() - timedelta(days=number)
        users = 1 + number % 2 if day.weekday() > 4 else 9 - number // 7 + number % 3
        counts = {Kind.VISIT: users, Kind.SEARCH: 2 * users, Kind.EMPTY_SEARCH: users // 4}
        for kind, count in counts.items():
            yield from (Act(workspace, kind, day, str(each)) for each in range(count))
