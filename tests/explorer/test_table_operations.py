"""A table's health, usage, profiles, changes and declarations."""

import os
import re

from playwright.sync_api import expect

from tests.explorer.estate import MARKUP
from tests.explorer.graphs import admin_of, rows
from tests.explorer.pages import button, check_accessibility, page_of, tab
from tests.explorer.test_jobs import found
from tests.explorer.test_narrow_windows import OUT_OF_WINDOW
from tests.explorer.test_operations import colleagues, late_table
from tests.harness.events import event, outside
from tests.monitors.asking import health, incidents, set_monitor

ORDERS, SESSIONS, VIEWS = "lake.curated.orders", "lake.curated.sessions", "lake.raw.page_views"


def region(page, name):
    return page.get_by_role("region", name=name, exact=True)


def test_a_table_shows_its_keys_and_how_it_is_used(visit, admin, analyst):
    page = visit(admin, page_of(admin, ORDERS))
    expect(region(page, "Keys")).to_contain_text("Primary keyorder_id")
    expect(region(page, "Keys")).to_contain_text("refers to customer_id of lake.curated.customers")
    expect(region(page, "dbt meta")).to_contain_text("support.hours08:00-18:00")

    tab(page, "Usage").click()
    sql, times, users, _ = rows(page, "Frequent queries")[0]
    assert ("placed_at >= DATE ?" in sql, times, users) == (True, "40", "2")
    assert [row[0] for row in rows(page, "Readers")] == ["analyst", "superset", "helpdesk", "admin"]
    assert rows(page, "Joined with") == [["lake.curated.customers", "20"], [SESSIONS, "6"]]
    assert dict(row[:2] for row in rows(page, "Columns"))["lines"] == "Not read"
    check_accessibility(page, "usage")
    page.get_by_label("Period").select_option("Last 90 days")
    expect(page.get_by_text("Nothing is known of the other days.")).to_be_visible()

    page = visit(analyst, page_of(analyst, SESSIONS))
    expect(region(page, "Data contracts")).to_contain_text("Web sessions, version 1.2.0")
    tab(page, "Usage").click()
    expect(region(page, "Readers")).to_contain_text("Withheld")
    tab(page, "Health").click()
    expect(region(page, "Freshness")).to_contain_text("Late")
    expect(region(page, "Volume")).to_contain_text("Withheld Counts are shown to owners")
    expect(button(page, "Edit the monitor settings")).to_be_disabled()
    expect(page.get_by_role("alert")).to_have_count(0)
    check_accessibility(page, "health-withheld")


def test_monitor_settings_are_combined_with_a_colleagues_and_logged(visit, demo):
    ada, bo = colleagues(demo, "monitors")
    table = late_table(demo, "monitors", "db.s.t")
    page = visit(ada, page_of(ada, table, tab="usage"))
    expect(page.get_by_text("it may or may not be in use")).to_be_visible()
    tab(page, "Health").click()
    expect(region(page, "Freshness")).to_contain_text("Late")
    expect(region(page, "Volume")).to_contain_text("Unknown")
    with page.expect_response(lambda it: "DatasetHealth(" in (it.request.post_data or "")):
        button(page, "Edit the monitor settings").click()
    page.get_by_label("Late after").fill("600")
    page.get_by_label("Muted until").fill("2100-01-01T09:30")

    set_monitor(bo, table, alwaysReadCommits=True)
    button(page, "Save settings").click()

    expect(page.get_by_text("bo changed this")).to_be_visible()
    expect(page.get_by_text("Commits: “Always read”")).to_be_visible()
    check_accessibility(page, "monitor-settings")
    button(page, "Keep my changes").click()
    button(page, "Save settings").click()
    expect(region(page, "Freshness")).to_contain_text("On time")
    saved = health(ada, table, "settings { maxAgeMinutes mutedUntil alwaysReadCommits }")
    assert [*saved["settings"].values()] == [600, "2100-01-01T09:30:00+00:00", True]

    tab(page, "Changes").click()
    assert [row[:2] for row in rows(page, "Changes")[:2]] == [
        ["An incident was closed: recovered.", "Automatic"],
        [
            "Changed the monitor settings."
            "Deadline: “At most 10 hours old”, in place of “At most 1 hour old”."
            "Muted: “Until 2100-01-01 09:30:00 UTC”, in place of “No”.",
            "ada",
        ],
    ]


def test_each_kind_of_edit_is_told_in_words(visit, demo):
    ada, _ = colleagues(demo, "changes")
    with_id = outside("db.s.t", schema={"fields": [{"name": "id"}]})
    admin_of(demo, "changes", "etl").post(event("copy", [outside("db.s.other")], [with_id]))
    table, other = ({"name": name} for name in ("db.s.t", "db.s.other"))
    assert "errors" not in ada.reply("""mutation {
        saveDomain(input: {name: "Sales"}) { __typename }
        savePropertyDefinition(input: {name: "constructor"}) { __typename } }""")
    edits = [
        ("setDescription", {"description": MARKUP}, f"Set the description to {MARKUP}"),
        ("setDescription", {"description": None}, f"Removed the description.It was {MARKUP}"),
        ("addTags", {"tags": ["a", "b"]}, "Added the tags a, b."),
        ("addOwners", {"owners": [{"kind": "GROUP", "name": "w"}]}, "Added the owner w (group)."),
        ("confirmOwnership", {}, "Confirmed that its metadata is still right."),
        ("setDomain", {"domain": "Sales"}, "Put it in the domain Sales."),
        ("setDomain", {"domain": None}, "Took it out of the domain Sales."),
        (
            "setProperties",
            {"properties": [{"name": "constructor", "values": ["x"]}]},
            "Set constructor to x.",
        ),
        ("addUpstreams", {"upstreams": [other]}, "Added the upstream db.s.other on db."),
        (
            "setDeprecation",
            {"deprecated": True, "replacement": other},
            "Deprecated it.Its replacement is db.s.other on db.",
        ),
        ("setDeprecation", {"deprecated": False}, "Withdrew its deprecation."),
    ]
    for mutation, given, _ in edits:
        ada.mutate(mutation, table, **given)
    ada.mutate(
        "addTags", ada.get(table, 'column(path: "id") { urn }', "Dataset")["column"], tags=["k"]
    )

    page = visit(ada, page_of(ada, table, tab="changes"))

    told = ["Column idAdded the tag k.", *(words for *_, words in reversed(edits))]
    expect(page.locator(".change-log td:first-child")).to_have_text(told)


def test_profiles_have_charts_in_words_and_a_history(visit, admin):
    page = visit(admin, page_of(admin, VIEWS, tab="profile", figures="page"))

    expect(page.get_by_text("The whole table: 2,000 rows")).to_be_visible()
    expect(page.get_by_role("img", name="Nulls over time")).to_have_accessible_name(
        re.compile(r": 0%; .*: 1%; .*: 3\.3%; .*: 7%$")
    )
    expect(page.get_by_role("img", name="Commonest values. /: 800 rows;")).to_be_visible()
    check_accessibility(page, "profile-history")
    button(page, "Show").last.click()
    expect(page.get_by_text("The whole table: 500 rows")).to_be_in_viewport()
    button(page, "Show the latest").click()
    expect(page.get_by_text("The whole table: 2,000 rows")).to_be_visible()

    tab(page, "Changes").click()
    changes = page.get_by_role("table", name="Changes")
    expect(changes).to_contain_text("The rule “has a page” began to fail, in 50 rows.")
    expect(changes).to_contain_text("page is never null, except in up to 2% of rows")
    check_accessibility(page, "changes")


def test_the_pages_of_operations_fit_narrow_windows(visit, admin):
    page, (failed, short, *_) = visit(admin), (each["id"] for each in incidents(admin))
    job = found(admin, "DATA_JOB", "web_analytics.build_sessions")
    (run,) = admin.get(job, "runs(first: 1) { nodes { runId } }", "DataJob")["runs"]["nodes"]
    is_pictured = os.environ.get("SCREENSHOTS")

    def check(name):
        for width in (1366, 960, 390) if is_pictured else (960, 390):
            page.set_viewport_size({"width": width, "height": 1300})
            # The tree does not close by itself when the window shrinks.
            page.locator(".sidebar").evaluate("(tree) => tree.hidden = innerWidth < 900")
            expect(page.locator(".progress, [aria-busy=true]")).to_have_count(0)
            if is_pictured or width == 960:
                check_accessibility(page, f"{width}-{name}")
            assert page.evaluate(OUT_OF_WINDOW.replace("#root", "main")) == [], (name, width)

    for name, address in {
        "results": "/operations?owner=GROUP:data-platform",
        "incidents": "/operations?tab=incidents",
        "failed-job": f"/operations?tab=incidents&incident={failed}",
        "short-load": f"/operations?tab=incidents&incident={short}",
        "all-runs": "/operations?tab=runs",
        "opened-run": page_of(admin, job, tab="runs", run=run["runId"]),
        "keys": page_of(admin, ORDERS),
        "health": page_of(admin, VIEWS, tab="health"),
        "usage": page_of(admin, ORDERS, tab="usage"),
        "figures": page_of(admin, VIEWS, tab="profile", figures="load_ms"),
        "changes": page_of(admin, VIEWS, tab="changes"),
    }.items():
        page.goto(address)
        expect(page.locator("main tbody tr").first).to_be_visible()
        check(name)

    tab(page, "Health").click()
    button(page, "Edit the monitor settings").click()
    expect(button(page, "Save settings")).to_be_visible()
    check("monitor-editor")
    page.goto("/operations?tab=incidents")
    button(page, "Within").click()
    expect(button(page, VIEWS)).to_be_visible()
    check("filter")
