"""Each user's inbox of what they own or follow."""

import shutil
from datetime import UTC, datetime, timedelta

from sqlalchemy import update

from lakegraph.model.changes import ChangeAction
from lakegraph.store import tables
from lakegraph.store.change_log import Entry, append
from tests.access.edits import code_of
from tests.harness.alerts import INBOX, inbox
from tests.harness.events import event, jobs
from tests.harness.gateway import names
from tests.harness.lakehouse import create_table, urn
from tests.harness.stores import only_on

ORDERS, CUSTOMERS = "lake.curated.orders", "lake.curated.customers"
MARK = "mutation($i: MarkReadInput!) { markRead(input: $i) }"
MARK_ALL = "mutation($i: MarkAllReadInput!) { markAllRead(input: $i) }"
FOLLOWING = "{ following { nodes { qualifiedName isFollowed } } }"


def tag(gateway, subject, *tags):
    for each in tags:
        gateway.admin.mutate("addTags", subject, tags=[each])


def test_an_owner_is_told_of_drops_and_failed_jobs_as_far_as_they_see(gateway, lake):
    admin, analyst = gateway.admin, gateway.analyst
    admin.sync()
    admin.mutate("addOwners", "lake", owners=[{"kind": "USER", "name": "analyst"}])
    admin.mutate("addOwners", "lake.raw", owners=[{"kind": "GROUP", "name": "staff"}])
    analyst.mutate("addTags", ORDERS, tags=["their own edit"])
    create_table(lake, "curated/customers", id="string", age="long", address="string")
    shutil.rmtree(lake / "marts/revenue")
    admin.sync()
    for name, output in (("load", "curated.orders"), ("intake", "raw.orders")):
        admin.post(event(name, [], [output], kind="FAIL"))

    assert sorted(inbox(analyst)) == [
        f"Columns changed: {CUSTOMERS} — dropped Email; retyped id, address; added age",
        "Job failed: etl.load — run load-0",
        "Owners changed: lake — added analyst (by ada)",
        "Table dropped: lake.marts.revenue",
    ]
    assert inbox(gateway.member)[1:] == ["Job failed: etl.intake — run intake-0"]
    assert set(inbox(analyst, "reason")) == {"OWNER"}
    assert inbox(gateway.user("mel", workspace="blue")) == []


def test_a_follower_is_told_of_what_comes_later_while_they_see_it(gateway):
    mel = gateway.member
    gateway.admin.post(event("task", [], ["marts.revenue"], parent="dag"))
    flow = {"id": jobs(mel, "flow { id }")["task"]["flow"]["id"]}
    tag(gateway, ORDERS, "earlier")
    for subject in ("lake.curated", "lake.curated", "lake.raw.orders", flow):
        mel.mutate("follow", subject)
    tag(gateway, f"{ORDERS}.id", "key")
    tag(gateway, "lake.marts.revenue", "elsewhere")
    gateway.admin.post(event("task", [], ["marts.revenue"], 1, "FAIL", parent="dag"))

    assert [line.split(":")[0] for line in inbox(mel)] == ["Tags changed", "Job failed"]
    assert inbox(mel, "reason") == ["FOLLOWER"] * 2
    assert [each["isFollowed"] for each in mel.ask(FOLLOWING)["nodes"]] == [True] * 3
    assert gateway.admin.get("lake.curated", "isFollowed") == {"isFollowed": False}
    without_groups = gateway.user("mel", groups=())
    assert inbox(without_groups) == without_groups.ask(FOLLOWING)["nodes"] == []

    mel.mutate("unfollow", "lake.curated"), mel.mutate("unfollow", flow)
    assert (inbox(mel), names(mel.ask(FOLLOWING), "qualifiedName")) == ([], ["lake.raw.orders"])


@only_on("sqlite")
def test_a_follow_outlasts_a_rename(gateway, lake):
    gateway.admin.sync()
    gateway.member.mutate("follow", ORDERS)
    tag(gateway, ORDERS, "before")
    (lake / "curated/orders").rename(lake / "curated/sales")
    gateway.admin.sync()
    tag(gateway, "lake.curated.sales", "after")

    assert inbox(gateway.member, actions=["TAGS_CHANGED"]) == [
        f"Tags changed: lake.curated.sales — added {each} (by ada)" for each in ("before", "after")
    ]


def test_read_marks_are_each_users_own_and_pages_add_up(gateway):
    mel, analyst = gateway.member, gateway.analyst
    mel.mutate("follow", "lake"), analyst.mutate("follow", "lake")
    tag(gateway, ORDERS, *"abcd")
    tag(gateway, f"{CUSTOMERS}.ssn", "e")
    a, b, c, d, _ = (change["id"] for change in inbox(mel, "change"))

    mel.ask(MARK, i={"ids": [b, d, d, "unknown"]})
    assert inbox(mel, "isRead") == [False, True, False, True, False]
    mel.ask(MARK_ALL, i={"through": c})
    mel.ask(MARK, i={"ids": [a], "read": False})
    assert inbox(mel, "isRead") == [False, True, True, True, False]
    assert mel.ask(INBOX, unreadOnly=True, first=0)["totalCount"] == 2
    mel.ask(MARK_ALL, i={})
    assert inbox(mel, unreadOnly=True) == []

    first = analyst.ask(INBOX, unreadOnly=True, first=3)
    rest = analyst.ask(INBOX, first=3, after=first["pageInfo"]["endCursor"])
    assert [each["change"]["id"] for each in first["nodes"] + rest["nodes"]] == [d, c, b, a]
    assert [(p["totalCount"], p["pageInfo"]["hasNextPage"]) for p in (first, rest)] == [
        (4, True),
        (4, False),
    ]


@only_on("sqlite")
def test_old_entries_leave_the_inbox_and_any_action_has_a_wording(gateway):
    mel, store = gateway.member, gateway.installation.store
    mel.mutate("follow", ORDERS)
    tag(gateway, ORDERS, "old")
    aged = update(tables.changes).values(at=datetime.now(UTC) - timedelta(days=31))
    gateway.call(store.write, lambda tx: tx.db.execute(aged))
    after = {"id": "1", "kind": "JOB_FAILED", "note": "A\nb."}
    entry = Entry(urn("curated.orders"), ChangeAction.VALUES_SAMPLED, None, after)
    gateway.call(store.write, append, [entry])

    assert inbox(mel) == [f"Values sampled: {ORDERS} — job failed; A b."]


@only_on("sqlite")
def test_what_cannot_be_followed_or_marked_is_refused(start):
    analyst = start(limits={"follows": 1, "page_size": 100}).analyst
    analyst.mutate("follow", ORDERS)
    subjects = ("lake.raw", f"{ORDERS}.id", "lake.information_schema.tables", CUSTOMERS)

    codes = [code_of(analyst.mutation_reply("follow", each)) for each in subjects]

    assert codes == ["NOT_FOUND", "UNSUPPORTED", "RESERVED_SCHEMA", "LIMIT_EXCEEDED"]
    assert analyst.error(MARK, i={"ids": ["x"] * 101})["code"] == "LIMIT_EXCEEDED"
    assert analyst.error(MARK_ALL, i={"through": "x"})["code"] == "BAD_INPUT"
    assert analyst.error(INBOX, after="x")["code"] == "BAD_INPUT"
