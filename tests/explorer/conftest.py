"""Playwright holds this thread's event loop while it runs. So its fixtures end with this package,
and gateways here are processes of their own."""

import shutil
from contextlib import ExitStack
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

from explorer.build import has_node, refresh_checkout
from tests.explorer.estate import running_estate
from tests.explorer.pages import LAPTOP, token_of, watch
from tests.harness.command import running, write_config

QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if item.path.is_relative_to(Path(__file__).parent):
            item.add_marker(pytest.mark.services)
            # One worker takes them all, so that there is one build, one browser and one demo.
            item.add_marker(pytest.mark.xdist_group("explorer"))


@pytest.fixture(scope="package")
def browser():
    programs = map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))
    program = next(filter(None, programs), None)
    if not (program and has_node()):
        pytest.skip("needs Chromium and Node.js on PATH")
    refresh_checkout()
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=program, args=QUIET)
        yield chromium
        chromium.close()


@pytest.fixture(scope="package")
def demo(tmp_path_factory):
    """Shared by every test, so each edits only what no other reads."""
    with running(tmp_path_factory.mktemp("demo"), "demo") as server:
        yield server


@pytest.fixture(scope="package")
def admin(demo):
    return demo.signed_in[0]


@pytest.fixture(scope="package")
def analyst(demo):
    return demo.signed_in[1]


@pytest.fixture(scope="package")
def estate(tmp_path_factory):
    with running_estate(tmp_path_factory.mktemp("estate")) as server:
        yield server


@pytest.fixture
def blank(tmp_path):
    """A gateway with no engine, whose sources may read `tmp_path`."""
    write_config(tmp_path)
    with running(tmp_path, "serve") as server:
        yield server


@pytest.fixture
def visit(browser):
    """Opens a page of a client's gateway, by its sign-in link.

    `before` is given the page before it loads. The test fails if a page throws, violates its
    content security policy, or asks anything of an origin that is not in `also`.
    """

    def visit(client, path="/", *, before=None, signed_in=True, also=()):
        origin = str(client.http.base_url).rstrip("/")
        # Far from UTC, so that a time shown in the browser's zone is caught.
        context = browser.new_context(base_url=origin, viewport=LAPTOP, timezone_id="Asia/Tokyo")
        stack.callback(context.close)
        page = context.new_page()
        watch(page, {origin, *also}, faults)
        if before:
            before(page)
        page.goto(f"{path}#token={token_of(client)}" if signed_in else path)
        return page

    faults = []
    with ExitStack() as stack:
        yield visit
    assert not faults
