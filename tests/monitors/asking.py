"""Histories of runs and commits that end near now, and answers about monitors and incidents."""

import json
from datetime import UTC, datetime, timedelta

from deltalake import QueryBuilder, write_deltalake

from tests.harness.events import dataset, event
from tests.harness.gateway import ref

INCIDENT = """id state kind resolution cause { name } run { runId }
    affected { totalCount nodes { dataset { name } resolution } } owners { name }"""
ACTIONS = ("MONITOR_FIRED", "INCIDENT_OPENED", "INCIDENT_ACKNOWLEDGED", "INCIDENT_CLOSED")
# Over two weeks, so that no result depends on the day on which a test runs.
DAYS = 16


def ago(hours):
    return datetime.now(UTC) - timedelta(hours=hours)


def run(job, inputs, outputs, hours_ago, kind="COMPLETE", rows=None):
    counts = {"outputFacets": {"outputStatistics": {"rowCount": rows}}} if rows is not None else {}
    outputs = [dataset(each) | counts for each in outputs]
    timing = {"eventTime": ago(hours_ago).isoformat()}
    return event(job, inputs, outputs, kind=kind, run=f"{job}-{hours_ago}") | timing


def daily(job, inputs, outputs, last_hours_ago, rows=None, days=DAYS):
    return [run(job, inputs, outputs, last_hours_ago + 24 * n, rows=rows) for n in range(days)]


def commit(folder, hours_ago, rows=1_000, mode="append"):
    """A real commit, whose time is then set back."""
    query = f"SELECT value AS id FROM generate_series(1, {rows})"
    write_deltalake(folder, QueryBuilder().execute(query).read_all(), mode=mode)
    backdate(folder / "_delta_log", hours_ago)


def backdate(log, hours_ago):
    """Sets back the time of a Delta log's latest commit."""
    file = max(log.glob("*.json"))
    actions = [json.loads(line) for line in file.read_text().splitlines() if line]
    for action in actions:
        if "commitInfo" in action:
            action["commitInfo"]["timestamp"] = int(ago(hours_ago).timestamp() * 1000)
    file.write_text("".join(json.dumps(action) + "\n" for action in actions))
    file.with_name(f".{file.name}.crc").unlink(missing_ok=True)


def check(gateway, in_hours=0):
    """One pass of the background work. Answers how many monitors were due."""
    return gateway.call(gateway.installation.services.monitors.checker.check_due, ago(-in_hours))


def certify(client, *tables):
    for table in tables:
        client.mutate("setCertification", table, certified=True)


def set_monitor(client, table, fields="status", **settings):
    selection = f"dataset {{ health {{ {fields} }} }}"
    return client.mutate("setMonitor", table, selection, **settings)["dataset"]["health"]


def health(client, table, fields="status"):
    return client.get(ref(table), f"health {{ {fields} }}", "Dataset")["health"]


def incidents(client, arguments="first: 50", fields=INCIDENT):
    return client.ask(f"{{ incidents({arguments}) {{ nodes {{ {fields} }} }} }}")["nodes"]


def summary(client, arguments="states: [OPEN, ACKNOWLEDGED]"):
    """Each incident as its kind, its cause's name and the names of what it affects."""
    return [
        (it["kind"], it["cause"] and it["cause"]["name"], affected(it))
        for it in incidents(client, arguments)
    ]


def affected(incident):
    return [each["dataset"]["name"] for each in incident["affected"]["nodes"]]


def events(client):
    """The monitors' entries in the change log, as the action and the entity's name."""
    nodes = client.ask("{ changes(first: 1000) { nodes { action entity { name } } } }")["nodes"]
    return [(it["action"], it["entity"]["name"]) for it in nodes if it["action"] in ACTIONS]


def acknowledgement(client, id_, note=None):
    query = """mutation($i: AcknowledgeIncidentInput!) { acknowledgeIncident(input: $i) {
        incident { state acknowledgement { actor note } } } }"""
    return client.reply(query, i={"id": id_, "note": note})
