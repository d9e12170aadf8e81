import json

import pytest
from playwright.sync_api import expect

from gateway.auth.tokens import LocalKey
from tests.connections.managing import do
from tests.connections.shop import Shop
from tests.explorer.estate import MARKUP
from tests.explorer.graphs import admin_of
from tests.explorer.pages import button, heading, refusing, tab
from tests.explorer.sizes import check_page
from tests.harness import lakehouse
from tests.harness.command import running, write_config
from tests.harness.gateway import Client
from tests.services.receivers import Receiver

SECRET = "  sésame <open>"
STORED = "() => JSON.stringify([location.href, history.state, sessionStorage, localStorage])"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """A gateway with a lake, a channel, and a folder for sources and SQLite files."""
    folder, receiver = tmp_path_factory.mktemp("site"), Receiver()
    channel = {"url": receiver.url("ops"), "events": ["JOB_FAILED"], "user": "ops"}
    write_config(
        folder,
        engines={"lake": lakehouse.settings(lakehouse.build(folder / "lake"))},
        webhooks={"ops": channel | {"groups": ["staff"], "format": "slack"}},
    )
    try:
        with running(folder, "serve") as server:
            server.folder, server.receiver = folder, receiver
            server.admin = person(server, "ada", "platform_admin")
            yield server
    finally:
        receiver.stop()


def person(server, name, *roles):
    (key,) = server.folder.rglob("lakegraph.key")
    return Client(server.http, LocalKey(key).sign(name, roles, ["staff"], "default"))


def field(within, label):
    return within.get_by_label(label, exact=True)


def link(within, name):
    return within.get_by_role("link", name=name, exact=True)


def test_an_empty_installation_leads_from_a_database_to_its_rows(visit, blank, postgresql):
    shop, admin = Shop(postgresql), admin_of(blank)
    page = visit(admin)
    expect(page.get_by_text("Nothing is connected yet")).to_be_visible()
    check_page(page, "home-empty")

    link(page, "Add a connection").click()
    expect(link(page, "Trino")).to_be_visible()
    check_page(page, "admin-kinds", only_pictured=True)
    link(page, "PostgreSQL").click()
    for label, text in {
        "Name": "shop",
        "Host": "127.0.0.1",
        "Port": "no number",
        "User": "postgres",
        "Password": SECRET,
        "Database": "no_such",
    }.items():
        field(page, label).fill(text)
    page.get_by_role("combobox", name="TLS").select_option("off")
    button(page, "Test").click()
    expect(field(page, "Port")).to_have_attribute("aria-invalid", "true")
    field(page, "Port").fill(str(postgresql.port))
    button(page, "Test").click()
    expect(page.get_by_role("alert")).to_contain_text("Could not connect")
    check_page(page, "admin-form")
    field(page, "Database").fill(shop.database)
    expect(page.get_by_role("alert")).to_have_count(0)

    field(page, "Host").fill("postgresql://me:sésame@127.0.0.1")
    assert shop.database in page.evaluate(STORED)
    assert "sésame" not in page.evaluate(STORED)
    field(page, "Host").fill("127.0.0.1")
    page.reload()
    expect(field(page, "Database")).to_have_value(shop.database)
    expect(page.get_by_text("A draft keeps no secrets")).to_be_visible()
    field(page, "Password").fill(SECRET)
    with page.expect_request(lambda sent: "TestConnection" in (sent.post_data or "")) as tested:
        button(page, "Test").click()
    assert tested.value.post_data_json["variables"]["input"]["settings"]["password"] == SECRET
    expect(page.get_by_role("status").filter(has_text="Connected")).to_be_visible()
    button(page, "Save and go on").dblclick()

    button(page, "Serve it directly").click()
    expect(page.get_by_role("listitem", name="Say who sees it")).to_be_focused()
    link(page, "Lakegraph").click()
    link(page, "Finish setting it up").click()
    button(page, "Grant access").click()
    page.get_by_role("textbox", name="Tables").fill("sales")
    button(page, "Save grants").click()
    expect(page.get_by_role("alert")).to_contain_text("must be `schema.table`")
    check_page(page, "admin-grants", only_pictured=True)
    page.get_by_role("textbox", name="Tables").fill("sales.*")
    page.get_by_role("textbox", name="Hidden columns").fill("card")
    button(page, "Save grants").click()
    expect(page.get_by_text("You see 1 schema.")).to_be_visible()
    expect(page.get_by_role("treeitem")).to_have_text(["shop", "sales"])
    button(page, "Sync now: shop").click()
    expect(page.get_by_text("Synced shop.")).to_be_visible()
    check_page(page, "admin-connection")
    assert admin.columns("shop.sales.orders") == ["id", "amount"]
    assert "draft" not in page.evaluate(STORED)

    button(page, "Delete").click()
    expect(page.get_by_role("dialog")).to_contain_text("The tree loses shop")
    button(page, "Delete the connection").click()
    expect(page.get_by_text("Nothing is connected yet")).to_be_visible()
    expect(page.get_by_role("treeitem")).to_have_text("No catalogs")
    postgresql.drop_database(shop.url)


def test_an_edit_of_settings_or_grants_meets_a_colleagues(visit, site, postgresql):
    shop, other = Shop(postgresql), person(site, "grace", "platform_admin")
    do(other, "createConnection", name="shop", kind="postgresql", settings=shop.settings)
    do(other, "createEngine", name="shop", connection="shop")
    page = visit(site.admin, "/admin")
    expect(page.get_by_role("row", name="shop")).to_contain_text("Next: say who sees it")
    check_page(page, "admin-connections", only_pictured=True)
    link(page, "shop").click()

    button(page, "Edit settings").click()
    field(page, "Namespaces").fill("postgres://replica:5432")
    do(other, "updateConnection", name="shop", settings={"sync_interval_seconds": 7200})
    button(page, "Save").click()
    expect(page.get_by_text("grace changed this")).to_be_visible()
    expect(page.get_by_text("Sync interval seconds is now 7200.")).to_be_visible()
    check_page(page, "admin-stale", only_pictured=True)
    button(page, "Keep my changes").click()
    button(page, "Save").click()
    expect(page.get_by_text("Saved the settings of shop.")).to_be_visible()
    _, saved = other.ask("{ connectionProfiles { settings secretKeys } }")
    assert saved["settings"]["namespaces"] == ["postgres://replica:5432"]
    assert (saved["settings"]["sync_interval_seconds"], saved["secretKeys"]) == (7200, ["password"])

    button(page, "Edit settings").click()
    field(page, "User").fill("another")
    button(page, "Save").click()
    expect(field(page, "Password")).to_have_attribute("aria-invalid", "true")
    button(page, "Cancel").click()

    button(page, "Grant access").click()
    do(other, "setCatalogGrants", catalog="shop", grants=[{"groups": [MARKUP], "tables": ["*"]}])
    button(page, "Save grants").click()
    expect(page.get_by_role("status").filter(has_text="grace changed")).to_contain_text(MARKUP)
    button(page, "Discard mine").click()
    assert other.ask("{ catalogRegistrations { grants { groups } } }") == [
        {"grants": [{"groups": [MARKUP]}]}
    ]


def test_a_source_fails_is_synced_again_and_its_unmatched_name_is_merged(visit, site):
    admin, script = site.admin, site.folder / "etl.sql"
    settings = {"path": str(script), "platform": "trino", "namespace": "trino://old:8080"}
    settings |= {"database": "hive", "encoding": "utf-8", "sync_interval_seconds": 0}
    script.write_bytes(b"\xff not UTF-8")
    do(admin, "setSources", sources=[{"name": "etl", "kind": "sql", "settings": settings}])
    page = visit(admin, "/admin?tab=sources")
    row = page.get_by_role("row", name="etl")

    button(page, "Sync all").click()
    expect(page.get_by_text("The sync of etl failed.")).to_be_visible()
    expect(row).to_contain_text("never worked")
    expect(row.get_by_role("listitem")).to_contain_text("etl.sql")
    check_page(page, "admin-sources")
    script.write_text("CREATE TABLE out.copy AS SELECT id FROM raw.orders")
    button(page, "Sync now: etl").click()
    expect(row).to_contain_text("Synced")

    tab(page, "Unmatched names").click()
    expect(page.get_by_role("row", name="hive.raw.orders")).to_contain_text("lake.raw.orders")
    check_page(page, "admin-unmatched")
    button(page, "Merge hive.raw.orders").click()
    button(page, "Merge").click()
    expect(page.get_by_text("Merged hive.raw.orders into lake.raw.orders.")).to_be_visible()
    expect(page.get_by_role("rowheader")).to_have_count(1)
    button(page, "Undo").click()
    expect(page.get_by_role("rowheader")).to_have_count(2)

    tab(page, "Sources").click()
    button(page, "Remove etl").click()
    button(page, "Remove the source").click()
    expect(page.get_by_text("No source has been added")).to_be_visible()


def test_a_large_removal_waits_until_it_is_accepted(visit, site):
    site.admin.sync(names=["lake"])
    page = visit(site.admin, "/admin?connection=lake")
    button(page, "Test").click()
    expect(page.get_by_text("Connected", exact=True)).to_be_visible()
    lake = site.folder / "lake"
    moved = lake.rename(lake.with_name("moved"))
    lake.mkdir()
    try:
        button(page, "Sync now: lake").click()
        expect(page.get_by_text("Removals held")).to_be_visible()
        button(page, "Accept removals").click()
        button(page, "Sync and remove").click()
        expect(page.get_by_text("Synced lake.")).to_be_visible()
        expect(button(page, "Accept removals")).to_have_count(0)
    finally:
        moved.replace(lake)


def test_a_channel_is_sent_a_test_and_a_refusal_is_told(visit, site):
    page = visit(site.admin, "/admin?tab=channels")

    site.receiver.statuses.append(500)
    button(page, "Send a test").click()
    expect(page.get_by_role("alert")).to_contain_text("Not delivered")
    check_page(page, "admin-channels")
    button(page, "Send a test").dblclick()

    expect(page.get_by_role("row", name="ops").get_by_role("status")).to_contain_text("Delivered")
    assert ["Test message" in body["text"] for body in site.receiver.bodies("ops")] == [True] * 2


def test_anyone_makes_a_personal_key_that_is_shown_once_and_an_admin_revokes_it(visit, site):
    page = visit(person(site, "bo"), "/admin?tab=sources")
    expect(heading(page)).to_have_text("Keys")
    expect(link(page.get_by_role("banner"), "Keys")).to_be_visible()
    expect(page.get_by_text("This link leads to a page for admins")).to_be_visible()

    button(page, "New key").click()
    field(page, "Name").fill("notebook")
    field(page, "Days until it expires").fill("91")
    button(page, "Make the key").click()
    expect(page.get_by_role("alert")).to_contain_text("within 90 days")
    field(page, "Days until it expires").fill("90")
    button(page, "Make the key").click()
    secret = page.locator(".secret").inner_text()
    key = Client(site.http, secret)
    assert key.ask("{ viewer { username groups } }") == {"username": "bo", "groups": ["staff"]}
    assert secret not in page.evaluate(STORED)
    check_page(page, "keys")

    page = visit(site.admin, "/admin?tab=keys")
    button(page, "New key").click()
    field(page, "Name").fill("airflow")
    check_page(page, "admin-new-key", only_pictured=True)
    page.get_by_role("combobox", name="For").select_option("A machine")
    button(page, "Make the key").click()
    expect(page.get_by_role("row", name="airflow")).to_contain_text("MachineSend lineage")
    button(page, "Revoke notebook").click()
    refusing(page, "RevokeKey")
    button(page, "Revoke the key").click()
    expect(page.get_by_role("dialog").get_by_role("alert")).to_contain_text("cannot be reached")
    page.unroute_all()
    button(page, "Revoke the key").click()
    expect(page.get_by_role("rowheader")).to_have_text(["airflow"])
    assert "revoked" in json.dumps(key.reply("{ viewer { username } }"))
