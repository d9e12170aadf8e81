"""The graph by date, by platform, without jobs, and whole."""

from tests.harness.columns import NODE, fed, impact, mappings_in
from tests.harness.events import GRAPH, arrows, at, dataset, event, label, lineage, outside
from tests.harness.gateway import only_error
from tests.harness.lakehouse import urn

A, B, C, D = (outside(name) for name in "abcd")
TARGET = {"name": "postgres.c"}


def project(client, arguments="maxNodes: 100"):
    return client.ask(f"{{ projectLineage({arguments}) {{ {GRAPH} }} }}")


def test_as_of_gives_the_edges_of_that_date(gateway):
    admin = gateway.admin
    admin.post(event("j", [A], [C], 10), event("j", [B], [C], 20))

    assert arrows(admin, TARGET, f'asOf: "{at(5)}"') == []
    assert arrows(admin, TARGET, f'asOf: "{at(15)}"') == ["a > j", "j > c"]
    assert arrows(admin, TARGET, f'asOf: "{at(20)}"') == ["b > j", "j > c"]
    assert arrows(admin, TARGET) == ["b > j", "j > c"]


def test_the_past_hides_what_is_hidden_today(gateway):
    gateway.admin.post(event("j", ["raw.orders"], [C], 10), event("j", [B], [C], 20))

    assert arrows(gateway.analyst, TARGET, f'asOf: "{at(15)}"') == ["? > j", "j > c"]


def test_the_difference_between_two_dates_has_nodes_edges_and_columns(gateway):
    gateway.admin.post(
        event("j", [A, D], [fed(C, (D, "old", "x"))], 10),
        event("j", [B, D], [fed(C, (D, "new", "x"))], 20),
    )
    columns = "{ columns { fromColumn } }"
    fields = f"""lineageDiff(from: "{at(15)}") {{ truncated
        addedNodes {{ {NODE} }} removedNodes {{ {NODE} }} addedEdges {{ kind }}
        removedEdges {{ kind }} changedEdges {{ before {columns} after {columns} }} }}"""

    diff = gateway.member.get(TARGET, fields, "Dataset")["lineageDiff"]

    assert [list(map(label, diff[key])) for key in ("addedNodes", "removedNodes")] == [["b"], ["a"]]
    assert diff["addedEdges"] == diff["removedEdges"] == [{"kind": "INPUT"}]
    (changed,) = diff["changedEdges"]
    assert [changed[side]["columns"] for side in ("before", "after")] == [
        [{"fromColumn": "old"}],
        [{"fromColumn": "new"}],
    ]
    backwards = f'lineageDiff(from: "{at(2)}", to: "{at(1)}") {{ truncated }}'
    error = only_error(gateway.member.entity_reply(TARGET, backwards, "Dataset"))
    assert error["code"] == "BAD_INPUT"


def test_collapsing_jobs_keeps_them_on_the_edges_with_their_columns(gateway):
    gateway.admin.post(
        event("j", [A], [fed(C, (A, "x", "x"))]), event("k", [A], [fed(C, (A, "y", "y"))])
    )
    fields = f"""lineage(collapseJobs: true) {{ nodes {{ {NODE} }} edges {{ kind toKey
        viaJobs {{ {NODE} }} columns {{ fromKey fromColumn toColumn indirect }} }} }}"""

    graph = gateway.member.get(TARGET, fields, "Dataset")["lineage"]

    (edge,) = graph["edges"]
    assert list(map(label, graph["nodes"])) == ["a", "c"]
    assert (edge["kind"], list(map(label, edge["viaJobs"]))) == ("DERIVES", ["j", "k"])
    assert mappings_in(graph) == ["a.x > c.x", "a.y > c.y"]


def test_platforms_stop_the_walk_at_the_first_dataset_of_another(gateway):
    topic, file = dataset("events", "kafka://broker"), dataset("export", "s3://files")
    gateway.admin.post(event("j", [C], [topic]), event("k", [topic], [file]))
    member = gateway.member

    graph = lineage(member, TARGET, "platforms: []")
    flags = {label(node): node["hasMoreDownstream"] for node in graph["nodes"]}
    assert flags == {"c": False, "j": False, "events": True}
    assert len(arrows(member, TARGET, 'platforms: ["Kafka"]')) == 4


def test_counts_are_of_datasets_one_step_away_restricted_ones_included(gateway):
    gateway.admin.post(
        event("j", ["raw.orders", A, "cogrion_system.dq_tables"], [C]),
        event("k", [A, C], [C, D]),
    )

    counts = gateway.analyst.get(TARGET, "upstreamCount downstreamCount", "Dataset")
    assert counts == {"upstreamCount": 2, "downstreamCount": 1}


def test_the_whole_graph_runs_from_its_most_upstream_nodes_and_says_when_it_is_cut(gateway):
    gateway.admin.post(event("j", [A], [B]), event("k", [B], [C]), event("l", [], [D]))
    member = gateway.member

    whole = project(member, "collapseJobs: true")
    assert {label(n): n["hops"] for n in whole["nodes"]} == {"a": 0, "d": 0, "b": 1, "c": 2}
    cut = project(member, "collapseJobs: true, maxNodes: 3")
    assert (whole["truncated"], cut["truncated"]) == (False, True)
    assert [label(node) for node in cut["nodes"] if node["hasMoreDownstream"]] == ["b"]


def test_the_whole_graph_leaves_out_what_nothing_visible_leads_to(gateway):
    gateway.admin.post(event("j", [], ["raw.orders"]), event("k", [A], [B]))

    assert sorted(map(label, project(gateway.analyst)["nodes"])) == ["a", "b", "k"]


def test_a_project_is_one_sources_part_and_a_wrong_name_is_an_error(gateway):
    admin = gateway.admin
    admin.post(event("j", [A], [B]))
    admin.mutate("addUpstreams", "lake.marts.revenue", upstreams=[{"name": "postgres.b"}])

    assert list(map(label, project(admin, 'source: "manual"')["nodes"])) == ["b", "marts.revenue"]
    assert len(project(admin, 'source: "openlineage"')["nodes"]) == 3
    assert admin.error('{ projectLineage(source: "dtb") { truncated } }')["code"] == "NOT_FOUND"


def test_a_walk_crosses_a_table_whose_names_it_is_the_first_to_join(gateway):
    by_path = dataset("wh/marts/revenue", "s3://lake")
    gateway.admin.post(event("j", [A], ["marts.revenue"]), event("k", [by_path], [B]))

    assert list(impact(gateway.member, {"name": "postgres.a"})) == ["marts.revenue", "b"]


def test_a_urn_that_was_never_ingested_is_null_and_has_no_reassuring_impact(gateway):
    for never in (urn("raw.nothing"), "urn:li:dataset:(urn:li:dataPlatform:kafka,nothing,PROD)"):
        assert gateway.admin.get({"urn": never}, "impact { totalCount }", "Dataset") is None
        query = "query($ref: Ref!) { checkChange(ref: $ref, change: DROP) { safe } }"
        assert gateway.admin.ask(query, ref={"urn": never}) is None
