"""Nothing outlives a sign-in, and the user keeps their place."""

import re

import pytest
from playwright.sync_api import expect

from tests.explorer.graphs import card, node, rows
from tests.explorer.pages import (
    button,
    expire,
    heading,
    intercept,
    page_of,
    refusing,
    sign_in,
    tab,
    token_of,
)

ORDERS = "lake.curated.orders"
SIGNED_OUT = "Sign in to Lakegraph"


def in_new_tab(page, link):
    with page.context.expect_page() as opened:
        link.click(modifiers=["Control"])
    return opened.value


@pytest.mark.parametrize("gateway", ["refuses", "is away"])
def test_rows_go_when_the_token_expires_though_the_page_asks_for_nothing(visit, admin, gateway):
    page = visit(
        admin, page_of(admin, ORDERS, tab="preview"), before=lambda page: page.clock.install()
    )
    expect(page.get_by_role("row")).to_have_count(11)
    if gateway == "refuses":
        refusal = {"errors": [{"message": "The token has expired."}]}
        intercept(page, "Viewer", lambda route: route.fulfill(status=401, json=refusal))
    else:
        refusing(page, "Viewer")

    page.clock.fast_forward(20 * 86_400_000)

    expect(page.get_by_role("alert")).to_have_text("The token has expired.")
    expect(page.get_by_role("row")).to_have_count(0)


def test_graphiql_keeps_a_users_queries_for_that_user_alone(visit, admin, analyst):
    page = visit(admin, "/graphql")
    editor = page.get_by_role("region", name="Query Editor")
    editor.locator(".CodeMirror").click()
    page.keyboard.type("# my secret")
    page.wait_for_function("() => JSON.stringify(sessionStorage).includes('my secret')")

    with page.expect_event("load"):
        expire(page)
    expect(editor).to_contain_text("{")
    expect(editor).not_to_contain_text("my secret")
    page.goto(f"/graphql#token={token_of(admin)}")
    expect(editor).to_contain_text("my secret")

    with page.expect_event("load"):
        page.goto(f"/graphql#token={token_of(analyst)}")
    expect(editor).to_contain_text("{")
    assert "my secret" not in page.evaluate("JSON.stringify(sessionStorage)")


def test_a_new_tab_is_signed_in_and_signing_out_ends_both_and_keeps_the_place(visit, demo, admin):
    place = page_of(admin, ORDERS, tab="history")
    page = visit(admin, place)

    other = in_new_tab(page, page.get_by_role("link", name="My requests"))
    expect(heading(other)).to_have_text("My requests")
    button(page, "Sign out").click()
    expect(heading(other)).to_have_text(SIGNED_OUT)

    sign_in(page, f" {demo.url}/#token={token_of(admin)}\n")
    expect(tab(page, "History")).to_have_attribute("aria-selected", "true")
    assert page.url.endswith(place)


def test_a_new_tab_is_of_the_user_whose_link_was_clicked(visit, admin, analyst):
    first = visit(admin)
    expect(heading(first)).to_have_text("lake")
    second = first.context.new_page()
    second.goto(f"/#token={token_of(analyst)}")

    for page, name in ((second, "analyst"), (first, "admin")):
        opened = in_new_tab(page, page.get_by_role("link", name="My requests"))
        expect(opened.locator(".account")).to_have_text(name)


def test_a_new_tab_gets_its_own_tokens_from_the_issuer(visit, estate):
    estate.issuer.person, estate.issuer.first_lifetime = {"user": "olga", "groups": ["staff"]}, 3600
    page = visit(estate.admin, signed_in=False, also=estate.issuer.origins)
    button(page, "Sign in").click()

    other = in_new_tab(page, page.get_by_role("link", name="My requests"))

    expect(heading(other)).to_have_text("My requests")


def test_back_returns_to_where_the_graph_was(visit, admin):
    page = visit(admin, page_of(admin, ORDERS, tab="lineage"))
    root = node(page, ORDERS)

    def drag():
        root.wait_for()
        page.mouse.move(700, 620)
        page.mouse.down()
        page.mouse.move(640, 600, steps=3)
        page.mouse.up()
        return root.bounding_box()["x"]

    def expect_root_at(x):
        near = "([root, x]) => Math.abs(root.getBoundingClientRect().x - x) < 2"
        page.wait_for_function(near, arg=[root.element_handle(), x])

    first = drag()
    root.click()
    second = drag()
    assert second < first - 50
    page.get_by_role("link", name="My requests").click()
    page.go_back()
    expect_root_at(second)
    page.go_back()
    expect_root_at(first)


def test_back_returns_to_where_a_list_was(visit, admin):
    page = visit(admin, "/search")
    last = page.get_by_role("list", name="Results").get_by_role("link").last

    last.click()
    expect(heading(page)).not_to_have_text("Everything you can see")
    page.go_back()

    expect(last).to_be_in_viewport()


def test_a_column_is_followed_from_the_graph_to_the_list_and_the_impact_and_back(visit, admin):
    page = visit(admin, page_of(admin, ORDERS, tab="lineage"))
    button(page, f"Columns of {ORDERS}").click()
    card(page, ORDERS).get_by_role("button", name=re.compile("^order_id")).click()

    button(page, "List").click()
    expect(page.get_by_text(f"Only the path of the column order_id of {ORDERS}")).to_be_visible()
    assert "lake.marts.customer_value" not in str(rows(page, "Edges"))
    button(page, "Impact").click()
    expect(page.get_by_label("A change to")).to_have_value("order_id")
    page.get_by_label("A change to").select_option("amount")
    button(page, "Graph").click()
    revenue = card(page, "lake.marts.daily_revenue").locator(".traced")
    expect(revenue).to_have_text("revenue")

    revenue.click()
    button(page, "Impact").click()
    page.get_by_role("link", name="open its impact").click()
    expect(heading(page)).to_have_text("daily_revenue")
    expect(page.get_by_label("A change to")).to_have_value("revenue")
