from urllib.parse import urlencode

from playwright.sync_api import expect

from tests.explorer.estate import MARKUP
from tests.explorer.graphs import admin_of, named
from tests.explorer.pages import button, heading, page_of, refusing
from tests.explorer.sizes import check_page
from tests.harness.events import outside
from tests.monitors.asking import run, set_monitor

ORDERS = "lake.curated.orders"


def region(page, name):
    return page.get_by_role("region", name=name, exact=True)


def test_what_is_followed_fills_the_inbox_until_it_is_read(visit, demo):
    me, other = (admin_of(demo, "inbox", name, ["data-platform"]) for name in ("ada", "grace"))
    page = visit(me, page_of(me, ORDERS))
    inbox = region(page, "Inbox")
    entries = inbox.get_by_role("listitem")

    button(page, "Follow").dblclick()
    expect(button(page, "Following")).to_have_attribute("aria-pressed", "true")
    for text in [*map(str, range(6)), MARKUP]:
        other.mutate("setDescription", ORDERS, description=text)
    other.mutate("addOwners", ORDERS, owners=[{"kind": "GROUP", "name": "data-platform"}])
    page.get_by_role("link", name="Lakegraph").click()

    expect(inbox).to_contain_text("8 unread")
    expect(entries.first).to_contain_text("added the group data-platform (by grace)")
    expect(entries.nth(1)).to_contain_text(MARKUP)
    for name in ("What you own", "What you follow", "Recently viewed"):
        expect(region(page, name).get_by_role("link")).to_contain_text([ORDERS])
    button(inbox, "Show more").click()
    expect(entries).to_have_count(8)

    button(inbox, "Unread").click()
    expect(entries).to_have_count(6)
    button(entries.first, "Mark as read").dblclick()
    expect(inbox).to_contain_text("7 unread")
    entries.first.get_by_role("link").click()
    expect(heading(page)).to_have_text("orders")
    page.go_back()
    expect(button(inbox, "Unread")).to_have_attribute("aria-pressed", "true")
    expect(inbox).to_contain_text("6 unread")
    button(inbox, "Mark all read").click()
    expect(entries).to_have_count(0)
    button(page, "Undo").click()
    expect(inbox).to_contain_text("6 unread")

    button(page, "Stop following orders").click()
    expect(region(page, "What you follow")).to_contain_text("Press Follow")
    button(page, "Undo").click()
    expect(region(page, "What you follow").get_by_role("link")).to_have_text(ORDERS)


def test_an_open_incident_is_linked_and_a_list_that_fails_says_so(visit, demo):
    admin = admin_of(demo, "incidents", groups=["data-platform"])
    table = outside("events")
    admin.post(run("clean", [], [table], 9), run("clean", [], [table], 1, "FAIL"))
    set_monitor(admin, named(admin, "events"), enabled=True, maxAgeMinutes=60)
    (incident,) = admin.ask("{ incidents { nodes { id } } }")["nodes"]

    page = visit(admin, before=lambda page: refusing(page, "Following"))

    expect(
        region(page, "Open incidents").get_by_role("link", name="clean failed")
    ).to_have_attribute(
        "href", "/operations?" + urlencode({"tab": "incidents", "incident": incident["id"]})
    )
    expect(region(page, "What you follow").get_by_role("alert")).to_be_visible()
    expect(region(page, "What you follow")).not_to_contain_text("Press Follow")
    check_page(page, "home-incident", only_pictured=True)


def test_the_home_page_and_the_top_bar_fit_each_width(visit, admin):
    page = visit(admin)
    expect(region(page, "Inbox").get_by_role("listitem").first).to_be_visible()
    check_page(page, "home")
    page.get_by_role("combobox", name="Search").fill("revenue")
    page.keyboard.press("Enter")
    bar = page.get_by_role("banner")
    search, keys = bar.get_by_role("combobox"), bar.get_by_role("link", name="Admin")
    expect(search).to_have_value("revenue")

    page.set_viewport_size({"width": 960, "height": 800})
    expect(keys).to_be_in_viewport()
    expect(button(bar, "Sign out")).to_be_in_viewport(ratio=1)
    assert bar.bounding_box()["height"] < 50
    assert search.bounding_box()["width"] > 180

    page.set_viewport_size({"width": 390, "height": 800})
    expect(keys).to_be_hidden()
    assert bar.bounding_box()["height"] < 90
    button(bar, "Menu").click()
    keys.click()
    expect(keys).to_be_hidden()
    assert page.url.endswith("/admin")
