"""The Impact view is the gateway's change check, on the page and in its CSV."""

import pytest
from playwright.sync_api import expect

from tests.changes.test_notices import SECRET
from tests.explorer.graphs import admin_of, exported, named, rows
from tests.explorer.pages import button, check_accessibility, page_of
from tests.harness.columns import fed
from tests.harness.command import running, write_config
from tests.harness.events import event, outside
from tests.services.process import eventually
from tests.services.receivers import Receiver

ORDERS = "lake.curated.orders"
REACHED = "{ node { kind entity { name qualifiedName } } owners { name } }"
CHECK = f"""query($ref: Ref!, $column: String, $change: PlannedChange!) {{
    checkChange(ref: $ref, column: $column, change: $change) {{
        breaks {REACHED} mayBreak {REACHED} doubts }} }}"""


def name_of(node):
    return node["entity"]["qualifiedName" if node["kind"] == "DATASET" else "name"]


@pytest.mark.parametrize(
    ("column", "change"), [(None, "drop"), ("amount", "rename"), ("amount", "logic")]
)
def test_the_view_and_its_csv_equal_the_change_check(visit, admin, column, change):
    check = admin.ask(CHECK, ref={"name": ORDERS}, column=column, change=change.upper())
    wanted = [
        [verdict, name_of(each["node"]), "; ".join(owner["name"] for owner in each["owners"])]
        for verdict, key in (("Breaks", "breaks"), ("May break", "mayBreak"))
        for each in check[key]
    ]
    assert "DATA_JOB" in {each["node"]["kind"] for each in check["breaks"] + check["mayBreak"]}
    page = visit(admin, page_of(admin, ORDERS, tab="lineage", mode="impact"))

    if column:
        page.get_by_label("A change to").select_option(column)
    page.get_by_label("Kind of change").select_option(change)

    expect(page.get_by_role("table", name="Impact").locator("tbody tr")).to_have_count(len(wanted))
    check_accessibility(page, f"lineage-impact-{change}")
    for row, (verdict, name, _) in zip(rows(page, "Impact"), wanted, strict=True):
        assert (row[0].startswith(name), row[1]) == (True, verdict)
    expect(page.get_by_role("list", name="Doubts").get_by_role("listitem")).to_have_text(
        check["doubts"]
    )
    _, (_, *saved) = exported(page)
    assert [[row[0], row[1], row[6]] for row in saved if row[0] != "In doubt"] == wanted
    assert [row[1] for row in saved if row[0] == "In doubt"] == check["doubts"]


@pytest.fixture
def notifying(tmp_path):
    receiver = Receiver()
    write_config(tmp_path, webhooks={"chat": {"url": receiver.url(), "secret": SECRET}})
    with running(tmp_path, "serve") as server:
        yield server, receiver
    receiver.stop()


def test_an_owned_job_that_only_reads_is_listed_and_its_owner_notified(visit, notifying):
    server, receiver = notifying
    client, source = admin_of(server), outside("db.s.source")
    client.post(
        event("load", [outside("db.s.raw")], [fed(source, (outside("db.s.raw"), "a", "a"))])
    )
    client.post(event("report", [source]))
    (job,) = client.ask('{ search(text: "report") { nodes { entity { urn } } } }')["nodes"]
    client.mutate("addOwners", job["entity"], owners=[{"kind": "GROUP", "name": "finance"}])
    page = visit(
        client, page_of(client, named(client, "db.s.source"), tab="lineage", mode="impact")
    )

    page.get_by_label("A change to").select_option("a")

    expect(page.locator("[data-verdict]")).to_contain_text("1 thing may break.")
    assert [[row[0], row[5]] for row in rows(page, "Impact")] == [["report", "finance"]]
    page.get_by_label("A change to").select_option("")
    expect(page.locator("[data-verdict]")).to_contain_text("1 thing breaks.")
    button(page, "Notify owners").click()
    page.get_by_label("Why, and what they should do").fill("<b>Moving</b>")
    check_accessibility(page, "lineage-notice")
    button(page, "Send notice").dblclick()
    assert rows(page, "Deliveries")[0][:2] == ["finance", "chat"]
    eventually(lambda: receiver.posts)
    (sent,) = receiver.bodies("")
    assert (sent["data"]["message"], sent["data"]["change"]) == ("<b>Moving</b>", "DROP")
