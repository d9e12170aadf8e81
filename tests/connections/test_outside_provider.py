"""A provider from another package, known by its entry point alone."""

import os

from gateway.auth.local import LocalKey
from tests.connections.managing import do, serve_directly
from tests.harness.command import running, write_config
from tests.harness.gateway import Client

MODULE = """
from pydantic import Field, SecretStr

from lakegraph.connectors.contract import ConnectorSettings, Connector
from lakegraph.connectors.engine import TableInfo
from lakegraph.model.connections import ProviderRole
from lakegraph.model.entities import Readability


class Settings(ConnectorSettings):
    shelves: list[str] = Field(description="Its tables.")
    code: SecretStr = Field(description="Of the door.")


class Pantry:
    def __init__(self, settings, surroundings):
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


def test_it_is_listed_served_and_kept_from_telling_its_secret(tmp_path):
    (tmp_path / "pantry.py").write_text(MODULE)
    (about := tmp_path / "pantry-1.0.dist-info").mkdir()
    (about / "METADATA").write_text("Metadata-Version: 2.1\nName: pantry\nVersion: 1.0\n")
    (about / "entry_points.txt").write_text("[lakegraph.connectors]\npantry = pantry:PANTRY\n")
    write_config(tmp_path)
    token = LocalKey(tmp_path / "lakegraph.key").sign(
        "ada", ["platform_admin"], ["staff"], "default"
    )

    with running(tmp_path, "serve", env=os.environ | {"PYTHONPATH": str(tmp_path)}) as server:
        admin = Client(server.http, token)
        assert {"title": "A pantry"} in admin.ask("{ connectionProviders { title } }")
        serve_directly(admin, "home", "pantry", {"shelves": ["jam", "rice"], "code": "4711"})

        assert admin.tables("home.kitchen") == ["jam", "rice"]
        assert "PREVIEW" not in admin.table("home.kitchen.jam", "capabilities")["capabilities"]
        tested = do(admin, "testConnection", "detail", name="home")
        assert "the door refused ***" in tested["detail"]
