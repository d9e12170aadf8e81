"""Changes to something that cannot be listed for a while wait for it, and hold up no others."""

import shutil
from contextlib import contextmanager

import pytest

from lakegraph.access import dropped
from lakegraph.changes import log
from tests.harness.discovery import changes, connected, received, subscribe
from tests.harness.events import event, jobs
from tests.harness.lakehouse import create_table, settings
from tests.harness.stores import only_on, stores_in_turn

CUSTOMERS, REVENUE = "lake.curated.customers", "lake.marts.revenue"
UNCACHED = {"visibility_ttl_seconds": 0}


@pytest.fixture(autouse=True)
def _retrying_at_once(monkeypatch):
    monkeypatch.setattr(log, "RETRY_SECONDS", 0.05)


@contextmanager
def broken(table):
    file = next(table.glob("_delta_log/*.json"))
    intact = file.read_bytes()
    file.write_text("{")
    yield
    file.write_bytes(intact)


@contextmanager
def unlisted(folder):
    away = folder.rename(folder.with_name(".away"))
    yield
    away.rename(folder)


def tag(gateway, subject, name):
    gateway.admin.mutate("addTags", subject, tags=[name])


def latest_tags(found):
    return [change["after"][-1] for change in found]


@stores_in_turn("fault", [broken, unlisted])
def test_an_edit_is_delivered_once_its_table_is_back(start, lake, fault):
    gateway = start(policy=UNCACHED)
    analyst = gateway.analyst
    gateway.admin.sync()
    tag(gateway, REVENUE, "a")
    (first,) = changes(analyst)
    tag(gateway, f"{CUSTOMERS}.Email", "b")
    tag(gateway, f"{CUSTOMERS}.ssn", "hidden")
    tag(gateway, f"{CUSTOMERS}.Email", "c")
    tag(gateway, REVENUE, "d")

    with connected(analyst) as socket:
        with fault(lake / "curated/customers"):
            subscribe(socket, after=first["cursor"])
            (meanwhile,) = received(socket, 1)
            (paged,) = changes(analyst, after=first["cursor"])
            assert latest_tags([meanwhile, paged]) == ["d", "d"]
            assert changes(analyst, after=paged["cursor"]) == []
        assert latest_tags(received(socket, 2)) == ["b", "c"]
        tag(gateway, REVENUE, "e")
        assert latest_tags(received(socket, 1)) == ["e"]

    with connected(analyst) as socket:
        subscribe(socket, after=meanwhile["cursor"])
        assert latest_tags(received(socket, 3)) == ["b", "c", "e"]
    pages = [paged]
    while page := changes(analyst, after=pages[-1]["cursor"], first=1):
        pages += page
    assert latest_tags(pages) == ["d", "b", "c", "e"]
    assert pages[-1] == changes(analyst)[-1]


@only_on("sqlite")
def test_a_cursor_does_not_tell_whether_a_hidden_edit_is_waiting(start, lake):
    gateway = start(policy=UNCACHED)
    gateway.admin.sync()
    tag(gateway, REVENUE, "a")
    tag(gateway, f"{CUSTOMERS}.ssn", "hidden")
    tag(gateway, REVENUE, "b")
    tag(gateway, REVENUE, "c")
    a, b, c = (change["cursor"] for change in changes(gateway.analyst))

    for fault in (broken, unlisted):
        with fault(lake / "curated/customers"):
            past_it, without_it = (changes(gateway.analyst, after=each)[-1] for each in (a, b))
            assert len(past_it["cursor"]) == len(without_it["cursor"])
            assert c not in (past_it["cursor"], without_it["cursor"])
        assert changes(gateway.analyst, after=past_it["cursor"]) == []
    query = "query($after: String) { changes(after: $after) { nodes { cursor } } }"
    for damaged in (past_it["cursor"][:-4], f"{a}.", f"{a}.é"):
        assert gateway.analyst.error(query, after=damaged)["inputPath"] == ["after"]


@only_on("sqlite")
def test_edits_outlast_a_sync_that_takes_their_table_for_dropped(start, lake, monkeypatch):
    # Like Trino, which cannot be asked about what is gone.
    monkeypatch.setattr(dropped, "DecidesByName", type(None))
    gateway = start(policy=UNCACHED)
    admin, member = gateway.admin, gateway.member
    admin.sync()
    admin.post(event("load", outputs=["curated.customers"]))
    tag(gateway, REVENUE, "a")
    cursor = changes(member)[-1]["cursor"]
    for subject in (CUSTOMERS, f"{CUSTOMERS}.id", {"id": jobs(admin, "id")["load"]["id"]}):
        tag(gateway, subject, "b")

    def read_on():
        nonlocal cursor
        found = changes(member, after=cursor)
        cursor = found[-1]["cursor"] if found else cursor
        return [(change["action"], change["after"]) for change in found]

    with unlisted(lake / "curated/customers"):
        assert read_on() == []
        admin.sync()
        assert read_on() == [("TAGS_CHANGED", None), ("REMOVED", None)]
        assert read_on() == []
    admin.sync()
    assert read_on() == [*[("TAGS_CHANGED", ["b"])] * 3, ("CREATED", None)]


@only_on("sqlite")
def test_a_table_that_comes_back_before_a_sync_is_not_taken_for_revoked(start, lake, monkeypatch):
    monkeypatch.setattr(dropped, "DecidesByName", type(None))
    gateway, other = start(), start()
    gateway.admin.sync()
    tag(gateway, REVENUE, "a")
    cursor = changes(other.member)[-1]["cursor"]
    other.call(other.installation.history.save)
    with unlisted(lake / "curated/customers"):
        assert changes(gateway.member, after=cursor) == []
        gateway.call(gateway.installation.history.save)
    other.admin.sync()
    tag(other, CUSTOMERS, "b")

    assert latest_tags(changes(gateway.member, after=cursor)) == ["b"]


@only_on("sqlite")
def test_a_catalog_that_is_down_holds_up_no_other_catalogs_changes(start, lake, tmp_path):
    create_table(annex := tmp_path / "annex", "hr/people")
    other = {"kind": "lake", "path": annex, "sync_interval_seconds": 0}
    gateway = start(engines={"lake": settings(lake), "annex": other}, policy=UNCACHED)
    gateway.admin.sync()
    for subject, name in ((REVENUE, "a"), ("annex.hr.people", "b"), (REVENUE, "c")):
        tag(gateway, subject, name)
    cursor = changes(gateway.member)[0]["cursor"]

    with connected(gateway.member) as socket:
        away = shutil.move(annex, annex.with_name("away"))
        subscribe(socket, after=cursor)
        assert latest_tags(received(socket, 1)) == ["c"]
        page = gateway.member.ask("{ changes { nodes { after } warnings { catalog } } }")
        assert (latest_tags(page["nodes"]), page["warnings"]) == (
            ["a", "c"],
            [{"catalog": "annex"}],
        )
        shutil.move(away, annex)
        assert latest_tags(received(socket, 1)) == ["b"]
