"""History, and the facts that come from a table's log."""

import json
from datetime import UTC, datetime

from deltalake import DeltaTable

from tests.harness.gateway import ref
from tests.tables.asking import HISTORY, code_of, history

FACTS = "partitionColumns { path } createdAt lastChangedAt rowCount"
JANUARY = 1_735_689_600_000


def commit(site, table, versions, at=JANUARY):
    """All at one instant, so that only their versions can order them."""
    for version in versions:
        info = {"timestamp": at, "operation": "WRITE", "userName": "ann"}
        file = site.log_folder(table) / f"{version:020}.json"
        file.write_text(json.dumps({"commitInfo": info}) + "\n")


def pages(client, table, first, between=lambda _: None):
    found, after = [], None
    while True:
        page = history(client, table, first=first, after=after)
        found += [int(each["version"]) for each in page["nodes"]]
        if not page["pageInfo"]["hasNextPage"]:
            return found
        after = page["pageInfo"]["endCursor"]
        between(len(found))


def test_a_hundred_commits_page_with_no_gap_or_repeat_while_more_arrive(site):
    table = site.create("t", "SELECT 1 AS id")
    commit(site, "t", range(1, 100))
    admin = site.start()

    found = pages(admin, table, 25, lambda seen: commit(site, "t", [99 + seen // 25]))

    assert found == list(range(99, -1, -1))
    assert history(admin, table, first=1)["nodes"] == [
        {
            "version": "102",
            "committedAt": "2025-01-01T00:00:00+00:00",
            "operation": "WRITE",
            "userName": "ann",
        }
    ]


def test_history_ends_where_the_log_was_cleaned_up(site):
    table = site.create("t", "SELECT 1 AS id")
    commit(site, "t", range(1, 31))
    DeltaTable(site.log_folder("t").parent).create_checkpoint()
    admin = site.start()
    late_cursor = history(admin, table, first=28)["pageInfo"]["endCursor"]

    for version in range(10):
        (site.log_folder("t") / f"{version:020}.json").unlink()

    assert pages(admin, table, 7) == list(range(30, 9, -1))
    assert history(admin, table, after=late_cursor)["nodes"] == []
    assert (admin.table(table, "createdAt")["createdAt"] is None) == (site.kind == "trino")


def test_a_cursor_from_before_a_table_was_replaced_is_no_empty_page(site):
    table = site.create("t", "SELECT 1 AS id")
    commit(site, "t", range(1, 6))
    admin = site.start()
    after = history(admin, table, first=1)["pageInfo"]["endCursor"]

    commit(site, "t", [5], at=JANUARY + 1)
    assert admin.error(HISTORY, ref=table, after=after)["code"] == "CONFLICT"
    (site.log_folder("t") / f"{5:020}.json").unlink()
    assert admin.error(HISTORY, ref=table, after=after)["code"] == "CONFLICT"
    assert admin.error(HISTORY, ref=table, after="x")["code"] == "BAD_INPUT"


def test_facts_come_from_the_log(site):
    before = datetime.now(UTC).replace(microsecond=0)
    rows = "SELECT * FROM (VALUES (1, 'a'), (2, 'b')) AS t (id, \"表\")"
    table = site.create("t", rows, ["表"])
    commit(site, "t", [1])
    admin = site.start()

    facts = admin.table(table, FACTS)

    assert before <= datetime.fromisoformat(facts.pop("createdAt")) <= datetime.now(UTC)
    assert facts == {
        "partitionColumns": [{"path": '"表"'}],
        "lastChangedAt": "2025-01-01T00:00:00+00:00",
        "rowCount": 2,
    }
    (site.log_folder("t") / f"{2:020}.json").write_text('{"commitInfo": {"operation": "WRITE"}}')
    undated = admin.table(table, "lastChangedAt")["lastChangedAt"]
    assert undated is None if site.kind == "trino" else datetime.fromisoformat(undated) >= before


def test_iceberg_has_snapshots_and_facts_and_the_others_say_that_they_have_none(on_trino, trino):
    table = f"iceberg.{on_trino.schema}.t"
    trino.run(
        f"""CREATE TABLE {table} (id int, "placed at" timestamp(6), region varchar)
            WITH (format_version = 1, partitioning = ARRAY['region'])"""
    )
    trino.run(
        f"""ALTER TABLE {table}
            SET PROPERTIES partitioning = ARRAY['day("placed at")', 'bucket(id, 4)']"""
    )
    for number in range(2):
        trino.run(f"INSERT INTO {table} (id) VALUES ({number})")
    log = f'iceberg.{on_trino.schema}."t$snapshots"'
    snapshots = trino.run(f"SELECT snapshot_id FROM {log} ORDER BY committed_at DESC")
    admin = on_trino.start({"exclude_catalogs": ["memory", "redirecting"]})

    assert pages(admin, ref(table), 2) == [row[0] for row in snapshots]
    facts = admin.table(table, FACTS)
    assert facts["partitionColumns"] == [{"path": '"placed at"'}, {"path": "id"}]
    assert (facts["rowCount"], facts["createdAt"] < facts["lastChangedAt"]) == (2, True)
    unknown = dict.fromkeys(["createdAt", "lastChangedAt", "rowCount"])
    assert admin.table("hive.raw.clicks", FACTS) == unknown | {"partitionColumns": []}
    assert admin.table("delta.curated.big_orders", FACTS) == unknown | {"partitionColumns": None}
    for other in ("hive.raw.clicks", "delta.curated.big_orders", "delta.curated.events"):
        assert code_of(admin, other, "history { nodes { version } }") == "UNSUPPORTED"


def test_a_hidden_partition_column_is_left_out(on_lake):
    table = on_lake.create("t", "SELECT 1 AS id, 'a' AS ssn, 'b' AS region", ["ssn", "region"])
    grant = {"users": ["analyst"], "tables": ["*"], "hide_columns": ["ssn"]}
    on_lake.start({"grants": [grant]})

    facts = on_lake.gateway.analyst.table(table, "partitionColumns { path }")
    assert facts == {"partitionColumns": [{"path": "region"}]}


def test_a_commit_with_no_timestamp_is_undated_or_has_its_in_commit_time(site):
    table = site.create("t", "SELECT 1 AS id")
    for version, info in ((1, {"inCommitTimestamp": JANUARY}), (2, {}), (3, {"timestamp": 0})):
        file = site.log_folder("t") / f"{version:020}.json"
        file.write_text(json.dumps({"commitInfo": {"operation": "WRITE", **info}}) + "\n")
    admin = site.start()

    *undated, in_commit, _ = (each["committedAt"] for each in history(admin, table)["nodes"])

    if site.kind == "trino":
        assert (undated, in_commit) == ([None, None], None)
    else:
        assert in_commit == "2025-01-01T00:00:00+00:00"
        assert min(undated) > in_commit
    assert pages(admin, table, 1) == [3, 2, 1, 0]


def test_history_goes_on_past_many_commits_that_do_not_describe_themselves(site):
    table = site.create("t", "SELECT 1 AS id")
    for version in range(1, 46):
        action = {"txn": {"appId": "stream", "version": version}}
        (site.log_folder("t") / f"{version:020}.json").write_text(json.dumps(action) + "\n")
    commit(site, "t", [46])

    found = pages(site.start(), table, 20)

    assert found == ([46, 0] if site.kind == "trino" else list(range(46, -1, -1)))
