"""Graphs that the demo lacks: large, cut short, stale, cyclic, and with awkward names."""

import re
from itertools import combinations

import pytest
from playwright.sync_api import expect

from tests.explorer.graphs import (
    admin_of,
    card,
    exported,
    graph,
    named,
    node,
    places,
    post_warehouse,
    summary,
)
from tests.explorer.pages import button, check_accessibility, page_of
from tests.harness.columns import fed
from tests.harness.events import event, outside

MARKUP = "<img src=x onerror=alert(1)>"
SET_SOURCE = """mutation { setSources(input: {sources: [{name: "scripts", kind: "sql",
    settings: {path: "missing", platform: "trino", sync_interval_seconds: 0}}]}) { __typename } }"""


@pytest.fixture(scope="module")
def large(demo):
    client = admin_of(demo, "large")
    client.root = post_warehouse(admin_of(demo, "large", "loader"))
    return client


def assert_apart(boxes):
    for (x, y, width, height), (x2, y2, width2, height2) in combinations(boxes, 2):
        assert x + width <= x2 or x2 + width2 <= x or y + height <= y2 or y2 + height2 <= y


def test_of_a_thousand_nodes_only_those_in_view_are_drawn(visit, large):
    page = visit(large, page_of(large, large.root, tab="lineage", depth="all", ungrouped="true"))

    expect(summary(page)).to_have_text("501 datasets · 499 jobs")
    expect(node(page, "db.l0.root")).to_be_in_viewport()
    assert 10 < len(places(page)) < 100
    expect(page.get_by_text("Cut short")).to_have_count(0)
    expect(node(page, "db.l5.t5_42")).to_have_count(0)

    page.get_by_label("Find in graph").fill("db.l5.t5_42")
    expect(node(page, "db.l5.t5_42")).to_be_in_viewport()
    expect(node(page, "db.l0.root")).to_have_count(0)
    assert_apart(places(page).values())

    # From afar it is a sketch, and a click goes closer.
    button(page, "Show the whole graph").click()
    expect(graph(page).locator(".node")).to_have_count(1)
    page.wait_for_function("""() => {
        const canvas = document.querySelector(".sketch");
        const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
        return data.some(Boolean)
    }""")
    graph(page).click()
    expect(graph(page).locator(".node").nth(5)).to_be_attached()


def test_a_walk_that_was_cut_short_says_so(visit, large):
    page = visit(large, page_of(large, large.root, tab="lineage", depth=1, limit=20))

    expect(page.get_by_text("Cut short. This shows 20 nodes")).to_be_visible()
    expect(button(page, "More downstream of db.l0.root")).to_be_visible()
    check_accessibility(page, "lineage-cut-short")
    button(page, "Load up to 5,000").click()
    expect(page.get_by_text("Cut short")).to_have_count(0)
    expect(button(page, "More downstream of db.l0.root")).to_have_count(0)


def test_an_export_has_the_rows_that_are_not_yet_shown(visit, large):
    page = visit(large, page_of(large, large.root, tab="lineage", mode="impact"))
    expect(page.get_by_text("999 things break.")).to_be_visible()
    expect(page.locator("tbody tr")).to_have_count(200)

    _, (_, *saved) = exported(page)

    assert len({row[1] for row in saved if row[0] == "Breaks"}) == 999


def test_a_fan_out_is_grouped_and_any_member_can_be_reached(visit, demo):
    client, hub = admin_of(demo, "fan"), outside("db.core.hub")
    schemas = ["sales"] * 200 + ["ops"] * 98 + ["rare"] * 2
    tables = [f"db.{schema}.t{number:03}" for number, schema in enumerate(schemas)]
    client.post(*(event(f"load_{name[-4:]}", [hub], [outside(name)]) for name in tables))
    client.post(event("sum", [outside(tables[7])], [outside("db.marts.total")]))
    page = visit(client, page_of(client, named(client, "db.core.hub"), tab="lineage"))
    titles = graph(page).locator(".held .node-title")

    expect(summary(page)).to_have_text("302 datasets · 301 jobs")
    expect(titles).to_have_text(["hub", "98 datasets", "t298", "t299", "200 datasets", "total"])
    expect(graph(page).locator(".edge-label", has_text="via 200 jobs")).to_be_visible()
    assert_apart(places(page).values())
    check_accessibility(page, "lineage-grouped")

    node(page, "db.marts.total").click()
    expect(card(page, "200 datasets")).not_to_have_class(re.compile("off-path"))
    expect(card(page, "98 datasets")).to_have_class(re.compile("off-path"))
    page.get_by_label("Find in graph").fill("sales.t150")
    expect(node(page, "db.sales.t150")).to_be_in_viewport()
    expect(node(page, "199 datasets")).to_be_attached()

    page.get_by_label("Find in graph").fill("core.hub")
    button(page, "Show the whole graph").click()
    button(card(page, "98 datasets"), "Show all").click()
    expect(node(page, "98 datasets")).to_have_count(0)
    expect(graph(page).locator(".node-face[title^='db.ops.']").first).to_be_attached()
    page.go_back()
    expect(node(page, "98 datasets")).to_be_attached()
    button(page, "Group fan-outs").click()
    expect(graph(page).locator(".group")).to_have_count(0)


def test_names_stay_text_and_a_stale_source_is_named_in_the_export_too(visit, blank):
    client = admin_of(blank)
    source, target = outside("db.s.source"), outside(f"=cmd.s.{MARKUP}")
    client.post(event(MARKUP, [source], [fed(target, (source, MARKUP, "=1+1"))]))
    client.ask(SET_SOURCE)
    page = visit(client, page_of(client, named(client, "db.s.source"), tab="lineage"))

    button(page, "Columns of db.s.source").click()

    expect(card(page, "db.s.source").get_by_role("listitem")).to_have_text([f'"{MARKUP}"'])
    expect(graph(page).locator(".node-title")).to_have_text(["source", MARKUP, MARKUP])
    expect(page.get_by_text("See: scripts")).to_be_visible()
    expect(page.locator("main img")).to_have_count(0)

    button(page, "Impact").click()
    page.get_by_label("A change to").select_option(index=1)
    expect(page.get_by_role("columnheader", name="Columns reached")).to_be_visible()
    name, (_, *saved) = exported(page)
    assert name.endswith("-in-doubt.csv")
    assert [row[1] for row in saved if row[0] == "Breaks"] == [f"'=cmd.s.{MARKUP}", MARKUP]
    assert any(row[1].startswith("May be incomplete (scripts)") for row in saved)
    expect(page.locator("main img")).to_have_count(0)


def test_every_edge_of_a_cycle_is_drawn(visit, demo):
    client = admin_of(demo, "cyclic")
    changes, merged, copy = map(outside, ("db.s.changes", "db.s.merged", "db.s.copy"))
    client.post(
        event("merge", [changes, merged], [merged]),
        event("copy", [merged], [copy]),
        event("replay", [copy], [changes]),
    )
    page = visit(client, page_of(client, named(client, "db.s.merged"), tab="lineage", depth="all"))

    expect(graph(page).locator(".edge")).to_have_count(7)
    assert len(places(page)) == 6
    assert_apart(places(page).values())
    node(page, "db.s.copy").click()
    expect(graph(page).locator(".edge.on-path")).to_have_count(7)
