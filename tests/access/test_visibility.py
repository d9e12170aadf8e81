import gc
import shutil
import time
from concurrent.futures import ThreadPoolExecutor

from lakegraph.access.visibility_cache import Visibility
from tests.harness.gateway import only_error
from tests.harness.lakehouse import create_table, settings, struct, urn
from tests.services.process import eventually

CUSTOMERS = "lake.curated.customers"
CATALOGS = "{ catalogs { nodes { name } } }"


def test_a_hidden_column_leaves_no_gap_in_counts_or_positions(gateway):
    fields = 'column(path: "ssn") { id } columns { totalCount nodes { name position } }'

    assert gateway.analyst.table(CUSTOMERS, fields) == {
        "column": None,
        "columns": {
            "totalCount": 3,
            "nodes": [
                {"name": "id", "position": 1},
                {"name": "Email", "position": 2},
                {"name": "address", "position": 3},
            ],
        },
    }
    assert not any(
        "ssn" in name or "raw" in name
        for name in gateway.analyst.listed("SCHEMA", "DATASET", "COLUMN")
    )


def test_hidden_and_missing_get_the_same_reply(gateway):
    gateway.admin.sync()

    def replies(schema):
        table = f"lake.{schema}.orders"
        edit = only_error(gateway.analyst.mutation_reply("addTags", table, tags=["t"]))
        lookups = [
            gateway.analyst.entity_reply(s, "id")
            for s in (table, {"name": table}, {"urn": urn(f"{schema}.orders")})
        ]
        return edit["code"], edit["message"], lookups

    assert replies("raw") == replies("nowhere")
    assert replies("raw")[2] == [{"data": {"entity": None}}] * 3


def test_tables_are_filtered_before_they_are_counted_and_paged(start):
    gateway = start({"grants": [{"roles": ["sales"], "tables": ["cur*.ORDERS"]}]})
    gateway.admin.sync()
    fields = "tables(first: 1) { totalCount nodes { name } pageInfo { hasNextPage } }"

    assert gateway.user("sal", "sales").get("lake.curated", fields, "Schema")["tables"] == {
        "totalCount": 1,
        "nodes": [{"name": "orders"}],
        "pageInfo": {"hasNextPage": False},
    }


def test_a_column_that_a_sync_adds_is_not_shown_from_an_older_answer(gateway, lake):
    assert gateway.analyst.columns("lake.marts.revenue") == ["day", "total"]
    create_table(lake, "marts/revenue", day="date", ssn="string")
    gateway.admin.sync()

    assert gateway.analyst.columns("lake.marts.revenue") == ["day"]


def test_one_name_with_other_groups_does_not_share_an_answer(gateway):
    assert "ssn" in gateway.user("analyst", groups=["staff"]).columns(CUSTOMERS)
    assert "ssn" not in gateway.analyst.columns(CUSTOMERS)


def test_grants_add_up_and_hiding_a_nested_field_hides_its_column(start, lake):
    create_table(lake, "hr/people", id="long", pay="long", home=struct(street="string"))
    grants = [
        {"groups": ["a"], "tables": ["hr.*"], "hide_columns": ["pay", "home.street"]},
        {"groups": ["b"], "tables": ["hr.*"], "hide_columns": ["home"]},
    ]
    gateway = start({"grants": grants})

    assert gateway.user("u", groups=["a"]).columns("lake.hr.people") == ["id"]
    assert gateway.user("u", groups=["a", "b"]).columns("lake.hr.people") == ["id", "pay"]
    assert len(start({"grants": []}).user("u", groups=()).columns("lake.hr.people")) == 3


def test_a_table_whose_every_column_is_hidden_has_none_and_cannot_be_read(start):
    analyst = start(
        {"grants": [{"users": ["analyst"], "tables": ["*"], "hide_columns": ["*"]}]}
    ).analyst

    assert analyst.columns(CUSTOMERS) == []
    assert analyst.get(CUSTOMERS, "can(capability: PREVIEW) { code }") == {
        "can": {"code": "FORBIDDEN"}
    }


def test_an_answer_is_reused_until_it_expires_and_then_fails_closed(start, lake):
    patient, hasty = start(), start(policy={"visibility_ttl_seconds": 0.2})
    assert patient.member.ask(CATALOGS) == hasty.member.ask(CATALOGS)
    shutil.rmtree(lake)
    time.sleep(0.25)

    assert patient.member.ask(CATALOGS) == {"nodes": [{"name": "lake"}]}
    assert hasty.member.error(CATALOGS)["code"] == "DEPENDENCY_UNAVAILABLE"
    assert (
        only_error(hasty.member.entity_reply("nowhere.raw.orders", "id"))["code"]
        == "DEPENDENCY_UNAVAILABLE"
    )


def test_one_engines_outage_is_warned_of_and_spares_the_other_engine(start, lake, tmp_path):
    other = shutil.copytree(lake, tmp_path / "other")
    gateway = start(engines={"lake": settings(lake), "other": settings(other)})
    gateway.admin.sync()
    shutil.rmtree(other)

    assert gateway.member.ask("{ catalogs { nodes { name } warnings { catalog } } }") == {
        "nodes": [{"name": "lake"}],
        "warnings": [{"catalog": "other"}],
    }
    assert gateway.member.tables("lake.raw") == ["orders"]


def test_concurrent_misses_share_one_call_and_columns_wait_to_be_asked_for(gateway):
    gateway.admin.sync()
    calls, member = gateway.record_engine_calls(), gateway.member
    query = "{ catalogs { nodes { schemas { nodes { tables { nodes { capabilities } } } } } } }"
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda _: member.ask(query), range(16)))

    assert calls == ["list_catalogs", "list_schemas", "list_tables"]


def test_only_what_is_read_is_refreshed_ahead_of_its_expiry(start):
    gateway = start(policy={"visibility_ttl_seconds": 1})
    gateway.admin.sync()
    calls = gateway.record_engine_calls()
    gateway.member.tables("lake.raw")
    time.sleep(0.8)
    calls.clear()
    gateway.member.ask(CATALOGS)

    assert eventually(lambda: calls) == ["list_catalogs"]


def test_a_cache_that_is_over_its_budget_asks_again_and_stays_right(start):
    gateway = start(cache={"max_bytes": 1})
    gateway.admin.sync()
    calls = gateway.record_engine_calls()

    assert (
        gateway.analyst.tables("lake.marts") == gateway.analyst.tables("lake.marts") == ["revenue"]
    )
    assert calls.count("list_tables") == 2


def test_a_hidden_catalog_and_a_missing_one_fail_alike_in_an_outage(start, lake, tmp_path):
    other = shutil.copytree(lake, tmp_path / "other")
    gateway = start(engines={"lake": settings(lake), "other": settings(other)})
    gateway.admin.sync()
    shutil.rmtree(other)
    nobody = gateway.user("nobody", groups=())

    for name in ("lake", "missing"):
        assert only_error(nobody.entity_reply(name, "id"))["dependency"] == "other"


def test_what_callers_who_have_left_were_listed_is_not_kept(start):
    def kept():
        gc.collect()
        return sum(isinstance(each, Visibility) for each in gc.get_objects())

    gateway = start(policy={"visibility_ttl_seconds": 0.5})
    gateway.admin.sync()
    before = kept()
    for number in range(20):
        gateway.user(f"visitor{number}").tables("lake.curated")
    time.sleep(0.5)
    gateway.member.tables("lake.curated")

    assert kept() - before < 20
