import shutil
from itertools import pairwise

import pytest

from tests.harness.events import arrows, at, dataset, ends, event, jobs, label, lineage, outside
from tests.harness.gateway import names, only_error

IMPACT = """impact(%s) { totalCount truncated pageInfo { hasNextPage endCursor }
  nodes { node { hops entity { qualifiedName } } path { entity { qualifiedName } } } }"""


def chain(*datasets):
    """A job between each two, named after both."""
    return [event(f"{a}_to_{b}", [outside(a)], [outside(b)]) for a, b in pairwise(datasets)]


def named(name):
    return {"name": name}


def hops(graph):
    return [(label(node), node["hops"]) for node in graph["nodes"]]


def impact(client, subject, arguments="first: 100"):
    return client.get(subject, IMPACT % arguments, "Traceable")["impact"]


def test_a_job_stands_between_its_input_and_output_with_its_flow(gateway):
    gateway.admin.post(
        event(
            "daily_orders", ["raw.orders"], ["curated.orders"], hour=5, parent="daily_orders_flow"
        )
    )
    graph = lineage(gateway.member, "lake.curated.orders")
    source, job, target = (node["key"] for node in graph["nodes"])

    assert hops(graph) == [("raw.orders", -1), ("daily_orders", -1), ("curated.orders", 0)]
    assert [node["kind"] for node in graph["nodes"]] == ["DATASET", "DATA_JOB", "DATASET"]
    assert all(node["key"] == node["entity"]["id"] for node in graph["nodes"])
    assert [(e["fromKey"], e["kind"], e["toKey"]) for e in graph["edges"]] == [
        (source, "INPUT", job),
        (job, "OUTPUT", target),
    ]
    assert {(*e["sources"], e["confidence"], e["lastSeenAt"]) for e in graph["edges"]} == {
        ("openlineage", "OBSERVED", at(5))
    }
    assert gateway.member.get({"id": job}, "flow { name jobs { nodes { id } } }", "DataJob") == {
        "flow": {"name": "daily_orders_flow", "jobs": {"nodes": [{"id": job}]}}
    }


def test_depth_counts_steps_between_datasets_and_the_frontier_is_flagged(gateway):
    gateway.admin.post(
        *chain("a", "b", "c", "d", "e"), event("side", [outside("b")], [outside("x")])
    )
    graph = lineage(gateway.member, named("c"), "depth: 1")

    assert hops(graph) == [("b", -1), ("b_to_c", -1), ("c", 0), ("c_to_d", 1), ("d", 1)]
    assert [label(n) for n in graph["nodes"] if n["hasMoreUpstream"]] == ["b"]
    assert [label(n) for n in graph["nodes"] if n["hasMoreDownstream"]] == ["b", "d"]
    assert not graph["truncated"]
    assert hops(lineage(gateway.member, named("c"), "depth: 0")) == [("c", 0)]
    assert hops(lineage(gateway.member, named("b"), "direction: UPSTREAM")) == [
        ("a", -1),
        ("a_to_b", -1),
        ("b", 0),
    ]


def test_a_job_can_be_the_root(gateway):
    gateway.admin.post(*chain("a", "b", "c"))
    job = {"id": jobs(gateway.member, "id")["a_to_b"]["id"]}

    assert hops(lineage(gateway.member, job, "depth: 1")) == [("a", -1), ("a_to_b", 0), ("b", 1)]
    assert [label(each["node"]) for each in impact(gateway.member, job)["nodes"]] == ["b", "c"]


def test_lineage_stops_at_a_cycle_and_a_self_edge(gateway):
    gateway.admin.post(*chain("a", "b", "a"), *chain("b", "b"))

    assert len(arrows(gateway.member, named("a"))) == 6
    assert [label(each["node"]) for each in impact(gateway.member, named("a"))["nodes"]] == ["b"]


def test_a_walk_that_is_cut_short_says_so_and_where_to_go_on(start):
    start().admin.post(*chain("a", "b", "c"))
    member, hurried = (
        start(limits={"impact_nodes": 3}).member,
        start(limits={"walk_seconds": 1e-9}).member,
    )

    for graph in (lineage(member, named("a"), "maxNodes: 3"), lineage(hurried, named("a"))):
        assert graph["truncated"]
        assert [label(n) for n in graph["nodes"] if n["hasMoreDownstream"]] == ["b"]
    assert not lineage(member, named("a"), "maxNodes: 5")["truncated"]
    assert impact(member, named("a"))["truncated"]


@pytest.mark.parametrize(
    ("arguments", "code"),
    [
        ("depth: -1", "BAD_INPUT"),
        ("maxNodes: 0", "BAD_INPUT"),
        ("maxNodes: 10001", "LIMIT_EXCEEDED"),
    ],
)
def test_a_bad_walk_is_refused(gateway, arguments, code):
    reply = gateway.member.entity_reply(
        "lake.raw.orders", f"lineage({arguments}) {{ truncated }}", "Table"
    )

    assert only_error(reply)["code"] == code


def test_impact_is_nearest_first_with_shortest_paths_and_pages(gateway):
    gateway.admin.post(
        *chain("a", "z", "m", "n"), *chain("a", "m"), *chain("a", "k"), *chain("before", "a")
    )
    first = impact(gateway.member, named("a"), "first: 2")
    rest = impact(gateway.member, named("a"), f'after: "{first["pageInfo"]["endCursor"]}"')

    assert (
        first["totalCount"],
        first["pageInfo"]["hasNextPage"],
        rest["pageInfo"]["hasNextPage"],
    ) == (4, True, False)
    assert [[label(node) for node in each["path"]] for each in first["nodes"] + rest["nodes"]] == [
        ["a", "a_to_k", "k"],
        ["a", "a_to_m", "m"],
        ["a", "a_to_z", "z"],
        ["a", "a_to_m", "m", "m_to_n", "n"],
    ]


def test_what_is_hidden_keeps_its_place_and_tells_nothing(start):
    gateway = start()
    gateway.admin.post(
        event("load_raw_orders", [outside("shop.orders")], ["raw.orders"], parent="raw_flow"),
        event("clean", ["raw.orders"], ["curated.orders"]),
    )
    graph = lineage(gateway.analyst, "lake.curated.orders")
    restricted = [node for node in graph["nodes"] if node["entity"] is None]

    assert arrows(gateway.analyst, "lake.curated.orders") == [
        "? > ?",
        "? > clean",
        "clean > curated.orders",
        "shop.orders > ?",
    ]
    assert [node["kind"] for node in restricted] == ["DATA_JOB", "DATASET"]
    assert "raw" not in str(graph)
    assert lineage(start().analyst, "lake.curated.orders") == graph
    assert [
        label(each["node"]) for each in impact(gateway.analyst, named("shop.orders"))["nodes"]
    ] == ["?", "curated.orders"]
    assert ends(gateway.analyst, "clean") == ([], ["orders"])
    assert gateway.analyst.listed("DATA_JOB", "DATA_FLOW", field="name") == ["clean"]


def test_a_job_shows_by_its_outputs_else_its_inputs_else_its_flow(gateway):
    gateway.admin.post(
        event("one_output_hidden", outputs=["raw.orders", "marts.revenue"], parent="hidden"),
        event("sensor_of_hidden_flow", parent="hidden"),
        event("reads_hidden", ["raw.orders", "marts.revenue"], parent="mixed"),
        event("reads_visible", ["marts.revenue"], parent="mixed"),
        event("sensor_of_mixed_flow", parent="mixed"),
        event("idle", parent="empty"),
        event(
            "dropped_hidden",
            outputs=[dataset("raw.gone", lifecycleStateChange={"lifecycleStateChange": "DROP"})],
        ),
    )

    assert sorted(jobs(gateway.analyst)) == ["idle", "reads_visible", "sensor_of_mixed_flow"]
    assert gateway.analyst.listed("DATA_FLOW", field="name") == ["empty", "mixed"]
    assert jobs(gateway.analyst, "flow { jobs { totalCount } }")["reads_visible"]["flow"] == {
        "jobs": {"totalCount": 2}
    }
    assert len(jobs(gateway.admin)) == 7


@pytest.mark.parametrize(
    "unmatched",
    [
        dataset("raw.typo"),
        dataset("wh/raw/typo", "s3://lake"),
        dataset("wh/loose.csv", "s3://lake"),
        dataset("one_part"),
    ],
)
def test_a_name_that_matches_no_table_shows_only_to_an_admin(gateway, unmatched):
    gateway.admin.post(event("j", [unmatched], ["marts.revenue"]))
    inputs = "inputs { nodes { __typename } }"

    assert arrows(gateway.member, "lake.marts.revenue") == ["? > j", "j > marts.revenue"]
    assert jobs(gateway.admin, inputs)["j"]["inputs"]["nodes"] == [
        {"__typename": "ExternalDataset"}
    ]


@pytest.mark.parametrize("is_synced", [True, False])
def test_an_admin_does_not_see_a_real_table_that_the_engine_hides(gateway, is_synced):
    if is_synced:
        gateway.admin.sync()
    gateway.admin.post(event("j", ["raw.orders"], ["marts.revenue"]))

    assert (
        arrows(gateway.user("analyst", "platform_admin", groups=()), "lake.marts.revenue")[0]
        == "? > j"
    )


def test_policy_can_restrict_a_platform_to_some_roles(start):
    gateway = start(policy={"restricted_platforms": {"PostgreSQL": ["dba"]}})
    gateway.admin.post(event("j", [outside("hr.pay")], ["marts.revenue"]))

    assert arrows(gateway.user("al", "platform_admin"), "lake.marts.revenue")[0] == "? > j"
    assert arrows(gateway.user("dee", "dba"), "lake.marts.revenue")[0] == "hr.pay > j"


def test_an_outage_is_an_error_and_not_a_graph_of_restricted_nodes(gateway, lake):
    gateway.admin.post(event("j", [outside("a")], ["raw.orders"]))
    shutil.rmtree(lake)

    for field in ("lineage { truncated }", "impact { totalCount }"):
        reply = gateway.member.entity_reply(named("a"), field, "Traceable")
        assert only_error(reply)["code"] == "DEPENDENCY_UNAVAILABLE"


@pytest.mark.parametrize(
    ("sql", "inputs", "is_shown"),
    [
        ("SELECT id FROM curated.customers", ["curated.customers"], True),
        ("WITH orders AS (SELECT 1) SELECT * FROM orders", [], True),
        ("SELECT id FROM spark_catalog.curated.orders, lake.marts.revenue", [], True),
        ("SELECT id FROM delta.`s3://lake/wh/curated/orders`", [], True),
        ("SELECT ssn FROM delta.`s3://lake/wh/curated/customers`", [], False),
        ("SELECT * FROM delta.`s3://lake/wh/raw/orders`", [], False),
        ("SELECT * FROM lake.raw.orders", [outside("shop.raw.orders")], False),
        ("SELECT * FROM lake.raw.never_seen", [], False),
        ("USE raw; SELECT * FROM orders", ["curated.orders"], False),
        ("SELECT {:}", [], False),
        ("SELECT 1", ["raw.orders"], False),
        ("SELECT md5(SSN) FROM curated.customers", ["curated.customers"], False),
        ("SELECT id FROM raw.orders", ["curated.orders"], False),
        ("SELECT id FROM cogrion_system.dq_tables", [], False),
        ("COPY ((( raw.orders", ["curated.orders"], False),
    ],
)
def test_sql_is_shown_only_to_those_who_see_all_that_it_touches(gateway, sql, inputs, is_shown):
    gateway.admin.sync()
    gateway.admin.post(event("j", inputs, ["marts.revenue"], sql={"query": sql}))
    job = {"id": jobs(gateway.analyst, "id")["j"]["id"]}
    reply = gateway.analyst.entity_reply(job, "sql can(capability: READ_SQL) { code }", "DataJob")

    assert reply["data"]["entity"] == (
        {"sql": sql, "can": {"code": None}}
        if is_shown
        else {"sql": None, "can": {"code": "FORBIDDEN"}}
    )


def test_a_source_that_failed_is_a_warning_on_every_graph(start, tmp_path):
    gateway = start(
        sources={
            "files": {
                "kind": "openlineage",
                "path": tmp_path / "missing.json",
                "sync_interval_seconds": 0,
            }
        }
    )
    assert gateway.admin.sync(names=["files"])[0]["state"] == "FAILED"
    table = gateway.member.table(
        "lake.raw.orders",
        "lineage { warnings { source } nodes { hops } } impact { warnings { message } }",
    )

    assert table["lineage"] == {"warnings": [{"source": "files"}], "nodes": [{"hops": 0}]}
    assert names({"nodes": table["impact"]["warnings"]}, "message") == ["Its last sync failed."]


def test_sql_that_ran_outside_every_engine_may_name_that_systems_other_tables(gateway):
    statements = {
        "own": "INSERT INTO t SELECT * FROM staging",
        "reaching": "SELECT * FROM lake.raw.orders",
    }
    gateway.admin.post(
        *(
            event(name, outputs=[outside("public.t")], sql={"query": sql})
            for name, sql in statements.items()
        )
    )
    found = jobs(gateway.analyst, "can(capability: READ_SQL) { allowed }")

    assert {name: job["can"]["allowed"] for name, job in found.items()} == {
        "own": True,
        "reaching": False,
    }


@pytest.mark.parametrize(
    ("output", "sql"),
    [
        (dataset("export.csv", "s3://files"), "SELECT * FROM orders"),
        (dataset("export.csv", "s3://files"), "SELECT * FROM raw.orders"),
        (outside("public.t"), "SELECT * FROM raw.orders"),
    ],
)
def test_an_export_that_declares_no_input_does_not_show_what_it_read(gateway, output, sql):
    gateway.admin.post(event("j", outputs=[output], sql={"query": sql}))

    assert (
        jobs(gateway.analyst, "can(capability: READ_SQL) { code }")["j"]["can"]["code"]
        == "FORBIDDEN"
    )
