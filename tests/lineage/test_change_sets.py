"""Several changes at once: `checkChanges`, and `lakegraph check diff` on top of it."""

import json
import re
from datetime import UTC, datetime, timedelta

import pytest

from tests.harness import lakehouse
from tests.harness.columns import NODE, check, fed, verdicts
from tests.harness.command import invoke, write_config
from tests.harness.events import METASTORE, event
from tests.harness.gateway import ref
from tests.harness.project import ORDERS, REVENUE, project, settings
from tests.harness.stores import only_on
from tests.sources.dbt_project import manifest, write

RAW, CURATED, MARTS = "lake.raw.orders", "lake.curated.orders", "lake.marts.revenue"
CHECKS = f"""query($changes: [ProposedChange!]!, $copies: [ProposedCopy!]) {{
    checkChanges(changes: $changes, copies: $copies) {{ safe
        carriedTags {{ origin {{ path }} into tags }}
        checks {{ safe typeChange doubts column {{ path }} affected {{ node {{ {NODE} }} }}
            breaks {{ node {{ {NODE} }} }} mayBreak {{ node {{ {NODE} }} }} }} }} }}"""


def change(subject, kind, column=None, adapted=(), **types):
    others = [ref(each) for each in adapted]
    return {"ref": ref(subject), "change": kind, "column": column, "adapted": others, **types}


def log_of(folder, *queries):
    yesterday = (datetime.now(UTC) - timedelta(days=1)).isoformat()
    rows = [
        {"query_id": f"q{number}", "query": sql, "created": yesterday, "user": f"u{number}"}
        for number, sql in enumerate(queries)
    ]
    place = {"namespace": METASTORE, "platform": "trino", "sync_interval_seconds": 0}
    return {"kind": "sql", "path": str(write(folder / "log.json", rows)), **place}


@pytest.fixture
def shop(start, tmp_path):
    def shop(*queries):
        file = write(tmp_path / "manifest.json", project())
        log = {"log": log_of(tmp_path, *queries)} if queries else {}
        gateway = start(sources={"shop": {"kind": "dbt", **settings(file)}, **log})
        for name in ("lake", "shop", *log):
            gateway.admin.sync(names=[name])
        return gateway

    return shop


def test_an_adapted_dataset_is_not_reached_and_nor_is_what_lies_beyond_it(shop):
    gateway = shop()
    gateway.admin.post(event("copy", [RAW], [fed("lake.curated.customers", (RAW, "amount", "id"))]))
    gateway.admin.post(event("build", [RAW], [fed(CURATED, (RAW, "amount", "amount"))]))
    changes = [change(RAW, "DROP", "amount", each) for each in ([], [CURATED])]

    whole, adapted = gateway.member.ask(CHECKS, changes=changes)["checks"]

    assert {"build", "curated.orders", "marts.revenue"} < set(verdicts(whole)[0])
    assert verdicts(adapted) == (["copy", "curated.customers"], [])


@only_on("sqlite")
def test_a_change_that_is_not_found_is_null_and_never_safe(shop):
    changes = [change("lake.raw.none", "DROP"), change(RAW, "DROP", "none")]
    reported = {"openLineage": {"namespace": METASTORE, "name": "raw.orders"}}
    changes.append({"ref": reported, "column": "lines", "change": "DROP"})

    checked = shop().member.ask(CHECKS, changes=changes)

    assert [each and each["safe"] for each in checked["checks"]] == [None, None, True]
    assert not checked["safe"]


@only_on("sqlite")
def test_a_widening_breaks_nothing_and_any_other_retype_may(shop):
    cases = [
        (None, "decimal(14,4)", "WIDENING"),
        (None, "decimal(12,4)", "NARROWING"),
        (None, "varchar", "CONVERSION"),
        (None, None, "UNKNOWN"),
        ("int", "bigint", "WIDENING"),
        ("bigint", "smallint", "NARROWING"),
        ("int", "decimal(20,2)", "CONVERSION"),
        ("bigint", "decimal(9,0)", "NARROWING"),
        ("varchar(10)", "varchar(20)", "WIDENING"),
        ("varchar(10)", "varchar(5)", "NARROWING"),
        ("timestamp(6)", "timestamp(3)", "NARROWING"),
        ("date", "timestamp", "CONVERSION"),
        ("double", "real", "NARROWING"),
        ("array(int)", "array(bigint)", "UNKNOWN"),
        ("int", "no such ) type", "CONVERSION"),
    ]
    changes = [change(RAW, "RETYPE", "amount", oldType=a, newType=b) for a, b, _ in cases]

    checks = shop().member.ask(CHECKS, changes=changes)["checks"]

    assert [each["typeChange"] for each in checks] == [expected for _, _, expected in cases]
    for each in checks:
        is_wider = each["typeChange"] == "WIDENING"
        assert (each["safe"], bool(each["affected"]), not each["mayBreak"]) == (is_wider,) * 3


def test_queries_put_only_the_columns_that_they_read_in_doubt(shop):
    member = shop("SELECT day FROM lake.curated.orders", "SELECT ssn FROM curated.customers").member

    assert check(member, "lake.curated.customers", "DROP", "ssn")["doubts"] == [
        "Logged queries in the last 30 days read it: 1."
    ]
    assert check(member, "lake.curated.customers", "DROP", "id")["safe"]


@only_on("sqlite")
def test_a_query_whose_columns_are_unknown_puts_them_all_in_doubt(shop):
    member = shop("INSERT INTO marts.revenue SELECT a b c d FROM curated.customers").member

    doubts = check(member, "lake.curated.customers", "DROP", "id")["doubts"]

    assert "read its table, by columns that are not known: 1." in doubts[0]


def test_the_logged_builds_of_an_adapted_table_are_no_doubt(shop):
    member = shop("INSERT INTO marts.revenue (total) SELECT id FROM curated.customers").member
    changes = [change("lake.curated.customers", "DROP", "id", each) for each in ([], [MARTS])]

    whole, adapted = member.ask(CHECKS, changes=changes)["checks"]

    assert whole["doubts"] and adapted["safe"]


def test_a_copy_carries_the_governed_tags_that_reach_its_origin_from_what_the_caller_sees(shop):
    gateway = shop()
    gateway.admin.mutate("addTags", f"{RAW}.amount", tags=["PII", "money"])
    copies = [
        {"ref": ref(CURATED), "column": each, "into": "new"} for each in ("amount", "id", "no")
    ]

    checked = gateway.member.ask(CHECKS, changes=[], copies=copies)

    assert checked["carriedTags"] == [
        {"origin": {"path": "amount"}, "into": "new", "tags": ["PII"]}
    ]
    assert not checked["safe"]
    assert gateway.analyst.ask(CHECKS, changes=[], copies=copies)["carriedTags"] == []


@pytest.fixture
def diff(tmp_path, lake):
    """Checks a new manifest against that of an installation which has the project loaded."""
    sources = {"log": log_of(tmp_path, *["SELECT total FROM lake.marts.revenue"] * 2)}
    config = write_config(tmp_path, engines={"lake": lakehouse.settings(lake)}, sources=sources)
    old = write(tmp_path / "old/manifest.json", project())
    place = ["--set", f"namespace={METASTORE}", "--config", config]
    assert invoke("sync", "--config", config)[0] == invoke("ingest", "dbt", old, *place)[0] == 0

    def diff(new, *flags):
        write(tmp_path / "new/manifest.json", new)
        return invoke("check", "diff", old, tmp_path / "new", *place, "--group", "staff", *flags)

    return diff


def edited(model, old, new):
    return model | {"compiled_code": model["compiled_code"].replace(old, new)}


def test_the_text_names_what_breaks_with_its_owners_and_readers(diff):
    status, printed = diff(project(edited(REVENUE, "AS total", "AS gross")))

    assert status == 1
    assert printed.splitlines() == [
        "May break: lake.marts.revenue.total, renamed to gross",
        "  May break: dashboard exposure.shop.board (dbt); direct; owners: finance",
        "  Read by: 2 people (2 queries) in the last 7 days",
        "  Owners to tell: finance",
        "  Logged queries in the last 30 days read it: 2.",
        "1 change (may break: 1).",
    ]


def test_the_exit_status_is_that_of_check_and_nothing_is_stored(diff, tmp_path):
    unread = project(edited(ORDERS, "SELECT id, amount", "SELECT amount"))
    broken = project(edited(ORDERS, "id, amount,", "id,"))
    logic = project(edited(ORDERS, "'paid'", "'open'"))

    assert diff(project())[0] == 0
    assert diff(unread)[0] == 0 and "nobody in the 1 day observed" in diff(unread)[1]
    assert (diff(broken)[0], diff(broken, "--allow-maybe")[0]) == (1, 1)
    assert (diff(logic)[0], diff(logic, "--allow-maybe")[0]) == (1, 0)
    assert diff(broken, "--allow-maybe", "--set", "namespace=trino://other")[0] == 1
    assert diff(logic, "--allow-maybe", "--set", "namespace=trino://other")[0] == 2
    flags = ["--config", tmp_path / "lakegraph.toml", "--group", "staff"]
    assert "curated.orders" in invoke("check", "drop", RAW, "id", *flags)[1]


def test_json_has_each_change_with_its_check(diff):
    status, printed = diff(project(edited(ORDERS, "id, amount,", "id,")), "--format", "json")

    report = json.loads(printed)
    dropped = report["changes"][0]
    assert (report["exitStatus"], status, dropped["verdict"]) == (1, 1, "BREAKS")
    assert (dropped["column"], dropped["stillUsedBy"]) == ("amount", [MARTS])
    assert verdicts(dropped["check"]) == (["marts.revenue"], ["board"])


def test_names_stay_text_in_markdown_and_in_its_graph(diff, tmp_path):
    name = 'x"] --> y[`z` | <img src=x> @all\n```\n[a](b)'
    events = [event("j", [CURATED], [{"namespace": "pg://db", "name": name}])]
    invoke(
        "ingest",
        "openlineage",
        write(tmp_path / "e.json", events),
        "--config",
        tmp_path / "lakegraph.toml",
    )

    _, printed = diff(project(edited(ORDERS, "'paid'", "'open'")), "--format", "markdown")

    table, _, graph = printed.partition("```mermaid\n")
    (row,) = [line for line in table.splitlines() if "img" in line]
    assert len(re.findall(r"(?<!\\)\|", row)) == 6
    assert not re.search("img|@all", re.sub(r"(`+) .*? \1(?!`)", "", row))
    labels = re.findall(r'n\d+\["(.*)"\]:::', graph)
    assert any("img" in each for each in labels) and graph.count("```") == 1
    assert all(re.fullmatch(r"(?:[\w .,-]|#\d+;)*", each) for each in labels)


def test_a_report_of_many_changes_fits_in_a_comment(diff, tmp_path):
    columns = ", ".join(f"1 AS {'c' * 300}{n}" for n in range(400))
    write(tmp_path / "old/manifest.json", project(edited(REVENUE, "day,", f"day, {columns},")))

    status, printed = diff(project(), "--format", "markdown")

    assert status == 2 and "And 375 more" in printed and len(printed) < 20_000


@pytest.mark.parametrize(
    ("new", "cause"),
    [
        (project(REVENUE | {"compiled_code": None}), "is not compiled: 'model.shop.revenue'"),
        (json.dumps(project())[:900], "The JSON is cut short or damaged"),
        (manifest(ORDERS, adapter_type="trino", project_name="other"), "different projects"),
        (manifest(ORDERS), "different adapters: trino and postgres"),
    ],
)
def test_a_version_that_cannot_be_compared_exits_with_2_and_the_cause(diff, new, cause):
    status, printed = diff(new)

    assert status == 2 and cause in printed
