"""What Trino is told about a connection, and what it makes of that."""

import asyncio
import socket
from contextlib import ExitStack, contextmanager
from pathlib import Path

import psycopg
import pytest
from trino.exceptions import TrinoQueryError

from lakegraph.connectors.contract import CONNECTORS
from lakegraph.connectors.hosting import BindingRequest, CatalogDefinition
from lakegraph.connectors.trino.binder import TrinoBinder
from lakegraph.model.entities import TableFormat
from lakegraph.model.errors import (
    BadInput,
    Conflict,
    DependencyUnavailable,
    Forbidden,
    LakegraphError,
    Unsupported,
    for_operator,
)
from lakegraph.runtime.plugins import validate_settings
from lakegraph.sql.syntax import identifier
from tests.connections.asking import call, connected
from tests.services.double import Double
from tests.services.glue import ACCOUNT
from tests.services.iceberg_rest import CLIENT, RestCatalog
from tests.services.s3 import KEYS
from tests.services.trino import PASSWORD

ICEBERG, HIVE, DELTA = FORMATS = TableFormat.ICEBERG, TableFormat.HIVE, TableFormat.DELTA
SECRET = "hunter'2"
LOGIN = {"host": "db.example", "port": 5000, "user": "reader", "password": SECRET}
SHOP = LOGIN | {"database": "shop"}


def hosted_by(provider, table_format):
    template = CONNECTORS.load(provider).trino
    return template and template.connectors.get(table_format)


def blueprint(provider, keys, table_format=None, connection="shop", **rest):
    """For the release of the tests' Trino, unless `engine_version` is given."""
    connector = CONNECTORS.load(provider)
    # The tests give every database both of these, and it takes the one that it has.
    unused = {"database", "service"} - connector.settings.model_fields.keys()
    settings = validate_settings(
        connector.settings, {k: keys[k] for k in keys.keys() - unused}, Path()
    )
    rest = {"engine_version": 434} | rest
    request = BindingRequest(connection, connector.trino, settings, table_format, **rest)
    return TrinoBinder().define_catalog(request)


def engine_at(server):
    return connected("trino", {"url": server.url})


@contextmanager
def hosted(trino, plan, name="bound"):
    with engine_at(trino) as engine:
        asyncio.run(engine.create_catalog(name, plan))
        try:
            yield engine
        finally:
            asyncio.run(engine.drop_catalog(name))


def refusal(trino, plan, name="bound"):
    with engine_at(trino) as engine, pytest.raises(LakegraphError) as raised:
        asyncio.run(engine.create_catalog(name, plan))
    assert "hunter" not in for_operator(raised.value)
    assert PASSWORD not in for_operator(raised.value)
    return raised.value


@pytest.fixture
def closed_port():
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]


def test_it_hosts_what_trino_has_a_connector_for():
    assert [hosted_by("glue", each) for each in FORMATS] == ["iceberg", "hive", "delta_lake"]
    for unknown in (("sqlite", None), ("hive", None), ("unity", DELTA), ("mysql", ICEBERG)):
        assert hosted_by(*unknown) is None
    with pytest.raises(Unsupported):
        blueprint("hive", {"host": "hms.example"})


def test_a_secret_goes_as_a_reference_unless_the_operator_lets_it_go():
    plan = blueprint("postgresql", SHOP, connection="my_shop")
    assert plan.properties["connection-password"] == "${ENV:LAKEGRAPH_MY_SHOP__PASSWORD}"
    assert plan.variables == {"LAKEGRAPH_MY_SHOP__PASSWORD": "password"}
    plan = blueprint("postgresql", SHOP, sends_secrets=True)
    assert (plan.properties["connection-password"], plan.variables) == (SECRET, {})
    storage = {"storage_access_key_id": SECRET, "storage_secret_access_key": SECRET}
    for provider, keys in {
        "iceberg": {"url": "https://lake.example", "token": SECRET},
        "nessie": {"url": "https://a.example", "token_url": "https://b.example"}
        | {"client_id": "gateway", "client_secret": SECRET},
        "glue": {"region": "eu-west-1", "access_key_id": SECRET, "secret_access_key": SECRET},
    }.items():
        plan = blueprint(provider, keys | storage, ICEBERG)
        assert "hunter" not in repr(plan)
        assert set(plan.variables.values()) == {
            k for k, v in (keys | storage).items() if v == SECRET
        }


def test_no_value_can_ask_for_one_of_trinos_secrets():
    for sends_secrets in (False, True):
        for key in ("user", "password", "database"):
            with pytest.raises(BadInput) as raised:
                blueprint("postgresql", SHOP | {key: "a${ENV:KEY}"}, sends_secrets=sends_secrets)
            assert (raised.value.at, "KEY" in raised.value.message) == ((key,), False)
    with pytest.raises(BadInput):
        blueprint("postgresql", SHOP, properties={"metadata.cache-ttl": "${ENV:KEY}"})


def test_a_name_stays_a_name_in_a_jdbc_url_and_tls_stays_on():
    def url(provider, **keys):
        return blueprint(provider, LOGIN | keys).properties["connection-url"]

    assert url("postgresql", host="::1", database="a?ssl=no&b/+") == (
        "jdbc:postgresql://[::1]:5000/a%3Fssl%3Dno%26b%2F%2B"
        "?sslmode=verify-full&sslfactory=org.postgresql.ssl.DefaultJavaSSLFactory"
    )
    assert url("sqlserver", database="a};encrypt=false") == (
        "jdbc:sqlserver://;serverName=db.example;portNumber=5000;"
        "databaseName={a}};encrypt=false};encrypt=true;trustServerCertificate=false"
    )
    assert url("mysql").endswith(
        "db.example:5000?allowLoadLocalInfile=false&sslMode=VERIFY_IDENTITY"
    )
    assert url("mariadb").endswith("db.example:5000?allowLocalInfile=false&sslMode=verify-full")
    assert url("oracle", service="shop.example") == (
        "jdbc:oracle:thin:@(DESCRIPTION=(ADDRESS=(PROTOCOL=TCPS)(HOST=db.example)(PORT=5000))"
        "(CONNECT_DATA=(SERVICE_NAME=shop.example))(SECURITY=(SSL_SERVER_DN_MATCH=TRUE)))"
    )
    with pytest.raises(BadInput, match="service"):
        url("oracle", service="a))(ADDRESS=(HOST=other")


def test_only_tuning_properties_can_be_added():
    database = ("postgresql", SHOP, None)
    lake = ("hive", {"host": "hms.example", "storage_region": "eu-west-1"}, HIVE)
    for binding_request, keys in {
        0: "connection-url connection-user credential-provider.type connection-credential-file "
        "case-insensitive-name-matching case-insensitive-name-matching.config-file connector.name "
        "Metadata.Cache-TTL allow-aggregation-pushdown hive.storage-format",
        1: "hive.metastore.uri hive.metastore.username hive.config.resources hive.security "
        "s3.endpoint hive.s3.endpoint s3.http-proxy s3.aws-secret-key s3.region s3.iam-role "
        "hive.s3.signer-class fs.local.enabled fs.s3.enabled fs.native-local.enabled "
        "fs.native-s3.enabled hive.iceberg-catalog-name hive.metastore.thrift.client.socks-proxy",
    }.items():
        for key in (*keys.split(), " metadata.cache-ttl", "hive.storage-format\n"):
            with pytest.raises(BadInput) as raised:
                blueprint(*(database, lake)[binding_request], properties={key: "hunter2"})
            assert raised.value.at == ("properties", key)
            assert "hunter2" not in raised.value.message
    tuned = blueprint(*database, properties={"metadata.cache-ttl": "5m"})
    assert tuned.properties == blueprint(*database).properties | {"metadata.cache-ttl": "5m"}


@pytest.mark.parametrize(
    ("binding_request", "consent"),
    [
        (("postgresql", SHOP | {"ca_file": "ca.pem"}), "trust-store"),
        (("iceberg", {"url": "https://lake.example", "ca_file": "ca.pem"}), "trust-store"),
        (("glue", {"region": "eu-west-1", "use_ambient_credentials": True}, HIVE), "credentials"),
    ],
)
def test_what_only_the_gateway_has_is_replaced_only_with_consent(binding_request, consent):
    key = f"lakegraph.use-engine-{consent}"
    for properties in ({}, {key: "false"}):
        with pytest.raises(BadInput, match=key):
            blueprint(*binding_request, properties=properties)
    plan = blueprint(*binding_request, properties={key: "true"})
    assert "lakegraph" not in repr(plan.properties)
    assert "ca.pem" not in repr(plan)


def test_each_product_gets_its_own_login_and_unity_cannot_be_written():
    keys = {"url": "https://lake.example", "warehouse": "main", **CLIENT}
    assert blueprint("unity", keys).properties == {
        "iceberg.catalog.type": "rest",
        "iceberg.security": "READ_ONLY",
        "iceberg.rest-catalog.uri": "https://lake.example/api/2.1/unity-catalog/iceberg",
        "iceberg.rest-catalog.warehouse": "main",
        "iceberg.rest-catalog.security": "OAUTH2",
        "iceberg.rest-catalog.oauth2.credential": "gateway:${ENV:LAKEGRAPH_SHOP__CLIENT_SECRET}",
        "iceberg.rest-catalog.oauth2.server-uri": "https://lake.example/oidc/v1/token",
        "iceberg.rest-catalog.oauth2.scope": "all-apis",
    }
    polaris = blueprint("polaris", keys).properties
    assert polaris["iceberg.rest-catalog.oauth2.scope"] == "PRINCIPAL_ROLE:ALL"
    assert not {"iceberg.security", "iceberg.rest-catalog.oauth2.server-uri"} & polaris.keys()


class Refusing(Double):
    def answer(self, request):
        if self.error is None:
            return 503 if b"DROP" in request.body else 500, b"Blocked: " + request.body
        name, message = self.error
        error = {"errorName": name, "errorType": "USER_ERROR", "message": message}
        return 200, {"id": "1", "infoUri": self.url, "stats": {}, "error": error}


def test_a_denial_a_static_engine_and_an_outage_are_told_apart_and_never_retried():
    static = "CREATE CATALOG is not supported by the static catalog store"
    plan = blueprint("postgresql", SHOP, sends_secrets=True)
    with Refusing() as trino:
        for trino.error, kind, said in (
            (("PERMISSION_DENIED", "Cannot create catalog bound"), Forbidden, "access rules"),
            (("NOT_SUPPORTED", static), Unsupported, "catalog.management=dynamic"),
            (("SERVER_SHUTTING_DOWN", SECRET), DependencyUnavailable, "SERVER_SHUTTING_DOWN"),
            (None, DependencyUnavailable, "did not answer"),
        ):
            error = refusal(trino, plan)
            assert (type(error), said in error.message) == (kind, True)
        with engine_at(trino) as engine, pytest.raises(DependencyUnavailable):
            asyncio.run(engine.drop_catalog("bound"))
        assert len(trino.requests) == 5


def test_trino_reads_a_bound_postgresql_database(dynamic_trino, postgresql):
    name = "it's ?sslmode=a&b/+ é"
    with psycopg.connect(postgresql.url("postgres"), autocommit=True) as admin:
        admin.execute(f"CREATE DATABASE {identifier(name)}")
    keys = {"host": "127.0.0.1", "port": postgresql.port, "user": "postgres"}
    with psycopg.connect(**keys, dbname=name) as owner:
        owner.execute('CREATE SCHEMA "Sales"; CREATE TABLE "Sales"."Orders" AS SELECT 7 AS id')
    keys |= {"database": name, "password": "only the gateway's"}
    plan = blueprint("postgresql", keys | {"tls": "off"}, properties={"write.batch-size": "5"})
    with hosted(dynamic_trino, plan) as engine:
        assert ["sales"] in dynamic_trino.run("SHOW SCHEMAS FROM bound")
        assert dynamic_trino.run("SELECT id FROM bound.sales.orders") == [[7]]
        assert isinstance(refusal(dynamic_trino, plan), Conflict)
        asyncio.run(engine.drop_catalog("bound"))
        assert ["bound"] not in dynamic_trino.run("SHOW CATALOGS")
    assert "only the" not in repr(dynamic_trino.run("SELECT query FROM system.runtime.queries"))
    for tls in ("verify", "encrypt"):
        with (
            hosted(dynamic_trino, blueprint("postgresql", keys | {"tls": tls})),
            pytest.raises(TrinoQueryError, match="does not support SSL"),
        ):
            dynamic_trino.run("SHOW SCHEMAS FROM bound")


def test_trino_takes_every_other_database_and_metastore(dynamic_trino, closed_port):
    address = {"host": "127.0.0.1", "port": closed_port}
    plans = [
        blueprint(provider, SHOP | address | {"service": "shop"}, sends_secrets=True)
        for provider in ("mysql", "mariadb", "sqlserver", "oracle")
    ]
    plans += [blueprint("hive", address, table_format) for table_format in FORMATS]
    for plan in plans:
        with hosted(dynamic_trino, plan):
            listed = "SELECT connector_name FROM system.metadata.catalogs WHERE catalog_name = "
            assert dynamic_trino.run(f"{listed}'bound'") == [[plan.connector]]


def test_trino_lists_glue_in_each_format_and_hive_redirects(dynamic_trino, sites):
    keys = sites("glue").settings
    keys = keys | {"storage_url": keys["url"], "catalog_id": ACCOUNT}
    role = {"role_arn": f"arn:aws:iam::{ACCOUNT}:role/reader", "sts_url": keys["url"]}
    names = {ICEBERG: "as_iceberg", DELTA: "as_delta", HIVE: "as_hive"}
    with ExitStack() as stack:
        for table_format, name in names.items():
            own = keys | role if table_format is HIVE else keys
            plan = blueprint("glue", own, table_format, siblings=names, sends_secrets=True)
            stack.enter_context(hosted(dynamic_trino, plan, name))
            assert ["shop"] in dynamic_trino.run(f"SHOW SCHEMAS FROM {name}")
    redirected = {k: v for k, v in plan.properties.items() if k.endswith("-catalog-name")}
    assert redirected == {
        "hive.iceberg-catalog-name": "as_iceberg",
        "hive.delta-lake-catalog-name": "as_delta",
    }
    assert plan.properties["s3.aws-access-key"] == KEYS["access_key_id"]


def test_trino_logs_in_to_a_rest_catalog_with_its_own_copy_of_the_secret(dynamic_trino):
    with RestCatalog("/api/2.1/unity-catalog/iceberg", "main", "main", "catalog") as server:
        server.tokens.add(SECRET)
        keys = {"url": server.url + server.path, "warehouse": "main"}
        with hosted(dynamic_trino, blueprint("iceberg", keys | CLIENT | {"client_secret": "no"})):
            assert ["shop"] in dynamic_trino.run("SHOW SCHEMAS FROM bound")
        unity = keys | {"url": server.url, "token": SECRET}
        with hosted(dynamic_trino, blueprint("unity", unity, sends_secrets=True)):
            assert ["orders"] in dynamic_trino.run("SHOW TABLES FROM bound.shop")
            with pytest.raises(TrinoQueryError, match="Access Denied"):
                dynamic_trino.run("CREATE SCHEMA bound.more")


def test_trino_and_the_gateway_see_a_real_rest_catalog_alike(dynamic_trino, sites):
    # Trino 434 takes no prefix.
    keys = sites("iceberg").settings | {"prefix": None}
    with hosted(dynamic_trino, blueprint("iceberg", keys, sends_secrets=True)):
        assert dynamic_trino.run("SHOW TABLES FROM bound.shop") == [["orders"]]
        columns = dynamic_trino.run("DESCRIBE bound.shop.orders")
    with connected("iceberg", keys) as client:
        (orders,) = client.describe(call(), "shop", ["orders"])
    assert [row[:2] for row in columns] == [[c.name, c.data_type] for c in orders.columns]


def test_trinos_refusals_are_explained(dynamic_trino, closed_port):
    keys = SHOP | {"host": "127.0.0.1", "port": closed_port}
    plan = blueprint("postgresql", keys)
    for name in ("order", "Shop", "a-b", 'a" USING x --'):
        assert isinstance(refusal(dynamic_trino, plan, name), BadInput)
    # Trino's own message quotes the variable's value.
    echoing = plan.properties | {"metadata.cache-ttl": plan.properties["connection-password"]}
    polaris = {"url": f"http://127.0.0.1:{closed_port}", "warehouse": "main", **CLIENT}
    for wrong, said in (
        (blueprint("postgresql", keys, connection="other"), "set LAKEGRAPH_OTHER__PASSWORD to"),
        (CatalogDefinition("redshift", plan.properties, {}), "has no redshift connector"),
        (plan._replace(properties=echoing), "the value of metadata.cache-ttl."),
        (blueprint("mysql", keys, properties={"write.batch-size": "0"}), "of write.batch-size."),
        (blueprint("polaris", polaris), "no use for iceberg.rest-catalog.oauth2.scope"),
    ):
        error = refusal(dynamic_trino, wrong)
        assert said in error.message
        assert not isinstance(error, DependencyUnavailable)
    assert ["bound"] not in dynamic_trino.run("SHOW CATALOGS")
