import pytest
from playwright.sync_api import expect

from tests.explorer.pages import button, check_accessibility, heading, page_of, tab, token_of


@pytest.fixture
def at_the_door(visit, estate):
    """Opens a page with no token. The issuer will take whoever comes for `olga`."""
    issuer = estate.issuer
    issuer.person, issuer.first_lifetime = {"user": "olga", "groups": ["staff"]}, 3600
    issuer.grants.clear()
    return lambda path: visit(estate.admin, path, signed_in=False, also=issuer.origins)


def test_oidc_returns_to_the_page_that_was_wanted_and_signs_out(at_the_door, estate):
    wanted = page_of(estate.admin, "lake.raw.orders", tab="quality")
    page = at_the_door(wanted)
    expect(button(page, "Sign in")).to_be_visible()
    check_accessibility(page, "sign-in")

    button(page, "Sign in").click()
    expect(tab(page, "Quality")).to_have_attribute("aria-selected", "true")
    expect(page.get_by_role("banner")).to_contain_text("olga")
    assert page.url.endswith(wanted)
    assert estate.issuer.grants == ["authorization_code"]

    button(page, "Sign out").click()
    expect(heading(page)).to_have_text("Sign in to Lakegraph")
    assert "id_token_hint" in estate.issuer.logouts.pop()
    assert page.evaluate("sessionStorage.length") == 0
    assert page.url.endswith(wanted)


def test_a_token_near_its_end_is_renewed_once(at_the_door, estate):
    estate.issuer.first_lifetime = 5
    page = at_the_door("/")

    button(page, "Sign in").click()

    expect(page.get_by_role("rowheader", name="curated")).to_be_visible()
    assert estate.issuer.grants == ["authorization_code", "refresh_token"]


def test_a_refusal_and_an_answer_that_was_not_asked_for_sign_nobody_in(at_the_door, estate):
    estate.issuer.person = None
    page = at_the_door("/?code=unasked&state=unknown")
    expect(page.get_by_role("alert")).to_contain_text("No matching state")

    button(page, "Sign in").click()

    expect(page.get_by_role("alert")).to_contain_text("The account is locked.")
    assert estate.issuer.grants == []


def test_without_an_issuer_a_token_is_pasted_and_a_bad_one_is_explained(visit, analyst):
    page = visit(analyst, signed_in=False)

    page.get_by_label("Token").fill("nonsense")
    button(page, "Sign in").click()
    expect(page.get_by_role("alert")).to_have_text("The token is not a JWT.")
    check_accessibility(page, "sign-in-token")
    page.get_by_label("Token").fill(f"Bearer {token_of(analyst)}")
    button(page, "Sign in").click()
    expect(heading(page)).to_have_text("lake")

    button(page, "Light or dark").click()
    page.reload()
    expect(page.locator("body")).to_have_css("background-color", "rgb(20, 23, 28)")


def test_graphiql_is_bundled_and_shares_the_sign_in(visit, analyst):
    page = visit(analyst)

    page.get_by_role("link", name="GraphiQL").click()
    # The editors are loaded after the buttons.
    expect(page.get_by_role("region", name="Query Editor")).to_contain_text("{")
    expect(page.locator(".result-window .CodeMirror")).to_be_attached()
    page.get_by_role("button", name="Execute query").click()
    expect(page.get_by_role("region", name="Result Window")).to_contain_text('"lake"')
    page.get_by_role("button", name="Show Documentation Explorer").click()
    expect(page.get_by_text("Root Types")).to_be_visible()
    check_accessibility(page, "graphiql", colours_only=True)
    page.get_by_role("button", name="Open settings dialog").click()
    expect(page.get_by_role("dialog")).to_contain_text("Theme")
