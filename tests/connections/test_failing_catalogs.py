"""A catalog that Trino lists and could not load."""

from lakegraph.connectors.trino.client import TrinoClient
from tests.connections.managing import bind, bindings, register
from tests.connections.test_bindings import admin, server  # noqa: F401

# The Trino of the tests is older than 478, which added the column.
SINCE_478 = "(SELECT *, 'FAILING' AS state FROM system.metadata.catalogs)"


def test_a_catalog_that_trino_could_not_load_is_drift(admin, shop, monkeypatch):  # noqa: F811
    register(admin, "shop", "postgresql", shop.settings)
    assert bind(admin, "shop")["drift"] == []
    run = TrinoClient.run

    def newer(client, who, sql, **options):
        return run(client, who, sql.replace("system.metadata.catalogs", SINCE_478), **options)

    monkeypatch.setattr(TrinoClient, "run", newer)
    assert bindings(admin, "drift") == [{"drift": ["FAILING"]}]
