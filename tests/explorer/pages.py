"""Pages of the explorer in Chromium, watched for what no page may do."""

import os
from pathlib import Path
from urllib.parse import urlencode, urlsplit

from playwright.sync_api import expect

from explorer.build import FOLDER

LAPTOP = {"width": 1366, "height": 768}
REPORT_VIOLATIONS = """addEventListener("securitypolicyviolation", (event) =>
    console.error(`Policy violated: ${event.violatedDirective} by ${event.blockedURI}`))"""
COLOUR_RULES = ["color-contrast", "link-in-text-block"]
RUN_AXE = """async (rules) =>
    (await axe.run({ ...(rules && { runOnly: rules }), resultTypes: ["violations"] })).violations
    .filter(({ impact }) => impact === "serious" || impact === "critical")
    .flatMap(({ id, nodes }) => nodes.map((node) => `${id}: ${node.html} ${node.failureSummary}`))
"""

# Only a failing test waits this long.
expect.set_options(timeout=20_000)


def page_of(client, subject, **view):
    """The address of an entity's page, by a dotted path or a Ref."""
    return "/entity?" + urlencode({"urn": client.get(subject)["urn"], **view})


def token_of(client):
    return client.headers["Authorization"].removeprefix("Bearer ")


def watch(page, origins, faults):
    """Notes script errors, policy violations and requests to other origins in `faults`.

    `page.queries` gains the text of each GraphQL document that the page sends.
    """

    def on_request(request):
        address = urlsplit(request.url)
        if address.scheme != "blob" and f"{address.scheme}://{address.netloc}" not in origins:
            faults.append(f"A request to {request.url}")
        elif request.method == "POST" and address.path == "/graphql":
            page.queries.append(request.post_data_json["query"])

    def on_console(message):
        if message.text.startswith("Policy violated"):
            faults.append(message.text)

    page.queries = []
    page.add_init_script(REPORT_VIOLATIONS)
    page.on("request", on_request)
    page.on("console", on_console)
    page.on("pageerror", lambda error: faults.append(f"{error}\n{error.stack}"))


def intercept(page, operation, handle):
    """Hands the route of each request for the named operation to `handle`."""

    def route(route):
        is_it = f" {operation}(" in (route.request.post_data or "").replace(" {", "(")
        handle(route) if is_it else route.fallback()

    page.route("**/graphql", route)


def check_accessibility(page, name, *, colours_only=False):
    """In light and in dark. With SCREENSHOTS set to a folder, it saves a picture of each there."""
    expect(page.locator(".progress, [aria-busy=true]")).to_have_count(0)
    if not page.evaluate("'axe' in window"):
        page.evaluate((FOLDER / "node_modules/axe-core/axe.min.js").read_text() + ";0")
    for scheme, rules in (
        ("dark", COLOUR_RULES),
        ("light", COLOUR_RULES if colours_only else None),
    ):
        page.emulate_media(color_scheme=scheme)
        if folder := os.environ.get("SCREENSHOTS"):
            page.screenshot(path=Path(folder, f"{name}-{scheme}.png"))
        serious = page.evaluate(RUN_AXE, rules)
        assert not serious, f"{name}, {scheme}:\n" + "\n".join(serious)


def refusing(page, operation):
    """The gateway cannot be reached for the named operation, until `page.unroute_all()`."""
    intercept(page, operation, lambda route: route.abort())


def save_rules(client, table, *names, schedule=None):
    """Replaces the table's rules by one of each name, on its column `id`."""
    config = client.table(table, "qualityConfig { version }")["qualityConfig"]
    client.mutate(
        "saveQualityConfig",
        table,
        enabled=bool(schedule),
        schedule=schedule,
        rules=[{"name": name, "check": {"notNull": {"column": "id"}}} for name in names],
        expectedVersion=config["version"] if config else 0,
    )


def sign_in(page, text):
    page.get_by_label("Token").fill(text)
    button(page, "Sign in").click()


def expire(page):
    """Leaves the tab with a token that the gateway refuses, and returns to the tab."""
    page.evaluate("""() => {
        sessionStorage.setItem("lakegraph.token", "withdrawn");
        document.dispatchEvent(new Event("visibilitychange")) }""")


def heading(page):
    return page.get_by_role("heading", level=1)


def button(within, name):
    return within.get_by_role("button", name=name, exact=True)


def tab(page, name):
    return page.get_by_role("tab", name=name, exact=True)
