"""What a page shows is current, or says how old it is."""

from deltalake import QueryBuilder, write_deltalake
from playwright.sync_api import expect

from tests.explorer.graphs import admin_of
from tests.explorer.pages import button, page_of, refusing, save_rules, tab
from tests.explorer.test_jobs import found
from tests.harness.events import event, outside

TABLE = "lake.odd.changing"


def with_clock(page):
    page.clock.install()


def test_a_preview_and_a_history_show_their_age_and_are_read_again_when_old(visit, estate):
    page = visit(estate.admin, page_of(estate.admin, TABLE, tab="history"), before=with_clock)
    rows = page.locator("tbody tr")
    expect(rows).to_have_count(1)
    tab(page, "Preview").click()
    expect(page.get_by_role("cell")).to_have_text(["1"])
    added = QueryBuilder().execute("SELECT 2 AS id").read_all()
    write_deltalake(estate.folder / "lake/odd/changing", added, mode="append")

    page.clock.fast_forward("02:00")
    expect(page.get_by_text("Loaded 2 minutes ago")).to_be_visible()

    tab(page, "History").click()
    expect(page.get_by_role("rowheader")).to_have_text(["1", "0"])
    tab(page, "Preview").click()
    expect(page.get_by_role("cell")).to_have_count(2)


def test_the_overviews_quality_follows_a_run(visit, estate):
    save_rules(estate.admin, TABLE, "has an id")
    page = visit(estate.admin, page_of(estate.admin, TABLE))
    about = page.get_by_role("complementary", name="About")
    expect(about).to_contain_text("1 not run")

    tab(page, "Quality").click()
    button(page, "Run now").click()
    tab(page, "Overview").click()

    expect(about).to_contain_text("1 passed")


def test_a_jobs_last_run_is_kept_current_and_says_when_it_could_not_be(visit, demo):
    client = admin_of(demo, "live")
    client.post(event("load", [], [outside("db.s.t")]))
    page = visit(client, page_of(client, found(client, "DATA_JOB", "load")), before=with_clock)
    about = page.get_by_role("complementary", name="About")
    expect(about).to_contain_text("Completed")

    client.post(event("load", hour=1, kind="FAIL"))
    page.clock.fast_forward(20_000)
    expect(about).to_contain_text("Failed")

    refusing(page, "Job")
    page.clock.fast_forward("03:00")
    expect(page.get_by_role("alert")).to_contain_text("The gateway cannot be reached")
    expect(about).to_contain_text("Loaded 3 minutes ago")
