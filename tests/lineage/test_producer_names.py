"""One dataset or job stays one under the names that real producers give it."""

import json
from itertools import permutations

import pytest

from tests.harness.columns import fed, impact, mappings
from tests.harness.events import arrows, at, dataset, event, job, jobs, outside
from tests.harness.renames import changed, rename
from tests.harness.stores import only_on

pytestmark = only_on("sqlite")
GLUE, ATHENA = "arn:aws:glue:eu-west-1:000000000000", "awsathena://athena.eu-west-1.amazonaws.com"


def linked(name, namespace, link):
    return dataset(name, namespace, symlinks={"identifiers": [link | {"type": "TABLE"}]})


def s3(path):
    return dataset(path, "s3://files")


def reported(client):
    return [name for name in client.listed("DATASET") if not name.startswith("lake.")]


def hits(client, text):
    query = "query($t: String!) { search(text: $t) { nodes { entity { qualifiedName } } } }"
    return [node["entity"]["qualifiedName"] for node in client.ask(query, t=text)["nodes"]]


def with_log(start, tmp_path, *queries, platform="snowflake"):
    rows = [{"time": at(hour), "user": "etl", "query": sql} for hour, sql in enumerate(queries)]
    (file := tmp_path / "log.jsonl").write_text("\n".join(map(json.dumps, rows)))
    admin = start(sources={"log": {"kind": "sql", "path": file, "platform": platform}}).admin
    admin.sync()
    return admin


SAME = {
    "a partition": (s3("wind/gusts"), s3("wind/gusts/day=2026-03-01/hour=1")),
    "a dated folder": (s3("in/2026-03-01/"), s3("in/2026-03-02")),
    "folders by year, month and day": (s3("in/2026/03/01/00"), s3("in")),
    "a date in the middle": (s3("in/20260301/orders"), s3("in/20260302/orders/part-0001.orc")),
    "a dated file": (s3("in/orders_2026-03-01.csv"), s3("in/orders_2026-03-02.csv")),
    "a shard": (dataset("p.d.events_20260301", "bigquery"), dataset("p.d.events_*", "bigquery")),
    "a Snowflake host": (
        dataset("FARM.CORE.HIVES", "snowflake://acme-bees.snowflakecomputing.com:443"),
        dataset('"FARM"."CORE"."HIVES"', "snowflake://acme-bees"),
    ),
    "Glue and Athena": (
        linked("wh/sites", "s3://files", dataset("table/geo/sites", GLUE)),
        linked("AwsDataCatalog.geo.sites", ATHENA, s3("/wh/sites/")),
    ),
    "PostgreSQL without quotes": (outside("p.dock.Calls"), outside('p.dock."calls"')),
}
DIFFERENT = {
    "folders below a date": (s3("in/2026-03-01/orders"), s3("in/2026-03-01/users")),
    "tables' folders with a date": (s3("wh/events_20260301"), s3("wh/events_20260302")),
    "numbered folders": (s3("tenants/2026"), s3("tenants/2027")),
    "numbered tables": (dataset("p.d.top_100", "bigquery"), dataset("p.d.top_200", "bigquery")),
    "PostgreSQL with quotes": (outside('p.dock."Calls"'), outside("p.dock.calls")),
}


@pytest.mark.parametrize("case", [*SAME, *DIFFERENT])
def test_a_written_name_leads_to_a_read_one_only_if_they_are_one_dataset(gateway, case):
    written, read = (SAME | DIFFERENT)[case]
    admin = gateway.admin
    admin.post(
        event("w", [outside("a.b.first")], [written]), event("r", [read], [outside("a.b.z")])
    )

    assert ("a.b.z" in impact(admin, {"name": "a.b.first"})) == (case in SAME)
    assert len(reported(admin)) == (3 if case in SAME else 4)


def test_a_daily_job_has_one_input_and_one_output_with_one_name_each(gateway):
    days = [f"2026-03-{day:02}/" for day in range(1, 29)]
    gateway.admin.post(*(event("j", [s3(f"in/{d}")], [s3(f"out/{d}")], run=d) for d in days))

    assert arrows(gateway.admin, {"name": "files/in"}) == ["files/in > j", "j > files/out"]
    found = gateway.admin.get({"name": "s3://files/out/2026-03-05"}, "aliases { name }", "Dataset")
    assert found == {"aliases": [{"name": "s3://files/out"}]}


def test_two_datasets_of_one_name_are_told_apart_by_their_host(gateway):
    places = ("postgres://one:5432", "postgres://two.example:6432", "kafka://broker:9092", "mssql")
    gateway.admin.post(event("j", [dataset("a.b.c", at) for at in places], [s3("x")]))

    query = "{ entities(kinds: [DATASET]) { nodes { ... on ExternalDataset { host } } } }"
    hosts = [node["host"] for node in gateway.admin.ask(query)["nodes"] if node]
    assert sorted(hosts, key=str) == [None, None, "broker", "one", "two.example:6432"]


def test_quoted_columns_and_short_names_in_a_facet_are_the_inputs_own(gateway):
    cargo = outside("p.dock.cargo", schema={"fields": [{"name": '"tonnes"'}]})
    link = (outside("dock.cargo"), '"tonnes"', "total")
    gateway.admin.post(event("j", [cargo], [fed(outside("p.port.sums"), link)]))

    assert gateway.admin.columns({"name": "p.dock.cargo"}) == ["tonnes"]
    assert mappings(gateway.admin, {"name": "p.port.sums"}) == [
        "p.dock.cargo.tonnes > p.port.sums.total"
    ]


def test_flinks_own_name_for_a_topic_is_no_topic(gateway):
    broker = "kafka://gate:9092"
    gateway.admin.post(event("j", [linked("swipes", broker, dataset("cat.db.swipes_in", broker))]))

    assert reported(gateway.admin) == ["swipes"]


@pytest.mark.parametrize("is_child_first", [False, True])
def test_a_parent_that_is_named_otherwise_is_found_by_its_run(gateway, is_child_first):
    child = event("night_load.write", [outside("a")], [outside("b")], parent="harbour_app")
    child["run"]["facets"]["parent"]["root"] = {"run": {"runId": "p"}, "job": job("harbour-app")}
    for each in sorted(
        [event("night_load", run="p"), child], key=child.__ne__, reverse=not is_child_first
    ):
        gateway.admin.post(each)

    assert gateway.admin.listed("DATA_FLOW", field="name") == ["night_load"]
    found = jobs(gateway.admin, "flow { name } runs { nodes { parent { runId } } }")
    assert found["night_load.write"]["flow"] == {"name": "night_load"}
    assert found["night_load.write"]["runs"]["nodes"] == [{"parent": {"runId": "p"}}]


def test_a_new_jobs_overwrite_retires_the_old_writer_unless_they_take_turns(gateway):
    admin, tides = gateway.admin, changed(outside("p.port.tides"), "OVERWRITE")
    admin.post(event("old", [], [tides], hour=1), event("new", [], [tides], hour=2))
    assert arrows(admin, {"name": "p.port.tides"}) == ["new > p.port.tides"]

    admin.post(event("old", [], [tides], hour=3), event("new", [], [tides], hour=4))
    assert len(arrows(admin, {"name": "p.port.tides"})) == 2


@pytest.mark.parametrize("how", ["path", "subset", "sql"])
def test_jobs_that_overwrite_their_own_partitions_both_stay(gateway, how):
    for hour, name in enumerate(("east", "west")):
        output = changed(s3(f"sales/region={name}" if how == "path" else "sales"), "OVERWRITE")
        output |= {"outputFacets": {"subset": {}}} if how == "subset" else {}
        sql = {"sql": {"query": "INSERT OVERWRITE sales PARTITION (region = 'x') SELECT 1"}}
        gateway.admin.post(event(name, [], [output], hour, **sql if how == "sql" else {}))

    assert len(arrows(gateway.admin, {"name": "files/sales"})) == 2


def test_a_dropped_dataset_leaves_search_until_it_is_written_again(gateway):
    admin, slabs = gateway.admin, outside("q.yard.slabs")
    fill = event("fill", [], [slabs], hour=1)
    admin.post(fill)
    assert hits(admin, "slabs") == ["q.yard.slabs"]

    admin.post(event("drop", [], [changed(slabs, "DROP")], hour=2), fill)
    assert hits(admin, "slabs") == reported(admin) == []

    admin.post(event("fill", [], [slabs], hour=3))
    assert hits(admin, "slabs") == reported(admin) == ["q.yard.slabs"]


@pytest.mark.parametrize(("path", "last"), [("abc", "c"), ("aba", "a"), ("abca", "a")])
def test_a_chain_or_cycle_of_renames_ends_right_in_any_order(gateway, path, last):
    admin = gateway.admin
    for number, order in enumerate(permutations(range(len(path)))):
        tables = [outside(f"db.s{number}.{name}") for name in path]
        built = tables[0] | {"facets": {"schema": {"fields": [{"name": "gust"}]}}}
        events = [event(f"j{number}", [], [built])]
        events += [rename(tables[i - 1], tables[i], i) for i in range(1, len(path))]
        for index in order:
            admin.post(events[index])

        name = f"db.s{number}.{last}"
        assert [each for each in reported(admin) if f".s{number}." in each] == [name]
        assert arrows(admin, {"name": name}) == [f"j{number} > {name}"]
        assert admin.columns({"name": name}) == ["gust"]


def test_dbts_temporary_relations_in_events_are_passed_through(gateway):
    building, model = outside("db.m.takings__dbt_tmp"), outside("db.m.takings")
    link = (outside("db.s.tickets"), "price", "total")
    gateway.admin.post(
        event("build", [link[0]], [fed(building, link)]),
        event("merge", [building], [fed(model, (building, "total", "total"))], hour=1),
        event("tidy", [], [changed(building, "DROP")], hour=2),
    )

    assert reported(gateway.admin) == ["db.m.takings", "db.s.tickets"]
    assert impact(gateway.admin, {"name": "db.s.tickets"}, "price")["db.m.takings"] == ["total"]


@pytest.mark.parametrize(
    "ending",
    [
        ["insert into d.m.takings (total) select total from d.m.takings__dbt_tmp"],
        [
            "alter table d.m.takings rename to d.m.takings__dbt_backup",
            "alter table d.m.takings__dbt_tmp rename to d.m.takings",
            "drop table if exists d.m.takings__dbt_backup",
        ],
    ],
)
def test_dbts_temporary_relations_in_a_log_are_passed_through(start, tmp_path, ending):
    build = "create table d.m.takings__dbt_tmp as select sum(price) total from d.s.tickets"
    admin = with_log(start, tmp_path, build, *ending, "drop table if exists d.m.takings__dbt_tmp")

    assert reported(admin) == ["d.m.takings", "d.s.tickets"]
    assert impact(admin, {"name": "d.s.tickets"}, "price")["d.m.takings"] == ["total"]


def test_a_logs_renames_carry_lineage_and_a_replaced_view_loses_its_old_columns(start, tmp_path):
    admin = with_log(
        start,
        tmp_path,
        "CREATE TABLE g.m.draft AS SELECT s.id, s.mail FROM g.d.signups s",
        "CREATE VIEW g.m.v AS SELECT d.id, d.mail FROM g.m.draft d",
        "CREATE OR REPLACE VIEW g.m.v AS SELECT d.mail FROM g.m.draft d",
        "ALTER TABLE g.m.draft RENAME TO g.m.members",
        "ALTER TABLE g.m.members RENAME COLUMN mail TO reach",
    )

    assert reported(admin) == ["g.d.signups", "g.m.members", "g.m.v"]
    assert admin.columns({"name": "g.m.members"}) == ["id", "reach"]
    assert admin.columns({"name": "g.m.v"}) == ["mail"]
    reached = impact(admin, {"name": "g.d.signups"}, "mail")
    assert (reached["g.m.members"], reached["g.m.v"]) == (["reach"], ["mail"])
