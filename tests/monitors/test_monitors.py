"""What monitors learn from runs and from real Delta logs, and what owners can set."""

import json
import shutil
from datetime import datetime, timedelta

import pytest
from deltalake import DeltaTable

from tests.access.edits import code_of
from tests.harness.gateway import only_error
from tests.harness.stores import only_on
from tests.monitors.asking import (
    ago,
    certify,
    check,
    commit,
    daily,
    events,
    health,
    incidents,
    run,
    set_monitor,
    summary,
)

TABLE, REVENUE = "lake.marts.sales", "lake.marts.revenue"
RESULTS = "freshness { status unknownBecause } volume { status unknownBecause }"


def results(client, table):
    found = health(client, table, RESULTS)
    return tuple(it["unknownBecause"] or it["status"] for it in found.values())


def with_commits(lake, last_hours_ago):
    for day in reversed(range(9)):
        commit(lake / "marts/sales", last_hours_ago + 24 * day, rows=1_000 + day)
    return lake / "marts/sales"


def test_a_certified_table_is_judged_from_its_commits_at_once(lake, gateway):
    admin, folder = gateway.admin, with_commits(lake, 30)
    # None of these brings new data.
    DeltaTable(folder).optimize.compact()
    DeltaTable(folder).alter.set_table_description("Sales")
    DeltaTable(folder).delete("id = 1")
    assert results(admin, TABLE) == ("OFF", "OFF")
    certify(admin, TABLE)
    assert results(admin, TABLE) == ("NOT_CHECKED", "NOT_CHECKED")

    check(gateway)
    assert results(admin, TABLE) == ("FAILING", "OK")
    late = health(admin, TABLE, "freshness { dueAt lastWrite { version } }")["freshness"]
    assert ago(6) < datetime.fromisoformat(late["dueAt"]) < ago(2)
    assert late["lastWrite"] == {"version": "8"}

    commit(folder, 0, rows=10)
    check(gateway, in_hours=0.5)
    assert results(admin, TABLE) == ("OK", "FAILING")
    assert summary(admin) == [("UNUSUAL_VOLUME", "sales", ["sales"])]
    figures = "volume { lastWrite { version volume { rows low high } } }"
    write = health(admin, TABLE, figures)["volume"]["lastWrite"]
    assert write["volume"]["rows"] == 10 < write["volume"]["low"] < 1_000 < write["volume"]["high"]
    assert health(gateway.member, TABLE, figures)["volume"]["lastWrite"] == write | {"volume": None}


@only_on("sqlite")
def test_a_long_log_is_read_back_far_enough_to_learn_from(lake, gateway):
    log = lake / "marts/revenue/_delta_log"
    gateway.admin.sync()
    # Quarter-hourly commits. It takes about a hundred of them to span a day.
    for version in range(1, 251):
        at = int(ago(1 + (250 - version) / 4).timestamp() * 1000)
        info = {"timestamp": at, "operation": "WRITE", "operationMetrics": {"numOutputRows": "70"}}
        (log / f"{version:020}.json").write_text(json.dumps({"commitInfo": info}) + "\n")

    found = set_monitor(gateway.admin, REVENUE, "freshness { lastWrite { version } }", enabled=True)
    assert found["freshness"]["lastWrite"] == {"version": "250"}
    assert health(gateway.admin, REVENUE, "freshness { dueAt }")["freshness"]["dueAt"]


@only_on("sqlite")
def test_too_little_history_is_unknown_and_fires_nothing(gateway):
    admin = gateway.admin
    admin.sync()
    admin.post(*daily("sum", [], ["marts.revenue"], 500, rows=9, days=5))
    admin.post(*daily("clean", [], ["curated.orders"], 1))
    certify(admin, REVENUE, "lake.curated.orders", "lake.curated.orders.id", "lake.raw")

    assert check(gateway) == 2
    assert results(admin, REVENUE) == ("TOO_LITTLE_HISTORY", "TOO_LITTLE_HISTORY")
    assert results(admin, "lake.curated.orders") == ("OK", "NO_ROW_COUNTS")
    assert (health(admin, REVENUE), events(admin)) == ({"status": "UNKNOWN"}, [])


@only_on("sqlite")
def test_a_pass_checks_only_what_is_due_and_reads_no_log_of_a_reported_table(lake, gateway):
    admin = gateway.admin
    admin.sync()
    admin.post(*daily("sum", [], ["marts.revenue"], 2), *daily("clean", [], ["curated.orders"], 9))
    certify(admin, REVENUE, "lake.curated.orders")
    for file in (lake / "marts/revenue/_delta_log").iterdir():
        file.write_text("not a log")

    assert [check(gateway), check(gateway), check(gateway, in_hours=1)] == [2, 0, 0]
    admin.post(run("sum", [], ["marts.revenue"], 0.5), run("other", [], ["raw.orders"], 0))
    assert [check(gateway, in_hours) for in_hours in (0.1, 0.1, 19)] == [1, 0, 1]
    assert results(admin, REVENUE)[0] == "OK"
    forced = set_monitor(admin, REVENUE, RESULTS, alwaysReadCommits=True)
    assert forced["freshness"] == {"status": "UNKNOWN", "unknownBecause": "LOG_UNAVAILABLE"}


@only_on("sqlite")
def test_runs_with_absurd_times_and_counts_disturb_no_result(gateway):
    admin = gateway.admin
    admin.sync()
    for job, inputs, output in (
        ("clean", [], "curated.orders"),
        ("sum", ["curated.orders"], "marts.revenue"),
    ):
        admin.post(*daily(job, inputs, [output], 30, rows=2**53 - 1))
        for number, at in enumerate(("1970-01-01T00:00:00Z", ago(-20).isoformat())):
            admin.post(run(job, inputs, [output], number) | {"eventTime": at})
    set_monitor(admin, REVENUE, enabled=True)

    assert results(admin, REVENUE) == ("FAILING", "OK")
    assert summary(admin) == [("DATASET_LATE", "orders", ["revenue"])]


@only_on("sqlite")
def test_a_run_is_followed_from_its_start_to_its_end(gateway):
    admin = gateway.admin
    admin.sync()
    admin.post(*daily("sum", [], ["marts.revenue"], 24.5, rows=5_000))
    set_monitor(admin, REVENUE, enabled=True)
    admin.post(run("sum", [], ["marts.revenue"], 0.5, "START"))
    check(gateway, in_hours=0.1)
    admin.post(run("sum", [], ["marts.revenue"], 0.5, rows=50_000))
    check(gateway, in_hours=0.2)

    assert results(admin, REVENUE) == ("OK", "FAILING")


@only_on("sqlite")
def test_writes_from_a_synced_query_log_are_not_taken_for_the_latest(lake, start, tmp_path):
    def logged(table, hours):
        return {
            "query": f"INSERT INTO {table} SELECT * FROM db.a",
            "created": ago(hours).isoformat(),
        }

    rows = [logged(t, 23 + 24 * day) for t in ("marts.sales", "db.copy") for day in range(16)]
    (file := tmp_path / "log.json").write_text(json.dumps(rows))
    source = {"kind": "sql", "path": file, "platform": "hive", "sync_interval_seconds": 0}
    elsewhere = {"kind": "sql", "path": file, "platform": "mysql", "sync_interval_seconds": 0}
    commit(lake / "marts/sales", 1)
    gateway = start(sources={"log": source, "other": elsewhere})
    admin = gateway.admin
    admin.sync()
    copy = {"urn": "urn:li:dataset:(urn:li:dataPlatform:mysql,db.copy,PROD)"}
    certify(admin, TABLE, copy)
    check(gateway, in_hours=6)

    assert (results(admin, TABLE)[0], results(admin, copy)[0]) == ("OK", "AWAITING_SYNC")
    assert set_monitor(admin, copy, maxAgeMinutes=60) == {"status": "UNHEALTHY"}


@only_on("sqlite")
def test_a_write_that_the_log_and_several_producers_tell_of_counts_once(lake, gateway):
    admin = gateway.admin
    with_commits(lake, 1)
    admin.sync()
    for job, hours in (("before", 1.01), ("query", 1), ("task", 0.99)):
        admin.post(run(job, [], ["marts.sales"], hours, rows=1_000))

    fields = "volume { lastWrite { version run { job { name } } volume { rows } } }"
    assert set_monitor(admin, TABLE, fields, enabled=True)["volume"]["lastWrite"] == {
        "version": "8",
        "run": {"job": {"name": "query"}},
        "volume": {"rows": 1_000},
    }


@only_on("sqlite")
def test_an_unreadable_log_keeps_an_incident_open_and_a_drop_closes_it(lake, gateway):
    admin, folder = gateway.admin, with_commits(lake, 30)
    admin.sync()
    set_monitor(admin, TABLE, enabled=True)
    shutil.rmtree(folder)
    check(gateway, in_hours=0.3)
    assert [each["state"] for each in incidents(admin)] == ["OPEN"]

    admin.sync()
    check(gateway, in_hours=0.5)
    stored = admin.ask("{ changes(first: 99) { nodes { action } } }")["nodes"]
    assert stored[-1] == {"action": "INCIDENT_CLOSED"}


@only_on("sqlite")
def test_a_muted_monitor_shows_its_result_and_fires_when_the_mute_ends(gateway):
    admin = gateway.admin
    admin.sync()
    admin.post(*daily("sum", [], ["marts.revenue"], 30))

    muted = set_monitor(admin, REVENUE, enabled=True, mutedUntil=ago(-2).isoformat())
    check(gateway, in_hours=1)
    assert (muted, events(admin)) == ({"status": "UNHEALTHY"}, [])
    check(gateway, in_hours=2.1)
    assert events(admin) == [("INCIDENT_OPENED", "revenue"), ("MONITOR_FIRED", "revenue")]


@only_on("sqlite")
def test_a_fixed_deadline_needs_one_write_and_keeps_the_other_settings(gateway):
    admin = gateway.admin
    admin.sync()
    written = {"eventTime": "2025-03-28T05:00:00Z"}
    admin.post(run("sum", [], ["marts.revenue"], 0) | written)

    def due(**settings):
        at = set_monitor(admin, REVENUE, "freshness { dueAt }", **settings)["freshness"]["dueAt"]
        return at and datetime.fromisoformat(at) - datetime.fromisoformat(written["eventTime"])

    assert due(enabled=True) is None
    assert due(maxAgeMinutes=180) == timedelta(hours=3)
    # That was a Friday, and the clocks went forward on the Sunday.
    assert due(schedule="0 7 * * MON-FRI", timeZone="Europe/Oslo") == timedelta(days=3)
    assert due(schedule=None, maxAgeMinutes=None) is None
    assert [each["resolution"] for each in incidents(admin)] == ["UNMONITORED"]


@only_on("sqlite")
def test_settings_are_not_saved_over_a_change_that_was_not_seen(gateway):
    admin, table, until = gateway.admin, "lake.raw.orders", "2100-01-01T02:00:00+02:00"
    set_monitor(admin, table, maxAgeMinutes=60, mutedUntil=until, expectedSettings={})

    stale = admin.mutation_reply("setMonitor", table, maxAgeMinutes=5, expectedSettings={})

    error = only_error(stale)
    assert (error["code"], error["inputPath"]) == ("CONFLICT", ["input", "expectedSettings"])
    seen = {"maxAgeMinutes": 60, "mutedUntil": "2100-01-01T00:00:00Z", "alwaysReadCommits": False}
    saved = set_monitor(
        admin, table, "settings { maxAgeMinutes }", maxAgeMinutes=5, expectedSettings=seen
    )
    assert saved == {"settings": {"maxAgeMinutes": 5}}


def test_settings_follow_a_renamed_table(lake, gateway):
    admin, folder = gateway.admin, with_commits(lake, 30)
    admin.sync()
    set_monitor(admin, TABLE, enabled=True)
    folder.rename(lake / "marts/takings")
    admin.sync()
    check(gateway, in_hours=0.3)

    assert results(admin, "lake.marts.takings") == ("FAILING", "OK")
    assert summary(admin, "first: 9") == [("DATASET_LATE", "takings", ["takings"])]


@only_on("sqlite")
def test_bad_settings_are_refused_with_their_place(gateway):
    for settings in (
        {"maxAgeMinutes": 0},
        {"maxAgeMinutes": 2**31 - 1},
        {"schedule": "0 7 * * *"},
        {"maxAgeMinutes": 5, "schedule": "at seven"},
        {"maxAgeMinutes": 5, "schedule": "0 0 31 2 *"},
        {"maxAgeMinutes": 5, "schedule": "1," * 999 + "1 * * * *"},
        {"timeZone": "../../etc/passwd"},
    ):
        error = only_error(gateway.admin.mutation_reply("setMonitor", REVENUE, **settings))
        assert (error["code"], error["inputPath"]) == ("BAD_INPUT", ["input", [*settings][-1]])


@only_on("sqlite")
@pytest.mark.parametrize(
    ("user", "subject", "code"),
    [
        ("member", REVENUE, "FORBIDDEN"),
        ("analyst", "lake.raw.orders", "NOT_FOUND"),
        ("admin", "lake.marts", "UNSUPPORTED"),
    ],
)
def test_only_an_owner_or_steward_sets_a_datasets_monitor(gateway, user, subject, code):
    reply = getattr(gateway, user).mutation_reply("setMonitor", subject, enabled=True)
    assert code_of(reply) == code
