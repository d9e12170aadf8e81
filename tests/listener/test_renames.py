"""Trino's own events carry an Iceberg table, its columns and a view through their renames."""

from tests.governance.test_suggestions import review
from tests.harness.events import jobs
from tests.harness.renames import describe, description, left_behind
from tests.listener.asking import column_counts, feeds, soon
from tests.services.process import eventually
from tests.tables.asking import preview


def test_a_renamed_table_and_column_keep_their_metadata_lineage_usage_and_masks(listening):
    s, admin = listening.new_schema(), listening.user("root", "platform_admin")
    listening.run(f"CREATE TABLE {s}.people AS SELECT id, email, country FROM customers")
    listening.run(f"CREATE VIEW {s}.shown AS SELECT id FROM shop.orders")
    listening.run(f"SELECT email FROM {s}.people", "alice")
    eventually(lambda: admin.get(f"lake.{s}.people") and admin.get(f"lake.{s}.shown"))
    soon(lambda: column_counts(admin, f"{s}.people"), {"email": 1})
    describe(admin, f"lake.{s}.people", "Everyone")
    describe(admin, f"lake.{s}.shown", "A view")
    review(admin, f"lake.{s}.people.email", True)

    for sql in (
        "ALTER TABLE people RENAME TO persons",
        "ALTER TABLE persons RENAME COLUMN email TO reach",
        "ALTER VIEW shown RENAME TO listed",
    ):
        listening.run(sql, schema=s)

    table = f"lake.{s}.persons"
    eventually(lambda: admin.get(f"{table}.reach") and admin.get(f"lake.{s}.listed"))
    soon(lambda: description(admin, table), "Everyone")
    soon(lambda: description(admin, f"lake.{s}.listed"), "A view")
    soon(lambda: admin.tags(f"{table}.reach"), ["PII"])
    assert preview(admin, table)["rows"] == [["1", "***", "NO"]]
    assert "customers.email > reach" in feeds(admin, f"{s}.persons")
    assert column_counts(admin, f"{s}.persons") == {"reach": 1}
    assert left_behind(admin, table) == {}
    assert f"CREATE TABLE {table} AS SELECT" in jobs(admin)


def test_a_build_that_is_swapped_in_at_once_gives_its_lineage_to_the_known_name(listening):
    s, admin = listening.new_schema(), listening.user("root", "platform_admin")
    listening.run(f"CREATE TABLE {s}.totals AS SELECT id, pay AS total FROM salaries, customers")
    soon(lambda: "salaries.pay > total" in feeds(admin, f"{s}.totals"), True)
    describe(admin, f"lake.{s}.totals", "As people know it")

    for sql in (
        "CREATE TABLE build AS SELECT id, amount AS total FROM shop.orders",
        "DROP TABLE totals",
        "ALTER TABLE build RENAME TO totals",
    ):
        listening.trino.run(sql, catalog="lake", schema=s)

    soon(lambda: feeds(admin, f"{s}.totals"), {"orders.id > id", "orders.amount > total"})
    assert description(admin, f"lake.{s}.totals") == "As people know it"
