"""Search and the feed follow what a real Trino lists."""

from tests.harness.discovery import changes, hits, reasons, search
from tests.services.warehouse import ONLY_DELTA


def test_a_dataset_that_several_catalogs_list_is_found_once_by_those_who_see_it(start):
    gateway = start({"exclude_catalogs": ["memory", "redirecting"]})
    everything, some = gateway.user("everything"), gateway.user("some")

    assert (
        hits(everything, "big orders") == hits(some, "big orders") == ["delta.curated.big_orders"]
    )
    assert search(everything, "big orders")["totalCount"] == 1
    assert hits(everything, "clicks", within={"path": ["hive"]}) == ["hive.raw.clicks"]
    assert reasons(everything, "ssn") == {
        "delta.curated.customers": ['Its column ssn matches "ssn".']
    }
    for hidden in ("ssn", "secrets", "salaries", "clicks", "dq_tables"):
        assert search(some, hidden) == search(some, "zzzzzz")
    assert search(gateway.user("nothing"), "")["totalCount"] == 0


def test_a_sync_tells_of_columns_and_drops_to_those_who_were_listed_the_table(
    start, trino, scratch
):
    table = f"delta.{scratch.name}.parts"
    trino.run(f"CREATE TABLE {table} (id bigint) WITH (location = 's3://lake/{scratch.name}')")
    gateway = start(ONLY_DELTA)
    admin, reader = gateway.user("keeper", "platform_admin"), gateway.user("everything")
    admin.sync()

    trino.run(f"ALTER TABLE {table} ADD COLUMN weight double")
    admin.sync()
    assert [change["after"] for change in changes(reader)] == [
        [{"name": "weight", "dataType": "double"}]
    ]

    trino.run(f"DROP TABLE {table}")
    admin.sync()
    assert [change["action"] for change in changes(reader)] == ["REMOVED"]
    assert changes(gateway.user("some")) == []
