"""A page that was loaded before someone else's edit."""

from playwright.sync_api import expect

from tests.explorer.pages import button, page_of

COLUMN = "lake.marts.revenue.total"


def test_a_description_that_changed_meanwhile_is_shown_before_it_is_replaced(visit, estate):
    page = visit(estate.admin, page_of(estate.admin, COLUMN))
    button(page, "Edit the description of total").click()
    draft = page.get_by_role("textbox", name="Description")
    draft.fill("Mine")
    estate.admin.mutate("setDescription", COLUMN, description="Theirs")

    button(page, "Save").click()

    expect(page.get_by_text("it was changed to “Theirs”")).to_be_visible()
    assert estate.admin.get(COLUMN, "description") == {"description": "Theirs"}
    button(page, "Save").click()
    expect(draft).to_have_count(0)
    assert estate.admin.get(COLUMN, "description") == {"description": "Mine"}
