"""Events that the real Trino sent, posted again: repeated, late, damaged and in later shapes."""

import copy
import json
import random
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest
from sqlalchemy import func, select

from lakegraph.store import tables
from tests.harness.columns import check
from tests.harness.command import invoke, write_config
from tests.harness.discovery import hits
from tests.harness.events import jobs
from tests.harness.gateway import Client
from tests.harness.renames import describe, description
from tests.harness.stores import only_on
from tests.listener.asking import column_counts, feeds, graph_into, usage

ROUTE = "/api/v1/trino/trino/events"
RUNS = """{ runs { nodes { state errorMessage durationSeconds job { name }
    inputs { dataset { name } rowCount } outputs { dataset { name } rowCount } } } }"""
FROM_ORDERS = "INSERT INTO {} (k) SELECT id FROM orders"


class Replay:
    """Another gateway on the same Trino, which hears only what a test posts."""

    def __init__(self, gateway):
        self.gateway, self.bob = gateway, gateway.user("bob")
        self.admin = gateway.user("root", "platform_admin")
        self.poster = gateway.user("listener", "ingester")

    def reply(self, event, route=ROUTE, client=None):
        body = event if isinstance(event, bytes) else json.dumps(event)
        return self.gateway.http.post(route, content=body, headers=(client or self.poster).headers)

    def post(self, *events):
        for event in events:
            assert (reply := self.reply(event)).status_code == 200, reply.text

    def rows(self):
        def count(db):
            every = tables.metadata.tables.values()
            return {each.name: db.scalar(select(func.count()).select_from(each)) for each in every}

        return self.gateway.installation.store.read_blocking(count)


@pytest.fixture
def sections(listening, new_store):
    engine = {"kind": "trino", "url": listening.trino.url, "identity": "impersonate"}
    return {
        "store": {"url": new_store()},
        "engines": {"trino": engine | {"sync_interval_seconds": 0}},
    }


@pytest.fixture
def replay(launch, sections):
    return Replay(launch(**sections))


@pytest.fixture(scope="module")
def schema(listening):
    return listening.new_schema()


@pytest.fixture
def target(listening, schema):
    name = f"{schema}.t{len(listening.recorder.requests)}"
    listening.run(f"CREATE TABLE {name} (k int, n varchar, m varchar, z varchar)")
    return name


@pytest.fixture(scope="module")
def select_event(listening):
    return listening.run("SELECT name FROM customers WHERE id = 7", "bob")


def again(event, number, user=None, days_ago=0):
    """The event of another query with the same text."""
    day, time, _, coordinator = event["metadata"]["queryId"].split("_")
    at = (datetime.fromisoformat(event["endTime"]) - timedelta(days=days_ago)).isoformat()
    return event | {
        "metadata": event["metadata"]
        | {"queryId": f"{day}_{time}_{50_000 + number}_{coordinator}"},
        "context": event["context"] | ({"user": user} if user else {}),
        "createTime": at,
        "endTime": at,
    }


WRITES = {
    "a field, a condition, UNNEST and a partition filter": (
        "INSERT INTO {} SELECT id, address.city, CASE WHEN amount > 1 THEN status END, item "
        "FROM orders CROSS JOIN UNNEST(items) u(item) WHERE day = 1",
        "orders.id > k, orders.address.city > n, orders.amount ~ m, orders.status > m, "
        "orders.items > z, orders.day ~ *",
    ),
    "a star, by position": (
        "INSERT INTO {} SELECT * FROM customers",
        "customers.id > k, customers.name > n, customers.email > m, customers.country > z",
    ),
    "a MERGE that inserts by position": (
        "MERGE INTO {} t USING customers c ON t.k = c.id "
        "WHEN NOT MATCHED THEN INSERT VALUES (c.id, c.email, c.name, 'x')",
        "customers.id > k, customers.email > n, customers.name > m, customers.id ~ *",
    ),
    "an UPDATE from a subquery": (
        "UPDATE {} SET z = (SELECT max(email) FROM customers WHERE id = k)",
        "customers.email > z, customers.id ~ *",
    ),
    "a DELETE": (
        "DELETE FROM {} WHERE k IN (SELECT id FROM orders WHERE status = 'bad')",
        "orders.id ~ *, orders.status ~ *",
    ),
    "a prepared statement": (
        "EXECUTE IMMEDIATE 'INSERT INTO {} (k) SELECT id FROM orders "
        "WHERE status IN (?, ''a'')' USING 'b'",
        "orders.id > k, orders.status ~ *",
    ),
    "EXPLAIN ANALYZE, which runs it": (f"EXPLAIN ANALYZE {FROM_ORDERS}", "orders.id > k"),
    "EXPLAIN, which does not": (f"EXPLAIN {FROM_ORDERS}", ""),
    "a user's write with the gateway's mark": (
        f"{FROM_ORDERS} /* sent by lakegraph */",
        "orders.id > k",
    ),
    "a table that was there already": (
        "CREATE TABLE IF NOT EXISTS {} AS SELECT id FROM orders",
        "",
    ),
    "a failure half way": ("INSERT INTO {} (k) SELECT CAST(status AS int) FROM orders", ""),
}


@only_on("sqlite")
@pytest.mark.parametrize("case", WRITES)
def test_a_write_gives_exactly_its_column_lineage(listening, replay, target, case):
    sql, wanted = WRITES[case]
    assert replay.bob.get("lake")
    replay.post(listening.run(sql.format(target)))

    assert feeds(replay.bob, target) == set(filter(None, wanted.split(", ")))
    edges = [edge for edge in graph_into(replay.bob, target)["edges"] if edge["kind"] == "OUTPUT"]
    assert [edge["columnsComplete"] for edge in edges] == [True] * bool(wanted)


@only_on("sqlite")
def test_a_row_filter_is_usage_and_no_lineage(listening, replay, target):
    replay.post(listening.run(FROM_ORDERS.format(target), "fay"))

    assert feeds(replay.bob, target) == {"orders.id > k"}
    assert column_counts(replay.bob, "shop.orders") == {"id": 1, "status": 1}


def test_a_write_is_a_run_and_a_failed_one_keeps_only_its_error_code(listening, replay, target):
    sql = f"INSERT INTO {target} (k) SELECT CAST(substr(status, {{}}) || '1' AS int) FROM orders"
    replay.post(listening.run(sql.format(99)), listening.run(sql.format(1)))
    failed, completed = replay.admin.ask(RUNS)["nodes"]

    assert failed.pop("durationSeconds") > 0 < completed.pop("durationSeconds")
    job = {"name": f"INSERT INTO lake.{target}"}
    assert failed == {
        "state": "FAILED",
        "errorMessage": "INVALID_CAST_ARGUMENT",
        "job": job,
        "inputs": [],
        "outputs": [],
    }
    assert completed == {
        "state": "COMPLETED",
        "errorMessage": None,
        "job": job,
        "inputs": [{"dataset": {"name": "orders"}, "rowCount": 1}],
        "outputs": [{"dataset": {"name": target.split(".")[1]}, "rowCount": 1}],
    }
    assert feeds(replay.bob, target) == {"orders.status > k"}
    assert usage(replay.bob, "shop.orders") == {"queryCount": 1}
    steward_with_a_filter = replay.gateway.user("fay", "steward")
    for other in (replay.bob, steward_with_a_filter):
        assert other.ask(RUNS)["nodes"][1]["inputs"][0]["rowCount"] is None


@only_on("sqlite")
def test_denied_failed_and_own_queries_count_for_nothing(listening, replay, select_event):
    replay.post(
        select_event,
        listening.run("SELECT pay FROM salaries", "dave"),
        listening.run("INSERT INTO salaries SELECT id, 1 FROM customers", "dave"),
        listening.run("SELECT CAST(name AS int) FROM customers"),
        listening.run("SELECT id FROM customers /* sent by lakegraph */"),
        listening.run("DESCRIBE customers"),
        listening.recorder.own_event,
        again(select_event, 1) | {"metadata": {"queryId": "q", "queryState": "QUEUED"}},
    )

    assert column_counts(replay.bob, "shop.customers") == {"id": 1, "name": 1}
    assert usage(replay.bob, "shop.salaries") == {"queryCount": 0}
    assert jobs(replay.admin) == {} and replay.admin.ask(RUNS)["nodes"] == []


def test_any_order_and_any_repeats_give_one_result(listening, launch, sections, new_store, schema):
    name = f"{schema}.r{len(listening.recorder.requests)}"
    events = [
        listening.run(sql)
        for sql in (
            f"CREATE TABLE {name} AS SELECT id FROM orders",
            f"INSERT INTO {name} SELECT pay FROM salaries",
            f"CREATE OR REPLACE TABLE {name} AS SELECT id FROM customers",
            f"SELECT id FROM {name}",
        )
    ]
    for order in (events * 2, events[::-1] + events):
        replay = Replay(launch(**sections | {"store": {"url": new_store()}}))
        replay.post(*order)

        assert feeds(replay.bob, name) == {"customers.id > id"}
        assert usage(replay.bob, name) == usage(replay.bob, "shop.orders") == {"queryCount": 1}
        assert len(replay.admin.ask(RUNS)["nodes"]) == 3


def test_concurrent_events_share_commits_and_the_store_grows_only_with_users_and_days(
    replay, select_event
):
    replay.post(again(select_event, 0, "ann"), again(select_event, 1, "bob"))
    replay.post(again(select_event, 2, "bob", days_ago=3))
    before, events = replay.rows(), [again(select_event, n, "bob") for n in range(3, 103)]
    with replay.gateway.recording_statements() as statements, ThreadPoolExecutor(25) as pool:
        list(pool.map(replay.post, events * 2))

    assert sum("FROM counted_queries" in each for each in statements) < 150
    grown = {name for name, rows in replay.rows().items() if rows > before[name]}
    assert grown <= {"commits", "touches", "search_backlog", "search_entries", "search_parts"}
    found = usage(replay.bob, "shop.customers", "queryCount userCount observed { start end days }")
    end = datetime.fromisoformat(select_event["endTime"])
    start = (end - timedelta(days=3)).isoformat()
    observed = {"start": start, "end": end.isoformat(), "days": 2}
    assert found == {"queryCount": 103, "userCount": 2, "observed": observed}


@only_on("sqlite")
def test_search_ranks_a_table_higher_the_more_it_is_queried(listening, replay):
    replay.admin.sync()
    of_orders, of_salaries = (listening.run(f"SELECT 1 FROM {t}") for t in ("orders", "salaries"))

    def ranked():
        found = hits(replay.bob, "shop", kinds=["DATASET"])
        return [name[5:] for name in found if name.startswith("shop.")]

    assert ranked()[0] == "customers"
    replay.post(of_orders, *(again(of_salaries, number) for number in range(40)))
    assert ranked() == ["salaries", "orders", "customers"]


@only_on("sqlite")
def test_a_table_that_was_dropped_before_it_was_described_is_no_unmatched_name(
    listening, replay, schema, target
):
    name = f"{schema}.brief"
    replay.admin.sync()
    statements = (f"CREATE TABLE {name} AS SELECT k FROM {target}", f"DROP TABLE {name}")
    replay.post(*[listening.run(sql) for sql in statements])

    assert replay.admin.ask("{ unmatchedNames { nodes { reason } } }") == {"nodes": []}
    assert replay.bob.table(f"lake.{target}", "downstreamCount") == {"downstreamCount": 0}
    assert "brief" not in str(replay.admin.listed("DATASET"))


@only_on("sqlite")
def test_a_key_posts_to_a_trino_that_needs_users_tokens_and_cannot_read_it(
    launch, sections, select_event, tmp_path
):
    sections["engines"]["trino"]["identity"] = "forward"
    replay, config = Replay(launch(**sections)), write_config(tmp_path, **sections)
    flags = ["--role", "ingester", "--user", "bob", "--config", config]
    keyed = replay.gateway.client(invoke("key", "create", "ci", *flags)[1].strip())

    assert replay.reply(select_event, client=keyed).status_code == 200
    refused = keyed.error("{ catalogs { nodes { name } } }")
    assert refused["code"] == "FORBIDDEN" and 'identity = "impersonate"' in refused["message"]


@only_on("sqlite")
@pytest.mark.parametrize("log_is_first", [True, False])
def test_a_query_that_a_log_has_too_counts_once(
    replay, sections, select_event, tmp_path, log_is_first
):
    (log := tmp_path / "log.json").write_text(json.dumps([select_event]))
    namespace = sections["engines"]["trino"]["url"].replace("http", "trino")
    flags = ["--set", "platform=trino", "--set", f"namespace={namespace}"]
    if not log_is_first:
        replay.post(select_event)
    assert (
        invoke("ingest", "sql", log, *flags, "--config", write_config(tmp_path, **sections))[0] == 0
    )
    replay.post(select_event)

    assert usage(replay.bob, "shop.customers") == {"queryCount": 1}


@only_on("sqlite")
def test_the_shapes_of_later_releases_are_read_alike(listening, replay, target):
    """These follow Trino's source, since only 434 can be installed."""
    event = listening.run(
        f"UPDATE {target} SET z = (SELECT max(email) FROM customers WHERE id = k)"
    )
    for scan in event["ioMetadata"]["inputs"]:
        scan["columns"] = [{"name": name, "type": "varchar"} for name in scan["columns"]]
        scan |= {"connectorName": "iceberg", "catalogVersion": "default"}
    for table in event["metadata"]["tables"]:
        table["referenceChain"] = []
    replay.post(event)

    assert feeds(replay.bob, target) == {"customers.email > z", "customers.id ~ *"}
    assert column_counts(replay.bob, target) == {"k": 1}


@only_on("sqlite")
def test_an_excluded_catalog_leaves_no_trace(launch, sections, listening, target):
    sections["engines"]["trino"]["exclude_catalogs"] = ["lake"]
    replay = Replay(launch(**sections))
    replay.post(listening.run(FROM_ORDERS.format(target)))

    assert replay.rows()["names"] == 0


@only_on("sqlite")
def test_a_catalog_prefix_changes_only_the_names_in_the_tree(launch, sections, listening, target):
    sections["engines"]["trino"]["catalog_prefix"] = "eu_"
    replay = Replay(launch(**sections))
    replay.post(listening.run(FROM_ORDERS.format(target)))

    fields = "usage { queryCount } downstreamCount"
    assert replay.bob.table("eu_lake.shop.orders", fields) == {
        "usage": {"queryCount": 1},
        "downstreamCount": 1,
    }


@only_on("sqlite")
def test_each_refusal_says_what_is_wrong(replay, select_event):
    def refusal(*arguments, **options):
        reply = replay.reply(*arguments, **options)
        return reply.status_code, reply.json()["errors"][0]["message"]

    future = (datetime.now(UTC) + timedelta(days=2)).isoformat()
    assert refusal(select_event, client=Client(None, "lgk_wrong"))[0] == 401
    assert refusal(select_event, client=replay.bob) == (403, "This needs the ingester role.")
    status, message = refusal(select_event, "/api/v1/trino/other/events")
    assert status == 404 and "no trino engine called 'other'" in message
    for event, cause in [
        (b"{", "not JSON"),
        ([select_event], "must be a JSON object"),
        ({"queryId": "a split's event"}, "has no `metadata`"),
        (select_event | {"endTime": "yesterday"}, "`endTime` must look like"),
        (select_event | {"endTime": future}, "in the future"),
    ]:
        status, message = refusal(event)
        assert status == 400 and cause in message
    assert replay.rows()["reads"] == 0


def test_a_damaged_event_is_stored_or_refused_and_never_an_internal_error(
    listening, replay, target
):
    sqls = [WRITES[case][0].format(target) for case in list(WRITES)[:4]]
    events = [listening.run(sql) for sql in (*sqls, f"ALTER TABLE {target} ADD COLUMN q int")]
    odd = [
        None,
        1,
        -1,
        2**70,
        True,
        "",
        "\0\ud800",
        "x" * 3000,
        'a."',
        [],
        [1],
        {},
        "DROP TABLE",
        "'",
    ]
    rng = random.Random(0)
    for number in range(200):
        event = again(rng.choice(events), number) | {"statistics": {"writtenRows": 1}}
        event["metadata"] |= dict.fromkeys(["plan", "jsonPlan", "payload"])
        event = copy.deepcopy(event)
        holder, key = (
            event,
            rng.choice(["metadata", "metadata", "ioMetadata", "context", "statistics"]),
        )
        while isinstance(inner := holder[key], dict | list) and inner and rng.random() < 0.9:
            keys = list(inner) if isinstance(inner, dict) else range(len(inner))
            holder, key = inner, rng.choice(keys)
        cut = holder[key][: rng.randrange(80)] if isinstance(holder[key], str) else None
        holder[key] = rng.choice([*odd, cut, cut, cut])

        assert replay.reply(event).status_code in (200, 400), (key, holder[key])


@only_on("sqlite")
def test_doctor_and_check_say_when_events_have_stopped(replay, sections, select_event, tmp_path):
    def examined():
        return invoke("doctor", "--config", write_config(tmp_path, **sections))[1]

    assert "No query event has arrived yet" in examined()
    replay.post(again(select_event, 1, days_ago=2))
    assert "warning trino: Query events have stopped." in examined()
    (doubt,) = check(replay.bob, "lake.shop.salaries", "DROP")["doubts"]
    assert doubt.startswith("Its engine has reported no query since")

    replay.post(select_event)
    assert "stopped" not in examined()
    assert check(replay.bob, "lake.shop.salaries", "DROP")["doubts"] == []


def test_a_readers_claim_of_a_column_rename_holds_only_if_the_engine_shows_it(
    listening, replay, schema, target
):
    admin, table = replay.admin, f"lake.{target}"
    admin.sync()
    for column in "nm":
        describe(admin, f"{table}.{column}", f"About {column}")
    real = listening.run(f"ALTER TABLE {target} RENAME COLUMN n TO renamed")
    invented = listening.run(f"ALTER TABLE {target} DROP COLUMN m")
    invented["metadata"]["query"] = f"ALTER TABLE {target} RENAME COLUMN m TO z"

    for event in (real, invented):
        path = "/api/v1/trino/trino/events"
        assert admin.http.post(path, json=event, headers=admin.headers).status_code == 200

    assert [description(admin, f"{table}.{name}") for name in ("renamed", "z")] == ["About n", None]
