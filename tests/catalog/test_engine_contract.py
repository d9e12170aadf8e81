"""What every kind of engine must do. Each has `curated.customers`, and hides `ssn` from a user."""

import asyncio
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import pytest

from gateway.config import config_from
from lakegraph.connectors.contract import CONNECTORS
from lakegraph.connectors.engine import SchemaPath, Service
from lakegraph.model.caller import Caller
from lakegraph.model.entities import Readability, RelationType, TableFormat
from lakegraph.model.errors import Forbidden
from lakegraph.model.health import Health
from lakegraph.model.paths import TablePath
from tests.harness import lakehouse
from tests.services import warehouse

# For each kind: its settings, its catalog, and the user who sees some of it.
KINDS = {
    "lake": (lambda fixture: lakehouse.settings(fixture("lake")), "lake", "analyst"),
    "trino": (
        lambda fixture: warehouse.engine_settings(fixture("trino")) | {"identity": "impersonate"},
        "delta",
        "some",
    ),
}


@pytest.fixture(params=KINDS)
def it(request):
    settings, catalog, user = KINDS[request.param]
    config = config_from({"engines": {request.param: settings(request.getfixturevalue)}}, Path())
    with closing(config.new_router()) as router:
        engine = router.engines[request.param].client
        yield SimpleNamespace(
            engine=engine,
            catalog=catalog,
            user=Caller(user),
            table=TablePath(catalog, "curated", "customers"),
        )


def test_every_installed_kind_is_held_to_the_contract():
    assert sorted(KINDS) == [name for name in CONNECTORS.names() if CONNECTORS.load(name).is_engine]


def test_listings_answer_as_the_caller(it):
    assert it.catalog in asyncio.run(it.engine.list_catalogs(it.user))
    assert asyncio.run(it.engine.list_catalogs(Caller("nothing"))) == []
    assert {"curated", "raw"} & set(asyncio.run(it.engine.list_schemas(it.user, it.catalog))) == {
        "curated"
    }
    tables = asyncio.run(it.engine.list_tables(it.user, it.catalog, ["curated", "raw", "no' such"]))
    assert ("customers" in tables["curated"], list(tables["raw"]), list(tables["no' such"])) == (
        True,
        [],
        [],
    )


def test_a_hidden_column_is_neither_listed_nor_readable(it):
    listed = [
        field.name for field in asyncio.run(it.engine.list_columns(it.user, [it.table]))[it.table]
    ]

    assert "id" in listed and "ssn" not in listed
    asyncio.run(it.engine.check_read(it.user, it.table, listed))
    with pytest.raises(Forbidden):
        asyncio.run(it.engine.check_read(it.user, it.table, ["ssn"]))


def test_a_description_keeps_to_its_scope_and_agrees_with_the_listing(it):
    scope = {
        SchemaPath(it.catalog, "curated"): ["customers", "missing"],
        SchemaPath(it.catalog, "nowhere"): None,
    }
    (table,), nothing = (
        asyncio.run(it.engine.describe_tables(Service.IDENTITY, scope))[path] for path in scope
    )
    listed = asyncio.run(it.engine.list_columns(Service.IDENTITY, [it.table]))[it.table]

    assert nothing == []
    assert (table.readability, table.relation_type, table.table_format, table.home) == (
        Readability.READABLE,
        RelationType.TABLE,
        TableFormat.DELTA,
        it.catalog,
    )
    assert [field[:2] for field in table.columns] == [field[:2] for field in listed]
    assert (
        dict(asyncio.run(it.engine.describe_catalogs(Service.IDENTITY)))[it.catalog] == "delta_lake"
    )


def test_a_sound_engine_is_diagnosed_as_such(it):
    assert {finding.health for finding in asyncio.run(it.engine.diagnose())} == {Health.OK}
