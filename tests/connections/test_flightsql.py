"""What Flight SQL needs beyond the contract. The driver is the real one."""

import pyarrow
import pytest
from deltalake import DeltaTable, QueryBuilder, write_deltalake
from pydantic import ValidationError

from lakegraph.connectors.contract import CONNECTORS
from lakegraph.connectors.flightsql.syntax import DataFusionSyntax
from lakegraph.model.entities import Readability
from lakegraph.model.errors import BadInput, CredentialsRefused, Unsupported, for_operator
from lakegraph.model.paths import TablePath
from lakegraph.model.table_data import PartitionFilter
from tests.connections import awkward
from tests.connections.asking import Table, call, connected
from tests.connections.managing import serve_directly
from tests.services.certificates import write_certificate
from tests.services.flight_sql import TOKEN, FlightSql
from tests.tables.asking import preview

NOBODY = {"user": None, "password": None}


@pytest.fixture
def server():
    with FlightSql() as server:
        yield server


@pytest.fixture
def client(server):
    with connected("flightsql", server.settings | {"dialect": "duckdb"}) as client:
        yield client


def met(settings):
    with connected("flightsql", settings) as client:
        return client.test(call())


def test_a_name_is_never_taken_as_a_pattern(server, client):
    schemas, tables = ["a_b", "axb", "a\\b"], ["t%", "t_", "tx"]
    for schema in schemas:
        server.db.execute(f'CREATE SCHEMA "{schema}"')
        for table in tables:
            server.db.execute(f'CREATE TABLE "{schema}"."{table}" ("{schema} {table}" int)')
    server.db.execute("ATTACH ':memory:' AS other; CREATE SCHEMA other.axb")
    server.db.execute("CREATE TABLE other.axb.stranger (id int)")
    for schema in schemas:
        described = client.describe(call(), schema, None)
        assert [t.columns[0].name for t in described] == [f"{schema} {name}" for name in tables]


def test_arrows_types_and_values_are_spelt_as_trinos(server, client):
    columns = {
        "decimal(20,0)": ("18446744073709551615::ubigint", "18446744073709551615"),
        "smallint": ("255::utinyint", "255"),
        "varchar": ("'b'::enum('a', 'b')", "b"),
        "double": ("'nan'::double", "NaN"),
        "time(6)": ("'01:02:03.5'::time", "01:02:03.500000"),
        "timestamp(9)": (
            "'2024-01-02 03:04:05.123456789'::timestamp_ns",
            "2024-01-02 03:04:05.123456789",
        ),
        "array(decimal(2,1))": ("[1.5, NULL]", '["1.5",null]'),
        "map(integer, varbinary)": ("map {1: 'a'::blob}", '[[1,"0x61"]]'),
        'row("post code" integer)': ("{'post code': 7}", '{"post code":7}'),
    }
    selected = ", ".join(f"{sql} AS c{at}" for at, (sql, _) in enumerate(columns.values()))
    server.db.execute(f"CREATE TABLE every AS SELECT {selected}")
    table = Table(client, "main", "every")
    assert list(table.types.values()) == list(columns)
    assert table.preview() == [[shown for _, shown in columns.values()]]


def test_a_broken_view_costs_only_itself(server, client):
    server.db.execute("CREATE TABLE gone (id int); CREATE VIEW torn AS FROM gone; DROP TABLE gone")
    server.db.execute("CREATE TABLE whole (id int)")
    found = {table.name: table.readability for table in client.describe(call(), "main", None)}
    assert found == {"torn": Readability.BROKEN, "whole": Readability.READABLE}


def test_an_unknown_engine_is_sent_only_what_all_read_alike(sites):
    site = sites("flightsql")
    with connected("flightsql", site.settings | {"dialect": "standard"}) as client:
        site.run(
            'CREATE TABLE shop.plain AS SELECT id, ratio, day, "at" FROM '
            + client.syntax.identifier("shop", awkward.TABLE)
        )
        table = Table(client, "shop", "plain")
        rules = {name: awkward.RULES[name] for name in ("floats", "days", "instants", "orphans")}
        assert table.judge(rules) == {name: rule[2] for name, rule in rules.items()}
        view = Table(client, "shop", awkward.VIEW)
        assert view.preview(("id",), PartitionFilter("name", ("O'Brien",), None, None)) == [["3"]]
        for unsafe in (
            lambda: view.preview(("id",), PartitionFilter("name", ("\\",), None, None)),
            lambda: view.preview(percent=50),
            lambda: view.judge({"pattern": awkward.RULES["pattern"]}),
        ):
            with pytest.raises(Unsupported, match="dialect"):
                unsafe()


def test_datafusion_takes_its_dialects_names(tmp_path):
    write_deltalake(tmp_path, pyarrow.table({"id": [7]}))
    name = DataFusionSyntax("datafusion").table(TablePath("ignored", "public", "orders"))
    engine = QueryBuilder().register("orders", DeltaTable(tmp_path))
    assert engine.execute(f"SELECT id FROM {name}").read_all()["id"].to_pylist() == [7]


def test_a_refusal_names_the_cause_and_no_secret(server):
    assert met(server.settings | NOBODY | {"token": TOKEN})
    for wrong in ({"password": "hunter2"}, NOBODY | {"token": "hunter2"}, NOBODY):
        with pytest.raises(CredentialsRefused) as refusal:
            met(server.settings | wrong)
        assert "hunter2" not in for_operator(refusal.value)
    for catalog in (None, "other"):
        with pytest.raises(BadInput, match="catalogs are: memory"):
            met(server.settings | {"catalog": catalog})


def test_only_ca_file_makes_a_private_certificate_trusted(tmp_path, server):
    ca_file, keystore = write_certificate(tmp_path)
    with FlightSql(keystore) as private:
        assert met(private.settings | {"ca_file": ca_file})
        assert met(private.settings | {"tls": "encrypt"})
        with pytest.raises(Exception, match="certificate"):
            met(private.settings)
    with pytest.raises(Exception, match="handshake"):
        met(server.settings | {"tls": "encrypt"})


@pytest.mark.parametrize(
    ("wrong", "said"),
    [
        ({"user": "a"}, "go together"),
        ({"user": "a", "password": "b", "token": "c"}, "only one of"),
        ({"token": "a\nb"}, "printable ASCII"),
        ({"host": "a.example/?b"}, "no scheme, port or path"),
    ],
)
def test_settings_that_cannot_work_are_refused(wrong, said):
    with pytest.raises(ValidationError, match=said):
        CONNECTORS.load("flightsql").settings(**{"host": "a.example", "port": 443, **wrong})


def test_a_server_is_browsed_and_previewed_through_the_gateway(gateway, server):
    server.db.execute("CREATE TABLE orders AS SELECT 7 AS id")
    serve_directly(gateway.admin, "flown", "flightsql", server.settings)
    gateway.admin.sync()
    assert preview(gateway.admin, "flown.main.orders")["rows"] == [["7"]]
