"""What a page says is true, and in its reader's words."""

from playwright.sync_api import expect

from tests.explorer.graphs import admin_of, named, node, rows
from tests.explorer.pages import button, intercept, page_of, tab
from tests.explorer.test_jobs import found
from tests.harness.events import dataset, event, outside


def test_none_is_told_from_restricted(visit, demo, analyst):
    client = admin_of(demo, "flows")
    client.post(event("seed", [], [outside("db.s.t")], parent="nightly"))

    page = visit(client, page_of(client, found(client, "DATA_FLOW", "nightly")))
    assert rows(page, "Jobs")[0][1:3] == ["None", "db.s.t on db"]

    page = visit(analyst, page_of(analyst, found(analyst, "DATA_FLOW", "daily_orders_flow")))
    assert [row[1] for row in rows(page, "Jobs")] == ["1 restricted"] * 2


def test_a_repeated_request_says_so_and_one_from_lineage_has_a_title(visit, demo):
    asker = admin_of(demo, name="rita", groups=["analytics"])
    page = visit(asker, page_of(asker, found(asker, "DATA_JOB", "clean_customers")))

    for answer in ("Your request is recorded", "You had asked for this already"):
        button(page, "Request access").click()
        page.get_by_label("Why you need it").fill("To count them.")
        button(page, "Send request").click()
        expect(page.get_by_role("dialog")).to_contain_text(answer)
        button(page, "Close").click()

    page.get_by_role("link", name="My requests").click()
    expect(page.locator(".request strong")).to_have_text("A restricted table in a lineage graph")
    button(page, "Withdraw").click()
    expect(page.locator(".request")).to_contain_text("Withdrawn")


def test_access_is_offered_only_once_the_engine_refuses_to_read(visit, admin):
    page = visit(admin, page_of(admin, "lake.curated.orders"))
    tab(page, "Preview").click()
    expect(page.get_by_role("row")).to_have_count(11)
    expect(button(page, "Request access")).to_have_count(0)

    error = {"message": "No.", "path": ["entity", "preview"], "extensions": {"code": "FORBIDDEN"}}
    reply = {"data": {"entity": {"__typename": "Table", "preview": None}}, "errors": [error]}
    intercept(page, "Preview", lambda route: route.fulfill(json=reply))
    button(page, "Refresh").click()

    expect(button(page, "Request access")).to_be_visible()


def test_an_owner_in_a_facet_is_a_name(visit, admin):
    page = visit(admin, "/search")

    page.get_by_role("checkbox", name="analytics (group)").click()

    expect(page.get_by_role("list", name="Results")).not_to_contain_text("lake.raw.orders")
    expect(page.get_by_role("main")).not_to_contain_text("GROUP:")


def test_each_side_of_a_cycle_has_its_own_distances(visit, demo):
    client = admin_of(demo, "ring")
    a, b, c = map(outside, ("db.s.a", "db.s.b", "db.s.c"))
    client.post(event("ab", [a], [b]), event("bc", [b], [c]), event("ca", [c], [a]))
    root = named(client, "db.s.a")
    page = visit(client, page_of(client, root, tab="lineage", depth="all", mode="list"))

    def distances(title):
        return [(row[0].split()[0], row[2]) for row in rows(page, title)]

    assert distances("Upstream datasets") == [
        ("db.s.c", "1 step upstream"),
        ("db.s.b", "2 steps upstream"),
    ]
    assert distances("Downstream datasets") == [
        ("db.s.b", "1 step downstream"),
        ("db.s.c", "2 steps downstream"),
    ]
    assert ("ab", "3 steps upstream, 1 step downstream") in distances("Processing jobs")


def test_two_hosts_tables_of_one_name_are_told_apart(visit, demo):
    client = admin_of(demo, "hosts")
    east, west = (dataset("shop.s.orders", f"postgres://{host}:5432") for host in ("east", "west"))
    client.post(event("copy", [east], [west]))
    page = visit(client, "/search?q=orders&platform=postgres")
    hits = page.get_by_role("list", name="Results").get_by_role("listitem")

    hits.filter(has_text="on west").get_by_role("link").click()
    expect(page.locator(".crumbs")).to_have_text("shop.s.orders on west")
    assert rows(page, "Upstream")[0][0] == "shop.s.orders on east"
    tab(page, "Lineage").click()
    expect(node(page, "shop.s.orders")).to_contain_text(["east", "west"])


def test_a_schedule_that_is_typed_runs(visit, estate):
    page = visit(estate.admin, page_of(estate.admin, "lake.odd.scheduled", tab="quality"))
    expect(page.get_by_text("This table has no rules yet.")).to_be_visible()

    button(page, "Edit rules").click()
    page.get_by_label("Schedule (cron").press_sequentially("0 6 1 1 *")
    button(page, "Save rules").click()

    expect(page.get_by_text("Scheduled: 0 6 1 1 *")).to_be_visible()


def test_the_demos_admin_reads_its_main_jobs_sql(visit, admin):
    page = visit(admin, page_of(admin, found(admin, "DATA_JOB", "daily_orders")))

    expect(page.locator("pre")).to_contain_text("CREATE OR REPLACE TABLE curated.orders")
