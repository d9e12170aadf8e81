"""The lineage graph on a page, and lineage that the demo lacks."""

import csv
import random
import shutil
import tempfile
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import sync_playwright

from explorer.build import refresh_checkout
from gateway.auth.tokens import LocalKey
from tests.explorer.conftest import QUIET
from tests.harness.command import running
from tests.harness.events import event, outside, resolve
from tests.harness.gateway import Client


def graph(page):
    return page.get_by_role("application", name="Lineage graph")


def node(page, name):
    """The button of a node, by its tooltip or the start of that."""
    return graph(page).locator(f".node-face:is([title^='{name},'], [title='{name}'])")


def card(page, name):
    return node(page, name).locator("xpath=ancestor::*[@data-key]")


def summary(page):
    return page.locator(".graph-footer").get_by_role("status")


def places(page):
    """Where each drawn node is in the scene, by its description."""
    return graph(page).evaluate("""(graph) => Object.fromEntries(
        [...graph.querySelectorAll(".node")].map((node) => [
            node.querySelector(".node-face").title,
            [node.offsetLeft, node.offsetTop, node.offsetWidth, node.offsetHeight]]))""")


def rows(page, name):
    """The text of each cell in the body of the named table, once it is there."""
    return page.get_by_role("table", name=name, exact=True).evaluate("""(table) =>
        [...table.tBodies[0].rows].map((row) => [...row.cells].map((c) => c.textContent.trim()))""")


def exported(page):
    """The name and the rows of the file that Export CSV saves."""
    with page.expect_download() as download:
        page.get_by_role("button", name="Export CSV").click()
    with download.value.path().open(encoding="utf-8-sig", newline="") as file:
        return download.value.suggested_filename, list(csv.reader(file))


def admin_of(demo, workspace="default", name="ada", groups=()):
    """In a workspace of its own, what it posts is in no other test's way."""
    (key,) = demo.process.log.parent.rglob("lakegraph.key")
    token = LocalKey(key).sign(name, ["platform_admin"], groups, workspace)
    return Client(demo.http, token)


def named(client, name):
    """A Ref to a dataset that was posted as `outside`."""
    return {"urn": resolve(client, outside(name)["namespace"], name)}


def post_warehouse(client):
    """1,000 nodes: `db.l0.root`, five layers of 100 tables and the jobs that write them.

    Each job reads the layer before its own, and any earlier one. The last job writes two tables.
    """
    lots = random.Random(1)
    layers = [["db.l0.root"], *([f"db.l{n}.t{n}_{i:02}" for i in range(100)] for n in range(1, 6))]
    jobs = [
        (
            f"load_{table.rpartition('.')[2]}",
            {lots.choice(layers[depth - 1]), lots.choice(lots.choice(layers[:depth]))},
            [table],
        )
        for depth in range(1, 6)
        for table in layers[depth]
    ]
    *_, second_output = jobs.pop()
    jobs[-1][2].extend(second_output)
    client.post(
        *(
            event(name, map(outside, sorted(inputs)), map(outside, outputs))
            for name, inputs, outputs in jobs
        )
    )
    return named(client, "db.l0.root")


@contextmanager
def demo_in_chromium():
    """For the scripts beside the tests."""
    refresh_checkout()
    with (
        tempfile.TemporaryDirectory() as folder,
        running(Path(folder), "demo") as demo,
        sync_playwright() as playwright,
    ):
        yield demo, playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
