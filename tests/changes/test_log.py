import json
import shutil

import pytest

from lakegraph.access import documents, dropped
from tests.harness.discovery import changes, define
from tests.harness.gateway import ref
from tests.harness.lakehouse import create_table, urn

TABLE, CUSTOMERS = "lake.curated.orders", "lake.curated.customers"


def told(client, **given):
    return [(c["action"], c["before"], c["after"]) for c in changes(client, **given)]


def column(name, type_):
    return {"name": name, "dataType": type_}


def test_every_edit_is_logged_with_who_before_and_after(gateway):
    admin = gateway.admin
    define(admin, "saveGlossaryTerm", name="Order")
    define(admin, "saveDomain", name="Shop")
    for _ in range(2):
        admin.mutate("setDescription", f"{TABLE}.id", description="Its number.")
        admin.mutate("addOwners", TABLE, owners=[{"kind": "USER", "name": "pat"}])
        admin.mutate("addTerms", TABLE, terms=["order"])
        admin.mutate("setDomain", TABLE, domain="shop")
        admin.mutate("setCertification", TABLE, certified=True, note="Audited.")
    admin.mutate("setCertification", TABLE, certified=False)

    certified = {"actor": "ada", "note": "Audited."}
    history = [
        ("DESCRIPTION_CHANGED", None, "Its number."),
        ("OWNERS_CHANGED", [], ["USER:pat"]),
        ("TERMS_CHANGED", [], ["Order"]),
        ("DOMAIN_CHANGED", None, "Shop"),
        ("CERTIFICATION_CHANGED", None, certified),
        ("CERTIFICATION_CHANGED", certified, None),
    ]
    assert told(gateway.member, subject=TABLE) == history
    latest = changes(admin, TABLE, first=2, newestFirst=True)[-1]["cursor"]
    assert told(admin, subject=TABLE, after=latest, newestFirst=True) == history[-3::-1]
    defined = changes(gateway.analyst)[0]
    assert (defined["actor"], defined["entity"], defined["after"]["name"]) == ("ada", None, "Order")
    assert changes(gateway.user("mel", workspace="red")) == []


def test_before_and_after_name_no_hidden_rule_or_upstream(gateway):
    rules = [{"name": name, "check": {"notNull": {"column": name}}} for name in ("id", "ssn")]
    admin = gateway.admin
    admin.mutate("saveQualityConfig", CUSTOMERS, enabled=True, rules=rules, expectedVersion=0)
    admin.mutate("addUpstreams", CUSTOMERS, upstreams=[ref("lake.raw.orders"), ref(TABLE)])

    admin.mutate("saveQualityConfig", CUSTOMERS, enabled=True, rules=rules[:1], expectedVersion=1)

    saved, linked = changes(gateway.analyst)
    assert [rule["name"] for rule in saved["after"]["rules"]] == ["id"]
    assert linked["after"] == [urn("curated.orders"), None]
    assert len(changes(admin)[0]["after"]["rules"]) == 2


def test_a_table_that_breaks_does_not_fail_the_log(gateway, lake):
    admin, rules = gateway.admin, [{"name": "n", "check": {"notNull": {"column": "id"}}}]
    admin.sync()
    admin.mutate("saveQualityConfig", TABLE, enabled=True, rules=rules, expectedVersion=0)
    create_table(lake, "curated/orders", id="long")
    admin.sync()

    max((lake / "curated/orders/_delta_log").glob("*.json")).write_text("{")
    assert gateway.member.ask("{ changes { nodes { action } warnings { names } } }") == {
        "nodes": [],
        "warnings": [{"names": [TABLE]}],
    }


def test_what_a_later_sync_finds_is_told_to_those_who_could_see_it(gateway, lake):
    admin, analyst = gateway.admin, gateway.analyst
    admin.sync()
    assert changes(admin) == []

    create_table(lake, "curated/customers", id="string", Email="string", age="long")
    create_table(lake, "marts/costs")
    for name in ("raw/orders", "marts/revenue", "cogrion_system/dq_tables"):
        shutil.rmtree(lake / name)
    admin.sync()
    admin.sync()

    address = column("address", 'struct<city:string,"post code":string>')
    new = [column("id", "string"), column("age", "long")]
    assert told(analyst) == [
        ("CREATED", None, None),
        ("COLUMNS_CHANGED", [column("id", "long"), address], new),
        ("REMOVED", None, None),
    ]
    assert [(c["urn"], c["actor"], c["entity"]) for c in changes(analyst)][-1] == (
        urn("marts.revenue"),
        None,
        None,
    )
    assert column("ssn", "string") in changes(admin, CUSTOMERS)[0]["before"]
    assert len(changes(gateway.user("mel", workspace="red"))) == 4
    assert changes(gateway.user("stranger", groups=())) == []


@pytest.fixture
def _no_rules_by_name(monkeypatch):
    """Like Trino, which cannot be asked about what is gone."""
    monkeypatch.setattr(dropped, "DecidesByName", type(None))


@pytest.mark.usefixtures("_no_rules_by_name")
def test_a_drop_is_told_to_those_for_whom_the_engine_last_listed_it(start, lake):
    def granting(*tables):
        grants = [{"groups": ["staff"], "tables": ["*"]}, {"users": ["analyst"], "tables": tables}]
        return start({"grants": grants}, policy={"visibility_ttl_seconds": 0})

    before = granting("curated.*", "marts.*")
    before.admin.sync()
    assert changes(before.analyst) == changes(before.admin) == []
    before.call(before.installation.history.save)
    gateway = granting("curated.*", "marts.other")
    create_table(lake, "marts/other")
    changes(gateway.analyst)
    gateway.call(gateway.installation.history.save)
    gateway.admin.sync()

    for name in ("curated/orders", "marts/revenue", "raw/orders"):
        shutil.rmtree(lake / name)
    changes(gateway.analyst)
    gateway.admin.sync()

    def told(client):
        return {c["urn"] for c in changes(client) if c["action"] == "REMOVED"}

    assert told(gateway.analyst) == {urn("curated.orders")}
    assert len(told(gateway.admin)) == 3
    assert told(gateway.user("root", "platform_admin", groups=())) == set()


@pytest.mark.usefixtures("_no_rules_by_name")
def test_a_dropped_column_is_told_only_to_those_who_were_shown_it(gateway, lake, monkeypatch):
    monkeypatch.setattr(documents, "PROBED_TABLES", 0)
    gateway.admin.sync()
    gateway.analyst.columns(CUSTOMERS)
    assert changes(gateway.member) == []

    create_table(lake, "curated/customers", id="long")
    gateway.admin.sync()

    def told(client):
        return [each["name"] for each in changes(client)[0]["before"]]

    assert told(gateway.member) == ["ssn", "Email", "address"]
    assert told(gateway.analyst) == ["Email", "address"]
    for client in (gateway.analyst, gateway.user("analyst", "platform_admin", groups=())):
        assert "ssn" not in json.dumps(changes(client))
