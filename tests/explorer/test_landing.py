from playwright.sync_api import expect

from tests.explorer.pages import check_accessibility, heading


def test_one_catalog_is_opened_directly(visit, analyst):
    page = visit(analyst)

    expect(heading(page)).to_have_text("lake")
    expect(page.get_by_role("rowheader")).to_have_text(["curated", "marts"])
    expect(page.get_by_role("treeitem")).to_have_text(["lake", "curated", "marts"])
    assert "token" not in page.url

    page.get_by_role("link", name="marts", exact=True).click()
    expect(page.get_by_role("rowheader")).to_have_text(["customer_value", "daily_revenue"])
    check_accessibility(page, "schema")


def test_several_catalogs_are_a_directory_that_can_be_searched(visit, estate):
    page = visit(estate.user("bo", groups=["staff", "big"]))

    expect(page.get_by_role("rowheader")).to_have_text(["big", "lake"])
    expect(page.get_by_role("link", name="Open big")).to_be_visible()
    check_accessibility(page, "landing-directory")

    page.get_by_label("Filter catalogs").press_sequentially("lak")
    expect(page.get_by_role("rowheader")).to_have_text(["lake"])
    page.get_by_role("link", name="lake", exact=True).click()
    expect(heading(page)).to_have_text("lake")
    page.go_back()
    expect(page.get_by_label("Filter catalogs")).to_have_value("lak")
    expect(page.get_by_role("link", name="Open lake")).to_be_visible()


def test_no_access_says_so_and_leads_to_a_request(visit, estate):
    page = visit(estate.user("newcomer", groups=[]))

    expect(page.get_by_text("You have no access to any catalog yet")).to_be_visible()
    expect(page.get_by_role("link", name="How to get access")).to_have_attribute(
        "href", "https://wiki.example.com/access"
    )
    check_accessibility(page, "landing-no-access")

    page.get_by_role("button", name="Request access").click()
    page.get_by_label("Table", exact=True).fill("lake.no.such")
    page.get_by_label("Why you need it").fill("To begin.")
    page.get_by_role("button", name="Send request").click()
    page.get_by_role("dialog").get_by_role("link", name="My requests").click()
    page.get_by_role("button", name="Withdraw").click()
    expect(page.get_by_role("listitem")).to_contain_text("lake.no.suchWithdrawn")


def test_discovery_that_is_down_is_an_outage_with_retry_and_never_looks_empty(visit, estate):
    lake = estate.folder / "lake"
    moved = lake.rename(lake.with_name("moved"))
    try:
        page = visit(estate.user("unlucky"))
        expect(page.get_by_role("alert")).to_contain_text("DEPENDENCY_UNAVAILABLE")
        expect(page.get_by_role("treeitem")).to_contain_text("Retry")
        expect(page.get_by_text("no access")).to_have_count(0)
        check_accessibility(page, "landing-down")
    finally:
        moved.rename(lake)

    page.get_by_role("button", name="Retry").click()
    expect(heading(page)).to_have_text("lake")
    expect(page.get_by_role("treeitem", name="curated")).to_be_visible()


def test_search_says_which_catalog_is_down_and_lists_the_rest(visit, estate):
    lake = estate.folder / "lake"
    assert estate.admin.tables("lake.raw") == ["orders"]
    moved = lake.rename(lake.with_name("moved"))
    try:
        page = visit(estate.user("patient", groups=["staff", "big"]), "/search?q=t00007")
        warning = "The catalog lake did not answer."
        expect(page.get_by_role("main").get_by_text(warning)).to_be_visible(timeout=30_000)
        expect(page.get_by_text("At least 1 result")).to_be_visible()
        expect(page.get_by_role("list", name="Results")).to_contain_text("big.main.t00007")
        expect(page.get_by_role("treeitem").filter(has_text=warning)).to_contain_text("Retry")
        check_accessibility(page, "search-partial")
    finally:
        moved.rename(lake)
