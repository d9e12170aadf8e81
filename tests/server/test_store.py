import asyncio
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import datetime

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import exc, select, text

from lakegraph.model.errors import BadConfig
from lakegraph.store.connect import StoreSettings
from lakegraph.store.migrations.runner import VERSION_TABLE
from lakegraph.store.store import Store
from lakegraph.store.tables import leases, metadata, schemas
from lakegraph.store.transaction import Revision, current_revision
from tests.harness.events import event, jobs
from tests.services.postgresql import PostgreSQL

LEASE = {
    "name": "n",
    "holder": "h",
    "expires_at": datetime.fromisoformat("2025-06-01T12:00:00.5+09:00"),
}


@pytest.fixture
def store(new_store):
    with closing(Store(StoreSettings(url=new_store(migrated=False)))) as opened:
        asyncio.run(opened.migrate())
        yield opened


def test_the_migrations_build_exactly_the_declared_tables(store):
    def differences(db):
        return compare_metadata(
            MigrationContext.configure(db, opts={"version_table": VERSION_TABLE}), metadata
        )

    assert asyncio.run(store.read(differences)) == []


def test_an_instant_keeps_its_offset_and_an_id_is_never_reused(store):
    def insert_twice(tx):
        first = tx.insert_for_ids(leases, [LEASE])
        tx.delete(leases, first)
        return first + tx.insert_for_ids(leases, [LEASE]), tx.db.scalar(select(leases.c.expires_at))

    ids, instant = asyncio.run(store.write(insert_twice))

    assert ids[0] < ids[1]
    assert instant.isoformat() == "2025-06-01T03:00:00.500000+00:00"


def test_a_write_that_breaks_a_foreign_key_leaves_nothing_behind(store):
    def write(tx):
        tx.advance(Revision.SNAPSHOT)
        tx.insert(
            schemas,
            [{"catalog_id": 9, "name": "s", "urn": "u", "revision": 1, "seen_by_service": True}],
        )

    with pytest.raises(exc.IntegrityError):
        asyncio.run(store.write(write))
    assert asyncio.run(store.read(current_revision, Revision.SNAPSHOT)) == 0


def test_a_store_from_a_newer_version_is_refused(store):
    asyncio.run(
        store.write(
            lambda tx: tx.db.execute(text(f"UPDATE {VERSION_TABLE} SET version_num = '9999'"))
        )
    )

    with pytest.raises(BadConfig, match="format 9999"):
        asyncio.run(store.migrate())


def test_several_starts_at_once_all_find_a_migrated_store(new_store):
    settings = StoreSettings(url=new_store(migrated=False))

    def start(_):
        with closing(Store(settings)) as store:
            asyncio.run(store.migrate())
            return asyncio.run(store.read(current_revision, Revision.ENTITIES))

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(start, range(4))) == [0] * 4


def test_a_gateway_starts_on_a_store_with_no_tables(launch, new_store):
    admin = launch(store={"url": new_store(migrated=False)}).admin
    admin.post(event("j"))

    assert list(jobs(admin)) == ["j"]


@pytest.mark.services
def test_a_store_that_is_down_is_an_outage(launch):
    server = PostgreSQL()
    try:
        gateway = launch(store={"url": server.create_database()})
    finally:
        server.stop()
    posted = gateway.http.post("/api/v1/lineage", json=event("j"), headers=gateway.admin.headers)

    assert gateway.member.error("{ catalogs { totalCount } }")["dependency"] == "store"
    assert (posted.status_code, gateway.http.get("/readyz").status_code) == (503, 503)
    assert gateway.http.get("/healthz").status_code == 200
