"""How confirmed tags reach Ranger, and what is said when they do not."""

import threading
from datetime import timedelta

import pytest

from lakegraph.governance import reconciler
from lakegraph.runtime import scheduler
from tests.access.edits import code_of
from tests.harness.lakehouse import create_table, urn
from tests.harness.stores import only_on
from tests.services.datahub import DataHub
from tests.services.process import eventually
from tests.sources import datahub_aspects as dh

CUSTOMERS = "lake.curated.customers"
EMAIL = f"{CUSTOMERS}.Email"
IN_RANGER = (("lake", "curated", "customers", "email"), "PII")
IN_DATAHUB = urn("curated.customers")
RECONCILE = """mutation { reconcileTags { reconciliations { problem
    drift { entity { qualifiedName } kind isMended } } } }"""


@pytest.fixture(autouse=True)
def _no_schedule(monkeypatch):
    monkeypatch.setattr(scheduler, "PAUSE_SECONDS", 3600)


def states(client, subject=EMAIL):
    found = client.get(subject, "tagSyncs { state isRemoval }")["tagSyncs"]
    return [("-" if each["isRemoval"] else "") + each["state"] for each in found]


def reconcile(client):
    """Answers the drift."""
    (done,) = client.ask(RECONCILE)["reconciliations"]
    return [(d["entity"]["qualifiedName"], d["kind"], d["isMended"]) for d in done["drift"]]


def test_a_tag_goes_from_pending_to_applied_and_to_failed_and_back(guarded, ranger, monkeypatch):
    monkeypatch.setattr(scheduler, "PAUSE_SECONDS", 0.02)
    monkeypatch.setattr(reconciler, "RETRY_SECONDS", 0.02)
    admin = guarded(reconcile_seconds=0.05).admin
    answering = threading.Event()
    ranger.fault = lambda _: answering.wait(30) and None
    admin.mutate("addTags", EMAIL, tags=["PII", "ungoverned"])
    assert states(admin) == ["PENDING"]
    answering.set()

    eventually(lambda: states(admin) == ["APPLIED"])
    assert ranger.taggings() == {IN_RANGER}
    ranger.stop()
    eventually(lambda: states(admin) == ["FAILED"])
    (failed,) = admin.get(EMAIL, "tagSyncs { problem }")["tagSyncs"]
    assert failed["problem"] == "Ranger cannot be reached."
    ranger.start()
    eventually(lambda: states(admin) == ["APPLIED"])


def test_a_removal_is_pending_until_ranger_drops_it_and_other_tags_stay(guarded, ranger):
    ranger.add_tag(IN_RANGER[0], "FINANCE")
    admin = guarded().admin
    for subject in (EMAIL, "lake.raw", f"{CUSTOMERS}.address.city"):
        admin.mutate("addTags", subject, tags=["PII"])
    reconcile(admin)
    assert states(admin, "lake.raw") == states(admin, f"{CUSTOMERS}.address.city") == ["APPLIED"]
    assert states(admin, CUSTOMERS) == states(admin, "lake") == []

    admin.mutate("removeTags", EMAIL, tags=["PII"])
    assert states(admin) == ["-PENDING"]
    assert (reconcile(admin), states(admin)) == ([], [])
    assert ranger.taggings() == {
        (IN_RANGER[0], "FINANCE"),
        (("lake", "raw"), "PII"),
        (("lake", "curated", "customers", "address"), "PII"),
    }


def test_drift_is_reported_as_far_as_it_is_seen_and_only_our_own_is_mended(guarded, ranger):
    gateway = guarded()
    gateway.admin.mutate("addTags", EMAIL, tags=["PII"])
    reconcile(gateway.admin)
    ranger.remove_tag(*IN_RANGER)
    for foreign in (f"{CUSTOMERS}.ssn", "lake.raw.orders"):
        ranger.add_tag(foreign, "PII")

    assert reconcile(gateway.admin) == [
        (EMAIL, "MISSING", True),
        (f"{CUSTOMERS}.ssn", "UNEXPECTED", False),
        ("lake.raw.orders", "UNEXPECTED", False),
    ]
    assert len(ranger.taggings()) == 3
    assert reconcile(gateway.user("analyst", "steward", groups=())) == [(EMAIL, "MISSING", True)]
    assert gateway.member.error(RECONCILE)["code"] == "FORBIDDEN"


def test_where_another_tool_writes_the_tags_they_are_only_watched(guarded, ranger, monkeypatch):
    admin = guarded(tags="watch").admin
    admin.mutate("addTags", EMAIL, tags=["PII"])
    assert (reconcile(admin), states(admin)) == ([], ["PENDING"])
    monkeypatch.setattr(reconciler, "PATIENCE", timedelta(0))
    assert (reconcile(admin), states(admin)) == ([], ["FAILED"])

    ranger.add_tag(*IN_RANGER)
    assert (reconcile(admin), states(admin)) == ([], ["APPLIED"])
    ranger.remove_tag(*IN_RANGER)
    assert (reconcile(admin), states(admin)) == ([(EMAIL, "MISSING", False)], ["FAILED"])
    assert ranger.writes == []


def test_a_name_that_ranger_would_take_for_a_pattern_fails_alone(guarded, ranger, lake):
    create_table(lake, "marts/odd", **{"e*": "string"})
    admin, odd = guarded().admin, "lake.marts.odd.e*"
    for subject in (EMAIL, odd):
        admin.mutate("addTags", subject, tags=["PII"])
    reconcile(admin)

    assert (states(admin), states(admin, odd)) == (["APPLIED"], ["FAILED"])
    assert ranger.taggings() == {IN_RANGER}


def test_a_tag_follows_a_renamed_table_and_a_column_that_may_be_renamed(guarded, ranger, lake):
    admin = guarded().admin
    admin.sync()
    admin.mutate("addTags", EMAIL, tags=["PII"])
    (lake / "curated/customers").rename(lake / "curated/clients")
    admin.sync()
    create_table(lake, "curated/clients", id="long", ssn="string", reach="string")
    admin.sync()
    likely = (("lake", "curated", "clients", "reach"), "PII")

    reconcile(admin)
    assert ranger.taggings() >= {likely, IN_RANGER}

    admin.mutate("rejectRename", "lake.curated.clients.reach")
    reconcile(admin)
    assert likely not in ranger.taggings()


def test_another_workspaces_tags_are_not_pushed(guarded, ranger):
    gateway = guarded()
    foreign = gateway.user("sue", "steward", workspace="other")
    foreign.mutate("addTags", EMAIL, tags=["PII"])
    reconcile(gateway.admin)

    assert (states(foreign), ranger.taggings()) == ([], set())


@only_on("sqlite")
def test_a_tag_that_ranger_has_on_an_empty_name_stops_nothing(guarded, ranger):
    ranger.add_tag(("lake", "raw", ""), "PII")
    admin = guarded().admin
    admin.mutate("addTags", EMAIL, tags=["PII"])

    assert (reconcile(admin), reconcile(admin), states(admin)) == ([], [], ["APPLIED"])


@pytest.fixture
def gms():
    with DataHub() as double:
        yield double


@pytest.fixture
def with_datahub(start, ranger, gms):
    """Starts a gateway that keeps edits in DataHub, and compares tags only when they change."""

    def with_datahub(write_back=True, **keys):
        hub = {"kind": "datahub", "url": gms.url, "sync_interval_seconds": 0}
        gateway = start(
            sources={"hub": hub | {"write_back": write_back}},
            ranger={"lake": ranger.settings | {"reconcile_seconds": 0} | keys},
        )
        gateway.admin.sync()
        return gateway.admin

    return with_datahub


def tag_in_datahub(gms, *tags):
    fields = [{"fieldPath": "Email", "globalTags": dh.tags(*tags)}]
    gms.put(IN_DATAHUB, editableSchemaMetadata={"editableSchemaFieldInfo": fields})


def test_what_is_tagged_in_datahub_reaches_ranger_unasked(with_datahub, gms, ranger, monkeypatch):
    monkeypatch.setattr(scheduler, "PAUSE_SECONDS", 0.02)
    admin = with_datahub()
    admin.mutate("addTags", EMAIL, tags=["PII"])
    eventually(lambda: states(admin) == ["APPLIED"])

    for tags, in_ranger, shown in (([], set(), []), (["pii"], {IN_RANGER}, ["APPLIED"])):
        tag_in_datahub(gms, *tags)
        admin.sync(names=["hub"])
        eventually(lambda shown=shown: states(admin) == shown)
        assert ranger.taggings() == in_ranger

    admin.mutate("reviewTag", EMAIL, tag="PII", confirmed=False)
    admin.sync(names=["hub"])
    eventually(lambda: states(admin) == [])
    assert (admin.tags(EMAIL), ranger.taggings()) == ([], set())


@only_on("sqlite")
def test_while_datahub_is_down_rangers_tags_stay_as_they_are(with_datahub, gms, ranger):
    admin = with_datahub()
    admin.mutate("addTags", EMAIL, tags=["PII"])
    reconcile(admin)
    gms.fault = lambda _: (500, {})

    for mutation, subject in (("removeTags", EMAIL), ("addTags", f"{CUSTOMERS}.ssn")):
        reply = admin.mutation_reply(mutation, subject, tags=["PII"])
        assert code_of(reply) == "DEPENDENCY_UNAVAILABLE"
    assert admin.sync(names=["hub"])[0]["state"] == "FAILED"
    assert (reconcile(admin), states(admin), ranger.taggings()) == ([], ["APPLIED"], {IN_RANGER})


@only_on("sqlite")
def test_a_tag_goes_to_datahub_alone_where_that_feeds_ranger(with_datahub, gms, ranger):
    admin = with_datahub(tags="watch")
    admin.mutate("addTags", EMAIL, tags=["PII"])
    (field,) = gms.value(IN_DATAHUB, "editableSchemaMetadata")["editableSchemaFieldInfo"]
    assert field == {"fieldPath": "Email", "globalTags": dh.tags("PII")}
    assert (reconcile(admin), states(admin)) == ([], ["PENDING"])

    ranger.add_tag(*IN_RANGER)
    admin.sync(names=["hub"])
    assert (reconcile(admin), states(admin), ranger.writes) == ([], ["APPLIED"], [])


@only_on("sqlite")
def test_the_tag_of_a_datahub_that_is_only_read_is_a_suggestion(with_datahub, gms, ranger):
    tag_in_datahub(gms, "PII")
    admin = with_datahub(write_back=False)

    assert (reconcile(admin), states(admin), ranger.taggings()) == ([], [], set())
    suggested = admin.get(EMAIL, "suggestedTags { basis }", "Column")["suggestedTags"]
    assert suggested == [{"basis": "SOURCE"}]
