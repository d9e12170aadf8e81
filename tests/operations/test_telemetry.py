"""The log, the metrics, the spans and the health of dependencies."""

import json
import logging
import math

import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from prometheus_client.parser import text_string_to_metric_families

from gateway.auth.tokens import LocalKey
from gateway.logs import LineFormatter
from tests.harness import lakehouse
from tests.harness.command import running, write_config
from tests.harness.events import event, outside
from tests.harness.gateway import Client, Gateway
from tests.services import valkey as valkey_server
from tests.services.double import Double
from tests.services.ranger import RangerDouble
from tests.tables.asking import preview

TOKEN = "a token for Prometheus"
TRACE = "4bf92f3577b34da6a3ce929d0e0e4736"


def scraped(http, **headers):
    reply = http.get("/metrics", headers=headers).raise_for_status()
    return {
        (sample.name.removeprefix("lakegraph_"), *sample.labels.values()): sample.value
        for family in text_string_to_metric_families(reply.text)
        for sample in family.samples
    }


def test_workers_log_each_request_as_json_with_nothing_private_and_add_up_their_counts(
    tmp_path, lake
):
    write_config(tmp_path, engines={"lake": lakehouse.settings(lake)})
    token = LocalKey(tmp_path / "lakegraph.key").sign("ada", [], ["staff"])

    with running(tmp_path, "serve", "--workers", 2) as server:
        client = Client(server.http, token)
        # Each on a connection of its own, so that both workers get some.
        client.headers |= {"X-Request-Id": "from-the-client", "Connection": "close"}
        cells = [cell for row in preview(client, "lake.raw.orders")["rows"] for cell in row]
        for _ in range(9):
            client.reply('query Find { search(text: "private words", first: -1) { totalCount } }')
        server.http.post("/graphql", json={}, headers={"Authorization": f"Bearer {token}x"})

        for _ in range(4):
            counts = scraped(server.http, Connection="close")
            assert counts["request_seconds_count", "/graphql", "200"] == 10
            assert counts["errors_total", "BAD_INPUT"] == 9
        log = server.process.output()

    records = [json.loads(line) for line in log.splitlines() if not line.startswith("Lakegraph is")]
    found, refused = ({key: each.get(key) for key in records[-2]} for each in records[-2:])
    assert found.pop("time") and found.pop("ms") > 0
    assert found == {
        "level": "INFO",
        "message": "request",
        "logger": "gateway.requests",
        "request_id": "from-the-client",
        "route": "/graphql",
        "status": 200,
        "user": "ada",
        "workspace": "default",
        "operation": "query Find",
        "errors": ["BAD_INPUT"],
    }
    assert (refused["status"], refused["user"]) == (401, None)
    private = [token, "private words", *(cell for cell in cells if cell and len(cell) > 12)]
    assert [each for each in private if each in log] == []


@pytest.mark.parametrize("is_json", [True, False])
def test_credentials_that_an_error_quotes_are_struck_out_and_a_record_stays_one(tmp_path, is_json):
    token = LocalKey(tmp_path / "key").sign("ada")
    quoted = f"{token} at redis://:hunter2@cache, with Bearer {'0paque' * 4}"
    try:
        raise OSError(quoted)
    except OSError as error:
        failure = (OSError, error, error.__traceback__)
        record = logging.LogRecord("n", 40, "", 0, "%s\nforged \ud800", (error,), failure)

    first, *others = LineFormatter(is_json=is_json).format(record).splitlines()

    assert "*** at redis://***@cache, with Bearer ***" in first
    assert not any(each in str([first, *others]) for each in (token, "hunter2", "0paque"))
    assert all(line.startswith(" ") for line in others)


def test_a_requests_id_reaches_trino_as_a_client_tag(launch, dynamic_trino):
    warehouse = {"kind": "trino", "url": dynamic_trino.url, "identity": "impersonate"}
    client = launch(engines={"warehouse": warehouse | {"sync_interval_seconds": 0}}).user("tagged")
    client.headers["X-Request-Id"] = "trace-me.1"

    client.ask("{ catalogs { totalCount } }")

    ran = dynamic_trino.run("SELECT query_id FROM system.runtime.queries WHERE user = 'tagged'")
    tags = [dynamic_trino.query_info(id_)["session"]["clientTags"] for (id_,) in ran]
    assert tags == [["request:trace-me.1"]]


def test_the_metrics_tell_of_lag_failures_unmatched_names_and_previews(start, lake, tmp_path):
    scheduled = {"sync_interval_seconds": 900}
    broken = {"kind": "dbt", "path": str(tmp_path / "missing")}
    with RangerDouble() as ranger:
        gateway = start(scheduled, sources={"shop": broken}, ranger={"lake": ranger.settings})
    admin, before = gateway.admin, scraped(gateway.http)
    admin.sync()
    admin.post(event("j", [outside("a.b"), outside("a.c"), "raw.orders"], ["raw.misspelt"]))
    rows = preview(admin, "lake.raw.orders")["rows"]
    admin.mutate("addTags", "lake.curated.customers.ssn", tags=["PII"])
    admin.reply("mutation { reconcileTags { __typename } }")
    lake.rename(tmp_path / "gone")
    gateway.member.reply("{ catalogs { totalCount } }")

    after = scraped(gateway.http)

    def rise(*key):
        return after[key] - before.get(key, 0)

    assert 0 < after["sync_lag_seconds", "ENGINE"] < after["sync_lag_seconds", "SOURCE"] == math.inf
    assert (after["failing_syncs", "ENGINE"], after["failing_syncs", "SOURCE"]) == (0, 1)
    assert [after["unmatched_names", why] for why in ("NOT_LISTED", "OTHER_SYSTEM")] == [1, 2]
    assert after["unapplied_tags",] == 1 and after["tag_sync_lag_seconds",] > 0
    assert (rise("previews_total"), rise("preview_rows_total")) == (1, len(rows))
    assert rise("discovery_failures_total") == 1
    assert rise("upstream_failures_total", "ranger") >= 1


def test_the_metrics_name_things_only_behind_their_token(start):
    scheduled = {"sync_interval_seconds": 900}
    assert ("sync_lag_seconds", "ENGINE") in scraped(start(scheduled).http)
    http = start(scheduled, telemetry={"metrics_token": TOKEN}).http

    assert http.get("/metrics", headers={"Authorization": "Bearer no"}).status_code == 401
    named = scraped(http, Authorization=f"Bearer {TOKEN}")
    assert ("sync_lag_seconds", "lake", "ENGINE", "") in named


class Collector(Double):
    def answer(self, request):
        return 200, b""

    @property
    def spans(self):
        return [
            span
            for request in self.requests
            for resource in ExportTraceServiceRequest.FromString(request.body).resource_spans
            for scope in resource.scope_spans
            for span in scope.spans
        ]


def test_an_operation_and_its_upstream_calls_are_spans_of_the_clients_trace(tmp_path, lake):
    with Collector() as collector, RangerDouble() as ranger:
        sections = {
            "engines": {"lake": lakehouse.settings(lake)},
            "ranger": {"lake": ranger.settings | {"tags": "off"}},
            "telemetry": {"traces_url": f"{collector.url}/v1/traces"},
        }
        with Gateway(tmp_path, sections) as gateway:
            admin = gateway.admin
            admin.headers |= {"traceparent": f"00-{TRACE}-00f067aa0ba902b7-01", "X-Request-Id": "r"}
            admin.ask("""query Rules { table(catalog: "lake", schema: "raw", name: "orders") {
                permissions { __typename } } }""")

        (root,) = (span for span in collector.spans if span.name == "query Rules")
        calls = [span for span in collector.spans if span.span_id != root.span_id]

    assert {span.trace_id.hex() for span in [root, *calls]} == {TRACE}
    assert {span.parent_span_id for span in calls} == {root.span_id}
    assert {span.name for span in calls} == {"store", "lake", "ranger"}
    assert {each.key: each.value.string_value for each in root.attributes}[
        "lakegraph.request_id"
    ] == "r"
    assert not any(b"orders" in request.body for request in collector.requests)
    assert {request.headers["X-Request-Id"] for request in ranger.requests} == {"r"}


@pytest.mark.services
def test_everyone_sees_what_is_up_and_only_admins_where_and_which_version(start, valkey):
    gateway = start({"workspaces": ["default"]}, cache={"url": valkey.url})
    query = "{ dependencies { kind name isUp details { endpoint version problem } } }"
    store, cache, _ = listed = gateway.admin.ask(query)

    assert [(each["kind"], each["isUp"]) for each in listed] == [
        ("STORE", True),
        ("CACHE", True),
        ("ENGINE", True),
    ]
    assert cache["details"]["endpoint"] == f"redis://127.0.0.1:{valkey.port}/0"
    assert cache["details"]["version"].startswith("9.")
    assert store["details"]["version"].split(".")[0] in ("3", "18")
    assert valkey_server.PASSWORD not in str(listed)
    outsider = gateway.user("otto", "platform_admin", workspace="other")
    for client, count in ((gateway.member, 3), (outsider, 2)):
        reply = client.reply(query)
        assert [each["details"] for each in reply["data"]["dependencies"]] == [None] * count
        assert {error["extensions"]["code"] for error in reply["errors"]} == {"FORBIDDEN"}
