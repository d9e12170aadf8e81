"""Procedures and tasks as jobs, and the expressions of column mappings, through the API."""

import pytest

from tests.harness.columns import check, fed, impact, verdicts
from tests.harness.events import event
from tests.harness.gateway import names
from tests.harness.stores import only_on
from tests.lineage.test_sql import MART, load, log  # noqa: F401

FARM = """
USE SCHEMA farm.etl;
CREATE STREAM farm.raw.changes ON TABLE farm.raw.feed;
CREATE PROCEDURE load_hives() RETURNS text AS $$ BEGIN
  IF (EXISTS (SELECT 1 FROM farm.etl.locks WHERE held)) THEN RETURN 'busy'; END IF;
  INSERT INTO farm.core.hives (kg) SELECT grams / 1000 FROM farm.raw.changes;
  INSERT INTO farm.core.yards (name) SELECT title FROM farm.raw.sites;
  TRUNCATE TABLE farm.etl.inbox;
END $$;
CREATE TASK nightly SCHEDULE = 'USING CRON 0 2 * * * UTC' AS CALL load_hives();
CREATE TASK weigh AFTER nightly AS
  INSERT INTO farm.mart.total (kg) SELECT sum(kg) FROM farm.core.hives;
CREATE FUNCTION twice(n int) RETURNS int AS 'n * 2';
"""
NAMES = "{ nodes { name } }"
JOB = f"""schedule sql codeLocation {{ path }} flow {{ name }}
    inputs {NAMES} outputs {NAMES} calls {NAMES} calledBy {NAMES}"""
MAPPINGS = "lineage { edges { columns { fromColumn toColumn expression } } }"


@pytest.fixture
def farm(start, tmp_path):
    script = tmp_path / "farm.sql"
    source = {"kind": "sql", "path": script, "platform": "snowflake", "sync_interval_seconds": 0}
    gateway = start(sources={"farm": source})

    def farm(text=FARM):
        script.write_text(text)
        gateway.admin.sync(names=["farm"])
        return gateway.member

    return farm


def jobs_of(client):
    found = client.ask(
        f"{{ entities(kinds: [DATA_JOB]) {{ nodes {{ qualifiedName ... on DataJob {{ {JOB} }} "
        f"}} }} }}"
    )
    return {each["qualifiedName"]: each for each in found["nodes"]}


def expressions(client, subject):
    edges = client.get(subject, MAPPINGS, "Traceable")["lineage"]["edges"]
    found = (each for edge in edges for each in edge["columns"] or ())
    return {(each["fromColumn"], each["toColumn"]): each["expression"] for each in found}


def test_procedures_and_tasks_are_jobs_with_their_tables_and_calls(farm):
    jobs = jobs_of(farm())
    procedure, nightly, weigh = (jobs[f"farm.etl.{n}"] for n in ("load_hives", "nightly", "weigh"))

    assert len(jobs) == 3
    assert names(procedure["inputs"]) == ["locks", "changes", "sites"]
    assert names(procedure["outputs"]) == ["hives", "yards", "inbox"]
    assert (names(nightly["calls"]), names(procedure["calledBy"])) == (["load_hives"], ["nightly"])
    assert (nightly["schedule"], weigh["schedule"]) == ("USING CRON 0 2 * * * UTC", "AFTER nightly")
    assert (weigh["flow"], weigh["codeLocation"]) == ({"name": "farm.etl"}, {"path": "farm.sql"})
    assert weigh["sql"].startswith("INSERT INTO farm.mart.total")


@only_on("sqlite")
def test_a_change_reaches_only_the_outputs_that_a_procedure_makes_from_it(farm):
    member = farm()

    assert set(impact(member, {"name": "farm.raw.feed"})) == {
        "farm.raw.changes",
        "farm.core.hives",
        "farm.mart.total",
    }
    assert set(impact(member, {"name": "farm.raw.sites"}, "title")) == {"farm.core.yards"}
    assert not check(member, {"name": "farm.etl.locks"}, "DROP", "held")["safe"]
    assert "farm.etl.load_hives" in verdicts(check(member, {"name": "farm.etl.locks"}, "DROP"))[0]


def test_an_edit_retires_what_a_procedure_no_longer_does_even_with_a_call_that_is_not_followed(
    farm,
):
    farm()
    member = farm(
        FARM.replace("farm.raw.sites", "farm.raw.plots").replace("CALL load_hives", "CALL other")
    )
    jobs = jobs_of(member)

    assert names(jobs["farm.etl.load_hives"]["inputs"]) == ["locks", "changes", "plots"]
    assert names(jobs["farm.etl.load_hives"]["calledBy"]) == []


def test_a_mapping_has_its_expression_and_an_edit_replaces_it(farm):
    hives = {"name": "farm.core.hives"}

    assert expressions(farm(), hives)["grams", "kg"] == "grams / 1000"
    assert expressions(farm(FARM.replace("grams / 1000", "grams")), hives)["grams", "kg"] == "grams"


@only_on("sqlite")
def test_an_export_reaches_the_external_table_over_its_folder(farm):
    member = farm(
        """COPY INTO 's3://barn/out/hives/day=1' FROM farm.core.hives;
        CREATE EXTERNAL TABLE farm.lake.hives (kg int) LOCATION = 's3://barn/out/hives/';
        CREATE VIEW farm.lake.heavy AS SELECT kg FROM farm.lake.hives"""
    )

    assert set(impact(member, {"name": "farm.core.hives"})) == {
        "farm.lake.hives",
        "farm.lake.heavy",
    }


REVENUE = "INSERT INTO marts.revenue (day, total) SELECT day, amount * 1.19 FROM curated.orders"


def test_an_expression_from_a_log_or_an_event_has_no_literal(load):  # noqa: F811
    gateway = load(a_jsonl=log(("ann", REVENUE)))
    copy = "INSERT INTO curated.orders (amount) SELECT amount - 42 FROM raw.orders"
    run = event("copy", ["raw.orders"], ["curated.orders"])
    run["job"]["facets"] = {"sql": {"query": copy}}
    gateway.admin.post(run)

    assert expressions(gateway.member, "lake.curated.orders") == {
        ("day", "day"): "day",
        ("amount", "total"): "amount * ?",
        ("amount", "amount"): "amount - ?",
    }


@only_on("sqlite")
def test_a_mapping_that_no_sql_gave_has_no_expression(gateway):
    gateway.admin.sync()
    gateway.admin.post(
        event("j", ["raw.orders"], [fed("curated.orders", ("raw.orders", "id", "id"))])
    )

    assert expressions(gateway.member, "lake.curated.orders") == {("id", "id"): None}
