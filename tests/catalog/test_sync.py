import shutil
from dataclasses import replace

import pytest
from sqlalchemy import select

from lakegraph.catalog import syncs
from lakegraph.connectors.lake import delta
from lakegraph.lineage.sources import Sources
from lakegraph.store.tables import relations
from tests.harness.gateway import only_error
from tests.harness.lakehouse import create_table, settings
from tests.services.process import eventually

STATUS = "{ syncs { subject name state finishedAt succeededAt } }"


def tombstones(gateway):
    """No caller is shown a dropped table, so only the store can say whether it was removed."""
    query = select(relations.c.name).where(relations.c.removed_at.is_not(None))
    return sorted(gateway.call(gateway.installation.store.read, lambda db: db.scalars(query).all()))


def test_a_sync_in_another_process_shows_at_once(start, lake):
    serving, syncing = start(), start()
    assert serving.member.tables("lake.curated") == ["customers", "orders"]
    assert serving.member.columns("lake.marts.revenue") == ["day", "total"]
    shutil.rmtree(lake / "curated/orders")
    create_table(lake, "curated/refunds")
    create_table(lake, "fresh/start")
    create_table(lake, "marts/revenue", day="date", net="double")

    assert syncing.admin.sync() == [{"name": "lake", "state": "SUCCEEDED", "heldCatalogs": []}]
    assert serving.member.tables("lake.curated") == ["customers", "refunds"]
    assert serving.member.tables("lake.fresh") == ["start"]
    assert serving.member.columns("lake.marts.revenue") == ["day", "net"]


def test_a_failed_sync_removes_nothing(gateway, lake):
    gateway.admin.sync()
    (before,) = gateway.admin.ask(STATUS)
    shutil.rmtree(lake)

    assert gateway.admin.sync(acceptRemovals=True)[0]["state"] == "FAILED"
    assert tombstones(gateway) == []
    (after,) = gateway.admin.ask(STATUS)
    assert after["succeededAt"] == before["finishedAt"] < after["finishedAt"]


def test_removing_a_whole_catalog_is_held_until_accepted(gateway, lake):
    gateway.admin.sync()
    shutil.rmtree(lake)
    lake.mkdir()

    assert gateway.admin.sync() == [{"name": "lake", "state": "HELD", "heldCatalogs": ["lake"]}]
    assert gateway.user("blind", "platform_admin", groups=()).sync()[0]["heldCatalogs"] == []
    assert tombstones(gateway) == []
    assert gateway.admin.sync(acceptRemovals=True)[0]["state"] == "SUCCEEDED"
    assert len(tombstones(gateway)) == 6


@pytest.mark.parametrize(("dropped", "state", "removed"), [(10, "SUCCEEDED", 10), (11, "HELD", 0)])
def test_more_than_a_fifth_of_a_large_catalog_is_held(gateway, lake, dropped, state, removed):
    for number in range(45):
        shutil.copytree(lake / "marts/revenue", lake / f"bulk/t{number}")
    gateway.admin.sync()
    for number in range(dropped):
        shutil.rmtree(lake / f"bulk/t{number}")

    assert gateway.admin.sync()[0]["state"] == state
    assert len(tombstones(gateway)) == removed


def test_the_schedule_syncs_with_no_one_asking(start, lake):
    gateway = start({"sync_interval_seconds": 0.1})
    eventually(lambda: gateway.admin.ask(STATUS)[0]["state"] == "SUCCEEDED")
    shutil.rmtree(lake / "marts")

    assert eventually(lambda: tombstones(gateway)) == ["revenue"]


def test_the_schedule_outlives_an_unexpected_failure(start, monkeypatch):
    configured, faults = Sources.configured, [RuntimeError("Once.")]

    async def failing_once(sources):
        if faults:
            raise faults.pop()
        return await configured(sources)

    monkeypatch.setattr(Sources, "configured", failing_once)
    monkeypatch.setattr(syncs, "POLL_SECONDS", 0.05)
    gateway = start({"sync_interval_seconds": 3600})
    eventually(lambda: not faults)

    assert eventually(lambda: gateway.admin.ask(STATUS)[0]["state"]) == "SUCCEEDED"


def test_a_second_replica_does_not_repeat_a_scheduled_sync(start):
    first = start({"sync_interval_seconds": 3600})
    finished = eventually(lambda: first.admin.ask(STATUS)[0]["finishedAt"])
    second = start({"sync_interval_seconds": 3600})
    calls = second.record_engine_calls()

    with pytest.raises(TimeoutError):
        eventually(lambda: calls, seconds=0.5)
    assert second.admin.ask(STATUS)[0]["finishedAt"] == finished


def test_two_engines_cannot_hold_one_catalog_name(start, lake):
    gateway = start(
        engines={"lake": settings(lake), "ake": settings(lake) | {"catalog_prefix": "l"}}
    )

    assert [each["state"] for each in gateway.admin.sync()] == ["SUCCEEDED", "FAILED"]
    assert gateway.admin.listed("CATALOG") == ["lake"]


def test_a_catalog_keeps_the_urns_that_it_was_first_seen_with(start):
    before = start({"env": "dev", "platform_instance": "eu"}).member.get("lake.raw.orders")
    after = start({"env": "prod"}).member

    assert before == {
        "urn": "urn:li:dataset:(urn:li:dataPlatform:delta-lake,eu.lake.raw.orders,DEV)"
    }
    assert after.get("lake.raw.orders") == after.get(before) == before


def test_an_unknown_name_is_refused(gateway):
    error = only_error(
        gateway.admin.reply('mutation { sync(input: {names: ["nope"]}) { __typename } }')
    )

    assert error["code"] == "BAD_INPUT"
    assert "'nope'" in error["message"]


def test_what_a_sync_could_not_find_out_does_not_erase_what_is_known(gateway):
    gateway.admin.sync()
    engine = gateway.installation.router.engines["lake"].client
    describe = engine.describe_tables

    async def describe_partly(*arguments):
        unknown = dict.fromkeys(["relation_type", "table_format", "comment"])
        described = await describe(*arguments)
        return {path: [replace(t, **unknown) for t in tables] for path, tables in described.items()}

    engine.describe_tables = describe_partly
    gateway.admin.sync()

    assert gateway.member.table("lake.raw.orders", "relationType tableFormat description") == {
        "relationType": "TABLE",
        "tableFormat": "DELTA",
        "description": "Orders as they arrive",
    }


@pytest.fixture
def opened(monkeypatch):
    """The names of the Delta tables whose logs are read from now on."""
    names, read = [], delta._read_version.__wrapped__
    monkeypatch.setattr(delta, "SETTLE_SECONDS", -1)
    monkeypatch.setattr(
        delta, "_read_version", lambda at, *s: names.append(at.name) or read(at, *s)
    )
    return names


def test_a_sync_opens_only_the_tables_whose_logs_have_changed(opened, gateway, lake):
    gateway.admin.sync()
    opened.clear()
    create_table(lake, "marts/revenue", net="double")
    (commit,) = (lake / "curated/customers/_delta_log").glob("*.json")
    commit.write_text(commit.read_text().replace("Email", "Phone"))

    gateway.admin.sync()
    gateway.admin.sync()

    assert sorted(opened) == ["customers", "revenue"]
    assert gateway.member.columns("lake.curated.customers") == ["id", "ssn", "Phone", "address"]
    assert tombstones(gateway) == []


def test_columns_are_listed_without_opening_a_table_until_its_log_changes(opened, start, lake):
    start().admin.sync()
    opened.clear()
    gateway = start()

    assert gateway.analyst.columns("lake.curated.customers") == ["id", "Email", "address"]
    assert opened == []

    create_table(lake, "curated/customers", id="long", name="string")
    assert gateway.member.columns("lake.curated.customers") == ["id", "name"]
