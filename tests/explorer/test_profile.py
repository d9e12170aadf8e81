"""The tab of a table's profile, and search's quality facet."""

from playwright.sync_api import expect

from tests.explorer.pages import button, check_accessibility, page_of
from tests.harness.discovery import hits
from tests.tables.asking import run_rules

TABLE = "lake.curated.orders"


def test_a_table_is_profiled_from_its_tab_and_found_by_its_quality(visit, admin):
    page = visit(admin, page_of(admin, TABLE, tab="profile"))

    button(page, "Profile now").click()

    amount = page.get_by_role("row").filter(has=page.get_by_role("rowheader", name="amount"))
    expect(amount.get_by_role("img", name="Histogram")).to_be_visible()
    expect(page.get_by_text("The whole table:")).to_be_visible()
    check_accessibility(page, "profile")

    run_rules(admin, "lake.raw.orders", empty={"rowCount": {"maxRows": 0}})
    failing = hits(admin, "orders", quality=["FAILED"])
    assert 0 < len(failing) < len(hits(admin, "orders"))
    page = visit(admin, "/search?q=orders")
    page.get_by_role("group", name="Quality").get_by_label("Failed").click()
    expect(page.get_by_role("list", name="Results").get_by_role("listitem")).to_have_count(
        len(failing)
    )
