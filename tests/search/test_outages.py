"""Lists that span catalogs, while one catalog, one table or the store's disk fails."""

import asyncio
import shutil
import time

import pytest

from lakegraph.access import visibility_cache
from tests.harness.discovery import SEARCH, hits, search
from tests.harness.events import dataset, event, label, outside
from tests.harness.gateway import names, only_error
from tests.harness.lakehouse import create_table, settings
from tests.harness.small_disk import small_disk  # noqa: F401
from tests.harness.stores import only_on
from tests.services.process import eventually

UNCACHED = {"visibility_ttl_seconds": 0}
PARTIAL = "totalCount totalIsExact warnings { code catalog }"
LISTS = {
    "search": 'search(text: "")',
    "curationReport": "curationReport(gap: UNOWNED)",
    "entities": "entities",
    "columns": "entities(kinds: [COLUMN])",
    "jobs": "entities(kinds: [DATA_JOB])",
    "catalogs": "catalogs",
    "tags": "tags",
    "owners": "owners",
    "inbox": "inbox",
    "following": "following",
    "qualityResults": "qualityResults",
}
EVERY_LIST = " ".join(f"{alias}: {field} {{ {PARTIAL} }}" for alias, field in LISTS.items())
PLAIN_LISTS = {
    '{ suggestions(text: "orders") { text } }': 2,
    "{ recentlyViewed { at } }": 1,
    "{ lineageCoverage { isExact } }": 1,
    "{ targets { engine } }": 1,
}
WARNED = """query($text: String!, $filter: SearchFilter) { search(text: $text, filter: $filter) {
    totalCount totalIsExact nodes { entity { qualifiedName } }
    warnings { code catalog names } } }"""


@pytest.fixture
def two_lakes(start, lake, tmp_path):
    """The analyst sees nothing of `annex`."""
    create_table(annex := tmp_path / "annex", "hr/orders")
    staff_only = {"grants": [{"groups": ["staff"], "tables": ["*"]}], "locations": []}
    other = settings(annex) | staff_only | {"namespaces": ["hive://annex:9083"]}
    gateway = start(engines={"lake": settings(lake), "annex": other}, policy=UNCACHED)
    gateway.admin.sync()
    return gateway, annex


def test_one_catalog_that_is_down_leaves_the_rest_with_a_warning_for_those_who_see_it(two_lakes):
    gateway, annex = two_lakes
    admin, member, analyst = gateway.admin, gateway.member, gateway.analyst
    admin.post(event("fill", outputs=[dataset("hr.orders", "hive://annex:9083")]))
    admin.post(event("sum_up", ["curated.orders"], ["marts.revenue"]))
    for table in ("lake.curated.orders", "annex.hr.orders"):
        member.mutate("follow", table)
        admin.mutate("addTags", table, tags=[table[:4]])
        admin.mutate("addOwners", table, owners=[{"kind": "USER", "name": table[:4]}])
        member.mutate("recordView", table)
    asked = [f"{{ {EVERY_LIST} }}", "{ catalogWarnings { code } }", *PLAIN_LISTS]
    whole, unaffected = member.ask(f'{{ search(text: "") {{ {PARTIAL} }} }}'), []
    for query in asked:
        unaffected.append(analyst.whole_reply(query))
    away = shutil.move(annex, annex.with_name("away"))

    warning = {"code": "CATALOG_UNAVAILABLE", "catalog": "annex"}
    reply = member.reply(f"{{ {EVERY_LIST} }}")
    assert "errors" not in reply
    counts = {name: page.pop("totalCount") for name, page in reply["data"].items()}
    assert reply["data"] == {name: {"totalIsExact": False, "warnings": [warning]} for name in LISTS}
    assert counts["search"] == counts["entities"] == whole["totalCount"] - 4
    assert [counts[name] for name in ("jobs", "catalogs", "tags", "owners")] == [1, 1, 1, 1]
    assert (counts["following"], counts["inbox"]) == (1, 2)
    for query, count in PLAIN_LISTS.items():
        reply = member.whole_reply(query)
        assert len(*reply["data"].values()) == count, reply
        assert [each["catalog"] for each in reply["extensions"]["warnings"]] == ["annex"]
    assert member.ask("{ lineageCoverage { isExact } }") == [{"isExact": False}]
    assert admin.ask("{ accessRequestTimes { isExact } }") == {"isExact": False}
    assert member.ask("{ catalogWarnings { code catalog } }") == [warning]
    assert member.ask("{ landing { catalog { name } } }") == {"catalog": {"name": "lake"}}
    for field in ("models", "unmatchedNames"):
        assert admin.ask(f"{{ {field} {{ warnings {{ code catalog }} }} }}")["warnings"] == [
            warning
        ]
    inside = member.ask(WARNED, text="orders", filter={"within": {"path": ["lake"]}})
    assert (inside["totalCount"], inside["totalIsExact"], inside["warnings"]) == (2, True, [])
    refused = member.error(SEARCH, text="orders", filter={"within": {"path": ["annex"]}})
    assert refused["code"] == "DEPENDENCY_UNAVAILABLE"

    assert member.ask('{ tag(name: "lake") { assets { totalIsExact } } }')["assets"] == {
        "totalIsExact": False
    }
    for lookup in (
        'tag(name: "anne")',
        'owner(kind: USER, name: "anne")',
        f'node(id: "{"0" * 32}")',
    ):
        assert member.error(f"{{ {lookup} {{ __typename }} }}")["code"] == "DEPENDENCY_UNAVAILABLE"
        assert analyst.ask(f"{{ {lookup} {{ __typename }} }}") is None

    assert [analyst.whole_reply(query) for query in asked] == unaffected
    assert search(analyst, "fill") == search(analyst, "zzzzzz")
    shutil.move(away, annex)
    assert member.ask(f'{{ search(text: "") {{ {PARTIAL} }} }}') == whole


@only_on("sqlite")
def test_a_catalog_that_goes_down_before_its_tables_were_listed_is_not_taken_for_no_access(
    start, lake, tmp_path
):
    create_table(annex := tmp_path / "annex", "hr/orders")
    other = settings(annex) | {"locations": [], "namespaces": ["hive://annex:9083"]}
    gateway = start(engines={"lake": settings(lake), "annex": other}, policy=UNCACHED)
    gateway.member.ask('{ catalog(name: "annex") { schemas { totalCount } } }')
    shutil.move(annex, annex.with_name("away"))

    listed = gateway.member.ask(f"{{ catalogs {{ {PARTIAL} }} }}")

    assert listed["warnings"] == [{"code": "CATALOG_UNAVAILABLE", "catalog": "annex"}]


def test_a_catalog_that_hangs_is_waited_for_once(start, lake, tmp_path, monkeypatch):
    monkeypatch.setattr(visibility_cache, "SLOW_SECONDS", 1)
    monkeypatch.setattr(visibility_cache, "RETRY_WAIT_SECONDS", 0)
    create_table(annex := tmp_path / "annex", "hr/orders")
    engines = {"lake": settings(lake), "annex": {"kind": "lake", "path": annex}}
    engines["annex"]["sync_interval_seconds"] = 0
    gateway = start(engines=engines, limits={"engine_seconds": 3})
    gateway.admin.sync()
    client = gateway.installation.router.engines["annex"].client

    with monkeypatch.context() as hung:
        hung.setattr(client, "list_schemas", lambda *_: asyncio.sleep(60))
        first = gateway.member.ask(WARNED, text="orders")
        began = time.monotonic()
        assert gateway.member.ask(WARNED, text="orders") == first
        assert time.monotonic() - began < 2.5

    assert [each["catalog"] for each in first["warnings"]] == ["annex"]
    eventually(lambda: len(hits(gateway.member, "orders")) == 3)


def test_a_broken_table_is_named_whatever_is_searched_for_and_counts_are_partial(start, lake):
    gateway = start(policy=UNCACHED)
    member, analyst = gateway.member, gateway.analyst
    gateway.admin.sync()
    gateway.admin.mutate("addTags", "lake.curated.customers.ssn", tags=["secret"])
    logs = [next((lake / t).glob("_delta_log/*.json")) for t in ("curated/customers", "raw/orders")]
    intact = [log.read_bytes() for log in logs]
    for log in logs:
        log.write_text("{")

    def warning(*tables):
        return [{"code": "COLUMNS_UNAVAILABLE", "catalog": "lake", "names": list(tables)}]

    nothing = analyst.ask(WARNED, text="zzzzzz")
    assert nothing["warnings"] == warning("lake.curated.customers")
    assert analyst.ask(WARNED, text="ssn") == nothing
    assert analyst.ask(WARNED, text="", filter={"tags": ["secret"]}) == nothing
    page = member.ask(WARNED, text="status")
    assert (list(map(label, page["nodes"])), page["totalIsExact"]) == (["curated.orders"], False)
    assert page["warnings"] == warning("lake.curated.customers", "lake.raw.orders")
    for field in ("tags", "entities(kinds: [COLUMN])"):
        page = analyst.ask(f"{{ {field} {{ totalIsExact warnings {{ code catalog names }} }} }}")
        assert page == {"totalIsExact": False, "warnings": nothing["warnings"]}
    inside = member.ask(WARNED, text="day", filter={"within": {"path": ["lake", "marts"]}})
    assert (inside["totalIsExact"], inside["warnings"]) == (True, [])

    for log, content in zip(logs, intact, strict=True):
        log.write_bytes(content)
    page = member.ask(WARNED, text="status")
    assert (page["totalCount"], page["totalIsExact"], page["warnings"]) == (2, True, [])


def test_search_reads_the_index_that_it_has_while_the_disk_is_full(
    small_disk,  # noqa: F811
    start,
    lake,
):
    gateway = start(store={"url": small_disk.store_url}, policy=UNCACHED)
    admin, member = gateway.admin, gateway.member
    admin.sync()
    copy = ("exports/orders", "s3://other")
    admin.post(event("j", [dataset(*copy), outside("shop.public.orders")]))
    assert len(hits(member, "orders")) == 4
    # This stops the background indexing, so the next writes stay in the backlog.
    with gateway.recording_statements():
        admin.post(event("j", [dataset(*copy, symlink="curated.orders")], hour=1))
        create_table(lake, "curated/customers", id="long")
        shutil.rmtree(lake / "raw/orders")
        admin.sync()
        admin.post(*(event(f"job{n}", outputs=[outside(f"a.b.t{n}")]) for n in range(300)))
    small_disk.fill()
    for number in range(150):
        shutil.copytree(lake / "marts/revenue", lake / f"curated/{'new' * 60}{number}")

    page = member.ask(WARNED, text="orders")
    assert sorted(map(label, page["nodes"])) == ["curated.orders", "shop.public.orders"]
    assert (page["totalCount"], page["totalIsExact"]) == (2, False)
    assert [each["code"] for each in page["warnings"]] == ["STORE_FULL"]
    assert search(member, "ssn")["totalCount"] == 0
    assert member.ask('{ suggestions(text: "rev") { text } }') == [{"text": "lake.marts.revenue"}]
    assert names(member.ask("{ tags { nodes { name } } }")) == []
    assert "lake.curated.orders" in member.listed("DATASET")
    assert member.columns("lake.curated.customers") == ["id"]
    assert member.ask("{ changes { nodes { action } } }")["nodes"]
    unstored = member.entity_reply(f"lake.curated.{'new' * 60}0", "urn")
    assert "disk is full" in only_error(unstored)["message"]

    small_disk.free()
    page = member.ask(WARNED, text="job299")
    assert (page["totalCount"], page["totalIsExact"], page["warnings"]) == (1, True, [])
