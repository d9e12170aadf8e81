"""From every state there is a way on."""

from playwright.sync_api import expect

from tests.explorer.graphs import card
from tests.explorer.pages import button, check_accessibility, heading, page_of
from tests.explorer.test_tree import expect_focus_on, item


def test_the_null_partition_is_chosen(visit, estate):
    page = visit(estate.admin, page_of(estate.admin, "lake.odd.days", tab="preview"))

    button(page, "Choose columns").click()
    page.get_by_label("Partition").select_option("day")
    page.get_by_label("Is NULL").check()
    button(page, "Apply").click()

    expect(page.get_by_role("cell")).to_have_text(["3", "NULL"])
    expect(button(page, "Columns where day is NULL")).to_be_visible()


def test_a_link_that_names_a_hidden_column_is_mended_or_cleared(visit, analyst):
    link = page_of(analyst, "lake.curated.customers", tab="preview", select="ssn") + "&select=name"
    page = visit(analyst, link)
    expect(page.get_by_role("alert")).to_be_visible()

    button(page, "2 columns").click()
    page.get_by_role("checkbox", name="ssn").uncheck()
    button(page, "Apply").click()
    expect(page.get_by_role("columnheader")).to_have_count(1)

    page.go_back()
    button(page, "Preview the whole table").click()
    expect(page.get_by_role("columnheader")).to_have_count(4)


def test_the_columns_that_a_card_leaves_out_are_opened(visit, estate):
    page = visit(estate.admin, page_of(estate.admin, "lake.odd.wide", tab="lineage"))
    button(page, "Columns of lake.odd.wide").click()

    button(page, "10 more not shown").press("Enter")

    expect(card(page, "lake.odd.wide").get_by_role("listitem")).to_have_count(34)


def test_typing_finds_a_name_past_the_trees_first_page(visit, estate):
    user = estate.user("bo", groups=["staff", "big"])
    page = visit(user, page_of(user, "big.main"))
    expect(item(page, "t00000")).to_be_visible()
    tree = page.get_by_role("tree")

    tree.press_sequentially("t02500")
    expect(item(page, "t02500")).to_be_in_viewport()
    expect_focus_on(page, "t02500")

    tree.press_sequentially("?")
    expect(page.get_by_text("No open name starts with")).to_be_visible()


def test_an_unknown_address_of_any_depth_leads_on(visit, analyst):
    page = visit(analyst, "/no/such/page")

    expect(page.get_by_text("There is no page at this address")).to_be_visible()
    check_accessibility(page, "not-found")
    page.get_by_role("link", name="start page").click()
    expect(heading(page)).to_have_text("lake")
