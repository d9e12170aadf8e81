"""A schema to make tables in, on each kind of engine."""

import pytest
from deltalake import QueryBuilder, write_deltalake

from tests.harness import lakehouse
from tests.harness.gateway import ref
from tests.services.issuer import AUDIENCE
from tests.services.relay import Relay
from tests.services.warehouse import ONLY_DELTA, engine_settings
from tests.trino.conftest import scratch, table_rule  # noqa: F401


class Site:
    def path(self, table):
        return ref({"path": [self.catalog, self.schema, table]})


class LakeSite(Site):
    kind, catalog, schema = "lake", "lake", "made"

    def __init__(self, launch, lake):
        self.launch, self.lake = launch, lake

    def start(self, engine=None, **sections):
        settings = lakehouse.settings(self.lake) | (engine or {})
        self.gateway = self.launch(engines={"lake": settings}, **sections)
        return self.gateway.admin

    def create(self, table, query, partitioned_by=()):
        rows = QueryBuilder().execute(query).read_all()
        folder = self.lake / self.schema / table
        write_deltalake(folder, rows, partition_by=list(partitioned_by) or None)
        return self.path(table)

    def replace(self, table, query):
        rows, folder = QueryBuilder().execute(query).read_all(), self.lake / self.schema / table
        write_deltalake(folder, rows, mode="overwrite", schema_mode="overwrite")

    def log_folder(self, table):
        return self.lake / self.schema / table / "_delta_log"


class TrinoSite(Site):
    kind, catalog = "trino", "delta"

    def __init__(self, launch, trino, folder):
        self.launch, self.trino, self.folder, self.schema = launch, trino, folder, folder.name

    def start(self, engine=None, **sections):
        settings = engine_settings(self.trino) | ONLY_DELTA | (engine or {})
        auth = {"issuer": self.trino.issuer.url, "audience": AUDIENCE}
        self.gateway = self.launch(engines={"warehouse": settings}, auth=auth, **sections)
        return self.user("everything", "platform_admin")

    def user(self, name, *roles):
        return self.gateway.client(self.trino.issuer.token(name, roles))

    def create(self, table, query, partitioned_by=()):
        name = table.replace('"', '""')
        layout = f"WITH (partitioned_by = ARRAY{list(partitioned_by)})" if partitioned_by else ""
        self.trino.run(f'CREATE TABLE delta.{self.schema}."{name}" {layout} AS {query}')
        return self.path(table)

    def replace(self, table, query):
        self.trino.run(f'DROP TABLE delta.{self.schema}."{table}"')
        self.create(table, query)

    def log_folder(self, table):
        (folder,) = self.folder.glob(f"{table}*/_delta_log")
        return folder


@pytest.fixture
def on_lake(launch, lake):
    return LakeSite(launch, lake)


@pytest.fixture
def on_trino(launch, trino, scratch):  # noqa: F811
    return TrinoSite(launch, trino, scratch)


@pytest.fixture(params=["lake", "trino"])
def site(request):
    return request.getfixturevalue(f"on_{request.param}")


@pytest.fixture
def relay(trino):
    server = Relay(trino)
    yield server
    server.stop()


@pytest.fixture
def slow(on_trino, trino):
    """A view that gives no row for hours, and a way to count the queries that are reading it."""
    trino.run(
        f"""CREATE VIEW delta.{on_trino.schema}.slow AS SELECT max(a * b + c) AS id
            FROM UNNEST(sequence(1, 9999)) x (a), UNNEST(sequence(1, 9999)) y (b),
                UNNEST(sequence(1, 9999)) z (c)"""
    )
    running = f"""FROM system.runtime.queries WHERE state NOT IN ('FINISHED', 'FAILED')
        AND source = 'lakegraph' AND query LIKE '%"{on_trino.schema}"."slow"%'"""
    yield on_trino.path("slow"), lambda: trino.run(f"SELECT count(*) {running}")[0][0]
    for (query_id,) in trino.run(f"SELECT query_id {running}"):
        trino.run(f"CALL system.runtime.kill_query('{query_id}', 'The test is over')")
