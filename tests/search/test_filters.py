from datetime import UTC, datetime, timedelta

import pytest

from lakegraph.search import index, service
from tests.harness.discovery import SEARCH, define, facets, hits, search
from tests.harness.events import event, jobs, label, outside
from tests.harness.gateway import names

RAW, CURATED = "lake.raw.orders", "lake.curated.orders"
SALES, PAT = {"kind": "GROUP", "name": "sales"}, {"kind": "USER", "name": "pat"}
REPORT = """query($gap: CurationGap!) { curationReport(gap: $gap) {
    totalCount nodes { entity { qualifiedName } } } }"""


@pytest.fixture
def curated(gateway):
    admin = gateway.admin
    admin.post(event("copy_orders", [outside("shop.public.orders")], ["raw.orders"]))
    define(admin, "saveGlossaryTerm", name="Order")
    define(admin, "savePropertyDefinition", name="Retention", type="NUMBER")
    for name, subject in (("Shop", "lake"), ("Intake", "lake.raw")):
        define(admin, "saveDomain", name=name)
        admin.mutate("setDomain", subject, domain=name)
    admin.mutate("addTags", RAW, tags=["Unchecked", "daily"])
    admin.mutate("addTags", CURATED, tags=["daily"])
    admin.mutate("addOwners", CURATED, owners=[SALES])
    admin.mutate("addOwners", "lake.raw", owners=[PAT])
    admin.mutate("addTerms", CURATED, terms=["Order"])
    admin.mutate("setProperties", CURATED, properties=[{"name": "Retention", "values": ["30"]}])
    admin.mutate("setCertification", CURATED, certified=True)
    admin.mutate("setDeprecation", RAW, deprecated=True)
    return gateway


def test_each_filter_keeps_what_has_one_of_its_values(curated):
    def found(**wanted):
        return sorted(hits(curated.member, "orders", **wanted))

    for wanted in (
        {"owners": ["sales", "nobody"]},
        {"owners": ["GROUP:sales"]},
        {"terms": ["order"]},
        {"domains": ["shop"]},
        {"certified": True},
        {"properties": [{"name": "retention", "value": "30.0"}]},
        {"within": {"path": ["lake", "curated"]}},
        {"tags": ["daily"], "deprecated": False},
    ):
        assert found(**wanted) == ["curated.orders"], wanted
    assert found(kinds=["DATA_JOB"]) == ["copy_orders"]
    assert found(platforms=["postgres"]) == ["shop.public.orders"]
    assert found(domains=["Intake"]) == found(tags=["Unchecked"]) == ["raw.orders"]
    assert found(within={"name": RAW}) == ["raw.orders"]
    assert found(tags=[], kinds=[]) == found()
    assert found(owners=["USER:sales"]) == found(within={"path": ["no"]}) == []
    for wanted, at in (
        ({"kinds": ["COLUMN"]}, ["kinds"]),
        ({"terms": ["Odrer"]}, ["terms", 0]),
        ({"within": {"name": f"{RAW}.id"}}, ["within"]),
        ({"properties": [{"name": "Retention", "value": "long"}]}, ["properties", 0, "value"]),
    ):
        assert curated.member.error(SEARCH, text="", filter=wanted)["inputPath"] == ["filter", *at]


def test_facets_and_pickers_tell_only_of_what_the_caller_sees(curated):
    admin, analyst = curated.admin, curated.analyst
    admin.mutate("addTags", "lake.curated.customers.ssn", tags=["secret"])
    admin.mutate("addTags", "lake.curated.customers.Email", tags=["pii"])
    admin.mutate("addTags", {"id": jobs(admin, "id")["copy_orders"]["id"]}, tags=["nightly"])

    assert facets(search(analyst, "orders", first=0)) == {
        "KIND": {"DATASET": 2},
        "PLATFORM": {"delta-lake": 1, "postgres": 1},
        "TAG": {"daily": 1},
        "OWNER": {"GROUP:sales": 1},
        "TERM": {"Order": 1},
        "DOMAIN": {"Shop": 1},
        "CERTIFIED": {"true": 1, "false": 1},
        "DEPRECATED": {"false": 2},
        "GAP": {"UNDOCUMENTED": 2, "UNOWNED": 1, "UNCONFIRMED": 1, "UNKNOWN_OWNER": 1},
    }
    assert facets(search(admin, "orders"))["TAG"] == {"daily": 2, "Unchecked": 1, "nightly": 1}
    tags, owners = (f"{{ {field} {{ nodes {{ name }} }} }}" for field in ("tags", "owners"))
    assert names(admin.ask(tags)) == ["daily", "nightly", "PII", "secret", "Unchecked"]
    assert names(analyst.ask(tags)) == ["daily", "PII"]
    assert (names(admin.ask(owners)), names(analyst.ask(owners))) == (["pat", "sales"], ["sales"])
    assert names(admin.ask('{ tags(nameContains: "IG") { nodes { name } } }')) == ["nightly"]


def test_the_report_lists_what_is_unowned_undocumented_or_overdue(curated, monkeypatch):
    def report(gap):
        page = curated.member.ask(REPORT, gap=gap)
        assert page["totalCount"] == len(page["nodes"])
        return sorted(map(label, page["nodes"]))

    unowned = ["curated.customers", "marts.revenue", "shop.public.orders"]
    assert report("UNOWNED") == unowned
    assert report("UNDOCUMENTED") == sorted([*unowned, "curated.orders"])
    assert report("UNCONFIRMED") == ["curated.orders", "raw.orders"]

    fields = "entity { confirmation { actor dueAt } }"
    given = curated.user("pat").mutate("confirmOwnership", RAW, fields)["entity"]["confirmation"]
    due = datetime.fromisoformat(given["dueAt"])
    assert (given["actor"], (due - datetime.now(UTC)).days) == ("pat", 89)
    curated.admin.mutate("setDescription", RAW, description=" ")
    assert "raw.orders" in report("UNDOCUMENTED")
    for at, is_overdue in ((due - timedelta(seconds=1), False), (due, True)):
        monkeypatch.setattr(index, "datetime", type("Clock", (), {"now": lambda _, at=at: at}))
        assert ("raw.orders" in report("UNCONFIRMED")) == is_overdue


def test_a_count_is_exact_unless_it_stopped_before_a_visible_match(gateway, monkeypatch):
    monkeypatch.setattr(service, "MAX_COUNTED", 2)

    def total(client, text, **wanted):
        page = search(client, text, **wanted)
        return page["totalCount"], page["totalIsExact"]

    assert total(gateway.member, "id") == (2, False)
    assert total(gateway.analyst, "id") == total(gateway.member, "amount") == (2, True)
    assert total(gateway.member, "lake", kinds=["DATASET"]) == (4, True)
    assert total(gateway.member, "", kinds=["DATASET"]) == (4, True)
