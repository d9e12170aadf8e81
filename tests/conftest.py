import asyncio
import gc
import os
import shutil
from contextlib import ExitStack, closing
from pathlib import Path

import pytest

from gateway.cli.serving import YOUNG_OBJECTS
from lakegraph.store.connect import StoreSettings
from lakegraph.store.store import Store
from tests.harness import lakehouse
from tests.harness.gateway import Gateway
from tests.harness.statements import share_compiled_statements
from tests.harness.stores import KINDS
from tests.services import warehouse
from tests.services.dynamic_trino import DynamicTrino
from tests.services.issuer import Issuer
from tests.services.metastore import Metastore
from tests.services.postgresql import PostgreSQL
from tests.services.s3 import S3
from tests.services.trino import Trino
from tests.services.valkey import Valkey

ROOT = Path(__file__).parent.parent
CORPUS = Path(os.environ.get("CORPUS_DIR", ROOT.parent / "shared" / "corpus"))


def pytest_configure():
    share_compiled_statements()
    # For every AWS client, in the servers that the tests start too: none may ask a cloud's
    # metadata service, nor find the key of whoever runs the tests.
    for variable in [name for name in os.environ if name.startswith("AWS_")]:
        del os.environ[variable]
    os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
    os.environ["AWS_CONFIG_FILE"] = os.environ["AWS_SHARED_CREDENTIALS_FILE"] = os.devnull


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI") == "true":
        report.outcome = "failed"
        report.longrepr = f"With CI=true, a skip is a failure. {report.longrepr[2]}"
    return report


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        parameters = item.callspec.params.values() if hasattr(item, "callspec") else ()
        for server in ("trino", "dynamic_trino", "listening"):
            if server in (*item.fixturenames, *parameters):
                item.add_marker(pytest.mark.services)
                # One worker takes them all, so that one Trino is started.
                item.add_marker(pytest.mark.xdist_group(server))


def pytest_collection_finish():
    # As in a server. Otherwise the collector keeps looking through every module and test.
    gc.freeze()
    gc.set_threshold(YOUNG_OBJECTS)


@pytest.fixture(autouse=True)
def _clean_environment(monkeypatch):
    for variable in [name for name in os.environ if name.startswith("LAKEGRAPH_")]:
        monkeypatch.delenv(variable)


@pytest.fixture(scope="session")
def corpus():
    if not CORPUS.is_dir():
        pytest.skip("needs the public sample files: set CORPUS_DIR to their folder")
    return CORPUS


@pytest.fixture(scope="session")
def postgresql():
    server = PostgreSQL()
    yield server
    server.stop()


@pytest.fixture(scope="session")
def trino(tmp_path_factory):
    folder = tmp_path_factory.mktemp("trino")
    with ExitStack() as stack:
        issuer = Issuer()
        stack.callback(issuer.stop)
        s3 = S3(folder)
        stack.callback(s3.stop)
        server = Trino(folder, issuer, s3, warehouse.RULES)
        stack.callback(server.stop)
        for statement in warehouse.STATEMENTS:
            server.run(statement)
        yield server


@pytest.fixture(scope="session")
def dynamic_trino(tmp_path_factory):
    server = DynamicTrino(tmp_path_factory.mktemp("dynamic-trino"))
    yield server
    server.stop()


@pytest.fixture(scope="session")
def metastore(tmp_path_factory):
    server = Metastore(tmp_path_factory.mktemp("metastore"))
    yield server
    server.stop()


@pytest.fixture(scope="session")
def valkey(tmp_path_factory):
    server = Valkey(tmp_path_factory.mktemp("valkey"))
    yield server
    server.stop()


@pytest.fixture
def issuer():
    server = Issuer()
    yield server
    server.stop()


def _migrate(url):
    with closing(Store(StoreSettings(url=url))) as store:
        asyncio.run(store.migrate())


@pytest.fixture(scope="session")
def _sqlite_template(tmp_path_factory):
    file = tmp_path_factory.mktemp("store") / "template.db"
    _migrate(f"sqlite:///{file}")
    return file


@pytest.fixture(scope="session")
def _postgresql_template(postgresql):
    _migrate(url := postgresql.create_database())
    return url


@pytest.fixture(autouse=True)
def _at_the_end():
    """Set up before the fixtures that a test names, so it closes after their gateways stop."""
    with ExitStack() as stack:
        yield stack


@pytest.fixture(params=[pytest.param(kind, marks=marks) for kind, marks in KINDS.items()])
def new_store(request, tmp_path, _at_the_end):
    """Makes a store and answers its URL. A test that uses it runs on both kinds.

    It is a copy of one that was just migrated. With `migrated=False` it has no tables.
    """
    template = request.getfixturevalue(f"_{request.param}_template")
    files = (tmp_path / f"store-{number}.db" for number in range(1000))

    def on_sqlite(migrated=True):
        file = next(files)
        if migrated:
            shutil.copy(template, file)
        return f"sqlite:///{file}"

    def on_postgresql(migrated=True):
        server = request.getfixturevalue("postgresql")
        url = server.create_database(like=template if migrated else None)
        _at_the_end.callback(server.drop_database, url)
        return url

    return on_sqlite if request.param == "sqlite" else on_postgresql


@pytest.fixture(scope="session")
def _lake_template(tmp_path_factory):
    return lakehouse.build(tmp_path_factory.mktemp("template"))


@pytest.fixture
def lake(_lake_template, tmp_path):
    return shutil.copytree(_lake_template, tmp_path / "lake")


@pytest.fixture
def launch(tmp_path, _sqlite_template):
    """Starts a gateway from config sections."""

    def launch(**sections):
        if "store" not in sections and not (default := tmp_path / "lakegraph.db").exists():
            shutil.copy(_sqlite_template, default)
        return stack.enter_context(Gateway(tmp_path, sections))

    with ExitStack() as stack:
        yield launch


@pytest.fixture
def start(launch, new_store, lake):
    """Starts a gateway on the small lake. All that one test starts share a store."""
    store = {"url": new_store()}

    def start(engine=None, **sections):
        engines = {"lake": lakehouse.settings(lake) | (engine or {})}
        return launch(**{"store": store, "engines": engines} | sections)

    return start


@pytest.fixture
def gateway(start):
    return start()
