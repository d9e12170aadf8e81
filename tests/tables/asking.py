"""Previews, history and quality runs, as a client asks for them."""

from tests.catalog.test_quality_config import save
from tests.harness.gateway import only_error, ref
from tests.services.process import eventually

PREVIEW = """query($ref: Ref!, $columns: [String!], $limit: Int! = 10,
        $mode: PreviewMode! = FIRST_ROWS, $partitions: [PartitionFilter!]) {
    entity(ref: $ref) { ... on Table {
        preview(columns: $columns, limit: $limit, mode: $mode, partitions: $partitions) {
            columns { path } rows truncatedCells { row column } omittedColumnCount truncated
            sql queryId samplePercent } } } }"""
HISTORY = """query($ref: Ref!, $first: Int, $after: String) { entity(ref: $ref) { ... on Table {
    history(first: $first, after: $after) {
        nodes { version committedAt operation userName }
        pageInfo { hasNextPage endCursor } } } } }"""
RUN = """id status trigger actor source startedAt endedAt
    results { ruleName severity status failedRowCount message }"""
SUMMARY = """qualitySummary {
    status passedCount failedCount warningCount erroredCount withheldCount notRunCount }"""


def preview(client, table, **arguments):
    return client.ask(PREVIEW, ref=ref(table), **arguments)["preview"]


def preview_error(client, table, **arguments):
    return client.error(PREVIEW, ref=ref(table), **arguments)


def history(client, table, **arguments):
    return client.ask(HISTORY, ref=ref(table), **arguments)["history"]


def code_of(client, table, fields):
    return only_error(client.entity_reply(table, fields, "Table"))["code"]


def rules(**checks):
    return [{"name": name, "check": check} for name, check in checks.items()]


def started(client, table):
    return client.mutate("runQualityRules", table, f"run {{ {RUN} }}")["run"]


def ended(client, run):
    def current():
        found = client.ask(f'{{ node(id: "{run["id"]}") {{ ... on QualityRun {{ {RUN} }} }} }}')
        return found["status"] != "RUNNING" and found

    return eventually(current, 60)


def run_rules(client, table, **checks):
    if checks:
        version = client.table(table, "qualityConfig { version }")["qualityConfig"]["version"]
        save(client, table, rules(**checks), version)
    return ended(client, started(client, table))


def outcomes(run):
    return {r["ruleName"]: (r["status"], r["failedRowCount"]) for r in run["results"]}


def runs(client, table):
    return client.table(table, f"qualityRuns {{ nodes {{ {RUN} }} }}")["qualityRuns"]["nodes"]


def summary(client, table):
    """With its counts of 0 left out."""
    found = client.table(table, SUMMARY)["qualitySummary"]
    return {key.removesuffix("Count"): value for key, value in found.items() if value != 0}
