import json
import tomllib
from datetime import UTC, datetime, timedelta
from pathlib import Path

from tests.harness.discovery import SEARCH, hits, reasons, search
from tests.harness.events import METASTORE, event, label, now
from tests.harness.gateway import names
from tests.harness.lakehouse import create_table

FACT = "lake.gold.fct_orders"
SALES = {"kind": "GROUP", "name": "sales"}
SUGGEST = "query($text: String!) { suggestions(text: $text, first: 3) { text } }"


def test_a_certified_owned_and_used_table_comes_first_and_a_backup_last(start, lake, tmp_path):
    create_table(lake, "gold/fct_orders")
    create_table(lake, "gold/tmp_orders_backup_2023")
    queries = [
        {"query": f"SELECT {n} FROM gold.fct_orders", "user": f"user{n}", "timestamp": now()}
        for n in range(20)
    ]
    (log := tmp_path / "log.jsonl").write_text("\n".join(map(json.dumps, queries)))
    source = {"kind": "sql", "path": log, "platform": "trino", "namespace": METASTORE}
    gateway = start(sources={"log": source | {"sync_interval_seconds": 0}})
    admin, member = gateway.admin, gateway.member
    assert hits(member, "orders")[0] == "curated.orders"

    admin.sync()
    admin.mutate("setCertification", FACT, certified=True)
    admin.mutate("addOwners", "lake.gold", owners=[SALES])

    found = reasons(member, "orders")
    assert list(found) == [
        "gold.fct_orders",
        "curated.orders",
        "raw.orders",
        "gold.tmp_orders_backup_2023",
    ]
    assert found["gold.fct_orders"] == [
        'Its name matches "orders".',
        "It is certified.",
        "It is queried often.",
        "It has an owner.",
    ]
    assert "Its name looks temporary, or like a backup." in found["gold.tmp_orders_backup_2023"]
    assert hits(member, "raw.orders")[0] == hits(member, "lake.raw.orders")[0] == "raw.orders"
    assert names({"nodes": member.ask(SUGGEST, text="ord")}, "text") == [
        FACT,
        "lake.curated.orders",
        "lake.raw.orders",
    ]
    assert member.ask(SUGGEST, text="amount") == gateway.analyst.ask(SUGGEST, text="gold") == []


def test_heavy_use_that_has_ended_is_not_called_often(start, tmp_path):
    queries = [
        {"query": f"SELECT {n} FROM raw.orders", "user": f"user{n}"}
        | {"timestamp": (datetime.now(UTC) - timedelta(days=55 if n else 29)).isoformat()}
        for n in range(30)
    ]
    (log := tmp_path / "log.jsonl").write_text("\n".join(map(json.dumps, queries)))
    source = {"kind": "sql", "path": log, "platform": "trino", "namespace": METASTORE}
    admin = start(sources={"log": source | {"sync_interval_seconds": 0}}).admin
    admin.sync()

    assert reasons(admin, "orders")["raw.orders"][-1] == "It was queried in the last 30 days."


def test_suggestions_hold_at_every_keystroke(gateway, lake):
    name = "lake.misc.in_stock_2024"
    create_table(lake, "misc/in_stock_2024")

    for length in range(len("lake.mi"), len(name) + 1):
        assert {"text": name} in gateway.member.ask(SUGGEST, text=name[:length]), name[:length]


def test_each_signal_moves_a_table_among_its_equals(gateway, lake):
    order = ["team", "fresh", "passing", "failing", "plain", "deprecated"]
    for schema in reversed(order):
        create_table(lake, f"{schema}/leads")
    admin = gateway.admin
    admin.sync()
    admin.mutate("addOwners", "lake.team.leads", owners=[{"kind": "GROUP", "name": "staff"}])
    admin.mutate("setDeprecation", "lake.deprecated.leads", deprecated=True)
    admin.post(event("j", outputs=["fresh.leads"]) | {"eventTime": now()})
    for schema in ("passing", "failing"):
        checks = event(schema, [f"{schema}.leads"])
        said = [{"assertion": "not_null", "column": "id", "success": schema == "passing"}]
        checks["inputs"][0]["inputFacets"] = {"dataQualityAssertions": {"assertions": said}}
        admin.post(checks)

    assert [(name, why[2:]) for name, why in reasons(gateway.member, "leads").items()] == [
        ("team.leads", ["You or your team own it."]),
        ("fresh.leads", ["It was written today or yesterday."]),
        ("passing.leads", ["Its quality checks pass."]),
        ("failing.leads", []),
        ("plain.leads", []),
        ("deprecated.leads", ["It is deprecated."]),
    ]


def test_a_name_outranks_a_certified_tables_column_however_it_is_typed(gateway):
    gateway.admin.mutate("setCertification", "lake.curated.orders", certified=True)

    for text in ("customer", "cust", "custmer"):
        assert hits(gateway.member, text) == ["curated.customers", "curated.orders"]


def test_pages_of_any_size_join_up_to_the_whole_order(gateway, lake):
    for n in range(12):
        columns = {"ssn": "string"} if n % 2 else {"ssn_checked": "boolean"}
        create_table(lake, f"curated/{'ssn' if n % 3 == 0 else 'list'}_{n:02}", **columns)
    analyst = gateway.analyst
    whole = hits(analyst, "ssn")
    assert len(whole) == 8

    for size in (1, 3):
        paged, page = [], {"pageInfo": {"hasNextPage": True, "endCursor": None}}
        while page["pageInfo"]["hasNextPage"]:
            page = search(analyst, "ssn", size, page["pageInfo"]["endCursor"])
            paged += map(label, page["nodes"])
            assert (page["totalCount"], page["totalIsExact"]) == (8, True)
        assert paged == whole
    for text, cursor in (("list", page["pageInfo"]["endCursor"]), ("ssn", "é"), ("ssn", "")):
        assert analyst.error(SEARCH, text=text, after=cursor)["inputPath"] == ["after"]


def test_a_search_that_runs_out_of_checks_says_so_and_goes_on(start, lake):
    for name in "abc":
        create_table(lake, f"misc/{name}", weight="long")
    create_table(lake, "misc/d", "By weight")
    member = start(limits={"search_checks": 2}).member

    first = search(member, "weight")
    assert list(map(label, first["nodes"])) == ["misc.a", "misc.b", "misc.d"]
    assert (first["truncated"], first["totalIsExact"]) == (True, False)
    rest = search(member, "weight", after=search(member, "weight", 1)["pageInfo"]["endCursor"])
    assert list(map(label, rest["nodes"])) == ["misc.b", "misc.c", "misc.d"]
    assert not rest["truncated"]


def test_nine_in_ten_labelled_queries_put_their_table_in_the_top_three(launch, corpus):
    wanted = tomllib.loads(Path(__file__).with_name("labelled_queries.toml").read_text())
    source = {"kind": "dbt", "path": corpus / "dbt/hubspot_v12_manifest.json"}
    gateway = launch(sources={"hubspot": source | {"sync_interval_seconds": 0}})
    gateway.admin.sync()

    top = {text: hits(gateway.member, text, first=3) for text in wanted}
    missed = {t: top[t] for t in wanted if wanted[t] not in (n.split(".")[-1] for n in top[t])}
    assert len(wanted) >= 40
    assert len(missed) <= len(wanted) / 10, missed
