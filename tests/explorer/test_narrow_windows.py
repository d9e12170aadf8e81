"""Each page fits a small laptop and a phone."""

import os

import pytest
from playwright.sync_api import expect

from tests.explorer.graphs import graph
from tests.explorer.pages import button, check_accessibility, heading, page_of
from tests.explorer.test_jobs import found

ORDERS = "lake.curated.orders"
# The graph and a preview's rows move sideways within their own frames.
OUT_OF_WINDOW = """() => [...document.querySelectorAll("#root *")]
    .filter((each) => !each.closest(".surface, .minimap, .data-grid table, thead, .truncate > *"))
    .filter((each) => each.getBoundingClientRect().right > innerWidth + 1)
    .map((each) => each.outerHTML.slice(0, 120))"""
# axe takes a second or two for a page, so it runs on all of them only when they are pictured.
ALWAYS_CHECKED = ("queue", "search", "rule-editor", "chosen-node")


@pytest.mark.parametrize("width", [960, 390])
def test_no_page_runs_out_of_the_window_or_squeezes_its_fields(visit, admin, width):
    key = admin.get(ORDERS, "id")["id"]
    page = visit(admin, before=lambda page: page.set_viewport_size({"width": width, "height": 800}))

    def check(name):
        expect(page.locator(".progress, [aria-busy=true]")).to_have_count(0)
        if os.environ.get("SCREENSHOTS") or (width == 390 and name in ALWAYS_CHECKED):
            check_accessibility(page, f"{width}-{name}")
        assert page.evaluate(OUT_OF_WINDOW) == [], name

    def go(address, ready):
        page.goto(address)
        expect(page.locator(f"main {ready}").first).to_be_visible()

    for name, address in {
        "landing": "/",
        "queue": "/queue",
        "column": page_of(admin, ORDERS, field="amount"),
        "preview": page_of(admin, ORDERS, tab="preview"),
        "history": page_of(admin, ORDERS, tab="history"),
        "list": page_of(admin, ORDERS, tab="lineage", mode="list"),
        "impact": page_of(admin, ORDERS, tab="lineage", mode="impact", node=key, column="amount"),
        "flow": page_of(admin, found(admin, "DATA_FLOW", "reporting")),
        "runs": page_of(admin, found(admin, "DATA_JOB", "daily_orders"), tab="runs"),
    }.items():
        go(address, "tbody tr")
        check(name)

    go("/search?q=orders", ".hits")
    check("search")
    assert page.locator(".hits").bounding_box()["width"] > 350

    go(page_of(admin, ORDERS, tab="lineage", node=key), ".details")
    check("chosen-node")
    assert page.locator(".details").bounding_box()["width"] > 250
    assert graph(page).bounding_box()["height"] > 300

    go(page_of(admin, ORDERS, tab="quality"), ".rules")
    check("quality")
    button(page, "Edit rules").click()
    expect(button(page, "Save rules")).to_be_visible()
    check("rule-editor")
    fields = page.locator(".rule :is(input, select, textarea)")
    assert min(fields.evaluate_all("(all) => all.map((each) => each.offsetWidth)")) >= 140


def test_on_a_phone_the_filters_and_the_tree_open_over_the_page(visit, admin):
    page = visit(
        admin,
        "/search?q=orders",
        before=lambda page: page.set_viewport_size({"width": 390, "height": 800}),
    )

    button(page, "Filters").click()
    page.get_by_role("checkbox", name="Job").click()
    expect(page.get_by_role("list", name="Results")).not_to_contain_text("Dataset ·")

    button(page, "Catalog tree").click()
    page.get_by_role("treeitem", name="marts").click()
    expect(heading(page)).to_be_in_viewport()
    expect(heading(page)).to_have_text("marts")
