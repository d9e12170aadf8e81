import shutil
from contextlib import contextmanager
from uuid import uuid4

import pytest

from tests.services.issuer import AUDIENCE
from tests.services.process import eventually
from tests.services.warehouse import RULES, engine_settings


@pytest.fixture
def start(launch, trino):
    """Starts a gateway on the test Trino, with tokens from the issuer that Trino trusts."""

    def start(engine=None, **sections):
        settings = engine_settings(trino) | (engine or {})
        auth = {"issuer": trino.issuer.url, "audience": AUDIENCE}
        gateway = launch(engines={"warehouse": settings}, auth=auth, **sections)
        gateway.user = lambda name, *roles: gateway.client(trino.issuer.token(name, roles))
        return gateway

    return start


@contextmanager
def _new_schema(trino):
    # A new name each time, since Trino remembers a schema's tables for a few seconds.
    folder = trino.metastore / f"scratch_{uuid4().hex[:8]}"
    trino.run(f"CREATE SCHEMA hive.{folder.name}")
    yield folder
    shutil.rmtree(folder, ignore_errors=True)
    (trino.metastore / f".{folder.name}.trinoSchema").unlink(missing_ok=True)


@pytest.fixture
def scratch(trino):
    """A schema for one test, on the shared metastore. It is gone from every catalog afterwards."""
    with _new_schema(trino) as folder:
        yield folder


@pytest.fixture(scope="module")
def module_scratch(trino):
    """As `scratch`, for all the tests of a file."""
    with _new_schema(trino) as folder:
        yield folder


@pytest.fixture
def table_rule(trino):
    """Puts a rule in front of the usual ones, and waits until Trino applies it."""

    def apply(rules, probe, user):
        before = trino.run(probe, user)
        trino.set_rules(rules)
        eventually(lambda: trino.run(probe, user) != before)

    undo = []

    def add(rule, probe, *more):
        apply(RULES | {"tables": [rule, *more, *RULES["tables"]]}, probe, rule["user"])
        undo.append((RULES, probe, rule["user"]))

    yield add
    for step in undo:
        apply(*step)
