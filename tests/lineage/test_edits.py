"""Edges that people add, remove and suppress."""

import pytest

from tests.harness.columns import impact
from tests.harness.events import arrows, event, jobs, lineage, now, outside
from tests.harness.gateway import names, only_error, ref

REVENUE, ORDERS = "lake.marts.revenue", "lake.curated.orders"


def edge_reply(client, mutation, origin, target):
    query = f"mutation($i: EdgeInput!) {{ {mutation}(input: $i) {{ entity {{ name }} }} }}"
    return client.reply(query, i={"from": ref(origin), "to": ref(target)})


def edit_edge(*arguments):
    assert "errors" not in (reply := edge_reply(*arguments)), reply


def test_an_edge_that_is_added_or_removed_shows_at_once(gateway):
    admin, upstreams = gateway.admin, [ref(ORDERS)]
    assert arrows(gateway.member, REVENUE) == []

    added = admin.mutate("addUpstreams", REVENUE, "dataset { upstreamCount }", upstreams=upstreams)
    assert added["dataset"]["upstreamCount"] == 1
    (edge,) = lineage(gateway.member, REVENUE)["edges"]
    assert (edge["kind"], edge["sources"], edge["confidence"]) == (
        "DERIVES",
        ["manual"],
        "DECLARED",
    )
    assert impact(gateway.member, ORDERS, "amount") == {"marts.revenue": None}
    while_it_stood = now()

    admin.mutate("removeUpstreams", REVENUE, upstreams=upstreams)
    assert arrows(gateway.member, REVENUE) == []
    assert len(arrows(gateway.member, REVENUE, f'asOf: "{while_it_stood}"')) == 1
    assert names(admin.ask("{ changes { nodes { action } } }"), "action") == ["LINEAGE_CHANGED"] * 2


def test_missing_hidden_and_reserved_upstreams_are_skipped_alike(gateway):
    steward = gateway.user("analyst", "steward", groups=())
    schemas = ["raw.nothing", "curated.orders", "raw.orders", "information_schema.tables"]
    upstreams = [ref(f"lake.{name}") for name in schemas]

    assert steward.mutate("addUpstreams", REVENUE, "skipped", upstreams=upstreams) == {
        "skipped": [0, 2, 3]
    }
    assert arrows(gateway.member, REVENUE) == ["curated.orders > marts.revenue"]


@pytest.mark.parametrize("bad", [REVENUE, "lake.marts"])
def test_a_bad_upstream_is_named_and_nothing_is_added(gateway, bad):
    reply = gateway.admin.mutation_reply("addUpstreams", REVENUE, upstreams=[ref(ORDERS), ref(bad)])

    assert only_error(reply)["inputPath"] == ["input", "upstreams", 1]
    assert arrows(gateway.member, REVENUE) == []


def test_a_manual_edge_outlives_runs_and_a_merge(gateway):
    admin, old = gateway.admin, {"name": "postgres.old"}
    admin.post(event("j", [outside("old")], ["marts.revenue"], 0))
    admin.mutate("addUpstreams", REVENUE, upstreams=[old])
    admin.post(event("j", [], ["marts.revenue"], 1))
    admin.mutate("mergeDatasets", ORDERS, other=old)
    assert arrows(admin, REVENUE) == ["curated.orders > marts.revenue", "j > marts.revenue"]

    admin.mutate("removeUpstreams", REVENUE, upstreams=[ref(ORDERS)])
    assert arrows(admin, REVENUE) == ["j > marts.revenue"]


def test_a_suppressed_edge_stays_out_whatever_its_source_repeats(gateway):
    admin = gateway.admin
    admin.post(event("j", ["curated.orders"], ["marts.revenue"], 0))
    job = {"id": jobs(admin, "id")["j"]["id"]}

    edit_edge(admin, "suppressEdge", ORDERS, job)
    admin.post(event("j", ["curated.orders"], ["marts.revenue"], 1))
    assert impact(admin, ORDERS) == {}
    assert admin.get(job, "suppressedUpstreams { name }", "DataJob") == {
        "suppressedUpstreams": [{"name": "orders"}]
    }

    edit_edge(admin, "restoreEdge", ORDERS, job)
    assert list(impact(admin, ORDERS)) == ["marts.revenue"]


def test_suppressing_needs_an_edge_a_right_to_its_target_and_sight_of_both_ends(gateway):
    gateway.admin.mutate("addUpstreams", REVENUE, upstreams=[ref("lake.raw.orders")])
    steward = gateway.user("analyst", "steward", groups=())

    def code(client, origin):
        return only_error(edge_reply(client, "suppressEdge", origin, REVENUE))["code"]

    assert code(gateway.admin, ORDERS) == "NOT_FOUND"
    assert code(gateway.member, "lake.raw.orders") == "FORBIDDEN"
    assert code(steward, "lake.raw.orders") == "NOT_FOUND"


def test_the_log_of_an_edge_edit_names_no_upstream_that_its_reader_cannot_see(gateway):
    admin = gateway.admin
    admin.mutate("addUpstreams", REVENUE, upstreams=[ref("lake.raw.orders")])
    edit_edge(admin, "suppressEdge", "lake.raw.orders", REVENUE)
    fields = gateway.admin.ask('{ __type(name: "Change") { fields { name type { kind } } } }')
    leaves = " ".join(f["name"] for f in fields["fields"] if f["name"] != "entity")

    log = gateway.analyst.ask(f"{{ changes {{ nodes {{ {leaves} }} }} }}")
    assert len(log["nodes"]) == 2
    assert "raw" not in str(log)
    assert gateway.analyst.table(REVENUE, "suppressedUpstreams { name }") == {
        "suppressedUpstreams": []
    }
