"""The copy of configs and results in Delta tables, on a real Trino."""

import json

import pytest

from lakegraph.quality import export
from lakegraph.quality.export_rows import Backlog
from lakegraph.store.tables import relations
from tests.catalog.test_quality_config import save
from tests.harness.command import invoke, write_config
from tests.harness.lakehouse import urn
from tests.services.process import eventually
from tests.services.warehouse import engine_settings
from tests.tables.asking import rules, run_rules

ORDERS = "delta.curated.orders"
STATUS = "{ qualityStorages { ready problems pendingCount } }"


@pytest.fixture
def storage(on_trino, trino, monkeypatch):
    for pause in ("POLL_SECONDS", "RETRY_SECONDS"):
        monkeypatch.setattr(export, pause, 0.2)
    place = {"catalog": "delta", "schema": on_trino.schema}
    return place | {"user": "keeper", "token": trino.issuer.token("keeper")}


def test_configs_and_results_are_copied_by_an_identity_of_their_own(on_trino, trino, storage):
    schema, odd = f"delta.{on_trino.schema}", "it's; 表"
    run_rules(on_trino.start(), ORDERS, old={"notNull": {"column": "id"}})
    located = storage | {"location": f"s3://lake/{on_trino.schema}"}
    admin = on_trino.start({"quality_storage": located})

    def is_up_to_date():
        return admin.ask(STATUS) == [{"ready": True, "problems": [], "pendingCount": 0}]

    eventually(is_up_to_date, 90)
    assert on_trino.gateway.http.get("/readyz").status_code == 200
    assert trino.run(f"SELECT table_name, rule_name, status FROM {schema}.dq_results") == [
        [ORDERS, "old", "PASSED"]
    ]

    save(admin, ORDERS, rules(**{odd: {"acceptedValues": {"column": "id", "values": ["1"]}}}), 1)
    eventually(is_up_to_date, 90)
    assert trino.run(f"SELECT table_name, version FROM {schema}.dq_tables") == [[ORDERS, 2]]
    [(name, parameters)] = trino.run(f"SELECT rule_name, parameters FROM {schema}.dq_rule_mapping")
    assert (name, json.loads(parameters)) == (odd, {"column": "id", "values": ["1"]})

    users = f"""SELECT DISTINCT user FROM system.runtime.queries
        WHERE source = 'lakegraph' AND query LIKE '%"{on_trino.schema}"."dq%'"""
    assert trino.run(users) == [["keeper"]]
    assert admin.get(f"{schema}.dq_results") is None


def test_set_up_repeats_harmlessly_and_its_check_names_each_fault(
    on_trino, trino, storage, tmp_path
):
    schema = f"delta.{on_trino.schema}"
    engine = engine_settings(trino) | {"quality_storage": storage}
    config = write_config(tmp_path, engines={"warehouse": engine})
    assert [invoke("setup", "--config", config)[0] for _ in range(2)] == [0, 0]

    for table, change in {
        "dq_tables": "SELECT 'w' AS workspace, 'customers' AS table_name, true AS enabled,"
        " '' AS schedule, BIGINT '1' AS version",
        "dq_rule_mapping": "SELECT 1 AS id",
    }.items():
        trino.run(f"DROP TABLE {schema}.{table}")
        trino.run(f"CREATE TABLE {schema}.{table} AS {change}")
    status, printed = invoke("setup", "--config", config)
    printed = " ".join(printed.split())
    assert status == 1
    assert "dq_tables has names that are not catalog.schema.table (1)" in printed
    assert "dq_rule_mapping lacks these columns: workspace varchar" in printed

    for file in on_trino.folder.glob("dq_tables*/2*"):
        file.unlink()
    admin = on_trino.start({"quality_storage": storage})
    eventually(lambda: "dq_tables cannot be read" in str(admin.ask(STATUS)))
    ready = on_trino.gateway.http.get("/readyz")
    assert (ready.status_code, ready.json()["dependency"]) == (503, "quality_storage")
    assert on_trino.user("some").error(STATUS)["code"] == "FORBIDDEN"


def test_a_rule_whose_other_table_has_moved_home_does_not_hold_up_the_copy(gateway):
    """Only Trino moves a table's home, so the store is changed as a sync of Trino would."""
    store, customers = gateway.installation.store, urn("curated.customers")
    reference = {"column": "id", "to": {"urn": customers}, "toColumn": "id"}
    save(gateway.admin, "lake.curated.orders", rules(known={"references": reference}))
    moved = {"urn": customers.replace("lake.", "x.")}
    gateway.call(
        store.write, lambda tx: tx.update_where(relations, relations.c.urn == customers, moved)
    )

    (rule,) = gateway.call(store.read, Backlog("lake", gateway.installation.router).next).rules

    assert rule.table_name == "lake.curated.orders"
    assert json.loads(rule.parameters)["to"] == "lake.curated.customers"
