"""What fails, recovers, goes stale or is asked for is logged, once for each change of state."""

import random
import shutil

from openlineage.client.facet_v2 import data_quality_assertions_dataset as facet

from lakegraph.access import paths
from lakegraph.model import health
from lakegraph.quality import schedule
from tests.catalog.test_quality_config import save
from tests.governance.test_access_requests import ask, decide, listed, mutate
from tests.harness.alerts import inbox
from tests.harness.discovery import changes
from tests.harness.events import at, dataset, event, lineage
from tests.harness.lakehouse import create_table, urn
from tests.harness.stores import only_on
from tests.services.process import eventually
from tests.tables.asking import rules, run_rules
from tests.tables.test_reported_checks import asserted
from tests.tables.test_runs import scheduled_run

RAW = "lake.raw.orders"


def logged(client, prefix, subject=None):
    return [each for each in changes(client, subject) if each["action"].startswith(prefix)]


def actions(client, prefix):
    return [each["action"].removeprefix(prefix) for each in logged(client, prefix)]


def run(hour, kind, name="load", output="curated.orders"):
    return event(name, ["curated.customers"], [output], hour, kind)


def test_a_job_fails_once_and_recovers_once(gateway):
    for hour, kind in enumerate(["COMPLETE", "FAIL", "START", "FAIL", "ABORT", "COMPLETE"] * 2):
        gateway.admin.post(run(hour, kind), run(hour, kind, "hidden", "raw.orders"))
        gateway.admin.post(run(hour, kind))

    assert actions(gateway.analyst, "JOB_") == ["FAILED", "RECOVERED"] * 2
    assert len(logged(gateway.admin, "JOB_")) == 8
    failed, recovered, *_ = logged(gateway.analyst, "JOB_")
    assert failed["after"] == {"runId": "load-1", "endedAt": at(1)}
    assert (recovered["before"]["runId"], recovered["after"]["runId"]) == ("load-3", "load-5")
    assert len(logged(gateway.analyst, "JOB_", {"urn": failed["urn"]})) == 4


@only_on("sqlite")
def test_in_whatever_order_runs_arrive_the_log_ends_on_the_state_of_the_latest(gateway):
    chance = random.Random(1)
    kinds = {f"j{n}": chance.choices(["FAIL", "COMPLETE"], k=5) for n in range(12)}
    events = [run(hour, kind, job) for job in kinds for hour, kind in enumerate(kinds[job])] * 2
    chance.shuffle(events)
    for start in range(0, len(events), 6):
        gateway.admin.post(*events[start : start + 6])

    entries = logged(gateway.admin, "JOB_")
    for job, its_kinds in kinds.items():
        its = [it["action"] for it in entries if it["entity"]["qualifiedName"] == f"etl.{job}"]
        assert its == (["JOB_FAILED", "JOB_RECOVERED"] * 5)[: len(its)]
        assert len(its) % 2 == (its_kinds[-1] == "FAIL")


def test_each_reader_is_told_of_the_state_of_the_checks_that_they_see(gateway):
    history = ["", "ssn", "ssn", "ssn id", "ssn id", "ssn", ""]
    for hour, failing in enumerate(history):
        checks = (facet.Assertion(f"has {c}", c not in failing, column=c) for c in ("ssn", "id"))
        gateway.admin.post(asserted(hour, *checks))

    def told(client):
        return [
            (it["action"], len(it["before"]), len(it["after"])) for it in logged(client, "QUALITY")
        ]

    failed, recovered = ("QUALITY_FAILED", 0, 1), ("QUALITY_RECOVERED", 1, 0)
    assert told(gateway.member) == [failed, ("QUALITY_FAILED", 1, 2), recovered]
    assert told(gateway.analyst) == [failed, recovered]
    assert "ssn" not in str(changes(gateway.analyst))


@only_on("sqlite")
def test_no_failing_check_is_told_of_a_reserved_schema(gateway):
    for name in ("information_schema.tables", "cogrion_system.dq_tables"):
        assert bool(gateway.admin.get(f"lake.{name}")) == name.startswith("information")
        checked = asserted(0, facet.Assertion("has rows", False))
        checked["inputs"][0]["name"] = name
        gateway.admin.post(checked)

    assert changes(gateway.admin) == []


def test_a_rule_fails_once_and_only_its_editors_get_the_count(on_lake):
    table, admin = on_lake.create("t", "SELECT 5 AS amount"), on_lake.start()
    member = on_lake.gateway.member
    member.mutate("follow", table)
    run_rules(admin, table, large={"range": {"column": "amount", "min": "100"}})
    run_rules(admin, table)
    on_lake.replace("t", "SELECT 500 AS amount")
    run_rules(admin, table)

    assert actions(admin, "QUALITY_") == ["CONFIG_CHANGED", "FAILED", "RECOVERED"]
    counts = [
        logged(each, "QUALITY_F")[0]["after"][0]["failedRowCount"] for each in (admin, member)
    ]
    assert counts == [1, None]
    assert inbox(member)[1:] == [
        "Quality failed: lake.made.t — large",
        "Quality recovered: lake.made.t — no longer failing: large",
    ]


def test_a_warning_is_not_logged_and_a_scheduled_rule_that_errs_is(on_lake, lake, monkeypatch):
    monkeypatch.setattr(schedule, "POLL_SECONDS", 0.05)
    table, admin = on_lake.create("t", "SELECT 5 AS amount"), on_lake.start()
    (rule,) = rules(large={"range": {"column": "amount", "min": "100"}})
    save(admin, table, [rule | {"severity": "WARNING"}])
    run_rules(admin, table)
    save(admin, table, [rule], 1, schedule="0 6 * * *")
    for file in (lake / "made/t").glob("*.parquet"):
        file.write_bytes(b"broken")
    assert run_rules(admin, table)["status"] == "ERRORED"
    assert not logged(admin, "QUALITY_F")

    scheduled_run(on_lake.gateway, admin, table)

    (entry,) = eventually(lambda: logged(admin, "QUALITY_F"))
    assert entry["after"] == [{"rule": "large", "status": "ERRORED", "failedRowCount": None}]


def test_a_sync_goes_stale_once_and_only_its_admins_are_told(start, tmp_path):
    (scripts := tmp_path / "scripts").mkdir()
    (scripts / "a.sql").write_text("INSERT INTO a.b SELECT 1")
    source = {"kind": "sql", "path": scripts, "platform": "hive", "sync_interval_seconds": 0}
    gateway, replica = (start(sources={"scripts": source}) for _ in range(2))

    def sync():
        gateway.admin.sync(names=["scripts"])
        for each in (gateway, replica):
            each.call(each.installation.services.changes.staleness.log_changes)

    sync()
    scripts.rename(tmp_path / "away")
    sync(), sync()
    (tmp_path / "away").rename(scripts)
    sync()

    assert inbox(gateway.admin) == [
        "Sync is stale: scripts — Its last sync failed.",
        "Sync recovered: scripts",
    ]
    others = gateway.user("sue", "steward"), gateway.user("al", "platform_admin", workspace="blue")
    assert [changes(each) for each in others] == [[], []]


@only_on("sqlite")
def test_a_sync_that_is_overdue_is_stale(start, monkeypatch):
    monkeypatch.setattr(health, "OVERDUE_AFTER_INTERVALS", 1e-9)
    gateway = start({"sync_interval_seconds": 3600})
    gateway.admin.sync()

    gateway.call(gateway.installation.services.changes.staleness.log_changes)

    assert inbox(gateway.admin) == ["Sync is stale: lake — Its sync is overdue."]


def test_a_request_is_told_to_its_deciders_and_its_decision_to_the_requester(gateway):
    analyst, owner, admin = gateway.analyst, gateway.member, gateway.admin
    admin.mutate("addOwners", "lake.raw", owners=[{"kind": "USER", "name": "mel"}])
    admin.post(event("j", ["raw.orders"], ["curated.orders"]))
    (key,) = (n["key"] for n in lineage(analyst, "lake.curated.orders")["nodes"] if not n["entity"])
    request = ask(analyst, {"name": RAW})
    ask(analyst, {"name": RAW}), ask(analyst, nodeKey=key), ask(analyst, {"name": "lake.raw.none"})
    mutate(analyst, "withdrawAccessRequest", id=ask(analyst, "lake.marts.revenue")["id"])
    decide(owner, request, "DECLINE", note="Not now.")

    assert inbox(owner)[-1] == f"Access requested: {RAW} — An audit. (by analyst)"
    assert actions(owner, "ACCESS_") == ["REQUESTED", "DECIDED"]
    declined = "declined for analyst: Not now. (by mel)"
    subjects = ("a restricted table", RAW)
    assert inbox(analyst) == [f"Access request decided: {it} — {declined}" for it in subjects]
    assert [it["entity"] for it in changes(analyst) if "raw" in str(it["after"])] == [None] * 3
    assert inbox(admin, "reason") == ["ROLE", "ROLE"]
    assert "lake.marts.revenue" in inbox(admin)[0]
    assert logged(gateway.user("sue", "steward"), "ACCESS_") == []


@only_on("sqlite")
def test_requests_in_any_form_reach_the_owner_and_cost_other_readers_no_engine_call(
    gateway, monkeypatch
):
    gateway.admin.mutate("addOwners", "lake.raw", owners=[{"kind": "USER", "name": "mel"}])
    gateway.admin.post(event("j", [dataset("/wh/raw/orders", "s3://lake")]))
    forms = ["lake.raw", RAW, f"{RAW}.amount", {"name": RAW.upper()}, {"name": "lake.RAW"}]
    forms += [{"urn": urn("raw.orders")}, {"name": "s3://lake/wh/raw/orders"}, "lake.raw.none"]
    for number, form in enumerate(forms):
        ask(gateway.user(f"u{number}", groups=()), form)

    told = inbox(gateway.member, actions=["ACCESS_REQUESTED"])
    assert len(told) == len(listed(gateway.member)) == len(forms) - 1
    assert inbox(gateway.analyst) == []
    monkeypatch.setattr(paths, "RECHECK_AFTER_SECONDS", 0)
    calls = gateway.record_engine_calls()
    assert (inbox(gateway.analyst), calls) == ([], [])


def test_stewards_are_told_once_of_the_tag_suggestions_that_they_see(gateway, lake):
    def look():
        gateway.admin.sync()
        gateway.call(gateway.installation.services.governance.classification.log.log_changes)

    look()
    gateway.admin.mutate("addTags", "lake.curated.orders.status", tags=["not governed"])
    create_table(lake, "curated/leads", id="long", ssn="string", email="string")
    create_table(lake, "raw/leads", email="string")
    look(), look()
    sue, narrow = gateway.user("sue", "steward"), gateway.user("analyst", "steward", groups=())

    assert inbox(sue) == [
        "Tag suggested: lake.curated.leads — PII on ssn, PII on email",
        "Tag suggested: lake.raw.leads — PII on email",
    ]
    assert inbox(narrow) == ["Tag suggested: lake.curated.leads — PII on email"]
    assert logged(gateway.member, "TAG_") == []

    sue.mutate("reviewTag", "lake.curated.leads.email", tag="PII", confirmed=True)
    shutil.rmtree(lake / "raw/leads")
    look()
    assert inbox(sue) == ["Tag suggested: lake.curated.leads — PII on ssn"]
