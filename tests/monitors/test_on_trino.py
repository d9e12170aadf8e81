"""Monitors of Delta and Iceberg tables in a real Trino."""

import json

from tests.monitors.asking import (
    ago,
    backdate,
    check,
    daily,
    health,
    incidents,
    set_monitor,
)
from tests.services.process import eventually
from tests.services.warehouse import RULES
from tests.tables.conftest import on_trino, scratch, table_rule  # noqa: F401

WRITE = "version queryId volume { rows isTotal }"
NO_HIVE = {"metastores": [], "exclude_catalogs": ["hive", "memory", "redirecting"]}


def id_of(trino, statement):
    query = f"SELECT max(query_id) FROM system.runtime.queries WHERE query = '{statement}'"
    return trino.run(query)[0][0]


def log_reads(trino, schema):
    query = f"""SELECT count(*) FROM system.runtime.queries
        WHERE source = 'lakegraph' AND query LIKE '%"{schema}"."%$history"%'"""
    return trino.run(query)[0][0]


def test_a_delta_log_is_read_until_the_writes_are_reported(on_trino, trino):  # noqa: F811
    table, name = on_trino.path("t"), f"delta.{on_trino.schema}.t"
    trino.run(create := f"CREATE TABLE {name} AS SELECT 1 AS id")
    backdate(on_trino.log_folder("t"), 30)
    admin = on_trino.start({"metastores": [], "namespaces": ["trino://warehouse:443"]})

    fields = "freshness { status lastWrite { version queryId } }"
    assert set_monitor(admin, table, fields, enabled=True, maxAgeMinutes=1_500)["freshness"] == {
        "status": "FAILING",
        "lastWrite": {"version": "0", "queryId": id_of(trino, create)},
    }

    before = log_reads(trino, on_trino.schema)
    admin.post(*daily("load", [], [{"namespace": "trino://warehouse:443", "name": name}], 6))
    assert check(on_trino.gateway) == 1
    assert health(admin, table) == {"status": "HEALTHY"}
    assert log_reads(trino, on_trino.schema) == before > 0


def test_a_bad_iceberg_commit_leads_to_its_query(on_trino, trino, table_rule):  # noqa: F811
    schema = on_trino.schema
    name, table = f"iceberg.{schema}.t", {"path": ["iceberg", schema, "t"]}
    rows = "SELECT id FROM UNNEST(sequence(1, 1000)) AS numbers (id)"
    trino.run(f"CREATE TABLE {name} AS {rows}")
    for _ in range(6):
        trino.run(f"INSERT INTO {name} {rows}")
    trino.run(bad := f"DELETE FROM {name} WHERE id > 10")
    spread_over_days(on_trino.folder)
    admin = on_trino.start(NO_HIVE)

    set_monitor(admin, table, enabled=True)
    (incident,) = incidents(admin, fields=f"kind write {{ {WRITE} }}")
    assert incident["kind"] == "UNUSUAL_VOLUME"
    assert incident["write"]["queryId"] == id_of(trino, bad)
    assert incident["write"]["volume"] == {"rows": 70, "isTotal": True}

    # A steward whose rows are filtered gets no figures, and one who is denied the log no commit.
    steward, of_schema = on_trino.user("some", "steward"), {"user": "some", "schema": schema}
    filtered = of_schema | {"table": "t", "privileges": ["SELECT"], "filter": "id < 3"}
    listed = f"SELECT 1 FROM iceberg.information_schema.tables WHERE table_schema = '{schema}'"
    table_rule(filtered, listed)
    assert incidents(steward, fields="kind write { version }") == [
        {"kind": "UNUSUAL_VOLUME", "write": None}
    ]
    assert health(admin, table, "freshness { dueAt }")["freshness"]["dueAt"]
    assert health(steward, table, "freshness { dueAt }")["freshness"]["dueAt"] is None
    log = of_schema | {"table": r"t\$snapshots", "privileges": ["SELECT"]}
    trino.set_rules(RULES | {"tables": [filtered, log, *RULES["tables"]]})
    shown = eventually(lambda: incidents(steward, fields=f"write {{ {WRITE} }}")[0]["write"])
    assert shown == incident["write"] | {"volume": None}


def spread_over_days(folder):
    """Dates an Iceberg table's snapshots a day apart, with the last an hour ago."""
    file = max(folder.glob("t*/metadata/*.metadata.json"))
    metadata = json.loads(file.read_text())
    for key in ("snapshots", "snapshot-log"):
        for days, each in enumerate(reversed(metadata[key])):
            each["timestamp-ms"] = int(ago(1 + 24 * days).timestamp() * 1000)
    file.write_text(json.dumps(metadata))
    file.with_name(f".{file.name}.crc").unlink(missing_ok=True)
