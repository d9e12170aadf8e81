"""Queries that end early, and the ways in which a tab can fail."""

import json
import os
import shutil
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from deltalake import QueryBuilder, write_deltalake

from tests.catalog.test_quality_config import save
from tests.harness import lakehouse
from tests.harness.command import running, write_config
from tests.harness.gateway import Client, only_error
from tests.services.issuer import AUDIENCE
from tests.services.process import eventually
from tests.services.warehouse import ONLY_DELTA, engine_settings
from tests.tables.asking import PREVIEW, code_of, ended, preview, preview_error, rules, started

ORDERS = "delta.curated.orders"
CANCEL = "mutation($id: String!) { cancelRequest(input: {requestId: $id}) { requestId } }"
ROWS = "preview { rows }"


def with_id(client, request_id):
    named = Client(client.http, "")
    named.headers = client.headers | {"X-Request-Id": request_id}
    return named


def serving(on_trino, tmp_path):
    engine = engine_settings(on_trino.trino) | ONLY_DELTA
    auth = {"issuer": on_trino.trino.issuer.url, "audience": AUDIENCE}
    write_config(tmp_path, engines={"warehouse": engine}, auth=auth)
    return running(tmp_path, "serve")


def test_timeout_denial_no_history_no_rows_and_an_outage_are_five_answers(
    on_trino, slow, relay, table_rule
):
    table, queries = slow
    empty = on_trino.create("empty", "SELECT 1 AS id WHERE false")
    rule = {"user": "some", "schema": on_trino.schema, "privileges": ["INSERT"]}
    table_rule(rule, "SHOW SCHEMAS FROM delta")
    on_trino.start().sync()
    admin = on_trino.start({"url": relay.url}, limits={"engine_seconds": 3})

    timed_out = admin.entity_reply(table, f"name {ROWS}", "Table")
    assert timed_out["data"]["entity"] == {"name": "slow", "preview": None}
    assert (only_error(timed_out)["code"], only_error(timed_out)["retryable"]) == ("TIMEOUT", True)
    eventually(lambda: not queries(), 5)
    assert code_of(on_trino.user("some"), empty, ROWS) == "FORBIDDEN"
    assert preview(admin, empty)["rows"] == []
    relay.is_down, asked = True, len(relay.posted)
    assert code_of(admin, table, "history { nodes { version } }") == "UNSUPPORTED"
    assert len(relay.posted) == asked
    outage = preview_error(admin, empty)
    assert (outage["code"], outage["dependency"]) == ("DEPENDENCY_UNAVAILABLE", "warehouse")


def test_masks_row_filters_and_hidden_columns_apply(on_trino, table_rule):
    table = on_trino.create(
        "people", "SELECT * FROM (VALUES (1, 'ann', 'x'), (2, 'bob', 'y')) AS t (id, name, ssn)"
    )
    columns = [{"name": "name", "mask": "'***'"}, {"name": "ssn", "allow": False}]
    rule = {"user": "some", "schema": on_trino.schema, "privileges": ["SELECT"]}
    table_rule(rule | {"columns": columns, "filter": "id = 1"}, "SHOW SCHEMAS FROM delta")
    on_trino.start()
    some = on_trino.user("some")

    shown = preview(some, table)

    assert (shown["rows"], "ssn" in json.dumps(shown)) == ([["1", "***"]], False)
    assert some.table(table, "rowCount") == {"rowCount": 1}


def test_only_its_own_caller_cancels_a_request_and_from_any_process(on_trino, slow, trino):
    table, queries = slow
    admin = on_trino.start()
    other_replica = on_trino.start()

    with ThreadPoolExecutor() as pool:
        reply = pool.submit(preview_error, with_id(admin, "tab-1"), table)
        eventually(queries)
        on_trino.user("some").ask(CANCEL, id="tab-1")
        other_replica.ask(CANCEL, id="tab-2")
        with pytest.raises(TimeoutError):
            reply.result(1)
        cancelled_at = datetime.now(UTC)
        other_replica.ask(CANCEL, id="tab-1")
        assert reply.result()["code"] == "CANCELLED"

    eventually(lambda: not queries(), 5)
    [(end, error)] = trino.run(
        f"""SELECT "end", error_code FROM system.runtime.queries
            WHERE source = 'lakegraph' AND query LIKE '%"{on_trino.schema}"."slow"%'"""
    )
    assert (error, end - cancelled_at < timedelta(seconds=2)) == ("USER_CANCELED", True)
    assert preview(with_id(admin, "tab-1"), ORDERS)["rows"]


def test_a_caller_has_only_so_many_turns_and_others_have_theirs(on_trino, slow):
    table, queries = slow
    admin = on_trino.start(limits={"caller_queries": 1})
    three = " ".join(f"p{limit}: preview(limit: {limit}) {{ rows }}" for limit in (1, 2, 3))

    with ThreadPoolExecutor() as pool:
        reply = pool.submit(with_id(admin, "many").entity_reply, table, three, "Table")
        eventually(queries)
        assert preview(on_trino.user("some"), ORDERS)["rows"]
        assert queries() == 1
        admin.ask(CANCEL, id="many")
        assert [error["extensions"]["code"] for error in reply.result()["errors"]] == [
            "CANCELLED"
        ] * 3


def test_a_quality_run_outlives_its_request_and_ends_by_its_own_deadline_or_a_cancel(
    on_trino, slow
):
    table, queries = slow
    admin = on_trino.start(limits={"quality_seconds": 5})
    save(admin, table, rules(id={"notNull": {"column": "id"}}))

    first = started(with_id(admin, "run"), table)
    assert (first["status"], started(admin, table)["id"]) == ("RUNNING", first["id"])
    eventually(queries)
    admin.ask(CANCEL, id="run")
    assert "cancelled" in ended(admin, first)["results"][0]["message"]

    late = ended(admin, started(admin, table))
    assert (late["status"], "within 5 s" in late["results"][0]["message"]) == ("ERRORED", True)
    eventually(lambda: not queries(), 5)


def test_a_server_stays_small_on_huge_cells_and_ends_queries_when_a_client_leaves_or_it_stops(
    on_trino, slow, trino, tmp_path
):
    table, queries = slow
    create_wide(on_trino, tmp_path)
    token = trino.issuer.token("everything", ["platform_admin"])

    with serving(on_trino, tmp_path) as server:
        address, client = urlsplit(server.url), Client(server.http, token)
        body = json.dumps({"query": PREVIEW, "variables": {"ref": table}})
        with socket.create_connection((address.hostname, address.port)) as connection:
            connection.sendall(
                f"POST /graphql HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {token}\r\n"
                f"Content-Type: application/json\r\nContent-Length: {len(body)}\r\n"
                f"\r\n{body}".encode()
            )
            eventually(queries)
        eventually(lambda: not queries(), 5)

        before = peak_bytes(server)
        request = {"query": PREVIEW, "variables": {"ref": on_trino.path("wide"), "limit": 1000}}
        reply = server.http.post("/graphql", json=request, headers=client.headers)
        grown = peak_bytes(server) - before

        save(client, table, rules(id={"notNull": {"column": "id"}}))
        started(client, table)
        eventually(queries)
        server.process.child.terminate()
        eventually(lambda: not queries(), 5)

    shown = reply.json()["data"]["entity"]["preview"]
    assert (shown["truncated"], shown["omittedColumnCount"]) == (True, 450)
    assert len(shown["truncatedCells"]) == 50 * len(shown["rows"]) > 0
    assert len(reply.content) <= 2**20
    assert grown < 48 * 2**20


def create_wide(on_trino, tmp_path):
    """A table of 500 columns. Those that a preview shows have cells of 1 MB in the first row."""
    columns = ", ".join(f"c{at} varchar" for at in range(500))
    on_trino.trino.run(f"CREATE TABLE delta.{on_trino.schema}.wide ({columns})")
    cells = ", ".join(f"cell AS c{at}" for at in range(50))
    rows = f"""SELECT {cells} FROM (SELECT repeat('é', CASE WHEN n = 1 THEN 500000 ELSE 600 END)
        AS cell FROM generate_series(1, 30) AS t (n))"""
    write_deltalake(tmp_path / "rows", QueryBuilder().execute(rows).read_all())
    (file,) = (tmp_path / "rows").glob("*.parquet")
    log = on_trino.log_folder("wide")
    added = {"path": file.name, "size": file.stat().st_size, "modificationTime": 1}
    shutil.move(file, log.parent)
    action = {"add": added | {"partitionValues": {}, "dataChange": True}}
    (log / f"{1:020}.json").write_text(json.dumps(action))


def peak_bytes(server):
    status = Path(f"/proc/{server.process.child.pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) * 1024


def create_blocked(on_lake):
    table = on_lake.create("t", "SELECT 1 AS id")
    # Opening it waits for a writer that never comes.
    (data,) = (on_lake.lake / "made" / "t").glob("*.parquet")
    data.unlink()
    os.mkfifo(data)
    return table, data


def test_on_a_lake_a_query_does_not_outlive_a_server_that_is_killed(on_lake, tmp_path, issuer):
    table, data = create_blocked(on_lake)
    grants = {"grants": [{"users": ["ada"], "tables": ["*"]}]}
    engines = {"lake": lakehouse.settings(on_lake.lake) | grants}
    write_config(tmp_path, engines=engines, auth={"issuer": issuer.url, "audience": AUDIENCE})

    def is_opening_a_pipe(pid):
        threads = Path(f"/proc/{pid}/task").glob("*/wchan")
        with suppress(OSError):
            return any(file.read_text() in ("wait_for_partner", "fifo_open") for file in threads)

    with running(tmp_path, "serve") as server:
        client = Client(server.http, issuer.token("ada", ["platform_admin"]))
        save(client, table, rules(id={"unique": {"columns": ["id"]}}))
        started(client, table)
        pid = server.process.child.pid
        children = Path(f"/proc/{pid}/task/{pid}/children")
        (worker,) = eventually(lambda: [*filter(is_opening_a_pipe, children.read_text().split())])
        server.process.child.kill()
        try:
            eventually(lambda: not is_opening_a_pipe(worker), 5)
        finally:
            os.close(os.open(data, os.O_RDWR))


def test_on_a_lake_a_timeout_ends_the_process_that_ran_the_query(on_lake):
    table, data = create_blocked(on_lake)
    admin = on_lake.start(limits={"engine_seconds": 2})
    admin.columns(table)

    assert preview_error(admin, table)["code"] == "TIMEOUT"
    with pytest.raises(OSError, match="No such device"):
        os.open(data, os.O_WRONLY | os.O_NONBLOCK)


def test_only_passing_faults_are_retried_and_only_twice(on_trino, relay):
    admin = on_trino.start({"url": relay.url})
    admin.sync()
    preview(admin, ORDERS)

    def tried(*faults):
        relay.faults, relay.posted = list(faults), []
        return "errors" not in admin.entity_reply(ORDERS, ROWS, "Table"), len(relay.posted)

    assert tried(None, (408, {})) == tried((502, {}), (504, {})) == (True, 3)
    assert tried((429, {"Retry-After": "0"})) == (True, 2)
    assert tried(*[(503, {})] * 5) == (False, 3)
    for final in ((401, {}), (500, {}), (429, {}), (429, {"Retry-After": "3600"})):
        assert tried(final) == (False, 1)
