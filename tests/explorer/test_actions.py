"""An action happens once, can be taken back, and its failure is in sight."""

from playwright.sync_api import expect

from tests.explorer.graphs import admin_of
from tests.explorer.pages import button, check_accessibility, page_of, refusing, save_rules
from tests.explorer.test_jobs import found
from tests.harness.events import event, outside


def press(page, box, count):
    page.mouse.move(box["x"] + 8, box["y"] + 8)
    page.mouse.down(click_count=count)
    page.mouse.up(click_count=count)


def sent(page, mutation):
    return sum(f"mutation {mutation}(" in query for query in page.queries)


def test_a_double_click_rejects_one_suggestion_which_can_be_undone(visit, admin):
    page = visit(admin, "/queue")
    rows = page.locator("tbody tr")
    box = button(rows.first, "Reject").bounding_box()
    before = rows.all_text_contents()

    press(page, box, 1)
    expect(button(page, "Undo")).to_be_in_viewport()
    expect(page.locator("table :focus")).to_have_count(1)
    # The second half of the double click lands on the row that has slid under the pointer.
    press(page, button(rows.first, "Reject").bounding_box(), 2)
    check_accessibility(page, "undo")
    button(page, "Undo").click()

    expect(page.get_by_text("Undone.")).to_be_visible()
    assert rows.all_text_contents() == before
    assert sent(page, "ReviewTag") == 1


def test_a_double_click_removes_one_tag_and_the_focus_stays_in_the_list(visit, estate):
    table = "lake.odd.labelled"
    estate.admin.mutate("addTags", table, tags=["aa", "bb"])
    page = visit(estate.admin, page_of(estate.admin, table))

    press(page, button(page, "Remove aa").bounding_box(), 1)
    expect(button(page, "Undo")).to_be_visible()
    expect(page.get_by_role("region", name="Tags").locator(":focus")).to_have_count(1)
    press(page, button(page, "Remove bb").bounding_box(), 2)
    button(page, "Undo").click()

    expect(button(page, "Remove aa")).to_be_visible()
    assert (estate.admin.tags(table), sent(page, "RemoveTags")) == (["aa", "bb"], 1)


def test_a_page_that_fails_to_come_is_not_the_end_of_the_list(visit, demo):
    client = admin_of(demo, "paging")
    client.post(*(event("hourly", [], [outside("db.s.t")], hour) for hour in range(52)))
    page = visit(client, page_of(client, found(client, "DATA_JOB", "hourly"), tab="runs"))
    expect(page.locator("tbody tr")).to_have_count(50)

    refusing(page, "Runs")
    button(page, "Show more").click()

    expect(page.get_by_role("alert")).to_be_in_viewport()
    expect(page.locator("tbody tr")).to_have_count(50)
    page.unroute_all()
    button(page, "Try again to show more").click()
    expect(page.locator("tbody tr")).to_have_count(52)
    expect(page.locator("main :focus")).to_have_count(1)


def test_a_refused_rule_comes_into_view_and_takes_the_focus(visit, estate):
    table = "lake.odd.refused"
    save_rules(estate.admin, table, *(f"rule {number}" for number in range(25)))
    page = visit(estate.admin, page_of(estate.admin, table, tab="quality"))
    button(page, "Edit rules").click()
    first = page.get_by_role("group", name="Rule 1", exact=True)
    first.get_by_label("Column").fill("no_such")

    button(page, "Save rules").click()

    expect(first.get_by_role("alert")).to_be_in_viewport(ratio=0.9)
    expect(first.locator(":focus")).to_contain_text("There is no column")
