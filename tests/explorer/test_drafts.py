"""What the user types is kept, and never overwrites what someone else saved meanwhile."""

from playwright.sync_api import expect

from tests.explorer.graphs import admin_of
from tests.explorer.pages import (
    button,
    check_accessibility,
    expire,
    page_of,
    refusing,
    save_rules,
    sign_in,
    tab,
    token_of,
)

COLUMN = "lake.marts.revenue.total"


def description(page):
    return page.get_by_role("textbox", name="Description")


def add_rule(page, name):
    button(page, "Add a rule").click()
    rule = page.get_by_role("group", name="Rule").last
    rule.get_by_label("Name").fill(name)
    rule.get_by_label("Column").fill("id")


def test_drafts_outlast_a_change_of_tab_and_a_reload_until_they_are_cancelled(visit, estate):
    page = visit(estate.admin, page_of(estate.admin, "lake.odd.drafted"))
    button(page, "Edit the description of drafted").click()
    description(page).fill("Half a thought")
    button(page, "Deprecate").click()
    page.get_by_label("What its users should know").fill("Going away")
    page.keyboard.press("Escape")
    tab(page, "Quality").click()
    button(page, "Edit rules").click()
    add_rule(page, "half a rule")

    tab(page, "Overview").click()
    expect(description(page)).to_have_value("Half a thought")
    page.reload()
    expect(description(page)).to_have_value("Half a thought")
    button(page, "Cancel").click()
    button(page, "Edit the description of drafted").click()
    expect(description(page)).to_have_value("")
    button(page, "Deprecate").click()
    expect(page.get_by_label("What its users should know")).to_have_value("Going away")
    page.keyboard.press("Escape")
    tab(page, "Quality").click()
    expect(page.get_by_label("Name", exact=True)).to_have_value("half a rule")

    button(page, "Sign out").click()
    expect(page.get_by_role("dialog")).to_contain_text("You have 2 unsaved drafts")


def test_a_draft_outlasts_the_token_and_is_only_for_its_author(visit, demo, admin):
    page = visit(admin, page_of(admin, "lake.raw.orders"))
    button(page, "Edit the description of orders").click()
    description(page).fill("Not for others")

    expire(page)
    sign_in(page, token_of(admin))
    expect(description(page)).to_have_value("Not for others")

    expire(page)
    sign_in(page, token_of(admin_of(demo, groups=["data-platform"])))
    expect(page.get_by_text("Orders as they arrive")).to_be_visible()
    assert "Not for others" not in page.evaluate("JSON.stringify(sessionStorage)")


def test_a_failed_poll_leaves_the_rule_editor_open(visit, estate):
    page = visit(
        estate.admin,
        page_of(estate.admin, "lake.odd.polled", tab="quality"),
        before=lambda page: page.clock.install(),
    )
    button(page, "Edit rules").click()
    add_rule(page, "kept")
    page.wait_for_load_state("networkidle")

    refusing(page, "Quality")
    with page.expect_event("requestfailed"):
        page.clock.fast_forward(20_000)
    page.unroute_all()

    button(page, "Save rules").click()
    expect(page.get_by_role("region", name="Rules")).to_contain_text("kept")


def test_an_editor_opens_on_the_newest_text_and_a_later_change_is_shown_with_its_author(
    visit, estate
):
    colleague = estate.user("cleo", "steward")
    page = visit(estate.admin, page_of(estate.admin, COLUMN))
    expect(button(page, "Edit the description of total")).to_be_enabled()
    colleague.mutate("setDescription", COLUMN, description="Newer")

    button(page, "Edit the description of total").click()
    expect(description(page)).to_have_value("Newer")
    description(page).fill("Mine")
    colleague.mutate("setDescription", COLUMN, description="Theirs")
    button(page, "Save").click()

    expect(page.get_by_text("cleo changed this")).to_be_in_viewport()
    expect(page.get_by_text("It now reads: Theirs")).to_be_visible()
    check_accessibility(page, "stale-description")
    # A reload brings their text, and must not make the draft pass for an edit of it.
    page.reload()
    expect(button(page, "Save")).to_be_disabled()
    assert estate.admin.get(COLUMN, "description") == {"description": "Theirs"}
    button(page, "Keep my changes").click()
    button(page, "Save").click()
    expect(description(page)).to_have_count(0)
    assert estate.admin.get(COLUMN, "description") == {"description": "Mine"}


def test_two_peoples_changes_to_the_rules_are_both_kept(visit, estate):
    table = "lake.odd.contested"
    save_rules(estate.admin, table, "stays", "I remove", "they remove")
    page = visit(estate.admin, page_of(estate.admin, table, tab="quality"))
    button(page, "Edit rules").click()
    button(page, "Remove rule 2").click()
    add_rule(page, "I add")
    cleo = estate.user("cleo", "platform_admin")
    save_rules(cleo, table, "stays", "I remove", "they add", schedule="0 6 1 1 *")

    button(page, "Save rules").click()

    notice = page.get_by_role("status").filter(has_text="cleo changed this")
    expect(notice.locator("p")).to_contain_text(
        ["Removed “they remove”", "Added “they add”: id is never null", "0 6 1 1 *, on"]
    )
    check_accessibility(page, "stale-rules")
    button(page, "Keep my changes").click()
    button(page, "Save rules").click()
    expect(button(page, "Run now")).to_be_visible()
    assert estate.admin.table(table, "qualityConfig { schedule rules { name } }") == {
        "qualityConfig": {
            "schedule": "0 6 1 1 *",
            "rules": [{"name": name} for name in ("stays", "they add", "I add")],
        }
    }


def test_a_deprecation_that_someone_else_made_first_is_shown_and_no_dead_end(visit, estate):
    table = "lake.odd.contested"
    page = visit(estate.admin, page_of(estate.admin, table))
    dialog = page.get_by_role("dialog")
    button(page, "Deprecate").click()
    dialog.get_by_label("What its users should know").fill("Mine")
    estate.user("cleo", "steward").mutate("setDeprecation", table, deprecated=True, note="Theirs")

    button(dialog, "Deprecate").click()
    expect(dialog).to_contain_text("It is now deprecated. Theirs")
    button(dialog, "Keep my changes").click()
    button(dialog, "Deprecate").click()

    expect(page.get_by_text("Deprecated by ada. Mine")).to_be_visible()
