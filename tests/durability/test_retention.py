import json
import random
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest
from sqlalchemy import func, select, true

from lakegraph.operations.retention import pruning
from lakegraph.operations.retention.pruning import Pruner
from lakegraph.operations.retention.settings import RetentionSettings
from lakegraph.runtime import scheduler
from lakegraph.store import tables
from lakegraph.store.installation import take_lease
from lakegraph.store.store import Store
from tests.changes.test_notices import NOTICE, SECRET
from tests.harness.columns import EDGES, fed, mappings_in
from tests.harness.discovery import CHANGES, changes
from tests.harness.events import at, ends, event, jobs, now, outside
from tests.harness.stores import stores_in_turn
from tests.lineage import test_naive_model as naive
from tests.services.process import eventually, free_port
from tests.tables.asking import runs, summary
from tests.tables.test_reported_checks import CUSTOMERS, asserted, facet

# Less than a millisecond: all that has been written is older.
AT_ONCE = 1e-9
TABLE = "lake.curated.orders"
PROJECT = f"""query($at: DateTime) {{ projectLineage(asOf: $at) {{
    {EDGES} edges {{ sources confidence lastSeenAt }} }} }}"""


@pytest.fixture(autouse=True)
def _small_steps(monkeypatch):
    monkeypatch.setattr(pruning, "ROWS_PER_STEP", 3)
    monkeypatch.setattr(pruning, "ROWS_PER_SEARCH", 4)
    monkeypatch.setattr(pruning, "PAUSE_SECONDS", 0)


def prune(gateway, **days):
    settings = RetentionSettings(**days or {"run_days": AT_ONCE})
    return gateway.call(Pruner(gateway.installation.store, settings).prune)


def count(gateway, table):
    query = select(func.count()).select_from(table)
    return gateway.call(gateway.installation.store.read, lambda db: db.scalar(query))


def run_ids(client, job="j"):
    listed = jobs(client, "runs { nodes { runId } }")[job]["runs"]["nodes"]
    return [run["runId"] for run in listed]


def graphs(client, hours):
    return [client.ask(PROJECT, at=None if hour is None else at(hour)) for hour in hours]


def test_the_command_prunes_what_is_old_by_both_its_time_and_its_arrival(gateway, command):
    admin = gateway.admin
    lately = event("j", ["raw.orders"], ["marts.revenue"], run="lately") | {"eventTime": now()}
    admin.post(*(event("j", ["raw.orders"], ["marts.revenue"], hour) for hour in range(3)), lately)
    admin.post(*(event("idle", hour=hour) for hour in range(2)))

    assert command(gateway, "prune") == (0, "Nothing is old enough to prune.\n")
    aged = {"aging_since": datetime.now(UTC) - timedelta(days=181)}
    gateway.call(
        gateway.installation.store.write, lambda tx: tx.update_where(tables.runs, true(), aged)
    )

    assert command(gateway, "prune", retention={"run_days": 0})[1].startswith("Nothing")
    assert command(gateway, "prune") == (0, "Pruned runs: 3\n")
    assert (run_ids(admin), run_ids(admin, "idle")) == (["lately", "j-2"], ["idle-1"])


def test_runs_that_are_sent_again_stay_pruned_and_a_late_one_still_counts(gateway):
    admin, a, b, c = gateway.admin, *map(outside, ("db.s.a", "db.s.b", "db.s.c"))
    said = [event("j", [a if hour % 2 else b], ["marts.revenue"], hour) for hour in range(6)]
    admin.post(*said)
    before = graphs(admin, [None, 0, 1, 2])

    assert prune(gateway) == {"runs": 5}
    admin.post(*said[:4])
    assert (run_ids(admin), count(gateway, tables.writes)) == (["j-5"], 6)
    assert graphs(admin, [None, 0, 1, 2]) == before

    admin.post(event("j", [c], ["curated.orders"], 1, run="late"))
    assert ends(admin, "j") == (["a", "c"], ["orders", "revenue"])
    assert graphs(admin, [0, 1, 2]) == before[1:]


def test_a_run_is_kept_if_an_event_after_its_end_would_speak_again(gateway):
    admin, a, b = gateway.admin, outside("db.s.a"), outside("db.s.b")
    straggler = event("j", [a], ["marts.revenue"], 5, "OTHER", run="j-0")
    admin.post(event("j", [a], ["marts.revenue"]), event("j", [b], ["marts.revenue"], 1), straggler)

    assert prune(gateway) == {}
    admin.post(straggler)
    assert ends(admin, "j") == (["b"], ["revenue"])


def test_past_column_lineage_outlives_the_runs_of_an_output_with_two_names(gateway):
    def wrote(hour, spelling, column):
        output = fed(naive.SPELLINGS["marts.revenue"][spelling], ("raw.orders", column, "total"))
        return event("j", ["raw.orders"], [output], hour)

    admin, hours = gateway.admin, [None, *range(9)]
    admin.post(*(wrote(hour, 0, "id") for hour in range(3)))
    admin.post(*(wrote(hour, 1, "status") for hour in range(3, 9)))
    before = graphs(admin, hours)

    assert prune(gateway) == {"runs": 5}
    assert graphs(admin, hours) == before
    assert mappings_in(before[7]) == ["raw.orders.status > marts.revenue.total"]


@stores_in_turn("seed", range(4))
def test_pruning_and_repeats_change_no_graph_and_newer_events_give_the_same(gateway, seed):
    chance = random.Random(seed)
    pruned, whole = (gateway.user("ada", "platform_admin", workspace=name) for name in "ab")
    # Few forms of run, so that many say the same as the one before.
    forms = [naive.random_event(chance)._replace(job=job) for job in "jjjk"]
    spelt = [naive.as_posted(form, chance) for form in forms * 2]

    def run_at(hour):
        same = chance.choice(spelt) | {"run": {"runId": f"r{hour}"}}
        kinds = ["START", chance.choice(["FAIL", *["COMPLETE"] * 4]), "OTHER"]
        times = [hour, hour + chance.choice([1, 1, 150]), hour + 151]
        said = [same | {"eventType": kinds[n], "eventTime": at(times[n])} for n in range(3)]
        return said[: chance.choice([1, 2, 2, 2, 2, 3])]

    old = [each for hour in range(0, 3000, 100) for each in run_at(hour)]
    new = [each for hour in range(3200, 3500, 100) for each in run_at(hour)]
    hours = [None, *chance.sample(range(0, 3500, 50), 5)]
    pruned.post(*old)
    before = graphs(pruned, hours)

    assert prune(gateway)["runs"] >= 3
    assert graphs(pruned, hours) == before
    for each in chance.sample(old, 8):
        pruned.post(each)
    assert graphs(pruned, hours) == before

    for each in chance.sample(new, len(new)):
        pruned.post(each)
    whole.post(*old, *new)
    assert [_named(g) for g in graphs(pruned, hours)] == [_named(g) for g in graphs(whole, hours)]


def _named(graph):
    """Without its keys, which differ between workspaces."""
    text = json.dumps(graph["edges"])
    for node in graph["nodes"]:
        text = text.replace(json.dumps(node["key"]), json.dumps(node["entity"]["qualifiedName"]))
    return sorted(map(str, json.loads(text)))


def test_old_quality_runs_go_and_the_latest_result_stays(gateway):
    admin = gateway.admin
    admin.post(*(asserted(h, facet.Assertion("not_null", h < 5, "id")) for h in range(6)))
    before = summary(admin, CUSTOMERS)

    assert prune(gateway, quality_days=1) == {"quality runs": 5}
    assert (len(runs(admin, CUSTOMERS)), summary(admin, CUSTOMERS)) == (1, before)
    assert count(gateway, tables.quality_results) == 1


def test_old_reads_go_and_each_table_keeps_its_last(start, tmp_path):
    reads = [(TABLE, at(1)), (TABLE, at(2)), (TABLE, now()), *((CUSTOMERS, at(h)) for h in (1, 2))]
    rows = [
        {"query_id": f"q{number}", "query": f"SELECT id FROM {table[5:]}", "created": when}
        for number, (table, when) in enumerate(reads)
    ]
    (tmp_path / "log.json").write_text(json.dumps(rows))
    log = {"kind": "sql", "path": "log.json", "platform": "trino", "namespace": "hive://hms:9083"}
    gateway = start(sources={"log": log | {"sync_interval_seconds": 0}})
    gateway.admin.sync()

    assert prune(gateway, usage_days=30) == {"reads": 3, "observed days": 1}
    usage = gateway.admin.table(CUSTOMERS, "usage { queryCount lastQueriedAt }")["usage"]
    assert usage == {"queryCount": 1, "lastQueriedAt": at(2)}


def test_a_cursor_into_the_pruned_log_is_refused_and_the_last_one_holds(gateway):
    admin = gateway.admin
    for tag in "abcdef":
        admin.mutate("addTags", TABLE, tags=[tag])
    first, *_, last = changes(admin)

    assert prune(gateway, change_days=1) == {}
    assert prune(gateway, change_days=AT_ONCE) == {"changes": 5}
    assert changes(admin) == [last]
    assert "may have been pruned" in admin.error(CHANGES, after=first["cursor"])["message"]
    assert changes(admin, after=last["cursor"]) == []


def test_a_notice_goes_only_when_its_deliveries_have_ended(start):
    gateway = start(webhooks={"down": {"url": f"http://127.0.0.1:{free_port()}", "secret": SECRET}})
    admin = gateway.admin
    admin.post(event("j", ["curated.orders"], ["marts.revenue"]))

    def send():
        sent = admin.mutate("sendChangeNotice", TABLE, "notice { id }", change="DROP")
        return sent["notice"]["id"]

    to_nobody = send()
    admin.mutate("addOwners", "lake.marts", owners=[{"kind": "GROUP", "name": "finance"}])
    pending = send()

    assert prune(gateway, notice_days=AT_ONCE) == {"notices": 1}
    assert admin.ask(NOTICE, id=to_nobody) is None
    assert admin.ask(NOTICE, id=pending)["deliveries"][0]["state"] == "PENDING"


def test_one_replica_prunes_when_it_is_due_and_one_process_at_a_time(start, command):
    gateway = start(retention={"run_days": AT_ONCE})
    store = gateway.installation.store

    def runs_left_after_a_replica_looks(*hours):
        gateway.admin.post(*(event("j", hour=hour) for hour in hours))
        with closing(Store(gateway.config.store)) as its_own:
            gateway.call(Pruner(its_own, gateway.config.retention).prune_if_due)
        return run_ids(gateway.admin)

    with gateway.recording_statements():
        assert runs_left_after_a_replica_looks(0, 1) == ["j-1"]
        assert runs_left_after_a_replica_looks(2) == ["j-2", "j-1"]

    gateway.call(store.write, take_lease, "pruning", "another", 60)
    assert command(gateway, "prune") == (1, "lakegraph: Another process is pruning the store.\n")


def test_a_server_prunes_by_itself(launch, monkeypatch):
    monkeypatch.setattr(scheduler, "PAUSE_SECONDS", 0.05)
    monkeypatch.setattr(pruning, "POLL_SECONDS", 0)
    monkeypatch.setattr(pruning, "INTERVAL_SECONDS", 0)
    admin = launch(retention={"run_days": AT_ONCE}).admin
    admin.post(event("j", hour=0), event("j", hour=1))

    eventually(lambda: run_ids(admin) == ["j-1"])
