"""Delta, Iceberg and Hive tables that share a real Thrift metastore, on a real Trino."""

import asyncio
import socket
from concurrent.futures import ThreadPoolExecutor

import pytest

from lakegraph.model.errors import BadInput
from tests.connections.asking import call, connected
from tests.connections.managing import bind, bindings, do, refusal
from tests.connections.test_bindings import hosted, in_file, server  # noqa: F401
from tests.connections.test_trino_binder import DELTA, HIVE, blueprint
from tests.connections.test_trino_binder import hosted as hosting
from tests.tables.asking import preview

TABLES = {"hive": "clicks", "iceberg": "events", "delta": "orders"}
CONNECTORS = {"hive": "hive", "iceberg": "iceberg", "delta": "delta_lake"}
# This is the default since Trino 458.
NO_FILE_SYSTEM = {"fs.hadoop.enabled": "false"}
FACTS = "tableFormat readableAs { qualifiedName }"


def make_by_hand(trino, metastore):
    """Create a catalog for each format, named after it."""
    uri = f"thrift://127.0.0.1:{metastore.port}"
    for name, connector in CONNECTORS.items():
        trino.run(
            f"""CREATE CATALOG {name} USING {connector} WITH ("hive.metastore.uri" = '{uri}')"""
        )


@pytest.fixture(scope="module")
def filled(dynamic_trino, metastore):
    """The metastore, with one table of each format. A table's one row names its format."""
    make_by_hand(dynamic_trino, metastore)
    dynamic_trino.run("CREATE SCHEMA IF NOT EXISTS hive.shop")
    for name, table in TABLES.items():
        row = f"SELECT CAST('{name}' AS varchar) AS format"
        dynamic_trino.run(f"CREATE TABLE IF NOT EXISTS {name}.shop.{table} AS {row}")
    for name in TABLES:
        dynamic_trino.run(f"DROP CATALOG {name}")
    return metastore


@pytest.fixture
def warehouse(filled, server):  # noqa: F811
    return server


def assert_each_table_is_one_dataset(admin, prefix=""):
    homes = {name: f"{prefix}{name}.shop.{table}" for name, table in TABLES.items()}
    assert sorted(admin.listed("DATASET")) == sorted(homes.values())
    for name, home in homes.items():
        assert admin.tables(f"{prefix}{name}.shop") == list(TABLES.values())
        assert admin.table(home, FACTS) == {"tableFormat": name.upper(), "readableAs": None}
        assert preview(admin, home)["rows"] == [[name]]
    assert admin.table(f"{prefix}delta.shop.events", FACTS) == {
        "tableFormat": "ICEBERG",
        "readableAs": {"qualifiedName": homes["iceberg"]},
    }


def readable_through(trino, catalog):
    columns = f"{catalog}.information_schema.columns WHERE table_schema = 'shop'"
    return sorted(name for (name,) in trino.run(f"SELECT table_name FROM {columns}"))


def test_catalogs_that_share_it_give_each_table_its_format(launch, warehouse, metastore):
    make_by_hand(warehouse, metastore)
    engines = in_file(warehouse.url)
    engines["warehouse"]["metastores"] = [{"catalogs": list(TABLES)}]

    assert_each_table_is_one_dataset(launch(engines=engines).admin)


def test_it_is_bound_over_the_api_and_hive_follows_its_siblings(launch, warehouse, metastore):
    admin = launch(engines=in_file(warehouse.url)).admin
    do(admin, "createConnection", name="hms", kind="hive", settings=metastore.settings)
    assert "A Hive Metastore" in do(admin, "testConnection", "detail", name="hms")["detail"]
    readable = []
    for name, table in TABLES.items():
        do(admin, "createCatalog", name=name, connection="hms", tableFormat=name.upper())
        assert bind(admin, name)["connector"] == CONNECTORS[name]
        readable.append(table)
        assert readable_through(warehouse, "hive") == readable

    assert {sync["state"] for sync in admin.sync()} == {"SUCCEEDED"}
    assert_each_table_is_one_dataset(admin)
    assert bindings(admin, "drift") == [{"drift": []}] * 3

    do(admin, "removeTarget", catalog="delta")
    do(admin, "unbindCatalog", catalog="delta", engine="warehouse")
    assert readable_through(warehouse, "hive") == ["clicks", "events"]


def test_one_in_the_config_file_has_a_catalog_to_bind_for_each_format(launch, warehouse, metastore):
    declared = {"hms": {"kind": "hive", **metastore.settings, "sync_interval_seconds": 0}}
    admin = launch(engines=in_file(warehouse.url) | declared).admin
    for name in reversed(TABLES):
        assert bind(admin, f"hms_{name}")["drift"] == []

    assert sorted(hosted(warehouse)) == ["hms_delta", "hms_hive", "hms_iceberg"]
    assert_each_table_is_one_dataset(admin, "hms_")


def test_a_binding_that_could_read_no_table_is_undone(launch, warehouse, metastore):
    declared = {"hms": {"kind": "hive", **metastore.settings, "sync_interval_seconds": 0}}
    admin = launch(engines=in_file(warehouse.url) | declared).admin
    given = {"catalog": "hms_hive", "engine": "warehouse", "properties": NO_FILE_SYSTEM}

    error = refusal(admin, "bindCatalog", **given)

    assert (error["code"], error["inputPath"]) == ("BAD_INPUT", ["input", "properties"])
    assert (hosted(warehouse), bindings(admin)) == ([], [])


# Trino 434 retries an Iceberg table's files for over a minute, and 458 for two seconds.
@pytest.mark.parametrize("table_format", [HIVE, DELTA])
def test_a_catalog_with_no_file_system_is_found_out(warehouse, metastore, table_format):
    blind = blueprint("hive", metastore.settings, table_format, properties=NO_FILE_SYSTEM)
    with hosting(warehouse, blind) as engine:
        assert warehouse.run("SHOW TABLES FROM bound.shop") == [[name] for name in TABLES.values()]
        with pytest.raises(BadInput, match=r"read none .* fs\.hadoop\.enabled"):
            asyncio.run(engine.check_storage("bound", blind))
    sound = blueprint("hive", metastore.settings, table_format)
    with hosting(warehouse, sound) as engine:
        asyncio.run(engine.check_storage("bound", sound))


@pytest.mark.parametrize("reply", [b"", b"HTTP/1.1 400 Bad Request\r\nConnection: close\r\n\r\n"])
def test_an_open_port_is_no_metastore(reply):
    with socket.create_server(("127.0.0.1", 0)) as other, ThreadPoolExecutor() as pool:
        other.settimeout(10)
        with connected("hive", {"host": "127.0.0.1", "port": other.getsockname()[1]}) as client:
            tested = pool.submit(client.test, call())
            with other.accept()[0] as connection:
                connection.recv(1000)
                connection.sendall(reply)
            assert "must be a Hive Metastore" in str(tested.exception())
