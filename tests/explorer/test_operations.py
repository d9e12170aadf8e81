"""Quality across tables, incidents and the runs monitor."""

import re

from playwright.sync_api import expect

from tests.explorer.estate import MARKUP
from tests.explorer.graphs import admin_of, rows
from tests.explorer.pages import button, check_accessibility, intercept, refusing, tab
from tests.harness.events import outside, resolve
from tests.monitors.asking import acknowledgement, incidents, run, set_monitor


def total(page, label):
    return page.locator(".status-totals").get_by_role("button", name=re.compile(f"^{label} "))


def colleagues(demo, workspace):
    return (admin_of(demo, workspace, name) for name in ("ada", "bo"))


def late_table(demo, workspace, name):
    """Opens an incident at a table that a job last wrote five hours ago. Returns its Ref."""
    client = admin_of(demo, workspace)
    # Whoever posts lineage is shown no incidents while any table is hidden from them.
    admin_of(demo, workspace, "etl").post(run(f"load {name}", [], [outside(name)], 5))
    table = {"urn": resolve(client, "postgres://db:5432", name)}
    set_monitor(client, table, enabled=True, maxAgeMinutes=60)
    return table


def test_quality_results_are_narrowed_by_filters_that_are_in_the_url(visit, admin):
    page = visit(admin, "/operations")
    results = page.get_by_role("table", name="Results").get_by_role("rowheader")
    expect(results.filter(has_text="has an id")).to_be_visible()
    check_accessibility(page, "operations-quality")

    button(page, "Within").click()
    page.get_by_role("dialog").get_by_label("Name").fill("page_views")
    button(page, "lake.raw.page_views").click()
    expect(results).to_have_text(["has a page", "loads within 3 s", "one row for each view"])
    total(page, "Failed").click()
    page.reload()

    rule, table, result, failing, _ = rows(page, "Results")[0]
    assert (rule, table, failing) == ("has a page", "lake.raw.page_views", "140")
    assert result.startswith("Failed 140 of 2,000 rows")
    expect(results).to_have_count(1)
    expect(total(page, "All")).to_have_text("All 3")
    page.get_by_label("Filter by rule name").fill("no such")
    expect(page.get_by_text("No result matches")).to_be_visible()
    button(page, "Clear filters").click()
    expect(results.filter(has_text="has an id")).to_be_visible()


def test_counts_that_are_partial_or_failed_do_not_pass_for_whole_ones(visit, admin):
    def in_an_outage(route):
        reply = route.fetch().json()
        reply["data"]["incidents"] |= {"totalIsExact": False, "nodes": []}
        route.fulfill(json=reply)

    page = visit(
        admin,
        "/operations?tab=incidents&state=nonsense",
        before=lambda page: intercept(page, "IncidentList", in_an_outage),
    )
    expect(total(page, "Open")).to_have_text("Open ≥ 1")
    expect(page.get_by_text("Partial", exact=True)).to_be_visible()
    expect(page.get_by_text("No ongoing incidents")).to_have_count(0)

    refusing(page, "IncidentList")
    button(page, "Refresh").click()
    expect(total(page, "Open")).to_have_text("Open Unavailable")
    expect(page.get_by_role("alert")).to_contain_text("cannot be reached")


def test_a_hidden_cause_is_told_as_withheld(visit, admin):
    """The demo has no such incident, so this gives the page the API's answer for one."""

    def hide_cause(route):
        reply = route.fetch().json()
        reply["data"]["incident"] |= dict.fromkeys(("cause", "kind", "write", "acknowledgement"))
        route.fulfill(json=reply)

    (incident,) = incidents(admin, "states: [ACKNOWLEDGED]")
    page = visit(
        admin,
        f"/operations?tab=incidents&incident={incident['id']}",
        before=lambda page: intercept(page, "IncidentView", hide_cause),
    )

    expect(page.get_by_role("region", name="Cause")).to_contain_text("Withheld It began at")
    expect(page.get_by_text("Who acknowledged it is shown to those who see")).to_be_visible()


def test_an_incident_has_its_cause_its_evidence_and_what_it_affects(visit, admin, analyst):
    page = visit(admin, "/operations?tab=incidents&state=closed")
    assert rows(page, "Incidents")[0][0::3] == ["Data is late", "Closed Recovered"]
    total(page, "Ongoing").click()
    expect(page.get_by_role("rowheader")).to_have_text(["A job failed", "Unusual number of rows"])
    check_accessibility(page, "operations-incidents")

    page.get_by_role("link", name="Unusual number of rows").click()
    expect(page.get_by_role("img", name="2,310 rows, where")).to_be_visible()
    expect(page.get_by_text("admin acknowledged it")).to_be_visible()
    button(page, "All incidents").click()
    page.get_by_role("link", name="A job failed").click()
    expect(page.get_by_role("region", name="Cause")).to_contain_text("CAST_INVALID_INPUT")
    assert [row[0] for row in rows(page, "Affected datasets")] == [
        "lake.curated.sessions",
        "reports.public.traffic on reports-db",
    ]
    check_accessibility(page, "operations-incident")

    page = visit(analyst, page.url)
    cause = page.get_by_role("region", name="Cause")
    expect(cause).to_contain_text("Withheld The error is shown to those")
    expect(cause).not_to_contain_text("raw.")
    expect(page.get_by_role("alert")).to_have_count(0)
    expect(button(page, "Acknowledge")).to_be_disabled()


def test_a_note_outlasts_a_reload_and_someone_elses_acknowledgement(visit, demo):
    ada, bo = colleagues(demo, "acknowledging")
    late_table(demo, "acknowledging", "db.s.first")
    late_table(demo, "acknowledging", f"db.s.{MARKUP}")
    second, first = (each["id"] for each in incidents(ada))
    page = visit(ada, f"/operations?tab=incidents&incident={first}")
    button(page, "Acknowledge").click()
    page.get_by_label("What you know").fill("Mine.")
    page.reload()
    expect(page.get_by_label("What you know")).to_have_value("Mine.")

    acknowledgement(bo, first, "Theirs.")
    button(page, "Acknowledge").click()

    expect(page.get_by_text("bo acknowledged it")).to_be_visible()
    expect(page.get_by_role("status").filter(has_text="was not saved")).to_contain_text("Mine.")
    button(page, "All incidents").click()
    page.get_by_role("row").filter(has_text=MARKUP).get_by_role("link", name="Data is late").click()
    button(page, "Acknowledge").click()
    page.get_by_label("What you know").fill(MARKUP)
    button(page, "Acknowledge").dblclick()
    expect(page.locator(".card")).to_contain_text(f"ada acknowledged it just now.{MARKUP}")
    expect(page.get_by_text("was not saved")).to_have_count(0)
    assert second in page.url

    page.goto("/operations?tab=incidents&incident=none")
    expect(page.get_by_text("It does not exist, or you may not see it.")).to_be_visible()
    expect(button(page, "All incidents")).to_be_visible()


def test_the_runs_monitor_counts_narrows_and_opens_runs(visit, admin):
    page = visit(admin, "/operations")
    tab(page, "Runs").click()
    assert rows(page, "Runs")[0][:2] == ["web_analytics.find_bots in airflow", "Running"]
    expect(total(page, "Failed")).to_have_text("Failed 4")
    page.get_by_role("button", name="Details of run").nth(1).click()
    expect(page.locator(".run-facts")).to_contain_text("Stage 3 failed 4 times")
    check_accessibility(page, "operations-runs")

    total(page, "Aborted").click()
    expect(page.get_by_role("rowheader")).to_have_text(["web_analytics.export_traffic in airflow"])
    page.get_by_label("Platform").select_option("Spark")
    expect(page.get_by_text("No run matches")).to_be_visible()
    button(page, "Clear filters").click()
    button(page, "Flow").click()
    button(page, "airflow.reporting").click()
    expect(total(page, "All")).to_have_text("All 9")
