"""No reply is over its budget, and nothing is left out in silence. `Assistant` checks the size."""

import pytest

from tests.harness.events import event, outside
from tests.harness.lakehouse import create_table, struct
from tests.harness.mcp import Assistant, joined, names_in

RAW, WIDE = "lake.raw.orders", "lake.raw.wide"
TEXT = '表の説明 "quoted" \\ 😀\n' * 1_000 + "end"


@pytest.fixture(params=[12_000, 6_000])
def budget(request):
    return request.param


def test_a_table_of_800_columns_with_huge_texts_comes_whole_in_pages(start, lake, budget):
    columns = {f"measure_{number}_of_the_wide_table": "long" for number in range(799)}
    columns["nested"] = struct(**{f"member_{number}": "string" for number in range(2_000)})
    create_table(lake, "raw/wide", **columns)
    gateway, tags = start(mcp={"reply_bytes": budget}), [f"{n:03}-{'t' * 90}" for n in range(100)]
    gateway.admin.mutate("addTags", WIDE, tags=tags)
    gateway.admin.mutate("addTags", f"{WIDE}.nested", tags=tags)
    for subject in (WIDE, f"{WIDE}.nested"):
        gateway.admin.mutate("setDescription", subject, description=TEXT)
    assistant = Assistant(gateway.member, budget)

    first, *_, last = pages = assistant.pages("get_entity", WIDE)

    assert (names_in(joined(pages, "columns")), joined(pages, "tags")) == (list(columns), tags)
    assert (first["column_count"], first["complete"], last["complete"]) == (800, False, True)
    assert f"{800 - len(first.get('columns', ()))} more in `columns`" in first["more"]
    kept, _, mark = first["description"].partition("… [")
    assert mark == f"{len(TEXT) - len(kept):,} more characters]" and TEXT.startswith(kept)
    assert last["columns"][-1]["tags"][-1].endswith(" more]")
    assert "".join(assistant.listed("text", "get_entity", WIDE, part="description")) == TEXT
    few = assistant.listed("columns", "get_entity", WIDE, column_contains="_79_")
    assert names_in(few) == ["measure_79_of_the_wide_table"]
    assert len(assistant.listed("columns", "get_entity", f"{WIDE}.nested")) == 2_000


def test_a_fan_out_of_hundreds_is_counted_on_the_first_page_and_listed_once(start, budget):
    gateway = start(mcp={"reply_bytes": budget})
    copies = [f"shop.reporting.copy_{number:03}" for number in range(400)]
    gateway.admin.post(*(event(f"fill_{c}", ["raw.orders"], [outside(c)]) for c in copies))
    gateway.admin.post(event("gather", list(map(outside, copies)), ["marts.revenue"]))
    assistant = Assistant(gateway.member, budget)

    graph = assistant.pages("get_lineage", RAW)
    check = assistant.pages("check_change", RAW, change="drop")
    found = assistant.pages("search", text="copy", kinds=["DATASET"], limit=100)

    assert (graph[0]["downstream_counts"], graph[0]["upstream_counts"]) == ({"DATASET": 401}, {})
    assert names_in(joined(graph, "downstream")) == [*copies, "lake.marts.revenue"]
    *shown, mark = graph[-1]["downstream"][-1]["reads"]
    assert mark == f"… [{400 - len(shown)} more]"
    assert {page["verdict"] for page in check} == {"BREAKS"}
    assert (
        len({each["name"] for each in joined(check, "breaks")})
        == check[0]["counts"]["breaks"]
        == 802
    )
    assert (sorted(names_in(joined(found, "results"))), found[0]["total"]) == (copies, 400)


def test_a_cursor_is_refused_once_the_list_before_it_has_changed(start):
    gateway = start(mcp={"reply_bytes": 6_000})
    gateway.admin.post(event("j", ["raw.orders"], [outside(f"db.s.t{n}") for n in range(60)]))
    assistant = Assistant(gateway.member)
    cursor = assistant.call("get_lineage", RAW)["next_cursor"]

    gateway.admin.post(event("k", ["raw.orders"], [outside("db.s.a")]))

    assert assistant.failure("get_lineage", RAW, cursor=cursor)["code"] == "CONFLICT"
    assert assistant.failure("get_entity", RAW, cursor=cursor)["code"] == "CONFLICT"
    for tool, name in (("get_lineage", RAW), ("search", None)):
        assert assistant.failure(tool, name, cursor="2")["code"] == "BAD_INPUT"


def test_an_error_that_repeats_its_input_stays_within_the_budget(start):
    assistant = Assistant(start().member)

    assert assistant.failure("get_entity", "x" * 100_000)["error"].endswith("more characters]")
    assert (
        assistant.failure("search", **{f"key{n}": n for n in range(2_000)})["code"] == "BAD_INPUT"
    )
    assert assistant.failure("search", text="a\0")["code"] == "BAD_INPUT"
