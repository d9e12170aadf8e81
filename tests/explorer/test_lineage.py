"""The admin's and the analyst's use of the demo's lineage."""

import re
from datetime import UTC, datetime, timedelta

from playwright.sync_api import expect

from tests.explorer.graphs import card, graph, node, places, rows, summary
from tests.explorer.pages import button, check_accessibility, heading, intercept, page_of

ORDERS = "lake.curated.orders"
TOPIC = "ORCL.SHOP.ORDERS, Kafka dataset, on broker"
ORACLE = "ORCL.SHOP.ORDERS, Oracle dataset, on orders-db"
CHAIN = [
    ORACLE,
    TOPIC,
    "orders-to-lake, Kafka Connect job",
    "lake.raw.orders, Delta Lake dataset",
    "daily_orders, Spark job, part of daily_orders_flow",
    "lake.curated.orders, Delta Lake dataset",
    "lake.marts.customer_value, Delta Lake dataset",
    "Value by country, Superset chart",
    "Customer insights, Superset dashboard",
]


def lineage_of(visit, client, table=ORDERS, before=None, **view):
    return visit(client, page_of(client, table, tab="lineage", **view), before=before)


def edge_labels(page):
    return sorted(graph(page).locator(".edge-label").all_text_contents())


def test_one_graph_runs_from_oracle_to_a_dashboard(visit, admin):
    page = lineage_of(visit, admin, depth=1)

    expect(summary(page)).to_have_text("4 datasets · 2 jobs")
    expect(node(page, "daily_orders")).to_have_text("daily_orders_flowdaily_ordersSpark")
    assert edge_labels(page) == ["Derives", "Input", "Input", "Output", "Output"]
    assert not any("columnsComplete" in query for query in page.queries)
    check_accessibility(page, "lineage")

    page.get_by_label("Depth").select_option("All")
    button(page, "Fill the window").click()
    expect(page.get_by_role("navigation", name="Catalogs")).to_be_hidden()
    expect(node(page, ORACLE)).to_be_in_viewport(ratio=1)
    lefts = [places(page)[name][0] for name in CHAIN]
    assert lefts == sorted(set(lefts))

    page.get_by_role("switch", name="Datasets only").click()
    expect(node(page, "daily_orders")).to_have_count(0)
    assert {"Replicates", "via orders-to-lake", "via daily_orders"} <= set(edge_labels(page))
    page.get_by_label("Direction").select_option("Upstream")
    expect(summary(page)).to_have_text("4 datasets")


def test_expanding_gives_the_same_picture_as_walking_and_a_link_gives_it_again(visit, admin):
    page = lineage_of(visit, admin, depth=3, direction="upstream")
    expect(node(page, ORACLE)).to_be_visible()
    walked = places(page)
    page.get_by_label("Depth").select_option("1")
    expect(node(page, TOPIC)).to_have_count(0)

    button(page, "More upstream of lake.raw.orders").click()
    button(page, "More upstream of ORCL.SHOP.ORDERS").click()

    expect(node(page, ORACLE)).to_be_visible()
    assert places(page) == walked
    page.reload()
    expect(node(page, ORACLE)).to_be_visible()
    assert places(page) == walked

    # What was reached by way of an expansion goes with it.
    button(page, "More upstream of lake.raw.orders").click()
    expect(summary(page)).to_have_text("2 datasets · 1 job")
    page.go_back()
    expect(node(page, ORACLE)).to_be_visible()


def test_a_click_isolates_a_path(visit, admin):
    page = lineage_of(visit, admin)

    node(page, "lake.marts.customer_value").click()

    chosen = page.get_by_role("region", name="Chosen node")
    expect(chosen).to_contain_text("Owned by analytics")
    expect(graph(page).locator(".node.off-path .node-title")).to_have_text(
        ["daily_revenue", "daily_revenue", "export_revenue", "revenue.csv"]
    )
    check_accessibility(page, "lineage-path")
    button(page, "Only this path").click()
    expect(graph(page).locator(".node")).to_have_count(8)
    chosen.get_by_role("link", name="Start from here").click()
    expect(heading(page)).to_have_text("customer_value")
    expect(node(page, "lake.curated.customers")).to_be_visible()


def test_a_column_is_followed_through_its_renames_and_an_unknown_step_says_so(visit, admin):
    page = lineage_of(visit, admin)

    button(page, f"Columns of {ORDERS}").click()
    expect(card(page, ORDERS).get_by_role("listitem").first).to_have_text("order_id long")
    expect(card(page, "lake.marts.daily_revenue").get_by_role("listitem")).to_have_text(
        ["revenue", "day", "Filters and joins"]
    )
    card(page, ORDERS).get_by_role("button", name=re.compile("^amount")).click()

    expect(card(page, "lake.marts.daily_revenue").locator(".traced")).to_have_text("revenue")
    expect(card(page, TOPIC).locator(".traced")).to_contain_text(["AMOUNT"])
    expect(card(page, "shop-exports/finance/revenue.csv")).to_contain_text("No column lineage")
    # Each edge of the column starts at the right of its row.
    row = card(page, ORDERS).locator(".traced", has_text="amount")
    starts_there = """(row) => [...document.querySelectorAll(".column-edge.on-path")]
      .filter((edge) => {
        const { x, y } = edge.getPointAtLength(0).matrixTransform(edge.getScreenCTM());
        const { right, top, bottom } = row.getBoundingClientRect();
        return Math.abs(x - right) < 3 && top < y && y < bottom }).length"""
    assert row.evaluate(starts_there) == 2
    check_accessibility(page, "lineage-columns")


def test_the_graph_is_walked_by_keyboard(visit, admin):
    page = lineage_of(visit, admin)
    button(page, "Fill the window").focus()

    for key, name in [
        ("Tab", ORDERS),
        ("ArrowLeft", "daily_orders"),
        ("ArrowRight", ORDERS),
        ("ArrowRight", "reporting.daily_revenue"),
        ("ArrowRight", "lake.marts.daily_revenue"),
        ("ArrowDown", "lake.marts.customer_value"),
    ]:
        expect(node(page, name)).to_be_visible()
        page.keyboard.press(key)
        expect(node(page, name)).to_be_focused()

    page.keyboard.press("Enter")
    expect(node(page, name)).to_have_attribute("aria-pressed", "true")
    page.keyboard.press("Escape")
    expect(node(page, name)).to_have_attribute("aria-pressed", "false")
    for key in ("Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    expect(node(page, "lake.curated.customers")).to_be_visible()


def test_where_the_graph_was_moved_to_is_in_its_link(visit, admin):
    page = lineage_of(visit, admin)
    before = node(page, ORDERS).bounding_box()

    page.mouse.move(700, 640)
    page.mouse.down()
    page.mouse.move(580, 590, steps=3)
    page.mouse.up()
    expect(page).to_have_url(re.compile("&at="))
    page.reload()

    after = node(page, ORDERS).bounding_box()
    assert abs(after["x"] - before["x"] + 120) < 2
    assert abs(after["y"] - before["y"] + 50) < 2


def test_a_date_shows_the_edges_of_that_day(visit, admin):
    page = lineage_of(visit, admin, depth="nonsense", mode="nonsense", date="2026-02-31", at="x")
    expect(node(page, "daily_orders")).to_be_visible()
    expect(page.get_by_label("Depth")).to_have_value("2")
    long_ago = (datetime.now(UTC) - timedelta(days=400)).date().isoformat()

    page.get_by_label("As of").fill(long_ago)

    expect(page.get_by_text(f"as they were at the end of {long_ago} (UTC)")).to_be_visible()
    expect(page.get_by_text("No lineage is known")).to_be_visible()
    button(page, "Back to now").click()
    expect(node(page, "daily_orders")).to_be_visible()
    expect(page.get_by_label("As of")).to_have_value("")


def test_an_analyst_sees_locks_and_asks_for_what_is_behind_one(visit, analyst):
    page = lineage_of(visit, analyst, "lake.curated.customers", depth=1)

    button(page, "Columns of lake.curated.customers").click()
    expect(card(page, "lake.curated.customers")).to_contain_text("email")
    # No walk starts at a restricted node, so this one goes deeper from the root.
    button(page, "More upstream of Restricted dataset").click()
    expect(node(page, "shop.public.customers")).to_be_visible()
    expect(node(page, "Restricted job")).to_be_visible()
    assert not re.search(r"lake\.raw|copy_customers|\bssn\b", graph(page).inner_html())

    node(page, "Restricted dataset").click()
    check_accessibility(page, "lineage-restricted")
    button(page.get_by_role("region", name="Chosen node"), "Request access").click()
    page.get_by_label("Why you need it").fill("To trace a customer.")
    button(page, "Send request").click()

    expect(page.get_by_role("dialog")).to_contain_text("Your request is recorded")
    asked = analyst.ask("{ myAccessRequests { nodes { id reason } } }")["nodes"]
    (request,) = (each["id"] for each in asked if each["reason"] == "To trace a customer.")
    withdraw = "mutation($id: ID!) { withdrawAccessRequest(input: {id: $id}) { __typename } }"
    analyst.ask(withdraw, id=request)


def test_the_list_names_each_side_and_each_edge(visit, analyst):
    page = lineage_of(visit, analyst, depth=1)

    button(page, "List").click()

    assert rows(page, "Upstream datasets") == [
        ["Restricted dataset", "", "1 step upstream", "Has more upstreamRequest access"]
    ]
    assert rows(page, "Processing jobs")[0] == [
        "daily_orders",
        "Spark",
        "1 step upstream",
        "Part of daily_orders_flow",
    ]
    assert [row[0] for row in rows(page, "Downstream datasets")] == [
        "lake.marts.customer_value",
        "lake.marts.daily_revenue",
    ]
    assert [row[:3] for row in rows(page, "Edges") if "daily_orders" in row] == [
        ["daily_orders", "Output", ORDERS],
        ["Restricted dataset", "Input", "daily_orders"],
    ]
    check_accessibility(page, "lineage-list")


def test_a_failed_expansion_is_told_and_the_graph_stays(visit, admin):
    def fail(page):
        intercept(page, "LineageExpansions", lambda route: route.abort())

    page = lineage_of(visit, admin, depth=1, before=fail)

    button(page, "More upstream of lake.raw.orders").click()

    expect(page.get_by_role("alert")).to_contain_text("The gateway cannot be reached")
    expect(node(page, ORDERS)).to_be_visible()
    page.unroute_all()
    button(page, "Retry").click()
    expect(node(page, TOPIC)).to_be_visible()
