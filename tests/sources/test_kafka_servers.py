import pytest
from confluent_kafka.schema_registry import SchemaRegistryClient
from confluent_kafka.schema_registry.error import SchemaRegistryError
from pydantic import ValidationError

from lakegraph.model.errors import DependencyUnavailable
from lakegraph.model.limits import Limits
from lakegraph.sources.kafka.servers import KafkaSettings
from tests.services.connect import Connect
from tests.services.schema_registry import SchemaRegistry, error
from tests.sources.cases.case import SECRET
from tests.sources.kafka_configs import (
    CDC,
    JDBC_SINK,
    POSTGRES,
    edges,
    notes,
    read,
    record,
    transforms,
)

LOGIN = "Basic cmVhZGVyOnNlY3JldA=="  # reader:secret


def filled(registry):
    registry.register("shared/money", record("Money", "cents"))
    registry.register("shared/money", record("Money", "cents", "currency"))
    registry.register("orders-value", record("Order", "old"))
    references = {"Money": ("shared/money", 1)}
    registry.register("orders-value", record("Order", total="Money"), references=references)
    registry.register("clicks-value", {"properties": {"url": {"type": "string"}}}, "JSON")
    registry.register("pings-value", 'syntax = "proto3"; message P { int32 n = 1; }', "PROTOBUF")
    return registry


def fields(reading):
    return {name: [each.name for each in it.columns] for name, it in reading.datasets.items()}


def test_the_official_client_reads_the_double():
    with filled(SchemaRegistry(LOGIN)) as registry:
        login = {"basic.auth.user.info": "reader:secret"}
        client = SchemaRegistryClient({"url": registry.url, **login})

        assert client.get_subjects(offset=1, limit=2) == ["orders-value", "pings-value"]
        latest = client.get_latest_version("orders-value")
        (reference,) = latest.schema.references
        assert (latest.version, reference.name) == (2, "Money")
        money = client.get_version(reference.subject, reference.version)
        assert money.schema.schema_str == registry.versions[0]["schema"]
        assert client.get_latest_version("pings-value").schema.schema_type == "PROTOBUF"
        with pytest.raises(SchemaRegistryError) as refusal:
            client.get_latest_version("missing")
        assert refusal.value.error_code == 40401


@pytest.mark.parametrize("manner", [{}, {"page": 1}, {"is_old": True}], ids=str)
def test_a_topic_has_its_latest_schema_with_the_versions_that_it_refers_to(manner):
    with filled(SchemaRegistry(LOGIN, **manner)) as registry:
        registry.deleted.add("shared/money")
        reading = read(
            registry_url=registry.url, registry_user="reader", registry_password="secret"
        )

    assert fields(reading) == {"clicks": ["url"], "orders": ["total"], "pings": ["n"]}
    assert [each.name for each in reading.datasets["orders"].columns[0].members] == ["cents"]
    assert reading.problems == []


def test_a_large_registry_is_read_in_pages_that_fit_the_limit():
    with SchemaRegistry() as registry:
        for n in range(2_500):
            registry.register(f"t{n}-value", record("Row", "id"))
        reading = read(registry_url=registry.url, limits=Limits(reply_bytes=200_000))

    assert (len(reading.datasets), len(registry.requests)) == (2_500, 8)


def test_subjects_that_give_no_fields_are_warnings_and_the_registry_comes_before_a_file(tmp_path):
    with SchemaRegistry() as registry:
        registry.register("orders-value", record("Order", "live"))
        registry.register("broken-value", "foobar")
        registry.register("com.shop.Order", record("Order", "id"))
        registry.register(":.staging:other-value", record("Order", "id"))
        files = {"orders-value.avsc": record("Order", "saved")}
        reading = read(tmp_path, files, registry_url=registry.url)

    assert fields(reading) == {"orders": ["live"], "broken": []}
    assert "not JSON" in notes(reading) and "Subjects of no topic: 1." in notes(reading)


@pytest.mark.parametrize(
    ("reply", "words"),
    [
        (error(401, 40101, SECRET), "Check the credentials"),
        ((200, b"<html>"), "not JSON"),
        ((200, [1]), "no list of"),
        ((200, {"a": SECRET}), "something that is no"),
    ],
)
@pytest.mark.parametrize("server", ["registry", "connect"])
def test_a_bad_reply_fails_the_reading_and_is_not_quoted(server, reply, words):
    with SchemaRegistry() as double, pytest.raises(DependencyUnavailable, match=words) as failure:
        double.fault = lambda _: reply
        read(**{f"{server}_url": double.url})

    assert SECRET not in str(failure.value)


@pytest.mark.parametrize("manner", [{}, {"is_old": True}, {"tracks_topics": False}], ids=str)
def test_running_connectors_come_before_files_of_the_same_name(manner, tmp_path):
    with Connect(f"Bearer {SECRET}", **manner) as connect:
        connect.add("a/b ü?", "source", CDC)
        connect.add("load", "sink", JDBC_SINK, topics=["orders", "before-the-last-edit"])
        files = {"load.json": JDBC_SINK | {"topics": "saved"}}
        reading = read(tmp_path, files, connect_url=connect.url, connect_token=SECRET)

    assert (list(reading.defined), reading.problems) == (["a/b ü?", "load"], [])
    assert edges(reading) == [
        "orders > postgres://dw:5432 mart.public.orders",
        f"{POSTGRES} shop.public.orders > cdc.public.orders",
    ]


def test_the_topics_that_connect_reports_settle_what_the_config_leaves_open():
    outbox = ("io.debezium.transforms.outbox.EventRouter", {})
    with Connect() as connect:
        connect.add("outbox", "source", CDC | transforms(outbox), ["outbox.event.paid", "stale"])
        everything = CDC | {"topic.prefix": "all", "table.include.list": ""}
        connect.add("all", "source", everything, ["all.sales.leads", "all.transaction"])
        connect.add("own", "source", {"connector.class": "com.shop.Feed"}, ["feed"])
        reading = read(connect_url=connect.url)

    assert edges(reading) == [
        f"{POSTGRES} shop.public.orders > outbox.event.paid",
        f"{POSTGRES} shop.sales.leads > all.sales.leads",
    ]
    assert [each.name for each in reading.defined["own"].outputs] == ["feed"]
    assert "none of its known tables" in notes(reading) and "class is not known" in notes(reading)


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({}, "set path, registry_url or connect_url"),
        ({"path": "a", "namespace": "kafka://a:9092,b:9092"}, "one broker"),
        ({"path": "a", "connect_token": "t"}, "connect_url is missing"),
        ({"registry_url": "https://registry.test", "registry_user": "u"}, "registry_password"),
        ({"connect_url": "http://connect.test", "connect_token": "t"}, "must use https"),
    ],
)
def test_settings_that_cannot_work_are_refused(settings, words):
    with pytest.raises(ValidationError, match=words):
        KafkaSettings.model_validate({"kind": "kafka", **settings})
