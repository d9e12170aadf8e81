from itertools import permutations

import pytest

from tests.harness.events import arrows, at, dataset, ends, event, jobs, outside, resolve
from tests.harness.lakehouse import create_table, urn


def linked(path, table, hour=0):
    """A dataset event that ties a path to a table outside every engine."""
    return {
        "eventTime": at(hour),
        "dataset": dataset(path, "s3://files", dataset(table, "hive://other")),
    }


def test_every_configured_name_for_a_table_is_that_table(gateway, lake):
    for namespace, name in (
        ("hive://hms:9083", "RAW.Orders"),
        ("thrift://HMS", "raw.orders"),
        ("s3a://lake", "/wh/raw/orders/day=1"),
        ("file", f"{lake}/raw/orders"),
        ("delta-lake", "lake.raw.orders"),
    ):
        assert resolve(gateway.member, namespace, name) == urn("raw.orders")
    assert resolve(gateway.member, "s3://lake", "wh2/raw/orders") is None
    assert resolve(gateway.member, "hive://hms:9083", "other_catalog.raw.orders") is None


@pytest.mark.parametrize(
    ("reported", "expected"),
    [
        (
            [
                ("postgres://DB.example.com:5432", "Shop.Public.Orders"),
                ("jdbc:postgresql://u:secret@db.example.com?ssl=1", "shop.public.orders"),
            ],
            ["postgres,db%2Eexample%2Ecom.shop.public.orders"],
        ),
        (
            [("postgres://a", "s.t"), ("postgres://b:6000", "s.t")],
            ["postgres,a.s.t", "postgres,b:6000.s.t"],
        ),
        ([("bigquery", "p.d.T"), ("bigquery", "p.d.t")], ["bigquery,p.d.T", "bigquery,p.d.t"]),
        ([("s3a://b", "/Key/"), ("s3://b", "Key"), ("s3://b", "key")], ["s3,b/Key", "s3,b/key"]),
        ([("kafka://broker:9092", "Shop.orders")], ["kafka,broker.Shop.orders"]),
        ([("arn:aws:glue:eu:1/", "table/db/t"), ("aws:glue:eu:1", "db.t")], ["glue,eu:1.db.t"]),
        ([("food_delivery", "public.menus")], ["food_delivery,public.menus"]),
    ],
)
def test_names_are_folded_by_their_own_platforms_rules(gateway, reported, expected):
    gateway.admin.post(event("j", [dataset(name, namespace) for namespace, name in reported]))
    inputs = jobs(gateway.member, "inputs { nodes { urn aliases { name } } }")["j"]["inputs"][
        "nodes"
    ]

    assert [each["urn"] for each in inputs] == [
        f"urn:li:dataset:(urn:li:dataPlatform:{key},PROD)" for key in expected
    ]
    assert "secret" not in str(inputs)
    for each in inputs:
        for alias in each["aliases"]:
            assert gateway.member.get({"name": alias["name"]}) == {"urn": each["urn"]}


def test_a_path_its_symlink_and_the_table_are_one_dataset_in_any_order(gateway):
    path = dataset("sales/orders", "s3://files")
    events = [
        event("write", outputs=[path]),
        event("read", ["curated.orders"]),
        {
            "eventTime": at(0),
            "dataset": dataset("sales/orders", "s3a://files", symlink="curated.orders"),
        },
    ]
    for number, order in enumerate(permutations(events)):
        admin = gateway.user("ada", "platform_admin", workspace=f"w{number}")
        for each in order:
            admin.post(each)

        assert arrows(admin, "lake.curated.orders") == [
            "curated.orders > read",
            "write > curated.orders",
        ]
        assert len(admin.listed("DATASET")) == 4


def test_a_late_alias_brings_the_annotations_and_keeps_the_old_id(gateway):
    admin = gateway.admin
    admin.post(event("write", outputs=[dataset("orders", "s3://files")]))
    old = admin.get({"name": "s3://files/orders"}, "id")
    admin.mutate("addTags", old, tags=["from path", "both"])
    admin.mutate("addTags", "lake.raw.orders", tags=["from table", "both"])
    admin.post(
        event("write", outputs=[dataset("orders", "s3://files", symlink="raw.orders")], hour=1)
    )

    assert admin.get(old) == {"urn": urn("raw.orders")}
    assert admin.tags(old) == ["both", "from path", "from table"]
    admin.mutate("removeTags", "lake.raw.orders", tags=["from path", "both"])
    assert admin.tags(old) == ["from table"]
    assert {
        "name": "s3://files/orders",
        "reason": "The source openlineage reported a symlink between the two.",
    } in admin.table(old, "aliases { name reason }")["aliases"]
    assert gateway.analyst.get(old) is None


def test_a_path_that_several_tables_claim_goes_to_the_latest(gateway):
    gateway.admin.post(linked("p", "db.new", hour=2), linked("p", "db.old", hour=1))

    assert gateway.member.listed("DATASET")[-2:] == ["db.new", "db.old"]
    assert gateway.member.get({"name": "s3://files/p"}, "name") == {"name": "new"}


def test_two_tables_that_an_engine_lists_never_merge(gateway):
    gateway.admin.sync()
    gateway.admin.post(
        event("j", outputs=[dataset("wh/raw/orders", "s3://lake", symlink="curated.orders")])
    )

    assert arrows(gateway.member, "lake.raw.orders") == ["j > raw.orders"]
    assert arrows(gateway.member, "lake.curated.orders") == []


def test_topics_do_not_merge_through_a_flink_table_name(gateway):
    topics = [
        dataset(name, "kafka://k", dataset("catalog.db.source", "kafka://k"))
        for name in ("one", "two")
    ]
    gateway.admin.post(event("j", topics))

    assert ends(gateway.member, "j")[0] == ["one", "two"]


def test_lineage_that_came_first_joins_its_table_when_that_appears(start, lake):
    gateway = start(policy={"visibility_ttl_seconds": 0})
    gateway.admin.post(
        event("j", ["raw.orders"], ["marts.fresh"]),
        event("k", [dataset("wh/marts/Fresh", "s3://lake")]),
    )
    assert arrows(gateway.member, "lake.raw.orders") == ["? > ?", "raw.orders > ?"]
    create_table(lake, "marts/Fresh")

    assert arrows(gateway.member, "lake.raw.orders") == [
        "j > marts.Fresh",
        "marts.Fresh > k",
        "raw.orders > j",
    ]


def test_stored_lineage_follows_a_change_of_configuration(start):
    start().admin.post(event("j", outputs=[dataset("raw.orders", "hive://new")]))
    before = start().analyst.get({"name": "raw.orders"}, "id")
    reconfigured = start({"namespaces": ["hive://new"]})

    assert arrows(reconfigured.member, "lake.raw.orders") == ["j > raw.orders"]
    assert reconfigured.member.get(before) == {"urn": urn("raw.orders")}
    assert reconfigured.analyst.get(before) is None
    assert arrows(start().member, "lake.raw.orders") == []


def test_an_external_dataset_has_the_latest_columns_and_keeps_their_descriptions(gateway):
    described = [{"name": "Id", "description": "The key"}, {"name": "old"}]
    latest = [{"name": "Id", "type": "int"}, {"name": "geo", "fields": [{"name": "lat"}]}]
    gateway.admin.post(
        event("j", [outside("t", schema={"fields": latest})], hour=1),
        event("j", [outside("t", schema={"fields": described})], hour=0),
        event("j", [outside("t")], hour=2),
    )
    found = gateway.member.get(
        {"name": "t"}, "columns { nodes { name dataType description fields { path } } }", "Dataset"
    )

    assert found["columns"]["nodes"] == [
        {"name": "Id", "dataType": "int", "description": "The key", "fields": []},
        {"name": "geo", "dataType": None, "description": None, "fields": [{"path": "geo.lat"}]},
    ]


@pytest.mark.parametrize(
    ("namespace", "instance"),
    [
        ("postgres://bob:s3cr/et@db", "postgres,db"),
        ("postgres://bob:a;b?c@d@db:6000", "postgres,db:6000"),
        ("jdbc:oracle:thin:scott/tiger@//db:1521", "oracle,db"),
        ("jdbc:sqlserver://db:1433;user=a@b;password=x", "mssql,db"),
    ],
)
def test_a_connection_string_keeps_its_host_and_loses_its_login(gateway, namespace, instance):
    gateway.admin.post(event("j", [dataset("t", namespace)]))

    assert gateway.member.get({"name": "t"}) == {
        "urn": f"urn:li:dataset:(urn:li:dataPlatform:{instance}.t,PROD)"
    }
