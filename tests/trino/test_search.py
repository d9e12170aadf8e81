"""Search and the feed follow what a real Trino lists."""

from lakegraph.access import documents
from lakegraph.changes import log
from tests.harness.discovery import changes, connected, hits, reasons, received, search, subscribe
from tests.harness.events import label
from tests.services.process import eventually
from tests.services.warehouse import ONLY_DELTA

UNCACHED = {"visibility_ttl_seconds": 0}
WARNED = """query($text: String!, $filter: SearchFilter) { search(text: $text, filter: $filter) {
    totalIsExact nodes { entity { qualifiedName } } warnings { code catalog names } } }"""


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

    admin = gateway.user("keeper", "platform_admin")
    for column, tag in (("ssn", "secret"), ("name", "PII")):
        admin.mutate("addTags", f"delta.curated.customers.{column}", tags=[tag])
    admin.mutate("addOwners", "delta.curated", owners=[{"kind": "GROUP", "name": "sales"}])
    assert reasons(some, "", tags=["PII", "secret"], owners=["sales"]) == {
        "delta.curated.customers": ["It has an owner.", "Its column name has the tag PII."]
    }
    assert search(some, "", tags=["secret"]) == search(some, "", tags=["unused"])
    assert some.get(
        "iceberg.curated.big_orders", "effectiveOwners { source { qualifiedName } }"
    ) == {"effectiveOwners": [{"source": {"qualifiedName": "delta.curated"}}]}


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


def test_a_broken_table_or_schema_is_named_to_those_who_see_it_and_its_edits_wait(
    start, trino, scratch, monkeypatch
):
    monkeypatch.setattr(log, "RETRY_SECONDS", 0.2)
    schema = f"iceberg.{scratch.name}"
    for name in ("frail", "sound"):
        trino.run(f"CREATE TABLE {schema}.{name} AS SELECT 1 AS gust")
    only_iceberg = {
        "metastores": [],
        "exclude_catalogs": ["hive", "delta", "memory", "redirecting"],
    }
    gateway = start(only_iceberg, policy=UNCACHED)
    admin, some = gateway.user("keeper", "platform_admin"), gateway.user("some")
    admin.sync()
    for subject, tag in (("sound", "a"), ("frail.gust", "b"), ("sound", "c")):
        admin.mutate("addTags", f"{schema}.{subject}", tags=[tag])
    cursor, unaffected = changes(admin)[0]["cursor"], some.ask(WARNED, text="events")
    (metadata,) = scratch.glob("frail*/metadata")

    with connected(admin) as socket:
        away = metadata.rename(metadata.with_name("away"))
        page = admin.ask(WARNED, text="gust")
        assert (list(map(label, page["nodes"])), page["totalIsExact"]) == (
            [f"{schema}.sound"],
            False,
        )
        assert page["warnings"] == [
            {"code": "COLUMNS_UNAVAILABLE", "catalog": "iceberg", "names": [f"{schema}.frail"]}
        ]
        subscribe(socket, after=cursor)
        assert received(socket, 1)[0]["after"] == ["a", "c"]
        away.rename(metadata)
        assert received(socket, 1)[0]["after"] == ["b"]

    (scratch / "frail/.trinoSchema").write_text("{not json")
    page = eventually(lambda: (page := admin.ask(WARNED, text="events"))["warnings"] and page)
    assert "iceberg.curated.events" in map(label, page["nodes"])
    assert [each["catalog"] for each in page["warnings"]] == ["iceberg"]
    assert some.ask(WARNED, text="events") == unaffected


def test_a_search_for_a_hidden_column_of_a_broken_table_changes_no_warning(
    start, trino, scratch, table_rule, monkeypatch
):
    monkeypatch.setattr(documents, "PROBED_TABLES", 0)
    frail = f"iceberg.{scratch.name}.frail"
    trino.run(f"CREATE TABLE {frail} AS SELECT 1 AS gust, 2 AS squall")
    rule = {"user": "some", "schema": scratch.name, "privileges": ["SELECT"]}
    rule["columns"] = [{"name": "squall", "allow": False}]
    table_rule(rule, "SHOW SCHEMAS FROM iceberg")
    only_iceberg = {
        "metastores": [],
        "exclude_catalogs": ["hive", "delta", "memory", "redirecting"],
    }
    gateway = start(only_iceberg, policy=UNCACHED)
    admin, some = gateway.user("keeper", "platform_admin"), gateway.user("some")
    admin.sync()
    assert some.columns(frail) == ["gust"]
    for file in scratch.glob("frail*/metadata/*.json"):
        file.unlink()

    def warned(client, text):
        page = client.ask(WARNED, text=text, filter={"within": {"path": frail.split(".")[:2]}})
        return [each["names"] for each in page["warnings"]]

    texts = ("zebra", "squall", "gust squall", "zebra", "gust")
    assert [warned(some, text) for text in texts] == [[], [], [], [], [[frail]]]
    # Trino never listed this caller the columns, so only a sync lets it be named to them.
    assert warned(gateway.user("everything"), "gust") == []
    admin.sync()
    assert warned(some, "zebra") == warned(gateway.user("everything"), "gust") == [[frail]]
