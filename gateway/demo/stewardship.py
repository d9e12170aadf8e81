"""What the stewardship pages show: a vocabulary, a rename to decide, unused data and some use."""

import json
import shutil
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path

from gateway.config import Config
from gateway.demo.events import METASTORE
from gateway.execution import SCHEMA, RequestContext
from gateway.wiring import Installation, open_installation
from lakegraph.catalog.syncs import Syncable
from lakegraph.exchange.formats.reading import GivenFile
from lakegraph.model.adoption import today
from lakegraph.model.bulk_edits import ApplyOptions
from lakegraph.model.caller import Caller
from lakegraph.model.errors import LakegraphError
from lakegraph.runtime.plugins import validate_section
from lakegraph.sources.registry import SOURCE_KINDS
from lakegraph.store.activity import Act, Kind, add_acts

VOCABULARY = Path(__file__).with_suffix(".yaml")
DAYS = 31
SUPPLIERS = "SELECT 1 AS supplier_id, 'Supplier 1' AS company, 'PT' AS country"
RETURNS = "SELECT 7 AS order_id, 'Too small' AS reason, 68.9 AS paid_back"
BUYER = Caller("buyer")
BY_BUYER = """mutation {
  ask: requestAccess(input: {ref: {name: "lake.raw.suppliers"}, reason: "To compare prices."}) {
    request { id }
  }
  stock: reportSearch(input: {text: "stock levels"})
  shipping: reportSearch(input: {text: "shipping costs"})
}"""
BY_ADMIN = """mutation($request: ID!) {
  decideAccessRequest(input: {id: $request, decision: DECLINE, note: "It has no prices."}) {
    __typename
  }
  reportSearch(input: {text: "stock levels"})
  setOwnerContacts(input: {owner: {kind: GROUP, name: "finance"}, contacts: [
    {kind: EMAIL, value: "finance@example.com"}
    {kind: WEBSITE, value: "https://wiki.example.com/finance"}
  ]}) { __typename }
}"""


async def add_stewardship(config: Config, state: Path, admin: Caller) -> None:
    """Run this before the lake's first sync, since a table that appears later is not unused."""
    raw = state / "warehouse/raw"
    _write_table(raw / "suppliers", SUPPLIERS)
    _write_table(raw / "returns", RETURNS)
    async with open_installation(config) as installation:
        syncs, applying = (
            installation.services.catalog.syncs,
            installation.services.exchange.applying,
        )
        lake, *_ = await syncs.syncables()
        problems = [*(await syncs.run(lake)).failures]
        files = [GivenFile(VOCABULARY.name, VOCABULARY.read_bytes())]
        report = await applying.apply_files(admin, files, None, ApplyOptions())
        problems += [each.message for each in report.problems]
        # Both are written anew, so no id shows that they were renamed.
        _write_table(raw / "suppliers", SUPPLIERS.replace("company", "company_name"))
        shutil.rmtree(raw / "returns")
        _write_table(raw / "refunds", RETURNS)
        for each in (lake, await _query_log(installation, state)):
            problems += (await syncs.run(each)).failures
        problems += await _add_use(installation, admin)
    if problems:
        raise LakegraphError(f"The demo could not be built: {' '.join(problems)}")


def _write_table(folder: Path, sql: str) -> None:
    from deltalake import QueryBuilder, write_deltalake

    rows = QueryBuilder().execute(sql).read_all()
    write_deltalake(folder, rows, mode="overwrite", schema_mode="overwrite")


async def _query_log(installation: Installation, state: Path) -> Syncable:
    """A daily check, by which the lake counts as observed for a month."""
    times = (datetime.now(UTC) - timedelta(days=number) for number in range(DAYS))
    query = "SELECT max(customer_id) FROM raw.customers"
    rows = [{"query": query, "user": "admin", "created": at.isoformat()} for at in times]
    (log := state / "daily-checks.json").write_text(json.dumps(rows))
    section = {"kind": "sql", "path": log, "platform": "hive", "namespace": METASTORE}
    settings = validate_section(SOURCE_KINDS, section, Path())
    return await installation.sources.ingested("daily-checks", [settings])


async def _add_use(installation: Installation, admin: Caller) -> list[str]:
    asked = await SCHEMA.execute(BY_BUYER, context_value=RequestContext(installation, BUYER))
    if asked.errors or not asked.data:
        return [error.message for error in asked.errors or ()]
    request = {"request": asked.data["ask"]["request"]["id"]}
    decided = await SCHEMA.execute(BY_ADMIN, request, RequestContext(installation, admin))
    # No request can be dated in the past, so these go straight into the store.
    await installation.store.write(add_acts, list(_past_acts(admin.workspace)))
    return [error.message for error in decided.errors or ()]


def _past_acts(workspace: str) -> Iterator[Act]:
    for number in range(1, DAYS):
        day = today() - timedelta(days=number)
        users = 1 + number % 2 if day.weekday() > 4 else 9 - number // 7 + number % 3
        counts = {Kind.VISIT: users, Kind.SEARCH: 2 * users, Kind.EMPTY_SEARCH: users // 4}
        for kind, count in counts.items():
            yield from (Act(workspace, kind, day, str(each)) for each in range(count))
