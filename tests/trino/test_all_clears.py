"""On a real Trino, silence is no evidence, and the gateway's own reads are no use."""

import json

from tests.harness.columns import check
from tests.harness.command import invoke, write_config
from tests.services.warehouse import ONLY_DELTA, engine_settings
from tests.tables.asking import preview, run_rules

ORDERS = "delta.raw.orders"


def test_a_table_is_not_safe_to_drop_where_views_are_the_only_source(start, trino, tmp_path):
    """`curated.orders` was filled from it, and nothing has reported that."""
    engine = engine_settings(trino) | ONLY_DELTA | {"identity": "impersonate"}
    config = ["--config", write_config(tmp_path, engines={"warehouse": engine})]
    assert invoke("sync", *config)[0] == 0

    status, printed = invoke("check", "drop", ORDERS, "--user", "everything", *config)

    assert status == 1 and "No source is known to watch its catalog" in printed
    assert "Sources consulted: views\n" in printed
    assert not check(start(ONLY_DELTA).user("everything"), ORDERS, "DROP")["safe"]


def test_usage_is_null_with_no_log_and_never_counts_the_gateways_statements(
    start, trino, scratch, tmp_path
):
    table, log = f"delta.{scratch.name}.t", tmp_path / "queries.jsonl"
    trino.run(f"CREATE TABLE {table} AS SELECT 1 AS id")
    source = {"kind": "sql", "path": log, "platform": "trino", "sync_interval_seconds": 0}
    admin = start(ONLY_DELTA, sources={"log": source}).user("everything", "platform_admin")
    preview(admin, table)
    run_rules(admin, table, id={"notNull": {"column": "id"}})
    trino.run(f"SELECT id FROM {table}", "everything")
    assert admin.table(table, "usage { queryCount }") == {"usage": None}

    # Without the column `source`, which would tell them apart too.
    logged = trino.run(f"""SELECT query_id, query, user, to_iso8601(created)
        FROM system.runtime.queries WHERE state = 'FINISHED' AND query LIKE '%{scratch.name}%'""")
    keys = ("query_id", "query", "user", "created")
    log.write_text("\n".join(json.dumps(dict(zip(keys, row, strict=True))) for row in logged))
    admin.sync(names=["log"])

    assert sum(f'"{scratch.name}"."t"' in query for _, query, *_ in logged) >= 2
    assert admin.table(table, "usage { queryCount }") == {"usage": {"queryCount": 1}}
    assert admin.table(ORDERS, "usage { queryCount }") == {"usage": {"queryCount": 0}}
