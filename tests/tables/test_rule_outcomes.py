"""Who is told how a rule went, when its column is gone or its values are masked."""

import shutil
from uuid import uuid4

import pytest

from tests.catalog.test_quality_config import save
from tests.connections.conftest import shop  # noqa: F401
from tests.connections.managing import serve_directly
from tests.harness.lakehouse import create_table
from tests.harness.stores import only_on
from tests.tables.asking import outcomes, rules, run_rules, runs, summary
from tests.tables.test_runs import _people, scheduled_run  # noqa: F401

PEOPLE = "SELECT * FROM (VALUES (1, 'ann'), (2, 'bob')) AS t (id, name)"
HAS_ID = {"notNull": {"column": "id"}}
GUESS = {"acceptedValues": {"column": "name", "values": ["ann", "bob"]}}
IS_LARGE = {"range": {"column": "amount", "min": "100"}}
PROBE = "SHOW SCHEMAS FROM delta"


def latest(client, table):
    return {name: status for name, (status, _) in outcomes(runs(client, table)[0]).items()}


@pytest.mark.parametrize("columns", [{"id": "long", "net": "long"}, {"id": "long"}])
def test_a_failing_rule_errs_for_all_who_saw_its_column_once_that_is_renamed_or_dropped(
    on_lake, lake, columns
):
    table = on_lake.create("t", "SELECT CAST(1 AS bigint) AS id, 5 AS amount")
    grants = [
        {"groups": ["staff"], "tables": ["*"]},
        {"users": ["analyst"], "tables": ["*"], "hide_columns": ["amount"]},
    ]
    admin = on_lake.start({"grants": grants})
    assert run_rules(admin, table, id=HAS_ID, large=IS_LARGE)["status"] == "FAILED"

    create_table(lake, "made/t", **columns)

    errored = {"status": "ERRORED", "passed": 1, "errored": 1}
    assert summary(on_lake.gateway.member, table) == summary(admin, table) == errored
    assert summary(on_lake.gateway.analyst, table) == {"status": "PASSED", "passed": 1}


def test_a_rule_errs_for_those_who_saw_it_once_the_table_that_it_refers_to_is_dropped(
    on_lake, lake
):
    table, other = (on_lake.create(name, "SELECT 1 AS id, 1 AS ssn") for name in ("t", "other"))
    grants = [
        {"groups": ["staff"], "tables": ["*"]},
        {"users": ["analyst"], "tables": ["made.t"]},
        {"users": ["analyst"], "tables": ["made.other"], "hide_columns": ["ssn"]},
    ]
    admin = on_lake.start({"grants": grants})
    readers = on_lake.gateway.member, on_lake.gateway.analyst
    admin.sync()
    run_rules(admin, table, known={"references": {"column": "id", "to": other, "toColumn": "ssn"}})
    assert [summary(each, table)["status"] for each in readers] == ["PASSED", None]

    shutil.rmtree(lake / "made/other")
    admin.sync()

    assert [summary(each, table)["status"] for each in readers] == ["ERRORED", None]


@pytest.mark.parametrize("columns", ["1 AS id, 5 AS net", "1 AS id"])
def test_on_trino_a_failing_rule_errs_for_all_who_saw_it_once_its_column_is_gone(
    on_trino, trino, table_rule, columns
):
    table = on_trino.create("t", "SELECT 1 AS id, 5 AS amount")
    hiding = {"user": "some", "schema": on_trino.schema, "privileges": ["SELECT"]}
    table_rule(hiding | {"columns": [{"name": "amount", "allow": False}]}, PROBE)
    admin = on_trino.start(policy={"visibility_ttl_seconds": 0.01})
    reader, some = on_trino.user("keeper"), on_trino.user("some", "platform_admin")
    run_rules(admin, table, id=HAS_ID, large=IS_LARGE)
    assert summary(reader, table)["status"] == "FAILED"

    trino.run(f"DROP TABLE delta.{on_trino.schema}.t")
    on_trino.create("t", f"SELECT {columns}")

    assert summary(reader, table) == {"status": "ERRORED", "passed": 1, "errored": 1}
    assert summary(some, table) == {"status": "PASSED", "passed": 1}


@pytest.mark.parametrize("engine", [{}, {"identity": "impersonate"}])
def test_on_trino_a_masked_editor_learns_nothing_from_a_guess_that_another_runs(
    on_trino, table_rule, engine
):
    table = on_trino.create("t", PEOPLE)
    rule = {"user": "some", "schema": on_trino.schema, "privileges": ["SELECT"]}
    table_rule(rule | {"columns": [{"name": "name", "mask": "'***'"}]}, PROBE)
    admin = on_trino.start(engine | {"quality_user": "everything"})
    some = on_trino.user("some", "steward")
    save(some, table, rules(id=HAS_ID, guess=GUESS), schedule="0 6 * * *")
    withheld = {"id": "PASSED", "guess": "WITHHELD"}

    scheduled_run(on_trino.gateway, admin, table)
    assert latest(some, table) == withheld
    assert outcomes(run_rules(admin, table)) == {"id": ("PASSED", 0), "guess": ("PASSED", 0)}
    assert (latest(some, table), runs(some, table)[0]["status"]) == (withheld, "WITHHELD")
    assert summary(some, table) == {"status": "WITHHELD", "passed": 1, "withheld": 1}

    # Their own run is on their own values, and speaks for nobody else's.
    assert outcomes(run_rules(some, table))["guess"] == ("FAILED", 2)
    assert latest(admin, table) == withheld
    assert summary(admin, table) == {"status": "PASSED", "passed": 2}
    assert summary(some, table) == {"status": "FAILED", "passed": 1, "failed": 1}


def test_on_trino_no_outcome_shows_past_a_row_filter_or_a_view_of_ones_own_rows(
    on_trino, trino, table_rule
):
    schema = f"delta.{on_trino.schema}"
    filtered, plain = (on_trino.create(name, PEOPLE) for name in ("filtered", "plain"))
    views = {
        "as_reader": f"SECURITY INVOKER AS SELECT * FROM {schema}.filtered",
        "as_owner": f"AS SELECT * FROM {schema}.filtered",
        "own_rows": f"AS SELECT * FROM {schema}.plain WHERE name <> current_user",
    }
    for name, definition in views.items():
        trino.run(f"CREATE VIEW {schema}.{name} {definition}")
    rule = {"user": "some", "schema": on_trino.schema, "privileges": ["SELECT"]}
    table_rule(rule | {"table": "filtered", "filter": "id = 1"}, PROBE, rule)
    admin, some = on_trino.start(), on_trino.user("some")
    for table in (filtered, plain, *map(on_trino.path, views)):
        run_rules(admin, table, size={"rowCount": {"maxRows": 1}})

    listing = "tables { nodes { name qualitySummary { status } } }"
    tables = some.get(schema, listing, "Schema")["tables"]["nodes"]

    assert {each["name"]: each["qualitySummary"]["status"] for each in tables} == {
        **dict.fromkeys(["plain", "as_owner"], "FAILED"),
        **dict.fromkeys(["filtered", "as_reader", "own_rows"], "WITHHELD"),
    }


@only_on("postgresql")
def test_on_postgresql_no_outcome_shows_past_row_security(gateway, shop):  # noqa: F811
    owner, reader = (f"{name}_{uuid4().hex[:8]}" for name in ("owner", "reader"))
    shop.run(f"""
        CREATE ROLE {owner} BYPASSRLS; CREATE ROLE {reader};
        CREATE TABLE sales.open AS SELECT 1 AS id;
        CREATE VIEW sales.through WITH (security_invoker) AS SELECT id FROM sales.orders;
        GRANT USAGE ON SCHEMA sales TO {owner}, {reader};
        GRANT SELECT ON sales.orders, sales.open, sales.through TO {owner}, {reader};
        ALTER TABLE sales.orders ENABLE ROW LEVEL SECURITY;
        CREATE POLICY small ON sales.orders USING (id = 1);
    """)
    settings = shop.settings | {"identity": "impersonate"}
    serve_directly(gateway.admin, "shop", "postgresql", settings, None)
    tables = [f"shop.sales.{name}" for name in ("open", "orders", "through")]
    for table in tables:
        run_rules(gateway.user(owner, "steward"), table, id=HAS_ID)

    statuses = [summary(gateway.user(reader), table)["status"] for table in tables]

    assert statuses == ["PASSED", "WITHHELD", "WITHHELD"]
