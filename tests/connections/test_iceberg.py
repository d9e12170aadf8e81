"""What an Iceberg REST catalog needs beyond the contract."""

import ssl
from contextlib import closing
from threading import Event

import pytest
from pydantic import ValidationError

from lakegraph.connectors.contract import CONNECTORS, ConnectorContext
from lakegraph.model.entities import Field, Readability, RelationType, TableFormat
from lakegraph.model.errors import (
    CredentialsRefused,
    DependencyUnavailable,
    Timeout,
    Unsupported,
    for_operator,
)
from lakegraph.model.limits import Limits
from lakegraph.model.reach import Reach
from lakegraph.runtime.deadline import Call
from tests.connections.asking import call, connected
from tests.connections.managing import refusal as refused
from tests.connections.managing import serve_directly
from tests.harness.events import resolve
from tests.services.certificates import write_certificate
from tests.services.iceberg_rest import CLIENT, ID, TABLES, RestCatalog, error, table, view

ICEBERG = CONNECTORS.load("iceberg")


@pytest.fixture
def server():
    with RestCatalog(prefix="main", scope="catalog") as server:
        yield server


@pytest.fixture
def client(server):
    with connected("iceberg", {"url": server.url, **CLIENT}) as client:
        yield client


def when(ending, reply):
    return lambda request: reply if request.path.endswith(ending) else None


@pytest.mark.services
@pytest.mark.xdist_group("seaweed")
def test_a_real_catalog_gives_back_what_pyiceberg_wrote(sites):
    with connected("iceberg", sites("iceberg").settings) as client:
        (orders,) = client.describe(call(), "shop.eu", None)
        assert client.schemas(call()) == ["shop", "shop.eu"]
    city = Field("city", "varchar", True, "In English")
    assert (orders.name, orders.comment, orders.table_format) == ("orders", "Hi", "ICEBERG")
    assert orders.columns == (
        Field("id", "bigint", False, ""),
        Field("address", "row(city varchar)", True, "", (city,)),
    )


def test_pyiceberg_reads_the_double_as_the_gateway_does(server, client):
    from pyiceberg.catalog.rest import RestCatalog as PyIceberg

    login = {
        "credential": ":".join(CLIENT.values()),
        "oauth2-server-uri": f"{server.url}/v1/oauth/tokens",
    }
    theirs = PyIceberg("theirs", uri=server.url, **login)
    names = [name for _, name in theirs.list_tables("shop") + theirs.list_views("shop")]
    assert theirs.list_namespaces() == [("shop",)]
    assert names == client.tables(call(), "shop") == ["orders", "recent"]
    assert theirs.load_table("shop.orders").schema().column_names == ["id"]
    assert theirs.load_view("shop.recent").metadata.current_version_id == 1


def test_nested_and_odd_names_are_listed_over_many_pages(server, client):
    names = ["a/b", "..", "it's 100% + é?#", "Upper", "x.y"]
    for namespace in [("shop", "eu"), ("shop", "eu", "a b"), ("v1.2",), ("a/b",), ("z",)]:
        server.namespaces[namespace] = dict.fromkeys(names, table())
    for schema in ("shop.eu.a b", "v1.2", "a/b"):
        described = client.describe(call(), schema, None)
        assert [(t.name, len(t.columns)) for t in described] == [(n, 1) for n in sorted(names)]
    assert client.schemas(call()) == ["a/b", "shop", "shop.eu", "shop.eu.a b", "v1.2", "z"]
    del server.namespaces["z",]
    assert client.tables(call(), "z") == []
    server.namespaces["shop.eu",] = {}
    client.schemas(call())
    with pytest.raises(Unsupported, match="Several namespaces"):
        client.tables(call(), "shop.eu")


def test_types_are_spelt_as_in_trino_and_views_prefer_its_dialect(server, client):
    point = {"type": "struct", "fields": [ID | {"name": "post code", "doc": "Short"}]}
    types = {
        "decimal(9,2)": "decimal(9, 2)",
        "varbinary": "fixed[16]",
        "real": "float",
        "time(6)": "time",
        "timestamp(6) with time zone": "timestamptz",
        "timestamp(9)": "timestamp_ns",
        "variant": "variant",
        'map(integer, array(row("post code" bigint)))': {
            "type": "map",
            "key": "int",
            "value": {"type": "list", "element": point},
        },
    }
    server.namespaces["shop",] = {
        "all": table([ID | {"name": str(n), "type": t} for n, t in enumerate(types.values())]),
        "first": {"format-version": 1, "schema": point, "properties": {"comment": "Old\0"}},
        "seen": view(spark="SELECT `id` FROM all", Trino='SELECT "id" FROM "all"'),
    }
    every, first, seen = client.describe(call(), "shop", None)
    assert [column.data_type for column in every.columns] == list(types)
    members = (Field("post code", "bigint", False, "Short"),)
    assert every.columns[-1].members == first.columns == members
    assert (every.comment, first.comment) == ("", "Old\N{REPLACEMENT CHARACTER}")
    assert (seen.relation_type, seen.table_format) == (RelationType.VIEW, None)
    assert (seen.view_definition, seen.columns[0].name) == ('SELECT "id" FROM "all"', "id")


def test_a_broken_table_costs_only_itself_and_an_outage_is_an_error(server, client):
    def described(reply, ending="/orders"):
        server.fault = when(ending, reply)
        return {table.name: table.readability for table in client.describe(call(), "shop", None)}

    fine = {"recent": Readability.READABLE}
    for reply in (
        error(500, "RuntimeException"),
        error(403, "ForbiddenException"),
        error(404, "NotFoundException"),
        (200, {"metadata": table() | {"current-schema-id": 7}}),
        (200, {"metadata": table([ID | {"type": {"type": "new"}}])}),
    ):
        assert described(reply) == {"orders": Readability.BROKEN, **fine}
    assert client.describe(call(), "shop", ["orders"])[0].table_format is TableFormat.ICEBERG
    assert described(error(404, "NoSuchTableException")) == fine
    for ending, reply in (
        ("/orders", error(429, "TooManyRequests")),
        ("/tables", (404, b"No such route")),
        ("/tables", (200, {"identifiers": [], "next-page-token": "again"})),
        ("/views", error(500, "RuntimeException")),
        ("/views", (404, b"No such route")),
        ("/namespaces", (200, b"<html>Log in</html>")),
    ):
        with pytest.raises(DependencyUnavailable):
            described(reply, ending)


def test_a_catalog_without_views_or_nesting_has_none(server, client):
    def is_refused(request):
        return "parent" in request.query or request.path.endswith("/views")

    server.fault = lambda request: is_refused(request) and error(400, "BadRequestException")
    for endpoints in (TABLES, None):
        server.config["endpoints"] = endpoints
        assert client.schemas(call()) == ["shop"]
        assert client.tables(call(), "shop") == ["orders"]


def test_a_token_is_kept_until_it_is_refused_or_old(server, client):
    client.describe(call(), "shop", None)
    assert server.logins == 1
    server.tokens.clear()
    server.token_seconds = 1e-9
    client.test(call())
    assert server.logins == 3


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({"token": "hunter2"}, "refused the credentials"),
        ({"token": "hunter2\nX: y"}, "could not be asked"),
        (CLIENT | {"client_secret": "hunter2"}, "Check client_id and its secret"),
        (CLIENT | {"scope": "other"}, "Check scope"),
        (CLIENT | {"warehouse": "other"}, "Check url and warehouse"),
    ],
)
def test_a_refusal_names_the_cause_and_no_secret(server, settings, said):
    with (
        connected("iceberg", {"url": server.url, **settings}) as client,
        pytest.raises(DependencyUnavailable) as refusal,
    ):
        client.test(call())
    assert said in for_operator(refusal.value)
    assert "hunter2" not in for_operator(refusal.value)


def test_a_server_cannot_send_the_gateway_or_its_secrets_elsewhere(server, client):
    with RestCatalog() as other:
        server.config["overrides"] |= {"oauth2-server-uri": f"{other.url}/token", "py-io-impl": "x"}
        client.test(call())
        server.tokens.clear()
        assert client.describe(call(), "shop", ["orders"])[0].columns
        server.fault = when("/namespaces", (307, {}, {"Location": f"{other.url}/v1/namespaces"}))
        with pytest.raises(DependencyUnavailable, match="Redirects are not followed"):
            client.test(call())
        server.fault, server.config["overrides"] = None, {"uri": other.url}
        with pytest.raises(DependencyUnavailable, match="Secrets go only to url"):
            client.test(call())

        server.scope = None
        fenced = ConnectorContext("tried", Limits(), Reach(hosts=[f"127.0.0.1:{server.port}"]))
        with (
            closing(ICEBERG.connect(ICEBERG.settings(url=server.url), fenced)) as open_client,
            pytest.raises(DependencyUnavailable, match=r"reach\.hosts does not allow"),
        ):
            open_client.test(call())
        assert other.requests == []
        with connected("iceberg", {"url": server.url}) as open_client:
            assert open_client.schemas(call()) == ["shop"]
        assert other.requests


def test_nessie_leads_from_a_branch_to_its_base_address():
    with RestCatalog("/iceberg", "dev") as server:
        config = {"defaults": {"prefix": "dev"}, "overrides": {"uri": f"{server.url}/iceberg/"}}
        server.fault = when("/iceberg/dev/v1/config", (200, config))
        with connected("nessie", {"url": f"{server.url}/iceberg/dev/"}) as client:
            assert client.tables(call(), "shop") == ["orders", "recent"]


def test_no_login_is_taken_from_the_machine(server, monkeypatch, tmp_path):
    (tmp_path / ".netrc").write_text("machine 127.0.0.1 login some password one\n")
    (tmp_path / ".pyiceberg.yaml").write_text("catalog: {tried: {token: ambient}}")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("PYICEBERG_CATALOG__TRIED__TOKEN", "ambient")
    with connected("iceberg", {"url": server.url}) as client, pytest.raises(CredentialsRefused):
        client.test(call())
    assert [request.headers["Authorization"] for request in server.requests] == [None]


def test_only_ca_file_makes_a_private_certificate_trusted(server, tmp_path):
    ca_file, keystore = write_certificate(tmp_path)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(keystore)
    server._server.socket = context.wrap_socket(server._server.socket, server_side=True)
    settings = {"url": f"https://127.0.0.1:{server.port}", **CLIENT}
    with (
        connected("iceberg", settings) as client,
        pytest.raises(DependencyUnavailable, match="Set ca_file"),
    ):
        client.test(call())
    with connected("iceberg", settings | {"ca_file": ca_file}) as client:
        assert client.schemas(call()) == ["shop"]


def test_a_table_that_hangs_fails_the_call_by_its_deadline(server, client):
    client.test(call())
    released = Event()
    server.fault = lambda request: request.path.endswith("/orders") and not released.wait(30)
    with pytest.raises((Timeout, DependencyUnavailable)):
        client.describe(Call(0.3), "shop", None)
    released.set()


@pytest.mark.parametrize(
    ("kind", "settings", "said"),
    [
        ("iceberg", {"url": "http://lake.example", "token": "t"}, "url must use https"),
        ("iceberg", CLIENT | {"token_url": "http://id.example"}, "token_url must use https"),
        ("iceberg", {"url": "https://lake.example/?a=b"}, "no query"),
        ("iceberg", CLIENT | {"token": "t"}, "only one of"),
        ("iceberg", {"client_id": "gateway"}, "go together"),
        ("iceberg", {"storage_access_key_id": "key"}, "go together"),
        ("nessie", CLIENT, "needs token_url"),
        ("polaris", {}, "warehouse"),
    ],
)
def test_settings_that_cannot_work_are_refused(kind, settings, said):
    with pytest.raises(ValidationError, match=said):
        CONNECTORS.load(kind).settings(**{"url": "https://lake.example", **settings})


def test_databricks_has_addresses_of_its_own():
    url = "https://dbc-1.cloud.databricks.com"
    settings = CONNECTORS.load("unity").settings(url=url, warehouse="main", **CLIENT)
    assert settings.lineage_address == (f"{url}/api/2.1/unity-catalog/iceberg-rest", "main")
    assert settings.login_url == f"{url}/oidc/v1/token"


def test_each_warehouse_of_a_server_has_its_own_tables_and_only_one_connection(gateway):
    admin = gateway.admin
    with RestCatalog(warehouse="gold") as server:
        settings = {"url": server.url, "warehouse": "gold"}
        serve_directly(admin, "gold", "iceberg", settings)
        admin.sync()
        urn = admin.table("gold.shop.orders", "urn")["urn"]
        for name in ("shop.orders", "gold.shop.orders"):
            assert resolve(admin, server.url, name) == urn
        again = refused(admin, "createConnection", name="again", kind="iceberg", settings=settings)
        assert again["code"] == "CONFLICT"

        serve_directly(admin, "silver", "iceberg", settings | {"warehouse": "silver"})
        # With no warehouse in it, the name could now be of either.
        assert resolve(admin, server.url, "shop.orders") is None
        assert resolve(admin, server.url, "gold.shop.orders") == urn


def test_a_sync_loads_a_table_again_only_if_its_etag_has_changed(gateway):
    with RestCatalog() as server:
        serve_directly(gateway.admin, "gold", "iceberg", {"url": server.url})
        gateway.admin.sync()
        gateway.admin.sync()
        assert server.loaded_tables == ["orders"]
        assert gateway.admin.tables("gold.shop") == ["orders", "recent"]

        server.namespaces["shop",]["orders"] = table(comment="Changed")
        gateway.admin.sync()

        assert gateway.admin.table("gold.shop.orders", "description") == {"description": "Changed"}
