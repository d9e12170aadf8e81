"""What a planned change breaks, over GraphQL and from the command line."""

import shutil

import pytest

from tests.harness import lakehouse
from tests.harness.columns import CHECK, check, fed, verdicts
from tests.harness.command import invoke, running, write_config
from tests.harness.events import METASTORE, event, outside
from tests.harness.gateway import ref
from tests.harness.project import project, settings
from tests.harness.stores import only_on
from tests.sources.dbt_project import write

RAW, CURATED = "lake.raw.orders", "lake.curated.orders"


@pytest.fixture
def shop(start, tmp_path):
    file = write(tmp_path / "manifest.json", project())
    gateway = start(sources={"shop": {"kind": "dbt", **settings(file)}})
    for name in ("lake", "shop"):
        gateway.admin.sync(names=[name])
    return gateway


@pytest.fixture
def config(tmp_path, lake):
    """Of an installation that has the project loaded."""
    file = write_config(tmp_path, engines={"lake": lakehouse.settings(lake)})
    manifest = write(tmp_path / "manifest.json", project())
    assert invoke("sync", "--config", file)[0] == 0
    loaded = invoke("ingest", "dbt", manifest, "--set", f"namespace={METASTORE}", "--config", file)
    assert loaded[0] == 0
    return file


@pytest.mark.parametrize(
    ("change", "column", "breaks", "may_break"),
    [
        ("DROP", None, ["board", "curated.orders", "marts.revenue"], []),
        ("RENAME", "amount", ["curated.orders", "marts.revenue"], ["board"]),
        ("RENAME", "id", ["curated.orders"], []),
        ("RETYPE", "id", [], ["curated.orders"]),
        ("DROP", "status", ["board", "curated.orders", "marts.revenue"], []),
        ("DROP", "lines", [], []),
    ],
)
@only_on("sqlite")
def test_what_is_known_to_depend_breaks_and_the_rest_may(shop, change, column, breaks, may_break):
    checked = check(shop.member, RAW, change, column)

    assert verdicts(checked) == (breaks, may_break)
    assert checked["safe"] == (not breaks and not may_break)


def test_each_breakage_has_its_columns_and_its_nearest_owners(shop):
    shop.admin.mutate("addOwners", "lake.marts", owners=[{"kind": "USER", "name": "ann"}])

    checked = check(shop.member, f"{RAW}.amount", "RENAME")

    assert [(each["columns"], each["owners"]) for each in checked["breaks"]] == [
        (["amount"], [{"name": "sales"}]),
        (["total"], [{"name": "ann"}]),
    ]
    assert sorted(owner["name"] for owner in checked["owners"]) == ["ann", "finance", "sales"]


def test_a_job_that_only_reads_and_a_hidden_table_are_counted(gateway):
    source = outside("a")
    gateway.admin.post(
        event("report", [source]), event("load", [source], [fed("raw.orders", (source, "x", "id"))])
    )
    gateway.admin.mutate("addOwners", RAW, owners=[{"kind": "USER", "name": "ann"}])

    checked = check(gateway.analyst, {"name": "postgres.a"}, "DROP", "x")

    assert verdicts(checked) == (["?", "?"], ["report"])
    assert checked["owners"] == []
    assert [each["columns"] for each in checked["breaks"]] == [[], []]


def test_a_check_that_is_cut_short_is_not_safe(start):
    gateway = start(limits={"lineage_nodes": 1})
    gateway.admin.post(event("j", ["raw.orders"], [outside("a")]))

    checked = check(gateway.member, RAW, "DROP")

    assert (checked["truncated"], checked["safe"]) == (True, False)


def test_a_subject_that_is_hidden_is_null_and_one_that_is_no_dataset_is_refused(shop):
    assert check(shop.analyst, RAW, "DROP") is None
    assert shop.member.error(CHECK, ref=ref("lake.raw"), change="DROP")["code"] == "BAD_INPUT"


@pytest.mark.parametrize(
    ("arguments", "status", "printed"),
    [
        (
            ["rename", RAW, "amount"],
            1,
            "lake.marts.revenue (delta-lake); 2 steps away; columns: total",
        ),
        (["rename", RAW, "amount", "--allow-maybe"], 1, "Owners to tell: @sales, finance"),
        (["retype", RAW, "id"], 1, "May break (1):"),
        (["retype", RAW, "id", "--allow-maybe"], 0, "May break (1):"),
        (["drop", RAW, "lines"], 0, "Nothing is known to depend on it."),
        (["drop", RAW, "amuont"], 2, "no such column"),
        (["drop", "lake.raw.odrers"], 2, "No dataset that you can see is called"),
    ],
)
def test_the_command_prints_the_check_and_exits_by_it(config, arguments, status, printed):
    code, output = invoke("check", *arguments, "--config", config, "--group", "staff")

    assert printed in " ".join(output.split())
    assert code == status


def test_the_command_asks_a_server_as_the_holder_of_a_token(config, tmp_path, monkeypatch):
    def ask(*user):
        monkeypatch.setenv("LAKEGRAPH_TOKEN", invoke("token", *user, "--config", config)[1])
        return invoke("check", "drop", RAW, "id", "--url", server.url)

    with running(tmp_path, "serve") as server:
        code, output = ask("ann", "--group", "staff")
        assert (code, CURATED in output) == (1, True)
        assert ask("analyst")[0] == 2
    code, output = invoke("check", "drop", RAW, "--url", server.url)
    assert (code, "No gateway answered" in output) == (2, True)


def test_an_empty_workspace_and_a_column_that_cannot_be_verified_are_in_doubt(gateway):
    empty = check(gateway.member, RAW, "DROP")
    gateway.admin.post(event("j", [outside("a")], [fed(outside("b"), (outside("a"), "x", "x"))]))
    misspelt = check(gateway.member, {"name": "postgres.a"}, "DROP", "z")

    assert (empty["safe"], "no lineage" in empty["doubts"][0]) == (False, True)
    assert (misspelt["safe"], "could not be checked" in misspelt["doubts"][0]) == (False, True)


def test_sql_that_was_not_understood_is_not_overruled_by_another_source(start, tmp_path):
    script = write(tmp_path / "a.sql", "INSERT INTO curated.orders SELECT ?! FROM raw.orders")
    manifest = write(tmp_path / "manifest.json", project())
    sql = {"kind": "sql", "platform": "trino", **settings(script)}
    gateway = start(sources={"shop": {"kind": "dbt", **settings(manifest)}, "etl": sql})
    gateway.admin.sync()

    assert "curated.orders" in verdicts(check(gateway.member, RAW, "DROP", "lines"))[1]


def test_a_table_that_the_engine_dropped_no_longer_breaks(gateway, lake):
    gateway.admin.sync()
    gateway.admin.post(event("j", ["raw.orders"], ["marts.revenue", "curated.orders"]))
    shutil.rmtree(lake / "marts" / "revenue")
    gateway.admin.sync()

    assert verdicts(check(gateway.member, RAW, "DROP")) == (["curated.orders", "j"], [])
