"""Connectors from another package, known by their entry points alone."""

import os
import re
from contextlib import contextmanager

from gateway.auth.tokens import LocalKey
from tests.conftest import ROOT
from tests.connections.managing import EVERYONE, bind, do, serve_directly
from tests.connections.test_bindings import in_file, server  # noqa: F401
from tests.harness.command import running, write_config
from tests.harness.gateway import Client
from tests.services.trino import PASSWORD
from tests.tables.asking import preview

PANTRY = """
from pydantic import Field, SecretStr

from lakegraph.connectors.contract import ConnectorSettings, Connector
from lakegraph.connectors.engine import TableInfo
from lakegraph.model.connections import ProviderRole
from lakegraph.model.entities import Readability


class Settings(ConnectorSettings):
    shelves: list[str] = Field(description="Its tables.")
    code: SecretStr = Field(description="Of the door.")


class Pantry:
    def __init__(self, settings, context):
        self.settings = settings

    def test(self, call):
        raise OSError(f"the door refused {self.settings.code.get_secret_value()}")

    def schemas(self, call):
        return ["kitchen"]

    def tables(self, call, schema):
        return self.settings.shelves

    def describe(self, call, schema, names):
        return [TableInfo(name, Readability.READABLE) for name in names or self.settings.shelves]

    def close(self):
        pass


PANTRY = Connector("pantry", "A pantry", "pantry", Settings, ProviderRole.METADATA, Pantry)
"""


# It keeps its rows in PostgreSQL, under settings of its own.
LEDGER = """
from pydantic import Field, SecretStr

from lakegraph.connectors.contract import Connector, ConnectorSettings
from lakegraph.connectors.engine import TableInfo
from lakegraph.connectors.hosting import TrinoCatalog
from lakegraph.model.connections import ProviderRole
from lakegraph.model.entities import Field as Column, Readability


class Settings(ConnectorSettings):
    book: str = Field(description="A host, a port and a database.")
    password: SecretStr = Field(description="The bookkeeper's.")


class Ledger:
    def __init__(self, settings, context):
        pass

    def test(self, call):
        return "Ledger 1"

    def schemas(self, call):
        return ["sales"]

    def tables(self, call, schema):
        return ["orders"]

    def describe(self, call, schema, names):
        types = {"id": "integer", "amount": "decimal(10,2)", "card": "varchar"}
        columns = [Column(*each) for each in types.items()]
        return [TableInfo("orders", Readability.READABLE, columns=columns)]

    def close(self):
        pass


def add_properties(settings, properties):
    properties.add({
        "connection-url": f"jdbc:postgresql://{settings.book}",
        "connection-user": "postgres",
        "connection-password": properties.secret("password"),
    })


LEDGER = Connector(
    "ledger", "A ledger", "ledger", Settings, ProviderRole.METADATA, Ledger,
    trino=TrinoCatalog({None: "postgresql"}, add_properties),
)
"""


@contextmanager
def serving(folder, kind, module, **sections):
    """An admin of a server that has this module installed as a package."""
    (folder / f"{kind}.py").write_text(module)
    (about := folder / f"{kind}-1.0.dist-info").mkdir()
    (about / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {kind}\nVersion: 1.0\n")
    entry_point = f"[lakegraph.connectors]\n{kind} = {kind}:{kind.upper()}\n"
    (about / "entry_points.txt").write_text(entry_point)
    write_config(folder, **sections)
    token = LocalKey(folder / "lakegraph.key").sign("ada", ["platform_admin"], ["staff"], "default")
    path = os.pathsep.join(filter(None, [str(folder), os.environ.get("PYTHONPATH")]))
    with running(folder, "serve", env=os.environ | {"PYTHONPATH": path}) as gateway:
        yield Client(gateway.http, token)


def test_it_is_declared_in_the_config_file_and_bound_into_trino(tmp_path, server, shop):  # noqa: F811
    book = f"127.0.0.1:{shop.settings['port']}/{shop.database}"
    ledger = {"kind": "ledger", "book": book, "password": PASSWORD, "grants": EVERYONE}
    engines = in_file(server.url) | {"shop": ledger}
    with serving(tmp_path, "ledger", LEDGER, engines=engines) as admin:
        directly = admin.table("shop.sales.orders", "urn capabilities")
        assert "ledger" in directly["urn"] and "PREVIEW" not in directly["capabilities"]

        binding = bind(admin, "shop")
        do(admin, "setTarget", catalog="shop", engine="warehouse")

        assert (binding["connector"], binding["drift"]) == ("postgresql", [])
        assert server.run("SELECT count(*) FROM shop.sales.orders") == [[2]]
        assert admin.table("shop.sales.orders")["urn"] == directly["urn"]
        assert preview(admin, "shop.sales.orders")["rows"][0] == ["1", "9.50", "4111"]


def test_it_is_listed_served_and_kept_from_telling_its_secret(tmp_path):
    with serving(tmp_path, "pantry", PANTRY) as admin:
        assert {"title": "A pantry"} in admin.ask("{ connectionProviders { title } }")
        serve_directly(admin, "home", "pantry", {"shelves": ["jam", "rice"], "code": "4711"})

        assert admin.tables("home.kitchen") == ["jam", "rice"]
        assert "PREVIEW" not in admin.table("home.kitchen.jam", "capabilities")["capabilities"]
        tested = do(admin, "testConnection", "detail", name="home")
        assert "the door refused ***" in tested["detail"]


def test_the_guides_connector_works_as_it_is_printed(tmp_path):
    page = (ROOT / "docs/guides/writing-a-connector.md").read_text()
    (module,) = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    ledger = {"kind": "ledger", "host": "ledger.example", "password": "x", "grants": EVERYONE}

    with serving(tmp_path, "ledger", module, engines={"books": ledger}) as admin:
        assert admin.columns("books.sales.orders") == ["id", "amount"]
