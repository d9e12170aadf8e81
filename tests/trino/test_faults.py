"""A Trino that is up, with something wrong behind it."""

import socket

import pytest

from lakegraph.connectors.engine import Service
from lakegraph.model.errors import DependencyUnavailable
from tests.catalog.test_sync import tombstones
from tests.harness.gateway import only_error
from tests.services.process import eventually

COLUMNS = "tables(first: 1000) { nodes { name tableFormat columns { totalCount } } }"
OUR_QUERIES = "FROM system.runtime.queries WHERE source = 'lakegraph'"
UNCACHED = {"visibility_ttl_seconds": 0}


def column_counts(client, schema):
    reply = client.entity_reply(schema, COLUMNS, "Schema")
    assert {error["extensions"]["code"] for error in reply.get("errors", ())} <= {
        "DEPENDENCY_UNAVAILABLE"
    }
    return {
        table["name"]: table["columns"] and table["columns"]["totalCount"]
        for table in reply["data"]["entity"]["tables"]["nodes"]
    }


def test_a_table_created_a_moment_ago_is_served_and_a_dropped_one_is_not(start, trino, scratch):
    admin = start(policy=UNCACHED).user("everything", "platform_admin")
    admin.sync()
    trino.run(f"CREATE TABLE iceberg.{scratch.name}.fresh AS SELECT 1 AS id")
    assert admin.table(f"iceberg.{scratch.name}.fresh", "tableFormat") == {"tableFormat": "ICEBERG"}
    trino.run(f"ALTER TABLE iceberg.{scratch.name}.fresh ADD COLUMN added varchar")
    assert admin.columns(f"iceberg.{scratch.name}.fresh") == ["id", "added"]
    trino.run(f"DROP TABLE iceberg.{scratch.name}.fresh")

    assert admin.get(f"iceberg.{scratch.name}.fresh") is None


def test_a_table_with_a_broken_log_is_an_error_and_not_a_table_with_no_columns(
    start, trino, scratch
):
    for name in ("broken", "sound"):
        trino.run(f"CREATE TABLE iceberg.{scratch.name}.{name} AS SELECT 1 AS id")
    everything = start(policy=UNCACHED).user("everything")
    assert column_counts(everything, f"iceberg.{scratch.name}") == {"broken": 1, "sound": 1}
    for file in scratch.glob("broken*/metadata/*.json"):
        file.unlink()

    assert column_counts(everything, f"iceberg.{scratch.name}") == {"broken": None, "sound": 1}
    assert everything.table(f"iceberg.{scratch.name}.broken", "tableFormat") == {
        "tableFormat": "ICEBERG"
    }


def test_a_corrupt_metastore_entry_costs_no_other_schema_and_removes_nothing(start, trino, scratch):
    for name in ("corrupt", "sound"):
        trino.run(f"CREATE TABLE hive.{scratch.name}.{name} AS SELECT 1 AS id")
    gateway = start(policy=UNCACHED)
    admin = gateway.user("everything", "platform_admin")
    admin.sync()
    (scratch / "corrupt/.trinoSchema").write_text("{not json")
    (status,) = admin.sync()
    reply = admin.entity_reply(
        "hive", "schemas { nodes { name tables { totalCount } } }", "Catalog"
    )
    tables = {each["name"]: each["tables"] for each in reply["data"]["entity"]["schemas"]["nodes"]}

    assert (tables["raw"], tables[scratch.name]) == ({"totalCount": 2}, None)
    assert (only_error(reply)["code"], status["state"]) == ("DEPENDENCY_UNAVAILABLE", "FAILED")
    assert tombstones(gateway) == []


def test_a_metastore_that_answers_with_nothing_holds_the_sync(start, trino):
    gateway = start()
    admin = gateway.user("everything", "platform_admin")
    admin.sync()
    away = trino.metastore.rename(trino.metastore.with_name("away"))
    try:
        (status,) = admin.sync()
    finally:
        away.rename(trino.metastore)

    assert (status["state"], status["heldCatalogs"]) == ("HELD", ["delta", "hive", "iceberg"])
    assert tombstones(gateway) == []


def test_the_statements_for_a_schema_do_not_grow_with_its_tables(start, trino):
    sizes = {"few": 3, "many": 120}
    for schema, size in sizes.items():
        trino.run(f"CREATE SCHEMA memory.{schema}")
        for number in range(size):
            trino.run(f"CREATE VIEW memory.{schema}.v{number} AS SELECT 1 AS id")
    only_memory = {"exclude_catalogs": ["delta", "iceberg", "hive", "redirecting"]}
    start(only_memory).user("everything", "platform_admin").sync()

    def statements_for(schema):
        since = trino.run("SELECT max(query_id) FROM system.runtime.queries")[0][0]
        assert (
            len(column_counts(start(only_memory).user("everything"), f"memory.{schema}"))
            == sizes[schema]
        )
        return trino.run(f"SELECT count(*) {OUR_QUERIES} AND query_id > '{since}'")

    try:
        assert statements_for("few") == statements_for("many") == [[4]]
    finally:
        for schema in sizes:
            trino.run(f"DROP SCHEMA memory.{schema} CASCADE")


def test_a_callers_catalogs_are_listed_together_and_one_that_fails_costs_only_itself(
    start, trino, scratch
):
    query = "{ catalogs { nodes { name schemas { nodes { name tables { totalCount } } } } } }"
    trino.run(f"CREATE TABLE hive.{scratch.name}.corrupt AS SELECT 1 AS id")
    start().user("everything", "platform_admin").sync()

    def listed():
        since = trino.run("SELECT max(query_id) FROM system.runtime.queries")[0][0]
        catalogs = start().user("everything").reply(query)["data"]["catalogs"]["nodes"]
        counts = {
            (catalog["name"], schema["name"]): schema["tables"] and schema["tables"]["totalCount"]
            for catalog in catalogs
            for schema in catalog["schemas"]["nodes"]
        }
        sent = f"SELECT query {OUR_QUERIES} AND user = 'everything' AND query_id > '{since}'"
        return counts, [text.count("UNION ALL") for (text,) in trino.run(sent)]

    counts, unions = listed()
    (scratch / "corrupt/.trinoSchema").write_text("{not json")
    with_fault, _ = listed()

    assert {catalog for catalog, _ in counts} == {"delta", "hive", "iceberg", "memory"}
    assert 3 in unions
    assert counts["memory", "it's; odd"] == counts["hive", scratch.name] == 1
    assert with_fault["hive", scratch.name] is None
    assert all(with_fault[at] == count for at, count in counts.items() if at[1] != scratch.name)


def test_a_statement_that_is_given_up_on_is_ended_on_trino(start, trino):
    gateway = start()
    engine = gateway.installation.router.engines["warehouse"]
    slow = "SELECT max(md5(to_utf8(cast(a + b * c AS varchar)))) FROM " + ", ".join(
        f"UNNEST(sequence(1, 10000)) {n}({n})" for n in "abc"
    )

    async def give_up():
        await engine.within(2, engine.client.client.run(Service.IDENTITY, slow))

    with pytest.raises(DependencyUnavailable):
        gateway.call(give_up)
    state = f"SELECT error_code {OUR_QUERIES} AND query LIKE '%md5%'"
    eventually(lambda: trino.run(state) == [["USER_CANCELED"]])


def test_an_engine_that_hangs_is_an_outage_at_the_deadline(launch):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        engine = {
            "kind": "trino",
            "url": f"http://127.0.0.1:{silent.getsockname()[1]}",
            "sync_interval_seconds": 0,
        }
        reply = launch(engines={"w": engine}, limits={"engine_seconds": 0.2}).member.reply(
            "{ catalogs { totalCount } }"
        )

    assert only_error(reply)["message"] == "The engine w did not answer within 0.2 s."


def test_a_server_that_is_not_trino_is_an_outage(launch, issuer):
    engine = {"kind": "trino", "url": issuer.url + "/certs?", "sync_interval_seconds": 0}

    assert (
        launch(engines={"w": engine}).member.error("{ catalogs { totalCount } }")["code"]
        == "DEPENDENCY_UNAVAILABLE"
    )
