"""A Trino whose listener posts to a server that `lakegraph init` set up."""

from contextlib import ExitStack, suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import pytest
import trino

from gateway.auth.tokens import LocalKey
from gateway.config import load_config
from tests.harness.command import Server, invoke, running
from tests.harness.gateway import Client
from tests.services.listening_trino import EventRecorder, ListeningTrino
from tests.services.process import free_port

ALL = ["SELECT", "INSERT", "UPDATE", "DELETE", "OWNERSHIP", "GRANT_SELECT"]
# What Gil is denied, in the schema `leaking`.
LEAKING_RULES = [
    {"user": "gil", "schema": "leaking", "privileges": ["SELECT"], **rule}
    for rule in (
        {
            "table": "people",
            "columns": [{"name": "ssn", "allow": False}, {"name": "phone", "mask": "'***'"}],
        },
        {"table": "covered", "columns": [{"name": "phone", "mask": "'***'"}]},
        {
            "table": "lifted",
            "columns": [{"name": "phone", "mask": "IF(current_user = 'gil', phone, '***')"}],
        },
        # Trino lists these with their columns.
        {"table": "inbox|dropbox", "privileges": ["INSERT"]},
    )
]
# Dave sees no `salaries`, and no `customers.email`. Fay reads only some of the orders.
RULES = {
    "impersonation": [{"original_user": "lakegraph", "new_user": ".*"}],
    # Trino lists every table to the owner of its schema.
    "schemas": [{"user": "dave", "owner": False}, {"owner": True}],
    "tables": [
        {"user": "dave", "table": "salaries.*", "privileges": []},
        {
            "user": "dave",
            "table": "customers",
            "privileges": ["SELECT"],
            "columns": [{"name": "email", "allow": False}],
        },
        {"user": "fay", "table": "orders", "privileges": ["SELECT"], "filter": "status = 'open'"},
        *LEAKING_RULES,
        {"privileges": ALL},
    ],
}
SHOP = [
    "CREATE SCHEMA shop",
    "CREATE TABLE orders (id int, customer_id int, amount double, status varchar, day int, "
    "address row(city varchar, zip varchar), items array(varchar)) "
    "WITH (partitioning = ARRAY['day'])",
    "INSERT INTO orders VALUES (1, 1, 2, 'paid', 1, ROW('Oslo', '0150'), ARRAY['pen'])",
    "CREATE TABLE customers AS SELECT 1 id, varchar 'Ann' name, "
    "varchar 'a@b' email, varchar 'NO' country",
    "CREATE TABLE salaries AS SELECT 1 customer_id, 5 pay",
]
_NUMBERS = count()


@dataclass
class Listening:
    folder: Path
    trino: ListeningTrino
    server: Server
    recorder: EventRecorder

    def user(self, name, *roles):
        key = LocalKey(load_config(self.folder / "lakegraph.toml").auth.key_file)
        return Client(self.server.http, key.sign(name, roles, (), "default"))

    def run(self, sql, user="root", schema="shop"):
        """Runs a statement, which may fail, and answers its event."""
        earlier = len(self.recorder.requests)
        with suppress(trino.exceptions.TrinoUserError):
            self.trino.run(sql, user, catalog="lake", schema=schema)
        return self.recorder.event_of(sql, earlier)

    def new_schema(self):
        self.run(f"CREATE SCHEMA {(name := f's{next(_NUMBERS)}')}")
        return name


@pytest.fixture(scope="session")
def listening(tmp_path_factory):
    folder, port = tmp_path_factory.mktemp("listening"), free_port()
    coordinator = ListeningTrino(folder / "trino", RULES)
    flags = ["--trino", coordinator.url, "--url", f"http://127.0.0.1:{port}"]
    status, printed = invoke("init", *flags, "--config", folder / "lakegraph.toml")
    assert status == 0, printed
    with ExitStack() as stack:
        recorder = stack.enter_context(EventRecorder())
        coordinator.listen(folder / "lakegraph-listener.properties", recorder.listener_file(folder))
        stack.callback(coordinator.stop)
        server = stack.enter_context(running(folder, "serve", port=port))
        listening = Listening(folder, coordinator, server, recorder)
        for statement in SHOP:
            assert listening.run(statement)["metadata"]["queryState"] == "FINISHED"
        yield listening
