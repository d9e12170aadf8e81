"""The pages of jobs, flows, and the assets that are not lake tables."""

import json

from playwright.sync_api import expect

from tests.explorer.graphs import admin_of, node, rows
from tests.explorer.pages import button, check_accessibility, heading, page_of, tab
from tests.harness.events import event, outside


def found(client, kind, name):
    query = "query($k: EntityKind!) { entities(kinds: [$k]) { nodes { name urn } } }"
    (urn,) = (each["urn"] for each in client.ask(query, k=kind)["nodes"] if each["name"] == name)
    return {"urn": urn}


def test_a_job_has_inputs_outputs_a_flow_and_runs(visit, admin):
    page = visit(admin, page_of(admin, found(admin, "DATA_JOB", "reporting.daily_revenue")))

    assert rows(page, "Inputs") == [["lake.curated.orders", "Delta Lake"]]
    assert rows(page, "Outputs") == [["lake.marts.daily_revenue", "Delta Lake"]]
    expect(page.locator("pre")).to_contain_text("SELECT")
    check_accessibility(page, "job")

    tab(page, "Runs").click()
    state, started, ended, took, _ = rows(page, "Runs")[0]
    assert (state, took) == ("Completed", "7 min 0 s")
    assert (started[11:], ended[11:]) == ("03:01:00 UTC", "03:08:00 UTC")
    check_accessibility(page, "job-runs")

    tab(page, "Lineage").click()
    expect(node(page, "reporting.daily_revenue")).to_have_attribute("aria-current", "true")

    tab(page, "Overview").click()
    page.locator("dt:text('Part of flow') + dd").get_by_role("link").click()
    expect(heading(page)).to_have_text("reporting")
    assert [row[:3] for row in rows(page, "Jobs")] == [
        ["reporting.daily_revenue", "lake.curated.orders", "lake.marts.daily_revenue"],
        [
            "reporting.export_revenue",
            "lake.marts.daily_revenue",
            "shop-exports/finance/revenue.csv",
        ],
    ]
    check_accessibility(page, "flow")
    tab(page, "Runs").click()
    assert rows(page, "Runs")[0][3] == "30 min 0 s"


def test_an_analyst_is_told_of_a_restricted_input_and_of_withheld_sql(visit, analyst):
    page = visit(analyst, page_of(analyst, found(analyst, "DATA_JOB", "clean_customers")))

    assert rows(page, "Inputs") == [["Restricted dataset", "Request access"]]
    expect(page.get_by_text("The SQL is shown only where")).to_be_visible()
    expect(page.get_by_role("alert")).to_have_count(0)
    expect(page.get_by_role("main")).not_to_contain_text("raw.")


def test_runs_come_in_pages_with_their_states(visit, demo):
    client = admin_of(demo, "runs")
    client.post(
        *(event("hourly", [], [outside("db.s.t")], hour) for hour in range(50)),
        event("hourly", hour=50, kind="FAIL"),
        event("hourly", hour=51, kind="START"),
    )
    page = visit(client, page_of(client, found(client, "DATA_JOB", "hourly"), tab="runs"))

    assert [row[0] for row in rows(page, "Runs")[:3]] == ["Running", "Failed", "Completed"]
    button(page, "Show more").click()
    expect(page.locator("tbody tr")).to_have_count(52)


def test_a_dashboard_leads_to_its_chart_and_a_topic_has_fields(visit, analyst):
    page = visit(analyst, page_of(analyst, found(analyst, "DASHBOARD", "Customer insights")))

    page.get_by_role("table", name="Upstream").get_by_role("link", name="Value by country").click()
    expect(heading(page)).to_have_text("Value by country")
    assert rows(page, "Upstream") == [["lake.marts.customer_value", "Delta Lake"]]
    check_accessibility(page, "chart")

    page.goto(page_of(analyst, found(analyst, "DATASET", "ORCL.SHOP.ORDERS")))
    expect(page.get_by_role("table", name="Columns")).to_contain_text("CUSTOMER_ID")
    assert rows(page, "Upstream") == [["ORCL.SHOP.ORDERS on orders-db", "Oracle"]]
    assert rows(page, "Downstream") == [["Restricted dataset", "Request access"]]
    check_accessibility(page, "topic")


def test_an_ml_model_has_a_page_with_its_link(visit, blank, tmp_path):
    client = admin_of(blank)
    urn = "urn:li:mlModel:(urn:li:dataPlatform:mlflow,churn,PROD)"
    said = {"description": "Who may leave.", "externalUrl": "https://mlflow.example.com/churn"}
    proposal = {"entityUrn": urn, "entityType": "mlModel", "changeType": "UPSERT"}
    file = tmp_path / "models.json"
    file.write_text(
        json.dumps([proposal | {"aspectName": "mlModelProperties", "aspect": {"json": said}}])
    )
    source = {"name": "hub", "kind": "datahub", "settings": {"path": str(file)}}
    query = "mutation($s: SourceInput!) { setSources(input: {sources: [$s]}) { __typename } }"
    client.ask(query, s=source)
    client.sync()

    page = visit(client, page_of(client, {"urn": urn}))

    expect(page.get_by_role("link", name="Open in MLflow")).to_have_attribute(
        "href", said["externalUrl"]
    )
    expect(page.get_by_text(said["description"])).to_be_visible()
    tab(page, "Lineage").click()
    expect(node(page, "churn")).to_have_accessible_name("MLflow churn ML asset")
