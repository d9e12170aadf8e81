"""Each of a steward's pages fits its window, and passes axe."""

import os

import pytest
from playwright.sync_api import expect

from tests.explorer.pages import button, check_accessibility, page_of, tab
from tests.explorer.test_narrow_windows import OUT_OF_WINDOW

IS_PICTURED = bool(os.environ.get("SCREENSHOTS"))
NARROWEST_FIELD = """() => Math.min(...[...document.querySelectorAll(
    "main :is(input:not([type=checkbox], [hidden]), textarea)")].map((each) => each.offsetWidth))"""


@pytest.mark.parametrize("width", [1366, 960, 390] if IS_PICTURED else [960, 390])
def test_no_page_of_a_steward_runs_out_of_the_window(visit, admin, width):
    size = {"width": width, "height": 800 if width > 390 else 1100}
    page = visit(admin, "/stewardship?user=analyst", before=lambda it: it.set_viewport_size(size))

    def check(name, ready):
        expect(page.locator(f"main {ready}").first).to_be_visible()
        expect(page.locator(".progress, [aria-busy=true]")).to_have_count(0)
        if IS_PICTURED or width == 390:
            check_accessibility(page, f"{width}-steward-{name}")
        assert page.evaluate(OUT_OF_WINDOW.replace("#root", "main")) == [], name
        assert page.evaluate(NARROWEST_FIELD) >= 140, name

    for name, ready in {
        "Coverage": ".shares",
        "Renames": ":is(tbody tr, .empty)",
        "Unused": "tbody tr",
        "Leaks": ".request",
        "Adoption": ".day-bars",
        "Teams": "tbody tr",
    }.items():
        tab(page, name).click()
        check(name.lower(), ready)
    page.get_by_role("link", name="finance", exact=True).click()
    check("team", ".hits")

    tab(page, "Properties").click()
    button(page, "Edit Service level").click()
    check("properties", ".editor")
    tab(page, "Import and export").click()
    sheet = b"name,description,tags\nlake.curated.orders,One row for each order.,daily\nnope,x,\n"
    page.locator("[type=file]").set_input_files(
        {"name": "orders.csv", "mimeType": "text/csv", "buffer": sheet}
    )
    expect(button(page, "Remove orders.csv")).to_be_visible()
    button(page, "Preview").click()
    check("files", ".difference")

    tab(page, "Glossary").click()
    button(page, "Under Revenue").click()
    check("glossary", "tr:has-text('Gross sales')")
    page.get_by_role("link", name="Revenue", exact=True).click()
    check("term", ".hits")
    button(page, "Edit").click()
    check("term-editor", ".editor")
    tab(page, "Domains").click()
    page.get_by_role("link", name="Commerce").click()
    check("domain", ".hits")

    page.get_by_role("link", name="Filter or edit them in search").click()
    button(page, "Edit several").click()
    button(page, "Select all results").click()
    page.get_by_label("change 1", exact=True).select_option("addOwners")
    page.get_by_label("Name in change 1").fill("sales")
    expect(page.get_by_role("checkbox", name="Select lake.raw.suppliers")).to_be_checked()
    button(page, "Preview").click()
    check("bulk-edit", ".difference")

    page.goto(page_of(admin, "lake.curated.customers", field="email"))
    button(page, "Edit Regions").click()
    button(page.locator(".column-details"), "Add owner").click()
    check("entity", ".column-details")
