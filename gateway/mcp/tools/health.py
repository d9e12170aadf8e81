"""The `get_health` tool."""

from pydantic import Field

from gateway.mcp.replies import Part, Reply
from gateway.mcp.session import Json, Session
from gateway.mcp.tool import (
    NAMED,
    RESTRICTED,
    Arguments,
    Cursor,
    Name,
    Named,
    Tool,
    found,
    named,
    owners_of,
)
from lakegraph.client.values import ref_of
from lakegraph.model.errors import BadInput

QUERY = f"""
query($ref: Ref!) {{ entity(ref: $ref) {{
  {NAMED}
  ... on Dataset {{ health {{
    status checkedAt hasUpstreamTrouble
    freshness {{ status unknownBecause dueAt lastWrite {{ at }} }}
    volume {{ status unknownBecause lastWrite {{ volume {{ rows low high }} }} }}
    incidents {{ ...Incident }} upstreamIncidents {{ ...Incident }}
  }} }}
  ... on Table {{
    qualitySummary @ifSupported {{
      status lastRunAt passedCount failedCount warningCount erroredCount withheldCount notRunCount
    }}
  }}
}} }}
fragment Incident on Incident {{
  state kind openedAt cause {{ qualifiedName }} owners {{ kind name }}
}}"""
FAILURES = """
query($tables: SearchFilter, $first: Int!, $after: String) {
  qualityResults(
    filter: {statuses: [FAILED, ERRORED]}, tables: $tables, first: $first, after: $after
  ) {
    pageInfo { hasNextPage endCursor }
    nodes { result { ruleName severity status failedRowCount message } }
  }
}"""
COUNTS = ("passed", "failed", "warning", "errored", "withheld", "notRun")


class GetHealth(Arguments):
    name: Name
    cursor: Cursor = None


class Incident(Part):
    kind: str
    cause: str
    state: str
    opened_at: str
    owners: list[str] = []


class FailedCheck(Part):
    name: str
    severity: str
    status: str
    failed_rows: str | None = None
    message: str | None = None


class Health(Named, Reply):
    status: str | None = Field(None, description="Of its monitors. See `quality` too.")
    checked_at: str | None = None
    freshness: str | None = None
    last_written_at: str | None = None
    due_at: str | None = None
    volume: str | None = None
    has_upstream_trouble: bool = Field(False, description="Its incident may be hidden.")
    quality: str | None = Field(None, description="The status of its rules and checks.")
    quality_run_at: str | None = None
    quality_counts: dict[str, int] = {}
    incidents: list[Incident] = []
    upstream_incidents: list[Incident] = []
    failed_checks: list[FailedCheck] = []

    PAGED = ("incidents", "upstream_incidents", "failed_checks")


async def run(session: Session, given: GetHealth) -> Health:
    data = await session.ask(QUERY, {"ref": ref_of(given.name)}, ["health", "qualitySummary"])
    entity = found(data["entity"], given.name)
    if "health" not in entity:
        raise BadInput(f"A {entity['kind']} has no health. Name a dataset.")
    reply = Health(**named(entity))
    if health := entity["health"]:
        _add_monitors(reply, health)
    if summary := entity.get("qualitySummary"):
        reply.quality, reply.quality_run_at = summary["status"] or "NOT_RUN", summary["lastRunAt"]
        reply.quality_counts = {k: count for k in COUNTS if (count := summary[f"{k}Count"])}
        if reply.quality_counts.keys() & {"failed", "warning", "errored"}:
            reply.failed_checks = await _failed_checks(session, entity)
    return reply


def _add_monitors(reply: Health, health: Json) -> None:
    freshness, volume = health["freshness"], health["volume"]
    reply.status, reply.checked_at = health["status"], health["checkedAt"]
    reply.freshness, reply.volume = _status(freshness), _status(volume)
    reply.last_written_at = (freshness["lastWrite"] or {}).get("at")
    reply.due_at = freshness["dueAt"]
    if load := (volume["lastWrite"] or {}).get("volume"):
        usual = f"{load['low']} " + ("or more" if load["high"] is None else f"to {load['high']}")
        reply.volume += f": {load['rows']} rows, where {usual} are usual"
    reply.has_upstream_trouble = health["hasUpstreamTrouble"]
    reply.incidents = list(map(_incident, health["incidents"]))
    reply.upstream_incidents = list(map(_incident, health["upstreamIncidents"]))


def _status(monitor: Json) -> str:
    reason = monitor["unknownBecause"]
    return f"{monitor['status']} ({reason})" if reason else str(monitor["status"])


def _incident(incident: Json) -> Incident:
    return Incident(
        kind=incident["kind"] or RESTRICTED,
        cause=incident["cause"]["qualifiedName"] if incident["cause"] else RESTRICTED,
        state=incident["state"],
        opened_at=incident["openedAt"],
        owners=owners_of(incident["owners"]),
    )


async def _failed_checks(session: Session, table: Json) -> list[FailedCheck]:
    variables = {"tables": {"within": {"urn": table["urn"]}}}
    nodes = await session.every_node(FAILURES, variables, ["qualityResults"], ["qualityResults"])
    return [
        FailedCheck(
            name=result["ruleName"],
            severity=result["severity"],
            status=result["status"],
            failed_rows=None if (rows := result["failedRowCount"]) is None else str(rows),
            message=result["message"],
        )
        for result in (each["result"] for each in nodes or ())
    ]


TOOL = Tool(
    "get_health",
    "Check a table's health",
    "Learn whether a table can be trusted now: whether it is fresh, whether its last load was "
    "usual, its open incidents and those upstream, and its failing quality checks. UNKNOWN and "
    "NOT_RUN do not mean healthy.",
    GetHealth,
    Health,
    run,
)
