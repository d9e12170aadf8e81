"""What each tool answers, and that doubts, limits and outages reach its reply."""

import json
import logging
from unittest import mock

from deltalake import QueryBuilder, write_deltalake

from gateway.execution import SCHEMA
from gateway.logs import REQUESTS
from lakegraph.model.errors import DependencyUnavailable
from tests.harness import lakehouse
from tests.harness.columns import fed
from tests.harness.discovery import changes
from tests.harness.events import event
from tests.harness.mcp import Assistant, names_in
from tests.monitors.asking import set_monitor
from tests.tables.asking import run_rules

RAW, CURATED, REVENUE = "lake.raw.orders", "lake.curated.orders", "lake.marts.revenue"
READING = ["search", "get_entity", "get_lineage", "check_change", "get_usage", "get_health"]


def pipeline(gateway):
    clean = fed("curated.orders", ("raw.orders", "amount", "amount"), ("raw.orders", "id", "id"))
    sql = {"query": "INSERT INTO marts.revenue (total) SELECT sum(amount) FROM curated.orders"}
    gateway.admin.post(
        event("clean", ["raw.orders"], [clean]),
        event("sum", ["curated.orders"], ["marts.revenue"], sql=sql),
        event("export", ["marts.revenue"], [{"namespace": "s3://out", "name": "revenue.csv"}]),
    )


def fill(lake, name, query):
    write_deltalake(lake / name, QueryBuilder().execute(query).read_all())


def test_only_reading_tools_are_offered_until_the_others_are_turned_on(start):
    tools = Assistant(start(mcp={"editing": True, "previews": True}).admin).tools()
    by_default = Assistant(start().admin)

    assert list(by_default.tools()) == READING
    assert by_default.post().json()["result"]["cacheScope"] == "private"
    for name in tools.keys() - READING:
        refusal = by_default.post("tools/call", name=name, arguments={"name": RAW}).json()
        assert refusal["error"]["code"] == -32602
    writing = [name for name, tool in tools.items() if not tool["annotations"]["readOnlyHint"]]
    assert (len(tools), writing) == (8, ["edit_metadata"])


def test_search_filters_and_an_entity_has_its_metadata(start):
    gateway = start()
    admin, assistant = gateway.admin, Assistant(gateway.member)
    admin.mutate("addOwners", "lake.raw", owners=[{"kind": "GROUP", "name": "sales"}])
    admin.mutate("addTags", f"{RAW}.status", tags=["enum"])
    admin.mutate("setDeprecation", RAW, deprecated=True, replacement={"name": CURATED})

    def found(**given):
        return names_in(assistant.call("search", **given).get("results", ()))

    assert found(within="lake.curated", kinds=["DATASET"], text="orders", tags=None) == [CURATED]
    assert found(owners=["@sales"], kinds=["DATASET"]) == found(tags=["enum"]) == [RAW]
    assert assistant.failure("search", within="lake.curatd")["code"] == "NOT_FOUND"
    table = assistant.call("get_entity", RAW)
    assert (table["type"], table["owners"]) == ("DELTA TABLE", ["@sales"])
    assert table["deprecated"].endswith(f"Use {CURATED}")
    assert table["columns"][:3] == [
        {"name": "id", "type": "long", "not_null": True},
        {"name": "amount", "type": "decimal(12,2)", "description": "In euros"},
        {"name": "status", "type": "string", "tags": ["enum"]},
    ]
    nested = assistant.call("get_entity", f"{RAW}.lines")["columns"]
    assert names_in(nested) == ["lines.sku", "lines.quantity"]


def test_what_a_search_finds_can_be_given_to_the_other_tools(start):
    pipeline(gateway := start())
    assistant = Assistant(gateway.admin)

    for hit in assistant.listed("results", "search"):
        assert assistant.call("get_entity", hit.get("urn", hit["name"]))["name"] == hit["name"]
    (job,) = assistant.call("search", text="sum", kinds=["DATA_JOB"])["results"]
    graph = assistant.call("get_lineage", job["urn"], depth=1)

    assert (names_in(graph["upstream"]), names_in(graph["downstream"])) == ([CURATED], [REVENUE])
    assert assistant.call("get_entity", job["urn"])["last_run"].startswith("COMPLETED at 2025")
    assert "sum(amount)" in assistant.call("get_entity", job["urn"], part="sql")["text"][0]
    for tool in ("get_lineage", "get_usage", "get_health"):
        assert assistant.failure(tool, "lake.raw")["code"] == "BAD_INPUT"


def test_lineage_follows_a_column_and_says_where_it_stops_or_is_unsure(start):
    pipeline(gateway := start())
    assistant = Assistant(gateway.member)

    whole = assistant.call("get_lineage", f"{RAW}.amount", direction="downstream")
    near = assistant.call("get_lineage", f"{RAW}.amount", depth=1)
    cut = Assistant(start(limits={"lineage_nodes": 2}).member).call("get_lineage", RAW)

    assert whole["complete"] and "upstream_counts" not in whole
    assert [
        (n["reads"], n.get("columns"), "columns_uncertain" in n) for n in whole["downstream"]
    ] == [
        # This event does not say which columns filter the rows.
        ([RAW], ["amount"], True),
        ([CURATED], ["total"], False),
        ([REVENUE], None, True),
    ]
    assert near["warnings"] == ["There may be more downstream, beyond depth 1."]
    assert "cut short" in cut["warnings"][0]
    (restricted,) = Assistant(gateway.analyst).call("get_lineage", CURATED)["upstream"]
    assert (restricted["name"], restricted["feeds"]) == ("(restricted 1)", [CURATED])


def test_a_change_is_safe_only_when_nothing_is_in_doubt(start):
    gateway = start()
    assistant = Assistant(gateway.member)

    def verdict(name, change="drop", **given):
        return assistant.call("check_change", name, change=change, **given)["verdict"]

    unknown = assistant.call("check_change", RAW, change="drop")
    pipeline(gateway)

    assert (unknown["verdict"], bool(unknown["warnings"])) == ("UNKNOWN", True)
    assert [verdict(f"{RAW}.amount"), verdict(f"{RAW}.amount", "logic")] == ["BREAKS", "MAY_BREAK"]
    assert verdict(f"{RAW}.amount", "retype", new_type="decimal(20,2)") == "SAFE"
    assert verdict("lake.curated.customers") == "SAFE"
    assert assistant.failure("check_change", f"{RAW}.nothing", change="drop")["code"] == "NOT_FOUND"


def test_usage_has_queries_and_joins_or_says_that_nothing_records_it(start, tmp_path):
    join = "SELECT o.id FROM curated.orders o JOIN curated.customers c ON c.id = o.customer_id"
    queries = [join, join + " ", "SELECT amount FROM curated.orders WHERE id = 7"]
    rows = [{"query": sql, "created": f"2026-01-0{day}"} for day, sql in enumerate(queries, 1)]
    (log := tmp_path / "log.json").write_text(json.dumps(rows))
    source = {"kind": "sql", "path": log, "platform": "hive", "sync_interval_seconds": 0}
    gateway = start(sources={"log": source})
    assistant = Assistant(gateway.member)

    unknown = assistant.call("get_usage", CURATED)
    gateway.admin.sync()
    usage, few = (assistant.call("get_usage", CURATED, limit=limit) for limit in (2, 1))

    assert "query_count" not in unknown and "is unknown" in unknown["warnings"][0]
    assert (usage["complete"], usage["query_count"]) == (True, 3)
    assert [(j["name"], j["query_count"]) for j in usage["joined_with"]] == [
        ("lake.curated.customers", 2)
    ]
    assert [q["query_count"] for q in usage["queries"]] == [2, 1]
    assert few["warnings"] == ["Only the 1 most frequent queries are listed. Raise `limit`."]
    assert assistant.call("get_usage", f"{CURATED}.amount")["query_count"] == 1


def test_health_has_incidents_upstream_and_the_tables_own_failed_checks(start, lake):
    for name in ("gaps", "holes"):
        fill(lake, f"marts/{name}", "SELECT * FROM (VALUES (1), (NULL)) t (id)")
    pipeline(gateway := start())
    gateway.admin.post(event("clean", hour=1, kind="FAIL"))
    set_monitor(gateway.admin, CURATED, enabled=True, maxAgeMinutes=1)
    for name in ("gaps", "holes"):
        run_rules(gateway.admin, f"lake.marts.{name}", **{name: {"notNull": {"column": "id"}}})
    assistant = Assistant(gateway.admin)

    late, below, failing = (
        assistant.call("get_health", n) for n in (CURATED, REVENUE, "lake.marts.gaps")
    )

    assert (late["status"], late["freshness"]) == ("UNHEALTHY", "FAILING")
    assert below["has_upstream_trouble"] and below["upstream_incidents"] == late["incidents"]
    assert (late["incidents"][0]["kind"], late["quality"]) == ("JOB_FAILED", "NOT_RUN")
    (check,) = failing["failed_checks"]
    assert (failing["quality"], check["name"], check["failed_rows"]) == ("FAILED", "gaps", "1")


def test_an_outage_is_a_warning_or_an_error_and_never_an_empty_answer(start, lake):
    other = {"kind": "lake", "path": lake, "sync_interval_seconds": 0}
    gateway = start(engines={"lake": lakehouse.settings(lake), "other": other})
    assistant, engines = Assistant(gateway.member), gateway.installation.router.engines
    gateway.admin.sync()
    down = mock.AsyncMock(side_effect=DependencyUnavailable("other", "No answer.", cause="secret"))

    with mock.patch.object(engines["other"].client, "list_catalogs", down):
        found = assistant.call("search", text="revenue")
        failure = assistant.failure("get_entity", "other.marts.revenue")
    with mock.patch.object(engines["lake"].client, "list_known_columns", down):
        table = Assistant(gateway.user("newcomer")).call("get_entity", RAW)

    assert (names_in(found["results"]), found["total_is_lower_bound"]) == ([REVENUE], True)
    assert "did not answer" in found["warnings"][0]
    assert (failure["code"], failure["retryable"]) == ("DEPENDENCY_UNAVAILABLE", True)
    assert table["warnings"] == ["Not known (columns): No answer."] and "column_count" not in table
    assert "secret" not in json.dumps(assistant.replies)


def test_a_call_is_logged_by_its_tool_and_a_fault_is_masked(start, caplog, monkeypatch):
    monkeypatch.setattr(logging.getLogger(REQUESTS), "disabled", False)
    assistant = Assistant(start().member)

    with (
        caplog.at_level("INFO", REQUESTS),
        mock.patch.object(SCHEMA, "execute", side_effect=KeyError("raw")),
    ):
        failure = assistant.failure("get_entity", RAW)

    assert failure["code"] == "INTERNAL" and "raw" not in failure["error"]
    (line,) = (record.fields for record in caplog.records if record.msg == "request")
    assert (line["route"], line["operation"], line["user"]) == ("/mcp", "tool get_entity", "mel")
    assert line["errors"] == ["INTERNAL"]


def test_a_preview_is_masked_and_says_what_it_cut(start, lake):
    wide = ", ".join(f"repeat('é', 900) AS c{number}" for number in range(58))
    fill(
        lake,
        "marts/people",
        f"SELECT 'a@b.c' AS mail, nullif(n, 1) AS n, {wide} FROM generate_series(1, 50) t (n)",
    )
    gateway = start(mcp={"previews": True})
    gateway.admin.mutate("addTags", "lake.marts.people.mail", tags=["PII"])
    assistant = Assistant(gateway.member)

    few = assistant.call("preview_table", "lake.marts.people", columns=["mail", "n"], limit=2)
    many = assistant.call("preview_table", "lake.marts.people", limit=15)

    assert (few["rows"], few["masked_columns"]) == ([["***", None], ["***", "2"]], ["mail"])
    assert {len(row) for row in many["rows"]} == {len(many["columns"])} == {50}
    assert many["rows"][0][2].endswith("… [cut]") and "10 more columns" in many["warnings"][-1]
    assert f"{15 - len(many['rows'])} more `rows`" in many["more"] and "next_cursor" not in many


def test_edits_are_authorized_and_logged_and_a_failure_says_what_was_applied(start):
    gateway = start(mcp={"editing": True})
    admin, member = Assistant(gateway.admin), Assistant(gateway.member)

    def edit(assistant, **given):
        return assistant.failure("edit_metadata", RAW, **given)

    assert edit(member, add_tags=["core"])["code"] == "FORBIDDEN"
    assert edit(Assistant(gateway.analyst), add_tags=["core"])["code"] == "NOT_FOUND"
    assert edit(admin)["code"] == "BAD_INPUT"
    assert edit(admin, description="New", expected_description="")["code"] == "CONFLICT"
    partly = edit(admin, add_tags=["core"], add_terms=["undefined"], add_owners=["ann"])
    admin.call("edit_metadata", RAW, add_owners=["mel"])
    done = member.call("edit_metadata", RAW, description="New", remove_owners=["mel"], domain="")

    assert "`add_terms` failed." in partly["error"] and "before that: add_tags." in partly["error"]
    assert done["applied"] == ["description", "domain", "remove_owners"]
    assert gateway.member.get(RAW, "description tags { name } owners { name }") == {
        "description": "New",
        "tags": [{"name": "core"}],
        "owners": [],
    }
    assert [each["actor"] for each in changes(gateway.member)] == ["ada", "ada", "mel", "mel"]
