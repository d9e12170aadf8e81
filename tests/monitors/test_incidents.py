"""One incident for each cause, from its first late table until the last has recovered."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from lakegraph.monitors import checker
from lakegraph.operations.retention.pruning import Pruner
from lakegraph.operations.retention.settings import RetentionSettings
from tests.access.edits import code_of
from tests.harness.alerts import channel, slack_lines, told
from tests.harness.events import outside
from tests.harness.gateway import only_error
from tests.harness.lakehouse import create_table
from tests.harness.stores import only_on
from tests.monitors.asking import (
    acknowledgement,
    ago,
    certify,
    check,
    daily,
    events,
    health,
    incidents,
    run,
    set_monitor,
    summary,
)
from tests.services.process import eventually

ORDERS, REVENUE, RAW = "curated.orders", "marts.revenue", "raw.orders"
# The analyst sees none of the schema `raw`.
FIVE = ["marts.a", "marts.b", "marts.c", "marts.d", "raw.secret"]
UPSTREAM = "status hasUpstreamTrouble upstreamIncidents { kind cause { name } }"


@pytest.fixture
def five(lake):
    for table in FIVE:
        create_table(lake, table.replace(".", "/"))


def stall_five(admin):
    """`clean` has failed. Four tables that follow it are late, and the fifth is in four hours."""
    admin.sync()
    admin.post(*daily("clean", [RAW], [ORDERS], 35), run("clean", [RAW], [ORDERS], 11, "FAIL"))
    for number, table in enumerate(FIVE):
        admin.post(*daily(f"make_{number}", [ORDERS], [table], (34, 33, 32, 31, 24)[number]))
    certify(admin, *(f"lake.{table}" for table in FIVE))


def stall_chain(admin, *certified):
    """raw.orders > curated.orders > marts.revenue, none of which was written today."""
    admin.sync()
    admin.post(*daily("load", [], [RAW], 32), *daily("clean", [RAW], [ORDERS], 31))
    admin.post(*daily("sum", [ORDERS], [REVENUE], 30))
    certify(admin, *(f"lake.{table}" for table in certified))


def test_a_failed_job_and_five_late_tables_are_one_incident_and_one_recovery(five, gateway):
    admin, analyst = gateway.admin, gateway.analyst
    stall_five(admin)
    admin.mutate("addOwners", "lake.marts", owners=[{"kind": "GROUP", "name": "finance"}])
    admin.mutate("addOwners", "lake.raw", owners=[{"kind": "USER", "name": "secretary"}])

    check(gateway)
    assert summary(admin) == [("JOB_FAILED", "clean", ["a", "b", "c", "d"])]
    check(gateway, in_hours=4)
    (incident,) = incidents(admin)
    assert incident["affected"]["totalCount"] == 5
    assert incident["run"] == {"runId": "clean-11"}
    assert incident["owners"] == [{"name": "finance"}, {"name": "secretary"}]
    assert summary(analyst) == [("JOB_FAILED", "clean", ["a", "b", "c", "d"])]

    admin.post(run("clean", [RAW], [ORDERS], 0.5))
    for number, table in enumerate(FIVE):
        assert [each["state"] for each in incidents(admin)] == ["OPEN"]
        admin.post(run(f"make_{number}", [ORDERS], [table], 0.1))
        check(gateway, in_hours=4.1 + number / 10)

    (closed,) = incidents(admin)
    assert (closed["state"], closed["resolution"]) == ("CLOSED", "RECOVERED")
    assert health(admin, "lake.marts.a") == {"status": "HEALTHY"}
    fired = [("MONITOR_FIRED", name) for name in "abcd"]
    opened, recovered = ("INCIDENT_OPENED", "clean"), ("INCIDENT_CLOSED", "clean")
    assert events(admin) == [opened, *fired, ("MONITOR_FIRED", "secret"), recovered]
    assert events(analyst) == [opened, *fired, recovered]
    log = analyst.ask("{ changes(first: 1000) { nodes { urn before after } } }")
    assert "secret" not in json.dumps([log, incidents(analyst)])


def test_a_channel_gets_one_message_for_the_incident_and_one_for_its_recovery(
    five, start, receiver
):
    actions = ("INCIDENT_OPENED", "INCIDENT_CLOSED")
    gateway = start(webhooks=channel(receiver, "data", *actions, user="analyst", groups=[]))
    stall_five(gateway.admin)

    for hours in (0, 4, 5):
        check(gateway, in_hours=hours)
    told(receiver, "data", until="Incident opened")
    gateway.admin.post(run("clean", [RAW], [ORDERS], 0.5))
    for number, table in enumerate(FIVE):
        gateway.admin.post(run(f"make_{number}", [ORDERS], [table], 0.1))
        check(gateway, in_hours=5.1 + number / 10)
    told(receiver, "data", until="Incident closed")

    affects = "affects lake.marts.a, lake.marts.b, lake.marts.c, lake.marts.d"
    assert list(map(slack_lines, receiver.bodies("data"))) == [
        [f"Incident opened: etl.clean — job failed; {affects}"],
        [f"Incident closed: etl.clean — job failed; recovered; {affects}"],
    ]
    assert [each["affected"]["totalCount"] for each in incidents(gateway.admin)] == [5]
    assert "secret" not in json.dumps(receiver.bodies("data"))


@only_on("sqlite")
def test_a_running_server_opens_and_closes_an_incident_by_itself(start, monkeypatch):
    monkeypatch.setattr(checker, "POLL_SECONDS", 0.05)
    admin = start().admin
    stall_chain(admin, REVENUE)
    eventually(lambda: incidents(admin))
    admin.post(run("sum", [ORDERS], [REVENUE], 0))

    (closed,) = eventually(lambda: incidents(admin, "states: [CLOSED]"))
    assert closed["resolution"] == "RECOVERED"


def test_two_replicas_log_each_change_of_state_once(five, start):
    replicas = start(), start()
    stall_five(replicas[0].admin)

    with ThreadPoolExecutor(4) as threads:
        for hours in (4, 5):
            list(threads.map(check, replicas * 2, [hours] * 4))

    actions = [action for action, _ in events(replicas[1].admin)]
    assert sorted(actions) == ["INCIDENT_OPENED", *["MONITOR_FIRED"] * 5]


@only_on("sqlite")
@pytest.mark.parametrize("certified", [(REVENUE,), (REVENUE, ORDERS, RAW)])
def test_with_no_failed_job_the_first_late_table_is_the_cause(gateway, certified):
    stall_chain(gateway.admin, *certified)
    check(gateway)

    (incident,) = incidents(gateway.admin, fields="kind cause { qualifiedName }")
    assert incident == {"kind": "DATASET_LATE", "cause": {"qualifiedName": f"lake.{RAW}"}}
    assert health(gateway.admin, f"lake.{RAW}") == {"status": "UNHEALTHY"}


@only_on("sqlite")
def test_a_job_that_fails_for_want_of_its_input_is_not_the_cause(gateway):
    stall_chain(gateway.admin, REVENUE)
    gateway.admin.post(
        run("sum", [ORDERS], [REVENUE], 5, "FAIL"), run("load", [], [RAW], 4, "FAIL")
    )
    check(gateway)

    assert summary(gateway.admin) == [("JOB_FAILED", "load", ["revenue"])]


@only_on("sqlite")
def test_trouble_that_a_table_has_lived_with_is_not_its_cause(gateway):
    admin = gateway.admin
    admin.sync()
    admin.post(*daily("old", [], [RAW], 240), run("old", [], [RAW], 216, "FAIL"))
    admin.post(*daily("sum", [RAW, REVENUE], [REVENUE], 30))
    certify(admin, f"lake.{REVENUE}")
    check(gateway)

    assert summary(admin) == [("DATASET_LATE", "revenue", ["revenue"])]


@only_on("sqlite")
def test_a_job_that_did_not_run_is_one_incident_for_all_its_outputs(five, gateway):
    admin = gateway.admin
    admin.sync()
    admin.post(*daily("all", [], FIVE[:3], 30))
    certify(admin, *(f"lake.{table}" for table in FIVE[:3]))
    check(gateway)
    assert summary(admin) == [("JOB_LATE", "all", ["a", "b", "c"])]

    admin.post(run("all", [], FIVE[:3], 0.1, "FAIL"))
    check(gateway, in_hours=0.1)
    assert summary(admin, "first: 9") == [("JOB_FAILED", "all", ["a", "b", "c"])]


@only_on("sqlite")
def test_a_cause_that_is_found_later_supersedes_the_first(gateway):
    stall_chain(gateway.admin, REVENUE)
    check(gateway)
    gateway.admin.post(run("load", [], [RAW], 0.1, "FAIL"))
    check(gateway, in_hours=0.1)

    found = [(it["kind"], it["resolution"]) for it in incidents(gateway.admin)]
    assert found == [("JOB_FAILED", None), ("DATASET_LATE", "SUPERSEDED")]
    assert events(gateway.admin).count(("MONITOR_FIRED", "revenue")) == 1


@only_on("sqlite")
def test_an_empty_load_is_one_incident_with_the_small_loads_that_follow(gateway):
    admin = gateway.admin
    admin.sync()
    for job, inputs, output, hours in (("clean", [], ORDERS, 3), ("sum", [ORDERS], REVENUE, 2)):
        admin.post(*daily(job, inputs, [output], hours + 24, rows=5_000))
        admin.post(run(job, inputs, [output], hours, rows=0))
    certify(admin, f"lake.{REVENUE}", f"lake.{ORDERS}")
    check(gateway)

    assert summary(admin) == [("UNUSUAL_VOLUME", "orders", ["orders", "revenue"])]
    fields = "write { run { runId } volume { rows } }"
    assert incidents(admin, fields=fields) == [
        {"write": {"run": {"runId": "clean-3"}, "volume": {"rows": 0}}}
    ]
    assert incidents(gateway.member, fields=fields)[0]["write"]["volume"] is None


def test_health_tells_of_hidden_trouble_upstream_without_naming_it(gateway):
    admin, analyst = gateway.admin, gateway.analyst
    admin.sync()
    admin.post(*daily("load", [], [RAW], 30), run("load", [], [RAW], 6, "FAIL"))
    admin.post(run("clean", [RAW], [ORDERS], 1), run("sum", [ORDERS], [REVENUE], 1))
    certify(admin, f"lake.{RAW}")
    check(gateway)

    troubled = {"status": "UPSTREAM_TROUBLE", "hasUpstreamTrouble": True}
    named = [{"kind": "JOB_FAILED", "cause": {"name": "load"}}]
    assert health(admin, f"lake.{REVENUE}", UPSTREAM) == troubled | {"upstreamIncidents": named}
    assert health(analyst, f"lake.{REVENUE}", UPSTREAM) == troubled | {"upstreamIncidents": []}
    assert health(analyst, "lake.curated.customers") == {"status": "UNKNOWN"}
    assert analyst.ask("{ incidents { totalCount totals { open } } }") == {
        "totalCount": 0,
        "totals": {"open": 0},
    }
    (incident,) = incidents(admin)
    assert analyst.ask("query($id: ID!) { incident(id: $id) { id } }", id=incident["id"]) is None
    assert code_of(acknowledgement(analyst, incident["id"])) == "NOT_FOUND"
    assert events(analyst) == []
    assert incidents(gateway.user("ada", "platform_admin", workspace="other")) == []


@only_on("sqlite")
def test_a_poster_with_hidden_tables_cannot_tell_which_incident_a_dataset_joins(gateway):
    stall_chain(gateway.admin, REVENUE)
    check(gateway)
    poster = gateway.user("analyst", "ingester", groups=())
    refused = poster.entity_reply(f"lake.{REVENUE}", "health { status }", "Table")
    assert only_error(refused)["code"] == "FORBIDDEN"
    assert only_error(poster.reply("{ incidents { totalCount } }"))["code"] == "FORBIDDEN"
    assert events(poster) == [] and events(gateway.analyst)


@only_on("sqlite")
def test_an_incident_with_a_hidden_cause_shows_only_what_it_affects(gateway):
    admin, analyst = gateway.admin, gateway.analyst
    stall_chain(admin, REVENUE)
    admin.post(run("load", [], [RAW], 4, "FAIL"))
    check(gateway)
    acknowledgement(admin, incidents(admin)[0]["id"], "raw.orders is being reloaded")

    fields = "kind cause { name } run { runId } acknowledgement { note } affected { totalCount }"
    assert incidents(analyst, fields=fields) == [
        dict.fromkeys(("kind", "cause", "run", "acknowledgement")) | {"affected": {"totalCount": 1}}
    ]
    assert incidents(analyst, "kinds: [JOB_FAILED]") == []
    assert events(analyst) == [("MONITOR_FIRED", "revenue")]


@only_on("sqlite")
def test_an_owner_of_an_affected_table_acknowledges_once(gateway):
    admin, pat = gateway.admin, gateway.user("pat")
    stall_chain(admin, REVENUE)
    check(gateway)
    id_ = incidents(pat)[0]["id"]
    assert code_of(acknowledgement(pat, id_)) == "FORBIDDEN"
    admin.mutate("addOwners", f"lake.{REVENUE}", owners=[{"kind": "USER", "name": "pat"}])
    assert code_of(acknowledgement(pat, id_, "x" * 20_001)) == "LIMIT_EXCEEDED"

    for client, note in ((pat, " Mine. "), (admin, "No, mine.")):
        assert acknowledgement(client, id_, note)["data"]["acknowledgeIncident"]["incident"] == {
            "state": "ACKNOWLEDGED",
            "acknowledgement": {"actor": "pat", "note": "Mine."},
        }
    late = """mutation($id: ID!) {
        acknowledgeIncident(input: {id: $id, note: "I", expectedState: OPEN}) { __typename } }"""
    assert admin.error(late, id=id_)["code"] == "CONFLICT"
    assert events(admin).count(("INCIDENT_ACKNOWLEDGED", "orders")) == 1
    set_monitor(pat, f"lake.{REVENUE}", enabled=False)
    assert incidents(pat)[0]["resolution"] == "UNMONITORED"
    assert only_error(acknowledgement(pat, id_))["code"] == "CONFLICT"


def test_incidents_are_filtered_counted_paged_and_pruned(gateway):
    admin = gateway.admin
    admin.sync()
    admin.mutate("addOwners", "lake.marts", owners=[{"kind": "GROUP", "name": "finance"}])
    admin.post(*daily("sum", [], [REVENUE], 30), *daily("export", [], [outside("db.copy")], 30))
    admin.post(*daily("load", [], [RAW], 30), run("load", [], [RAW], 6, "FAIL"))
    certify(admin, f"lake.{REVENUE}", f"lake.{RAW}", {"name": "db.copy"})
    check(gateway)
    admin.post(run("sum", [], [REVENUE], 0))
    check(gateway)

    def causes(arguments):
        return sorted(cause for _, cause, _ in summary(admin, arguments))

    assert causes("states: [OPEN]") == ["copy", "load"]
    assert causes("kinds: [JOB_FAILED]") == causes('within: {path: ["lake", "raw"]}') == ["load"]
    assert causes('owner: {kind: GROUP, name: "finance"}') == ["revenue"]
    assert causes(f'until: "{ago(1).isoformat()}"') == causes("states: []") == []
    assert admin.ask('{ incidents(within: {name: "none"}) { totalCount } }') is None
    counts = admin.ask("{ incidents(states: [CLOSED]) { totalCount totals { open closed } } }")
    assert counts == {"totalCount": 1, "totals": {"open": 2, "closed": 1}}
    query = "query($a: String) { incidents(first: 1, after: $a) { edges { cursor node { id } } } }"
    paged, after = [], None
    while edges := admin.ask(query, a=after)["edges"]:
        paged, after = [*paged, edges[0]["node"]], edges[0]["cursor"]
    assert paged == incidents(admin, fields="id")

    gateway.call(Pruner(gateway.installation.store, RetentionSettings(incident_days=1e-9)).prune)
    assert causes("first: 9") == ["copy", "load"]
